"""Appends flows to a capture so that the file is whole after every flow, and after every failure."""

from ..wire.decoding import zstd
from .kept_file import KeptFile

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

    def __init__(self, file: KeptFile) -> None:
        self._file = file
        self._compressed = file.path.suffix.lower() == ".zst"
        self._compressor: zstd.ZstdCompressor | None = None
        self._overlap = b""  # the end of the file that the next flow replaces

    def append(self, record: bytes) -> None:
        """Raises OSError, with the file as it was, when the record cannot be written."""
        self._file.restore()
        if not self._file.size:
            self._start_new_frame()
        ending = b""
        if self._compressed:
            self._compressor = self._compressor or zstd.ZstdCompressor(options=_LONG_RANGE)
            ending = _END_OF_FRAME
            record = self._compressor.compress(record, zstd.ZstdCompressor.FLUSH_BLOCK) + ending
        try:
            self._file.replace_end(self._overlap, record)
        except OSError:
            self._start_new_frame()
            raise
        self._overlap = ending

    def _start_new_frame(self) -> None:
        """For when the compressor refers to data that the file lacks."""
        self._compressor, self._overlap = None, b""
