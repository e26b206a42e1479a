"""What the timing scripts share: turns side by side, and servers to time."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

for library in ("OPENBLAS", "OMP", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

import asktell  # noqa: E402
from cpu import cpu_seconds  # noqa: E402


class Cost(NamedTuple):
    """Seconds per unit of work."""

    wall: float
    cpu: float

    def __str__(self):
        return f"{self.wall * 1e6:10.1f} µs wall {self.cpu * 1e6:10.1f} µs CPU"


def measure(step, seconds=1.0):
    """Repeat `step`, which returns how many units of work it did."""
    units, cpu, start = 0, cpu_seconds(), time.perf_counter()
    while (wall := time.perf_counter() - start) < seconds:
        units += step()
    return Cost(wall / units, (cpu_seconds() - cpu) / units)


def side_by_side(steps, rounds=3, seconds=1.0):
    """The median cost of each named step. They take turns, so that drift hits all alike."""
    for step in steps.values():
        step()
    costs = [{name: measure(step, seconds) for name, step in steps.items()} for _ in range(rounds)]
    return {
        name: Cost(*map(statistics.median, zip(*(turn[name] for turn in costs), strict=True)))
        for name in steps
    }


def report(label, ratio, target):
    print(f"{label:<72}{ratio:10.2f}x   target: {target}")


@contextmanager
def child(*arguments, **options):
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def served(folder, *options):
    """A client of a fresh `asktell serve`, and that server's connection file."""
    store = Path(folder, "store.db")
    file = Path(f"{store}.connection.json")
    serve = child(
        "-m",
        "asktell",
        "serve",
        "--store",
        store,
        "--listen",
        "127.0.0.1:0",
        *options,
        stderr=subprocess.DEVNULL,
    )
    with serve, asktell.connect(file, timeout=60) as client:
        client.sessions()
        yield client, file
