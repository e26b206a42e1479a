"""A change of a long run gives way to other sessions, and has its own to itself meanwhile."""

import asyncio
from contextlib import closing

import numpy as np
import pytest

from asktell.space import space_message
from asktell_proto import pb
from asktell_server.api.servicer import Servicer
from asktell_server.errors import InvalidArgument, Unavailable
from asktell_server.export.servicer import ExportServicer
from asktell_server.ledger import history
from asktell_server.sessions.catalog import Catalog
from asktell_server.storage.store import Store

RESULTS = 400


@pytest.fixture
def during_a_change(tmp_path, monkeypatch):
    """Runs a check with the servicer, the change's task, and a tell that is due."""
    monkeypatch.setattr(history, "CHUNK_BYTES", 1_000)

    async def main(store, check, space):
        servicer = Servicer(Catalog(store))
        spec = pb.SessionSpec(space=space_message({"a": (0, 1)}), solver="random")
        for name in ("other", "long"):
            created = await servicer.CreateSession(pb.CreateSessionRequest(name=name, spec=spec))
        x = np.linspace(1, 0, RESULTS)
        await servicer.AddEvaluations(pb.AddEvaluationsRequest(session="long", x=x, values=-x))
        ids = (await servicer.Ask(pb.AskRequest(session="long"))).ids
        spec.space.CopyFrom(space_message(space))
        request = pb.UpdateSessionRequest(session="long", spec=spec)
        change = asyncio.create_task(servicer.UpdateSession(request))
        await servicer.Ask(pb.AskRequest(session="other"))
        assert not change.done()
        await check(
            servicer, change, pb.TellRequest(session=created.session.id, ids=ids, values=[5])
        )

    def run(check, space=None):
        with closing(Store(tmp_path / "store.db")) as store:
            asyncio.run(main(store, check, space or {"a": (0, 0.5)}))

    return run


async def read(servicer):
    return (await servicer.GetSession(pb.GetSessionRequest(session="long"))).session


def test_its_own_calls_wait_even_if_the_caller_has_hung_up(during_a_change):
    async def check(servicer, change, tell):
        change.cancel()
        assert (await servicer.Tell(tell)).accepted == 1
        for each in (servicer, Servicer(Catalog(servicer.catalog.store))):
            found = await read(each)
            assert (len(found.changes), found.counters.evaluations) == (1, 1)
            assert -0.51 < found.best.value < -0.5 and found.counters.added == RESULTS

    during_a_change(check)


def test_after_a_refusal_it_goes_on_as_it_was(during_a_change):
    async def check(servicer, change, tell):
        assert (await servicer.Tell(tell)).accepted == 1
        with pytest.raises(InvalidArgument, match="say what b was"):
            await change
        found = await read(servicer)
        assert (len(found.changes), found.best.value) == (0, -1)

    during_a_change(check, {"a": (0, 1), "b": (0, 1)})


@pytest.mark.parametrize("turns", range(0, 100, 15))
def test_a_server_that_stops_meanwhile_leaves_the_run_as_it_was(during_a_change, turns):
    async def check(servicer, change, tell):
        for _ in range(turns):
            await asyncio.sleep(0)
        servicer.catalog.close()
        with pytest.raises(Unavailable, match="stopping"):
            await change
        restarted = Servicer(Catalog(servicer.catalog.store))
        assert (await restarted.Tell(tell)).accepted == 1
        page = await restarted.ListEvaluations(pb.ListEvaluationsRequest(session="long"))
        assert (len(page.ids), len(page.outside_ids)) == (RESULTS + 1, 0)

    during_a_change(check)


def test_the_list_of_sessions_does_not_wait(during_a_change):
    async def check(servicer, change, tell):
        listings = 0
        while "long" not in servicer.catalog.live:
            long, _ = (await servicer.ListSessions(pb.ListSessionsRequest())).sessions
            assert (long.spec.revision, long.counters.added, long.best.value) == (0, RESULTS, -1)
            listings += 1
            await asyncio.sleep(0)
        assert listings > 1 and (await change).session.spec.revision == 1

    during_a_change(check)


@pytest.mark.parametrize("is_refused", [True, False])
def test_calls_under_way_are_ended_only_by_a_change_that_is_made(tmp_path, monkeypatch, is_refused):
    monkeypatch.setattr(history, "CHUNK_BYTES", 1_000)

    async def main(servicer):
        spec = pb.SessionSpec(space=space_message({"a": (0, 1)}), solver="random", budget=1)
        await servicer.CreateSession(pb.CreateSessionRequest(name="long", spec=spec))
        x = np.linspace(0, 1, RESULTS)
        await servicer.AddEvaluations(pb.AddEvaluationsRequest(session="long", x=x, values=x))
        ids = (await servicer.Ask(pb.AskRequest(session="long"))).ids
        ask = asyncio.create_task(servicer.Ask(pb.AskRequest(session="long", wait={"seconds": 60})))
        request = pb.ExportEvaluationsRequest(session="long")
        export = ExportServicer(servicer.catalog).ExportEvaluations(request)
        await anext(export), await anext(export)
        # This wakes the ask just as the change begins.
        details = [pb.Detail(id=ids[0], outcome=pb.OUTCOME_HANDED_BACK)]
        hand_back = pb.TellRequest(session="long", ids=ids, values=[np.nan], details=details)
        told = asyncio.create_task(servicer.Tell(hand_back))
        spec.space.CopyFrom(space_message({"a": (2, 3)} | ({"b": (0, 1)} if is_refused else {})))
        change = servicer.UpdateSession(pb.UpdateSessionRequest(session="long", spec=spec))
        _, changed, asked = await asyncio.gather(told, change, ask, return_exceptions=True)
        if is_refused:
            assert isinstance(changed, InvalidArgument) and not isinstance(asked, Exception)
            assert asked.ids == ids and [piece async for piece in export]
        else:
            assert isinstance(asked, Unavailable) and not changed.session.counters.pending

    with closing(Store(tmp_path / "store.db")) as store:
        asyncio.run(main(Servicer(Catalog(store))))
