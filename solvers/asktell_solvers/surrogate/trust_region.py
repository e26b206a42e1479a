"""One descent on a local model, in a region that follows the best point and narrows around it.

Expected improvement alone creeps along in tiny steps, from which the model learns little. So most
steps must promise a gain as large as the model's uncertainty about the region. They spread out
like the geometry steps of Powell's methods, and the greedy steps between them reap the benefit.
"""

import math

import numpy as np

from asktell_solvers.arrays import Bools, Floats, Ints
from asktell_solvers.penalties import counts_as_failed
from asktell_solvers.solver import FOREIGN, Problem
from asktell_solvers.state import Stateful
from asktell_solvers.surrogate.archive import Archive, Proposal
from asktell_solvers.surrogate.features import Features
from asktell_solvers.surrogate.gp import GaussianProcess
from asktell_solvers.surrogate.kernels import squared_norms
from asktell_solvers.surrogate.kriging import LocalKriging
from asktell_solvers.surrogate.models import Surrogates
from asktell_solvers.surrogate.vicinity import Vicinity
from asktell_solvers.surrogate.warping import normalized

_GREEDY_SHARE = 0.4
_MARGIN, _NOISE_MARGIN = 1.5, 3.0
"""The gain asked of the other steps, in standard deviations of the model and of the noise."""
_NARROWING, _SURE_NARROWING, _NOISY_NARROWING = 0.4, 1.6, 0.2
"""The fall of the radius's logarithm over d results, in five dimensions."""
_ROOM, _EAGER_ROOM = 1.4, 2.8
"""The least radius, in lengths of a step that succeeded; the larger if that was no luck."""


