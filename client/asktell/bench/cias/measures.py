"""What the study reads from its rows."""

from typing import Any

import numpy as np
import pandas as pd

from asktell.bench.cias.grid import SOLVERS, guideline
from asktell.bench.cias.problem import SUCCESS, optima

NAMES = {"malgam": "MaLGaM", "amalgam": "AMaLGaM", "iamalgam": "iAMaLGaM", "cmaes": "CMA-ES"}
BOUND_NAMES = {
    "repair": "boundary repair",
    "domination": "constraint domination",
    "random": "random repair",
}
PAPER_FITS = {
    ("amalgam", "repair"): (0.76, 4.3),
    ("iamalgam", "repair"): (0.05, 5.2),
    ("amalgam", "domination"): (1.2, 3.7),
    ("iamalgam", "domination"): (0.19, 5.4),
}
"""Section 6.2: the factor and exponent of the cost, as a power of the dimension."""


def with_measures(table: pd.DataFrame) -> pd.DataFrame:
    """Adds `ratio` (optimum / best, and the same for all successes), `success`, `recommended`
    (the population is the guideline's) and `like` (whose population CMA-ES has, with τ = 0.35)."""
    table = table.reindex(columns=table.columns.union(["population", "selection"]))
    ratio = table.circles.map(optima()) / table.best

    def sized_as(solvers: Any) -> Any:
        sizes = list(map(guideline, solvers, table.covariance, table.circles))
        return table.population == sizes

    like = pd.Series("", table.index)
    for solver in SOLVERS[1:]:
        like[table.selection.notna() & sized_as([solver] * len(table))] = solver
    return table.assign(
        ratio=ratio.clip(lower=1 / SUCCESS),
        success=ratio <= 1 / SUCCESS,
        recommended=sized_as(table.solver),
        like=like,
    )


def expected_samples(runs: np.ndarray) -> float:
    """From rows of (samples, success): all samples per success. With no success it is too low."""
    samples, successes = runs.sum(axis=0)
    return float(samples / max(successes, 1))


def runs_by_size(table: pd.DataFrame, solver: str, bounds: str) -> dict[int, np.ndarray]:
    rows = table[(table.solver == solver) & (table.bounds == bounds)]
    return {n: runs[["samples", "success"]].to_numpy(float) for n, runs in rows.groupby("circles")}


def power_law(sizes: Any, runs: Any) -> tuple[float, float]:
    """Factor and exponent of the expected samples in the dimension, by least squares of logs."""
    costs = list(map(expected_samples, runs))
    exponent, intercept = np.polyfit(np.log(2 * np.array(list(sizes))), np.log(costs), 1)
    return float(np.exp(intercept)), float(exponent)


def sample_limits(table: pd.DataFrame) -> str:
    first, *later = table.groupby("max_samples").circles.min().items()
    return f"{first[0]:,}" + "".join(f" ({limit:,} at {n} circles)" for limit, n in later)
