"""Values as bytes, for the index and for the way back from a worker."""

import copyreg
import io
import pickle
from collections.abc import Callable
from dataclasses import fields
from operator import attrgetter
from typing import Any

from ..model import Logged, ModelCall, Part, Reply, Request, Usage
from ..tokens.meter import Measure, OwnText
from ..wire.decoding import zstd

_WITH_CHECKSUM: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}

_Reducer = Callable[[Any], Any]


def packed(value: object) -> bytes:
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.dispatch_table = copyreg.dispatch_table | _REDUCERS
    pickler.dump(value)
    return zstd.compress(file.getbuffer(), options=_WITH_CHECKSUM)


def unpacked(data: bytes) -> Any:
    return pickle.loads(zstd.decompress(data))


def _as_tuple(value: tuple[Any, ...]) -> Any:
    return tuple.__new__, (type(value), tuple(value))


def _as_arguments(kind: type) -> _Reducer:
    values_of = attrgetter(*(field.name for field in fields(kind)))
    return lambda value: (kind, values_of(value))


# An extract is mostly these. Left to itself, pickle takes twice as long over them, field by field and by name.
_REDUCERS: dict[type, _Reducer] = {
    **dict.fromkeys((Part, Measure, OwnText, Usage, Logged), _as_tuple),
    **{kind: _as_arguments(kind) for kind in (ModelCall, Request, Reply)},
}
