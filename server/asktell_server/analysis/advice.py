"""Puts advice into an overview's messages and words. This runs in a worker process."""

import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from asktell_proto import codec, pb
from asktell_proto.params import Columns
from asktell_proto.rounding import roughly
from asktell_proto.shortening import shortened
from asktell_server.analysis import words
from asktell_server.analysis.evidence import partial_results, roles_of
from asktell_server.ledger.result_table import ResultTable
from asktell_server.ledger.scoring import Scoring
from asktell_solvers.arrays import Bools, Floats
from asktell_solvers.questions.terms import LEAST_RESULTS
from asktell_solvers.space.mapping import Parameter, Space

# The questions load SciPy, which the server's own process does without.
if TYPE_CHECKING:
    from asktell_solvers.questions.advice import Advice
    from asktell_solvers.questions.committee import Signs
    from asktell_solvers.questions.failures import Region
    from asktell_solvers.questions.outlook import Outlook

_CAUSES = 6
_NAME_LENGTH = 80
_NAMED_CHOICES = 5


@dataclass
class Run:
    """What advice rests on."""

    space: Space
    columns: Columns
    scoring: Scoring
    noisy: bool | None
    """What the user has declared."""
    sample: ResultTable
    """As a `HistorySummary` has it, with its `causes`."""
    causes: list[str]
    is_whole: bool
    """Whether the sample holds every result."""
    best: Floats | None
    """The recommended point, or else the best."""
    own: ResultTable | None
    """What a prediction rests on, if its coarse or stopped results can help."""
    steps: int


@dataclass
class Findings:
    """Parts to merge into an overview and, by their columns, into its parameters."""

    overview: pb.Overview = field(default_factory=pb.Overview)
    parameters: dict[int, pb.ParameterOverview] = field(default_factory=dict)
    seconds: float = 0.0


def findings(run: Run) -> Findings:
    from asktell_solvers.questions.advice import advise

    start, scoring, advice = time.process_time(), run.scoring, None
    regions = _failure_regions(run)
    # A front has no one best point, and its ends often lie on bounds.
    if run.best is not None and not scoring.has_front:
        rows = run.sample.take(run.sample.counts())
        feasible = rows.measurements[:, 1] == 0
        data = rows.x, scoring.losses(rows), feasible, rows.numbers.astype(float), run.best
        hemmed_in = bool(regions or scoring.limits)
        advice = advise(run.space, *data, noisy=run.noisy, hemmed_in=hemmed_in, signs=_signs(run))
    found = Findings() if advice else too_few(scoring, run.sample)
    if advice:
        found.parameters = {c: pb.ParameterOverview(widen=end) for c, end in advice.widen.items()}
    if advice and _shows_effects(scoring):
        _put_effects(found, advice, scoring.sign)
    found.overview.failure_regions.extend(regions)
    found.seconds = time.process_time() - start
    return found


def _signs(run: Run) -> "Signs | None":
    """The same that a prediction of the objective has, so that the two agree."""
    from asktell_solvers.questions.predictor import signs_of

    if not run.own:
        return None
    roles = roles_of(run.scoring)
    columns = [run.scoring.names.index(name) for name in roles]
    partial = partial_results(run.own, run.space, run.steps, columns)
    return signs_of(run.space, partial, list(roles.values()))[0]


def too_few(scoring: Scoring, sample: ResultTable) -> Findings:
    note = f"Importances need {LEAST_RESULTS} results that differ."
    if sample.indirect().any():
        note = (
            f"Importances need {LEAST_RESULTS} whole results that differ. "
            "Coarse, stopped and related ones do not count."
        )
    return Findings(pb.Overview(importance_note=note if _shows_effects(scoring) else ""))


def _shows_effects(scoring: Scoring) -> bool:
    """Of a fit, the standard errors say more."""
    return not (scoring.has_front or scoring.residual_count)


