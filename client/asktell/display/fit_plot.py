"""A fit in a Matplotlib figure: observations and simulation, residuals, and standard errors."""

from typing import TYPE_CHECKING, Any

import numpy as np

from asktell.display.plot_style import FAINT, LINE, label, legend_below, paragraph, short_names
from asktell_proto import codec, pb
from asktell_proto.rounding import roughly

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_NAMED_SERIES = 10
_PARAMETERS = 12
_NOTES = 4
_WIDTH = 44  # in characters


def draw_fit(part: "SubFigure", overview: pb.Overview) -> None:
    fit = overview.fit
    sides: Any = part.subfigures(1, 2, width_ratios=[5, 3])
    curves, words = sides
    panels = curves.subplots(2, sharex=True, height_ratios=[2, 1]) if fit.observed else None
    upper, lower = (None, curves.subplots()) if panels is None else panels
    x, residuals, series = codec.floats(fit.abscissa), codec.floats(fit.residuals), fit.series[:]
    for index in sorted(set(series)):
        rows, color = np.equal(series, index), f"C{index}" if fit.series_names else LINE
        size = 3.5 if len(x) < 200 else 1.5
        lower.plot(x[rows], residuals[rows], "o", color=color, markersize=size, label="residual")
        if upper:
            _draw_series(upper, fit, index, color, size)
    lower.axhline(0, color=FAINT, linewidth=1, zorder=0)
    lower.set_xlabel(label(fit.abscissa_name, 60))
    lower.set_ylabel("residual /\nuncertainty" if fit.uncertainties else "residual")
    if upper:
        upper.set_ylabel(label(fit.observed_name or "observed", 34))
        if len(fit.series_names) <= _NAMED_SERIES:
            legend_below(upper, 3)
    some = f"; the most telling {len(x):,} of {fit.count:,}" if len(x) < fit.count else ""
    title = "observed (dots) and simulated (line)" if upper else "residuals of the best result"
    (upper or lower).set_title(title + some, loc="left", fontsize=11)
    words.text(0.03, 0.98, _findings(overview), va="top", fontsize=9, linespacing=1.4)


def _draw_series(axes: "Axes", fit: pb.FitOverview, index: int, color: str, size: float) -> None:
    rows = np.equal(fit.series, index)
    x, observed = codec.floats(fit.abscissa)[rows], codec.floats(fit.observed)[rows]
    errors = codec.floats(fit.uncertainties)[rows] if fit.uncertainties and size > 2 else None
    axes.errorbar(x, observed, errors, fmt="o", color=color, markersize=size, lw=0.8, alpha=0.5)
    name = label(fit.series_names[index]) if fit.series_names else "simulated"
    axes.plot(x, codec.floats(fit.simulated)[rows], "-" if len(x) > 1 else "_", c=color, label=name)


def _findings(overview: pb.Overview) -> str:
    def name(full: str, length: int = 20) -> str:
        return label(short_names(overview, length).get(full, full), length)

    lines = [
        f"{name(each.name)} = {label(each.best_text)}"
        + (f" ± {roughly(each.standard_error)}" if each.HasField("standard_error") else "")
        + (" (not determined)" if each.undetermined else "")
        for each in overview.parameters[:_PARAMETERS]
    ]
    if overview.dimension > len(lines):
        lines.append(f"and {overview.dimension - len(lines):,} more")
    pairs = [
        f"{pair.value:+.3f}  {name(pair.first, 16)} and {name(pair.second, 16)}"
        for pair in overview.fit.correlations[:3]
    ]
    notes = [paragraph(note, _WIDTH) for note in overview.fit.notes[:_NOTES]]
    blocks = [lines, pairs and ["Correlations", *pairs], notes]
    return "\n\n".join("\n".join(block) for block in blocks if block)
