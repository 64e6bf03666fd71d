"""Two clients that show one session id, as they can in anonymised captures."""

from agent_footprint.model import ModelCall, Reply, Request
from agent_footprint.session.tracker import Tracker
from tests.support.synthetic import answer, ask, column, flow, prose, run_of, said, user

CODEX = {"user-agent": "codex", "thread-id": "one"}
CLAUDE = {"x-claude-code-session-id": "one"}


def step(tracker, client, thread="one", **more):
    request = Request("responses", "responses", client=client, thread=thread, **more)
    return tracker.add(ModelCall(request, Reply()))


def places(*steps):
    return [(each.conversation, each.parent, each.ordinal) for each in steps]


def test_each_client_has_its_own_conversation_and_neither_breaks_the_other_s_cache(tmp_path):
    def turns(headers, model):
        opening = user(f"{model} {prose(3000)}")
        for history in ([opening], [opening, said("Done."), user("on")]):
            yield ask(*history, model=model), headers

    pairs = zip(turns(CODEX, "gpt-5"), turns(CLAUDE, "gpt-5-mini"), strict=True)
    flows = [flow(body, answer(said("Done.")), headers=headers) for pair in pairs for body, headers in pair]
    requests = run_of(tmp_path, *flows).requests
    assert column(requests, "conversation") == ["one", "one@claude"] * 2
    assert column(requests, "request_ordinal") == [1, 1, 2, 2]
    assert column(requests, "cache_break") == [None] * 4


def test_side_requests_and_sub_agents_stay_with_their_own_client():
    tracker = Tracker()
    step(tracker, "codex")
    assert places(
        step(tracker, "claude", "one/helper", parent_thread="one"),
        step(tracker, "claude", kind="side"),
        step(tracker, "claude"),
        step(tracker, "codex", "two", parent_thread="one"),
    ) == [
        ("one/helper", "one@claude", 1),
        ("one@claude/side", "one@claude", 1),
        ("one@claude", None, 1),
        ("two", "one", 1),
    ]


def test_a_request_of_no_known_client_splits_nothing():
    tracker = Tracker()
    steps = [step(tracker, None, kind="side"), step(tracker, "codex"), step(tracker, None, kind="side")]
    steps += [step(tracker, None), step(tracker, "codex"), step(tracker, "claude")]
    assert [each.conversation for each in steps] == ["one/side", "one", "one/side", "one", "one", "one@claude"]


def test_two_clients_can_share_a_conversation_that_the_server_stores():
    tracker = Tracker()
    steps = [step(tracker, client, stored="one") for client in ("codex", "opencode")]
    assert places(*steps) == [("one", None, 1), ("one", None, 2)]


def test_the_later_client_keeps_its_conversation_when_the_earlier_one_is_forgotten():
    tracker = Tracker(keep=2)
    step(tracker, "codex")
    step(tracker, "claude")
    step(tracker, "codex", "two")
    assert places(step(tracker, "claude")) == [("one@claude", None, 2)]
