"""The GitHub Action: its steps as a runner would run them, with real Codex. Only `gh` is a stand-in."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.support.invoke import footprint
from tests.support.probing import server_command

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
(EXAMPLE,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/action.md").read_text(), re.DOTALL)
# It keeps a pull request's comments in a file, and leaves `--jq` to the real jq.
GH = """
import json, subprocess, sys
from pathlib import Path

words, store = sys.argv[1:], Path(__file__).with_name("comments.json")
comments = json.loads(store.read_text())
if "--jq" in words:
    assert "repos/shop/server/issues/7/comments" in words
    sys.exit(subprocess.run(["jq", "-r", words[-1]], input=store.read_bytes()).returncode)
body = Path(words[-1].removeprefix("body=@")).read_text()
if "PATCH" in words:
    comments[int(words[-3].removeprefix("repos/shop/server/issues/comments/"))]["body"] = body
else:
    comments.append({"id": len(comments), "user": {"type": "Bot"}, "body": body})
store.write_text(json.dumps(comments))
"""
# In place of footprint, where only its arguments matter.
ECHO = """
import sys
from pathlib import Path

print(*sys.argv[1:])
if sys.argv[1] == "probe":
    folder = Path(sys.argv[2].removeprefix("--out="))
    folder.mkdir()
    (folder / "report.json").touch()
