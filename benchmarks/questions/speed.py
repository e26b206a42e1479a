"""How long a fresh server takes over its first prediction, and over tells meanwhile.

python -m benchmarks.questions.speed

docs/benchmarks/predictions.md has the results.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor

import asktell

from ..cpu import cpu_seconds_below

DIMENSION, POINTS = 10, 100


def results(count):
    rng = np.random.default_rng(0)
    x = rng.random((count, DIMENSION))
    values = np.sin(4 * x[:, 0] * x[:, 1]) + ((x - 0.3) ** 2).sum(axis=1)
    return x, values + 0.05 * rng.standard_normal(count)


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def measure(count, limits, folder):
    store, (x, values) = Path(folder, f"{count}-{limits}.db"), results(count)
    with asktell.connect(store=store) as client:
        box = [(0, 1)] * DIMENSION
        session = client.session("run", box, solver="random", constraints=limits, lease=None)
        session.add(x, values, np.cos(3 * x[:, :limits] + x[:, -1:]) if limits else None)
        ids = iter(session.ask(2000).ids.tolist())
    with asktell.connect(store=store) as client, ThreadPoolExecutor() as pool:
        session = client.session("run", lease=None)

        def tell():
            time.sleep(0.02)
            return timed(session.tell, [next(ids)], [asktell.Outcome(2.0, [0.0] * limits)])

        alone, meanwhile, before = [tell() for _ in range(20)], [], cpu_seconds_below()
        first = pool.submit(timed, session.predict, x[:POINTS])
        while not first.done():
            meanwhile.append(tell())
        cpu = cpu_seconds_below() - before
        refit, again = (timed(session.predict, x[:POINTS]) for _ in range(2))
    print(
        f"{count:,} results, {limits} limits: the first answer takes {first.result():.2f} s "
        f"({cpu:.2f} s of CPU), one after new results {refit:.2f} s, another {again:.2f} s. "
        f"A tell's median and longest are {1e3 * np.median(meanwhile):.1f} and "
        f"{1e3 * max(meanwhile):.0f} ms meanwhile, and otherwise {1e3 * np.median(alone):.1f} "
        f"and {1e3 * max(alone):.0f} ms."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--many", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for count, limits in (1000, 0), (1000, 3), (arguments.many, 0):
            measure(count, limits, folder)
    seconds = timed(RandomForestRegressor().fit, *results(1000))
    print(f"scikit-learn's forest takes {seconds:.2f} s to fit the 1,000 results.")


if __name__ == "__main__":
    main()
