"""Each parameter's effect, and where and why evaluations fail, in a Matplotlib figure."""

from typing import TYPE_CHECKING, Any

import numpy as np

from asktell.display.plot_style import (
    COARSE,
    FAILED,
    FAINT,
    INFEASIBLE,
    LINE,
    STOPPED,
    panels,
    paragraph,
    parameter_axis,
    spread_choices,
    wrapped,
)
from asktell_proto import codec, pb
from asktell_proto.shortening import shortened

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

_CAUSE_COLORS = (FAILED, STOPPED, COARSE, INFEASIBLE)


def draw_effects(
    part: "SubFigure", overview: pb.Overview, shown: list[pb.ParameterOverview]
) -> None:
    design = "recommended" if overview.recommended_json else "best"
    title = f"each parameter alone, from the {design} design: a model's mean and 95% interval"
    part.suptitle(title, x=0.01, ha="left", fontsize=11)
    for axes, parameter in panels(part, shown):
        effect = parameter.effect
        if parameter.choices:
            axes.vlines(effect.x, effect.low, effect.high, color=LINE, alpha=0.25, lw=6)
        else:
            axes.fill_between(effect.x, effect.low, effect.high, color=LINE, alpha=0.16, lw=0)
        axes.plot(effect.x, effect.mean, "o" if parameter.choices else "-", color=LINE)
        axes.set_ylabel(wrapped(overview.measurements[0].name))
        axes.grid(alpha=0.25)
        parameter_axis(axes, parameter, overview)


def draw_failures(
    part: "SubFigure", overview: pb.Overview, varying: list[pb.ParameterOverview]
) -> None:
    """Against the two parameters that say most of where they lie."""
    named = [region.parameter for region in overview.failure_regions]
    across, *others = sorted(varying, key=lambda each: [*named, each.name].index(each.name))
    pair: Any = part.subplots(1, 2)
    axes, beside = pair
    x = spread_choices(across)
    y = spread_choices(others[0], seed=1) if others else codec.floats(overview.sample.numbers)
    causes, groups = codec.floats(overview.sample.causes), overview.failure_groups
    rest = ~np.isnan(causes)
    stopped = codec.floats(overview.sample.kinds) == pb.RESULT_KIND_STOPPED
    ended = ~rest & ~stopped
    axes.plot(x[ended], y[ended], "o", color=FAINT, markersize=3, label="gave a value")
    if stopped.any():
        name = "stopped early, and might have failed later"
        axes.plot(x[stopped], y[stopped], "D", c=STOPPED, mfc="none", mew=0.6, ms=3, label=name)
    for group, color in zip(groups, _CAUSE_COLORS, strict=False):
        rows, gist = causes == group.key, shortened(group.gist or "no message", 110)
        axes.plot(x[rows], y[rows], "x", c=color, label=paragraph(f"{group.count:,}: {gist}", 60))
        rest &= ~rows
    if count := sum(group.count for group in groups[len(_CAUSE_COLORS) :]):
        axes.plot(x[rest], y[rest], "x", color="black", label=f"{count:,} of other causes")
    parameter_axis(axes, across, overview, marked=False)
    if others:
        parameter_axis(axes, others[0], overview, side="y", marked=False)
    else:
        axes.set_ylabel("evaluations")
    axes.set_title("where and why evaluations failed", loc="left")
    beside.legend(*axes.get_legend_handles_labels(), loc="center left", frameon=False, fontsize=9)
    beside.set_axis_off()
