"""Appends flows to a capture so that the file is whole after every flow, and after every failure."""

import contextlib
import os

from ..wire.decoding import zstd

# An empty last block. Kept after the newest flow, it makes the file a finished zstd frame at all times.
_END_OF_FRAME = b"\x01\x00\x00"
# A request repeats the one before it, which may lie many megabytes back. 2**27 is what any decoder accepts.
_LONG_RANGE: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 3,
    zstd.CompressionParameter.window_log: 27,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
}


class CaptureWriter:
    """Writes one capture, compressed if its name ends in `.zst`."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)  # for the life of the process
        self._compressed = path.lower().endswith(".zst")
        self._compressor: zstd.ZstdCompressor | None = None
        self._size = 0  # of all whole flows
        self._overlap = b""  # the end of the file that the next flow replaces

    def append(self, record: bytes) -> None:
        """Raises OSError, with the file as it was, when the record cannot be written."""
        ending = b""
        if self._compressed:
            self._compressor = self._compressor or zstd.ZstdCompressor(options=_LONG_RANGE)
            ending = _END_OF_FRAME
            record = self._compressor.compress(record, zstd.ZstdCompressor.FLUSH_BLOCK) + ending
        start = self._size - len(self._overlap)
        try:
            self._write_at(start, record)
        except OSError:
            with contextlib.suppress(OSError):
                os.ftruncate(self._file, self._size)
                self._write_at(start, self._overlap)
            # The compressor now refers to data that the file lacks, so the next flow starts a new frame.
            self._compressor, self._overlap = None, b""
            raise
        self._size, self._overlap = start + len(record), ending

    def _write_at(self, offset: int, data: bytes) -> None:
        written = 0
        while written < len(data):
            written += os.pwrite(self._file, memoryview(data)[written:], offset + written)
