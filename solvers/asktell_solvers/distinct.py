"""Keeps any solver from handing out a point twice, where no noise is declared."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, repeat
from typing import Any

import numpy as np

from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.solver import FOREIGN, Problem, Results, Solver, Status
from asktell_solvers.space.domain import Domain
from asktell_solvers.space.mixed_domain import MixedDomain
from asktell_solvers.wrapper import Wrapper

_PATIENCE = 8
"""How often in one call the inner solver may repeat itself before other points stand in."""

_LARGEST_DRAW = 256
"""Bounds the work for a natural batch, as free answers let restarts grow populations quickly."""

# A finite domain remembers all results. One with floats remembers at least these:
_RECENT = 2000
"""So many of the latest."""
_LASTING = 10_000
"""So many more, of points that have recurred or lie where a search may well come back to."""

Key = int
"""A hash that stands for a point."""


def without_repeats(
    cls: type[Solver], problem: Problem, options: Mapping[str, Any], seed: int
) -> Solver:
    """A new solver that never repeats a point, unless noise is declared or it must run as
    published, which was in a box."""
    if problem.noisy or (problem.domain.is_box and options.get("preset") == "paper"):
        return cls(problem, options, seed)
    return Distinct(cls(replace(problem), options, seed), problem, seed)


class Distinct(Wrapper):
    """A solver around another, whose repeated proposals it answers itself: from memory, or once
    their pending twin is told. If that one offers nothing new, unused points stand in."""

    def __init__(self, inner: Solver, problem: Problem, seed: int) -> None:
        super().__init__(inner, problem, seed)
        self.rng = self.rng.spawn(1)[0]  # or it would draw the inner solver's own points
        self.domain = problem.domain
        self.known: dict[Key, bytes] = {}  # a row of `_packed` outcomes
        self.lasting: dict[Key, None] = {}  # a set, in the order of arrival
        self.handed: dict[int, tuple[int, Key]] = {}  # by id: the inner id and the point
        self.pending: dict[Key, int] = {}  # how many ids wait for the point
        self.twins: dict[Key, list[tuple[int, Floats]]] = {}  # inner proposals that wait too
        # Proposed by the inner solver and not yet handed out: inner ids and keys, and the points.
        self.drawn: list[tuple[int, Key]] = []
        self.drawn_points = np.empty((0, self.domain.dimension))
        self.spare = self.drawn_points  # some of the last unused points
        self.repeats = self.stand_ins = 0
        self.found_none = False
        # Until a point could recur, calls pass straight through, and ids are the inner solver's.
        self.dormant = inner.draws_at_random and self.domain.is_box
        self.first_own_id = 0

    @property
    def stop_reason(self) -> str | None:  # type: ignore[override]
        if self._is_used_up():
            size = self.domain.size
            points = "its only point has" if size == 1 else f"all {size} points have"
            return f"the space is used up: {points} been tried"
        if self.found_none:
            return "the space is used up: no point could be found that has not been tried"
        return None if self.drawn else self.inner.stop_reason

    def generation_size(self) -> int:
        return self.inner.generation_size()

    def natural_batch(self) -> int:
        self._share_problem()
        if self.domain.is_box:  # where repeats are too rare to draw ahead for
            return self.inner.natural_batch()
        enough = self.repeats + _LARGEST_DRAW
        for _ in range(_PATIENCE):
            self._sift(0)
            if self.drawn or self.stop_reason or self.repeats >= enough:
                break
            count = self.inner.natural_batch()
            if count == 1:
                break  # nothing to learn from drawing it now, and it may be slow
            self._draw(min(count, _LARGEST_DRAW))
        self._sift(0)
        return max(1, len({key for _, key in self.drawn}))

    def propose(self, count: int) -> tuple[Ints, Floats]:
        self._share_problem()
        if self.dormant:
            ids, points = self.inner.propose(count)
            if self._sleeps_through(points):
                return ids, points
            self._keep_drawn(ids, points)
        first_id, end = self.next_id, self.next_id + count
        parts = [self._sift(count)]
        wished = self.spare[:0]
        for _ in range(_PATIENCE):
            if self.next_id == end or self.stop_reason:
                break
            wished = self._draw(min(end - self.next_id, self.domain.size or count))
            parts.append(self._sift(end - self.next_id))
            if not len(wished):
                break
        if self.next_id < end and not self.stop_reason:
            parts.append(self._stand_ins(wished, end - self.next_id))
        return np.arange(first_id, self.next_id), np.concatenate(parts)

    def observe(self, results: Results) -> None:
        self._share_problem()
        if self.dormant and self._sleeps_through(results.points):
            return self.inner.observe(results)
        inner_ids, asked = self._release(results.ids)
        all_ours = len(asked) == len(inner_ids)
        valid = results if all_ours else results.select(~results.outside(self.domain))
        keys = self._keys(valid.points)
        self._remember(keys, valid)
        self.inner.observe(replace(results, ids=inner_ids))
        self._resolve(asked + keys)
        if self.domain.size is None and len(self.known) > len(self.lasting) + 2 * _RECENT:
            self.lasting = dict.fromkeys(list(self.lasting)[-_LASTING:])
            kept = [*self.lasting, *list(self.known)[-_RECENT:]]
            self.known = {key: self.known[key] for key in kept if key in self.known}

    def expect(self, points: Floats) -> Ints:
        self._share_problem()
        if self.dormant and self._sleeps_through(points):
            return self.inner.expect(points)
        first_id = self.next_id
        inner_ids = self.inner.expect(points).tolist()
        for inner_id, key in zip(inner_ids, self._keys(points), strict=True):
            self.handed[self.next_id] = inner_id, key
            self.pending[key] = self.pending.get(key, 0) + 1
            self.next_id += 1
        return np.arange(first_id, self.next_id)

    def forget(self, ids: Ints) -> None:
        self._share_problem()
        inner_ids, keys = (ids, []) if self.dormant else self._release(ids)
        self.inner.forget(inner_ids[inner_ids != FOREIGN])
        self._resolve(keys)

    def status(self) -> Status:
        if not self.repeats + self.stand_ins:
            return self.inner.status()
        return self.inner.status() | {"repeats_avoided": self.repeats, "stand_ins": self.stand_ins}

    def seconds_for(self, observed: int, count: int) -> float:
        return self.inner.seconds_for(observed, count) + 1e-6 * (observed + count)

    def _sleeps_through(self, points: Floats) -> bool:
        """Whether it can stay dormant, as none of the points is a corner."""
        on_bounds = points == np.rint(points)
        if np.count_nonzero(on_bounds) >= self.domain.dimension and on_bounds.all(axis=1).any():
            self.dormant = False
            self.first_own_id = self.next_id = 2**40  # past all that have passed through
        return self.dormant

    def _share_problem(self) -> None:
        """The inner solver counts its repeats as evaluations, but they cost nothing."""
        vars(self.inner.problem).update(vars(self.problem))
        if self.problem.budget is not None:
            self.inner.problem.budget = self.problem.budget + self.repeats

    def _has_vertices(self) -> bool:
        return isinstance(self.domain, MixedDomain) and bool(self.domain.regions)

    def _keys(self, points: Floats) -> list[Key]:
        if self._has_vertices():  # which projections reach again only to within rounding
            points = np.where(self.domain.levels, points, np.rint(points * 2.0**40) / 2.0**40)
        keys: list[Key] = hashes(self.domain.settings(points)).tolist()
        return keys

    def _remember(self, keys: list[Key], results: Results) -> None:
        packed = _packed(results)
        if self.known.keys().isdisjoint(keys) and len(set(keys)) == len(keys):
            self.known.update(zip(keys, packed, strict=True))
        else:
            for key, outcome, value in zip(keys, packed, results.values.tolist(), strict=True):
                if key not in self.known or not math.isnan(value):
                    self.known[key] = outcome
        if self.domain.size is None:
            # A search comes back to a float on a bound, or at the middle, where it rests while
            # inactive. Under linear constraints, any point may be a vertex.
            doubled = 2 * results.points
            special = (doubled == np.rint(doubled)) | (self.domain.levels > 0)
            likely = repeat(True) if self._has_vertices() else special.all(axis=1).tolist()
            self.lasting.update(dict.fromkeys(compress(keys, likely)))

    def _is_new(self, key: Key) -> bool:
        return key not in self.known and key not in self.pending

    def _is_used_up(self) -> bool:
        size = self.domain.size
        if size is None or len(self.known) + len(self.pending) < size:
            return False
        return len(self.known) + sum(key not in self.known for key in self.pending) >= size

    def _draw(self, count: int) -> Floats:
        """Only when none are left from before."""
        return self._keep_drawn(*self.inner.propose(count))

    def _keep_drawn(self, ids: Ints, points: Floats) -> Floats:
        if len(ids) and points.shape != (len(ids), self.domain.dimension):
            raise ValueError(f"it proposed {len(ids)} ids and points of the shape {points.shape}")
        self.drawn_points = points = points.reshape(len(ids), self.domain.dimension)
        self.drawn = list(zip(ids.tolist(), self._keys(points), strict=True))
        return points

    def _sift(self, count: int) -> Floats:
        """Hand out up to `count` new points of those drawn, and deal with every repeat."""
        drawn, points, known, pending = self.drawn, self.drawn_points, self.known, self.pending
        if not drawn:
            return self.spare[:0]
        chosen: list[int] = []
        left, repeated = [], []
        for row, (inner_id, key) in enumerate(drawn):
            if key in known or key in pending:
                self.twins.setdefault(key, []).append((inner_id, points[row]))
                repeated.append(key)
            elif len(chosen) < count:
                pending[key] = 1
                chosen.append(row)
            else:
                left.append(row)
        self.handed.update(enumerate([drawn[row] for row in chosen], self.next_id))
        self.next_id += len(chosen)
        self.drawn = [drawn[row] for row in left]
        self.drawn_points = points[left] if left else self.spare[:0]
        if repeated:
            self.repeats += len(repeated)
            if self.domain.size is None:
                self.lasting.update(dict.fromkeys(repeated))
            self._resolve(repeated)
        return points if len(chosen) == len(points) else points[chosen]

    def _release(self, ids: Ints) -> tuple[Ints, list[Key]]:
        """Stop waiting for `ids`. Returns their inner ids, and the keys of those that were ours."""
        inner_ids, keys, pending = [], [], self.pending
        for each in ids.tolist():
            inner_id, key = self.handed.pop(
                each, (each if each < self.first_own_id else FOREIGN, None)
            )
            inner_ids.append(inner_id)
            if key is not None:
                keys.append(key)
                if others := pending.pop(key) - 1:
                    pending[key] = others
        return np.array(inner_ids, dtype=np.int64), keys

    def _resolve(self, keys: list[Key]) -> None:
        """Answer the twins of those points that are known, and drop those that never will be."""
        if not (self.twins or self.found_none):
            return
        answered, dropped = [], []
        for key in keys:
            if key in self.known:
                answered += [(*twin, self.known[key]) for twin in self.twins.pop(key, ())]
            elif key not in self.pending:
                dropped += [inner_id for inner_id, _ in self.twins.pop(key, ())]
                self.found_none = False
        self.repeats -= len(dropped)
        self._share_problem()
        if dropped:
            self.inner.forget(np.array(sorted(dropped)))
        if answered:
            ids, points, packed = zip(*sorted(answered, key=lambda each: each[0]), strict=True)
            self.inner.observe(_unpacked(self.problem, np.array(ids), np.array(points), packed))

    def _stand_ins(self, wished: Floats, count: int) -> Floats:
        """Hand out unused points, as near as may be to those that the inner solver wished for."""
        unused: dict[Key, Floats] = {}
        for candidates in self._candidates(wished, count):
            for point, key in zip(candidates, self._keys(candidates), strict=True):
                if len(unused) < count and self._is_new(key):
                    unused[key] = point
            if len(unused) == count:
                break
        points = np.array(list(unused.values())).reshape(len(unused), self.domain.dimension)
        if unused:
            self.expect(points)
        self.stand_ins += len(unused)
        self.found_none = len(unused) < count
        return points

    def _candidates(self, wished: Floats, count: int) -> Iterator[Floats]:
        batch = min(2 * count, self.domain.size or 2 * count) + 30
        if len(wished) and self.domain.levels.any():
            for reach in (1, 2, 4):
                yield neighbours(self.domain, wished, reach, batch, self.rng)
        yield self.spare
        for factor in (1, 8):
            yield self.domain.sample(self.rng, factor * batch)
        # The last points of a finite domain are hard to hit by chance.
        used = len(self.known) + len(self.pending) + count
        size = self.domain.size or math.inf
        if isinstance(self.domain, MixedDomain) and size <= 4 * used + 10_000:
            everything = self.domain.all_points()
            unused = everything[[self._is_new(key) for key in self._keys(everything)]]
            unused = self.rng.permutation(unused)
            self.spare = unused[:256].copy()
            yield unused
        else:
            for _ in range(10):
                yield self.domain.sample(self.rng, batch + 1000)


def _packed(results: Results) -> list[bytes]:
    """What was measured, row by row, but for the residuals, which may be very many."""
    parts = results.values[:, None], results.constraints, results.objectives
    outcomes = np.concatenate([part for part in parts if part is not None], axis=1)
    rows = np.ascontiguousarray(outcomes).view(f"V{8 * outcomes.shape[1]}")
    packed: list[bytes] = rows.ravel().tolist()
    return packed


def _unpacked(problem: Problem, ids: Ints, points: Floats, packed: Sequence[bytes]) -> Results:
    outcomes = np.frombuffer(b"".join(packed)).reshape(len(ids), -1)
    values, constraints, losses = map(np.array, np.hsplit(outcomes, [1, 1 + problem.constraints]))
    return Results(ids, points, values[:, 0], constraints, losses if losses.size else None)


def hashes(rows: Floats) -> Ints:
    """A number for each row. Two that differ get the same with a chance below 2**-48."""
    words = np.add(rows, 0.0, order="C").view(np.uint16)  # adding makes -0.0 equal to 0.0
    return np.asarray(words @ _factors(words.shape[1]))


@cache
def _factors(count: int) -> Ints:
    return np.random.default_rng(0).integers(-(2**63), 2**63, count)


def neighbours(
    domain: Domain, centres: Floats, reach: int, count: int, rng: np.random.Generator
) -> Floats:
    """Valid points that differ from a centre in `reach` coordinates, by up to `reach` levels."""
    points = centres[rng.integers(len(centres), size=count)]
    widths = domain.cell_widths(centres[0])
    rows = np.arange(count)
    for _ in range(reach):
        column = rng.choice(np.flatnonzero(domain.levels), size=count)
        steps = rng.integers(1, reach + 1, size=count) * rng.choice([-1, 1], size=count)
        moved = points[rows, column] + steps * widths[column]
        points[rows, column] = np.where(domain.categorical[column], rng.random(count), moved)
    return domain.snap(points)