"""


def program(name):
    found = shutil.which(name, path=f"{ROOT / '.cache/actionlint/bin'}{os.pathsep}{os.environ['PATH']}")
    if not found and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed: run scripts/install-action-tools.sh")
    assert found, f"{name} is not installed"
    return found


class Runner:
    """One job, in which the package is installed already."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "temp/footprint-venv/bin"
        self.bin.mkdir(parents=True)
        (self.bin / "footprint").symlink_to(Path(sys.executable).with_name("footprint"))

    def step(self, name, context):
        """`context` has the value of each `${{ ... }}` but for the inputs that keep their defaults."""
        values = {f"inputs.{key}": spec.get("default", "") for key, spec in ACTION["inputs"].items()} | context
        own = {
            key: re.sub(r"\$\{\{ (.*?) \}\}", lambda match: str(values[match[1]]), value)
            for key, value in STEPS[name]["env"].items()
        }
        files = {key: self.folder / key for key in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        runner = {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": self.folder / "temp", "GITHUB_REPOSITORY": "shop/server"}
        env = os.environ | {key: str(value) for key, value in (runner | files | own).items()}
        env["PATH"] = f"{self.bin}{os.pathsep}{env['PATH']}"
        argv = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        done = subprocess.run(argv, cwd=self.folder, env=env, capture_output=True, text=True)
        self.outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        self.summary = files["GITHUB_STEP_SUMMARY"].read_text()
        return done

    def probe(self, **inputs):
        return self.step("probe", {f"inputs.{name}": value for name, value in inputs.items()})

    def comment(self, text, job="gate"):
        (self.folder / "text.md").write_text(text)
        github = {"token": "made-up", "event.pull_request.number": 7, "workflow": "CI", "job": job, "action": "a"}
        context = {f"github.{key}": value for key, value in github.items()}
        return self.step("comment", context | {"steps.probe.outputs.markdown": "text.md", "strategy.job-index": 0})

    def install(self, name, source):
        (self.bin / name).write_text(f"#!{sys.executable}\n{source}")
        (self.bin / name).chmod(0o755)


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def actionlint(folder, workflow):
    (folder / ".github/workflows").mkdir(parents=True, exist_ok=True)
    (folder / ".git").mkdir(exist_ok=True)  # by which it finds the root
    shutil.copy(ROOT / "action.yml", folder)
    (folder / ".github/workflows/ci.yml").write_text(workflow)
    argv = [program("actionlint"), f"-shellcheck={program('shellcheck')}", "-oneline"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_documented_workflow_passes_actionlint_and_a_wrong_input_does_not(tmp_path):
    workflow = re.sub(r"uses: \S+/agent-footprint@\S+", "uses: ./", EXAMPLE)
    assert actionlint(tmp_path, workflow) == (0, "")
    assert 'input "budgets" is not defined' in actionlint(tmp_path, workflow.replace("budget:", "budgets:"))[1]


def test_the_steps_and_scripts_pass_the_linters(tmp_path):
    """actionlint does not look into an action's steps, so they are given to it as those of a workflow."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: spec["value"] for name, spec in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": list(STEPS.values())}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    assert actionlint(tmp_path, yaml.safe_dump(workflow)) == (0, "")
    subprocess.run([program("shellcheck"), *ROOT.glob("action/*.sh")], check=True)
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []


def test_a_result_that_grows_until_it_is_cut_fails_the_job(runner, tmp_path):
    server, odd = server_command(tmp_path), "$(touch ran) `touch ran` '; touch ran; '"
    calls = f'big={{"size": 3000}}\n\necho={json.dumps({"value": odd})}\n'
    first = runner.probe(server=server, calls=calls, strict="false")  # Codex drops some of this server's descriptions
    assert (first.returncode, "**The check passed.**" in runner.summary) == (0, True), first.stdout
    folder = Path(runner.outputs["folder"])
    assert odd in next(folder.glob("*.mcp.jsonl")).read_text()
    assert not (tmp_path / "ran").exists()
    shutil.copy(folder / "report.json", tmp_path / "-base line.json")
    assert footprint("check", folder, "--write-budget", tmp_path / "budget.toml").exit_code == 0

    grown = runner.probe(server=server, calls='big={"size": 200000}', baseline="-base line.json", budget="budget.toml")
    assert grown.returncode == 1, grown.stdout
    assert runner.summary == Path(runner.outputs["markdown"]).read_text()
    assert runner.summary.splitlines()[2].startswith("- **Newly cut:** server/big in codex")
    assert "**The check failed.**\n\n    FAIL allowed_losses: a new loss, cut_result: server/big" in runner.summary
    assert len(runner.summary.splitlines()) <= 40

    (tmp_path / "older.toml").write_text("[conversation]\nrequests = 40")  # it says nothing of losses
    grown = runner.probe(server=server, calls='big={"size": 200000}', budget="older.toml")
    assert (grown.returncode, "a new loss, cut_result: server/big" in runner.summary) == (1, True), grown.stdout


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        ({}, ["--strict"]),
        ({"budget": "b.toml"}, ["--budget=b.toml", "--check-losses"]),
        ({"budget": "b.toml", "strict": "true"}, ["--budget=b.toml", "--strict"]),
        ({"budget": "b.toml", "strict": "false"}, ["--budget=b.toml"]),
    ],
)
def test_the_check_forbids_losses_unless_it_is_told_to_allow_them(runner, inputs, options):
    (runner.bin / "footprint").unlink()
    runner.install("footprint", ECHO)
    runner.probe(server="a", **inputs)
    assert runner.summary.splitlines()[-1].split() == ["check", runner.outputs["folder"], *options]


def test_a_server_s_words_stay_text_in_the_log_and_the_comment(runner):
    odd = "::error::``` <img src=x> @octocat"
    server = shlex.join([sys.executable, "-c", f"raise SystemExit({odd!r})"])
    done = runner.probe(server=server)
    first, *lines, last = done.stdout.splitlines()
    assert (done.returncode, done.stderr, last) == (1, "", f"::{first.removeprefix('::stop-commands::')}::")
    assert any(odd in line for line in lines)
    html = MarkdownIt().render(runner.summary)
    assert set(re.findall(r"<(\w+)", html)) == {"h3", "p", "strong", "pre", "code"}
    assert "INCONCLUSIVE" in html


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "give the input 'server'"),
        ({"server": "a", "strict": "yes"}, "'strict' must be true, false or auto"),
        ({"config": "missing.json"}, "could not be completed"),
    ],
)
def test_a_wrong_input_fails_the_job(runner, inputs, words):
    done = runner.probe(**inputs)
    assert (done.returncode, words in done.stdout + runner.summary) == (2, True)


def test_each_job_keeps_one_comment_up_to_date(runner):
    (runner.bin / "jq").symlink_to(program("jq"))
    runner.install("gh", GH)
    store = runner.bin / "comments.json"
    store.write_text(json.dumps([{"id": 0, "user": {"type": "Bot"}, "body": "another action's"}]))
    for text, job in (("old", "gate"), ("other", '"; touch ran; "'), ("$(touch ran) new", "gate")):
        done = runner.comment(text, job)
        assert (done.returncode, done.stdout + done.stderr) == (0, "")
    texts = [comment["body"].rpartition("-->\n")[2] for comment in json.loads(store.read_text())]
    assert texts == ["another action's", "$(touch ran) new", "other"]
    assert not (runner.folder / "ran").exists()


def test_a_token_that_cannot_write_gets_a_warning(runner):
    runner.install("gh", "raise SystemExit('HTTP 403')")
    done = runner.comment("text")
    assert (done.returncode, done.stdout.startswith("::warning::")) == (0, True)
