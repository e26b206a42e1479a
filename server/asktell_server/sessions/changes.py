"""Works out what a new spec would do to a running session, and refuses what cannot be done."""

from collections.abc import Iterable

import numpy as np

from asktell_proto import codec, pb
from asktell_proto.measurements import limits_of
from asktell_proto.params import Columns, choice_index
from asktell_server import limits
from asktell_server.errors import FailedPrecondition, InvalidArgument
from asktell_server.ledger import events
from asktell_server.ledger.result_table import Notes, Placement, only
from asktell_server.ledger.revisions import Altered
from asktell_server.ledger.state import LedgerState
from asktell_server.sessions import change_words, scoring_spec
from asktell_server.sessions.conversion import Conversion, number_for
from asktell_server.sessions.live_session import Session
from asktell_server.sessions.space_spec import without_former_values
from asktell_server.sessions.spec import CompiledSpec
from asktell_solvers.arrays import Bools, Floats, Ints


def merged(own: pb.SessionSpec, given: pb.SessionSpec) -> pb.SessionSpec:
    """The session's spec, with those parts of the given one that can be changed."""
    _check_fixed_parts(own, given)
    spec = pb.SessionSpec()
    spec.CopyFrom(own)
    if (space := without_former_values(given.space)) != without_former_values(own.space):
        spec.space.CopyFrom(space)
        spec.ClearField("start")
    _merge_scoring(spec, given)
    if given.solver or given.options:
        spec.solver = given.solver or own.solver
        spec.ClearField("options")
        spec.MergeFrom(pb.SessionSpec(options=given.options))
    if given.HasField("noisy"):
        spec.noisy = given.noisy
    spec.steps = given.steps or own.steps
    return spec


def _check_fixed_parts(own: pb.SessionSpec, given: pb.SessionSpec) -> None:
    if own.steps and given.steps not in (0, own.steps):
        raise FailedPrecondition(
            f"steps: the results so far are those after {own.steps} steps, so that cannot change; "
            "start a new run, and give it this one as a related run"
        )
    same_observations = not given.residuals.observed or given.residuals == own.residuals
    if given.residuals.count != own.residuals.count or not same_observations:
        raise FailedPrecondition("residuals: those of a run cannot be changed; start a new run")


def _merge_scoring(spec: pb.SessionSpec, given: pb.SessionSpec) -> None:
    """Limits that stay keep their order, as clients take that from the session."""
    places = {each.name: place for place, each in enumerate(limits_of(spec))}
    roles = pb.SessionSpec(residuals=given.residuals if given.HasField("residuals") else None)
    # A spec that was read and edited still has the short form that the server filled in.
    old = scoring_spec.compile_scoring(spec)
    named = given.limits or (given.objectives and not scoring_spec.has_plain_limits(old))
    roles.maximize = given.maximize and not given.objectives
    roles.constraints = 0 if named else given.constraints
    roles.objectives.extend(given.objectives)
    roles.limits.extend(sorted(given.limits, key=lambda each: places.get(each.name, len(places))))
    scoring = scoring_spec.compile_scoring(roles)
    if scoring.has_front or scoring.objectives[0] != old.objectives[0]:
        spec.ClearField("target")
    spec.ClearField("objectives")
    spec.ClearField("limits")
    scoring_spec.write_scoring(scoring, spec)


async def plan(
    session: Session,
    old: CompiledSpec,
    new: CompiledSpec,
    fill: dict[str, codec.Value],
    other_objective: bool,
) -> tuple[events.Changed, Conversion]:
    """Completes `new`, and changes nothing else. `other_objective` is about the spec's text."""
    state = session.state
    if not state.history.chunk_store.complete:
        raise FailedPrecondition("spec: this ephemeral session has thinned its history")
    limits.at_most("spec: the number of changes", len(state.revisions) + 1, limits.CHANGES)
    outputs = await _side_outputs(session, {*new.columns.names, *new.first_scoring.names})
    await _keep_former_values(session, old, new, fill, outputs)
    _check_fill(new, fill)
    first, renamed = new.first_scoring.names[0], {}
    unheard_of = first not in (*outputs, *fill, *old.first_scoring.names)
    if old.first_scoring.names[0] == "value" not in new.first_scoring.names and unheard_of:
        renamed[first] = "value"
    conversion = Conversion(old, new, fill, renamed)
    if new.first_scoring.residual_count and not conversion.keeps_first_objective:
        raise FailedPrecondition("objectives: that of a fit is the sum of its squared residuals")
    effect = await _rehearse(session, conversion)
    sentences = change_words.of_specs(conversion, renamed) + change_words.of_results(state, effect)
    altered = _altered(conversion) | (Altered.WORK if other_objective else 0)
    before, after = _stored(old.message), _stored(new.message)
    limits.at_most("spec: the size in bytes", len(after), limits.SPEC_BYTES)
    return events.Changed(before, after, fill, renamed, int(altered), sentences), conversion


