"""Brings points and results from the columns of one spec into those of the next.

Columns are matched by name, and no number is dropped: one that loses its column becomes a side
output, and a new column is read from the side output of its name, or else from `fill`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from asktell_proto.codec import Value
from asktell_proto.params import Columns, choice_index
from asktell_server.ledger.ledger import TellArgs
from asktell_server.ledger.result_table import OF_THE_POINT, Notes, Placement, ResultTable
from asktell_server.sessions.spec import CompiledSpec
from asktell_solvers.arrays import Bools, Floats

_NO_VALUE = "It was evaluated before the run was changed, and lacks the new objective "


class Conversion:
    """`renamed` has the old name of each measurement that has only got a new one."""

    def __init__(
        self,
        old: CompiledSpec,
        new: CompiledSpec,
        fill: Mapping[str, Value],
        renamed: Mapping[str, str],
    ) -> None:
        self.old, self.new, self.fill = old, new, fill
        self.scoring, self.steps, self.fidelity = new.first_scoring, new.message.steps, new.fidelity
        self.dimension, self.place = len(new.columns), new.place
        self._old_columns = {name: column for column, name in enumerate(old.columns.names)}
        old_names = old.first_scoring.names
        wanted = [renamed.get(name, name) for name in self.scoring.names]
        self._sources = [old_names.index(name) if name in old_names else None for name in wanted]
        self._dropped = [name for name in dict.fromkeys(old_names) if name not in wanted]

    @property
    def keeps_first_objective(self) -> bool:
        return self._sources[0] is not None

    @property
    def new_measurements(self) -> list[str]:
        pairs = zip(self.scoring.names, self._sources, strict=True)
        return list(dict.fromkeys(name for name, source in pairs if source is None))

    @property
    def removed_parameters(self) -> dict[str, int]:
        """With their old columns."""
        kept = set(self.new.columns.names)
        return {name: column for name, column in self._old_columns.items() if name not in kept}

    # Points

    def points(self, x: Floats, ids: Sequence[int], notes: Notes) -> Floats:
        """NaN where nothing says what a parameter was. `notes` is changed in place."""
        columns = self.new.columns
        new = np.full((len(x), len(columns)), math.nan)
        for column, name in enumerate(columns.names):
            if name in self._old_columns:
                new[:, column] = self._renumbered(x[:, self._old_columns[name]], name, column)
                continue
            for row, id_ in enumerate(ids if notes else ()):
                if name in (info := _info(notes, id_)):
                    new[row, column] = number_for(columns, column, info[name])
                    _forget_output(notes, id_, name, unless=math.isnan(new[row, column]))
        if ids and (removed := self.removed_parameters):
            for id_, point in zip(ids, x.tolist(), strict=True):
                params = self.old.columns.params(point)
                _add_outputs(notes, id_, {name: params[name] for name in removed if name in params})
        fill = [
            number_for(columns, column, self.fill[name]) if name in self.fill else math.nan
            for column, name in enumerate(columns.names)
        ]
        unknown = np.isnan(new)
        return np.where(unknown, self.new.space.canonical(np.where(unknown, fill, new)), new)

    def _renumbered(self, numbers: Floats, name: str, column: int) -> Floats:
        choices, columns = self.old.columns.indexed[self._old_columns[name]], self.new.columns
        if not (choices or columns.indexed[column]):
            return numbers
        distinct, places = np.unique(numbers, return_inverse=True)
        table = [
            n if math.isnan(n) else number_for(columns, column, choices[int(n)] if choices else n)
            for n in distinct.tolist()
        ]
        return np.array(table, dtype=float)[places]

    # Measurements

    def curve(self, curve: Floats) -> Floats:
        return np.column_stack([curve[:, 0], self._kept(curve[:, 1:])])

    def _kept(self, rows: Floats) -> Floats:
        nothing = np.full(len(rows), math.nan)
        return np.column_stack([nothing if at is None else rows[:, at] for at in self._sources])

    def _measurements(
        self, rows: Floats, ids: Sequence[int], notes: Notes, measured: Bools
    ) -> Floats:
        """Only the `measured` rows are not failures. `notes` is changed in place."""
        new, names, old = self._kept(rows), self.scoring.names, self.old.first_scoring
        sought = self.new_measurements
        for row in np.flatnonzero(measured).tolist() if sought or self._dropped else ():
            id_ = ids[row]
            for name in sought:
                told = _finite(_info(notes, id_).get(name))
                _forget_output(notes, id_, name, unless=math.isnan(told))
                new[row, [each == name for each in names]] = told
            was = {name: rows.item(row, old.names.index(name)) for name in self._dropped}
            _add_outputs(notes, id_, {name: each for name, each in was.items() if each == each})
        fill = [_finite(self.fill.get(name)) for name in names]
        new = np.where(measured[:, None] & np.isnan(new), fill, new)
        for row in np.flatnonzero(measured & np.isnan(rows[:, 0] + new[:, 0])).tolist():
            _explain_lack(notes, ids[row], names[0] if math.isnan(new[row, 0]) else None)
        return np.hstack([new, old.residuals(rows)])

    # Whole results

    def results(self, results: ResultTable) -> ResultTable:
        ids, notes = results.ids.tolist(), dict(results.notes)
        measured = ~results.failed()
        measurements = self._measurements(results.measurements, ids, notes, measured)
        x = self.points(results.x, ids, notes)
        placements = results.placements & ~(OF_THE_POINT | Placement.INCOMPLETE) | self.place(x)
        placements[_lacking(measurements, measured, results.stopped())] |= (
            Placement.INCOMPLETE.value
        )
        curves = {id_: self.curve(curve) for id_, curve in results.curves.items()}
        converted = {"x": x, "placements": placements, "measurements": measurements}
        return replace(results, **converted, notes=notes, curves=curves)  # type: ignore[arg-type]

    def tell(self, tell: TellArgs) -> None:
        """Convert it in place."""
        stopped = np.array([bool(tell.stopped_at.get(id_)) for id_ in tell.ids], dtype=bool)
        measured = ~np.array([*map(tell.has_failed, range(len(tell.ids)))], dtype=bool)
        tell.measurements = self._measurements(tell.measurements, tell.ids, tell.notes, measured)
        lacking = _lacking(tell.measurements, measured, stopped)
        tell.incomplete = set(np.array(tell.ids)[lacking].tolist())
        if ids := list(tell.moved):
            x = self.points(np.array(list(tell.moved.values())), ids, tell.notes)
            tell.moved = dict(zip(ids, x, strict=True))


def number_for(columns: Columns, column: int, value: Value) -> float:
    """What stands in a row for a parameter's value, or NaN if nothing does."""
    if not columns.indexed[column]:
        return math.nan if isinstance(value, bool) else _finite(value)
    index = choice_index(columns.indexed[column], value)
    return math.nan if index is None else index


def _finite(value: Value) -> float:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else math.nan


def _lacking(measurements: Floats, measured: Bools, stopped: Bools) -> Bools:
    absent = np.isnan(measurements)
    return measured & np.where(stopped, absent[:, 0], absent.any(axis=1))


def _info(notes: Notes, id_: int) -> dict[str, Value]:
    return notes[id_][1] if id_ in notes else {}


def _add_outputs(notes: Notes, id_: int, outputs: Mapping[str, Value]) -> None:
    if outputs:
        message, info = notes.get(id_, ("", {}))
        notes[id_] = (message, {**info, **outputs})


def _explain_lack(notes: Notes, id_: int, objective: str | None) -> None:
    """A result without a value says which objective it lacks, until a change gives it one again."""
    message, info = notes.get(id_, ("", {}))
    own = message.partition(_NO_VALUE)[0].removesuffix("\n")
    lack = f"{_NO_VALUE}{objective!r}." if objective else ""
    notes[id_] = ("\n".join(filter(None, (own, lack))), info)


def _forget_output(notes: Notes, id_: int, name: str, unless: bool) -> None:
    if not unless:
        message, info = notes[id_]
        notes[id_] = (message, {key: value for key, value in info.items() if key != name})
