"""A scripted coding session, and a way to play it through the real Codex and the addon."""

import sys
from pathlib import Path

from codex_cli_bin import bundled_codex_path

from agent_footprint.clients.base.launcher import Task
from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.harness.endpoint import Answer, Endpoint, ScriptStep, StepwiseScript, WantedCall
from agent_footprint.harness.proxy import Proxy
from agent_footprint.isolation.processes import Process
from agent_footprint.isolation.sandbox import Sandbox

PROMPT = "Checkout totals are sometimes a cent off. Find the issue, fix it and say so on the tracker."
MODEL = "gpt-5.4"
SERVERS = ("tracker", "ci", "calendar")
_COMPACT_ABOVE_TOKENS = 100_000
_SECONDS = 180

_CHECKOUT = '''"""Totals, in cents."""


def line_total(price, quantity, percent_off):
    return round(price * (100 - percent_off) / 100) * quantity


def total(lines, percent_off=0):
    return sum(line_total(price, quantity, percent_off) for price, quantity in lines)
'''
_FIXED = "return round(price * quantity * (100 - percent_off) / 100)"
_FILES = {
    "README.md": "# shop\n\nA web shop. Amounts are whole cents, and a discount is rounded once for each line.\n",
    "shop/checkout.py": _CHECKOUT,
    "shop/rates.py": "VAT = {\n" + "".join(f'    "region-{n:03}": {n % 17 + 5},\n' for n in range(220)) + "}\n",
    "tests/orders.csv": "order,price,quantity,percent_off,total\n"
    + "".join(
        f"{n},{n * 37 % 4000},{n % 7 + 1},10,{round(n * 37 % 4000 * (n % 7 + 1) * 0.9)}\n" for n in range(1, 260)
    ),
}


def shell(command):
    return WantedCall("exec_command", {"cmd": command, "login": False})


def tracker(tool, **arguments):
    return WantedCall(tool, arguments, "tracker")


def ci(tool, **arguments):
    return WantedCall(tool, arguments, "ci")


def fix_a_bug():
    return StepwiseScript(
        ScriptStep([tracker("search_issues", query="total cent")], Answer("I'll look for a report of this first.")),
        tracker("get_issue", number=412),
        ScriptStep([shell("find . -type f | sort"), shell("cat README.md")]),
        ci("list_runs"),
        ci("get_log", run=9000),
        shell("grep -rn round shop"),
        shell("cat shop/checkout.py"),
        shell("cat shop/rates.py"),
        shell("cat tests/orders.csv"),
        tracker("search_issues", query="coupon rounding", limit=12),
        tracker("get_issue", number=412),
        ScriptStep([ci("get_log", run=8999)], Answer("The middle of that log was cut, so I'll try the run before it.")),
        shell("grep -c ',10,' tests/orders.csv"),
        shell("sed -n 4,5p shop/checkout.py"),
        # Codex compacts its history when the usage that it is told passes its limit.
        ScriptStep([shell("wc -l shop/*.py")], Answer(input_tokens=_COMPACT_ABOVE_TOKENS + 1)),
        shell("cat shop/checkout.py"),
        ScriptStep(
            [shell(f"sed -i.bak 's|return round.*|{_FIXED}|' shop/checkout.py")],
            Answer("The discount is rounded for each item. It must be rounded once for the line."),
        ),
        shell("diff shop/checkout.py.bak shop/checkout.py; rm shop/checkout.py.bak"),
        tracker("get_issue", number=412),
        tracker("add_comment", number=412, text="Fixed: the discount is now rounded once for each line."),
        "Fixed issue 412: line_total rounded each item's discount before it multiplied by the quantity.",
    )


def play(script, capture, *, model=MODEL, servers=SERVERS, settings=(), proxy_arguments=(), wrap=None):
    """Record `script` into `capture`. `settings` are Codex's; `wrap` may change its command and environment."""
    commands = {name: [sys.executable, str(Path(__file__).with_name("servers.py")), name] for name in servers}
    settings = [f"model_auto_compact_token_limit={_COMPACT_ABOVE_TOKENS}", *settings]
    with (
        Sandbox() as sandbox,
        Endpoint(script) as endpoint,
        Proxy(capture, endpoint.url, arguments=proxy_arguments) as proxy,
        (sandbox.root / "log").open("w+") as log,
    ):
        for name, text in _FILES.items():
            (sandbox.workspace / name).parent.mkdir(exist_ok=True)
            (sandbox.workspace / name).write_text(text)
        launch = LAUNCHERS["codex"](bundled_codex_path()).launch(
            Task(proxy.url, PROMPT, commands, model=model), sandbox
        )
        argv = ["workspace-write" if word == "read-only" else word for word in launch.argv]
        argv += [f"--config={setting}" for setting in settings]
        env = sandbox.environment(launch.env)
        if wrap:
            argv, env = wrap(argv, env, sandbox)
        with Process(
            sandbox.contain(argv, [proxy.port]), env=env, cwd=sandbox.workspace, stdout=log, stderr=log
        ) as codex:
            if codex.wait(_SECONDS) != 0 or endpoint.problems:
                log.seek(0)
                raise SystemExit(
                    "\n".join(["Codex did not finish the session.", *endpoint.problems, log.read()[-2000:]])
                )
