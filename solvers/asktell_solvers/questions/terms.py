"""What a caller needs to put a question. It stands apart so that it loads no SciPy."""

import math
from typing import NamedTuple

from asktell_solvers.arrays import Floats

LEAST_RESULTS = 12
"""With fewer there is no advice."""
ENOUGH_WHOLE = 300
"""With so many whole results, a model does without the partial ones."""


class Role(NamedTuple):
    """What a run asks of a measurement. Times `sign`, lower is better. A feasible result has it
    between `low` and `high`."""

    sign: float = 1.0
    low: float = -math.inf
    high: float = math.inf


class Partial(NamedTuple):
    """Measurements at a coarse level or an early step, which are not true values."""

    x: Floats
    shortfalls: Floats
    """A column for the level and one for the step, from 0 for the last to 1 for the first."""
    measurements: Floats
