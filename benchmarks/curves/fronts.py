"""Stopping early with two objectives, on the recorded grids that were set aside.

python -m benchmarks.curves.fronts RUNS.csv
"""

import argparse
import itertools
from functools import partial
from pathlib import Path

import moocore
import numpy as np

from ..field.run import cpu_seconds
from ..peers import Table
from . import recorded
from .ours import minimize

PAIRS = [
    ("digits-adam", "size"),
    ("friedman-adam", "size"),
    ("digits-deep", "size"),
    ("spheres-boosting", "size"),
    ("friedman-adam", "spheres-adam"),
    ("cancer-boosting", "spheres-boosting"),
]
"""The second objective is the model's size, or the curve of the same settings on other data."""


def outcomes(first, second):
    """The curves with a last axis for the objective, scaled so that the best point of each ends at
    0 and the median one at 1."""
    curves, grid = recorded.curves_of(first), recorded.GRIDS[first][1]
    if second == "size":
        levels = dict(zip(grid, np.meshgrid(*grid.values(), indexing="ij"), strict=True))
        sizes = sum(np.log(levels.get(key, 1)) for key in ("width", "depth", "features"))
        others = np.broadcast_to(sizes[..., None], curves.shape)
    else:
        others = recorded.curves_of(second)
    both = np.stack([curves, others], axis=-1)
    lasts = both[..., -1, :].reshape(-1, 2)
    least = np.nanmin(lasts, axis=0)
    return (both - least) / (np.nanmedian(lasts, axis=0) - least)


def hypervolume(rows):
    """Up to a reference a little past the medians."""
    return moocore.hypervolume(np.fmin(rows, 1.1), ref=[1.1, 1.1])


def run_once(pair, stopping, trainings, seed):
    table, began = outcomes(*pair), cpu_seconds()

    def train(x):
        for first, second in table[tuple(x)]:
            yield {"first": first, "second": second}

    settings = {"objectives": {"first": "min", "second": "min"}, "budget": trainings, "seed": seed}
    result = minimize(stopping, recorded.load(pair[0]), train, **settings)
    found, most = hypervolume(result.front.values), hypervolume(table[..., -1, :].reshape(-1, 2))
    return {
        "best": f"{found:.6g}",
        "regret": f"{100 * (1 - found / most):.4g}",
        "started": len(result.history),
        "finished": len(result.history) - result.status.stopped,
        "cpu_seconds": f"{cpu_seconds() - began:.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, help="the CSV file to add to")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    table = Table(arguments.runs)
    variants = ("asktell", 20), ("asktell_unstopped", 20), ("asktell_unstopped", 30)
    for seed, pair, (name, trainings) in itertools.product(range(arguments.seeds), PAIRS, variants):
        run = partial(run_once, pair, name == "asktell", trainings, seed)
        problem = "fronts/" + "+".join(pair)
        table.stored_or_run(run, optimizer=name, problem=problem, trainings=trainings, seed=seed)


if __name__ == "__main__":
    main()
