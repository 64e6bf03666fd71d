"""Content decoding with a limit on what it produces."""

import sys
import zlib
from collections.abc import Callable, Iterator

import brotli

from .exchange import Body
from .limits import MAX_CONTENT_ENCODINGS, Unreadable, check_size

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_STEP = 4 << 20
_PIECE = 4096  # inflates to about one step at the most


def _pieces(data: bytes) -> Iterator[bytes]:
    """A decoder copies what follows a frame's end, and a body may hold very many frames."""
    return (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))


def _inflate(data: bytes, window: int) -> Iterator[bytes]:
    decoder = zlib.decompressobj(window)
    for piece in _pieces(data):
        while piece:
            if decoder.eof:
                if not b"\x1f\x8b".startswith(piece[:2]):
                    return
                decoder = zlib.decompressobj(window)
            yield decoder.decompress(piece)
            piece = decoder.unused_data


def _gzip(data: bytes) -> Iterator[bytes]:
    return _inflate(data, 32 + zlib.MAX_WBITS)


def _deflate(data: bytes) -> Iterator[bytes]:
    # Some servers leave out the zlib header.
    has_header = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    return _inflate(data, zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _zstd(data: bytes) -> Iterator[bytes]:
    decoder = zstd.ZstdDecompressor()
    for piece in _pieces(data):
        while piece:
            decoder = zstd.ZstdDecompressor() if decoder.eof else decoder
            yield decoder.decompress(piece, _STEP)
            while not (decoder.eof or decoder.needs_input):
                yield decoder.decompress(b"", _STEP)
            piece = decoder.unused_data


def _brotli(data: bytes) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    while chunk := decoder.process(data, output_buffer_limit=_STEP):
        yield chunk
        data = b""
        if decoder.is_finished():
            return


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "zstd": _zstd,
    "br": _brotli,
}


def decode(body: Body, content_encoding: str | None) -> Body:
    """`body` without its content encoding. A stream that ends early gives what it holds."""
    check_size(len(body))
    for name in _encodings(content_encoding):
        if body:
            body = _decode_once(bytes(body), name)
    return body


def decode_start(body: Body, content_encoding: str | None, size: int) -> bytes:
    """The first `size` bytes of `body` without its content encoding, at a cost that does not grow with the rest."""
    for name in _encodings(content_encoding):
        if body:
            body = _decode_once(bytes(body), name, enough=size)
    return bytes(body[:size])


def _encodings(header: str | None) -> list[str]:
    """In the order in which they are undone."""
    names = [name for name in (header or "").lower().replace(",", " ").split() if name not in ("identity", "none")]
    if len(names) > MAX_CONTENT_ENCODINGS:
        raise Unreadable(f"encoded more than {MAX_CONTENT_ENCODINGS} times")
    return names[::-1]


def _decode_once(data: bytes, name: str, enough: int = sys.maxsize) -> bytes:
    if name not in _DECODERS:
        raise Unreadable(f"in the unknown content encoding {name[:40]!r}")
    chunks, size = [], 0
    try:
        for chunk in _DECODERS[name](data):
            size += len(chunk)
            check_size(size)
            chunks.append(chunk)
            if size >= enough:
                break
    except (zlib.error, zstd.ZstdError, brotli.error):
        raise Unreadable(f"not valid {name} data") from None
    return b"".join(chunks)
