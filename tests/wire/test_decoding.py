import gzip
import random
import zlib

import brotli
import pytest

from agent_footprint.wire.decoding import decode, zstd
from agent_footprint.wire.limits import MAX_BODY_BYTES, Unreadable

TEXT = random.Random(1).randbytes(3_000_000).hex().encode()
ENCODERS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "deflate": lambda data: zlib.compress(data, 1),
    "zstd": zstd.compress,
    "br": lambda data: brotli.compress(data, quality=1),
}


@pytest.mark.parametrize("name", ENCODERS)
def test_a_large_body_comes_back_whole(name):
    assert decode(ENCODERS[name](TEXT), name.upper()) == TEXT


@pytest.mark.parametrize("name", ENCODERS)
def test_a_body_that_ends_early_gives_its_start(name):
    packed = ENCODERS[name](TEXT)
    start = decode(packed[: len(packed) // 2], name)
    assert start and TEXT.startswith(start)


@pytest.mark.parametrize("name", ENCODERS)
def test_a_bomb_is_refused(name):
    with pytest.raises(Unreadable, match="larger than the limit of 128 MiB"):
        decode(ENCODERS[name](bytes(MAX_BODY_BYTES + 1)), name)


@pytest.mark.parametrize("name", ["gzip", "zstd"])
def test_several_frames(name):
    assert decode(b"".join(map(ENCODERS[name], (b"ab", b"", b"cd"))) * 5000, name) == b"abcd" * 5000


def test_stacked_encodings_and_headerless_deflate():
    assert decode(gzip.compress(zlib.compress(b"abc", wbits=-15)), "deflate, gzip") == b"abc"


@pytest.mark.parametrize(
    ("name", "cause"), [("gzip", "not valid gzip"), ("lzma", "unknown content encoding"), ("br," * 5, "more than 4")]
)
def test_the_cause_is_named(name, cause):
    with pytest.raises(Unreadable, match=cause):
        decode(b"plain text", name)
