"""Our solvers beside their peers with constraints, integers and noise, and on fitting curves.

    OPENBLAS_NUM_THREADS=1 python benchmarks/suites.py [CELL ...]

A run's score is log10 of the least true error among its feasible points, floored at -8. A cell's
is the mean over its problems of the mean over seeds. The peers' runs are kept in
results/suites.csv and not repeated; ours are always run afresh.
"""

import argparse
import contextlib
import itertools
import time
import warnings
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

import suite_tasks as tasks
from asktell_solvers.registry import create_solver
from asktell_solvers.solver import Problem, Results
from asktell_solvers.space.mapping import Parameter, Space
from direct_search import cobyqa, nomad
from peers import FLOOR, RESULTS, OutOfBudget, Table, optuna_study


class Run:
    """Evaluates a task until its budget is spent or the floor is met, and keeps the score."""

    def __init__(self, task, seed):
        self.task, self.rng = task, np.random.default_rng([seed, 1])
        kinds = ["int"] * task.integers + ["float"] * (len(task.low) - task.integers)
        names = [f"x{axis}" for axis in range(len(kinds))]
        self.space = Space(list(map(Parameter, names, task.low, task.high, kinds)))
        self.constraints = len(task.constraints((task.low + task.high) / 2))
        self.left, self.precision = task.budget, np.inf

    def __call__(self, x):
        """The value, then the constraint values."""
        task = self.task
        if not self.left or self.precision <= FLOOR:
            raise OutOfBudget
        self.left -= 1
        gap, limits = task.objective(x) - task.optimum, task.constraints(x)
        if gap < self.precision and max(limits, default=0) <= 0:
            self.precision = gap
        return task.optimum + (task.noise(max(gap, 0), self.rng) if task.noise else gap), *limits

    def value(self, x):
        return self(x)[0]


def ours(name, run, seed):
    task, space = run.task, run.space
    problem = Problem(space.domain, task.budget, run.constraints, noisy=bool(task.noise))
    solver = create_solver(name, problem, {}, seed)
    while run.left:
        ids, units = solver.propose(min(solver.natural_batch(), run.left))
        outcomes = np.array([run(x) for x in space.decode(units)])
        solver.observe(Results(ids, units, outcomes[:, 0], outcomes[:, 1:]))


def pycma(descend, run, seed):
    """Restarted by IPOP with steps of a fifth of the box, as ours is."""
    import cma

    task, rng, d = run.task, np.random.default_rng(seed), len(run.task.low)
    widths = task.high - task.low + (np.arange(d) < task.integers)
    options = {"verbose": -9, "bounds": [list(task.low), list(task.high)], "CMA_stds": widths / 5}
    options["integer_variables"] = list(range(task.integers))
    if run.constraints:
        options["tolstagnation"] = 0  # as its Lagrangian keeps changing the values
    for restart in itertools.count():
        start = task.low + rng.uniform(0.1, 0.9, d) * (task.high - task.low)
        options["popsize"] = (4 + int(3 * np.log(d))) * 2**restart
        options["seed"] = int(rng.integers(1, 2**31))
        descend(run, cma.CMAEvolutionStrategy(start, 1, dict(options)))


def plainly(run, strategy):
    while not strategy.stop():
        strategy.tell(*strategy.ask_and_eval(run.value))


def with_lagrangian(run, strategy):
    from cma import ConstrainedFitnessAL

    fitness = ConstrainedFitnessAL(run.value, run.task.constraints, logging=0, archives=())
    while not strategy.stop():
        points = strategy.ask()
        strategy.tell(points, [fitness(x) for x in points])
        fitness.update(strategy)


def with_noise_handler(run, strategy):
    """As `cma.fmin2` does with `noise_handler=True`."""
    from cma import NoiseHandler

    handler = NoiseHandler(strategy.N)
    strategy.opts["tolfacupx"] = np.inf
    while not strategy.stop():
        points, values = strategy.ask_and_eval(run.value)
        strategy.tell(points, values)
        strategy.sigma *= handler(points, values, run.value, strategy.ask)


def with_surrogate(run, strategy):
    """lq-CMA-ES, as in `cma.fmin_lq_surr2`."""
    from cma.fitness_models import SurrogatePopulation

    surrogate = SurrogatePopulation(run.value)
    while not strategy.stop():
        points = strategy.ask()
        strategy.tell(points, surrogate(points))
        strategy.inject([surrogate.model.xopt])


