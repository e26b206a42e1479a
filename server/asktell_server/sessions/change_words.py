"""A change of a session's spec in plain sentences: what changed, and what became of the results."""

from collections.abc import Iterator, Mapping

from asktell_proto import codec, pb
from asktell_proto.measurements import bounds_in_words, limits_of
from asktell_proto.shortening import shortened
from asktell_server.ledger.result_table import ResultTable
from asktell_server.ledger.scoring import Best, Scoring
from asktell_server.ledger.state import LedgerState
from asktell_server.sessions import spec_words
from asktell_server.sessions.conversion import Conversion
from asktell_solvers.space.parameters import show

_MOST_SENTENCES = 12
_SENTENCE_LENGTH = 250


class Effect:
    """What a change does to the results."""

    def __init__(self, scoring: Scoring) -> None:
        self.scoring = scoring
        self.best = Best()
        self.results = self.left = self.entered = self.lacking = 0
        self.given_up = 0  # candidates that were returned or queued

    def note(self, before: ResultTable, after: ResultTable) -> None:
        self.results += len(after)
        self.left += int((before.counts() & (after.outside() | after.coarse())).sum())
        self.entered += int((after.counts() & ~before.counts()).sum())
        lacking = after.incomplete() & ~before.incomplete()
        self.lacking += int(lacking.sum())
        self.best.consider(after.take(after.counts()), self.scoring)


def of_specs(conversion: Conversion, renamed: Mapping[str, str]) -> list[str]:
    old, new = conversion.old.message, conversion.new.message
    sentences = [
        *_parameters(conversion),
        *_measurements(conversion, renamed),
        *_settings(old, new),
    ]
    if len(sentences) > _MOST_SENTENCES:
        more = len(sentences) - _MOST_SENTENCES + 1
        sentences[-more:] = [f"There are {more} more changes."]
    return [shortened(each, _SENTENCE_LENGTH) for each in sentences or ["The spec was restated."]]


def _parameters(conversion: Conversion) -> Iterator[str]:
    old, new = (
        dict(zip(spec.columns.names, spec.message.space.parameters, strict=True))
        for spec in (conversion.old, conversion.new)
    )
    for name, parameter in new.items():
        words = _values(parameter)
        if name not in old:
            earlier = (
                f"; it was {_value(conversion.fill[name])} before"
                if name in conversion.fill
                else ""
            )
            yield f"{name} is a new parameter, and {words}{earlier}."
        elif words != _values(old[name]):
            yield f"{name} {words}; before, it {_values(old[name], past=True)}."
    for name in conversion.removed_parameters:
        yield f"{name} is no longer a parameter; the results keep it as a side output."
    if [name for name in old if name in new] != [name for name in new if name in old]:
        yield f"The parameters are now in the order {', '.join(new)}."


def _values(parameter: pb.Parameter, past: bool = False) -> str:
    span = parameter.real if parameter.HasField("real") else parameter.integer
    only = None
    if parameter.WhichOneof("kind") in ("real", "integer") and span.low == span.high:
        only = show(span.low)
    elif len(parameter.choice.values) == 1:
        only = _value(codec.from_scalar(parameter.choice.values[0]))
    if only is None:
        return f"{'took' if past else 'takes'} {spec_words.parameter(parameter)}"
    return f"{'was' if past else 'is'} fixed at {only}{spec_words.condition(parameter)}"


def _value(value: codec.Value) -> str:
    return show(value) if isinstance(value, float) else repr(value)


def _measurements(conversion: Conversion, renamed: Mapping[str, str]) -> Iterator[str]:
    old, new = conversion.old.message, conversion.new.message
    for name in renamed:
        yield f"The value is now called {name!r}."
    if (goals := spec_words.goals(new)) != (were := spec_words.goals(old)):
        yield f"The goal is to {goals}; before, it was to {were}."
    before, after = (
        {it.name: bounds_in_words(it) for it in limits_of(spec)} for spec in (old, new)
    )
    for name, bounds in after.items():
        if name not in before:
            yield f"{name} must now be {bounds}."
        elif bounds != before[name]:
            yield f"{name} must be {bounds}; before, it had to be {before[name]}."
    yield from (f"{name} no longer has a limit." for name in before if name not in after)
    for name in conversion.new_measurements:
        otherwise = (
            f", or else is {_value(conversion.fill[name])}" if name in conversion.fill else ""
        )
        yield f"In earlier results, {name} is read from the side output of that name{otherwise}."


def _settings(old: pb.SessionSpec, new: pb.SessionSpec) -> Iterator[str]:
    if (linear := spec_words.linear(new.space.linear)) != spec_words.linear(old.space.linear):
        yield f"The linear constraints are now: {linear}."
    if (solver := _solver(new)) != _solver(old):
        yield f"The solver is {solver}; before, it was {_solver(old)}."
    if (old.HasField("noisy"), old.noisy) != (new.HasField("noisy"), new.noisy):
        yield f"The values are now taken to be {'noisy' if new.noisy else 'exact'}."
    if old.steps != new.steps:
        yield f"An evaluation now has {new.steps} steps, and may be stopped early."
    if old.HasField("target") and not new.HasField("target"):
        yield f"The target of {show(old.target)} was for the old goal, and no longer holds."


def _solver(spec: pb.SessionSpec) -> str:
    options = codec.from_scalars(spec.options).items()
    listed = ", ".join(f"{name}={_value(value)}" for name, value in options)
    return f"{spec.solver} with {listed}" if listed else spec.solver


def of_results(state: LedgerState, effect: Effect) -> list[str]:
    """`state` is the one before the change."""
    sentences = []
    if effect.results:
        kept = "The one result is" if effect.results == 1 else f"All {effect.results:,} results are"
        sentences.append(f"{kept} kept.")
    for count, of_one, of_several in (
        (effect.left, "lies outside what is searched now", "lie outside what is searched now"),
        (effect.lacking, "lacks a new measurement", "lack a new measurement"),
    ):
        if count:
            words = of_one if count == 1 else of_several
            sentences.append(f"{count:,} {words}, and so cannot be the best.")
    if effect.entered:
        sentences.append(f"{effect.entered:,} that could not be the best before can be so now.")
    if effect.results and not effect.scoring.has_front:
        sentences.append(_best(state.best, effect.best, effect.scoring.names[0]))
    if held := len(state.candidates.held):
        words = "is kept at its own point" if held == 1 else "are kept at their own points"
        sentences.append(f"{held:,} in flight {words}.")
    if count := effect.given_up:
        words = (
            "point is no longer searched, and is"
            if count == 1
            else "points are no longer searched, and are"
        )
        sentences.append(f"{count:,} waiting {words} given up.")
    return sentences


def _best(old: Best, new: Best, name: str) -> str:
    if not (new.result and new.feasible):
        return "No result is feasible now." if new.result else "There is no best result yet."
    same = old.result and old.feasible and old.result.ids[0] == new.result.ids[0]
    which = "The best result stays the same" if same else "The best result is now another"
    return f"{which}, with {name} {new.result.values[0]:.6g}."
