import errno
import os
import random
import shutil

import pytest

from agent_footprint.live.kept_file import KeptFile, claim
from agent_footprint.live.writer import CaptureWriter
from agent_footprint.wire.decoding import zstd

both_kinds = pytest.mark.parametrize(("name", "unpack"), [("a.flow", bytes), ("a.flow.zst", zstd.decompress)])
RECORDS = [random.Random(seed).randbytes(300) * 2 for seed in range(3)]


def open_writer(path, warn=pytest.fail):
    return CaptureWriter(KeptFile(path, claim(path), warn))


def move_away(path):
    path.rename(path.with_name("rotated"))


def rotate_and_create(path):
    move_away(path)
    path.touch()


def put_a_copy_in_its_place(path):
    shutil.copy(path, path.with_name("copy")).replace(path)


LOSSES = {
    "deleted": os.unlink,
    "folder removed": lambda path: shutil.rmtree(path.parent),
    "renamed": move_away,
    "rotated": rotate_and_create,
    "emptied": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, 100),
    "replaced by a copy": put_a_copy_in_its_place,
}


@both_kinds
@pytest.mark.parametrize("loss", LOSSES)
def test_a_capture_that_is_lost_comes_back_whole(tmp_path, name, unpack, loss):
    path, warnings = tmp_path / "out" / name, []
    path.parent.mkdir()
    writer = open_writer(path, warnings.append)
    writer.append(RECORDS[0])
    for record in RECORDS[1:]:
        LOSSES[loss](path)
        writer.append(record)
    assert unpack(path.read_bytes()) == b"".join(RECORDS)
    assert path.stat().st_mode & 0o777 == 0o600
    assert ["has been written again" in warning for warning in warnings] == [True, True]
    with pytest.raises(BlockingIOError):
        claim(path)


@both_kinds
@pytest.mark.parametrize("how", ["written over", "replaced", "linked"])
def test_someone_else_s_file_in_its_place_is_left_alone(tmp_path, name, unpack, how):
    path, warnings = tmp_path / name, []
    writer = open_writer(path, warnings.append)
    writer.append(RECORDS[0])
    if how != "written over":
        path.unlink()
    if how == "linked":
        path.symlink_to(tmp_path / "elsewhere")
    path.write_text("mine")
    writer.append(RECORDS[1])
    beside = tmp_path / name.replace("a", "a-1")
    assert (path.read_text(), unpack(beside.read_bytes())) == ("mine", RECORDS[0] + RECORDS[1])
    assert warnings[0].endswith(f"The capture is now {beside}.")


def test_a_name_that_another_recording_has_taken_meanwhile_is_not_shared(tmp_path):
    first = open_writer(tmp_path / "a.flow", lambda message: None)
    first.append(b"first")
    (tmp_path / "a.flow").unlink()
    second = open_writer(tmp_path / "a.flow")
    first.append(b" again")
    second.append(b"second")
    assert [(tmp_path / name).read_bytes() for name in ("a.flow", "a-1.flow")] == [b"second", b"first again"]


@both_kinds
def test_without_room_for_a_spare_copy_it_says_what_is_lost_and_goes_on(tmp_path, monkeypatch, name, unpack):
    path, warnings, pwrite = tmp_path / name, [], os.pwrite
    writer = open_writer(path, warnings.append)

    def only_the_capture(file, data, offset):
        if not os.path.samestat(os.fstat(file), path.stat()):
            raise OSError(errno.ENOSPC, "No space left on device")
        return pwrite(file, data, offset)

    monkeypatch.setattr(os, "pwrite", only_the_capture)
    writer.append(RECORDS[0])
    os.truncate(path, 0)
    writer.append(RECORDS[0])
    assert unpack(path.read_bytes()) == RECORDS[0]
    assert "what it held is lost" in warnings[0]


@both_kinds
@pytest.mark.parametrize("room", [0, 1, 3, 100])
def test_a_failed_write_leaves_the_file_whole_and_later_ones_go_on(tmp_path, monkeypatch, name, unpack, room):
    path, first, lost = tmp_path / name, random.Random(1).randbytes(500), random.Random(2).randbytes(500)
    writer = open_writer(path)
    writer.append(first)
    limit, pwrite = path.stat().st_size + room, os.pwrite

    def until_full(file, data, offset):
        if offset >= limit:
            raise OSError(errno.ENOSPC, "No space left on device")
        return pwrite(file, data[: limit - offset], offset)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "pwrite", until_full)
        writer.append(lost)
    assert unpack(path.read_bytes()) == first
    writer.append(lost)
    writer.append(first)
    assert unpack(path.read_bytes()) == first + lost + first
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_repeat_from_megabytes_back_costs_next_to_nothing(tmp_path):
    request = random.Random(0).randbytes(5_000_000)
    writer = open_writer(tmp_path / "a.flow.zst")
    for _ in range(3):
        writer.append(request)
    assert (tmp_path / "a.flow.zst").stat().st_size < 1.01 * len(request)
