"""The CPU time of an ask and a tell through a durable session whose front is small, and large.

    python benchmarks/large_front.py

Each session starts with so many results, a tenth of them on the front. The two take turns.
"""

import statistics
import tempfile
from pathlib import Path

import numpy as np

import asktell
from cpu import cpu_seconds

DIMENSION, STEPS, TURNS = 8, 300, 7


def losses(x, objectives):
    """The front is part of a sphere, and is reached where the later parameters are all 0.3."""
    directions = x[:, :objectives] + 0.01
    radii = 1 + 100 * np.abs(x[:, objectives:] - 0.3).sum(axis=1, keepdims=True)
    return radii * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def prepared(client, objectives, results):
    box, how = [(0, 1)] * DIMENSION, {"objectives": objectives, "budget": 10**6, "seed": 0}
    session = client.session(f"{objectives}-{results}", box, **how)
    x = np.random.default_rng(0).random((results, DIMENSION))
    x[::10, objectives:] = 0.3
    session.add(x, losses(x, objectives))
    return session


def seconds_per_step(session, objectives):
    batch, began = session.ask(1), cpu_seconds()
    for _ in range(STEPS):
        batch = session.exchange(batch.ids, losses(batch.x, objectives), 1)
    seconds = (cpu_seconds() - began) / STEPS
    session.tell(batch.ids, losses(batch.x, objectives))
    return seconds


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        asktell.connect(store=Path(folder, "s.db")) as client,
    ):
        for objectives in (2, 3, 6):
            sessions = [prepared(client, objectives, results) for results in (1_000, 100_000)]
            fronts = [session.status(recommend=False).front_size for session in sessions]
            turns = [
                [seconds_per_step(each, objectives) for each in sessions] for _ in range(TURNS)
            ]
            few, many = (statistics.median(times) for times in zip(*turns, strict=True))
            times = f"{1e3 * few:.2f} ms and {1e3 * many:.2f} ms"
            print(f"{objectives} objectives, fronts of {fronts}: {times}, ratio {many / few:.2f}")


if __name__ == "__main__":
    main()
