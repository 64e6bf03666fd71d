"""A HAR file as a stream, with `json.loads` of the whole file as the judge."""

import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy.addons.savehar import SaveHar

from agent_footprint import FootprintError, load
from agent_footprint.sources import har_entries
from agent_footprint.sources.capture import Damage
from agent_footprint.sources.har_entries import HarEntries
from agent_footprint.wire.decoding import zstd
from tests.support.synthetic import answer, ask, call, column, flow, output, prose, session, user

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]
PACKINGS = {"har": bytes, "json": bytes, "har.gz": gzip.compress, "har.zst": zstd.compress}
TRICKY = st.lists(st.sampled_from(['"entries":[', '},{"', "]}}", "\\", "\\u", "d", "\ud800x", "\udc80", "é", "🙂"]))
TEXTS = TRICKY.map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS | st.just("entries"), inner, max_size=3),
    max_leaves=6,
)
RESULTS = [prose(300, seed) for seed in range(12)]


def read(data, offset=0):
    return HarEntries(io.BytesIO(data), data[:4], offset)


def exported(flows=None):
    return json.dumps(SaveHar().make_har(flows or session([("find", result) for result in RESULTS])), indent=1)


@given(
    entries=st.lists(VALUES | st.dictionaries(TEXTS, VALUES, max_size=3), max_size=5),
    around=VALUES,
    encoding=st.sampled_from(ENCODINGS),
    indent=st.sampled_from([None, 2]),
    read_bytes=st.sampled_from([1, 7, 4096]),
)
def test_it_agrees_with_json_loads_from_every_offset(entries, around, encoding, indent, read_bytes):
    document = {"before": around, "log": {"pages": [around], "entries": entries, "comment": around}}
    text = json.dumps(document, indent=indent, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
    expected = [entry for entry in json.loads(text)["log"]["entries"] if isinstance(entry, dict)]
    data = text.encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(har_entries, "_READ_BYTES", read_bytes)
        found = list(read(data))
        assert [entry for entry, _ in found] == expected
        for number, (_, offset) in enumerate(found, 1):
            # What comes before the offset is not looked at.
            assert list(read(data[:4] + b"\xff" * (offset - 4) + data[offset:], offset)) == found[number:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_anywhere_gives_its_whole_entries(encoding):
    entries = [{"text": "é🙂", "n": [1, 22]}, {}, {"text": '"},{"'}]
    data = json.dumps({"log": {"entries": entries}}, ensure_ascii=False).encode(encoding)
    whole = list(read(data))
    for length in range(4, len(data)):
        found = []
        with pytest.raises(EOFError):
            found.extend(read(data[:length]))
        assert found == [(entry, end) for entry, end in whole if end <= length]


@pytest.mark.parametrize("suffix", PACKINGS)
def test_a_cut_file_warns(suffix, tmp_path):
    # Enough that the cut falls after zstd's first block.
    data = PACKINGS[suffix](exported(session([("find", prose(900, seed)) for seed in range(20)])).encode())
    (path := tmp_path / f"run.{suffix}").write_bytes(data[: len(data) * 3 // 4])
    with pytest.warns(UserWarning, match=r"cut off after \d+ complete") as warned:
        ordinals = column(load(path).requests, "request_ordinal")
    assert f"after {len(ordinals)} complete" in str(warned[0].message)
    assert 5 < ordinals[-1] == len(ordinals) < 21


@pytest.mark.parametrize("suffix", PACKINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_is_found_again_in_any_order(suffix, encoding, tmp_path):
    (path := tmp_path / f"run.{suffix}").write_bytes(PACKINGS[suffix](exported().encode(encoding)))
    run = load(path)
    for number in (7, 2, 11):
        assert RESULTS[number] in run.text(run.calls.iloc[number])
    assert all(result in run.text(run.requests.iloc[-1]) for result in RESULTS)


def test_a_byte_that_is_not_utf_8_is_named_with_its_place(tmp_path):
    entry = json.dumps(SaveHar().make_har([flow(ask(user("X")), answer())])["log"]["entries"][0])
    good, bad = entry.replace("X", "日本").encode(), entry.encode().replace(b"X", b"\xe9")
    cause = f"column {entry.index('X') + 1:,}: the byte 0xE9 is not valid UTF-8"
    path = tmp_path / "run.har"
    path.write_bytes(b'{"log": {"entries": [\n' + good + b",\n" + bad + b"]}}")
    with pytest.warns(UserWarning, match=f"run.har: damaged after 1 flows: line 3, {cause}"):
        assert len(load(path).requests) == 1
    path.write_bytes(b'{"log": {"entries": [\n' + bad + b"]}}")
    with pytest.raises(FootprintError, match=f"run.har: .*line 2, {cause}"):
        load(path)


@pytest.mark.parametrize(
    ("text", "whole", "cause"),
    [
        ('{"log": {"entries": [{},\n {"a": tru}]}}', 1, "line 2, column 8: not valid JSON"),
        ('{"log": {"entries": [{}\n {}]}}', 1, "line 2, column 2: not valid JSON"),
        ('{"log":\n\n {"version" 1, "entries": [{}]}}', 0, "line 3, column 13: not valid JSON"),
        ('{"log": {"entries": [{}]}}{"log": {"entries": [{}]}}', 1, "not valid JSON after the last entry"),
        ('{"log": {"entries": {"item": {}}}, "entries": [{}]}', 0, "a HAR file has log.entries"),
        ('{"log": {"entries": [{}, ' + "[" * 300, 1, "nested too deeply"),
    ],
)
def test_damage_is_named_after_the_entries_before_it(text, whole, cause):
    found = []
    with pytest.raises(Damage, match=cause):
        found.extend(read(text.encode()))
    assert len(found) == whole


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("MAX_ENTRY_VALUES", [0] * 2000, "1,000 JSON values"), ("MAX_ENTRY_BYTES", "x" * 10**6, "0 MiB")],
    ids=["values", "bytes"],
)
def test_limits_are_for_each_entry_and_not_for_the_file(limit, value, cause, monkeypatch):
    monkeypatch.setattr(har_entries, limit, 1000)
    entries, found = [{"n": list(range(9))}] * 20_000 + [{"value": value}], []
    with pytest.raises(Damage, match=f"an entry is over the limit of {cause}"):
        found.extend(read(json.dumps({"log": {"entries": entries}}).encode()))
    assert len(found) == 20_000


def test_memory_does_not_grow_with_the_file():
    entries = read(json.dumps({"log": {"entries": [{"text": "x" * 50_000}] * 600}}).encode())
    tracemalloc.start()
    try:
        assert sum(1 for _ in entries) == 600
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_very_long_string_is_shown_to_the_parser_in_few_pieces(monkeypatch):
    pieces, show = [], HarEntries._show
    monkeypatch.setattr(HarEntries, "_show", lambda self, text: (pieces.append(len(text)), show(self, text)))
    entry = {"text": '{"a":[{}]},\n' * 1_000_000}
    assert [found for found, _ in read(json.dumps({"log": {"entries": [entry]}}).encode())] == [entry]
    assert len(pieces) < 12


def test_a_lone_surrogate_in_a_body_keeps_its_size(tmp_path):
    document = json.loads(exported([flow(ask(call("a"), output("a", "HERE")), answer())]))
    body = document["log"]["entries"][0]["request"]["postData"]
    body["text"] = body["text"].replace("HERE", "\ud83d \udc80")
    (path := tmp_path / "run.har").write_text(json.dumps(document))
    assert column(load(path).calls, "serialized_bytes") == [len('"\\ud83d \\udc80"')]


@pytest.mark.parametrize(("written", "status"), [("200", 200), (" 429 ", 429), (200.0, 200), ("OK", None), ("0", None)])
def test_a_status_in_quotes(written, status, tmp_path):
    document = json.loads(exported([flow(ask(user("go")), answer())]))
    document["log"]["entries"][0]["response"]["status"] = written
    (path := tmp_path / "run.har").write_text(json.dumps(document))
    assert column(load(path).requests, "status") == [status]
