"""CPU time of `asktell export` on a large history, beside pandas writing the same table.

python benchmarks/export.py [ROWS]
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import asktell
from asktell.tables.download import download
from asktell_proto import pb
from cpu import cpu_seconds

DIMENSION = 10


def cost(action: Callable[[], object]) -> float:
    start = cpu_seconds()
    action()
    return cpu_seconds() - start


def compare(session: asktell.Session) -> None:
    """Ours includes reading the store; pandas starts from a finished frame."""
    frame = session.history().to_pandas()
    with Path(os.devnull).open("wb") as file:
        contests = {
            "CSV": (
                lambda: download(session, pb.ExportEvaluationsRequest(), file),
                lambda: frame.to_csv(file, index=False),
            ),
            "JSON Lines": (
                lambda: download(session, pb.ExportEvaluationsRequest(json_lines=True), file),
                lambda: frame.to_json(
                    file, orient="records", lines=True, double_precision=15, date_format="iso"
                ),
            ),
        }
        for name, contest in contests.items():
            ours, theirs = map(cost, contest)
            print(f"{name}: {ours:.1f} s, pandas {theirs:.1f} s, ratio {ours / theirs:.2f}")


def main(rows: int = 1_000_000) -> None:
    x = np.random.default_rng(0).random((rows, DIMENSION))
    with (
        tempfile.TemporaryDirectory() as folder,
        asktell.connect(store=Path(folder, "store.db")) as client,
    ):
        session = client.session("large", [(0, 1)] * DIMENSION, solver="random")
        for points in np.array_split(x, 1 + rows // 20_000):
            session.add(points, points.sum(axis=1))
        compare(session)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
