"""What commands print."""

import dataclasses
import json
import math
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from asktell.display.status import front_table, status_rows

if TYPE_CHECKING:
    from asktell.status import Status

_NARROWEST = 30


def plain(value: Any) -> Any:
    """Records and arrays as what JSON can hold. NaN becomes null."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=2, default=str))


def print_status(status: "Status", as_json: bool = False, advice: list[str] | None = None) -> None:
    if as_json:
        return print_json(status if advice is None else plain(status) | {"advice": advice})
    print_table([*status_rows(status), *(("advice", hint) for hint in advice or ())])
    caption, designs = front_table(status)
    if designs:
        print(f"\n{caption}")
        print_table(designs)


def printable(text: str) -> str:
    """Names and messages come from clients, and must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def say(text: str) -> None:
    """For people, beside the output that is for scripts."""
    print(printable(text), file=sys.stderr)


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """A terminal gets the last column wrapped, and a pipe one line a row."""
    table = [
        [" ".join(printable(str(c)).splitlines()) for c in row] for row in [header, *rows] if row
    ]
    *widths, _ = (max(map(len, column)) for column in zip(*table, strict=True))
    for *cells, last in table:
        start = "".join(cell.ljust(width + 2) for cell, width in zip(cells, widths, strict=True))
        if sys.stdout.isatty():
            room = max(_NARROWEST, shutil.get_terminal_size().columns - len(start))
            last = f"\n{' ' * len(start)}".join(textwrap.wrap(last, room))
        print((start + last).rstrip())
