"""Records the captures in this folder again: `python -m captures.record`, on Linux."""

from pathlib import Path

from agent_footprint.harness.endpoint import ScriptStep, StepwiseScript
from demo.session import ci, fix_a_bug, play, shell, tracker

HERE = Path(__file__).parent
# Codex's user agent names the OS and its version.
PLAIN_USER_AGENT = ["--modify-headers", "/~q/user-agent/codex_exec"]


def under_srv(argv, env, sandbox):
    """Codex tells the model its folders. In a mount namespace of its own, they are the same on every machine."""
    mount = 'mount --bind "$0" /srv && cd /srv/workspace && exec "$@"'
    env = {name: value.replace(str(sandbox.root), "/srv") for name, value in env.items()}
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(sandbox.root), *argv], env


def a_few_calls():
    return StepwiseScript(
        ScriptStep([ci("list_runs"), tracker("search_issues", query="total cent", limit=3)]),
        tracker("get_issue", number=999),
        shell("cat shop/checkout.py"),
        ci("get_log", run=9000),
        "The discount is rounded for each item, and not once for the line.",
    )


def record(name, script, **options):
    play(script, HERE / name, proxy_arguments=PLAIN_USER_AGENT, wrap=under_srv, **options)
    print(f"{name}: {(HERE / name).stat().st_size:,} bytes")


if __name__ == "__main__":
    small = {"servers": ("tracker", "ci")}
    record("codex-sse.flow", a_few_calls(), **small)
    record(
        "codex-websocket.flow", a_few_calls(), settings=["model_providers.scripted.supports_websockets=true"], **small
    )
    record("codex-code-mode.flow", a_few_calls(), model=None, **small)
    record("codex-session.flow.zst", fix_a_bug())
