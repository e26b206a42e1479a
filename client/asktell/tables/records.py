"""What the cells of a record mean. Methods raise ValueError, naming the column."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from asktell.errors import InvalidInput
from asktell.outcome import HandBack, Infeasible, Outcome
from asktell.tables.cells import Numbers, fold, is_rounding
from asktell.tables.files import Record, Sheet
from asktell.tables.layout import Layout
from asktell_proto import codec, pb
from asktell_proto.cell_text import unprotect
from asktell_proto.codec import Value
from asktell_proto.params import choice_index

_SUMMARIES = {"total", "totals", "subtotal", "grand total", "sum", "average", "mean"}


class Failure(Infeasible):
    def __init__(self, message: str, info: Mapping[str, Value]) -> None:
        super().__init__(message)
        self.info = info


class Cancel(Exception):
    """This candidate will not be evaluated."""


class UnknownChoice(ValueError):
    pass


Result = Outcome | Infeasible | HandBack | Cancel


class RecordReader:
    def __init__(self, sheet: Sheet, layout: Layout, space: pb.Space) -> None:
        self.sheet = sheet
        self.layout = layout
        self.spans = [p.real if p.HasField("real") else p.integer for p in space.parameters]
        self._linear = space.linear
        self._known = set(layout.names)
        self._numbers = Numbers(self._numeric_cells, sheet.decimal, sheet.usual_decimal)
        self._conditions = [self._condition(parameter) for parameter in space.parameters]

    def _numeric_cells(self) -> Iterator[str]:
        layout = self.layout
        names = [*layout.columns.names, layout.value, *layout.limited.values()]
        for record in self.sheet.records.values():
            yield from (cell for name in names if isinstance(cell := record.get(name), str))

    def _condition(self, parameter: pb.Parameter) -> tuple[int, set[int | None]] | None:
        if not parameter.HasField("when"):
            return None
        parent = self.layout.columns.names.index(parameter.when.parameter)
        choices = self.layout.columns.choices[parent]
        return parent, {choice_index(choices, codec.from_scalar(v)) for v in parameter.when.values}

    @contextmanager
    def at(self, number: int) -> Iterator[Record]:
        """That record. An error in the block is given its place."""
        try:
            yield self.sheet.records[number]
        except ValueError as error:
            raise InvalidInput(f"{self.sheet.place(number)}: {error}") from None

    def text(self, cell: Any) -> str:
        return str(cell) if self.sheet.typed else unprotect(cell)

    def missing(self, name: str) -> ValueError:
        if name in self.sheet.header:
            return ValueError(f"{name} is blank")
        return ValueError(f"there is no {name}, only {', '.join(self.sheet.header[:30])}")

    def check_not_summary(self, record: Record) -> None:
        name, cell = next(iter(record.items()), ("", ""))
        if name not in self.layout.columns.names and fold(str(cell)).rstrip(":") in _SUMMARIES:
            raise ValueError(f"{cell!r} marks a summary of other rows; remove that row")

    # The point

    def point(self, record: Record, original: Sequence[float] | None = None) -> list[float]:
        """`original` stands in for cells that are blank, or merely rounded."""
        x: list[float] = []
        for column, condition in enumerate(self._conditions):
            active = condition is None or x[condition[0]] in condition[1]
            before = math.nan if original is None else original[column]
            x.append(self._coordinate(record, column, before) if active else math.nan)
        return x

    def _coordinate(self, record: Record, column: int, before: float) -> float:
        columns, span = self.layout.columns, self.spans[column]
        name, choices = columns.names[column], columns.choices[column]
        if name not in record:
            if not math.isnan(before):
                return before
            if None in choices:
                return choices.index(None)
            if (only := columns.fixed[column]) is not None:
                return only
            raise self.missing(name)
        if choices:
            return self._choice(name, record[name], choices)
        number = self._number(name, record[name])
        if not math.isfinite(number):
            raise ValueError(f"{name} is {number}, but a parameter must be finite")
        width = 0.0 if columns.kinds[column] == "integer" else span.high - span.low or math.inf
        return before if is_rounding(number, before, width) else number

    def _choice(self, name: str, cell: Any, choices: Sequence[Value]) -> int:
        meant = cell if self.sheet.typed else self._typed(cell)
        for value in (meant, text := self.text(cell)):
            if (index := choice_index(choices, value)) is not None:
                return index
        close = [
            index
            for index, choice in enumerate(choices)
            if fold(str(choice)) == fold(text)
            or (
                isinstance(choice, float)
                and isinstance(meant, float)
                and is_rounding(meant, choice)
            )
        ]
        if len(close) != 1:
            raise UnknownChoice(f"{name} is {text!r}, not one of {', '.join(map(str, choices))}")
        return close[0]

    def _number(self, name: str, cell: Any, alternatives: str = "") -> float:
        if isinstance(cell, float):
            return cell
        try:
            number = self._numbers.read(self.text(cell))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        if number is None:
            raise ValueError(f"{name} is {self.text(cell)[:80]!r}, not a number{alternatives}")
        return number

    def fault(self, x: Sequence[float]) -> str | None:
        """Why the point lies outside the space, if it does."""
        columns = self.layout.columns
        point = dict(zip(columns.names, x, strict=True))
        for (name, number), span, kind in zip(
            point.items(), self.spans, columns.kinds, strict=True
        ):
            if kind != "choice" and (number < span.low or number > span.high):
                return f"{name} is {number:g}, outside {span.low:g} to {span.high:g}"
            step = span.step or float(kind == "integer")
            if step and abs(math.remainder(number - span.low, step)) > 1e-9 * step:
                return f"{name} is {number:g}, not {span.low:g} plus a multiple of {step:g}"
        for linear in self._linear:
            terms = [factor * point[name] for name, factor in linear.coefficients.items()]
            total, slack = sum(terms), 1e-13 * sum(map(abs, terms))
            too_low = linear.HasField("low") and total < linear.low - slack
            if too_low or (linear.HasField("high") and total > linear.high + slack):
                names = ", ".join(sorted(linear.coefficients))
                return f"the sum over {names} is {total:.12g}, which breaks a linear constraint"
        return None

    # The result

    def result(self, record: Record, told: Mapping[str, float] = {}) -> Result | None:
        """None if there is none yet. `told` stands in for constraints that have no column."""
        layout = self.layout
        if layout.value not in self.sheet.header:
            raise self.missing(layout.value)
        cell, info = record.get(layout.value, ""), self._info(record)
        message = self.text(record.get(layout.message, ""))
        word = fold(cell) if isinstance(cell, str) else None
        failed = fold(str(record.get(layout.status))) == "failed"
        if word in ("again", "cancel"):
            return HandBack(message) if word == "again" else Cancel()
        if word in ("failed", "infeasible") or (word == "" and failed):
            return Failure(message, info)
        if word == "":
            return None
        value = self._number(layout.value, cell, "; leave it blank for now, or write failed")
        if not math.isfinite(value):
            return Failure(message or f"the value was {value}", info)
        if failed:
            raise ValueError(f"{layout.status} says failed, yet there is a value; clear one")
        measured = {name: self._measured(record, name, told) for name in layout.limited}
        if not all(map(math.isfinite, measured.values())):
            return Failure(message or "a constraint was not finite", info)
        if message:
            info[layout.message] = message
        return Outcome(value, layout.measures.constraints(measured), info)

    def _measured(self, record: Record, name: str, told: Mapping[str, float]) -> float:
        column, before = self.layout.limited[name], told.get(name, math.nan)
        if column in record:
            number = self._number(column, record[column])
            return before if is_rounding(number, before) else number
        if math.isnan(before):
            raise ValueError(f"{self.missing(column)}; a value needs its constraints beside it")
        return before

    def _info(self, record: Record) -> dict[str, Value]:
        """Every column that has no other meaning is a side output."""
        layout = self.layout
        extra = {name: cell for name, cell in record.items() if name not in self._known}
        for name, own in ((layout.status, "done|failed"), (layout.id, r"c\d{7}-\d+|\d{16}")):
            if name in record and not re.fullmatch(own, fold(str(record[name]))):
                extra[name] = record[name]
        info = {
            layout.info_key(name): cell if self.sheet.typed else self._typed(cell)
            for name, cell in extra.items()
        }
        with suppress(KeyError, TypeError, ValueError):  # the dashboard puts them in one cell
            info = {**json.loads(extra["info"]), **info}
            del info["info"]
        return info

    def _typed(self, cell: str) -> Value:
        text = unprotect(cell)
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
