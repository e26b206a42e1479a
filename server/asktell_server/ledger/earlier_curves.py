"""What earlier curves show about a running one: how far its steps can be trusted, how much it may
still gain, and what it has to beat.

A curve here has a row for each checkpoint, and a last row for the end. A row has the losses and
then the constraint values, so lower is better in every column. NaN is what was not measured.
"""

from collections import deque

import numpy as np

from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.state import Stateful

_LEADERS = 5
"""So many of the best curves show what gains are possible, or the whole front if that has more."""
_BEST_KEPT, _LATEST_KEPT, _STOPPED_KEPT = 24, 16, 32
_LEAST_AGREEMENT = 0.2
"""Of Kendall's τ between a checkpoint's order and later ones. Below it, nothing is judged there."""
_PRIOR_PAIRS = 1
"""So many pairs are supposed to have kept their order, beside those that were seen."""
_ROUNDING = 1e-12
"""A curve that is level with the best must not lose to it by its last bit."""


class EarlierCurves(Stateful):
    """The best and the latest curves. What they show is worked out when one finishes."""

    def __init__(self, checkpoints: list[int], steps: int, objectives: int, width: int) -> None:
        self.objectives, shape = objectives, (len(checkpoints), width)
        self.remaining: Floats = np.log(steps / np.array(checkpoints, dtype=float))
        """From each checkpoint to the end, in the logarithm of the step."""
        self.finished: Floats = np.empty((0, len(checkpoints) + 1, width))
        self.stopped: deque[Floats] = deque(maxlen=_STOPPED_KEPT)
        self.front: Floats = self.finished
        """The curves whose last rows no other beats."""
        self.usual: Floats = np.full(self.finished.shape[1:], np.nan)
        """The mean of the leaders."""
        self.count = 0
        """Of all that have finished."""
        self.agreements: Floats = np.ones(shape)
        """Per checkpoint and column, how well the order there has held."""
        self.gains: Floats = np.full(shape, np.nan)
        """The most by which one of the leaders has fallen from there to its end."""

    def finish(self, curve: Floats) -> None:
        curves = np.concatenate([self.finished, curve[None]])
        ends = curves[:, -1]
        defeats = beats(ends[:, None], ends, self.objectives).sum(axis=0)
        ranking = np.lexsort((-np.arange(len(ends)), defeats))
        self.front = curves[defeats == 0]
        kept = np.arange(len(curves)) >= len(curves) - _LATEST_KEPT
        kept[ranking[:_BEST_KEPT]] = True
        self.finished = curves[kept]
        self.count += 1
        if self.count % min(1 + self.count // _LATEST_KEPT, _LATEST_KEPT) == 0:  # it takes 1 ms
            self._measure_agreements()
        self._measure_gains(curves[ranking[: max(_LEADERS, len(self.front))]])

    def trusted(self, row: Floats, index: int) -> Floats:
        """A checkpoint's row, with NaN where it says nothing of the final order."""
        return np.where(self.agreements[index] >= _LEAST_AGREEMENT, row, np.nan)

    def catching_up(self, curve: Floats, index: int, hope: float) -> Floats | float:
        """How much a curve gains on the leaders by the end, at `hope` times its recent pace."""
        if not (index and hope):
            return 0.0
        earlier = max(index - 2, 0)
        before, now = curve[[earlier, index]] - self.usual[[earlier, index]]
        stretch = self.remaining[index] / (self.remaining[earlier] - self.remaining[index])
        gain: Floats = np.fmax(hope * stretch * (before - now), 0.0)
        return gain

    def _measure_agreements(self) -> None:
        """Curves finish by being good both early and late, which makes even noise look like a sign.
        The order from one checkpoint to the next, stopped curves included, has no such bias.
        """
        finished, curves = self.finished, np.array([*self.finished, *self.stopped])
        agreements = np.minimum(
            _kendall(finished[:, :-1], finished[:, -1:]), _kendall(curves[:, :-1], curves[:, 1:])
        )
        # An order that holds at one checkpoint and not at a later one held by chance.
        self.agreements = np.minimum.accumulate(agreements[::-1])[::-1]

    def _measure_gains(self, leaders: Floats) -> None:
        gains = leaders[:, :-1] - leaders[:, -1:]
        gains += _ROUNDING * (np.abs(gains) + np.abs(leaders[:, -1:]))
        self.gains = np.fmax.reduce(gains)
        counts = np.isfinite(leaders).sum(axis=0)
        self.usual = np.nansum(leaders, axis=0) / np.where(counts, counts, np.nan)


def beats(rows: Floats, others: Floats, objectives: int) -> Bools:
    """Whether rows are less infeasible than others, or as much so and dominate them. A constraint
    that was not measured counts as met, and a loss that was not measured decides nothing."""
    losses, other_losses = rows[..., :objectives], others[..., :objectives]
    ahead: Bools = np.all(losses <= other_losses, axis=-1) & np.any(losses < other_losses, axis=-1)
    if rows.shape[-1] > objectives:
        own, other = (np.fmax(each[..., objectives:], 0.0).sum(axis=-1) for each in (rows, others))
        ahead = np.where(own == other, ahead, own < other)
    return ahead


def _kendall(earlier: Floats, later: Floats) -> Floats:
    """Pairs of curves that kept their order, less those that did not, as a share of the pairs that
    were apart later."""
    later_orders = np.sign(later[:, None] - later)
    kept = np.sign(earlier[:, None] - earlier) * later_orders
    pairs = (np.isfinite(kept) & (later_orders != 0)).sum(axis=(0, 1)) / 2
    agreements: Floats = (np.nansum(kept, axis=(0, 1)) / 2 + _PRIOR_PAIRS) / (pairs + _PRIOR_PAIRS)
    return agreements
