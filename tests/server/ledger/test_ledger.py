"""The ledger by itself, with the time as an argument."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from asktell_server.ledger import events
from asktell_server.ledger.asking import AskArgs
from asktell_server.ledger.history import History, MemoryChunks
from asktell_server.ledger.ledger import Ledger, TellArgs
from asktell_server.ledger.prices import WHOLE, Fidelity
from asktell_server.ledger.revisions import Revision
from asktell_server.ledger.scoring import Limit, Objective, Scoring
from asktell_server.ledger.state import SNAPSHOT_VERSION, LedgerState
from asktell_server.ledger.stopping import Rules
from asktell_solvers.state import Stateful, save

DIGESTS = {
    2: "7cd3ae651bfc",
    3: "d00653a4f33f",
    4: "cbaac3d8bff4",
    5: "e33972d9e942",
    6: "3f8a93d6bb64",
    7: "06028ad95c45",
    8: "981b8a9dc22e",
    9: "ad0cab379a71",
    10: "28463da56e2d",
    11: "dd8c79283b1e",
    12: "9e578296fb1f",
    13: "9e578296fb1f",
    14: "9e578296fb1f",
    15: "7cf3b869e61f",
    16: "a5330693ba8f",
}
"""By version, a digest of the names of all that a snapshot holds. Never change an entry."""


def new_ledger(**rules):
    scoring = Scoring([Objective("mass")], [Limit("stress", high=1.0)])
    history = History(MemoryChunks(scoring), scoring)
    return Ledger(LedgerState(1, Rules(1, **rules), history, lambda x: np.zeros(len(x), int), 0.0))


def ask(ledger, count, now, lease=None):
    ledger.record(events.Proposed(0, count, False, None, np.zeros((count, 1)), None), now)
    return ledger.hand_out(AskArgs(count, evaluator="e", lease_seconds=lease), now)


@pytest.mark.parametrize(
    ("rules", "planned"),
    [
        ({"time_limit": 100}, 50),
        ({"time_limit": 100, "budget": 1000}, 50),
        ({"time_limit": 100, "budget": 30}, 30),
        ({"time_limit": 100, "synchronous": True}, None),  # such a run must not depend on timing
        ({}, None),
    ],
)
def test_a_time_limit_reaches_the_solver_as_a_budget(rules, planned):
    ledger = new_ledger(**rules)
    ledger.tell(TellArgs(ask(ledger, 5, now=0.0), np.ones((5, 2))), 10.0)
    assert ledger.plan(AskArgs(1), 10.0).budget == planned


@pytest.mark.parametrize(("held", "population", "count"), [(50, 10, 1), (640, 10, 20), (640, 1, 1)])
def test_one_turn_serves_several_asks_of_a_crowd(held, population, count):
    ledger = new_ledger()
    ask(ledger, held, 0.0)
    assert ledger.plan(AskArgs(1), 0.0, population).count == count
    ledger.state.rules.budget = held + 1
    assert ledger.plan(AskArgs(1), 0.0, population).count == 1


def test_proposing_ahead_stays_within_the_room_for_candidates(monkeypatch):
    monkeypatch.setattr("asktell_server.limits.OPEN_CANDIDATES", 645)
    ledger = new_ledger()
    ask(ledger, 640, 0.0)
    assert ledger.plan(AskArgs(1), 0.0, population=10).count == 5


def test_a_lease_lasts_while_it_is_renewed_and_no_lease_never_ends():
    ledger = new_ledger()
    (renewed,), (unleased,) = ask(ledger, 1, 0.0, lease=10.0), ask(ledger, 1, 0.0)
    for now in range(9, 100, 9):
        ledger.expire(now)
        ledger.renew([renewed], "e", 10.0, now)
    assert ledger.state.expired == 0
    ledger.expire(99 + 10)
    assert list(ledger.candidates.returned) == [renewed]
    ledger.expire(1e12)
    assert list(ledger.candidates.held) == [unleased]


def attributes(saved):
    """CLASS.ATTRIBUTE for all the objects in what `save` gave."""
    if isinstance(saved, dict) and isinstance(saved.get("object"), list):
        name, fields = saved["object"]
        yield from (f"{name.removeprefix('asktell_server.ledger.')}.{field}" for field in fields)
    if isinstance(saved, dict | list):
        for part in saved.values() if isinstance(saved, dict) else saved:
            yield from attributes(part)


def test_the_snapshot_version_is_raised_when_the_attributes_change():
    ledger = new_ledger(steps=9, fidelity=Fidelity(0, [WHOLE, WHOLE]))
    told, _, cancelled = ask(ledger, 3, 0.0, lease=1.0)
    ledger.tell(TellArgs([told], np.ones((1, 2))), 0.5)
    ledger.expire(2.0)
    ledger.cancel([cancelled], 2.0)
    history = ledger.state.history
    failed = replace(history.newest(), measurements=np.full((1, 2), np.nan))
    history.summary = history.summary.plus(failed)
    ledger.state.revisions.append(Revision(b"", b"", {}, {}, 0, [], 0, 0.0))
    ledger.record(events.Progressed([(*ask(ledger, 1, 2.0), 2, 0, 1, [1.0, 1.0])]), 2.0)
    ledger.queue(np.ones((1, 1)), 2.0)
    found = sorted(set(attributes(save(ledger.state))))
    classes = {name for name in Stateful.classes if name.startswith("asktell_server.ledger.")}
    seen = {f"asktell_server.ledger.{name.rpartition('.')[0]}" for name in found}
    assert classes == seen, "let this test's ledger hold one of each"
    digest = hashlib.sha256(" ".join(found).encode()).hexdigest()[:12]
    assert DIGESTS.get(SNAPSHOT_VERSION) == digest, "raise SNAPSHOT_VERSION, and add its digest"
