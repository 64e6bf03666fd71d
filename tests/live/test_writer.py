import errno
import os
import random

import pytest

from agent_footprint.live.writer import CaptureWriter
from agent_footprint.wire.decoding import zstd


@pytest.mark.parametrize(("name", "unpack"), [("a.flow", bytes), ("a.flow.zst", zstd.decompress)])
@pytest.mark.parametrize("room", [0, 1, 3, 100])
def test_a_failed_write_leaves_the_file_whole_and_later_ones_go_on(tmp_path, monkeypatch, name, unpack, room):
    path, first, lost = tmp_path / name, random.Random(1).randbytes(500), random.Random(2).randbytes(500)
    writer = CaptureWriter(str(path))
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
    writer = CaptureWriter(str(tmp_path / "a.flow.zst"))
    for _ in range(3):
        writer.append(request)
    assert (tmp_path / "a.flow.zst").stat().st_size < 1.01 * len(request)
