"""Runs other optimizers on BBOB and prints their scores. Stored runs are not repeated.

    OPENBLAS_NUM_THREADS=1 python benchmarks/peers.py cobyqa lq_cma --dimension 5 --budget 128

A score is the mean over functions of the median over runs of log10(best value - optimum),
floored at -8. Each run adds a row to results/bbob_peers.csv.
"""

import argparse
import contextlib
import csv
import itertools
import logging
import time
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import ioh
import numpy as np

RESULTS = Path(__file__).parent / "results"
BBOB_RUNS = RESULTS / "bbob_peers.csv"
FLOOR = 1e-8


class OutOfBudget(Exception):
    pass


class Bbob:
    """A function on [-5, 5]^d that remembers its best precision, and raises after its budget."""

    def __init__(self, function, instance, dimension, budget):
        self.problem = ioh.get_problem(function, instance, dimension)
        self.dimension, self.budget = dimension, budget
        self.evaluations, self.precision = 0, np.inf

    def __call__(self, x):
        if self.evaluations == self.budget:
            raise OutOfBudget
        self.evaluations += 1
        value = self.problem(np.clip(np.ravel(x), -5.0, 5.0))
        self.precision = min(self.precision, value - self.problem.optimum.y)
        return value


def starts(f, rng):
    while True:
        yield rng.uniform(-4, 4, f.dimension)


def random_search(f, seed):
    rng = np.random.default_rng(seed)
    for x in rng.uniform(-5, 5, (f.budget, f.dimension)):
        f(x)


def restarted_cma(minimize, f, seed, **settings):
    points = starts(f, np.random.default_rng(seed))
    options = {"bounds": [-5, 5], "seed": seed, "verbose": -9, "verb_log": 0}
    minimize(f, lambda: next(points), 2, options, restarts=9, **settings)


def bipop_cma(f, seed):
    import cma

    restarted_cma(cma.fmin2, f, seed, bipop=True)


def lq_cma(f, seed):
    import cma

    restarted_cma(cma.fmin_lq_surr2, f, seed)


def cobyqa(f, seed):
    from scipy.optimize import minimize

    radii = {"initial_tr_radius": 2.0, "final_tr_radius": 1e-8}
    for x in starts(f, np.random.default_rng(seed)):
        minimize(f, x, method="COBYQA", bounds=[(-5, 5)] * f.dimension, options=radii)


def pybads(f, seed):
    from pybads import BADS

    logging.disable()
    rng = np.random.default_rng(seed)
    hard_then_plausible = np.outer([-5, 5, -4, 4], np.ones(f.dimension))
    options = {"display": "off", "uncertainty_handling": False, "max_fun_evals": f.budget}
    for x in starts(f, rng):
        seeded = options | {"random_seed": int(rng.integers(2**31))}
        BADS(f, x, *hard_then_plausible, options=seeded).optimize()


def optuna_study(sampler, seed, noisy=False):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    if sampler == "gp":
        chosen = optuna.samplers.GPSampler(seed=seed, deterministic_objective=not noisy)
    else:
        chosen = optuna.samplers.TPESampler(seed=seed, multivariate=True)
    return optuna.create_study(sampler=chosen)


def optuna_on_box(sampler):
    def optimize(f, seed):
        def objective(trial):
            return f([trial.suggest_float(f"x{axis}", -5, 5) for axis in range(f.dimension)])

        optuna_study(sampler, seed).optimize(objective, n_trials=f.budget)

    return optimize


PEERS = {
    "random": random_search,
    "pycma": bipop_cma,
    "lq_cma": lq_cma,
    "cobyqa": cobyqa,
    "pybads": pybads,
    "optuna_gp": optuna_on_box("gp"),
    "optuna_tpe": optuna_on_box("tpe"),
}


def measure(optimizer, function, instance, dimension, budget, seed):
    f, started = Bbob(function, instance, dimension, budget), time.process_time()
    with contextlib.suppress(OutOfBudget):
        optimizer(f, seed)
    return {
        "evaluations": f.evaluations,
        "precision": f"{f.precision:.4g}",
        "cpu_seconds": f"{time.process_time() - started:.2f}",
    }


class Table:
    """Runs in a CSV file, which keeps each one as soon as it ends."""

    def __init__(self, path):
        self.path = path
        self.rows = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []

    def select(self, **fields):
        wanted = {name: str(value) for name, value in fields.items()}.items()
        return [row for row in self.rows if wanted <= row.items()]

    def stored_or_run(self, run, **key):
        """`run()` gives the columns that follow those of the `key`."""
        if stored := self.select(**key):
            return stored[0]
        row = {name: str(value) for name, value in (key | run()).items()}
        with self.path.open("a", newline="") as file:
            writer = csv.DictWriter(file, list(row), lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)
        self.rows.append(row)
        return row


def median_logs(rows):
    """Per function."""
    logs = defaultdict(list)
    for row in rows:
        logs[str(row["function"])].append(np.log10(max(float(row["precision"]), FLOOR)))
    return {function: float(np.median(runs)) for function, runs in logs.items()}


def report(name, rows):
    score = np.mean(list(median_logs(rows).values()))
    seconds = np.mean([float(row["cpu_seconds"]) for row in rows])
    print(
        f"{name:12} score {score:6.2f}  {len(rows):4} runs  {seconds:6.2f} CPU s each", flush=True
    )


def add_bbob_arguments(parser):
    parser.add_argument("--dimension", type=int, default=5)
    parser.add_argument("--budget", type=int, default=128)
    parser.add_argument("--functions", type=int, nargs="+", default=range(1, 25))
    parser.add_argument("--instances", type=int, nargs="+", default=[1])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(1, 6))


def bbob_cases(arguments):
    size = {"dimension": arguments.dimension, "budget": arguments.budget}
    for seed, instance, function in itertools.product(
        arguments.seeds, arguments.instances, arguments.functions
    ):
        yield {"function": function, "instance": instance, **size, "seed": seed}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", nargs="+", choices=PEERS)
    add_bbob_arguments(parser)
    arguments, table = parser.parse_args(), Table(BBOB_RUNS)
    warnings.simplefilter("ignore")
    for name in arguments.peers:
        runs = [(partial(measure, PEERS[name], **case), case) for case in bbob_cases(arguments)]
        report(name, [table.stored_or_run(run, solver=name, **case) for run, case in runs])


if __name__ == "__main__":
    main()
