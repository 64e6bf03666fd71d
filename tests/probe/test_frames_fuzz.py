import json
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from agent_footprint.dialects.parts import output_part, text_part
from agent_footprint.harness.endpoint import OfferedTool
from agent_footprint.harness.tap import ByteTally, LineLogger, TapLog
from agent_footprint.probe import definitions
from agent_footprint.probe.matching import Piece, escaped, locate
from agent_footprint.probe.names import DeclaredTool
from agent_footprint.probe.observed import Arrival, Observed
from agent_footprint.probe.projection import equal_representations, project, representation_count
from agent_footprint.probe.transcript import RpcCall, read_transcript
from agent_footprint.session.session import Session

WORDS = "jsonrpc id method params result error name tools content type text data resource blob uri properties items"
KEYS = st.sampled_from([*WORDS.split(), "structuredContent", "isError", "description", "inputSchema", "message", "1"])
LEAVES = st.none() | st.booleans() | st.integers(0, 2) | st.floats() | st.text(max_size=20) | KEYS | st.just("\ud800")
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4), max_leaves=12
)
MESSAGES = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0"), "id": st.integers(0, 1) | VALUES},
    optional={
        "method": st.sampled_from(["tools/list", "tools/call"]) | VALUES,
        "params": VALUES,
        "result": VALUES,
        "error": VALUES,
    },
)
FRAMES = st.binary(max_size=40) | (MESSAGES | st.lists(MESSAGES, max_size=2) | VALUES).map(
    lambda value: json.dumps(value).encode() + b"\n"
)
BLOCKS = st.fixed_dictionaries(
    {"type": st.sampled_from(["text", "image", "resource"]) | VALUES},
    optional=dict.fromkeys(["text", "data", "resource"], VALUES),
)
RESULTS = st.fixed_dictionaries(
    {}, optional={"content": st.lists(BLOCKS, max_size=3) | VALUES, "structuredContent": VALUES, "isError": VALUES}
)


def transcript_of(streams, chunk):
    with tempfile.TemporaryDirectory() as folder:
        log, tallies = TapLog(Path(folder, "log"), "stdio"), []
        for sender, data in zip(("client", "server"), streams, strict=True):
            lines, tally = LineLogger(log, sender), ByteTally()
            for start in range(0, len(data), chunk):
                lines.feed(data[start : start + chunk])
            lines.flush()
            tally.read(data)
            tally.written(data)
            tallies.append(tally)
        log.end(*tallies)
        return read_transcript("fuzzed", [Path(folder, "log")])


@given(st.tuples(*[st.lists(FRAMES, max_size=5).map(b"".join)] * 2), st.integers(1, 50))
def test_any_traffic_reads_the_same_however_it_is_chunked(streams, chunk):
    def summary(one):
        rpcs = [(rpc.method, rpc.params, rpc.result, rpc.error, rpc.reply_bytes) for rpc in one.rpcs]
        return repr((rpcs, one.noise, one.tools, one.connected, bool(one.unanswered), bool(one.refusal)))

    chunked = transcript_of(streams, chunk)
    assert chunked.faults == []
    assert summary(chunked) == summary(transcript_of(streams, 1 << 20))


@given(RESULTS, st.text(max_size=30), st.booleans())
def test_any_result_can_be_projected(result, noise, printed):
    text = noise + json.dumps(result, separators=(",", ":"), ensure_ascii=False) * printed
    arrival = Arrival(1, [output_part("output", "c", text, [text_part("tool", text)])], [])
    rpc = RpcCall("s", "tools/call", {"name": "t"}, 0, {"result": result}, 1)
    projection = project(rpc, arrival, len, structured_first=True)
    assert 0 <= projection.lost_bytes <= projection.content_bytes + (projection.structured_bytes or 0)
    assert projection.model_dump_json()
    assert representation_count(result) >= equal_representations(result)


@given(st.dictionaries(KEYS, VALUES), VALUES)
def test_any_definition_can_be_compared(declared, schema):
    key = DeclaredTool("s", "t")
    (row,) = definitions.compare({key: declared}, {key: OfferedTool("s_t", schema=schema)}, Observed(Session([])))
    assert row.lost_description_bytes <= row.declared_bytes
    assert row.model_dump_json()


@given(st.text('ab"\\é\n', min_size=100, max_size=300), st.integers(16, 40), st.integers(16, 40), st.booleans())
def test_a_cut_is_measured_exactly(body, head, tail, quoted):
    piece = Piece("text", f"<{body}>")
    kept = f"{piece.text[:head]}…7 tokens truncated…{piece.text[-tail:]}"
    locate([piece], f"Output:\n{escaped(kept) if quoted else kept}")
    assert piece.missing == piece.text[head:-tail]
