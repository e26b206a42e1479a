"""Short answers to what the owner of a run keeps asking."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

from asktell_proto import codec, pb
from asktell_proto.measurements import bounds_in_words, limits_of, margins, objectives_of
from asktell_proto.rounding import roughly
from asktell_proto.shortening import shortened, told_apart
from asktell_server.analysis import words
from asktell_server.analysis.timeline import Timeline
from asktell_solvers.arrays import Floats

_TERMS_NAMED = 6
_LIMITS_NAMED = 6


def goal(spec: pb.SessionSpec, space: pb.Space) -> str:
    def name(text: str) -> str:
        return "the value" if text == "value" else shortened(text, 60)

    aims = [f"{_direction(each)} {name(each.name)}" for each in objectives_of(spec)]
    if spec.residuals.count:
        aims = [f"fit {words.count(spec.residuals.count, 'observation')} by least squares"]
    limits = [f"{name(each.name)} {bounds_in_words(each)}" for each in limits_of(spec)]
    limits += [f"{_sum_of_terms(each)} {bounds_in_words(each)}" for each in space.linear]
    kept = limits[:_LIMITS_NAMED]
    if len(limits) > len(kept):
        kept.append(words.count(len(limits) - len(kept), "more limit"))
    text = words.listed(aims) + (f", with {words.listed(kept)}" if kept else "")
    target = f" The target is {spec.target:.8g}." if spec.HasField("target") else ""
    return f"{text[0].upper()}{text[1:]}.{target}"


def _sum_of_terms(constraint: pb.LinearConstraint) -> str:
    if len(constraint.coefficients) > _TERMS_NAMED:
        return f"a weighted sum of {len(constraint.coefficients):,} parameters"
    terms = [
        f"{'-' if factor < 0 else '+'} {'' if abs(factor) == 1 else f'{abs(factor):.8g} '}"
        + shortened(name, 30)
        for name, factor in sorted(constraint.coefficients.items())
    ]
    return " ".join(terms).removeprefix("+ ")


def _direction(objective: pb.Objective) -> str:
    return "maximize" if objective.maximize else "minimize"


def measurements(spec: pb.SessionSpec, best: Floats | None) -> list[pb.MeasurementOverview]:
    found = [
        pb.MeasurementOverview(name=each.name, demand=_direction(each))
        for each in objectives_of(spec)
    ]
    first_limit = len(found)
    limits = limits_of(spec)
    found += [pb.MeasurementOverview(name=it.name, demand=bounds_in_words(it)) for it in limits]
    if best is not None:
        for message, measured in zip(found, best.tolist(), strict=True):
            message.best = measured
        inside = margins(limits, {each.name: each.best for each in found})
        for message in found[first_limit:]:
            message.margin = inside[message.name]
    return found


def answers(
    overview: pb.Overview,
    summary: pb.Session,
    timeline: Timeline,
    advice: pb.Recommendation | None,
) -> list[pb.Fact]:
    facts = [_front(overview) if overview.HasField("front") else _best(overview, summary)]
    if advice:
        detail = f"± {roughly(advice.standard_error)}, allowing for noise"
        facts.insert(0, pb.Fact(label="Recommended", value=f"{advice.estimate:.6g}", detail=detail))
    return [
        *facts,
        _evaluations(overview, summary.counters),
        _time(overview.headline, summary),
        _evaluators(overview.headline, timeline, summary.counters),
        *_what_matters(overview),
        *([overview.outlook] if overview.HasField("outlook") else []),
    ]


def _best(overview: pb.Overview, summary: pb.Session) -> pb.Fact:
    goal = "Highest" if overview.maximize else "Lowest"
    name = words.objective(overview.measurements[0].name, summary.spec.residuals.count)
    name = shortened(name, 30)
    label = f"{goal} observed" if summary.spec.noisy else goal
    if name != "value" or not summary.spec.noisy:
        label += f" {name}"
    nothing = "none" if summary.stop_reason else "none yet"
    fact = pb.Fact(label=label, value=overview.headline.best or nothing)
    if overview.improvements.numbers and summary.stop_reason:
        number = overview.improvements.numbers[-1]
        fact.detail = f"found in result {number:,.0f} of {overview.results:,}"
    elif overview.improvements.numbers:
        fact.detail = _trend(overview)
    elif summary.HasField("best"):
        fact.detail = _nearest_miss(overview)
    return fact


def _front(overview: pb.Overview) -> pb.Fact:
    front, growth = overview.front, overview.front.growth
    if not front.size:
        value = overview.headline.best or "none yet"
        return pb.Fact(label="Front", value=value, detail=_nearest_miss(overview))
    fact = pb.Fact(label="Front", value=words.count(front.size, "design"))
    if growth.numbers and (quarter := overview.results // 4):
        before = bisect_right(growth.numbers, overview.results - quarter)
        gain, last = 1 - [0.0, *growth.values][before], words.count(quarter, "evaluation")
        share = f"{gain:.0%}" if gain >= 0.01 else "under 1%"
        fact.detail = f"{share} of its hypervolume came in the last {last}"
    return fact


def _nearest_miss(overview: pb.Overview) -> str:
    broken = [
        f"{shortened(each.name, 30)} by {-each.margin:.6g}"
        for each in overview.measurements
        if each.margin < 0
    ]
    more = [words.count(len(broken) - 2, "more limit")] if len(broken) > 2 else []
    return f"the nearest one misses {words.listed(broken[:2] + more)}" if broken else ""


def _trend(overview: pb.Overview) -> str:
    """With the size of the gain, since a converged run still improves in its last digits."""
    records = overview.improvements
    since, quarter = overview.results - int(records.numbers[-1]), overview.results // 4
    if since >= max(quarter, 1):
        lasted = words.duration(overview.seconds - records.seconds[-1])
        return f"no gain in {words.count(since, 'evaluation')}, for {lasted}"
    before = bisect_right(records.numbers, overview.results - quarter) - 1
    if before < 0 or not quarter:
        return f"found in result {records.numbers[-1]:,.0f}"
    gain = roughly(abs(records.values[-1] - records.values[before]))
    return f"improved by {gain} in the last {words.count(quarter, 'evaluation')}"


def _evaluations(overview: pb.Overview, counters: pb.Counters) -> pb.Fact:
    others = {
        "ran in all": counters.evaluations if counters.spent != counters.evaluations else 0,
        "to be handed out again": counters.returned,
        "failed": counters.failed - counters.added_failed,
        "lost": counters.lost,
        "more added": counters.added - counters.related,
        "stopped early": counters.stopped,
        "more of related runs": counters.related,
        "more retried or retracted": overview.results - counters.evaluations - counters.added,
    }
    progress = overview.headline.progress
    unit = "counted as whole ones; " if others["ran in all"] else ""
    return pb.Fact(label="Evaluations", value=progress, detail=unit + words.tally(others))


def _time(line: pb.Headline, summary: pb.Session) -> pb.Fact:
    elapsed = words.duration(codec.from_duration(summary.elapsed))
    pace = f"at {line.rate}" if line.rate else ""
    if line.time_left:
        return pb.Fact(label="Time left", value=line.time_left, detail=f"after {elapsed} {pace}")
    return pb.Fact(label="Took" if summary.stop_reason else "Elapsed", value=elapsed, detail=pace)


def _evaluators(line: pb.Headline, timeline: Timeline, counters: pb.Counters) -> pb.Fact:
    """It counts candidates first, as one evaluator may have many workers."""
    states = Counter(timeline.states.values())
    expired = f"{words.count(counters.expired, 'lease')} expired" if counters.expired else ""
    if line.state == "finished" and not states["working"]:
        return pb.Fact(label="Evaluators", value=f"{states.total():,} took part", detail=expired)
    held, silences = counters.pending - counters.returned, timeline.worrying_silences()
    parts = [
        f"by {words.count(states['working'], 'evaluator')}" if held else "",
        silences and f"{len(silences):,} not heard of for {words.duration(min(silences))}",
        words.tally({"idle": states["idle"], "silent": states["silent"]}),
        expired,
    ]
    return pb.Fact(
        label="Being evaluated",
        value=words.count(held, "candidate") if held else "nothing",
        detail=", ".join(part for part in parts if part),
    )


def _what_matters(overview: pb.Overview) -> list[pb.Fact]:
    ranked = sorted(overview.parameters, key=lambda parameter: -parameter.importance)
    if not ranked[0].importance:
        return []
    value, detail = "no clear leader", "the shares are too close or too uncertain"
    if leaders := [parameter for parameter in ranked if parameter.leads]:
        names = told_apart([parameter.name for parameter in ranked], 80)
        value = ", ".join(name for name, each in zip(names, ranked, strict=True) if each.leads)
        detail = f"{sum(parameter.importance for parameter in leaders):.0%} of the importance"
    return [pb.Fact(label="Matters most", value=value, detail=detail)]


def solver(summary: pb.Session, notes: Iterable[str]) -> list[pb.Fact]:
    spec = summary.spec
    doing = codec.from_scalars(summary.solver_status)
    chosen = doing.pop("solver", None)
    if summary.stop_reason:
        doing.pop("phase", None)
    entries = [
        ("solver", f"{spec.solver}: {chosen}" if chosen else spec.solver),
        *((name, value) for name, value in doing.items() if value != 0 or name == "restart"),
        *codec.from_scalars(spec.options).items(),
        ("seed", str(spec.seed)),
    ]
    if outside := summary.counters.samples - summary.counters.evaluations:
        entries.append(("samples outside the box", outside))
    entries += [("note", note) for note in notes]
    return [pb.Fact(label=name.replace("_", " "), value=_text(value)) for name, value in entries]


def _text(value: codec.Value) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int else shortened(str(value), 200)
