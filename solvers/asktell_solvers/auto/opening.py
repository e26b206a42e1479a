"""EGO's descent in a trust region, as the leg that opens a search."""

import math
from dataclasses import replace
from typing import cast

from asktell_solvers.auto.leg import Leg
from asktell_solvers.gaussian.progress import Record
from asktell_solvers.solver import Problem
from asktell_solvers.surrogate.ego import Ego
from asktell_solvers.surrogate.local_search import LocalSearch

_LARGEST_DESIGN = 3
"""Per dimension. Whatever the budget, the descent should not be long in coming."""


class Opening(Leg):
    def __init__(self, problem: Problem, seed: int) -> None:
        self.ego = Ego(replace(problem), {}, seed)
        largest = _LARGEST_DESIGN * problem.domain.dimension
        self.ego.design_size = min(self.ego.design_size, largest)
        self.search = cast(LocalSearch, self.ego.search)
        super().__init__("opening", self.ego)

    def prepare(self, best: Record, left: float) -> int:
        archive = self.ego.archive
        taken = archive.told + len(archive.pending)
        self.ego.problem.budget = None if left == math.inf else taken + int(left)
        return super().prepare(best, left)

    def is_spent(self) -> bool:
        self.ego.archive.settle()
        return self.search.region.is_spent(self.ego.archive)

    def step_size(self) -> float:
        """The trust region's radius, per coordinate."""
        return self.search.region.radius / math.sqrt(self.ego.problem.domain.dimension)

    def has_had_its_turn(self) -> bool:
        """Over long distances a screened population is the quicker."""
        problem = self.ego.problem
        length = max(25 * problem.domain.dimension, 150) * (4 if problem.noisy else 1)
        return self.spent >= length or self.is_spent()
