"""The base of solvers that stand in front of another."""

from asktell_solvers.solver import Problem, Solver


class Wrapper(Solver):
    """A solver that passes on what its `inner` one says about itself."""

    def __init__(self, inner: Solver, problem: Problem, seed: int) -> None:
        """`inner` has its own copy of `problem`."""
        super().__init__(problem, {}, seed)
        self.inner = inner

    @property
    def stop_reason(self) -> str | None:  # type: ignore[override]
        return self.inner.stop_reason

    @property
    def converged(self) -> bool:  # type: ignore[override]
        return self.inner.converged

    @property
    def unevaluated(self) -> int:  # type: ignore[override]
        return self.inner.unevaluated

    @property
    def guided_share(self) -> float:  # type: ignore[override]
        return self.inner.guided_share

    @property
    def needs_only_a_start(self) -> bool:  # type: ignore[override]
        return self.inner.needs_only_a_start
