"""Long texts cut down for people."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_JOINER = "\u200d"
_BETWEEN_WORDS = re.compile(r"[\s_./…-]+|(?<=[a-z])(?=[A-Z])")


def shortened(text: str, length: int) -> str:
    """Long names often differ only at their ends, so the middle goes. No accent is parted from its
    letter, and no emoji is split."""
    if len(text) <= length:
        return text
    head, tail = (length - 1) // 2, len(text) - length // 2
    while head and _continues(text, head):
        head -= 1
    while tail < len(text) and _continues(text, tail):
        tail += 1
    return f"{text[:head]}…{text[tail:]}"


def told_apart(names: Sequence[str], length: int) -> list[str]:
    """Shortened. Names that would look alike keep what differs, or else get their numbers."""
    labels = {name: shortened(name, length) for name in names}
    for way in _own_words, _from_difference:
        for twins in _alike(labels):
            labels |= {name: shortened(way(name, twins, length), length) for name in twins}
    for twins in _alike(labels):
        labels |= {name: f"{shortened(name, length - 3)}#{names.index(name) + 1}" for name in twins}
    return [labels[name] for name in names]


def _alike(labels: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, label in labels.items():
        groups[label].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _own_words(name: str, twins: list[str], length: int) -> str:
    """Those that some twin lacks and, if there is room, the first and the last."""
    words = _BETWEEN_WORDS.split(name)
    shared = set(words).intersection(*map(_BETWEEN_WORDS.split, twins))
    if not (own := [word for word in words if word not in shared]):
        return name
    framed = "…".join(dict.fromkeys([words[0], *own, words[-1]]))
    return framed if len(framed) <= length else "…".join(own)


def _from_difference(name: str, twins: list[str], length: int) -> str:
    differing = (at for at in range(len(name)) if any(it[at : at + 1] != name[at] for it in twins))
    start = max(0, next(differing, len(name) - 1) - length // 8)
    while start and _continues(name, start):
        start -= 1
    return f"…{name[start:]}" if start else name


def _continues(text: str, place: int) -> bool:
    """Whether the character there is drawn as one with that before it."""
    if _is_flag_half(text[place]):
        before = place
        while before and _is_flag_half(text[before - 1]):
            before -= 1
        return (place - before) % 2 == 1
    is_skin_tone = "\U0001f3fb" <= text[place] <= "\U0001f3ff"
    is_attached = unicodedata.category(text[place]) in ("Mn", "Mc", "Me", "Cf")
    return is_skin_tone or is_attached or text[place - 1] == _JOINER


def _is_flag_half(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"
