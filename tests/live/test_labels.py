import json

from agent_footprint.live.labels import Labeller
from agent_footprint.wire.exchange import Exchange
from tests.support.synthetic import ask, call, output, user


def test_a_tag_lists_each_output_once_and_no_call():
    body = ask(user("go"), call("a"), output("a", "one"), call("b", "fetch"), output("b", "three"))
    exchange = Exchange("id", "POST", "host", "/v1/responses", {}, json.dumps(body).encode())
    labeller = Labeller()
    label = labeller.label(exchange, labeller.read(exchange).result())
    assert label.lines == ["#1 search 5 B (new)", "#2 fetch 7 B (new)"]
    assert [entry["call_id"] for entry in json.loads(label.fields["outputs"])] == ["a", "b"]
