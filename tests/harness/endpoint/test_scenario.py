import codecs

import pytest

from agent_footprint.errors import FootprintError
from agent_footprint.formats.endpoint_scenario import load_endpoint_scenario
from agent_footprint.harness.endpoint import Answer, IncomingRequest, ScriptedCall
from agent_footprint.harness.endpoint.scenario import script_of

SCENARIO = """
[[steps]]
tool = "log"
arguments = { city = "Köln", since = 2026-01-02 }

[[steps]]
reasoning = "Both at once."
calls = [{ tool = "a" }, { tool = "b", arguments = "free text" }]

[[steps]]
text = "All  done."
pace = 0.5
end = "cut"
"""


@pytest.mark.parametrize(
    "data",
    [SCENARIO.encode(), codecs.BOM_UTF8 + SCENARIO.replace("\n", "\r\n").encode(), SCENARIO.encode("utf-16")],
    ids=["plain", "windows", "utf-16"],
)
def test_steps_become_answers(tmp_path, data):
    (path := tmp_path / "scenario.toml").write_bytes(data)
    script, incoming = script_of(load_endpoint_scenario(path)), IncomingRequest("chat", "sse", "/", {}, {}, "m")
    assert [script(incoming) for _ in range(4)] == [
        Answer(calls=[ScriptedCall("log", {"city": "Köln", "since": "2026-01-02"})]),
        Answer(calls=[ScriptedCall("a"), ScriptedCall("b", "free text")], reasoning="Both at once."),
        Answer(["All  ", "done."], calls=[], pace=0.5, end="cut"),
        Answer("Done."),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "steps: Field required"),
        ("[[steps]", "not valid TOML"),
        ("[[steps]]", "a step needs `text`"),
        ('[[steps]]\ntxt = "a"', "steps.0.txt: unknown key"),
        ('[[steps]]\ntext = "a"\narguments = { a = 1 }', "need a `tool`"),
        ('[[steps]]\ntool = "a"\narguments = [1]', "steps.0.arguments: should be a table"),
        ('[[steps]]\ntool = "a"\ncalls = [{ tool = "b" }]', "not both"),
        ('[[steps]]\ntool = "a"\nstatus = 500', "has no calls"),
        ("[[steps]]\nstatus = 302", "from 400 to 599"),
        ('[[steps]]\ntext = "a"\npace = nan', "steps.0.pace"),
        ('version = 2\n[[steps]]\ntext = "a"', "version: Input should be 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (path := tmp_path / "scenario.toml").write_text(text)
    with pytest.raises(FootprintError) as error:
        load_endpoint_scenario(path)
    assert str(error.value).startswith(f"{path}: ")
    assert cause in str(error.value)
