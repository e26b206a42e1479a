"""Refuses a binary message of too many entries before it is parsed.

An empty entry takes two bytes to send and up to a hundred in memory, so the limit on a request's
bytes alone would let it swell to gigabytes. Protobuf's parser has no limit of this kind.
"""

from functools import cache
from typing import Any

from asktell_server import limits
from asktell_server.errors import InvalidArgument

# Wire types: protobuf.dev/programming-guides/encoding
_VARINT, _WITH_LENGTH = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}

# To look into every detail and point would take many times as long as to parse them.
_LONGEST_UNOPENED = 500_000  # bytes of one element of a list


def check_entries(descriptor: Any, encoded: bytes) -> None:
    """A packed array of numbers is one entry. What is malformed is left for the parser to name."""
    if len(encoded) > 2 * limits.ENTRIES and _entries_left(descriptor, encoded, limits.ENTRIES) < 0:
        raise InvalidArgument(f"a {descriptor.name} is over the limit of {limits.ENTRIES} entries")


def _entries_left(descriptor: Any, encoded: bytes, left: int) -> int:
    """After those of this message and of its parts. It stops counting below 0."""
    place, parts = 0, _parts(descriptor)
    while place < len(encoded) and left >= 0:
        left -= 1
        tag, place = _varint(encoded, place)
        if (wire_type := tag & 7) == _WITH_LENGTH:
            length, place = _varint(encoded, place)
            if (part := parts.get(tag >> 3)) and length > part[1]:
                left = _entries_left(part[0], encoded[place : place + length], left)
            place += length
        elif wire_type == _VARINT:
            _, place = _varint(encoded, place)
        else:
            place += _FIXED_BYTES.get(wire_type, 0)
    return left


@cache
def _parts(descriptor: Any) -> dict[int, tuple[Any, int]]:
    """By field number, the type of each part and the length up to which it counts as one entry.
    A part that is not in a list may come in any number of pieces, which the parser joins."""
    return {
        field.number: (field.message_type, 0 if field.has_presence else _LONGEST_UNOPENED)
        for field in descriptor.fields
        if field.message_type
    }


def _varint(encoded: bytes, place: int) -> tuple[int, int]:
    """The number that begins at `place`, and the place after it."""
    number = 0
    for shift in range(0, 70, 7):
        byte = encoded[place] if place < len(encoded) else 0
        number, place = number | (byte & 127) << shift, place + 1
        if byte < 128:
            break
    return number, place
