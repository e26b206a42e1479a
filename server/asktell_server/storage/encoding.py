"""Plain data and arrays as checksummed MessagePack: the form of everything in the store."""

import zlib
from functools import cache
from typing import Any

import numpy as np
from msgspec import msgpack

_ARRAY, _RANGE, _COMPRESSED = 1, 2, 3


class Damaged(Exception):
    """Stored bytes are not what was written."""


def pack(value: Any, compress: bool = False) -> bytes:
    body = _encode(value)
    if compress:
        import zstandard  # which a small session never needs

        body = _encode(msgpack.Ext(_COMPRESSED, zstandard.compress(body, level=1)))
    return zlib.crc32(body).to_bytes(4) + body


def unpack(blob: bytes) -> Any:
    body = memoryview(blob)[4:]
    if not body or zlib.crc32(body).to_bytes(4) != blob[:4]:
        raise Damaged
    return _decode(body)


def _extension(value: Any) -> Any:
    if isinstance(value, range):
        return msgpack.Ext(_RANGE, msgpack.encode((value.start, value.stop, value.step)))
    if not isinstance(value, np.ndarray):
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"cannot store a {type(value).__name__}")
    # The order is kept because BLAS may round differently for another.
    order: Any = "F" if value.flags.fnc else "C"
    fields = (_type_name(value.dtype), value.shape, order, value.tobytes(order))
    return msgpack.Ext(_ARRAY, msgpack.encode(fields))


@cache
def _type_name(dtype: np.dtype[Any]) -> str:
    if dtype.hasobject:
        raise TypeError("cannot store an array of objects")
    return dtype.str


def _from_extension(code: int, data: memoryview) -> Any:
    if code == _COMPRESSED:
        import zstandard

        return _decode(zstandard.decompress(data))
    if code == _RANGE:
        return range(*msgpack.decode(data))
    dtype, shape, order, content = msgpack.decode(data)
    return np.frombuffer(content, dtype).reshape(shape, order=order)


_encode = msgpack.Encoder(enc_hook=_extension).encode
_decode = msgpack.Decoder(ext_hook=_from_extension).decode
