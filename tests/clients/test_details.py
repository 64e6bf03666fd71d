import json

import pytest

from tests.support.synthetic import ask, call, column, flow, run_of, user


@pytest.mark.parametrize(
    ("name", "arguments", "detail"),
    [
        ("exec_command", {"cmd": "git status"}, "git"),
        ("Bash", {"command": "cd app && CI=1 /usr/bin/npm test | tail"}, "npm"),
        ("shell", {"command": ["bash", "-lc", "sudo timeout 5s rg -n 'a b'"]}, "rg"),
        ("run_shell_command", {"command": "# look\nexport A=1\n(pytest -q)"}, "pytest"),
        ("bash", {"command": 'echo "never closed'}, "echo"),
        ("bash", {"command": "cd /srv"}, "cd"),
        ("bash", {"command": ""}, None),
        ("Read", {"file_path": "/srv/a.py"}, "/srv/a.py"),
        ("mcp__files__read_text_file", {"path": "b.txt"}, "b.txt"),
        ("thread_list", {"path": "x"}, None),
    ],
)
def test_detail(tmp_path, name, arguments, detail):
    run = run_of(tmp_path, flow(ask(user("go"), call("c", name, json.dumps(arguments)))))
    assert column(run.calls, "detail") == [detail]


def test_a_script_names_each_tool_once(tmp_path):
    script = 'await tools.mcp__a__x({}); await tools["exec_command"]({}); tools.mcp__a__x ({})'
    run = run_of(tmp_path, flow(ask({"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": script})))
    assert column(run.calls, "detail") == ["mcp__a__x, exec_command"]
