"""Ways to deal with samples that fall outside the domain."""

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.gaussian.model import Model
from asktell_solvers.gaussian.samples import Samples
from asktell_solvers.state import Stateful


class BoundaryRepair(Stateful):
    """Boundary repair: the nearest valid point replaces the sample."""

    def place(self, rows: Samples, model: Model) -> None:
        """Set the points of new rows. Their samples are replaced only if some have to change."""
        _snap(rows, model)
        if not model.domain.is_box:
            rows.samples = rows.samples - _excess(rows, model)
        elif np.count_nonzero(rows.points != rows.samples):
            rows.samples = rows.points


class RandomRepair(BoundaryRepair):
    """A repair that draws each offending coordinate again, uniformly."""

    def place(self, rows: Samples, model: Model) -> None:
        outside = (rows.samples < 0) | (rows.samples > 1)
        if count := np.count_nonzero(outside):
            rows.samples = rows.samples.copy()
            rows.samples[outside] = model.rng.random(count)
        super().place(rows, model)


class Domination(BoundaryRepair):
    """Constraint domination (Deb 2000): a sample outside the box loses to all that are inside."""

    def place(self, rows: Samples, model: Model) -> None:
        drawn = rows.samples
        super().place(rows, model)
        outside = _outside(drawn)
        misses = np.vecdot(outside, outside)
        if np.count_nonzero(misses):
            rows.misses = misses
            rows.samples = np.where(misses[:, None] > 0, drawn, rows.samples)


class Penalty(BoundaryRepair):
    """Clip and penalize: the nearest valid point is evaluated, and the model keeps its sample."""

    def place(self, rows: Samples, model: Model) -> None:
        _snap(rows, model)
        if rows.points.tobytes() == rows.samples.tobytes():  # as it mostly is, and quick to see
            return
        excess = _excess(rows, model)
        if np.count_nonzero(excess):
            excess /= np.maximum(model.deviations(), 1e-100)
            rows.overshoot = np.vecdot(excess, excess) / excess.shape[1]


BOUNDS: dict[str, type[BoundaryRepair]] = {
    "repair": BoundaryRepair,
    "domination": Domination,
    "random": RandomRepair,
    "penalty": Penalty,
}


def _snap(rows: Samples, model: Model) -> None:
    wanted = rows.samples
    if model.choices is not None:
        wanted = wanted.copy()
        wanted[:, model.choices.columns] = rows.choices = model.choices.sample(
            model.rng, len(wanted)
        )
    rows.points = model.domain.snap(wanted)


def _outside(samples: Floats) -> Floats:
    return samples - np.minimum(np.maximum(samples, 0.0), 1.0)


def _excess(rows: Samples, model: Model) -> Floats:
    """How far each coordinate lies outside the domain. Rounding to a level does not count, nor
    does the way to the middle, where an inactive coordinate rests."""
    excess = rows.samples - rows.points
    if not model.discrete:
        return excess
    excused = (model.domain.levels > 0) | (rows.points == 0.5)
    return np.where(excused, _outside(rows.samples), excess)
