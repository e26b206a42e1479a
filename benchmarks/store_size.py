"""The size of a store with a long session, and the time that it takes to open.

python benchmarks/store_size.py size                      # a million results in natural batches
python benchmarks/store_size.py size --batch 1 --results 50000
python benchmarks/store_size.py size --store old.db       # with an earlier release, and then
python benchmarks/store_size.py opening --store old.db    # with this one
"""

import argparse
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from cpu import cpu_seconds

# isort: split
import numpy as np

import asktell

NAME = "long"


def rastrigin(x):
    return (x**2 + 10 * (1 - np.cos(2 * np.pi * x))).sum(axis=1)


def size(store, arguments):
    with asktell.connect(store=store) as client:
        box, count = [(-5, 5)] * 10, arguments.batch
        session = client.session(NAME, box, solver="cmaes", seed=1, budget=arguments.results)
        batch, calls = session.ask(count), 0
        while batch:
            batch, calls = session.exchange(batch.ids, rastrigin(batch.x), count), calls + 1
        results = session.status().evaluations
    size = store.stat().st_size
    print(f"{results:,} results in {calls:,} tells: {size / results:.0f} MB per million")


@contextmanager
def timed(label):
    start = cpu_seconds()
    yield
    print(f"  {label:<24}{cpu_seconds() - start:6.2f} CPU s")


def opening(store, _):
    """A new release cannot read the solver's snapshot, and a few cannot read the ledger's."""
    cases = {
        "At first, which upgrades an older format": [],
        "After a restart": [],
        "Without the solver's snapshot": ["solver_snapshots"],
        "From the journal alone": ["solver_snapshots", "snapshots"],
    }
    for label, tables in cases.items():
        print(label)
        for table in tables:
            with closing(sqlite3.connect(store)) as database, database:
                database.execute(f"DELETE FROM {table}")
        with timed("start the server"):
            client = asktell.connect(store=store, timeout=600)
            client.solvers()
        with client:
            with timed("open the session"):
                session = client.session(NAME, lease=None)
            with timed("read the history"):
                results = len(session.history())
            if label != "From the journal alone":
                with timed("the first ask"):
                    session.update(budget=2 * results)
                    session.ask(10_000)  # more than were left over, so that the solver is needed
    print(f"{results:,} results, {store.stat().st_size / 1e6:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["size", "opening"])
    parser.add_argument("--results", type=int, default=1_000_000)
    parser.add_argument("--batch", type=int, help="by default the solver's natural batch")
    parser.add_argument("--store", type=Path, help="where the store is kept")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as folder:
        measure = size if arguments.what == "size" else opening
        measure(arguments.store or Path(folder, "store.db"), arguments)


if __name__ == "__main__":
    main()