def _stored(spec: pb.SessionSpec) -> bytes:
    """The same whether or not the session has been saved, as its id depends on these bytes."""
    copy = pb.SessionSpec()
    copy.CopyFrom(spec)
    copy.ephemeral = False
    return copy.SerializeToString(deterministic=True)


def _altered(conversion: Conversion) -> Altered:
    def spelling(columns: Columns) -> str:  # as text, which tells 1 from True
        return repr(
            [columns.named, columns.names, columns.kinds, columns.indexed, columns.conditional]
        )

    old, new, altered = conversion.old, conversion.new, Altered(0)
    if spelling(old.columns) != spelling(new.columns):
        altered |= Altered.POINTS
    before, after = old.first_scoring, new.first_scoring
    if (before.objectives, before.limits) != (after.objectives, after.limits):
        altered |= Altered.SCORING
    # A program may have the value of a fixed parameter built in.
    fixed = zip(old.columns.fixed, new.columns.fixed, strict=False)
    freed = any(was is not None and was != is_now for was, is_now in fixed)
    if freed or conversion.new_measurements or old.message.steps != new.message.steps:
        altered |= Altered.WORK
    return altered


async def _side_outputs(session: Session, names: set[str]) -> dict[str, list[codec.Value]]:
    """The distinct values of those with these names."""
    found: dict[str, dict[tuple[bool, codec.Value], None]] = {}

    def note(notes: Notes) -> None:
        for _, info in notes.values():
            for name in names.intersection(info):
                found.setdefault(name, {})[isinstance(info[name], bool), info[name]] = None

    async for chunk in session.chunks():
        note(chunk.notes)
    note(session.state.candidates.outputs)
    return {name: [value for _, value in values] for name, values in found.items()}


async def _keep_former_values(
    session: Session,
    old: CompiledSpec,
    new: CompiledSpec,
    fill: dict[str, codec.Value],
    outputs: dict[str, list[codec.Value]],
) -> None:
    """Give each value that a parameter has had a place in the new spec."""
    columns, places = new.columns, {name: at for at, name in enumerate(old.columns.names)}
    for column, name in enumerate(columns.names):
        place, parameter = places.get(name), new.message.space.parameters[column]
        if not columns.choices[column]:
            _check_are_numbers(columns, column, [] if place is None else old.columns.indexed[place])
            continue
        if place is None:
            had = outputs.get(name, [])
        else:
            had = old.columns.indexed[place] or await _numbers_in(session, place)
        if name in fill and (place is None or old.columns.conditional[place]):
            had = [*had, fill[name]]
        former: list[codec.Value] = []
        for value in had:
            if value == value and choice_index([*columns.choices[column], *former], value) is None:
                former.append(value)
            if len(former) > limits.FORMER_VALUES:
                raise FailedPrecondition(
                    f"parameter {name}: it has had over {limits.FORMER_VALUES} other values, "
                    "too many for a choice; give it a range or a step"
                )
        if former and column == columns.fidelity:
            raise FailedPrecondition(
                f"parameter {name}: it has been {former[0]!r}; keep that level"
            )
        del parameter.former_values[:]
        parameter.former_values.extend(map(codec.to_scalar, former))
    new.columns = Columns(new.message.space)


async def _numbers_in(session: Session, column: int) -> list[codec.Value]:
    candidates, points = session.state.candidates, [chunk.x async for chunk in session.chunks()]
    if ids := candidates.handed_out():
        points.append(candidates.points(ids))
    numbers: list[codec.Value] = np.unique(
        np.concatenate([[], *(x[:, column] for x in points)])
    ).tolist()
    return numbers


def _check_are_numbers(columns: Columns, column: int, values: Iterable[codec.Value]) -> None:
    for value in values:
        if np.isnan(number_for(columns, column, value)):
            raise FailedPrecondition(
                f"parameter {columns.names[column]}: it has had the choice {value!r}, "
                "which is not a number; keep it a choice"
            )


