"""Moves arrays, typed values and durations in and out of messages."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from numpy.typing import NDArray

from asktell_proto import pb

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Value = bool | int | float | str | None

_DOUBLE, _FIXED = np.dtype("<f8"), np.dtype("<i8")
_FEW = 32  # fewer numbers than this reach an array sooner by way of a list


def put_arrays(message: Message, **arrays: Floats | Ints) -> None:
    """Append arrays to the repeated double or sfixed64 fields of those names.

    Their bytes are the packed wire format already, and parsing that is up to 100 times as fast as
    `extend`.
    """
    pieces: list[Any] = []
    for name, array in arrays.items():
        pieces.append(_packed_header(message.DESCRIPTOR, name, array.size))
        pieces.append(np.ascontiguousarray(array, _DOUBLE if array.dtype.kind == "f" else _FIXED))
    message.MergeFromString(b"".join(pieces))


@lru_cache(maxsize=1024)
def _packed_header(kind: Any, field: str, count: int) -> bytes:
    return _varint(kind.fields_by_name[field].number << 3 | 2) + _varint(8 * count)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def floats(field: Sequence[float]) -> Floats:
    return np.array(field[:] if len(field) < _FEW else field, dtype=np.float64)


def joined(fields: Sequence[Sequence[float]]) -> Floats:
    """Only one of them is held twice at a time."""
    whole, start = np.empty(sum(map(len, fields))), 0
    for field in fields:
        whole[start : start + len(field)] = floats(field)
        start += len(field)
    return whole


def ints(field: Sequence[int]) -> Ints:
    return np.array(field[:] if len(field) < _FEW else field, dtype=np.int64)


def to_scalar(value: object) -> pb.Scalar:
    """Raises TypeError for what is not a number, text, a boolean or None."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return pb.Scalar()
    if isinstance(value, bool):
        return pb.Scalar(flag=value)
    if isinstance(value, int) and abs(value) < 2**63:
        return pb.Scalar(integer=value)
    if isinstance(value, int | float):
        return pb.Scalar(number=value)
    if isinstance(value, str):
        return pb.Scalar(text=valid_text(value))
    raise TypeError(f"{value!r} is not a number, text, a boolean or None")


def valid_text(text: str) -> str:
    """Protobuf refuses the lone surrogates that file names and program output can hold."""
    return text.encode(errors="replace").decode()


def from_scalar(scalar: pb.Scalar) -> Value:
    kind = scalar.WhichOneof("kind")
    return getattr(scalar, kind) if kind else None


def to_scalars(values: Mapping[str, Any]) -> dict[str, pb.Scalar]:
    return {name: to_scalar(value) for name, value in values.items()}


def from_scalars(scalars: Mapping[str, pb.Scalar]) -> dict[str, Value]:
    # A map's order differs from process to process.
    return {name: from_scalar(scalars[name]) for name in sorted(scalars)}


def to_duration(seconds: float | None) -> Duration | None:
    if seconds is None:
        return None
    fraction, whole = math.modf(seconds)
    return Duration(seconds=int(whole), nanos=int(fraction * 1e9))


def from_duration(duration: Duration) -> float:
    return float(duration.seconds + duration.nanos / 1e9)
