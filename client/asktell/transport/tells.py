"""Makes the requests of a tell, each in the columns of the revision that its results are for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from asktell.errors import InvalidInput
from asktell.outcome import Outcome
from asktell.transport import arguments
from asktell.transport.channel import Channel
from asktell.transport.handouts import Handouts
from asktell.transport.result_forms import one_per_point, unmasked, with_constraints
from asktell.transport.results import Results, write_points
from asktell.transport.revisions import Revision
from asktell_proto import codec, pb
from asktell_proto.codec import Ints


def tell_request(
    channel: Channel,
    known: Revision,
    ids: Ints,
    values: Any,
    constraints: Any = None,
    x: Any = None,
) -> pb.ExchangeRequest:
    """From the arguments of `Session.tell`. The server converts those of an older revision."""
    request = pb.ExchangeRequest()
    tell = request.tell
    tell.session, tell.evaluator = known.id, channel.evaluator
    if isinstance(values, list) and all(isinstance(value, float) for value in values):
        values = np.array(values)
    are_floats = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    is_plain = known.roles.is_one_number and not known.roles.steps
    if are_floats and is_plain and constraints is None and x is None:
        codec.put_arrays(tell, ids=ids, values=unmasked(values))
        return request
    results = Results.of(ids.tolist(), values, constraints, known.roles)
    if known.roles.steps:
        _write_curves(channel, request, results)
    results.write_to(tell)
    write_points(tell, ids.tolist(), x, known.columns)
    return request


def _write_curves(channel: Channel, request: pb.ExchangeRequest, results: Results) -> None:
    reports = channel.take_unsent(request.tell.session)
    # The server may have stopped those with unsent reports, in an answer that never arrived.
    results.mark_as_whole([*channel.at_last_step, *(each.id for each in reports)])
    for id_, curve in results.curves.items():
        reports += [pb.Progress(id=id_, step=at, measurements=curve[at]) for at in curve]
    channel.write_progress(request, request.tell.session, reports)


def tell_requests(
    channel: Channel,
    handouts: Handouts,
    known: Revision,
    ids: Ints,
    values: Any,
    constraints: Any = None,
    x: Any = None,
) -> list[pb.ExchangeRequest]:
    """One for each revision under which some of the candidates were handed out."""
    if not (groups := handouts.by_revision(known, ids)):
        return [tell_request(channel, known, ids, values, constraints, x)]
    requests = []
    for asked, places in groups:
        told = values, constraints, x
        if len(groups) > 1:
            told = _part(places, len(ids), known, *told)
        is_unclear = any(handouts.has_two_kinds_of_row(asked, id_) for id_ in ids[places].tolist())
        if is_unclear and x is not None and not _is_by_name(x):
            raise InvalidInput(
                "x: these candidates were handed out before a change of the run and listed by "
                "pending() after it, so a row could mean either. Give dicts, as in `params`"
            )
        requests.append(_as_asked(channel, asked, known, ids[places], *told))
    return requests


def _as_asked(
    channel: Channel,
    asked: Revision,
    known: Revision,
    ids: Ints,
    values: Any,
    constraints: Any,
    x: Any,
) -> pb.ExchangeRequest:
    """What does not fit the revision of the ask may be meant for the present one. Then nothing
    that does fit the former may get another meaning."""
    if not known.roles.takes_lists and asked.roles.constraints == known.roles.constraints:
        # A list could hold the distances from the old bounds, or from the new.
        asked = replace(asked, roles=replace(asked.roles, takes_lists=False))
    try:
        return tell_request(channel, asked, ids, values, constraints, x)
    except InvalidInput:
        if asked.id == known.id:
            raise
    if x is not None:
        try:
            x = list(map(asked.columns.params, arguments.points("x", x, asked.columns).tolist()))
        except (InvalidInput, IndexError):
            _check_same_objectives(asked, known, values)
    return tell_request(channel, known, ids, values, constraints, x)


def check_correction(handouts: Handouts, known: Revision, ids: Ints, values: Any, x: Any) -> None:
    """Rows and bare numbers may come from an ask before a change, or from the history after it."""
    for asked, _ in handouts.by_revision(known, ids):
        if x is not None and asked.has_lookalike_rows(known) and not _is_by_name(x):
            raise InvalidInput(
                "x: the run has had other columns since these candidates were handed out, so a "
                "row could mean either. Give dicts, as in `params`"
            )
        _check_same_objectives(asked, known, values)


def _check_same_objectives(asked: Revision, known: Revision, values: Any) -> None:
    if asked.roles.objectives != known.roles.objectives and not _is_by_name(values):
        raise InvalidInput(
            "values: the run has had other objectives since these candidates were handed "
            f"out. Give dicts with the keys {known.roles.keys!r:.500}"
        ) from None


def _is_by_name(given: Any) -> bool:
    if isinstance(given, Exception):  # a failure has no numbers
        return True
    if isinstance(given, Outcome):
        return _is_by_name(given.value)
    if isinstance(given, Sequence) and not isinstance(given, str):
        return all(map(_is_by_name, given))
    return hasattr(given, "keys") and all(isinstance(key, str) for key in given.keys())  # noqa: SIM118


def _part(
    places: list[int], count: int, known: Revision, values: Any, constraints: Any, x: Any
) -> tuple[Any, Any, Any]:
    """The values, constraints and points at some places of a tell for `count` candidates."""

    def some(name: str, given: Any) -> Any:
        if given is None:
            return None
        if isinstance(given, Mapping) or not hasattr(given, "__len__") or len(given) != count:
            raise InvalidInput(f"{name}: give one for each of the {count} ids")
        return given.iloc[places] if hasattr(given, "iloc") else [given[at] for at in places]

    try:
        values = one_per_point(values, count, known.roles)
        if isinstance(constraints, Mapping):
            values, constraints = with_constraints(values, constraints, known.roles), None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"values: {error}") from None
    return some("values", values), some("constraints", constraints), some("x", x)
