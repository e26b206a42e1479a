"""Evaluations that cost less than a whole one, in a Matplotlib figure: curves and fidelities."""

from typing import TYPE_CHECKING

import numpy as np

from asktell.display.plot_style import (
    BEST,
    COARSE,
    FAILED,
    FAINT,
    INFEASIBLE,
    LINE,
    STOPPED,
    label,
    labels,
    legend_below,
    panels,
)
from asktell.display.results_plot import draw_results
from asktell_proto import codec, pb

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure
    from matplotlib.lines import Line2D

_STYLES = {  # in the order of drawing
    pb.RESULT_KIND_STOPPED: ("stopped early", STOPPED),
    pb.RESULT_KIND_COARSE: ("coarser fidelity", COARSE),
    pb.RESULT_KIND_FAILED: ("failed", FAILED),
    pb.RESULT_KIND_INFEASIBLE: ("infeasible", INFEASIBLE),
    pb.RESULT_KIND_FEASIBLE: ("ran to the end", LINE),
    None: ("running", "black"),
    pb.RESULT_KIND_BEST: ("best", BEST),
}


def draw_curves(part: "SubFigure", overview: pb.Overview) -> None:
    axes, learning, axis = part.subplots(), overview.learning, overview.learning.axis
    for kind, (name, color) in _STYLES.items():
        width, alpha = (2.2, 1.0) if kind == pb.RESULT_KIND_BEST else (0.9, 0.6)
        curves = [it for it in learning.curves if kind == (None if it.running else it.kind)]
        for place, curve in enumerate(curves):
            line = _draw_curve(axes, curve, axis, color)
            line.set(linewidth=width, alpha=alpha, label=None if place else name)
    values = codec.joined([curve.values for curve in learning.curves])
    if values.max() > axis.high or values.min() < axis.low:
        marker = "^" if values.max() > axis.high else "v"
        axes.plot([], [], marker, color=FAINT, markersize=5, label="beyond the scale")
    axes.set(xlabel="step", ylabel=label(axis.label, 28), yscale=axis.kind)
    axes.set_xlim(0, 1.02 * learning.steps)
    axes.set_title("learning curves of the latest results and the best", loc="left")
    axes.locator_params("x", integer=True)
    axes.grid(alpha=0.25)
    legend_below(axes, 8)


def _draw_curve(axes: "Axes", curve: pb.LearningCurve, axis: pb.ValueAxis, color: str) -> "Line2D":
    """A value beyond the axis is an arrowhead on its edge. No line joins two of those, as it would
    look like a plateau."""
    steps, values = codec.floats(curve.steps), codec.floats(curve.values)
    heights = np.clip(values, axis.low, axis.high)
    edges = np.sign(values - heights)
    for edge, marker in (1, "^"), (-1, "v"):
        if (rows := edges == edge).any():
            axes.plot(steps[rows], heights[rows], marker, color=color, markersize=5)
    gaps = np.flatnonzero(edges[:-1] * edges[1:] > 0) + 1
    (line,) = axes.plot(np.insert(steps, gaps, np.nan), np.insert(heights, gaps, np.nan), c=color)
    line.set(marker="o", markersize=3, markevery=[] if edges[-1] else [-1])
    return line


def draw_levels(part: "SubFigure", overview: pb.Overview, fidelity: pb.ParameterOverview) -> None:
    numbers = codec.floats(overview.sample.numbers)
    is_own = codec.floats(overview.sample.kinds) != pb.RESULT_KIND_RELATED
    for axes, level in panels(part, range(len(fidelity.choices))):
        at_level = is_own & (codec.floats(fidelity.x) == level)
        draw_results(axes, np.where(at_level, numbers, np.nan), overview)
        name = f"{label(fidelity.name, 12)} {labels(fidelity.choices, 12)[level]}"
        axes.set_title(f"{name}, cost {fidelity.costs[level]:.3g}", loc="left", fontsize=10)
        axes.set(xlabel="evaluations", xlim=(0, 1.02 * overview.results))
        axes.locator_params("x", integer=True, nbins=4)
