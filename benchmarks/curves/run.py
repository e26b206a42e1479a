"""Runs optimizers on curves, seed by seed. Runs that the file already holds are not repeated.

python -m benchmarks.curves.run RUNS.csv lcbench asktell asktell_unstopped --lcbench FOLDER
"""

import argparse
import itertools
import warnings
from functools import cache, partial
from pathlib import Path

from ..cpu import cpu_seconds
from ..peers import Table
from . import awkward, lcbench, recorded
from .ours import OURS
from .peers import PEERS
from .problem import Meter

OPTIMIZERS = OURS | PEERS
SUITES = {"lcbench": lcbench, "recorded": recorded, "awkward": awkward}


def run_once(load, optimizer, trainings, seed):
    meter, began = Meter(load(), trainings), cpu_seconds()
    optimizer(meter, seed)
    return {
        "best": f"{meter.best:.6g}",
        "regret": f"{meter.problem.regret(meter.best):.4g}",
        "started": meter.started,
        "finished": meter.finished,
        "cpu_seconds": f"{cpu_seconds() - began:.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, help="the CSV file to add to")
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("optimizers", nargs="+", choices=OPTIMIZERS)
    parser.add_argument("--lcbench", type=Path, help="the folder lcbench of YAHPO Gym's data")
    parser.add_argument("--tuned-on", action="store_true", help="not the tasks that were set aside")
    parser.add_argument("--tasks", type=int, help="only the first so many")
    parser.add_argument("--trainings", type=int, default=20, help="the budget")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    suite, trainings = SUITES[arguments.suite], arguments.trainings
    if suite is lcbench and arguments.lcbench is None:
        parser.error("the suite lcbench needs --lcbench")
    if suite is awkward and set(arguments.optimizers) & set(PEERS):
        parser.error("the suite awkward has a limit, which the peers are not given")
    load = cache(partial(lcbench.load, arguments.lcbench) if suite is lcbench else suite.load)
    tasks = (suite.TUNED_ON if arguments.tuned_on else suite.SET_ASIDE)[: arguments.tasks]
    warnings.simplefilter("ignore")
    table = Table(arguments.runs)
    for seed, task, name in itertools.product(range(arguments.seeds), tasks, arguments.optimizers):
        run = partial(run_once, partial(load, task), OPTIMIZERS[name], trainings, seed)
        problem = f"{arguments.suite}/{task}"
        table.stored_or_run(run, optimizer=name, problem=problem, trainings=trainings, seed=seed)


if __name__ == "__main__":
    main()
