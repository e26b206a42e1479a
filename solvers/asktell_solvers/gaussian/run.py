"""One population, from its first sample until it stops.

Results wait until there are enough for a generation, whichever generations they were drawn in.
The update happens only when more samples are wanted, and sees the results in the order of their
ids, so the order in which they were told makes no difference.
"""

import math
from dataclasses import dataclass

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.gaussian.bounds import BoundaryRepair
from asktell_solvers.gaussian.draw import Draw
from asktell_solvers.gaussian.model import Family, Generation, Model, StartRegion
from asktell_solvers.gaussian.progress import (
    CONVERGED,
    WORST,
    Convergence,
    Persistence,
    Progress,
    Record,
    VarianceRule,
    merit,
)
from asktell_solvers.gaussian.ranking import AugmentedLagrangian, Ranking, count_tied, standing
from asktell_solvers.gaussian.samples import Samples, join
from asktell_solvers.solver import Problem
from asktell_solvers.state import Stateful

MISSED = "the samples keep falling outside the bounds"
_LONGEST_MISS = 1000
"""Generations in a row without one sample inside the box."""
_OVERDUE = 8
"""Generations after which a result no longer counts as pending, though it is still used."""
_OLDEST = 50
"""Generations after which a draw is dropped, and its results are treated as foreign."""
_LEAST_SHARE = 0.6
"""A generation has at least this many results per pending one, so that few are very late."""


@dataclass
class Algorithm(Stateful):
    """The pieces that make up an algorithm, apart from its restarts."""

    family: Family
    bounds: BoundaryRepair
    lagrangian: bool = False
    """Rank under constraints by an augmented Lagrangian, not by feasibility first."""
    variance_rule: bool = False
    """Stop as in the study."""

    def ranking(self, problem: Problem) -> Ranking:
        if self.lagrangian and problem.constraints:
            return AugmentedLagrangian(problem.constraints)
        return Ranking()

    def progress(self, problem: Problem, model: Model, overall: Record) -> Progress:
        if self.variance_rule:
            return VarianceRule(model, overall)
        return (Persistence if problem.noisy else Convergence)(model, overall)


