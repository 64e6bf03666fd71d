"""The size of an image, a document or a recording, read from as little of it as possible."""

import binascii
import re
import struct
import zlib

from ..model import Media
from ..wire.sizes import decoded_size

# What is assumed for media sent by URL or file id, or in a format that cannot be read.
TYPICAL_IMAGE = (1024, 768)
TYPICAL_PAGES = 1
TYPICAL_SECONDS = 10.0

_MAX_SECONDS = 86_400  # a header says "unknown" with its largest value
_MAX_JPEG_SEGMENTS = 512
_MAX_INFLATED_BYTES = 8 << 20
# An MP3 frame's kilobits per second, by the index in its header.
_MPEG_1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_PDF_PAGE = re.compile(rb"/Type\s{0,8}/Page\b")
_PDF_OBJECT_STREAM = re.compile(rb"/ObjStm.{0,256}?stream\r?\n", re.DOTALL)


class _Base64:
    """Random access to base64 data, decoding only what is asked for."""

    def __init__(self, data: str | None) -> None:
        data = data or ""
        self._data = "".join(data.split()) if "\n" in data[:128] else data
        self.size = decoded_size(data)

    def read(self, start: int, length: int) -> bytes:
        text = self._data[start // 3 * 4 : (start + length + 2) // 3 * 4]
        try:
            # Google's SDK uses the URL-safe alphabet.
            decoded = binascii.a2b_base64(text.replace("-", "+").replace("_", "/") + "==")
        except ValueError:
            return b""
        return decoded[start % 3 : start % 3 + length]


def image_size(media: Media) -> tuple[int, int]:
    try:
        width, height = _image_size(_Base64(media.data))
    except struct.error:
        return TYPICAL_IMAGE
    return (width, height) if width and height else TYPICAL_IMAGE


def _image_size(data: _Base64) -> tuple[int, ...]:
    head = data.read(0, 30)
    if head.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", head, 16)
    if head.startswith(b"GIF8"):
        return struct.unpack_from("<HH", head, 6)
    if head.startswith(b"\xff\xd8"):
        return _jpeg_size(data)
    if head[8:16] == b"WEBPVP8X":
        return int.from_bytes(head[24:27], "little") + 1, int.from_bytes(head[27:30], "little") + 1
    if head[8:16] == b"WEBPVP8L":
        bits = int.from_bytes(head[21:25], "little")
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if head[8:16] == b"WEBPVP8 ":
        return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", head, 26))
    return 0, 0


def _jpeg_size(data: _Base64) -> tuple[int, int]:
    position = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        _, marker, length, _, height, width = struct.unpack(">BBHBHH", data.read(position, 9))
        if 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC):  # a start of frame
            return width, height
        position += 1 if marker == 0xFF else 2 + length
    return 0, 0


def pages(media: Media) -> int:
    data = _Base64(media.data)
    document = data.read(0, data.size)
    return len(_PDF_PAGE.findall(document)) or _packed_pages(document) or TYPICAL_PAGES


def _packed_pages(document: bytes) -> int:
    """Since PDF 1.5, page objects may sit in compressed object streams."""
    found, allowance = 0, _MAX_INFLATED_BYTES
    for match in _PDF_OBJECT_STREAM.finditer(document):
        packed = document[match.end() : match.end() + (1 << 16)]
        try:
            objects = zlib.decompressobj().decompress(packed, allowance)
        except zlib.error:
            objects = b""
        found += len(_PDF_PAGE.findall(objects))
        allowance -= max(len(objects), 4096)
        if allowance <= 0:
            break
    return found


def seconds(media: Media) -> float:
    """The length of a WAV file, of an MP3 file at its first frame's bit rate, or of an MP4 file."""
    data = _Base64(media.data)
    try:
        length = _seconds(data)
    except (struct.error, ZeroDivisionError):
        return TYPICAL_SECONDS
    return length if 0 < length <= _MAX_SECONDS else TYPICAL_SECONDS


def _seconds(data: _Base64) -> float:
    head = data.read(0, 32)
    if head[8:16] == b"WAVEfmt ":
        return data.size / int.from_bytes(head[28:32], "little")
    if head[4:8] == b"ftyp":
        header = data.read(0, data.size).partition(b"mvhd")[2][:32]
        scale, length = struct.unpack(">20xIQ" if header[:1] == b"\1" else ">12xII12x", header)
        return float(length / scale)
    # An ID3 tag gives its length in four bytes of seven bits.
    start = 10 + sum(byte << 7 * (3 - place) for place, byte in enumerate(head[6:10])) if head[:3] == b"ID3" else 0
    sync, layout, rate = struct.unpack("BBB", data.read(start, 3))
    if sync != 0xFF or layout & 0xE6 != 0xE2:  # no frame of layer III
        return 0
    kilobits = _MPEG_1_KILOBITS if layout & 8 else _MPEG_2_KILOBITS
    bytes_per_second = kilobits[rate >> 4] * 1000 // 8
    return float((data.size - start) / bytes_per_second)
