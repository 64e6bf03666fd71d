"""A real client is recorded, a finding's remedy is followed to the letter, and the client is recorded again."""

import re
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from mitmproxy import io

from agent_footprint import load
from agent_footprint.clients.base.launcher import Task
from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.harness.endpoint import Endpoint, StepwiseScript, WantedCall
from agent_footprint.isolation.sandbox import Sandbox, script_command
from agent_footprint.sources.files import find_logs
from tests.support.clients import client, search_path
from tests.support.live import Mitmdump, exchanges, wait_for
from tests.support.recording import run_in
from tests.support.settings import Files
from tests.support.synthetic import write

SERVER = script_command(Path(__file__).parents[1] / "support" / "wordy_server.py")
CALLS = 9
SENTENCE = "Keep each change small, and run the tests that are near it before you go on to the next one. "
SKILLS = [f"skill-{letter}" for letter in "abcdefghijkl"]
FOLDERS = {"claude": ".claude", "codex": ".agents", "gemini": ".gemini", "opencode": ".opencode"}
MEMORY = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md", "opencode": "AGENTS.md"}
# A setup is a client, how it offers tools, and its model.
SETUPS = {
    "claude": ("claude", "direct", None),
    "claude, deferred tools": ("claude", "tool-search", None),
    "codex": ("codex", "direct", None),
    "codex, code mode": ("codex", "code-mode", None),
    "gemini": ("gemini", "direct", "gemini-3.8-flash"),
    "opencode": ("opencode", "direct", None),
}
# In these the model runs commands, and calls no server.
SHELL_SETUPS = {
    "claude, shell": ("claude", "direct", None),
    "codex, shell": ("codex", "tool-search", None),
    "gemini, shell": ("gemini", "direct", "gemini-3.8-flash"),
    "opencode, shell": ("opencode", "direct", None),
}
SHELLS = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
}
# What the commands print. A limit goes by length, so they differ in their length and in that of a token.
FIGURES, ACCENTS = '{"id":\t4711, "sum": 19.95}', "Größe → 大きさ, and a word or two more."
ORDERS = [(SENTENCE, 220), (FIGURES, 190), (ACCENTS, 260), (SENTENCE, 95), (FIGURES, 600), (SENTENCE, 100)]
ORDERS += [(SENTENCE, 20), (ACCENTS, 130), (SENTENCE, 220)]
FAILING = 5  # the call whose command ends in an error


