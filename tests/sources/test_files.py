import gzip
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import current_process, get_context

import pytest
from distributed import Client
from mitmproxy.io import tnetstring
from mitmproxy.test import tflow
from pandas.testing import assert_frame_equal

from agent_footprint import FootprintError, load
from agent_footprint.analysis.query import read_profile
from agent_footprint.analysis.tables.schema import TABLES
from agent_footprint.session import loading, workers
from agent_footprint.sources.files import open_source
from agent_footprint.wire.decoding import zstd
from tests.support.synthetic import column, prose, session, write

FLOWS = session([(f"tool_{n}", prose(3000, n)) for n in range(6)])


@pytest.fixture
def capture(tmp_path):
    return write(tmp_path / "whole.flow", FLOWS)


@pytest.fixture
def rotated(tmp_path):
    (folder := tmp_path / "rotated").mkdir()
    # The names sort against the time order.
    for name, flows in (("c", FLOWS[:2]), ("b", FLOWS[2:5]), ("a", FLOWS[5:])):
        write(folder / f"{name}.flow", flows)
    (folder / "notes.txt").write_text("not a capture")
    return folder


def assert_same_tables(first, second):
    for name in TABLES:
        assert_frame_equal(*(getattr(run, name).drop(columns="capture", errors="ignore") for run in (first, second)))


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_compressed_captures_are_known_by_their_content(capture, compress):
    packed = capture.with_name("packed")
    packed.write_bytes(compress(capture.read_bytes()))
    assert_same_tables(load(packed), load(capture))


def test_a_cut_capture_gives_every_complete_flow(capture):
    capture.write_bytes(capture.read_bytes()[:-100])
    with pytest.warns(UserWarning, match=r"whole\.flow: the capture is cut off after 6 complete flows"):
        assert len(load(capture).requests) == 6


def test_an_unfinished_zstd_stream_gives_every_flushed_flow(capture):
    capture.write_bytes(zstd.ZstdCompressor().compress(capture.read_bytes(), zstd.ZstdCompressor.FLUSH_BLOCK))
    with pytest.warns(UserWarning, match="cut off after 7"):
        assert len(load(capture).requests) == 7


def test_damage_after_some_flows_keeps_those(capture):
    capture.write_bytes(capture.read_bytes() + b"rubbish")
    with pytest.warns(UserWarning, match="damaged after 7 flows"):
        assert len(load(capture).requests) == 7


@pytest.mark.parametrize("name", ["logs.tar.xz", "logs.tgz", "logs.zip"])
def test_an_archive_of_files_is_refused_with_what_to_do(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK")
    with pytest.raises(FootprintError, match="unpack it"):
        load(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the capture is empty"),
        (b"hello", "neither a .flow nor a HAR"),
        (b"3:abc,", "neither a .flow nor a HAR"),
        (b"0:}", "neither a .flow nor a HAR"),
        (b"999999999999:x", "over the limit of 512 MiB"),
        (gzip.compress(b"999999999999:x"), "over the limit of 512 MiB"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 20, "compressed data is broken"),
        (b'{"a": 1}', "a HAR file has log.entries"),
        (b'{"log": ', "cut off after 0"),
        (b'{"log":' + b"[" * 10**6, "nested too deeply"),
    ],
)
def test_what_is_no_capture_names_the_file_and_the_cause(tmp_path, content, cause):
    (path := tmp_path / "bad.flow").write_bytes(content)
    with pytest.raises(FootprintError, match=rf"bad\.flow: .*{cause}"):
        load(path)


def test_missing_input(tmp_path):
    for path, cause in (
        (tmp_path / "gone.flow", "no such file"),
        (tmp_path, "holds no capture"),
        ([], "no capture was given"),
    ):
        with pytest.raises(FootprintError, match=cause):
            load(path)


def test_flows_of_other_kinds_and_flows_saved_twice(tmp_path, capture):
    mixed = write(
        tmp_path / "mixed.flow", [tflow.ttcpflow(), *FLOWS, FLOWS[2], tflow.tflow(resp=True), tflow.tdnsflow()]
    )
    assert_same_tables(load(mixed, mixed), load(capture))


def test_an_older_flow_format_is_migrated(tmp_path, capture):
    states = [each.get_state() | {"version": 20} for each in FLOWS]
    (old := tmp_path / "old.flow").write_bytes(b"".join(map(tnetstring.dumps, states)))
    assert_same_tables(load(old), load(capture))


def test_a_conversation_over_rotated_files_stays_one(capture, rotated):
    run = load(rotated)
    assert_same_tables(run, load(capture))
    assert [path[-6] for path in column(run.requests, "capture")] == list("ccbbbaa")


@pytest.mark.slow
def test_a_large_folder_is_read_by_workers(capture, rotated, monkeypatch):
    serial = load(capture)
    monkeypatch.setattr(loading, "_PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    assert_same_tables(load(rotated), serial)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data,
        lambda data: data[:-50],
        lambda data: data + b"rubbish",
        lambda data: data.replace(b"7:request;", b"7:REQUEST;", 2).replace(b"7:REQUEST;", b"7:request;", 1),
        gzip.compress,
    ],
    ids=["whole", "cut", "damaged late", "damaged early", "compressed"],
)
@pytest.mark.slow
def test_a_large_file_is_shared_with_a_worker(capture, damage, monkeypatch):
    assert 0 < open_source(capture).position_past(0.5).records < len(FLOWS)
    capture.write_bytes(damage(capture.read_bytes()))
    serial = read_profile([capture])
    monkeypatch.setattr(loading, "_PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    shared = read_profile([capture])
    assert_same_tables(shared, serial)
    assert shared.warnings == serial.warnings


@pytest.mark.slow
def test_any_executor(capture, rotated):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert_same_tables(load(rotated, executor=pool), load(capture))


@pytest.mark.slow
def test_a_dask_cluster(rotated):
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        run = load(rotated, executor=client.get_executor())
    assert_same_tables(run, load(rotated))


@pytest.mark.parametrize("trouble", ["a daemon", "a killed worker"])
def test_where_workers_cannot_help_the_files_are_read_here(capture, rotated, trouble, monkeypatch):
    def no_pool(tasks):
        raise AssertionError if trouble == "a daemon" else BrokenExecutor

    monkeypatch.setattr(loading, "_PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    monkeypatch.setattr(workers, "pool", no_pool)
    monkeypatch.setattr(current_process(), "daemon", trouble == "a daemon")
    assert len(load(capture).requests) == len(load(rotated).requests) == len(FLOWS)