class Accounts(Stateful):
    """What the runs of one solver share."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem = problem
        self.rng = rng
        self.best = Record()
        self.starts = 0
        self.next_id = 0
        self.allowance = math.inf
        """How many more samples may be drawn."""
        self.unevaluated = 0
        self.unused = 0


class PopulationRun(Stateful):
    """One population, from its start until it stops."""

    def __init__(
        self, method: Algorithm, population: int, region: StartRegion, accounts: Accounts
    ) -> None:
        problem = accounts.problem
        self.accounts = accounts
        self.start = accounts.starts
        self.bounds = method.bounds
        self.model = method.family.create(problem.domain, population, region, accounts.rng)
        self.ranking = method.ranking(problem)
        self.progress = method.progress(problem, self.model, accounts.best)
        self.draws: list[Draw] = []
        self.current: Draw | None = None
        """The draw that is being handed out."""
        self.published = True
        """Whether that is the generation's first, the one that the published algorithm draws."""
        self.elite: Samples | None = None
        """A row that joins the next generation."""
        self.last_best = WORST
        self.pending = 0
        self.ready = 0
        self.drawn = 0
        self.missed = 0
        self.stop_reason: str | None = None
        self.converged = False

    def quota(self) -> int:
        """How many new samples make a generation."""
        model = self.model
        return model.population + model.spare - (model.elitist and self.elite is not None)

    def advance(self) -> None:
        """Update the model if a generation is complete, and have samples to hand out."""
        if self.ready >= _LEAST_SHARE * self.pending and self.ready >= self.quota():
            self._update()
        while self.current is None and self._may_draw():
            self._draw(self.quota())

    def due(self) -> int:
        """How many more points the published algorithm would hand out before its next update."""
        if self.current is None:
            return 0
        if self.published and self.current.handed < self.current.candidates:
            return self.current.candidates - self.current.handed
        return 0 if self.pending else max(0, self.quota() - self.ready)  # some were forgotten

    def take(self, count: int) -> tuple[Ints, Floats] | None:
        """Between 1 and `count` points, unless the run has stopped or may draw no more."""
        while self.current is None or self.current.handed == self.current.candidates:
            if not self._may_draw():
                return None
            self._draw(max(count, self.quota()))
        ids, points = self.current.take(count)
        self.pending += len(ids)
        return ids, points

    def record(self, draw: Draw, first_id: int, values: Floats, constraints: Floats) -> bool:
        before = draw.ready()
        if not draw.record(first_id, values, constraints):
            return False
        self._settle(draw, len(values))
        self.ready += draw.ready() - before
        return True

    def forget(self, draw: Draw, id_: int) -> None:
        if draw.forget(id_):
            self._settle(draw, 1)
            self.accounts.allowance += 1

    def inject(self, row: Samples) -> None:
        """Keep a good foreign result in the population until a sample beats it."""
        if self.model.choices is not None:
            row.choices = row.points[:, self.model.choices.columns]
        self.elite = row

    def close(self) -> None:
        self._withdraw()
        self.accounts.unused += sum(draw.told for draw in self.draws)

    def _settle(self, draw: Draw, count: int) -> None:
        if draw.age >= self.model.age - _OVERDUE:
            self.pending -= count

    def _may_draw(self) -> bool:
        return not self.stop_reason and self.accounts.allowance > 0

    def _draw(self, count: int) -> None:
        accounts = self.accounts
        size = int(min(count, accounts.allowance))
        draw = Draw(self.model, self.bounds, size, accounts.next_id, accounts.problem.constraints)
        accounts.next_id += draw.candidates
        accounts.allowance -= draw.size
        accounts.unevaluated += draw.size - draw.candidates
        self.drawn += draw.size
        self.missed = 0 if draw.candidates else self.missed + 1
        if draw.candidates:
            self.published, self.current = self.current is None, draw
            self.draws.append(draw)
        elif self.missed >= _LONGEST_MISS:
            self.stop_reason = MISSED
        elif draw.size >= self.quota():
            self._update(draw)

    def _withdraw(self) -> None:
        """Give up the samples that have not been handed out."""
        if self.current is not None:
            self.accounts.allowance += self.current.candidates - self.current.handed
            self.current = None

    def _update(self, *missed: Draw) -> None:
        self._withdraw()
        told = [draw for draw in self.draws if draw.told]
        rows, normals = self._gather([*told, *missed])
        plain = standing(rows)
        order = self.ranking.order(rows, plain)
        self.model.update(self._generation(rows, normals, order))
        if self.model.choices is not None and rows.choices is not None:
            self.model.choices.update(rows.choices[order])
        guest_leads = self.elite is not None and order[0] == 0
        self.elite = rows.select(order[:1]) if self.model.elitist or guest_leads else None
        if rows.misses is not None:
            plain = plain[rows.misses[plain] == 0]
        verdict = self.progress.follow(rows, plain) if told else None
        self.stop_reason = verdict or self.model.stop_reason
        self.converged = verdict in CONVERGED if verdict else bool(self.stop_reason)

    def _gather(self, draws: list[Draw]) -> tuple[Samples, Floats | None]:
        """All that is waiting, elite first, and the normals if it is just one fresh draw."""
        parts = [draw.collect(self.model) for draw in draws]
        if self.elite is not None:
            self.elite.drift = None
            parts.insert(0, self.elite)
        rows = join(parts)
        self.ready = 0
        age = self.model.age
        self.draws = [draw for draw in self.draws if draw.pending and draw.age >= age - _OLDEST]
        self.pending = sum([draw.pending for draw in self.draws if draw.age > age - _OVERDUE])
        normals = draws[0].normals if rows is draws[0].rows and rows.drift is None else None
        for draw in self.draws:  # their results will be late, and a snapshot need not hold these
            draw.normals = None
        return rows, normals

    def _generation(self, rows: Samples, normals: Floats | None, order: Ints) -> Generation:
        generation = Generation(rows.samples.take(order, axis=0))
        if normals is not None:
            generation.normals = normals.take(order, axis=0)
        if self.model.discrete:
            generation.points = rows.points.take(order, axis=0)
        if rows.drift is not None:
            generation.drift = rows.drift.take(order, axis=0)
        best = merit(rows, order.item(0))
        if self.elite is not None:
            generation.improvements = int(order.argmin())
        elif best < self.last_best:
            generation.improvements = 1
        if best == merit(rows, order.item(1)) != WORST:
            generation.tied = count_tied(rows, order)
        if math.isnan(rows.values.item(order.item(-1))):
            generation.failed = int(np.count_nonzero(np.isnan(rows.values)))
        self.last_best = best
        return generation
