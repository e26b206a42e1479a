"""Spells out results as a table of named columns: the one layout of files and data frames."""

import json
import math
import unicodedata
import zlib
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asktell_proto import pb
from asktell_proto.codec import Floats, Ints, Value
from asktell_proto.measurements import measurement_names, objectives_of
from asktell_proto.params import Columns

Table = dict[str, Any]
"""By name, a list with None for what is missing, or an array of ids, floats or times."""

IN_SPACE = ("yes", "nearly", "no")
_INFO = "info."


def fold(text: str) -> str:
    """For comparing names as people type them."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class ResultColumns(NamedTuple):
    """Some results as both a client and a server can give them, with one entry or row for each."""

    ids: Ints
    x: Floats
    measurements: Floats
    """The named ones, and then any residuals."""
    near: NDArray[np.bool_]
    outside: NDArray[np.bool_]
    evaluators: Sequence[str]
    asked_at: Floats
    told_at: Floats
    messages: Mapping[int, str]
    """By id, as is `info`."""
    info: Mapping[int, Mapping[str, Value]]
    stopped_at: Mapping[int, int] = {}
    """By id, the last step of each result that was stopped early."""
    related: Set[int] = frozenset()
    """The ids of results from a related run, whose name stands as their evaluator."""
    curves: Mapping[int, Floats] = {}
    """By id, a row for each reported step: the step, and then the named measurements."""
    incomplete: Set[int] = frozenset()
    """The ids of results that lack a measurement which a change of the run has added."""

    def statuses(self) -> list[str]:
        valueless = np.isnan(self.measurements[:, 0]).tolist()
        return [
            ("incomplete" if id_ in self.incomplete else "failed")
            if has_no_value
            else ("stopped" if id_ in self.stopped_at else "done")
            for id_, has_no_value in zip(self.ids.tolist(), valueless, strict=True)
        ]

    def info_keys(self) -> set[str]:
        return set().union(*self.info.values())

    def any_marked(self) -> bool:
        return bool(self.near.any() or self.outside.any())


def residual_names(count: int) -> list[str]:
    return [f"residual_{number}" for number in range(1, count + 1)]


def curve_text(curve: Floats) -> str:
    """JSON such as [[1,0.9],[2,0.7]], with null for what is not finite."""
    rows = [
        [int(step), *(each if math.isfinite(each) else None for each in measured)]
        for step, *measured in curve.tolist()
    ]
    return json.dumps(rows, separators=(",", ":"))


def _digest(residuals: pb.Residuals) -> str:
    numbers = np.array([*residuals.observed, *residuals.uncertainties], dtype="<f8")
    return f"set-{zlib.crc32(numbers.tobytes()):08x}"


class Headings:
    """The names by which a reader finds a table's header and its columns."""

    def __init__(self, names: Sequence[str], needed: Sequence[str] = ()) -> None:
        self.names = list(names)
        self.needed = list(needed or names)
        self.aliases: dict[str, str] = {}
        """Other words for a column that is not there under its own name."""


