"""Recognizes rows without an id that a session already has, so that none is added twice."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from asktell.errors import InvalidInput
from asktell.history import History
from asktell.outcome import Infeasible, Outcome
from asktell.tables.cells import is_rounding, rounding_reach
from asktell_proto.codec import Floats


def new_results(
    history: History, own: History
) -> tuple[list[list[float]], list[Outcome | Infeasible]]:
    """The points, in the columns of `own`, and the results of `history` that `own` lacks."""
    if not isinstance(history, History):
        raise InvalidInput(
            f"earlier results must be a History, such as result.history, not a "
            f"{type(history).__name__}; session.add takes points and values"
        )
    if set(history.columns.names) != set(own.columns.names):
        theirs, ours = ", ".join(history.columns.names), ", ".join(own.columns.names)
        raise InvalidInput(f"history has the parameters {theirs}, but this session has {ours}")
    rows, results = [], []
    for row, (id_, params) in enumerate(zip(history.ids.tolist(), history.params, strict=True)):
        try:
            rows.append([*own.columns.row(params), float(history.values[row])])
        except ValueError:
            continue
        value, info = history.values[row], history.info.get(id_, {})
        failure = Infeasible(history.messages.get(id_, ""))
        constraints: Any = history.constraints[row]
        results.append(failure if np.isnan(value) else Outcome(value, constraints, info))
    known = pair_up(rows, np.column_stack([own.x, own.values]))
    new = [row for row in range(len(rows)) if row not in known]
    return [rows[row][:-1] for row in new], [results[row] for row in new]


def pair_up(rows: Sequence[Sequence[float]], known: Floats) -> dict[int, int]:
    """For each row that has one, the known row that it equals but for rounding.

    A known row is used once, so a measurement that was made twice stays there twice.
    """
    if not (rows and len(known)):
        return {}
    places: dict[bytes, deque[int]] = defaultdict(deque)
    for place, key in enumerate(_keys(known)):
        places[key].append(place)
    pairs = {row: places[key].popleft() for row, key in enumerate(_keys(rows)) if places.get(key)}
    free = np.setdiff1d(np.arange(len(known)), list(pairs.values()))
    if len(free):
        others = [row for row in range(len(rows)) if row not in pairs]
        for row, place in _pair_rounded([rows[row] for row in others], known[free]):
            pairs[others[row]] = int(free[place])
    return pairs


def _keys(rows: Sequence[Sequence[float]] | Floats) -> Iterator[bytes]:
    # NaNs differ in their bits, and so do the two zeros.
    return (row.tobytes() for row in np.nan_to_num(rows, nan=math.inf) + 0.0)


def _pair_rounded(rows: Sequence[Sequence[float]], known: Floats) -> Iterator[tuple[int, int]]:
    """Sorted by a random projection, the known rows that are near a row lie in a short stretch."""
    filled = np.nan_to_num(known)
    spread = np.median(np.abs(filled), axis=0)
    weights = np.random.default_rng(0).uniform(1, 2, len(spread)) / np.where(spread, spread, 1)
    order = np.argsort(keys := filled @ weights)
    keys, used = keys[order], np.zeros(len(known), dtype=bool)
    for row, cells in enumerate(rows):
        centre, reach = np.nan_to_num([cells, list(map(rounding_reach, cells))])
        key, margin = centre @ weights, reach @ weights
        near = order[keys.searchsorted(key - margin) : keys.searchsorted(key + margin, "right")]
        near = near[~used[near] & (np.abs(filled[near] - centre) <= reach).all(axis=1)]
        for place in near.tolist():
            if all(map(is_rounding, cells, known[place].tolist())):
                used[place] = True
                yield row, place
                break
