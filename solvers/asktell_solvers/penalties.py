"""Which values are no use to a model: failures, penalties that stand for them, and blow-ups.

To a smooth model, the cliff up to such a value would dwarf all differences that matter.
"""

import numpy as np

from asktell_solvers.arrays import Bools, Floats

_WIDE = 8.0
"""A gap is wide if its top is so many times as far above the lowest value as its bottom."""
_VAST = 1e3
_BLIND = 6
"""So many results come before a search knows where to look."""


def penalties(values: Floats) -> Bools:
    """Which values lie beyond a gap that dwarfs all below it, as when 1e30 stands for "invalid"."""
    levels = np.unique(values[np.isfinite(values)])
    rises = levels / 2 - levels[0] / 2
    # The floor keeps a tight cluster from making all ordinary values look huge.
    gaps = np.flatnonzero(1e-8 * rises[1:] > np.maximum(rises[:-1], max(abs(levels[0]), 1e-3)))
    gaps = gaps[gaps >= max(len(levels) // 4, 2)]
    return values > (levels[gaps[0]] if len(gaps) else np.inf)


def counts_as_failed(losses: Floats) -> Bools:
    """Which rows have no value or, unless that leaves none, one of the `penalties`. There is a
    column per objective if there are several, and NaN in a later one was not measured."""
    columns = np.atleast_2d(losses.T)
    failed: Bools = np.isnan(columns[0])
    penalized = failed.copy()
    for column in columns:
        if np.isfinite(column).any():
            penalized |= penalties(column)
    return failed if penalized.all() else penalized


def blown_up(losses: Floats, feasible: Bools | bool = True) -> Bools:
    """Which rows lie beyond a wide gap above the best feasible value, in every objective. They may
    be true, but say nothing about where the best is. The rows are in the order of their arrival."""
    far = np.ones(len(losses), dtype=bool)
    for column in np.atleast_2d(losses.T):
        best = np.where(feasible & np.isfinite(column), column, np.inf).min(initial=np.inf)
        far &= column > _below_wide_gap(column[np.isfinite(column) & (column >= best)])
    return far


def unmeasured(values: Floats, feasible: Bools | bool = True) -> Bools:
    """Which values an answer about the whole domain leaves out: those that count as failed, and
    those blown up to a vast size. Others that are blown up may well be true."""
    failed = counts_as_failed(values)
    far = blown_up(np.where(failed, np.nan, values), feasible)
    ordinary = np.abs(values[~failed & ~far]).max(initial=0)
    return np.asarray(failed | (far & (np.abs(values) / _VAST > ordinary)))


def _below_wide_gap(values: Floats) -> float:
    """The last value below the first such gap, or infinity."""
    levels, arrivals = np.unique(values, return_index=True)
    rises = levels / 2 - levels[:1] / 2
    gaps = np.flatnonzero(rises[1:] / _WIDE > rises[:-1])
    # A search's own cluster at the optimum must not make all else look blown up.
    best_blind = arrivals.argsort()[:_BLIND].min(initial=len(levels))
    gaps = gaps[gaps >= max(len(levels) // 3, best_blind, 2)]
    return float(levels[gaps[0]]) if len(gaps) else np.inf
