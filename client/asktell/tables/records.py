"""What the cells of a sheet mean: a point, a result and side outputs."""

import json
import math
import re
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from itertools import zip_longest
from typing import Any

import numpy as np

from asktell.errors import InvalidInput
from asktell.outcome import HandBack, Outcome
from asktell.tables import optuna_trials
from asktell.tables.cells import NeedsOption, Number, NumberReader, cell_text
from asktell.tables.headers import is_from_optuna
from asktell.tables.known import Known
from asktell.tables.parameters import Parameters
from asktell.tables.rows import (
    NO_FIDELITY,
    NO_MEASUREMENT,
    NO_STEPS,
    Cancel,
    Failure,
    LeftOut,
    Result,
    Row,
    outcome,
    with_progress,
)
from asktell.tables.sheet import Record, Sheet
from asktell.tables.summaries import Summaries
from asktell_proto import ids
from asktell_proto.codec import Value
from asktell_proto.params import choice_index
from asktell_proto.table import IN_SPACE, Layout, fold

_NOTHING = Number(math.nan)
_SUCCESS = re.compile(r"(done|ok|success(ful)?|succeeded|completed?|finished|converged)?")
_FROM_BEFORE_A_CHANGE = "left out as outside their own session's space, and unfit for this one"


def sheet_rows(
    sheet: Sheet,
    known: Known,
    *,
    foreign: bool,
    related: str = "",
    optional: Set[str] = frozenset(),
) -> list[Row]:
    """A `foreign` sheet may have ids that are not the session's. Those rows count as without, and
    as results of that `related` run if one is named. They may lack `optional` measurements."""
    if is_from_optuna(sheet.header):
        sheet = optuna_trials.as_export(sheet, known.session.spec)
    reader = RecordReader(sheet, known.layout, known.parameters)
    rows: list[Row] = []
    first_with: dict[int, int] = {}
    for number in sheet.records:
        with reader.at(number) as record:
            id_ = reader.own_id(record, known.session.id, foreign)
            if id_ and (first := first_with.setdefault(id_, number)) != number:
                raise ValueError(
                    f"{reader.text(record[known.layout.id])} is also in {sheet.unit} {first}; for "
                    "a repeated measurement, clear the id"
                )
            if id_:  # a short one would pass for a side output
                record = {name: cell for name, cell in record.items() if name != known.layout.id}
            run = "" if id_ else reader.text(record.get(known.layout.related, "")) or related
            try:
                row = _row(reader, known, sheet.place(number), id_, record, bool(run), optional)
            except ValueError:
                if not id_:
                    reader.check_has_point(record)
                if id_ or not reader.is_outside(record):
                    raise
                row = Row(sheet.place(number), 0, [], [], LeftOut(_FROM_BEFORE_A_CHANGE))
            row.related = run
            rows.append(row)
    return rows


def _row(
    reader: "RecordReader",
    known: Known,
    place: str,
    id_: int,
    record: Record,
    is_related: bool,
    optional: Set[str],
) -> Row:
    told = known.places.get(id_)
    if told is not None and known.stopped_at[told] and known.layout.step not in reader.sheet.header:
        record = record | {known.layout.step: str(known.stopped_at[told])}
    numbers = () if told is None else known.measured[told].tolist()
    result, measured = reader.result(record, numbers, known.not_asked_for(id_) if id_ else optional)
    if isinstance(result, Outcome | Failure):
        result = reader.in_this_run(result, record, is_related)
    before = known.pending.get(id_) if told is None else known.x[told].tolist()
    has_no_point = id_ and set(known.parameters.names).isdisjoint(reader.sheet.header)
    if has_no_point or result is None or isinstance(result, Cancel | HandBack | LeftOut):
        return Row(place, id_, list(map(Number, before or ())), measured, result)
    row = Row(place, id_, reader.point(record, before), measured, result)
    if id_ and told is None:
        _check_edit(known.parameters, row.x, before or row.x)
        if row.is_incomplete and not np.array_equal(row.x, before or (), equal_nan=True):
            raise ValueError("its point was edited, so it needs all that the run now measures")
    return row