class Desk(Files):
    """One user's home and project, with a memory file, skills, a hook, a server in use and one that is not."""

    def __init__(self, setup, folder, stack):
        self.name, self._mode, self._model = (SETUPS | SHELL_SETUPS)[setup]
        self._calls = [WantedCall("look-up", {"order": n}, "shop") for n in range(CALLS)]
        if setup in SHELL_SETUPS:
            tool, argument = SHELLS[self.name]
            commands = [f"cat order-{n}.txt{' missing.txt' if n == FAILING else ''}" for n in range(CALLS)]
            self._calls = [WantedCall(tool, {argument: command}) for command in commands]
        self._launcher = LAUNCHERS[self.name](client("codex-newest" if self._mode == "code-mode" else self.name))
        self._folder = folder
        super().__init__(stack.enter_context(Sandbox()))
        self._endpoint = stack.enter_context(Endpoint(lambda incoming: self._script(incoming)))
        self._proxy = stack.enter_context(Mitmdump(folder, self._endpoint.url))
        self.before = self.record()
        logs = find_logs(self.sandbox.environment(self._env))[self.name]
        self.logged_instructions = load(*logs).instructions

    def record(self, remedy=None):
        """Every run starts from the same files, under the same paths."""
        for folder in (self.sandbox.home, self.sandbox.workspace):
            shutil.rmtree(folder)
            folder.mkdir()
        self._furnish()
        servers = {name: [*SERVER, str(self.sandbox.home / f"{name}.txt")] for name in ("shop", "idle")}
        launch = self._launcher.launch(Task(self._proxy.url, "Look.", servers, self._mode, self._model), self.sandbox)
        self._add_hook()
        if remedy and remedy.startswith(("Shorten", "Have the SessionStart")):
            self._shorten(remedy)
        elif remedy:
            self.follow(remedy)
        self._script = StepwiseScript(*self._calls, "Done.")
        self._env, already = launch.env | {"PATH": search_path()}, len(self._endpoint.log)
        argv = [word for word in launch.argv if word != "--ephemeral"]
        if self._calls[0].tool == "run_shell_command":
            argv += ["--approval-mode", "yolo"]
        result = run_in(self.sandbox, argv, [self._proxy.port], self._env)
        assert result.returncode == 0, result.stderr
        asked = sum(each.incoming is not None for each in self._endpoint.log[already:])
        total = sum(each.incoming is not None for each in self._endpoint.log)
        wait_for(lambda: len(exchanges(self._proxy.capture)) >= total)
        with self._proxy.capture.open("rb") as file:
            flows = list(io.FlowReader(file).stream())[-asked:]
        return load(write(self._folder / f"run-{total}.flow", flows))

    def _furnish(self):
        home, workspace = self.sandbox.home, self.sandbox.workspace
        (workspace / MEMORY[self.name]).write_text(SENTENCE * 330)
        (home / "hook.txt").write_text(SENTENCE * 100)
        (home / "shop.txt").write_text(SENTENCE * 42)
        (home / "idle.txt").write_text(f"{SENTENCE * 10}\n\n## Usage\n{SENTENCE * 10}")
        for n, (line, lines) in enumerate(ORDERS):
            news = f"Order {n} is on its way.\n"  # at both ends, since a client may keep either
            (workspace / f"order-{n}.txt").write_text(news + f"{line}\n" * lines + news)
        for skill in SKILLS:
            file = workspace / FOLDERS[self.name] / "skills" / skill / "SKILL.md"
            file.parent.mkdir(parents=True)
            file.write_text(f"---\nname: {skill}\ndescription: {SENTENCE * 9}\n---\nDo it.\n")

    def _add_hook(self):
        if self.name == "claude":
            hook = {"type": "command", "command": f"cat {self.sandbox.home / 'hook.txt'}"}
            self.change("~/.claude/settings.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})

    def _shorten(self, remedy):
        if server := re.match(r"Shorten the `instructions` that (\w+) declares", remedy):
            file = self.sandbox.home / f"{server[1]}.txt"
        elif remedy.startswith("Have the SessionStart hooks print at most"):
            file = self.sandbox.home / "hook.txt"
        else:
            file = self.path(re.match(r"Shorten (\S+) to ", remedy)[1])
        characters = int(re.search(r"([\d,]+) characters", remedy)[1].replace(",", ""))
        file.write_text(file.read_text()[:characters])


@pytest.fixture(scope="module")
def desk_of(tmp_path_factory):
    """Each client is recorded once as it was."""
    with ExitStack() as stack:
        yield cache(lambda setup: Desk(setup, tmp_path_factory.mktemp("desk"), stack))


def input_tokens(run):
    return int(run.requests.estimated_input_tokens.sum())


REMOVALS = ["unused_built_in", "unused_server", "unused_tool"]
KINDS = {
    "claude": [*REMOVALS, "large_memory", "large_hook_output", "large_server_instructions", "large_skill_list"],
    "claude, deferred tools": ["unused_built_in", "unused_server"],
    "codex": [*REMOVALS, "large_memory", "large_server_instructions", "large_skill_list"],
    "codex, code mode": ["unused_built_in", "large_output"],
    "gemini": [*REMOVALS, "large_output", "large_skill_list"],
    "opencode": [*REMOVALS, "large_output", "large_skill_list"],
} | {setup: ["large_output"] for setup in SHELL_SETUPS}


@pytest.mark.parametrize(("setup", "kind"), [(setup, kind) for setup, kinds in KINDS.items() for kind in kinds])
def test_a_remedy_saves_what_its_finding_predicts(desk_of, setup, kind):
    desk = desk_of(setup)
    (finding,) = desk.before.findings.query("kind == @kind").itertuples()
    after = desk.record(finding.remedy)
    assert len(after.requests) == len(desk.before.requests)
    assert "Order 8 is on its way" in after.text(after.calls.iloc[-1])
    assert input_tokens(desk.before) - input_tokens(after) == pytest.approx(finding.wasted_tokens, rel=0.02)
    if setup in SHELL_SETUPS:
        assert after.calls.truncated.iloc[-1]
        is_cut = after.calls.truncated | (after.calls.tokens < 0.9 * desk.before.calls.tokens)  # an error, unmarked
        assert f"the results of {is_cut.sum()} calls" in finding.message


@pytest.mark.parametrize("setup", [setup for setup in SETUPS if "code mode" not in setup])
def test_each_source_of_instructions_has_its_row(desk_of, setup):
    desk = desk_of(setup)
    run, memory = desk.before, str(desk.sandbox.workspace / MEMORY[desk.name])
    texts = {(row.kind, row.name): run.text(row) for row in run.instructions.dropna(subset="name").itertuples()}
    sentences = {key: text.count(SENTENCE.strip()) for key, text in texts.items() if SENTENCE.strip() in text}
    expected = {("memory", memory): 330, ("mcp", "shop"): 42, ("mcp", "idle"): 20}
    expected |= {("skills", skill): 9 for skill in SKILLS}
    if desk.name == "claude":
        expected["hook", "SessionStart"] = 100
    assert sentences == expected
    assert {"base", "environment"} <= set(run.instructions.kind)
    assert run.instructions.carried_tokens.sum() == run.context.query("category == 'instructions'").tokens.sum()
    if desk.name != "opencode":  # its log has no system prompt
        in_log, on_wire = (table.query("kind == 'memory'") for table in (desk.logged_instructions, run.instructions))
        assert in_log.name.tolist() == [memory]
        assert in_log.carried_tokens.tolist() == pytest.approx(on_wire.carried_tokens.tolist(), rel=0.01)