def _put_effects(found: Findings, advice: "Advice", sign: float) -> None:
    source = f"A model of {words.count(advice.results, 'result')}"
    if advice.signs:
        source = f"A model of {advice.results:,} whole results and {advice.signs:,} early or coarse"
        source += " values" if advice.signs > 1 else " value"
    found.overview.importance_note = (
        f"{source} has an R² of {advice.r_squared:.2f} on results that it was not shown."
        if advice.effects
        else f"{source} finds no pattern that is beyond chance, so there are no importances."
    )
    for column, effect in advice.effects.items():
        message = found.parameters.setdefault(column, pb.ParameterOverview())
        mean, margin = sign * effect.means, 1.96 * effect.errors
        bands = {"mean": mean, "low": mean - margin, "high": mean + margin}
        codec.put_arrays(message.effect, x=effect.x, **bands)
        if advice.importances:
            message.importance = advice.importances[column]
            message.leads = column in advice.leaders
    if advice.outlook:
        found.overview.outlook.CopyFrom(_outlook(advice.outlook))


def _outlook(outlook: "Outlook") -> pb.Fact:
    if outlook.pays:
        detail = f"the model expects a point that is better by {roughly(outlook.promise)}"
    else:
        detail = f"as much again would probably gain less than {roughly(outlook.worthwhile)}"
    value = "likely to pay" if outlook.pays else "unlikely to pay"
    return pb.Fact(label="More budget", value=value, detail=detail)


def _failure_regions(run: Run) -> list[pb.FailureRegion]:
    """Of each common cause beside the successes or, if none has any, of all failures together."""
    rows = run.sample.take(~run.sample.related())
    failed, places = rows.failed(), rows.measurements[:, 2]
    counts = np.bincount(places[~np.isnan(places)].astype(int))
    found = []
    for place in (-counts).argsort(stable=True)[:_CAUSES].tolist():
        found += _regions(run, rows.x, failed, places == place, run.causes[place])
    return found if found or len(counts) < 2 else _regions(run, rows.x, failed, failed, "")


def _regions(
    run: Run, x: Floats, failed: Bools, sought: Bools, cause: str
) -> list[pb.FailureRegion]:
    """Where the `sought` failures lie. Other failures play no part in that, but are counted."""
    from asktell_solvers.questions.failures import failure_regions

    found, is_choice = [], np.array([each.kind == "choice" for each in run.space.parameters])
    compared = ~failed | sought
    for region in failure_regions(x[compared], failed[compared], is_choice):
        parameter, inside = run.space.parameters[region.column], region.holds(x)
        choices = [str(run.columns.indexed[region.column][index]) for index in region.choices]
        here, there = (
            f"{failed[rows].sum():,} of {rows.sum():,} {word}"
            + ("" if compared.all() else f" ({sought[rows].sum():,} in this way)")
            for rows, word in ((inside, "failed"), (~inside, "elsewhere"))
        )
        text = f"{_place(parameter, region, choices)}: {here}, against {there}"
        message = pb.FailureRegion(
            cause=cause,
            text=text if run.is_whole else f"{text}, in a sample",
            parameter=parameter.name,
            low=region.low if region.low > -math.inf else None,
            high=region.high if region.high < math.inf else None,
            choices=choices,
        )
        found.append(message)
    return found


def _place(parameter: Parameter, region: "Region", choices: list[str]) -> str:
    name = shortened(parameter.name, _NAME_LENGTH)
    if choices:
        named = [shortened(choice, _NAME_LENGTH) for choice in choices[:_NAMED_CHOICES]]
        more = [words.count(len(choices) - len(named), "other")] * (len(choices) > len(named))
        return f"{name} is {' or '.join(named + more)}"
    edge, side = (region.low, "more") if region.high == math.inf else (region.high, "less")
    if parameter.kind == "int":
        return f"{name} at {edge:.0f} or {side}"
    narrowness = math.log10(max(abs(edge) / (parameter.high - parameter.low), 1))
    return f"{name} at {edge:.{4 + round(narrowness)}g} or {side}"
