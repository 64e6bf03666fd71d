import json

import pytest

from agent_footprint.dialects.parts import media_part, output_part, text_part
from agent_footprint.probe.observed import Arrival
from agent_footprint.probe.projection import equal_representations, project, representation_count
from agent_footprint.probe.transcript import RpcCall
from agent_footprint.wire.sizes import compact

PREFIX = "Wall time: 0.0015 seconds\nOutput:\n"
VALUE = {"name": "a widget", "parts": ["one", "two"]}
LONG = {"id": 1, "text": "a" * 5000, "end": True}
IMAGE = {"type": "image", "mimeType": "image/png", "data": "QUJD" * 50}


def text(words):
    return {"type": "text", "text": words}


def result(words, structured=None, **more):
    return {"content": [text(words)], "structuredContent": structured, **more}


def cut(words, head, tail):
    return f"{words[:head]}…7 tokens truncated…{words[len(words) - tail :]}"


def projected(sent, arrived, *, media=(), structured_first=True):
    part = output_part("output", "call", arrived, [text_part("tool", arrived)])
    part = part._replace(truncated="truncated…" in arrived)
    rpc = RpcCall("server", "tools/call", {"name": "tool"}, 0, {"result": sent}, 1)
    return project(rpc, Arrival(1, [part], list(media)), len, structured_first=structured_first)


@pytest.mark.parametrize(
    ("sent", "arrived", "survived", "lost"),
    [
        (result(json.dumps(VALUE, indent=2), VALUE), compact(VALUE), "structured", 0),
        (result(json.dumps(VALUE, indent=2), VALUE), json.dumps(VALUE, indent=2), "text", 0),
        (result(json.dumps(VALUE), VALUE), json.dumps(VALUE), "text", 0),
        (
            result("a sentence that is wrapped", {"result": "a sentence that is wrapped"}),
            '{"result":"a sentence that is wrapped"}',
            "structured",
            0,
        ),
        (
            result("a sentence that is wrapped", {"result": "a sentence that is wrapped"}),
            "a sentence that is wrapped",
            "text",
            0,
        ),
        (result("5", {"result": 5}), '{"result":5}', "structured", 0),
        (result("5", {"result": 5}), "5", "text", 0),
        (result("Found a widget.", VALUE), compact(VALUE), "structured", 15),
        (result("Found a widget.", VALUE), "Found a widget.", "text", len(compact(VALUE))),
        (result(f"Result: {compact(VALUE)}", VALUE), f"Result: {compact(VALUE)}", "text", 0),
        (result("  padded with white space\n"), "padded with white space", "text", 0),
        ({"content": [], "structuredContent": VALUE}, "{}", "none", len(compact(VALUE))),
        ({"content": [], "structuredContent": {"b": 1.0, "2": 1e-7}}, '{"2":1e-7,"b":1}', "structured", 0),
        (
            {"content": [text("one"), text("two")], "structuredContent": {"result": ["one", "two"]}},
            "one\ntwo",
            "text",
            0,
        ),
        ({"content": []}, "", "none", 0),
    ],
)
def test_which_representation_survived(sent, arrived, survived, lost):
    projection = projected(sent, PREFIX + arrived)
    assert (projection.survived, projection.lost_bytes, projection.duplicated) == (survived, lost, False)


@pytest.mark.parametrize(("structured_first", "survived"), [(True, "structured"), (False, "text")])
def test_equal_bytes_go_by_what_the_client_is_known_to_keep(structured_first, survived):
    sent = result(compact(VALUE), VALUE)
    assert projected(sent, compact(VALUE), structured_first=structured_first).survived == survived
    assert (equal_representations(sent), representation_count(sent)) == (True, 2)


@pytest.mark.parametrize("structured_first", [True, False])
def test_a_printed_result_is_duplicated_and_keeps_its_error_flag(structured_first):
    sent = result(compact(VALUE), VALUE, isError=True)
    projection = projected(sent, PREFIX + compact(sent), structured_first=structured_first)
    assert (projection.survived, projection.duplicated, projection.duplicate_bytes) == (
        "both",
        True,
        len(compact(VALUE)),
    )
    assert projection.error_flag_reached_model is True


def test_a_payload_that_speaks_of_errors_is_no_flag():
    value = {"isError": True, "why": "it is only data"}
    assert projected(result(compact(value), value, isError=True), compact(value)).error_flag_reached_model is False


@pytest.mark.parametrize(("head", "tail", "parses"), [(600, 400, True), (600, 0, False), (600, 5, False)])
def test_a_cut(head, tail, parses):
    whole = compact(LONG)
    projection = projected(result(whole, LONG), PREFIX + cut(whole, head, tail))
    assert (projection.truncated, projection.json_parses, projection.duplicated) == (True, parses, False)
    assert projection.lost_bytes == len(whole) - head - tail * (tail >= 16)


