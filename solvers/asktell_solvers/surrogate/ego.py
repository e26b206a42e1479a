"""Efficient global optimization: an initial design, then points chosen on a model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from asktell_solvers.arrays import Floats
from asktell_solvers.options import Option, SpecError, defaults
from asktell_solvers.solver import Problem, Status
from asktell_solvers.surrogate.archive import Proposal
from asktell_solvers.surrogate.classical_search import ClassicalSearch
from asktell_solvers.surrogate.criteria import IMPROVEMENTS
from asktell_solvers.surrogate.designs import DESIGNS, design_seconds, halton, near_start
from asktell_solvers.surrogate.forest import ForestSearch
from asktell_solvers.surrogate.kernels import Kernel
from asktell_solvers.surrogate.local_search import LocalSearch
from asktell_solvers.surrogate.model_solver import ModelSolver
from asktell_solvers.surrogate.selection import GUIDED

_LARGEST_DESIGN = 10_000
_AROUND_START = 0.3
"""The side of the box that the design fills if the user has made a guess."""


class Ego(ModelSolver):
    """The solver `ego`: a design, and then one of three searches."""

    summary = "Kriging and expected improvement, for up to some hundreds of costly evaluations."
    options = (
        Option(
            "preset",
            str,
            "default",
            "The default follows a local model in a trust region. "
            "'paper' is classical EGO as Bossek, Doerr and Kerschke (2020) ran it: one global "
            "model of the raw values, Matérn 3/2 and an unscrambled Halton design.",
            ("default", "paper"),
        ),
        Option("design", str, "halton", "How the first points are spread.", tuple(DESIGNS)),
        Option(
            "design_size",
            int,
            None,
            "Points in the design, earlier results included. By default a tenth of the budget, "
            "but between d + 1 and 10 d, and no more than about half the budget.",
            low=1,
            high=_LARGEST_DESIGN,
        ),
        Option(
            "design_share",
            float,
            None,
            "The design's size as a share of the budget, rounded up.",
            low=0,
            high=1,
        ),
        Option(
            "design_seed",
            int,
            None,
            "Seeds the design alone. By default it follows from the session's seed.",
            low=0,
        ),
        Option(
            "kernel",
            str,
            None,
            "The Gaussian process's kernel: matern52 by default, matern32 in the paper.",
            tuple(Kernel.shapes),
        ),
        Option(
            "acquisition",
            str,
            "ei",
            "Expected improvement, or the lower confidence bound at two standard deviations.",
            tuple(IMPROVEMENTS),
        ),
        Option(
            "model",
            str,
            "gp",
            "A Gaussian process, or a random forest for spaces that are mostly categorical.",
            ("gp", "forest"),
        ),
    )

    def __init__(self, problem: Problem, options: Mapping[str, Any], seed: int) -> None:
        chosen = defaults(self.options) | dict(options)
        self.paper = chosen["preset"] == "paper"
        super().__init__(problem, seed, _design_size(problem, options, self.paper))
        self.design_name: str = chosen["design"]
        self.design_seed: int = options.get("design_seed", int(self.rng.integers(2**63)))
        self.design: Floats | None = None
        shape = chosen["kernel"] or ("matern32" if self.paper else "matern52")
        self.search: ForestSearch | ClassicalSearch | LocalSearch
        if chosen["model"] == "forest":
            if chosen["kernel"]:
                raise SpecError(
                    "options.kernel: a forest has none; leave it out, or use model 'gp'"
                )
            self.search = ForestSearch(problem, self.rng, chosen["acquisition"])
        else:
            search = ClassicalSearch if self.paper else LocalSearch
            self.search = search(problem, self.rng, shape, chosen["acquisition"])

    def fill(self, batch: Proposal) -> None:
        if left := self.design_left():
            batch.offer(self._design()[-left:], left)
        if batch.room and np.isfinite(self.archive.values).sum() > 1:
            self.search.fill(batch)

    def _design(self) -> Floats:
        if self.design is None:
            shape = self.design_size, self.problem.domain.dimension
            if self.paper and self.design_name == "halton":
                points = halton(None, *shape)
            else:
                points = DESIGNS[self.design_name](np.random.default_rng(self.design_seed), *shape)
            self.design = near_start(self.problem.domain, self.problem.start, points, _AROUND_START)
        return self.design

    def status(self) -> Status:
        if self.archive.told < self.design_size:
            return {"phase": "initial design", "design size": self.design_size}
        return self.search.status() | {"random points": self.unguided}

    def seconds_for(self, observed: int, count: int) -> float:
        told, dimension = self.archive.told + observed, self.problem.domain.dimension
        seconds = 2e-7 * dimension * observed + 2e-5 * count
        if self.design is None and told < self.design_size:
            seconds += design_seconds(self.design_name, self.design_size, dimension)
        if count and told + len(self.archive.pending) + count > self.design_size:
            effort = min(count, GUIDED) + count / 50 + min(observed / 20, 20)
            seconds += effort * self.search.seconds_per_point(told)
        return seconds


def _design_size(problem: Problem, options: Mapping[str, Any], paper: bool) -> int:
    d, budget = problem.domain.dimension, problem.budget
    if "design_size" in options:
        if "design_share" in options:
            raise SpecError("options: give design_size or design_share, not both")
        return int(options["design_size"])
    if budget is None:
        if "design_share" in options:
            raise SpecError("options.design_share needs a budget; set one, or give design_size")
        return min(2 * d + 1, _LARGEST_DESIGN)
    # In floating point, 0.1 * 30 is just above 3.
    size = max(math.ceil(round(float(options.get("design_share", 0.1)) * budget, 6)), 1)
    if not paper and "design_share" not in options:
        return min(max(size, d + 1), 10 * d, budget // 2 + 1, _LARGEST_DESIGN)
    if size > _LARGEST_DESIGN:
        raise SpecError(
            f"options.design_share: a design of {size} points is above the limit of "
            f"{_LARGEST_DESIGN}; lower the share, or give design_size"
        )
    return size
