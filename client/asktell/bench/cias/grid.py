"""The runs behind each figure. The paper leaves its grid to the figures, so ours is a guess."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from asktell.bench.cias.problem import SUCCESS, Circles, Packing
from asktell.bench.grids import Cell
from asktell.bench.runs import Run

SOLVERS = ("malgam", "amalgam", "iamalgam", "cmaes")
COVARIANCES = ("full", "diagonal")
BOUNDS = ("repair", "domination", "random")
SMALLEST_GAP = 1e-10
"""Where the runs of figure 5 end."""


@dataclass(frozen=True)
class Scale:
    """The size of the study's grids: which runs there are, and how often each is repeated."""

    packings: tuple[int, int, int]
    """Numbers of circles for figures 1 to 3."""
    circles: int
    """For figures 4 to 6."""
    populations: tuple[int, ...]
    traced: tuple[int, int]
    """The two populations of figure 5."""
    clusters: tuple[int, ...]
    side_clusters: tuple[int, ...]
    sizes: tuple[int, ...]
    """Numbers of circles for figures 7 and 8."""
    ladder: Callable[["Method"], Iterable[int]]
    """Numbers of circles for figure 9."""
    limit: Callable[[str, int], int]
    """Samples for one population that has not converged, by solver and population size."""
    fixed_budget: int
    ladder_budget: Callable[[int], int]
    """By number of circles."""
    repeats: Callable[["Method", Run], int]


def _published_limit(solver: str, population: int) -> int:
    if solver == "malgam":  # it creeps on for thousands of generations, and gains little
        return 150 * population
    return min(10_000 * population, max(500_000, 600 * population))


def _published_ladder(method: "Method") -> list[int]:
    if method.solver == "amalgam":
        return [*range(2, 21), 30]
    # Under domination a run takes minutes from 13 circles on, so it has only the sizes of figure 8.
    return [*range(2, 21)] if method.bounds == "repair" else [*range(2, 13), 15, 20]


def _published_repeats(method: "Method", run: Run) -> int:
    """Fewer where a run takes thousands of small generations, and the fewest for the methods that
    are far behind."""
    assert isinstance(run.problem, Circles)
    few, restarted = run.problem.circles <= 10, run.options["restarts"] != "none"
    if run.problem.trace:
        return 100
    if not method.contends:
        return 2 if few and not restarted else 1
    dawdles = method.solver == "cmaes" or method == Method("iamalgam", "full", "domination")
    if dawdles and run.options.get("population", 0) < 100:
        return (4 if few else 1 + (run.problem.circles <= 12)) if restarted else (9 if few else 4)
    if not restarted:
        return 30 if few else 6
    if run.problem.circles > 20:
        return 3
    return 20 if few else 6 if method.solver == "amalgam" else 5


SCALES = {
    "smoke": Scale(
        packings=(2, 3, 4),
        circles=3,
        populations=(32, 64),
        traced=(32, 64),
        clusters=(2,),
        side_clusters=(),
        sizes=(2, 3),
        ladder=lambda _: (2, 3, 4),
        limit=lambda _, population: 4 * population,
        fixed_budget=100,
        ladder_budget=lambda _: 2_000,
        repeats=lambda method, _: 1 + method.contends,
    ),
    "published": Scale(
        packings=(5, 10, 20),
        circles=10,
        populations=(32, 128, 512, 2048),
        traced=(128, 2048),
        clusters=(2, 4, 8),
        side_clusters=(2,),
        sizes=(5, 10, 15, 20),
        ladder=_published_ladder,
        limit=_published_limit,
        fixed_budget=10**7,
        ladder_budget=lambda circles: 10**7 if circles <= 20 else 10**8,
        repeats=_published_repeats,
    ),
    "paper": Scale(
        packings=(5, 10, 20),
        circles=10,
        populations=tuple(2**power for power in range(3, 15)),
        traced=(128, 2048),
        clusters=(2, 4, 8, 16, 32),
        side_clusters=(2, 4, 8, 16, 32),
        sizes=tuple(range(2, 31)),
        ladder=lambda _: range(2, 31),
        limit=lambda *_: 10**7,
        fixed_budget=10**7,
        ladder_budget=lambda _: 10**9,
        repeats=lambda *_: 100,
    ),
}


