"""The search for a front by populations, for thousands of evaluations."""

from dataclasses import replace

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.auto.first_points import AROUND_START
from asktell_solvers.gaussian.model import StartRegion
from asktell_solvers.gaussian.restarts import Start
from asktell_solvers.pareto.front import Front
from asktell_solvers.pareto.niche import Niche
from asktell_solvers.pareto.offspring import offspring
from asktell_solvers.pareto.screening import Screening
from asktell_solvers.solver import FOREIGN, Problem, Results, Solver, Status
from asktell_solvers.surrogate.designs import near_start

_BROOD, _SCREENED_BROOD, _LARGEST_BROOD = 24, 12, 1000
_SCREENED = 0.8
"""The share of the broods that are screened."""
_OFFSPRING = 0.5, 0.9
"""Their share of the evaluations: up to half of the budget, and at its end."""
_MOST_NICHES = 16
"""At a time. There is only one unless it has all the pending points that it can use."""
_STEP = 0.15
_GROWTH, _GROWING_NICHES = 1.2, 15
"""Of the population from one niche to the next, so that later ones see past local optima."""
_REMEMBERED_AIMS = 20


class PopulationSearch(Solver):
    """Niches take turns with broods of the front's offspring. All results go to the one front."""

    def __init__(self, problem: Problem, seed: int, start: Start) -> None:
        """`start` has the niches' method and their first population."""
        super().__init__(problem, {}, seed)
        self.start = start
        self.front, self.screening = Front(problem), Screening(problem, self.rng)
        self.niches: list[Niche] = []
        self.aims = np.empty((0, problem.objectives))
        """The directions in which the latest niches have aimed."""
        self.started = self.told = 0
        self.owners: dict[int, tuple[Niche, int]] = {}  # by id, with the niche's own id
        # Results wait until they are needed, so that their order and grouping do not matter.
        self.for_niches: list[Results] = []
        self.for_front: list[Results] = []
        self.brood = np.empty((0, problem.domain.dimension))
        """Offspring that have not been handed out."""
        self.owed = 0.0
        """How many offspring it takes to bring them up to their share."""

    def natural_batch(self) -> int:
        niche = self._turn(_SCREENED_BROOD)
        return niche.search.natural_batch() if niche else len(self.brood)

    def generation_size(self) -> int:
        return max(self.start.population, _BROOD)

    def propose(self, count: int) -> tuple[Ints, Floats]:
        first, parts, budget = self.next_id, [self.brood[:0]], self.problem.budget
        share = float(np.interp(self.told / budget if budget else 0.6, [0.5, 1], _OFFSPRING))
        while left := first + count - self.next_id:
            if niche := self._turn(left):
                ids, points = niche.propose(left)
                self.owners.update(enumerate([(niche, id_) for id_ in ids.tolist()], self.next_id))
                self.owed += len(ids) * share / (1 - share)
            else:
                points, self.brood = self.brood[:left], self.brood[left:]
                self.owed = max(self.owed - len(points), -_BROOD)
            self.next_id += len(points)
            parts.append(points)
        return np.arange(first, self.next_id), np.concatenate(parts)

    def observe(self, results: Results) -> None:
        self.told += len(results.ids)
        self.for_front.append(results.select(~results.outside(self.problem.domain)))
        if not self.owners.keys().isdisjoint(results.ids.tolist()):
            self.for_niches.append(results)
        if (results.ids == FOREIGN).any():  # there may be a whole history of them
            self._update_front()

    def forget(self, ids: Ints) -> None:
        for niche, own in (self.owners.pop(id_) for id_ in ids.tolist() if id_ in self.owners):
            niche.forget(own)

    def status(self) -> Status:
        return {"phase": "pushing the front forward and filling it in", "niches": self.started}

    def seconds_for(self, observed: int, count: int) -> float:
        searches = (niche.search.seconds_for(observed, count) for niche in self.niches)
        return 1e-6 * self.problem.objectives * observed + 1e-4 * count + max(searches, default=0)

    def _turn(self, wanted: int) -> Niche | None:
        """The niche that proposes next, or None if it is the turn of the `brood`."""
        if len(self.brood):
            return None
        if self.owed <= 0 and (niche := self._niche_with_room()):
            return niche
        self._update_front()
        if self.owed <= 0 and len(self.front.points) and len(self.niches) < _MOST_NICHES:
            self.niches.append(self._new_niche())
            return self.niches[-1]
        self.brood = self._new_brood(min(max(wanted, _BROOD), _LARGEST_BROOD))
        return None

    def _niche_with_room(self) -> Niche | None:
        if self.for_niches:
            results, self.for_niches = Results.join(self.for_niches), []
            found: dict[Niche, list[tuple[int, int]]] = {}
            for row, id_ in enumerate(results.ids.tolist()):
                if owner := self.owners.pop(id_, None):
                    found.setdefault(owner[0], []).append((row, owner[1]))
            for niche, pairs in found.items():
                rows, own = np.array(pairs).T
                niche.observe(replace(results.select(rows), ids=own))
        # The more points the front will have, the finer are the differences that show in it.
        tolerance = 10 / (self.problem.budget or 2 * self.told + 1000)
        self.niches = [niche for niche in self.niches if not niche.is_over(min(tolerance, 0.02))]
        return next((niche for niche in self.niches if niche.room() > 0), None)

    def _update_front(self) -> None:
        if self.for_front:
            results, self.for_front = Results.join(self.for_front), []
            self.front.add(results)
            self.screening.add(results)

    def _new_niche(self) -> Niche:
        """The first aims at the front's knee, and the others away from earlier aims."""
        front, start = self.front, self.start
        scaled = front.extent(front.losses) + 0.02
        directions = scaled / scaled.sum(axis=1, keepdims=True)
        aim = int(scaled.sum(axis=1).argmin())
        if self.started:
            rows = front.pick(self.rng, 4)
            gaps = np.linalg.norm(directions[rows, None] - self.aims, axis=2).min(axis=1)
            aim = rows[gaps.argmax()]
        self.aims = np.vstack([self.aims, directions[aim]])[-_REMEMBERED_AIMS:]
        population = int(start.population * _GROWTH ** min(self.started, _GROWING_NICHES))
        region = StartRegion(front.points[aim].copy(), start.region.step or _STEP)
        start = replace(start, population=population, region=region)
        self.started += 1
        start = start.within_limits(self.problem.domain.dimension)
        return Niche(self.problem, int(self.rng.integers(2**63)), start, front, aim)

    def _new_brood(self, count: int) -> Floats:
        domain, rng = self.problem.domain, self.rng
        if not len(self.front.points):
            side = 1.0 if self.told >= _BROOD else AROUND_START
            return near_start(domain, self.problem.start, domain.sample(rng, count), side)
        screened = count < 4 * _BROOD and rng.random() < _SCREENED
        brood = self.screening.brood(self.front, _SCREENED_BROOD) if screened else self.brood
        return brood if len(brood) else offspring(domain, rng, self.front, count)
