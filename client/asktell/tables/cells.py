"""Names and numbers as people type them and spreadsheets save them."""

import math
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from asktell.errors import InvalidInput

_PLAIN_SIGNS = str.maketrans("\u00a0\u202f\u2009’−－＋．，", "   '--+.,")
_NUMBER = {
    mark: re.compile(
        rf"""[-+]?(?:
            (?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][-+]?\d+)?
            |[1-9]\d{{0,2}}(?P<group>[{other}\ '])\d{{3}}(?:(?P=group)\d{{3}})*(?:[{mark}]\d*)?
        )""",
        re.IGNORECASE | re.VERBOSE,
    )
    for mark, other in (".,", ",.")
}
"""By the decimal mark: a number with an optional exponent, or one in groups of three digits."""
_CERTAIN = re.compile(r"-?\d{1,20}(\.\d{4,}|\.\d\d?)?(e[-+]?\d\d?)?", re.ASCII)
"""As most numbers are: finite, and without a point that could stand before thousands."""
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE | re.ASCII)
# Of a number that had an exponent, Excel saves just three digits, as in 1.23E-05.
_EXCEL_EXPONENT = re.compile(r"-?[1-9][.,]\d\dE([-+]\d{1,3})")
_KEPT_DIGITS = 6  # the fewest that Excel's General format saves
_LAST_DIGITS = 1e-14  # Excel cuts every number off at 15 digits


class NeedsOption(InvalidInput):
    """A refusal that an option on the command line would settle."""


def cell_text(cell: str) -> str:
    """As in a spreadsheet, an apostrophe in front says that the rest is text, just as it stands."""
    return cell[1:] if cell.startswith("'") else cell.strip()


class Number(NamedTuple):
    """A number in a table, which may have been rounded when the table was saved."""

    value: float
    cell: str = ""
    """As it was saved. Empty for a number that is known to be exact."""
    span: float = math.inf
    """Its parameter's range. A change that matters within that is a person's doing."""

    def slack(self, *, strictly: bool = False) -> float:
        """How far from `value` the number can have been before it was saved.

        `strictly` is for a table with corrections. There a number must show the digits that saving
        leaves, which 100000 does not.
        """
        if not (self.cell and self.span and math.isfinite(self.value)):
            return 0.0
        if match := _EXCEL_EXPONENT.fullmatch(self.cell):
            return 0.00501 * 10.0 ** int(match[1])
        _, digits, exponent = Decimal(repr(self.value)).normalize().as_tuple()
        size, slack = abs(self.value), 0.501 * 10.0 ** int(exponent)
        if strictly and len(digits) < _KEPT_DIGITS:
            slack = 0.0
        slack = min(slack, 5.001 * 10.0**-_KEPT_DIGITS * size, 1e-4 * self.span)
        return max(slack, _LAST_DIGITS * size)

    def stands_for(self, original: float, *, strictly: bool = False) -> bool:
        if math.isnan(self.value) or math.isnan(original):
            return math.isnan(self.value) and math.isnan(original)
        return self.value == original or abs(self.value - original) <= self.slack(strictly=strictly)


class NumberReader:
    """Reads the numbers of one file, whose other cells may show what 1,234 or 1.234 means.

    `decimal` is the mark that the user has named, and `usual` the one that the file's format has.
    """

    def __init__(
        self, cells: Callable[[], Iterable[str]], decimal: str | None, usual: str | None
    ) -> None:
        self._cells = cells
        self._decimal = decimal
        self._usual = usual

    def read(self, cell: str) -> float | None:
        """None if it is no number. Raises ValueError if it cannot be read with certainty."""
        if _CERTAIN.fullmatch(cell) or _NOT_FINITE.fullmatch(cell):
            return float(cell)
        readings = _readings(cell)
        if len(set(readings.values())) > 1:
            return readings[self._decimal or self._mark_in(cell, readings)]
        number = next(iter(readings.values()), None)
        if number is not None and math.isinf(number):
            raise ValueError(f"{cell} is too large")
        return number

    def _mark_in(self, cell: str, readings: dict[str, float]) -> str:
        """The file's decimal mark, if the cell has it. Else the cell may as well be a slip."""
        mark = "." if "." in cell.translate(_PLAIN_SIGNS) else ","
        if self._marks != {mark}:
            small, large = sorted(readings.values(), key=abs)
            raise NeedsOption(
                f"{cell} could be {small} or {large:.0f}; write it as {cell}0 or {large:.0f}, or "
                "say which mark the file has before decimals, with --decimal . or --decimal ,"
            )
        return mark

    @cached_property
    def _marks(self) -> set[str | None]:
        """Those of the cells that are a number with only one of them."""
        marks: set[str | None] = set()
        for readings in map(_readings, self._cells()):
            if len(readings) == 1:
                marks.update(readings)
        return marks or {self._usual}


def _readings(cell: str) -> dict[str, float]:
    """What the cell says with each decimal mark, if it is a number with that mark."""
    text, readings = cell.translate(_PLAIN_SIGNS).strip().lower(), {}
    for mark, pattern in _NUMBER.items():
        if match := pattern.fullmatch(text):
            digits = text.replace(match["group"] or " ", "")
            readings[mark] = float(digits.replace(mark, ".").replace("d", "e"))
    return readings
