"""Calls that wait for the solver, and progress at its limit, on the simulated server."""

import asyncio
from contextlib import closing

import pytest

from asktell import Int
from asktell.space import space_message
from asktell_proto import codec, pb
from asktell_server import limits
from asktell_server.api.view_servicer import ViewServicer
from asktell_server.errors import ResourceExhausted, Unavailable
from faults.simulation.parts import NAME, Server

SPEC = pb.SessionSpec(space=space_message([(0, 1)] * 2), solver="random", steps=9)


class SlowServer(Server):
    def is_slow(self, seconds):
        return True

    async def run(self, function, *arguments):
        for _ in range(5):
            await asyncio.sleep(0)
        return function(*arguments)


def test_a_change_gets_its_turn_while_asks_keep_the_solver_busy():
    async def keep_asking():
        with pytest.raises(Unavailable, match="changed"):
            for _ in range(50):
                await server.call("Ask", pb.AskRequest(session=NAME, count=2))

    async def run():
        await server.catalog.create(NAME, SPEC)
        request = pb.UpdateSessionRequest(session=NAME, spec=SPEC)
        request.spec.space.parameters[0].real.high = 2
        await asyncio.gather(
            *(keep_asking() for _ in range(5)), server.call("UpdateSession", request)
        )

    with closing((server := SlowServer(pickles=False)).database):
        asyncio.run(run())


def test_an_overview_that_a_change_overtakes_does_not_mix_up_the_columns(monkeypatch):
    async def fit_slowly(session):
        await changed.wait()

    async def run():
        await server.catalog.create(NAME, SPEC)
        await server.call(
            "AddEvaluations", pb.AddEvaluationsRequest(session=NAME, x=[0, 1], values=[1.0])
        )
        look = pb.GetOverviewRequest(session=NAME, wait_for_models=True)
        change = pb.UpdateSessionRequest(session=NAME, spec=SPEC)
        change.spec.space.CopyFrom(space_message({"x1": (0, 1), "x0": (0, 1)}))
        looking = asyncio.create_task(ViewServicer(server.catalog).GetOverview(look))
        await asyncio.sleep(0)
        await server.call("UpdateSession", change)
        changed.set()
        with pytest.raises(Unavailable, match="changed"):
            await looking

    changed = asyncio.Event()
    monkeypatch.setattr("asktell_server.analysis.models.uncertainty", fit_slowly)
    with closing((server := Server(pickles=False)).database):
        asyncio.run(run())


def test_asks_whose_pins_are_used_up_wait_quietly(monkeypatch):
    def pinned(machine, **fields):
        pin = pb.Params(values=codec.to_scalars({"machine": machine}))
        return server.call("Ask", pb.AskRequest(session=NAME, pin=pin, **fields))

    async def run():
        space = space_message({"n": Int(1, 2), "machine": Int(1, 3)})
        await server.catalog.create(NAME, pb.SessionSpec(space=space, solver="random", noisy=False))
        for machine in (1, 2):
            await pinned(machine, count=2)
        records, plans, plan = server.session.journal.records, [], server.session.ledger.plan
        monkeypatch.setattr(server.session.ledger, "plan", lambda *it: plans.append(1) or plan(*it))
        waiting = [asyncio.create_task(pinned(machine)) for machine in (1, 2)]
        for _ in range(200):
            await asyncio.sleep(0)
        assert not any(ask.done() for ask in waiting)
        assert server.session.journal.records == records + 2 and len(plans) < 20

    monkeypatch.setattr("asktell_server.sessions.live_session._EXPIRY_CHECK_SECONDS", 600)
    with closing((server := Server(pickles=False)).database):
        asyncio.run(run())


def test_progress_past_its_limit_is_refused_but_a_result_still_comes_in(monkeypatch):
    async def run():
        await server.catalog.create(NAME, SPEC)
        (id_,) = (await server.call("Ask", pb.AskRequest(session=NAME))).ids
        reports = [pb.Progress(id=id_, step=step, measurements=[1.0]) for step in (1, 2, 3)]
        request = pb.ExchangeRequest(progress={"session": NAME, "progress": reports})
        with pytest.raises(ResourceExhausted, match="report fewer"):
            await server.call("Exchange", request)
        request.tell.CopyFrom(pb.TellRequest(session=NAME, ids=[id_], values=[1.0]))
        assert (await server.call("Exchange", request)).tell.accepted == 1
        assert server.session.state.progress.numbers == 0

    monkeypatch.setattr(limits, "OPEN_PROGRESS", 5)
    with closing((server := Server(pickles=False)).database):
        asyncio.run(run())
