"""Opening a file that may be compressed. Its first bytes tell, whatever its name."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from ..errors import FootprintError
from ..wire.decoding import zstd

PACKINGS = ("", ".zst", ".gz")
BROKEN_COMPRESSION = (zstd.ZstdError, zlib.error, gzip.BadGzipFile)

_BUFFER_BYTES = 1 << 16
_ZSTD_MAGIC, _GZIP_MAGIC = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with BufferedReader(path.open("rb", buffering=0), _BUFFER_BYTES) as file:
            magic = file.peek(4)
            if magic.startswith(_ZSTD_MAGIC):
                yield cast(IO[bytes], zstd.ZstdFile(file))
            elif magic.startswith(_GZIP_MAGIC):
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
            else:
                yield file
    except OSError as error:
        raise FootprintError(f"{path}: {error.strerror or error}") from None


def is_compressed(path: Path) -> bool:
    with opened(path) as file:
        return isinstance(file, zstd.ZstdFile | gzip.GzipFile)
