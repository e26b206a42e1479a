"""A crowd of calls is answered a few at a time, in the order of arrival."""

import asyncio
from contextlib import closing

from asktell.space import space_message
from asktell_proto import pb
from asktell_server.api.servicer import Servicer
from asktell_server.sessions.catalog import Catalog
from asktell_server.storage.line import Line
from asktell_server.storage.store import Store


def test_the_first_of_a_crowd_do_not_wait_for_the_last(tmp_path, monkeypatch):
    monkeypatch.setattr(Line, "note_commit", lambda *_: None)  # whatever this disk's speed

    async def main(catalog):
        spec = pb.SessionSpec(space=space_message([(0, 1)]), solver="random")
        session, _ = await catalog.create("s", spec)

        async def ask():
            (id_,) = (await Servicer(catalog).Ask(pb.AskRequest(session="s"))).ids
            return id_, session.state.candidates.pending

        calls = [asyncio.create_task(ask()) for _ in range(101)]
        await asyncio.sleep(0)
        calls.pop(50).cancel()
        ids, served_by_then = zip(*await asyncio.gather(*calls), strict=True)
        assert ids == tuple(range(ids[0], ids[0] + 100))
        assert all(0 < served - place <= 16 for place, served in enumerate(served_by_then))

    with closing(Store(tmp_path / "store.db")) as store:
        asyncio.run(main(Catalog(store)))


def test_a_slow_disk_gets_larger_commits():
    line = Line()
    for _ in range(100):
        line.note_commit(0.02)
    assert line.calls_per_commit > 100