def test_a_cut_across_both_representations_keeps_a_head_and_a_tail_and_repeats_nothing():
    sent = result(compact(LONG), LONG)
    printed = compact(sent)
    projection = projected(sent, cut(printed, printed.index("aaa") + 100, len(printed) - printed.rindex("a" * 100)))
    assert (projection.survived, projection.lost_bytes, projection.duplicate_bytes) == ("both", 4800, 0)
    assert not projection.duplicated


def test_a_head_and_a_tail_that_overlap_repeat_the_middle():
    sent = result(compact(LONG), LONG)
    printed = compact(sent)
    projection = projected(sent, cut(printed, printed.index("aaa") + 3000, len(printed) - printed.rindex("a" * 3000)))
    assert (projection.lost_bytes, projection.duplicate_bytes) == (0, 1000)


def test_the_loss_is_in_bytes_and_not_in_characters():
    words = "".join(chr(0x4E00 + number) for number in range(300))
    assert projected(result(words), cut(words, 100, 100)).lost_bytes == 300


def test_a_server_that_quotes_a_cut_marker_is_not_cut():
    words = cut("x" * 100, 20, 20)
    assert not projected(result(words), words).truncated


def test_images():
    sent = {"content": [text("a caption of the picture"), IMAGE]}
    arrived = projected(sent, "a caption of the picture", media=[media_part("image", "resized", inline=True)])
    dropped, as_text = projected(sent, "a caption of the picture"), projected(sent, compact(sent))
    assert [
        (one.images_arrived, one.dropped, one.lost_bytes, one.base64_text_bytes) for one in (arrived, dropped, as_text)
    ] == [
        (1, [], 0, 0),
        (0, ["image"], 200, 0),
        (0, [], 0, 200),
    ]


LINK = {"type": "resource_link", "uri": "lib://b/7", "name": "Emma"}
SAID = "The book is yours until Friday."


@pytest.mark.parametrize(
    ("sent", "arrived", "losses"),
    [
        ({"content": [text(SAID), LINK]}, f"{SAID}\n[Resource link: Emma] lib://b/7", []),
        ({"content": [text(SAID), LINK]}, SAID, [("dropped_content", False)]),
        ({"content": [text("See lib://b/7 for it."), LINK]}, "See lib://b/7 for it.", []),
        (result(SAID, {"ok": True, "said": SAID}), compact({"ok": True, "said": SAID}), []),
        ({"content": [text(SAID), IMAGE | {"type": "audio"}]}, SAID, [("dropped_content", True)]),
        ({"content": [], "structuredContent": VALUE}, "{}", [("dropped_content", False)]),
        (result(compact(VALUE), VALUE), "MCP error -32602: it does not fit", [("rejected_result", False)]),
        (result(SAID), "…7 tokens truncated…", [("cut_result", False)]),
        (result("No.", isError=True), "Error: No.", [("dropped_error_flag", True)]),
    ],
)
def test_the_rule_of_a_result_s_loss(sent, arrived, losses):
    assert [(loss.rule, loss.unavoidable) for loss in projected(sent, arrived).losses()] == losses


AUDIO = IMAGE | {"type": "audio"}
WORDS = " ".join(f"word{number}" for number in range(100))
LOST_AUDIO = ("dropped_content", 200, True)


@pytest.mark.parametrize(
    ("parts", "arrived", "losses"),
    [
        ([AUDIO], WORDS[:-90], [LOST_AUDIO, ("cut_result", 90, False)]),
        ([AUDIO], cut(WORDS, len(WORDS) - 90, 0), [LOST_AUDIO, ("cut_result", 90, False)]),
        ([AUDIO, LINK], WORDS, [("dropped_content", 9, False), LOST_AUDIO]),
        ([IMAGE], WORDS[:-90], [("dropped_content", 200, False), ("cut_result", 90, False)]),
        ([text(SAID)], cut(WORDS, len(WORDS) - 90, 0), [("cut_result", 90 + len(SAID), False)]),
        ([text(cut(SAID, 9, 9)), AUDIO], f"{WORDS}\n{cut(SAID, 9, 9)}", [LOST_AUDIO]),
    ],
)
def test_a_dropped_part_and_a_cut_are_each_a_loss_with_its_own_size(parts, arrived, losses):
    found = projected({"content": [text(WORDS), *parts]}, arrived).losses()
    assert [(loss.rule, loss.lost_bytes, loss.unavoidable) for loss in found] == losses
