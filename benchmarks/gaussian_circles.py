"""Ten circles in a square, to 99.99% of the best packing.

OPENBLAS_NUM_THREADS=1 python benchmarks/gaussian_circles.py [RUNS]

First single populations as published, then restarting solvers under two evaluators that each
hold half a generation.
"""

import math
import sys

import numpy as np

from gaussian_problems import TEN_CIRCLES, evaluations_to, make, natural_batches, packing, tell

DIMENSION = 20
BUDGET = 3_000_000

# With the success rate and median samples of an independent implementation in C.
SINGLE = [
    ("amalgam", {"population": 285, "bounds": "repair"}, "40%, 66,000"),
    ("amalgam", {"population": 285, "bounds": "domination"}, "48%, 104,000"),
    ("iamalgam", {"bounds": "repair"}, "24%, 22,000"),
]
RESTARTING = [
    ("amalgam", {}),
    ("amalgam", {"restarts": "independent"}),
    ("amalgam", {"restarts": "independent", "bounds": "domination"}),
    ("iamalgam", {"restarts": "independent"}),
    ("cmaes", {"restarts": "independent", "population": 64}),
]


def samples_to_success(name, options, seed):
    solver = make(name, DIMENSION, seed, preset="paper", restarts="none", **options)
    return (
        evaluations_to(TEN_CIRCLES, natural_batches(solver), packing, BUDGET) + solver.unevaluated
    )


def with_two_evaluators(name, options, seed):
    solver = make(name, DIMENSION, seed, **options)
    held, spent = [], 0
    while spent < BUDGET:
        while len(held) < 2:
            held.append(solver.propose(math.ceil(solver.status()["population"] / 2)))
        ids, points = held.pop(0)
        values = packing(points)
        spent += len(ids)
        if values.min() <= TEN_CIRCLES:
            return spent
        tell(solver, ids, points, values)
    return math.inf


def main(runs=20):
    for name, options, reference in SINGLE:
        found = np.array([samples_to_success(name, options, seed) for seed in range(3 * runs)])
        success = np.isfinite(found)
        figures = f"{success.mean():.0%}, {np.median(found[success]):,.0f}"
        print(f"{name} {options}: {figures}; reference {reference}", flush=True)
    for name, options in RESTARTING:
        found = np.array([with_two_evaluators(name, options, seed) for seed in range(runs)])
        print(
            f"{name} {options}: {np.isfinite(found).sum()}/{runs} within {BUDGET:,}; "
            f"median {np.median(found):,.0f}, worst {found.max():,.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