class Layout(Headings):
    """The names of a session's columns. Parameters keep theirs, and others give way to them."""

    def __init__(
        self,
        columns: Columns,
        measurements: Sequence[str],
        objectives: int = 1,
        residuals: pb.Residuals | None = None,
        steps: int = 0,
    ) -> None:
        super().__init__(columns.names)
        self.columns = columns
        self._taken = {fold(name) for name in self.names}
        self.measurements = list(measurements)
        self.measured = {name: self._add(name) for name in dict.fromkeys(measurements)}
        """Each measurement's column. An objective that also has a limit gets just one."""
        self.objectives = [self.measured[name] for name in measurements[:objectives]]
        self.id, self.status, self.message = map(self._add, ("id", "status", "message"))
        self.evaluator, *self.times = map(self._add, ("evaluator", "asked_at", "told_at"))
        self.in_space = self._add("in_space")
        self.related = self._add("related_run")
        self.coarse, self.whole_steps = map(self._add, ("coarse_fidelity", "whole_steps"))
        """They tell another session which results are not what it would call whole: by the name of
        the fidelity that a result has below its last level, and by the steps of its own run."""
        self.steps = steps
        self.step, self.curve = map(self._add, ("stopped_at", "curve")) if steps else ("", "")
        """Only a session with steps has these two columns."""
        count = residuals.count if residuals else 0
        self.residuals = {name: self._add(name) for name in residual_names(count)}
        self.observations = {}
        """A column and its one text, which tells these observations from any others."""
        if residuals and residuals.observed:
            self.observations[self._add("observations")] = _digest(residuals)
        self.leading = list(self.residuals.values()) or self.objectives
        """The columns that stand in the value's place."""
        derived = self.objectives if count else []
        self.given = self.residuals | {n: c for n, c in self.measured.items() if c not in derived}
        """The columns that a result must fill, by name. A sum of squares follows from them."""
        self.needed = [*columns.names[:20], *self.leading[:6]]
        if objectives == 1 and "value" not in self.names:
            self.aliases = {"value": self.objectives[0]}

    @classmethod
    def of(cls, spec: pb.SessionSpec) -> "Layout":
        names, objectives = measurement_names(spec), len(objectives_of(spec))
        return cls(Columns(spec.space), names, objectives, spec.residuals, spec.steps)

    def _add(self, name: str) -> str:
        while fold(name) in self._taken:
            name = f"_{name}"
        self._taken.add(fold(name))
        self.names.append(name)
        return name

    def info_column(self, key: str) -> str:
        is_taken = fold(key) in self._taken or fold(key) in ("", "value", "info")
        return _INFO + key if is_taken or key.startswith(_INFO) else key

    @staticmethod
    def info_key(column: str) -> str:
        return column.removeprefix(_INFO)

    def _measured_columns(self, measurements: Floats) -> Table:
        places = {column: self.measurements.index(name) for name, column in self.measured.items()}
        return {column: measurements[:, place] for column, place in places.items()}

    def candidates(self, ids: Ints, x: Floats) -> Table:
        """With empty columns to fill in."""
        blanks = dict.fromkeys(self.given.values(), np.full(len(ids), np.nan))
        return {self.id: ids, **self.columns.table(x), **blanks}

    def results(
        self, results: ResultColumns, info_keys: Iterable[str], marked: bool, related: bool = False
    ) -> Table:
        """Only a `marked` table says of each result whether it lies in the space. A table has the
        column for `related` runs also if these results are not from one."""
        ids, statuses = results.ids.tolist(), results.statuses()
        failed = np.array([status == "failed" for status in statuses], dtype=bool)
        measurements = np.where(failed[:, None], np.nan, results.measurements)
        table = {
            self.id: results.ids,
            **self.columns.table(results.x),
            **self._measured_columns(measurements),
            self.status: statuses,
            self.message: [results.messages.get(id_) or None for id_ in ids],
            self.evaluator: [name or None for name in results.evaluators],
        }
        for name, seconds in zip(self.times, (results.asked_at, results.told_at), strict=True):
            table[name] = (seconds * 1e3).astype("datetime64[ms]")
        if marked:
            table[self.in_space] = np.array(IN_SPACE)[results.near + 2 * results.outside].tolist()
        if related or results.related:
            sources = zip(ids, results.evaluators, strict=True)
            table[self.related] = [run if id_ in results.related else None for id_, run in sources]
        if (column := self.columns.fidelity) is not None:
            name, last = self.columns.names[column], len(self.columns.choices[column]) - 1
            table[self.coarse] = [name if it < last else None for it in results.x[:, column]]
        if self.steps:
            table[self.whole_steps] = [self.steps] * len(ids)
            texts = {id_: curve_text(results.curves[id_]) for id_ in ids if id_ in results.curves}
            table[self.step] = [results.stopped_at.get(id_) for id_ in ids]
            table[self.curve] = [texts.get(id_) for id_ in ids]
        for key in sorted(info_keys):
            table[self.info_column(key)] = [results.info.get(id_, {}).get(key) for id_ in ids]
        table |= {name: [digest] * len(ids) for name, digest in self.observations.items()}
        residuals = measurements[:, len(self.measurements) :]
        return table | dict(zip(self.residuals.values(), residuals.T, strict=True))
