"""Tables as CSV, a column at a time, for `asktell export` and the dashboard's download."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from asktell_proto import ids
from asktell_proto.cell_text import protect
from asktell_proto.numerals import write_number

Column = Any
"""A list of values, or an array of ids, floats or times."""

BYTE_ORDER_MARK = "\ufeff".encode()
"""Excel needs it to read UTF-8, but it trips up scripts."""

_SEPARATORS = {".": ",", ",": ";"}  # by the decimal mark
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def time_column(seconds: Column) -> Column:
    return (seconds * 1e3).astype("datetime64[ms]")


def plain_values(column: Column) -> list[Any]:
    """As JSON has them, with None for what is missing."""
    if isinstance(column, list):
        return column
    if column.dtype.kind == "i":
        return list(map(ids.to_text, column.tolist()))
    if column.dtype.kind == "M":  # a batch shares its times, so there are few different ones
        times, places = np.unique(column, return_inverse=True)
        texts = np.datetime_as_string(times, timezone="UTC").astype(object)
        column, missing = texts[places], np.isnat(column)
    else:
        missing = np.isnan(column)
    cells = column.astype(object)
    cells[missing] = None
    values: list[Any] = cells.tolist()
    return values


def csv_header(names: Iterable[str], decimal: str = ".") -> bytes:
    return (_SEPARATORS[decimal].join(_cell(name, decimal) for name in names) + "\n").encode()


def csv_rows(columns: Iterable[Column], decimal: str = ".") -> bytes:
    cells = [_cells(column, decimal) for column in columns]
    return "\n".join([*map(_SEPARATORS[decimal].join, zip(*cells, strict=True)), ""]).encode()


def _cells(column: Column, decimal: str) -> list[str]:
    if isinstance(column, list):
        # Once per distinct value. The type tells 1 from True and from 1.0.
        keys = list(zip(map(type, column), column, strict=True))
        cells = {key: _cell(key[1], decimal) for key in set(keys)}
        return list(map(cells.__getitem__, keys))
    if column.dtype.kind != "f" or not len(column):
        return [text or "" for text in plain_values(column)]
    # The same shortest digits as `repr`, several times as fast.
    text = msgspec.json.encode(column.tolist()).decode()[1:-1].replace("null", "")
    if decimal == ".":
        return text.split(",")
    return text.replace(",", ";").replace(".", ",").split(";")


def _cell(value: Any, decimal: str) -> str:
    if isinstance(value, str):
        text = protect(value)
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
    if isinstance(value, float):
        return write_number(value).replace(".", decimal)
    return "" if value is None else str(value).lower()
