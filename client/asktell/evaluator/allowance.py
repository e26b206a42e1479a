"""How much more an evaluator may start, by limits of its own that the session does not know."""

import math
import time


class Allowance:
    """A number of evaluations, a time, and a budget. What the session has spent is taken off the
    budget at the start, and again whenever the evaluations that were allowed have run out."""

    def __init__(self, max_evals: int | None, max_time: float | None) -> None:
        self.budget: int | None = None
        self._max_evals = math.inf if max_evals is None else max_evals
        self._deadline = time.monotonic() + (math.inf if max_time is None else max_time)
        self._longest = 0.0  # seconds for one evaluation
        self._fitting = math.inf  # the evaluations, past ones included, that the budget allows
        self._counted_at = 0

    def left(self, evaluations: int) -> float:
        """After so many have ended."""
        return 0 if self.is_out_of_time else min(self._max_evals, self._fitting) - evaluations

    def withdraw(self) -> None:
        self._max_evals = 0

    @property
    def is_out_of_time(self) -> bool:
        """Whether another evaluation might not end in time."""
        return time.monotonic() + self._longest >= self._deadline

    @property
    def is_past_deadline(self) -> bool:
        return time.monotonic() >= self._deadline

    def note_duration(self, seconds: float) -> None:
        self._longest = max(self._longest, seconds)

    def may_have_grown(self, evaluations: int) -> bool:
        """Coarse and stopped evaluations cost less than the whole one that was allowed for each."""
        return self.budget is not None and self._counted_at < evaluations < self._max_evals

    def count(self, evaluations: int, spent: float) -> None:
        """Turn what is left of the budget into whole evaluations."""
        assert self.budget is not None
        self._counted_at = evaluations
        self._fitting = evaluations + math.floor(self.budget - spent)
