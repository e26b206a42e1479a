"""Writes candidates and histories as CSV or JSON Lines, a column and a page at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec

from asktell.records import Points
from asktell.session import Session
from asktell.tables.layout import Layout, info_keys
from asktell_proto.csv_text import BYTE_ORDER_MARK, Column, csv_header, csv_rows, plain_values

Table = Mapping[str, Column]


@dataclass(frozen=True)
class Style:
    json: bool = False
    decimal: str = "."
    for_spreadsheet: bool = False
    """Then it gets a byte order mark, if it needs one."""


def write_candidates(file: BinaryIO, points: Points, layout: Layout, style: Style) -> None:
    """With empty columns to fill in."""
    blanks = dict.fromkeys([layout.value, *layout.limited.values()], [None] * len(points))
    table = {layout.id: points.ids, **layout.columns.table(points.x), **blanks}
    if style.json:
        file.write(_json_lines(table))
        return
    table = {name: plain_values(c) if name != layout.id else c for name, c in table.items()}
    content = csv_header(table, style.decimal) + csv_rows(table.values(), style.decimal)
    file.write(BYTE_ORDER_MARK * (style.for_spreadsheet and not content.isascii()) + content)


def write_history(file: BinaryIO, session: Session, layout: Layout, style: Style) -> int:
    """Returns the number of rows."""
    if style.json:
        count = 0
        for page in session.history_pages():
            file.write(_json_lines(layout.results(page, sorted(info_keys(page)))))
            count += len(page)
        return count
    keys, count, is_ascii = _survey(session, layout)
    file.write(BYTE_ORDER_MARK * (style.for_spreadsheet and not is_ascii))
    left = count
    for number, page in enumerate(session.history_pages()):
        # Results that came after the survey may have side outputs that the header lacks.
        table = {name: column[:left] for name, column in layout.results(page, keys).items()}
        file.write(
            csv_header(table, style.decimal) * (number == 0)
            + csv_rows(table.values(), style.decimal)
        )
        left -= len(table[layout.id])
    return count - left


def _survey(session: Session, layout: Layout) -> tuple[list[str], int, bool]:
    """What a header must know of all pages: the side outputs, the rows, and if all is ASCII."""
    keys: set[str] = set()
    count, is_ascii = 0, str([layout.names, layout.columns.choices]).isascii()
    for page in session.history_pages():
        keys |= info_keys(page)
        count += len(page)
        texts = (page.info, list(page.messages.values()), list(set(page.evaluators)))
        is_ascii = is_ascii and msgspec.json.encode(texts).isascii()
    return sorted(keys), count, is_ascii


def records(table: Table) -> Iterator[dict[str, Any]]:
    for row in zip(*map(plain_values, table.values()), strict=True):
        yield dict(zip(table, row, strict=True))


def _json_lines(table: Table) -> bytes:
    return msgspec.json.Encoder().encode_lines(records(table))
