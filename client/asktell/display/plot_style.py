"""The colours, labels and axes that all figures share."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence, Sized
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from asktell_proto import codec, pb
from asktell_proto.codec import Floats
from asktell_proto.shortening import shortened, told_apart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

LINE, DOTS, FAINT = "#2457d6", "#7f9fe6", "#a3abba"
FAILED, INFEASIBLE, BEST = "#cf3434", "#c27a0a", "#0c8a5f"
COARSE, STOPPED = "#0b8394", "#8a3fc7"

_PER_ROW = 4
_NAME_LENGTH = 66
_CLOSEST_MARKS = 0.04  # as a share of the axis

T = TypeVar("T")


def label(text: str, length: int = 24) -> str:
    """Short, and never read as a formula."""
    return shortened(text, length).replace("$", r"\$")


def labels(texts: Sequence[str], length: int) -> list[str]:
    """The same for texts that must not come to look alike."""
    return [label(text, length) for text in told_apart(texts, length)]


def short_names(overview: pb.Overview, length: int) -> dict[str, str]:
    """Of the parameters, by their full names."""
    names = [each.name for each in overview.parameters]
    return dict(zip(names, told_apart(names, length), strict=True))


def legend_below(axes: "Axes", columns: int) -> None:
    """Under the part of the figure that holds `axes`, where it covers no point."""
    entries = axes.get_legend_handles_labels()
    axes.figure.legend(*entries, loc="outside lower center", ncols=columns, fontsize="small")


def paragraph(text: str, width: int) -> str:
    return textwrap.fill(text, width).replace("$", r"\$")


def wrapped(name: str) -> str:
    """A long name in a few lines, broken between its words."""
    spaced = re.sub("([_.…])", r"\1 ", shortened(name, _NAME_LENGTH))
    return re.sub("([_.…]) ", r"\1", paragraph(spaced, 25))


def rows_for(items: Sized) -> int:
    return math.ceil(len(items) / _PER_ROW)


def panels(part: "SubFigure", items: Sequence[T]) -> Iterator[tuple["Axes", T]]:
    """A panel for each. They share the vertical axis, which only the first of a row labels."""
    first = None
    for place, item in enumerate(items):
        axes = part.add_subplot(rows_for(items), min(len(items), _PER_ROW), place + 1, sharey=first)
        first = first or axes
        yield axes, item
        if place % _PER_ROW:
            axes.set_ylabel("")
            axes.tick_params(which="both", labelleft=False)


def spread_choices(parameter: pb.ParameterOverview, seed: int = 0) -> Floats:
    """Its values in the sample. Those of a choice are moved apart, so as not to hide each other."""
    x = codec.floats(parameter.x)
    return x + np.random.default_rng(seed).uniform(-0.2, 0.2, len(x)) if parameter.choices else x


def parameter_axis(
    axes: "Axes",
    parameter: pb.ParameterOverview,
    overview: pb.Overview,
    side: Literal["x", "y"] = "x",
    marked: bool = True,
) -> None:
    """The mark is at the recommended value, or else the best."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    if parameter.choices:
        step = math.ceil(len(parameter.choices) / 6)
        names = labels(parameter.choices, 12)[::step]
        axis.set_ticks(range(0, len(parameter.choices), step), names)
        if side == "x" and len(names) * max(map(len, names)) > 24:
            axes.tick_params("x", labelrotation=45, labelsize="small")
    elif parameter.log and parameter.high > 2 * parameter.low:
        axes.set(**{f"{side}scale": "log"})
        if parameter.high < 100 * parameter.low:  # Matplotlib would label every tick
            form = ".0f" if parameter.whole else ".3g"
            marks = [f"{each:{form}}" for each in np.geomspace(parameter.low, parameter.high, 3)]
            axis.set_ticks([*map(float, marks)], marks)
            axis.set_tick_params(which="minor", label1On=False)
    else:
        fewest = 1 if parameter.whole else 2  # Matplotlib takes fractions to reach that many
        axes.locator_params(side, integer=parameter.whole, nbins=4, min_n_ticks=fewest)
    axis.set_label_text(wrapped(short_names(overview, _NAME_LENGTH)[parameter.name]))
    if marked and parameter.HasField("recommended" if overview.recommended_json else "best"):
        chosen = parameter.recommended if overview.recommended_json else parameter.best
        axes.axvline(chosen, color=BEST, linewidth=1)


def mark_changes(axes: "Axes", overview: pb.Overview) -> None:
    """A numbered line for each change of the spec, on an axis of evaluations."""
    place = axes.get_xaxis_transform()
    for number, change in enumerate(overview.changes, 1):
        name = "change" if number == 1 else None
        axes.axvline(change.after + 0.5, color="black", linestyle="--", linewidth=0.8, label=name)
        # Of changes that lie too close together for their numbers, the last has its own.
        later = overview.changes[number : number + 1]
        if not later or later[0].after - change.after > _CLOSEST_MARKS * overview.results:
            axes.text(change.after + 0.5, 0.99, f"{number} ", transform=place, ha="right", va="top")
