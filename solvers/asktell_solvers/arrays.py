"""The array types that solvers pass around, and ids in their two forms."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

_FEW = 32  # so many ids are compared sooner as a list


def id_sequence(ids: Ints) -> Sequence[int]:
    """A range if they are consecutive, so that a whole batch can be dealt with in one step."""
    if not (count := len(ids)):
        return []
    span = range(first := ids.item(0), first + count)
    if count > _FEW and ids.tobytes() == id_array(span).tobytes():
        return span
    listed: list[int] = ids.tolist()
    return span if count <= _FEW and listed == [*span] else listed


def id_array(ids: Sequence[int]) -> Ints:
    if isinstance(ids, range):
        return np.arange(ids.start, ids.stop)
    return np.array(ids, dtype=np.int64)


def digest(values: Floats, count: int) -> Ints:
    """At most `count` rows, in order: the lowest, the latest, and others from all along."""
    if len(values) <= count:
        return np.arange(len(values))
    kept = np.zeros(len(values), dtype=bool)
    kept[values.argsort(kind="stable")[: count // 4]] = True
    kept[-count // 4 :] = True
    others = np.flatnonzero(~kept)
    kept[others[np.linspace(0, len(others) - 1, count - kept.sum()).astype(int)]] = True
    return np.flatnonzero(kept)
