"""A change of a long run gives way to other sessions, and has its own to itself meanwhile."""

import asyncio
from contextlib import closing

import numpy as np
import pytest

from asktell.space import space_message
from asktell_proto import pb
from asktell_server.api.servicer import Servicer
from asktell_server.errors import InvalidArgument, Unavailable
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
