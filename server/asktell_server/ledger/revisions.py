"""What the ledger keeps of each change of a session's spec, and what it needs to make one."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag
from typing import Any, Protocol

from asktell_server.ledger.prices import Fidelity
from asktell_server.ledger.result_table import Notes, ResultTable
from asktell_server.ledger.scoring import Scoring
from asktell_solvers.arrays import Floats, Ints
from asktell_solvers.state import Stateful


class Altered(IntFlag):
    """What a client that knows only the spec before a change would get wrong."""

    POINTS = 1  # what the columns of a point stand for
    SCORING = 2  # the columns of a result, their directions or their bounds
    WORK = 4  # what an evaluation has to compute


@dataclass
class Revision(Stateful):
    """One change of the spec. The first fields are those of its `Changed` event."""

    before: bytes
    after: bytes
    fill: dict[str, Any]
    renamed: dict[str, str]
    altered: int
    sentences: list[str]
    results: int  # how many had been told
    time: float


class Conversion(Protocol):
    """Brings points and results from the columns of one spec into those of the next."""

    scoring: Scoring
    dimension: int
    steps: int
    fidelity: Fidelity | None

    @property
    def removed_parameters(self) -> dict[str, int]: ...

    def place(self, x: Floats) -> Ints: ...

    def points(self, x: Floats, ids: Sequence[int], notes: Notes) -> Floats: ...

    def curve(self, curve: Floats) -> Floats: ...

    def results(self, results: ResultTable) -> ResultTable: ...