def optuna(sampler, run, seed):
    def objective(trial):
        suggest = {"int": trial.suggest_int, "float": trial.suggest_float}
        x = [suggest[each.kind](each.name, each.low, each.high) for each in run.space.parameters]
        value, *limits = run(np.array(x, dtype=float))
        for number, limit in enumerate(limits):
            trial.set_constraint(f"g{number}", limit)
        return value

    optuna_study(sampler, seed, bool(run.task.noise)).optimize(objective, n_trials=run.left)


OURS = {name: partial(ours, name) for name in ("auto", "ego", "cmaes")}
PEERS = {
    "pycma": partial(pycma, plainly),
    "pycma_al": partial(pycma, with_lagrangian),
    "pycma_noise": partial(pycma, with_noise_handler),
    "pycma_lq": partial(pycma, with_surrogate),
    "tpe": partial(optuna, "tpe"),
    "gp": partial(optuna, "gp"),
    "cobyqa": cobyqa,
    "nomad": nomad,
}


class Cell(NamedTuple):
    tasks: Iterable[tasks.Task]
    seeds: int
    solvers: str
    slow: str | None = "gp"
    """The solver that gets only one seed."""


NOISY_PYCMA = "pycma pycma_noise pycma_lq"
CELLS = {
    "constrained-60": Cell(tasks.constrained(60), 3, "ego cmaes pycma_al tpe gp nomad cobyqa"),
    "constrained-500": Cell(tasks.constrained(500), 1, "ego cmaes pycma_al tpe"),
    "constrained-2500": Cell(tasks.all_constrained(2500), 1, "cmaes pycma_al"),
    "mixint-60": Cell(tasks.mixint(60), 3, "ego cmaes pycma pycma_lq tpe gp nomad cobyqa"),
    "mixint-500": Cell(tasks.mixint(500), 1, "ego cmaes pycma pycma_lq tpe"),
    "mixint-1500": Cell(tasks.mixint(1500), 3, "ego cmaes pycma", slow="ego"),
    "noisy-100": Cell(tasks.noisy(100), 3, f"ego cmaes {NOISY_PYCMA} tpe gp"),
    "noisy-500": Cell(tasks.noisy(500), 1, f"ego cmaes {NOISY_PYCMA} tpe"),
    "severe-10000": Cell(tasks.severely_noisy(10_000), 1, "cmaes pycma pycma_noise"),
    "welded-beam": Cell(
        tasks.welded_beam(), 3, "ego cmaes pycma_al tpe gp nomad cobyqa", slow=None
    ),
    "fitting": Cell(tasks.fitting(), 3, "ego cobyqa"),
}


def measure(optimizer, task, seed):
    run, started = Run(task, seed), time.process_time()
    with contextlib.suppress(OutOfBudget):
        optimizer(run, seed)
    seconds = time.process_time() - started
    return {"precision": f"{run.precision:.4g}", "cpu_seconds": f"{seconds:.2f}"}


def score(table, cell_name, solver, task, seed):
    run = partial(measure, (OURS | PEERS)[solver], task, seed)
    key = {"solver": solver, "suite": cell_name, "function": task.name, "seed": seed}
    row = run() if solver in OURS else table.stored_or_run(run, **key)
    return np.log10(np.clip(float(row["precision"]), FLOOR, task.worst))


def difference(gains):
    """The mean over problems, its 95% bootstrap interval, the median, and wins to losses."""
    means = np.random.default_rng(0).choice(gains, (10_000, len(gains))).mean(axis=1)
    interval = " [{:.2f}, {:.2f}]".format(*np.quantile(means, [0.025, 0.975]))
    spread = f"{interval} {np.median(gains):.2f} {(gains < -0.1).sum()}:{(gains > 0.1).sum()}"
    return f"{gains.mean():.2f}{spread if len(gains) > 1 else ''}"


def compare(table, name):
    cell, scores = CELLS[name], {}
    problems = list(cell.tasks)
    for solver in ["auto", *cell.solvers.split()]:
        seeds = range(1, 1 + (1 if solver == cell.slow else cell.seeds))
        runs = [[score(table, name, solver, task, seed) for seed in seeds] for task in problems]
        scores[solver] = np.mean(runs, axis=1)
    print(f"{name}: {len(problems)} problems, {cell.seeds} seeds; score, then auto's less that")
    for solver, own in scores.items():
        versus = difference(scores["auto"] - own) if solver != "auto" else ""
        print(f"  {solver:12} {own.mean():6.2f}  {versus}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cells", nargs="*", metavar="CELL", help=", ".join(CELLS))
    names, table = parser.parse_args().cells or CELLS, Table(RESULTS / "suites.csv")
    if unknown := set(names) - set(CELLS):
        parser.error(f"no such cell: {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    for name in names:
        compare(table, name)


if __name__ == "__main__":
    main()
