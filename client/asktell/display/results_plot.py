"""Results in a Matplotlib figure: against the order told, and against each parameter."""

from typing import TYPE_CHECKING, Any

import numpy as np

from asktell.display.plot_style import (
    BEST,
    COARSE,
    DOTS,
    FAILED,
    FAINT,
    INFEASIBLE,
    LINE,
    STOPPED,
    label,
    legend_below,
    mark_changes,
    panels,
    parameter_axis,
    short_names,
    spread_choices,
    wrapped,
)
from asktell_proto import codec, pb
from asktell_proto.codec import Floats
from asktell_proto.rounding import roughly

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_BARS = 12
_BAR_NAME_LENGTH = 32  # in one line, as more would run into the next bar's
_MARKED_KINDS = (
    (pb.RESULT_KIND_INFEASIBLE, "infeasible", INFEASIBLE, "^"),
    (pb.RESULT_KIND_COARSE, "coarser fidelity", COARSE, "s"),
    (pb.RESULT_KIND_STOPPED, "stopped early", STOPPED, "D"),
    (pb.RESULT_KIND_RELATED, "of a related run", FAINT, "p"),
    (pb.RESULT_KIND_FAILED, "failed", FAILED, "x"),
)


def draw_search(part: "SubFigure", overview: pb.Overview) -> None:
    """The progress and, if there are any, the importances."""
    ranked = sorted(overview.parameters, key=lambda parameter: -parameter.importance)
    if ranked[0].importance:
        pair: Any = part.subplots(1, 2, width_ratios=[3, 1])
        _draw_progress(pair[0], overview)
        bars = [it for it in ranked if it.HasField("importance")][:_BARS]
        _draw_importances(pair[1], bars, short_names(overview, _BAR_NAME_LENGTH))
    else:
        _draw_progress(part.subplots(), overview)


def draw_parameters(
    part: "SubFigure", overview: pb.Overview, shown: list[pb.ParameterOverview]
) -> None:
    for axes, parameter in panels(part, shown):
        draw_results(axes, spread_choices(parameter), overview)
        parameter_axis(axes, parameter, overview)
        axes.update_datalim([(parameter.low, 1), (parameter.high, 1)], updatey=False)
        axes.autoscale_view()


def heights(values: Floats, overview: pb.Overview) -> Floats:
    axis = overview.value_axes[0]
    return np.clip(_sizes(values, overview), axis.low, axis.high)


def _sizes(values: Floats, overview: pb.Overview) -> Floats:
    axis = overview.value_axes[0]
    if axis.kind != "gap":
        return values
    return axis.origin - values if overview.maximize else values - axis.origin


def draw_results(axes: "Axes", x: Floats, overview: pb.Overview) -> None:
    axis, values = overview.value_axes[0], codec.floats(overview.sample.values)
    y, failed = heights(values, overview), np.isnan(values)
    y[failed] = axis.low if overview.maximize and axis.kind != "gap" else axis.high
    kinds = codec.floats(overview.sample.kinds)
    feasible, exact = kinds <= pb.RESULT_KIND_FEASIBLE, y == _sizes(values, overview)
    breaks = (kinds == pb.RESULT_KIND_COARSE) & (codec.floats(overview.sample.violations) > 0)
    series: list[tuple[str, Any, str, str]] = [
        ("result", feasible & exact, DOTS, "o"),
        *(
            (name, (kinds == kind) & ~breaks, color, marker)
            for kind, name, color, marker in _MARKED_KINDS
        ),
        ("coarser and infeasible", breaks, INFEASIBLE, "s"),
    ]
    for name, rows, color, marker in series:
        if rows.any():
            axes.plot(x[rows], y[rows], marker, color=color, markersize=3, alpha=0.6, label=name)
    if (rows := ~exact & ~failed).any():
        axes.plot(
            x[rows], y[rows], "+", color=LINE, markersize=7, mew=0.6, label="beyond the scale"
        )
    axes.set_yscale("linear" if axis.kind == "linear" else "log")
    axes.set_ylabel(wrapped(axis.label))
    axes.grid(alpha=0.25)


def _draw_progress(axes: "Axes", overview: pb.Overview) -> None:
    line, records = overview.headline, overview.improvements
    title = f"best {line.best}" if line.best else "no value yet"
    if noisy := overview.HasField("estimate"):
        estimate = f"{overview.estimate:.6g} ± {roughly(overview.estimate_error)}"
        title = f"recommended {estimate}, best observed {line.best}"
    axes.set_title(f"{label(line.name)}: {title}" if line.name else title, loc="left")
    axes.set_xlabel("evaluations")
    axes.locator_params("x", integer=True)
    if not overview.value_axes:
        return
    draw_results(axes, codec.floats(overview.sample.numbers), overview)
    if records.numbers:
        y = heights(codec.floats([*records.values, records.values[-1]]), overview)
        numbers = [*records.numbers, overview.results]
        axes.step(numbers, y, where="post", color=LINE, linewidth=2, label="best so far")
    if noisy:
        spread = overview.estimate_error * np.array([-1, 0, 1])
        low, middle, high = heights(overview.estimate + spread, overview)
        axes.axhspan(low, high, color=BEST, alpha=0.15, linewidth=0)
        axes.axhline(middle, color=BEST, linewidth=1, label="recommended")
    mark_changes(axes, overview)
    legend_below(axes, 6)


def _draw_importances(
    axes: "Axes", ranked: list[pb.ParameterOverview], names: dict[str, str]
) -> None:
    places = range(len(ranked))
    bars = axes.barh(places, [parameter.importance for parameter in ranked], 0.6, color=LINE)
    axes.bar_label(bars, fmt="{:.0%}", padding=3, fontsize="small")
    axes.set_yticks(
        places, [label(names[it.name], _BAR_NAME_LENGTH) for it in ranked], fontsize="small"
    )
    axes.set(xticks=[], ylim=(max(len(ranked), 6) - 0.5, -0.5))
    axes.margins(x=0.25)
    axes.spines[["bottom", "left"]].set_visible(False)
    axes.set_title("importance", loc="left")
