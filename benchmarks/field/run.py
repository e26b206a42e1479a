"""Runs optimizers on the suite, seed by seed. Runs that the file already holds are not repeated.

python -m benchmarks.field.run RUNS.csv asktell optuna_gp --olympus FOLDER
"""

import argparse
import itertools
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..cpu import cpu_seconds
from ..peers import Table
from .optimizers import OPTIMIZERS
from .suite import GROUPS, problems


def run_once(load, optimizer, seed):
    """The best true value by half and by all of the budget, and the optimizer's own CPU time."""
    problem, rng, truths, evaluating = load(), np.random.default_rng([seed, 1]), [], 0.0

    def measure(point):
        nonlocal evaluating
        began, x = time.process_time(), np.array(point, dtype=float)
        truths.append(float(problem.truth(x)))
        told = float(problem.disturb(truths[-1], x, rng))
        evaluating += time.process_time() - began
        return told

    began = cpu_seconds()
    optimizer(problem, seed, measure)
    return {
        "half": f"{min(truths[: problem.budget // 2]):.6g}",
        "end": f"{min(truths[: problem.budget]):.6g}",
        "cpu_seconds": f"{cpu_seconds() - began - evaluating:.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, help="the CSV file to add to")
    parser.add_argument("optimizers", nargs="+", choices=OPTIMIZERS)
    parser.add_argument("--olympus", type=Path, help="a clone of Olympus, for the group lab")
    parser.add_argument("--problems", nargs="+", default=GROUPS, help="groups or whole names")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    chosen = {
        name: cache(load)
        for name, load in problems(arguments.olympus).items()
        if {name, name.partition("/")[0]} & set(arguments.problems)
    }
    if not chosen:
        parser.error(f"no such group or problem: {', '.join(arguments.problems)}")
    if arguments.olympus is None and any(name.startswith("lab/") for name in chosen):
        parser.error("the group lab needs --olympus")
    warnings.simplefilter("ignore")
    table = Table(arguments.runs)
    for seed, name, optimizer in itertools.product(
        range(arguments.seeds), chosen, arguments.optimizers
    ):
        run = partial(run_once, chosen[name], OPTIMIZERS[optimizer], seed)
        table.stored_or_run(run, optimizer=optimizer, problem=name, seed=seed)


if __name__ == "__main__":
    main()
