import pytest

from agent_footprint.harness.tap import ByteTally, TapLog
from agent_footprint.probe.transcript import messages, read_transcript


def transcript(tmp_path, *frames):
    log = TapLog(tmp_path / "log", "stdio")
    for sender, members in frames:
        log.frame(sender, data := f'{{"jsonrpc":"2.0",{members}}}\n'.encode(), len(data))
    log.end(ByteTally(), ByteTally())
    return read_transcript("server", [tmp_path / "log"])


def test_the_server_s_own_requests_do_not_answer_the_client_s(tmp_path):
    read = transcript(
        tmp_path,
        ("client", '"id":1,"method":"tools/list"'),
        ("server", '"id":1,"method":"roots/list"'),
        ("client", '"id":1,"result":{"roots":[]}'),
        ("server", '"id":"1","result":{"tools":[{"name":"wrong id"}]}'),
        ("server", '"id":1,"result":{"tools":[{"name":"a"}],"nextCursor":"2"}'),
        ("client", '"id":2,"method":"tools/list","params":{"cursor":"2"}'),
        ("server", '"id":2,"result":{"tools":[{"name":"b"}]}'),
    )
    assert (list(read.tools), read.unanswered) == (["a", "b"], None)


def test_a_refused_handshake_counts_only_until_the_client_recovers(tmp_path):
    refused = [("client", '"id":1,"method":"initialize"'), ("server", '"id":1,"error":{"code":-32600}')]
    listed = [("client", '"id":2,"method":"tools/list"'), ("server", '"id":2,"result":{"tools":[]}')]
    (tmp_path / "other").mkdir()
    assert transcript(tmp_path, *refused).refusal.method == "initialize"
    assert transcript(tmp_path / "other", *refused, *listed).refusal is None


def test_frames_that_do_not_add_up_are_a_fault(tmp_path):
    assert transcript(tmp_path, ("client", '"method":"ping"')).faults == [
        "logged frames that do not add up to its totals"
    ]


def test_a_tap_that_was_killed_is_a_fault(tmp_path):
    (tmp_path / "log").write_text('{"event":"start"}\n{"event":"fra')
    assert read_transcript("server", [tmp_path / "log"]).faults == ["ended without its totals"]


@pytest.mark.parametrize("noise", ["Listening\n", "42\n", '{"level":"info"}\n', "[]\n", "[" * 100_000])
def test_noise(noise):
    assert messages(noise) is None


def test_a_listing_that_fails_once_and_one_that_is_left_waiting_are_no_fault(tmp_path):
    read = transcript(
        tmp_path,
        ("client", '"id":1,"method":"tools/list"'),
        ("server", '"id":1,"error":{"code":-32603}'),
        ("client", '"id":2,"method":"tools/list"'),
        ("server", '"id":2,"result":{"tools":[{"name":"a"}]}'),
        ("server", '"method":"notifications/tools/list_changed"'),
        ("client", '"id":3,"method":"tools/list"'),
    )
    assert (read.refusal, read.unanswered, read.has_unlisted_change) == (None, None, True)


@pytest.mark.parametrize(("first_result", "calls"), [('{"resultType":"input_required"}', 1), ('{"content":[]}', 2)])
def test_a_call_that_is_tried_again_with_an_answer_is_one_call(tmp_path, first_result, calls):
    read = transcript(
        tmp_path,
        ("client", '"id":1,"method":"tools/call","params":{"name":"a"}'),
        ("server", f'"id":1,"result":{first_result}'),
        ("client", '"id":2,"method":"tools/call","params":{"name":"a","inputResponses":{}}'),
        ("server", '"id":2,"result":{"content":[1]}'),
    )
    assert (len(read.calls), read.calls[-1].result) == (calls, {"content": [1]})
