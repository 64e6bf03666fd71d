"""Gemini CLI's logs, and the traps in them."""

import json

import pytest

from agent_footprint import load
from tests.support.session_logs import (
    FORK,
    GEMINI_SESSION,
    SESSION,
    contexts,
    gemini_reply,
    gemini_response,
    gemini_user,
    iso,
    usage_rows,
    write,
)

HEADER, PROMPT, *_, CALLED, RESULT, ANSWER = GEMINI_SESSION
LATER = [gemini_user("u3", 10, {"text": "More."}), gemini_reply("g3", 11, "Done.", 300)]


def chats(home):
    (folder := home / ".gemini/tmp/app/chats").mkdir(parents=True, exist_ok=True)
    (folder.parent / ".project_root").write_text("/srv/app\n")
    return folder


def saved(home, records):
    return write(chats(home) / "session-2026-05-28T20-26-11111111.jsonl", records)


@pytest.mark.parametrize("form", ["lines", "whole histories", "document", "document and lines"])
def test_every_form_gives_each_reply_once(tmp_path, form):
    if "lines" in form:
        saved(tmp_path, GEMINI_SESSION)
    if "document" in form:
        document = HEADER | {"messages": [PROMPT, CALLED, {"id": "i", "type": "info", "content": "Hi"}, ANSWER]}
        (chats(tmp_path) / "session-2026-05-28T20-26-11111111.json").write_text(json.dumps(document, indent=2))
    if form == "whole histories":
        messages = [PROMPT, CALLED, RESULT, ANSWER]
        saved(tmp_path, [HEADER, *({"$set": {"messages": messages[:length]}} for length in (1, 2, 3, 4, 4))])
    run = load(tmp_path)
    assert usage_rows(run) == [(100, 5), (200, 5)]
    assert contexts(run)[1] == ["Read.", "{}", "notes"]
    assert run.calls.call_id.tolist() == ["call_a"]
    assert run.conversations[["conversation", "project"]].values.tolist() == [[SESSION, "/srv/app"]]


@pytest.mark.parametrize(
    ("change", "context"),
    [
        ({"$patch": {"updates": [{"id": "u2", "content": [gemini_response("n")]}]}}, ["Read.", "{}", "n", "Read it."]),
        ({"$patch": {"removeIds": ["g1", "u2"]}}, ["Read.", "Read it."]),
        ({"$patch": {"orderIds": ["g2", "u1"]}}, ["{}", "notes", "Read it.", "Read."]),
        ({"$rewindTo": "g1"}, ["Read."]),
    ],
)
def test_a_change_to_the_history_holds_only_for_later_requests(tmp_path, change, context):
    run = load(saved(tmp_path, [*GEMINI_SESSION, change, *LATER]))
    assert usage_rows(run) == [(100, 5), (200, 5), (300, 5)]
    assert contexts(run)[1:] == [["Read.", "{}", "notes"], [*context, "More."]]
    assert run.calls.serialized_bytes.tolist() == [len('{"output":"notes"}')]


def test_a_compaction_has_a_row_with_no_usage(tmp_path):
    thanks = {"id": "g", "timestamp": iso(5), "type": "gemini", "content": "Got it. Thanks for the additional context!"}
    compaction = [
        gemini_user("s", 5, {"text": "In short."}),
        thanks,
        {"$patch": {"removeIds": ["u1", "g1", "u2", "g2"]}},
    ]
    run = load(saved(tmp_path, [*GEMINI_SESSION, *compaction, *LATER]))
    assert run.requests.kind.tolist() == ["turn", "turn", "compaction", "turn"]
    assert usage_rows(run)[2] == (None, None)


def test_a_log_brings_its_sub_agents(tmp_path):
    write(chats(tmp_path) / SESSION / f"{FORK}.jsonl", [HEADER | {"sessionId": FORK, "kind": "subagent"}, *LATER])
    last = load(saved(tmp_path, GEMINI_SESSION)).requests.iloc[-1]
    assert (last.conversation, last.parent_conversation) == (FORK, SESSION)
