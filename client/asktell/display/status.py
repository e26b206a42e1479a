"""A session's status, for people."""

import math
from datetime import timedelta
from typing import TYPE_CHECKING

from asktell_proto import ids
from asktell_proto.rounding import roughly

if TYPE_CHECKING:
    from asktell.records import Curve, Evaluation, StatusFields

_DESIGNS = 20
_PARAMETERS = 6
_CHANGES = 5
_STEPS = 5
_MINUTE = "%Y-%m-%d %H:%M"

AS_OBSERVED = "The values are as observed: under noise, some designs are on the front by luck."


def status_rows(status: "StatusFields") -> list[tuple[str, str]]:
    settings = {**status.options, "seed": status.seed}
    rows = [
        ("session", status.name),
        ("state", _state(status)),
        ("solver", f"{status.solver} ({_pairs(settings)})"),
        _doing(status),
        ("evaluations", _counters(status)),
        ("elapsed", _elapsed(status)),
    ]
    if advice := status.recommendation:
        estimate = f"{advice.estimate:.6g} ± {roughly(advice.standard_error)} (allowing for noise)"
        rows += [("recommended", estimate), *_point(advice.evaluation, status, {})]
    if best := status.best:
        rows += [("best", _headline(best, status)), *_point(best, status, _errors(status))]
    elif status.evaluations + status.added > status.failed:
        rows.append(("best", "none yet: no whole result of this run lies in its space"))
    if found := status.uncertainty:
        pairs = [f"{first} and {second} {value:+.3f}" for first, second, value in found.strongest]
        rows += [("correlations", ", ".join(pairs)), *(("note", note) for note in found.notes)]
    if outside := status.better_outside:
        rows.append(("note", better_outside_in_words(outside)))
    rows += [("note", note) for note in status.notes] + _changes(status)
    return [row for row in rows if row[1]]


def amount(spent: float) -> str:
    """A number of evaluations, which need not be whole."""
    return f"{spent:,.2f}".rstrip("0").rstrip(".")


def _headline(best: "Evaluation", status: "StatusFields") -> str:
    if not best.feasible:
        return "nothing is feasible; this is the nearest miss"
    if len(status.objectives) > 1:
        return f"a balanced point of the front, which has {status.front_size:,}"
    if len(best.residuals):
        return f"{best.value!r} (the sum of squares of {len(best.residuals):,} residuals)"
    return f"{best.value!r} ({'highest' if status.maximize else 'lowest'} observed)"


def _changes(status: "StatusFields") -> list[tuple[str, str]]:
    earlier = len(status.changes) - _CHANGES
    rows = [("changed", f"{earlier:,} times before these; --json has all")] if earlier > 0 else []
    for change in status.changes[-_CHANGES:]:
        when = f"{change.time.astimezone():{_MINUTE}}, after {change.after:,} results"
        rows.append(("changed", f"{when}: {' '.join(change.sentences)}"))
    return rows


def front_table(status: "StatusFields") -> tuple[str, list[list[str]]]:
    """A caption, and rows under a header. Both are empty unless there is a front."""
    if not (front := status.front) or not (best := status.best):
        return "", []
    balanced = next((row for row, each in enumerate(front) if each.id == best.id), 0)
    rows = evenly(len(front), _DESIGNS, balanced)
    shown = [front[row] for row in rows]
    names = list(dict.fromkeys(name for each in shown for name in each.params))
    caption = "The front: no other feasible result beats one of these in every objective."
    if len(shown) < len(front):
        caption = f"{len(shown)} of the {len(front):,} designs on the front, spread over it."
    if len(shown) < len(front) or len(names) > _PARAMETERS:
        caption += " `asktell export --front` writes it in full."
    names = names[:_PARAMETERS]
    header = ["id", *(f"{name} ({goal})" for name, goal in status.objectives.items()), *names, ""]
    return f"{caption}\n{AS_OBSERVED}", [header] + [
        [
            ids.to_text(each.id),
            *map(_cell, [*each.value, *(each.params.get(name, "") for name in names)]),
            "balanced" if each.id == best.id else "",
        ]
        for each in shown
    ]


