"""Remembers under which revision of a session a client got each of its candidates."""

import threading
from bisect import bisect_left

from asktell.transport.revisions import Revision
from asktell_proto.codec import Ints


class Handouts:
    """New ids only grow, so each revision has a range of them. Only candidates that were open at a
    change, and are seen again after it, need an entry of their own."""

    def __init__(self, known: Revision) -> None:
        self._revisions = [known]
        self._last_ids = [0]  # of each revision's range
        self._offered_again: dict[int, Revision] = {}
        self._listed_again: dict[int, Revision] = {}
        self._lock = threading.Lock()

    def note(self, known: Revision, ids: Ints, *, only_listed: bool = False) -> None:
        """These were handed out in that revision's columns, or `only_listed` as pending."""
        if not len(ids):
            return
        with self._lock:
            last_ids = self._last_ids
            if known.id != self._revisions[-1].id:
                self._revisions.append(known)
                last_ids.append(last_ids[-1])
            last_ids[-1] = max(last_ids[-1], ids.item(ids.argmax()))
            if len(last_ids) > 1:
                again = self._listed_again if only_listed else self._offered_again
                again.update(dict.fromkeys(ids[ids <= last_ids[-2]].tolist(), known))

    def by_revision(self, known: Revision, ids: Ints) -> list[tuple[Revision, list[int]]]:
        """The places in `ids` of each revision's candidates. Empty if all are of `known`."""
        if self._revisions[-1].id == known.id and (
            len(self._last_ids) == 1 or not len(ids) or ids.item(ids.argmin()) > self._last_ids[-2]
        ):
            return []
        groups: dict[str, tuple[Revision, list[int]]] = {known.id: (known, [])}
        for place, id_ in enumerate(ids.tolist()):
            index = bisect_left(self._last_ids, id_)
            asked = self._revisions[index] if index < len(self._last_ids) else known
            asked = self._offered_again.get(id_, asked)
            groups.setdefault(asked.id, (asked, []))[1].append(place)
        return [group for group in groups.values() if group[1]] if len(groups) > 1 else []

    def has_two_kinds_of_row(self, asked: Revision, id_: int) -> bool:
        """Whether `pending` has since shown it in other columns that look the same."""
        return asked.has_lookalike_rows(self._listed_again.get(id_, asked))
