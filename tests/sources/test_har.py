import base64
import gzip
import json

import pytest
from mitmproxy.addons.savehar import SaveHar
from pandas.testing import assert_frame_equal

from agent_footprint import load
from agent_footprint.wire.decoding import zstd
from tests.support.synthetic import answer, ask, call, column, flow, output, size, socket_flow, sse, user, write

ARGUMENTS = '{"q":"café 日本"}'
REQUEST = ask(user("é"))
STREAM = sse({"type": "response.completed", "response": answer(call("a", arguments=ARGUMENTS), id="r", usage=50)})
PACKED = gzip.compress(STREAM)


def b64(data):
    return base64.b64encode(data).decode()


def har(content, headers=(), **response):
    entry = {
        "startedDateTime": "2026-01-02T03:04:05.000+01:00",
        "timings": {"send": 1, "wait": 20, "receive": 9},
        "request": {
            "method": "POST",
            "url": "https://api.example/v1/responses",
            "postData": {"text": json.dumps(REQUEST)},
        },
        "response": {
            "status": 200,
            "headers": [{"name": k, "value": v} for k, v in dict(headers).items()],
            "content": content,
            **response,
        },
    }
    return json.dumps({"log": {"entries": [entry]}}, ensure_ascii=False)


def test_a_capture_and_its_export_give_the_same_tables(tmp_path):
    stream = {"content-type": "text/event-stream"}
    second = json.dumps(ask(output("a", "naïve 🙂"), previous_response_id="r"), ensure_ascii=False).encode()
    turn = {"type": "response.create", **ask(user("日本"))}
    flows = [
        flow(REQUEST, STREAM, response_headers=stream),
        flow(zstd.compress(second), answer(), headers={"content-encoding": "zstd"}),
        socket_flow(
            (True, turn), (False, {"type": "response.completed", "response": answer(call("w", arguments=ARGUMENTS))})
        ),
    ]
    (path := tmp_path / "run.har").write_text(json.dumps(SaveHar().make_har(flows)))
    runs = load(write(tmp_path / "run.flow", flows)), load(path)
    assert column(runs[1].calls, "arguments_bytes") == [size(ARGUMENTS)] * 2
    for name in ("requests", "outputs", "calls", "context"):
        assert_frame_equal(*(getattr(run, name).drop(columns=["capture", "flow_id"], errors="ignore") for run in runs))


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        ({"text": STREAM.decode()}, {}),
        ({"text": STREAM.decode("latin-1")}, {"Content-Type": "text/event-stream"}),
        ({"text": b64(STREAM), "encoding": "base64"}, {"Content-Encoding": "gzip"}),
        (
            {"text": json.dumps([b64(PACKED[:10]), b64(PACKED[10:])]), "encoding": "base64"},
            {"content-encoding": "gzip"},
        ),
        ({"text": json.dumps([PACKED.hex()]), "_isBinary": True}, {"content-encoding": "gzip"}),
    ],
    ids=["text", "latin-1", "browser base64", "Polly base64", "Polly hex"],
)
def test_each_writer_s_way_to_store_a_stream(tmp_path, content, headers):
    (path := tmp_path / "run.har").write_text(har(content, headers), "utf-8")
    run = load(path)
    assert (column(run.calls, "arguments_bytes"), column(run.requests, "reported_input_tokens")) == (
        [size(ARGUMENTS)],
        [50],
    )
    assert (run.requests["ttfb_ms"][0], run.requests["duration_ms"][0], run.requests["started_at"][0].hour) == (
        21,
        30,
        2,
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_however_the_file_was_saved(tmp_path, encoding):
    (path := tmp_path / "run.json").write_text("\r\n" + har({"text": STREAM.decode()}), encoding)
    assert column(load(path).calls, "arguments_bytes") == [size(ARGUMENTS)]


@pytest.mark.parametrize(
    ("error", "outcome"), [(None, None), ("net::ERR_ABORTED", "cancelled"), ("net::ERR_CONNECTION_RESET", "cut")]
)
def test_an_unfinished_stream_blames_nobody_without_evidence(tmp_path, error, outcome):
    (path := tmp_path / "run.har").write_text(har({"text": "data: {}\n\n"}, _error=error))
    assert column(load(path).requests, "outcome") == [outcome]
