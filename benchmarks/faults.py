"""The long versions of the tests in tests/faults. docs/benchmarks/operating.md has the figures.

python benchmarks/faults.py simulation kills takeovers preemption
"""

import argparse
import logging
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import asktell
from faults import preemption as cluster
from faults.simulation import simulate
from faults.simulation.features import Simulation
from faults.storm import KINDS, storm
from faults.takeovers import takeovers as take_over


def simulation(_, size):
    """Steps of the simulated session core, against the model of promises 1 to 5."""
    seed = 0
    while Simulation.steps < (size or 1_000_000):
        simulate(examples=100, seed=(seed := seed + 1))
        print(f"  {Simulation.steps:,} steps without a violation", flush=True)


def kills(folder, size):
    """kill -9 at random moments in four kinds of run, with evaluators killed and links cut."""
    for kind in KINDS:
        (folder / kind).mkdir()
        for what, count in storm(
            folder / kind, (size or 200) // len(KINDS), seed=1, kind=kind
        ).items():
            print(f"  {kind}, {what}: {count:,}")
    print("  Nothing was lost or counted twice, and the budget is exact.")


def takeovers(folder, size):
    """A standby follows a server that was killed, or suspended in a commit and then woken."""
    tally, seconds = take_over(folder, size or 50, seed=1)
    for what, count in tally.items():
        print(f"  {what}: {count:,}")
    for what, some in (("a kill", seconds[::2]), ("a suspension", seconds[1::2])):
        print(f"  after {what}: {np.median(some):.1f} s in the median, {max(some):.1f} s at most")
    print("  Nothing was lost or counted twice, and the budget is exact.")


def preemption(folder, size):
    """40 evaluators, clean and with 40% of evaluations preempted and one node broken."""
    with asktell.connect(store=folder / "store.db") as client:
        for faulty in (False, True):
            runs = [cluster.run(client, f"{faulty}{s}", s, faulty) for s in range(size or 10)]
            statuses, shares, _ = zip(*runs, strict=True)
            low, median, high = np.percentile([s.best.value for s in statuses], [25, 50, 75])
            print(
                f"  {np.mean(shares):.0%} preempted: best value {median:.1e} "
                f"(quartiles {low:.1e}, {high:.1e}); evaluations "
                f"{ ({s.evaluations for s in statuses}) }, {sum(s.failed for s in statuses)} failed"
            )


def main():
    scenarios = {run.__name__: run for run in (simulation, kills, takeovers, preemption)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=scenarios)
    parser.add_argument("--size", type=int, help="steps, kills, takeovers or seeds")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in arguments.scenarios:
        print(f"{name}: {scenarios[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ASKTELL_HOME"] = folder
            scenarios[name](Path(folder), arguments.size)


if __name__ == "__main__":
    main()
