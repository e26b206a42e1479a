"""Figures 4 to 9."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asktell.bench.cias.grid import BOUNDS, SMALLEST_GAP, SOLVERS
from asktell.bench.cias.measures import (
    BOUND_NAMES,
    NAMES,
    PAPER_FITS,
    expected_samples,
    power_law,
    runs_by_size,
    sample_limits,
    with_measures,
)
from asktell.bench.claims import listed
from asktell.bench.pictures import COLORS, panels

_COLOR = dict(zip(SOLVERS, COLORS, strict=False))
_VARIANT_COLOR = dict(zip(SOLVERS[1:], COLORS[4:], strict=True))
_RATIO = "optimum / best"


def _lines(table: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    for (solver, covariance, like), rows in table.groupby(["solver", "covariance", "like"]):
        style = {"color": _COLOR[solver], "label": f"{NAMES[solver]}, {covariance}"}
        if like:
            label = f"CMA-ES, τ = 0.35, population of {NAMES[like]}"
            style = {"color": _VARIANT_COLOR[like], "label": label}
        dashes, marker = ("-", "o") if covariance == "full" else ("--", "x")
        yield rows, {**style, "linestyle": dashes, "marker": marker, "markersize": 4}


def _draw_spread(axes: Axes, rows: pd.DataFrame, x: str, y: str, style: dict[str, Any]) -> None:
    values = rows.groupby(x)[y]
    means = values.mean()
    axes.plot(means, **style)
    deciles = values.quantile(0.1), values.quantile(0.9)
    axes.vlines(means.index, *deciles, color=style["color"], linewidth=1, alpha=0.6)


def _comparison(
    table: pd.DataFrame, title: str, x: str, label: str, success: bool, zoom: float
) -> tuple[Figure, np.ndarray]:
    """A column for each bounds handling. Rows: perhaps success, the ratio, the ratio enlarged."""
    rows = 2 + success
    size = (12, 2.7 * rows + 1.4)
    runs = table.groupby([x, "solver", "covariance", "bounds", "like"]).size()
    counts = listed([runs.min(), runs.max()], " to ")
    title += f"\nmeans of {counts} runs, with bars from the 10th to the 90th percentile"
    figure, axes = panels(title, rows, len(BOUNDS), size, sharex=True, sharey="row")
    for column, bounds in zip(axes.T, BOUNDS, strict=True):
        for line, style in _lines(table[table.bounds == bounds]):
            if success:
                column[0].plot(line.groupby(x).success.mean(), **style)
            for cell in column[-2:]:
                _draw_spread(cell, line, x, "ratio", style)
        column[0].set_title(BOUND_NAMES[bounds])
        column[-1].set_xlabel(label)
    if success:
        axes[0, 0].set(ylabel="share of successes", ylim=(-0.04, 1.04))
        axes[0, 0].set_xscale("log", base=2)
        axes[0, 0].xaxis.set_major_formatter("{x:.0f}")
    else:
        axes[0, 0].set_xticks(sorted(set(table[x]))[:: 1 + table[x].nunique() // 10])
    top = min(axes[-2, 0].get_ylim()[1], 4)
    axes[-2, 0].set(ylabel=_RATIO, ylim=(1 - top / 50, top))
    axes[-1, 0].set(ylabel=f"{_RATIO}, enlarged", ylim=(1 - zoom / 25, 1 + zoom))
    figure.legend(*axes[-1, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure, axes


def population_sweep(rows: pd.DataFrame) -> Figure:
    table = with_measures(rows)
    title = (
        f"Figure 4: population size at {table.circles.max()} circles (rings mark the guidelines)"
    )
    figure, axes = _comparison(table, title, "population", "population", True, 0.1)
    for cell, bounds in zip(axes[0], BOUNDS, strict=True):
        for runs, style in _lines(table[(table.bounds == bounds) & table.recommended]):
            ring = {"color": style["color"], "markersize": 10, "fillstyle": "none"}
            cell.plot(runs.groupby("population").success.mean(), "o", **ring)
    return figure


def convergence(rows: pd.DataFrame) -> Figure:
    title = f"Figure 5: iAMaLGaM with boundary repair at {rows.circles.max()} circles"
    figure, axes = panels(title, 1, 2, (11, 4.5), sharey=True)
    for cell, (size, runs) in zip(axes[0], with_measures(rows).groupby("population"), strict=True):
        for run in runs.itertuples():
            at = np.linspace(1, run.evaluations, len(run.gaps)) / 1000
            color = COLORS[2] if run.success else COLORS[3]
            cell.semilogy(at, np.maximum(run.gaps, SMALLEST_GAP), color=color, linewidth=0.8)
        cell.set_title(f"population {size}: {runs.success.sum()} of {len(runs)} runs succeed")
        cell.set_xlabel("thousands of evaluations")
    axes[0, 0].set_ylabel("optimum − best")
    return figure


def clustered_restarts(rows: pd.DataFrame) -> Figure:
    table = with_measures(rows)
    title = (
        f"Figure 6: clustered populations at {table.circles.max()} circles "
        "(dotted: independent restarts, from chances of 0.1 to 0.6 for one)"
    )
    figure, axes = _comparison(table, title, "populations", "populations", True, 0.1)
    counts = np.geomspace(1, table.populations.max())
    for cell in axes[0]:
        chances = np.arange(1, 7) / 10
        cell.plot(counts, 1 - (1 - chances) ** counts[:, None], ":", color="0.7", zorder=0)
    return figure


def typical_settings(rows: pd.DataFrame) -> Figure:
    title = "Figure 7: one population of the recommended size"
    return _comparison(with_measures(rows), title, "circles", "circles", False, 0.1)[0]


def parameter_less(rows: pd.DataFrame) -> Figure:
    title = f"Figure 8: PLPM, and IPOP for CMA-ES, within {rows.max_samples.max():,} samples"
    return _comparison(with_measures(rows), title, "circles", "circles", False, 0.05)[0]


def scalability(rows: pd.DataFrame) -> Figure:
    table = with_measures(rows)
    title = (
        "Figure 9: samples per success (99.99% of the optimum) with PLPM, in l = 2 × circles\n"
        f"bars: 10th to 90th percentile of a run's samples; triangles: some runs failed "
        f"within {sample_limits(rows)}"
    )
    figure, axes = panels(title, 1, 2, (11, 5.5), sharey=True)
    sizes = sorted(set(table.circles))
    for cell, bounds in zip(axes[0], BOUNDS[:2], strict=True):
        for solver in SOLVERS[1:3]:
            _draw_scaling(cell, runs_by_size(table, solver, bounds), solver, bounds)
        cell.set(title=BOUND_NAMES[bounds], xlabel="circles", xscale="log", yscale="log")
        cell.set_xticks(ticks := [n for n in sizes if n <= 10 or n % 5 == 0], map(str, ticks))
        cell.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        cell.legend()
    axes[0, 0].set_ylabel("samples")
    return figure


def _draw_scaling(axes: Axes, runs: dict[int, np.ndarray], solver: str, bounds: str) -> None:
    color, sizes = _COLOR[solver], np.array(list(runs))
    for size, sample in runs.items():
        at = size * (0.99 if solver == "amalgam" else 1.01)
        axes.plot(at, expected_samples(sample), "o" if sample[:, 1].all() else "^", color=color)
        axes.vlines(at, *np.quantile(sample[:, 0], [0.1, 0.9]), color=color, alpha=0.6)
    fits = {"here": power_law(sizes, runs.values()), "paper": PAPER_FITS[solver, bounds]}
    for (source, (factor, exponent)), dashes in zip(fits.items(), "-:", strict=True):
        label = f"{NAMES[solver]}, {source}: {factor:.2g} $l^{{{exponent:.1f}}}$"
        axes.plot(sizes, factor * (2 * sizes) ** exponent, dashes, color=color, label=label)