def _check_fill(new: CompiledSpec, fill: dict[str, codec.Value]) -> None:
    columns = new.columns
    numbers = {
        name for name, choices in zip(columns.names, columns.choices, strict=True) if not choices
    }
    for name in numbers.union(new.first_scoring.names).intersection(fill):
        value = fill[name]
        if isinstance(value, bool | str | None) or not np.isfinite(value):
            raise InvalidArgument(f"fill: {name} must be a finite number, not {value!r:.100}")


async def _rehearse(session: Session, conversion: Conversion) -> change_words.Effect:
    """Convert all that the session has, to see that it can be done and what comes of it."""
    effect, removed = change_words.Effect(conversion.scoring), _Removed(conversion)
    state = session.state
    switched_off = _RemovedEarlier(state, conversion)
    async for chunk in session.chunks():
        converted = conversion.results(chunk)
        _check_known(conversion, converted.x)
        if (converted.valueless() & ~chunk.valueless()).any():
            raise FailedPrecondition(
                "objectives: not every result has a measurement or side output "
                f"{conversion.scoring.names[0]!r}, which the first objective needs. "
                "List it second, or say in fill what it was"
            )
        own = ~converted.related()
        removed.note(chunk.x[own], converted.outside()[own])
        inside = own & ~converted.outside()
        switched_off.note(chunk.ids[inside], chunk.outside()[inside], converted.notes)
        effect.note(chunk, converted)
    if ids := state.candidates.handed_out():
        x, outputs = state.candidates.points(ids), dict(state.candidates.outputs)
        _check_known(conversion, converted_x := conversion.points(x, ids, outputs))
        outside = conversion.place(converted_x) & Placement.OUTSIDE != 0
        removed.note(x, outside)
        was_outside = state.place(x) & Placement.OUTSIDE != 0
        switched_off.note(np.array(ids)[~outside], was_outside[~outside], outputs)
    if wanted := [
        *state.candidates.returned,
        *state.candidates.queued.intersection(state.candidates.fresh),
    ]:
        x, outputs = state.candidates.points(wanted), dict(state.candidates.outputs)
        placements = conversion.place(conversion.points(x, wanted, outputs))
        effect.given_up = int(np.count_nonzero(placements & (Placement.NEAR | Placement.OUTSIDE)))
    return effect


def _check_known(conversion: Conversion, x: Floats) -> None:
    for column in np.flatnonzero(conversion.new.space.missing(x).any(axis=0)).tolist():
        name = conversion.new.columns.names[column]
        raise InvalidArgument(f"fill: say what {name} was in the evaluations so far")


class _Removed:
    """The values of removed parameters. Results that differ in one could not be compared."""

    def __init__(self, conversion: Conversion) -> None:
        self._columns = conversion.removed_parameters
        self._conditional = conversion.old.columns.conditional
        fixed = conversion.old.columns.at_last_level().fixed  # or coarse results would be whole
        self._values = {name: {fixed[column]} - {None} for name, column in self._columns.items()}

    def note(self, x: Floats, outside: Bools) -> None:
        """Points outside may come back. Yet a parameter may go together with the choice that
        switches it on, and `_RemovedEarlier` then guards their return."""
        for name, column in self._columns.items():
            values = x[~outside, column] if self._conditional[column] else x[:, column]
            self._values[name].update(np.unique(values[~np.isnan(values)])[:2].tolist())
            if len(self._values[name]) > 1:
                raise FailedPrecondition(
                    f"parameter {name}: it has had several values, so it cannot be removed; "
                    "fix it at the one that it is to have"
                )


class _RemovedEarlier:
    """The values of conditional parameters that earlier changes have turned into side outputs.
    Results that differ in one may not come back into the space without it."""

    def __init__(self, state: LedgerState, conversion: Conversion) -> None:
        specs = (pb.SessionSpec.FromString(each.before) for each in state.revisions)
        names = {p.name for spec in specs for p in spec.space.parameters if p.HasField("when")}
        self._names = names.difference(conversion.old.columns.names, conversion.new.columns.names)
        self._values: dict[str, set[codec.Value]] = {name: set() for name in self._names}
        self._returning: set[str] = set()

    def note(self, inside: Ints, was_outside: Bools, notes: Notes) -> None:
        """Take ids that the change leaves inside the space."""
        returning = set(inside[was_outside].tolist())
        for id_, (_, info) in only(inside.tolist() if self._names else (), notes).items():
            for name in self._names.intersection(info):
                self._values[name].add(info[name])
                if id_ in returning:
                    self._returning.add(name)
                if name in self._returning and len(self._values[name]) > 1:
                    raise FailedPrecondition(
                        f"parameter {name}: it was removed, and results that differ in it would "
                        "count again; add it again with this change"
                    )