def _check_edit(parameters: Parameters, x: list[float], asked: list[float]) -> None:
    for name, span, new, old in zip(parameters.names, parameters.ranges, x, asked, strict=True):
        width = span.high - span.low
        if width and new != old and (new < span.low - width or new > span.high + width):
            raise ValueError(
                f"{name} is {new:g}, far outside {span.low:g} to {span.high:g}, and was handed "
                f"out as {old:g}. Check the decimal mark; if it is right, clear the id"
            )


class RecordReader:
    """The reader of one sheet's records. Its methods raise ValueError, naming the column."""

    def __init__(self, sheet: Sheet, layout: Layout, parameters: Parameters) -> None:
        self.sheet = sheet
        self._layout = layout
        self._parameters = parameters
        self._known_names, self._header = set(layout.names), set(sheet.header)
        self._exported_cells = {  # anything else under these names is the user's own
            layout.id: r"c\d{7}-\d+|\d{16}",
            layout.status: "done|failed|stopped|incomplete",
            layout.in_space: "|".join(IN_SPACE),
            **layout.observations,
        }
        self._choices = {
            name: choices
            for name, choices in zip(parameters.names, parameters.choices, strict=True)
            if choices
        }
        self._numbers = NumberReader(self._numeric_cells, sheet.decimal, sheet.usual_decimal)
        self._summaries = Summaries(sheet, self._choices)

    def _numeric_cells(self) -> Iterator[str]:
        names = [
            name
            for name in [*self._parameters.names, *self._layout.given.values()]
            if not any(isinstance(choice, str) for choice in self._choices.get(name, ()))
        ]
        for record in self.sheet.records.values():
            yield from (self.text(c) for name in names if isinstance(c := record.get(name), str))

    @contextmanager
    def at(self, number: int) -> Iterator[Record]:
        """That record, unless it is a summary. An error in the block is given its place."""
        record = self.sheet.records[number]
        try:
            has_id = ids.in_full(self.text(record.get(self._layout.id, "")))
            if not (has_id or self.sheet.on_command_line):
                self._summaries.check(record)
            yield record
        except ValueError as error:
            kind = NeedsOption if isinstance(error, NeedsOption) else InvalidInput
            raise kind(f"{self.sheet.place(number)}: {error}") from None

    def text(self, cell: Any) -> str:
        return str(cell) if self.sheet.typed else cell_text(cell)

    def own_id(self, record: Record, session_id: str, foreign: bool) -> int:
        """0 if the record is not about one of the session's candidates."""
        if self._layout.id not in record:
            return 0
        text = self.text(record[self._layout.id])
        if foreign and not ids.belongs(ids.in_full(text) or 0, session_id):
            return 0
        try:
            return ids.parse(text, session_id)
        except ValueError as error:
            if len(record) > 1 or ids.in_full(text):
                raise
            raise ValueError(
                f"{error}. If it is a note, move it above the header or into a column of its own"
            ) from None

    def check_has_point(self, record: Record) -> None:
        """For a row without an id that could not be read, this may be the cause."""
        names = set(self._parameters.names)
        has_columns = not (self.sheet.on_command_line or names.isdisjoint(self.sheet.header))
        if has_columns and names.isdisjoint(record):
            raise ValueError(
                "it has a result, but no candidate's id and no parameter. If it is a note, or sums "
                "up other rows, remove it; if it is an experiment, fill in its parameters"
            )

    def is_outside(self, record: Record) -> bool:
        """Whether an export has marked it so. It may have a former choice, or lack a new limit."""
        return record.get(self._layout.in_space) == IN_SPACE[-1]

    def _missing(self, name: str) -> ValueError:
        if name in self.sheet.header:
            return ValueError(f"{name} is blank")
        return ValueError(f"there is no {name}, only {', '.join(self.sheet.header[:30])}")

    def _number(self, name: str, cell: Any, span: float = math.inf, advice: str = "") -> Number:
        text = self.text(cell)
        try:
            value = cell if isinstance(cell, float) else self._numbers.read(text)
        except ValueError as error:
            raise type(error)(f"{name}: {error}") from None
        if value is None:
            if text.endswith("%"):
                advice = "; 8% could be 8 or 0.08, so write it without %, in the problem's units"
            raise ValueError(f"{name} is {text[:80]!r}, not a number{advice}")
        return Number(value, "" if self.sheet.on_command_line else text, span)

    # The point

    def point(self, record: Record, original: Sequence[float] | None = None) -> list[Number]:
        """`original` stands in for cells that are blank, or merely rounded."""
        parameters = self._parameters
        before = original or [math.nan] * len(parameters)
        point: list[Number] = []
        x: list[float] = []
        for column in range(len(parameters)):
            active = parameters.is_active(column, x)
            point.append(self.coordinate(record, column, before[column]) if active else _NOTHING)
            x.append(point[-1].value)
        if not original:
            return point
        cells = list(zip(parameters.names, point, original, strict=True))
        as_typed = {name for name, number, old in cells if not number.stands_for(old)}
        as_typed |= parameters.sums_with(as_typed)  # shares are rounded so that they add up
        return [number if name in as_typed else Number(old) for name, number, old in cells]

    def coordinate(self, record: Record, column: int, before: float = math.nan) -> Number:
        parameters = self._parameters
        name, choices = parameters.names[column], parameters.indexed[column]
        if name not in record:
            if not math.isnan(before):
                return Number(before)
            if name in self.sheet.fill and name not in self.sheet.header:
                return Number(parameters.number(column, self.sheet.fill))
            if None in choices:
                return Number(choices.index(None))
            if (only := parameters.fixed[column]) is not None:
                return Number(only)
            if condition := parameters.conditions[column]:
                raise ValueError(f"{name} is needed when {condition}, but {self._missing(name)}")
            raise self._missing(name)
        if choices:
            return Number(self._choice(name, record[name], choices))
        number = self._number(name, record[name], parameters.spans[column])
        if not math.isfinite(number.value):
            raise ValueError(f"{name} is {number.value}, but a parameter must be finite")
        return number

    def _choice(self, name: str, cell: Any, choices: Sequence[Value]) -> int:
        meant = self._typed(cell)
        for value in (meant, text := self.text(cell), cell, cell_text(text)):
            if (index := choice_index(choices, value)) is not None:
                return index
        number = Number(meant if isinstance(meant, float) else math.nan, text)
        close = [
            index
            for index, choice in enumerate(choices)
            if fold(str(choice)) == fold(text)
            or (isinstance(choice, float) and number.stands_for(choice))
        ]
        if len(close) != 1:
            raise ValueError(f"{name} is {text!r}, not one of {', '.join(map(str, choices))}")
        return close[0]

    # The result

    def result(
        self, record: Record, told: Sequence[float], optional: Set[str]
    ) -> tuple[Result | None, list[Number]]:
        """With what was measured. `told` stands in for measurements that are left out, and those
        that are `optional` may stay unknown."""
        layout = self._layout
        self._check_header()
        for column, digest in layout.observations.items():
            if (found := self.text(record.get(column, ""))).startswith("set-") and found != digest:
                raise ValueError(
                    "these residuals are against other observations. Import the session or the "
                    "problem file that they come from, which works them out anew"
                )
        message, info = self.text(record.get(layout.message, "")), self._info(record)
        leading = [*layout.objectives, *layout.residuals.values()]
        words = {str(record[column]).strip().lower() for column in leading if column in record}
        status = fold(str(record.get(layout.status, "")))
        failed = status == "failed"
        nothing = [_NOTHING] * len(layout.given)
        if words & {"again", "cancel"}:
            return HandBack(message) if "again" in words else Cancel(), nothing
        if words & {"failed", "infeasible"} or (failed and not words):
            return Failure(message, info), nothing
        stopped_at = self._stopped_at(record)
        if status == "stopped" and not stopped_at:
            return LeftOut(NO_STEPS), nothing
        if status == "incomplete" and next(iter(layout.given.values())) not in record:
            return LeftOut(NO_MEASUREMENT), nothing
        if not words:
            return None, nothing
        measured: dict[str, Number] = {}
        for (name, column), before in zip_longest(layout.given.items(), told):
            if measured and column not in record and (stopped_at or name in optional):
                measured[name] = _NOTHING
                continue
            measured[name] = self._measurement(record, column, before)
            if not math.isfinite(value := measured[name].value):
                return Failure(message or f"{name} was {value}", info), nothing
        if failed:
            raise ValueError(f"{layout.status} says failed, yet there is a value; clear one")
        is_clear = _SUCCESS.fullmatch(status) or status in ("stopped", "incomplete")
        if not (is_clear or self.sheet.on_command_line):
            raise ValueError(
                f"{layout.status} is {status[:80]!r}, so it is unclear whether the value counts. "
                "Write done, or write failed and clear the value; if the column means something "
                "else, rename it"
            )
        if message:
            info[layout.message] = message
        numbers = list(measured.values())
        return outcome(layout, [number.value for number in numbers], info), numbers

    def in_this_run(self, result: Outcome | Failure, record: Record, is_related: bool) -> Result:
        """With its progress, allowing for a fidelity or steps that its own run has had."""
        layout = self._layout
        if (
            layout.coarse in record
            and self.text(record[layout.coarse]) not in self._parameters.names
        ):
            return LeftOut(NO_FIDELITY)
        if not layout.steps:
            return result
        whole_steps = 0 if is_related else self._whole_steps(record)
        return with_progress(
            result, layout, self._curve(record), self._stopped_at(record), whole_steps
        )

    def _whole_steps(self, record: Record) -> int:
        if (column := self._layout.whole_steps) not in record:
            return self._layout.steps
        if not ((steps := self._number(column, record[column]).value) >= 1 and steps.is_integer()):
            raise ValueError(f"{column} is {steps:g}, not a number of steps")
        return int(steps)

    def _stopped_at(self, record: Record) -> int:
        """0 for a whole result."""
        if (column := self._layout.step) not in record:
            return 0
        return self._step(
            column, self._number(column, record[column]).value, self._whole_steps(record)
        )

    def _step(self, column: str, step: float, last: int) -> int:
        if not (1 <= step <= last and step % 1 == 0):
            raise ValueError(f"{column} has step {step:g}, not one of 1 to {last}")
        return int(step)

    def _curve(self, record: Record) -> list[list[float]]:
        column = self._layout.curve
        text = self.text(record.get(column, "[]"))
        try:
            rows = [[math.nan if n is None else float(n) for n in row] for row in json.loads(text)]
            steps = [step for step, _, *_ in rows]
        except (TypeError, ValueError):
            raise ValueError(f"{column} is {text[:80]!r}, not such as [[1,0.9],[2,0.7]]") from None
        last = self._whole_steps(record)
        for step in steps:
            self._step(column, step, last)
        return rows

    def _check_header(self) -> None:
        layout, header = self._layout, self._header
        if header.isdisjoint([*layout.objectives, *layout.leading]):
            raise self._missing(layout.leading[0])
        if (count := len(layout.residuals)) and (extra := f"residual_{count + 1}") in header:
            raise ValueError(f"there is a {extra}, but the session has only {count} residuals")

    def _measurement(self, record: Record, column: str, told: float | None) -> Number:
        if column in record:
            is_objective = column in self._layout.objectives
            advice = "; leave it blank for now, or write failed" if is_objective else ""
            return self._number(column, record[column], advice=advice)
        if told is None or math.isnan(told):
            raise ValueError(f"{self._missing(column)}; a result needs all its measurements")
        return Number(told)

    def _info(self, record: Record) -> dict[str, Value]:
        """Every column that has no other meaning is a side output."""
        extra = {name: cell for name, cell in record.items() if name not in self._known_names}
        for name, exported in self._exported_cells.items():
            if name in record and not re.fullmatch(exported, fold(str(record[name]))):
                extra[name] = record[name]
        return {self._layout.info_key(name): self._typed(cell) for name, cell in extra.items()}

    def _typed(self, cell: Any) -> Any:
        """A truth value or a number, if the cell is certainly one, or else its text."""
        if self.sheet.typed:
            return cell
        text = cell_text(cell)
        if cell.startswith("'") or re.match(r"0\d", text):  # 007 is a name
            return text
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        if re.fullmatch(r"[-+]?\d+", text):
            return int(text) if len(text) < 19 else text
        with suppress(ValueError):
            if (number := self._numbers.read(text)) is not None:
                return number
        return text
