"""Prints the tables of docs/benchmarks/fidelities.md and steering.md.

python -m benchmarks.guidance.report RUNS.csv
"""

import sys
from pathlib import Path

import numpy as np

from ..peers import Table
from . import suite

FLOOR = 0.1
"""Added to regrets, which are in percent, so that needless digits do not decide."""
TIE = 1.1


def figures(table, method, problem):
    return np.array([float(row["figure"]) for row in table.select(method=method, problem=problem)])


def compare(table, problems, reference, methods, floor):
    """Medians per problem, and each method's ratio to the reference."""
    problems = [each for each in problems if len(figures(table, methods[-1], each))]
    if not problems:
        return
    methods = [each for each in methods if all(len(figures(table, each, p)) for p in problems)]
    columns = [reference, *methods]
    medians = np.array([[np.median(figures(table, m, p)) for m in columns] for p in problems])
    print("\n| problem |", " | ".join(columns), "|")
    for problem, row in zip(problems, medians, strict=True):
        print(f"| {problem} |", " | ".join(f"{round(each, 2):.3g}" for each in row), "|")
    ratios = (medians[:, 1:] + floor) / (medians[:, :1] + floor)
    for method, column in zip(methods, ratios.T, strict=True):
        draws = np.random.default_rng(0).choice(np.log(column), (2000, len(column))).mean(axis=1)
        low, high = np.exp(np.quantile(draws, [0.025, 0.975]))
        print(
            f"{method}: ratio {np.exp(np.log(column).mean()):.2f} ({low:.2f} to {high:.2f}), "
            f"median {np.median(column):.2f}, won {(column < 1 / TIE).sum()}, "
            f"lost {(column > TIE).sum()} of {len(column)}, "
            f"{min(len(figures(table, method, each)) for each in problems)} seeds"
        )


def main():
    table = Table(Path(sys.argv[1]))
    for problems in suite.SET_ASIDE, suite.TUNED_ON, suite.NETWORKS:
        levels = ["level-unrelated", "level-misleading", "alone-half", "level-similar"]
        runs = ["run-unrelated", "run-reversed", "alone-half", "run-similar"]
        compare(table, problems, "alone", levels, FLOOR)
        compare(table, problems, "alone", runs, FLOOR)
        compare(table, problems, "fresh", ["widened"], 0.0)


if __name__ == "__main__":
    main()