def guideline(solver: str, covariance: str, circles: int) -> int:
    """The recommended population. At 10 circles these are the paper's 3,730, 373, 44 and 12."""
    d, full = 2 * circles, covariance == "full"
    amalgam = int(16 + 4 * d**1.5 if full else 10 * math.sqrt(d))
    sizes = {
        "malgam": 10 * amalgam,
        "amalgam": amalgam,
        "iamalgam": int((10 if full else 4) * math.sqrt(d)),
        "cmaes": int(4 + 3 * math.log(d)),
    }
    return sizes[solver]


@dataclass(frozen=True)
class Method:
    """One of the paper's algorithms: a solver, its covariance and its way with bounds."""

    solver: str
    covariance: str
    bounds: str

    @property
    def contends(self) -> bool:
        return self.solver != "malgam" and self.covariance == "full" and self.bounds != "random"

    def run(self, circles: int, limit: int, **more: Any) -> Run:
        model = {"preset": "paper", "covariance": self.covariance, "bounds": self.bounds}
        options = {**model, "max_samples": limit, **more}
        problem = Circles(circles)
        return Run(problem, self.solver, options, target=SUCCESS * problem.optimum)

    def once(self, scale: Scale, circles: int, size: int = 0, count: int = 1, **more: Any) -> Run:
        """`count` populations of `size`, by default the guideline's, with no restart."""
        size = size or guideline(self.solver, self.covariance, circles)
        limit = count * scale.limit(self.solver, size)
        return self.run(circles, limit, restarts="none", population=size, populations=count, **more)

    def restarted(self, circles: int, limit: int) -> Run:
        return self.run(circles, limit, restarts="ipop" if self.solver == "cmaes" else "plpm")


METHODS = [Method(*names) for names in product(SOLVERS, COVARIANCES, BOUNDS)]

Runs = Iterator[tuple[Method, Run]]


def _population_sweep(scale: Scale) -> Runs:
    for method, size in product(METHODS, (0, *scale.populations)):
        yield method, method.once(scale, scale.circles, size)


def _convergence(scale: Scale) -> Runs:
    method, problem = Method("iamalgam", "full", "repair"), Circles(scale.circles, trace=True)
    for size in scale.traced:
        run = method.once(scale, scale.circles, size)
        yield method, replace(run, problem=problem, target=problem.optimum - SMALLEST_GAP)


def _clustered(scale: Scale) -> Runs:
    for method in METHODS:
        if method.solver != "cmaes":
            for count in (1, *(scale.clusters if method.contends else scale.side_clusters)):
                yield method, method.once(scale, scale.circles, count=count)


def _typical_settings(scale: Scale) -> Runs:
    for method, circles in product(METHODS, scale.sizes):
        yield method, method.once(scale, circles)
        if (method.solver, method.covariance) == ("cmaes", "full"):
            for like in SOLVERS[1:]:
                size = guideline(like, "full", circles)
                yield method, method.once(scale, circles, size, selection=0.35)


def _parameter_less(scale: Scale) -> Runs:
    for solver, bounds, circles in product(SOLVERS[1:], BOUNDS, scale.sizes):
        method = Method(solver, "full", bounds)
        yield method, method.restarted(circles, scale.fixed_budget)


def _scalability(scale: Scale) -> Runs:
    for solver, bounds in product(SOLVERS[1:3], BOUNDS[:2]):
        method = Method(solver, "full", bounds)
        for circles in scale.ladder(method):
            yield method, method.restarted(circles, scale.ladder_budget(circles))


_GRIDS = {
    "populations": _population_sweep,
    "convergence": _convergence,
    "clusters": _clustered,
    "typical": _typical_settings,
    "parameter-less": _parameter_less,
    "scalability": _scalability,
}


def cells(scale_name: str, grid: str) -> list[Cell]:
    scale = SCALES[scale_name]
    if grid == "packings":
        method = Method("amalgam", "full", "repair")
        runs = [replace(method.restarted(n, 10**9), problem=Packing(n)) for n in scale.packings]
        return [Cell(run, 1) for run in runs]
    return [Cell(run, scale.repeats(method, run)) for method, run in _GRIDS[grid](scale)]