def neighbourhood_size(problem: Problem) -> int:
    return min((19 * problem.domain.dimension // 2 + 4) * (2 if problem.noisy else 1), 400)


class TrustRegion(Stateful):
    """The region of one descent, with its models.

    `width` is the first radius, per coordinate. A region starts from the best result so far.
    If it is given the archive to start `after`, it follows only the points proposed from now on,
    and is blind to the better ones of before.
    """

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        shape: str,
        criterion: str,
        width: float,
        after: Archive | None = None,
    ) -> None:
        self.problem, self.rng = problem, rng
        self.first_id = after.next_id if after else FOREIGN
        self.first_serial = self.seen = after.told if after else 0
        self.features = Features(problem.domain)
        count, self.dimension = self.features.count, problem.domain.dimension
        self.objective = LocalKriging(shape, count, problem.noisy, warps=True)
        constraints = LocalKriging(shape, count, problem.noisy)
        failures = LocalKriging("matern32", count, noisy=True)
        self.models = Surrogates(self.features, criterion, self.objective, constraints, failures)
        self.width = width
        self.precision = max(min(1e-9, 1e-6 * width), 1e-14)
        """Steps shorter than this are not worth taking."""
        self.radius = width * math.sqrt(self.dimension)
        self.centre: Floats | None = None
        self.standing = (math.inf, math.inf)
        self.improved = False
        self.model: tuple[GaussianProcess, Floats] | None = None
        """The latest of the objective, and the values behind it."""
        # The model's last word: the outer region is all worse; the fence is in the way.
        self.sure = self.eager = False

    def _owns(self, archive: Archive) -> Bools:
        added = (archive.ids == FOREIGN) & (archive.serials >= self.first_serial)
        owned: Bools = added | (archive.ids >= self.first_id)
        return owned

    def members(self, archive: Archive) -> Ints:
        """The rows with a value that belong to this descent, the best first."""
        ranking = archive.ranking()
        return ranking[(self._owns(archive) & archive.inside)[ranking]]

    def watch(self, archive: Archive) -> None:
        """Keep the model learning while another search proposes."""
        if len(members := self.members(archive)):
            rows, _ = self._neighbours(archive, members[0], archive.points[members[0]])
            rows = rows[~counts_as_failed(archive.values[rows])]
            points, values = self.features(archive.points[rows]), archive.values[rows]
            self.model = self.objective.update(points, normalized(values)[:, None]), values

    def predict(self, points: Floats) -> Floats:
        """By the latest model, in the values' units and within their range."""
        assert self.model
        gp, values = self.model
        means = gp.predict(self.features(points))[0][:, 0]
        return np.interp(means, np.sort(gp.values[:, 0]), np.sort(values / 2)) * 2

    def resume(self, archive: Archive) -> None:
        """Go on after another search, whose results have not narrowed the region."""
        self.seen, members = archive.told - 1, self.members(archive)
        if len(members) < 2:
            return
        centre = archive.points[members[0]]
        if self.centre is None or not np.array_equal(centre, self.centre):
            distances = np.sort(self._distances(archive.points[members], centre))
            self._resize(distances[min(self.dimension, len(members) - 1)])
            self.centre = None

    def fill(self, batch: Proposal) -> None:
        """Needs at least one member."""
        archive, best = batch.archive, self.members(batch.archive)[0]
        news, self.seen = (archive.told - self.seen) / self.dimension, archive.told
        if self.centre is None or not self.problem.noisy:
            self.centre = self._follow_best(archive, best, news)
        rows, reach = self._neighbours(archive, best, self.centre)
        if not self.problem.noisy:
            self._resize(min(3 * reach, 1))  # the model knows nothing farther out
        values = archive.values[rows]
        failed = counts_as_failed(values)
        acquisition = self.models.acquisition(archive, rows, failed)
        gp = acquisition.objective
        self.model = gp, values[~failed]
        if self.problem.noisy:
            self.centre = self._follow_model(archive, rows[~failed], gp, news)

        centre, domain = self.centre, self.problem.domain
        vicinity = Vicinity(acquisition, domain, self.rng, centre, self._metric(centre))
        means, deviations = gp.predict(self.features(vicinity.sample(np.full(7, 0.5))))
        uncertainty, level = float(np.sort(deviations[:, 0])[3]), -math.inf
        if acquisition.improvement:
            level = acquisition.improvement.best
            acquisition.demand(self._margin(archive, gp, uncertainty))
        room = batch.room
        vicinity.fill(batch, starts=128 if domain.levels.any() else 32)
        if batch.room < room:
            chosen = batch.points[batch.room - room][None]
            gains = gp.predict(self.features(chosen))[0].item() < level
            self.eager = gains and bool(self._distances(chosen, centre)[0] > 0.5)
            self.sure = not self.eager and bool(means.min() - 10 * uncertainty > level > -math.inf)

    def _margin(self, archive: Archive, gp: GaussianProcess, uncertainty: float) -> float:
        if self.rng.random() < _GREEDY_SHARE:
            return 0.0
        margin = _MARGIN * uncertainty + (_NOISE_MARGIN * gp.noise() if self.problem.noisy else 0)
        # What the last evaluations teach comes too late.
        left = (self.problem.budget or math.inf) - archive.told - 1
        return margin * min(max(left / self.dimension, 0), 1)

    def _metric(self, centre: Floats) -> Floats:
        """The model's, scaled to the region. One discrete step always stays inside."""
        kernel, domain = self.objective.kernel, self.problem.domain
        metric: Floats = kernel.matrix() / (np.exp(np.log(kernel.scales).mean()) * self.radius)
        if domain.levels.any():
            steps = np.full(len(metric), 0.5)
            steps[: len(self.features.ordered)] = domain.cell_widths(centre)[self.features.ordered]
            metric /= np.maximum(np.sqrt(squared_norms(metric)) * steps / 0.9, 1.0)[:, None]
        return metric

    def _distances(self, points: Floats, centre: Floats) -> Floats:
        """In radii."""
        offsets = self.features(points) - self.features(centre)
        return np.sqrt(squared_norms(offsets @ self._metric(centre)))

    def _follow_best(self, archive: Archive, best: int, news: float) -> Floats:
        standing = float(archive.violations[best]), float(archive.values[best])
        point: Floats = archive.points[best].copy()
        if self.centre is not None:
            # The metric has d² entries to learn, so more dimensions need more patience.
            pace = math.sqrt(5 / min(max(self.dimension, 5), 16))
            factor = math.exp(-min(pace * news * (_SURE_NARROWING if self.sure else _NARROWING), 2))
            if standing < self.standing:
                step = self._distances(point[None], self.centre)[0]
                room = _EAGER_ROOM if self.eager or self.improved else _ROOM
                factor = max(1 if step > 0.25 else factor, step * room)
            self.improved = standing < self.standing
            self._resize(factor)
        self.standing = standing
        return point

    def _follow_model(
        self, archive: Archive, rows: Ints, gp: GaussianProcess, news: float
    ) -> Floats:
        """Under noise, the centre is the point that the model likes best, and the region narrows
        only while the differences within it stand out from the noise."""
        points = archive.points[rows]
        means = gp.predict(self.features(points))[0][:, 0]
        centre: Floats = points[np.lexsort((means, archive.violations[rows]))[0]].copy()
        clear = np.ptp(means[self._distances(points, centre) <= 1]) > 2 * gp.noise()
        factor = math.exp(min(news, 1) * (-_NOISY_NARROWING if clear else _NOISY_NARROWING))
        if self.centre is not None and self.eager:
            factor = max(factor, _EAGER_ROOM * self._distances(centre[None], self.centre)[0])
        self._resize(factor)
        return centre

    def _resize(self, factor: float) -> None:
        self.radius = min(
            max(self.radius * float(factor), 1e-3 * self.precision), 2 * math.sqrt(self.dimension)
        )

    def _neighbours(self, archive: Archive, best: int, centre: Floats) -> tuple[Ints, float]:
        """The rows to model, the nearest first, and within how many radii none is left out."""
        wanted = self._owns(archive) | ~(archive.values <= archive.values[best])
        in_sight = np.abs(archive.points - centre).max(axis=1) < 100 * max(self.width, self.radius)
        rows = np.flatnonzero(wanted & in_sight)
        distances = self._distances(archive.points[rows], centre)
        # Among exact repeats, a value must come first.
        order = np.lexsort((archive.violations[rows], np.isnan(archive.values[rows]), distances))
        nearest = order[: neighbourhood_size(self.problem)]
        reach = float(distances[nearest[-1]]) if len(nearest) < len(rows) else math.inf
        chosen = rows[nearest]
        if not np.isfinite(archive.values[chosen]).any():
            chosen = np.append(best, chosen)
        return chosen, reach

    def is_spent(self, archive: Archive) -> bool:
        """Whether it has converged, is back at an earlier optimum, or cannot catch up with that."""
        members, count, domain = self.members(archive), self.dimension + 2, self.problem.domain
        if self.problem.noisy or len(members) < 3 * count:
            return False
        if self.radius < max(
            self.precision, 0.03 * domain.cell_widths(archive.points[members[0]]).min()
        ):
            return True
        rows = [members[0], members[count], archive.ranking()[0]]
        _, spread, apart = np.linalg.norm(archive.points[rows] - archive.points[rows[0]], axis=1)
        if spread < self.precision or 0 < apart < 0.2 * spread:
            return True
        feasible = archive.violations[rows] == 0
        if feasible[0] != feasible[1]:
            return False
        best, rival, record = (archive.values if feasible[0] else archive.violations)[rows].tolist()
        return bool(rival - best <= max(1e-11 * abs(best), 0.7 * (best - record)))
