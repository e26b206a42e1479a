"""Refuses a binary message of too many entries before it is parsed.

An empty entry takes two bytes to send and up to a hundred in memory, so the limit on a request's
bytes alone would let it swell to gigabytes. Protobuf's parser has no limit of this kind.
"""

from typing import Any

from asktell_server import limits
from asktell_server.errors import InvalidArgument

# Wire types: protobuf.dev/programming-guides/encoding
_VARINT, _WITH_LENGTH = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def check_entries(descriptor: Any, encoded: bytes | memoryview) -> None:
    """A packed array of numbers is one entry. What is malformed is left for the parser to name."""
    if len(encoded) <= 2 * limits.ENTRIES:
        return
    place = 0
    for _ in range(limits.ENTRIES):
        tag, place = _varint(encoded, place)
        if (wire_type := tag & 7) == _WITH_LENGTH:
            length, place = _varint(encoded, place)
            field = descriptor.fields_by_number.get(tag >> 3) if length > limits.ENTRIES else None
            if field and field.message_type:
                check_entries(field.message_type, memoryview(encoded)[place : place + length])
            place += length
        elif wire_type == _VARINT:
            _, place = _varint(encoded, place)
        else:
            place += _FIXED_BYTES.get(wire_type, 0)
        if place >= len(encoded):
            return
    raise InvalidArgument(f"a {descriptor.name} is over the limit of {limits.ENTRIES} entries")


def _varint(encoded: bytes | memoryview, place: int) -> tuple[int, int]:
    """The number that begins at `place`, and the place after it."""
    number = 0
    for shift in range(0, 70, 7):
        byte = encoded[place] if place < len(encoded) else 0
        number, place = number | (byte & 127) << shift, place + 1
        if byte < 128:
            break
    return number, place