def evenly(total: int, count: int, wanted: int) -> list[int]:
    """At most `count` rows from the first to the last, with `wanted` among them."""
    if total <= count:
        return list(range(total))
    rows = [round(place * (total - 1) / (count - 1)) for place in range(count)]
    if wanted not in rows:
        rows[min(range(1, count - 1), key=lambda place: abs(rows[place] - wanted))] = wanted
    return sorted(rows)


def _cell(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _errors(status: "StatusFields") -> dict[str, str]:
    """What follows the value of a fitted parameter."""
    if not (found := status.uncertainty) or not status.best:
        return {}
    errors = found.standard_errors
    pairs = (
        errors.items()
        if isinstance(errors, dict)
        else zip(status.best.params, errors, strict=False)
    )
    texts = {name: f" ± {roughly(error)}" for name, error in pairs if not math.isnan(error)}
    return texts | {name: f"{texts.get(name, '')} (not determined)" for name in found.undetermined}


def better_outside_in_words(outside: "Evaluation") -> str:
    which = f"{ids.to_text(outside.id)} has {outside.value!r}"
    return f"{which}, which is better but does not count: {outside.remark}."


def _state(status: "StatusFields") -> str:
    if status.finished:
        return f"finished: {status.message}"
    return "idle: nothing is being evaluated" if status.state == "idle" else "running"


def _elapsed(status: "StatusFields") -> str:
    """The clock stands still while no server runs, as it does between experiments by hand."""
    seconds = timedelta(seconds=round(status.elapsed))
    return f"{seconds} of running time since {status.created.astimezone():{_MINUTE}}"


def _counters(status: "StatusFields") -> str:
    told = amount(status.spent) + (f" of {status.budget:,}" if status.budget else "")
    if status.spent != status.evaluations:
        told += f" spent on {status.evaluations:,} evaluations"
    added = f"added ({status.added_failed:,} as failures)" if status.added_failed else "added"
    others = {
        "failed": status.failed - status.added_failed,
        "stopped early": status.stopped,
        added: status.added - status.related,
        "from related runs": status.related,
        "pending": status.pending - status.returned,
        "to be handed out again": status.returned,
        "lost": status.lost,
        "leases expired": status.expired,
        "samples outside the box": status.samples - status.evaluations,
    }
    return ", ".join([told, *(f"{count:,} {name}" for name, count in others.items() if count)])


def _point(
    evaluation: "Evaluation", status: "StatusFields", errors: dict[str, str]
) -> list[tuple[str, str]]:
    roles = {name: f"{goal}imized" for name, goal in status.objectives.items()}
    for name, limit in status.limits.items():
        if (margin := evaluation.margins.get(name)) is not None:
            limit += f": {margin:.4g} to spare" if margin >= 0 else f": missed by {-margin:.4g}"
        roles[name] = f"{roles[name]}, {limit}" if name in roles else limit
    measured = {} if list(roles) == ["value"] else evaluation.measurements
    return [
        *(
            (f"  {name}", repr(value) + errors.get(name, ""))
            for name, value in evaluation.params.items()
        ),
        *((f"  {name}", f"{number!r} ({roles[name]})") for name, number in measured.items()),
        ("  (curve)", _curve(evaluation.curve) if evaluation.curve else ""),
        ("  (id)", ids.to_text(evaluation.id)),
        ("  (info)", _pairs(evaluation.info)),
        ("  (remark)", evaluation.remark and f"it counts although {evaluation.remark}"),
    ]


def _curve(curve: "Curve") -> str:
    """Of the first objective, at a few of its steps."""
    steps, values = curve.steps.tolist(), next(iter(curve.measurements.values())).tolist()
    rows = evenly(len(steps), _STEPS, 0)
    return ", ".join(f"step {steps[row]}: {values[row]:.4g}" for row in rows)


def _doing(status: "StatusFields") -> tuple[str, str]:
    """The solver's phase, which is in words, and then its figures."""
    facts = status.solver_status
    figures = _pairs({name: facts[name] for name in sorted(facts) if name != "phase"})
    if status.finished:
        return "at the end", figures
    return "doing", "; ".join(filter(None, [str(facts.get("phase", "")), figures]))


def _pairs(values: "dict[str, float | int | str | None]") -> str:
    return ", ".join(
        f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in values.items()
    )
