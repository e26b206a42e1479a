"""A session's spec at one revision, and whether code that was written for it suits a later one."""

from collections.abc import Iterator
from dataclasses import dataclass

from asktell.transport.roles import Roles
from asktell_proto import pb
from asktell_proto.measurements import limits_of
from asktell_proto.params import Columns


@dataclass(frozen=True)
class Revision:
    """What a client knows of a session. It is replaced as a whole, so that no thread ever reads
    the answer for one id with the columns of another."""

    id: str
    spec: pb.SessionSpec
    columns: Columns
    roles: Roles

    @classmethod
    def of(cls, message: pb.Session, takes_lists: bool = True) -> "Revision":
        spec = message.spec
        return cls(message.id, spec, Columns(spec.space), Roles.of(spec, takes_lists))

    def has_lookalike_rows(self, other: "Revision") -> bool:
        """Whether their points have as many columns, which mean something else."""
        old, new = self.columns, other.columns
        return len(old) == len(new) and (old.names, old.indexed) != (new.names, new.indexed)

    def has_other_limits(self, spec: pb.SessionSpec) -> bool:
        return list(limits_of(self.spec)) != list(limits_of(spec))


def obstacles(old: Revision, new: Revision, by_name: bool) -> Iterator[str]:
    """Why code that evaluates the old revision's points may be wrong for the new one's.

    Code that reads parameters `by_name` does not mind in which column or at which index they are.
    """
    before, after = old.columns, new.columns
    if set(before.names) != set(after.names):
        yield "it has other parameters"
    elif not by_name and before.names != after.names:
        yield "its parameters are in another order"
    else:
        for column, name in enumerate(before.names):
            place = after.names.index(name)
            if after.conditional[place] and not before.conditional[column]:
                yield f"{name} is no longer always active"
            only = _only_value(before, column)
            if only and only != _only_value(after, place):
                yield f"{name} is no longer fixed at {only}"
            known = set(map(repr, before.choices[column]))
            if unknown := [each for each in after.choices[place] if repr(each) not in known]:
                yield f"{name} can now be {unknown[0]!r}"
            kinds = before.kinds[column], after.kinds[place]
            if not only and kinds in (
                ("integer", "real"),
                ("choice", "real"),
                ("choice", "integer"),
            ):
                yield f"{name} can now take another kind of value"
            if not (by_name or _same_meaning(before, column, after, place)):
                yield f"the numbers in the column of {name} have another meaning"
    if old.roles.objectives != new.roles.objectives:
        yield "it has other objectives"
    elif unmeasured := [name for name in new.roles.keys if name not in old.roles.keys]:
        yield f"its results need {unmeasured[0]}"
    elif old.spec.constraints and not old.spec.limits and old.has_other_limits(new.spec):
        yield "its constraints have other bounds"
    if old.spec.steps != new.spec.steps:
        yield "an evaluation has another number of steps"


def _only_value(columns: Columns, column: int) -> str:
    """That of a fixed parameter, which code may have built in. Empty for any other."""
    only, choices = columns.fixed[column], columns.choices[column]
    return "" if only is None else repr(choices[0] if choices else only).removesuffix(".0")


def _same_meaning(before: Columns, column: int, after: Columns, place: int) -> bool:
    """Whether each number that the column can now have stands for what it used to."""
    old, new = (list(map(repr, each)) for each in (before.choices[column], after.choices[place]))
    return bool(old) == bool(new) and old[: len(new)] == new


def changes_since(known: Revision, message: pb.Session) -> list[str]:
    """The sentences of all changes that `known` has not seen."""
    unseen = message.spec.revision - known.spec.revision
    return [
        sentence
        for change in message.changes[max(0, len(message.changes) - unseen) :]
        for sentence in change.sentences
    ]
