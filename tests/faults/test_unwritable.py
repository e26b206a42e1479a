"""A store in a read-only folder or on a full disk, on real mounts in a namespace of their own."""

import asyncio
import shlex
import shutil
import subprocess
from contextlib import closing
from functools import partial

import pytest

import asktell
from asktell.space import space_message
from asktell_proto import pb
from asktell_server.api.servicer import Servicer
from asktell_server.errors import FailedPrecondition, Unavailable
from asktell_server.sessions.catalog import Catalog
from asktell_server.storage.database import Database
from asktell_server.storage.store import Store
from harness import ASKTELL, ServerProcess, cli

MOUNT = "mount -t tmpfs -o size=20m none disk; cp original/* disk"
SPOIL = {
    "read-only": "mount -o remount,ro disk",
    "full": "cat /dev/zero > disk/filler 2> /dev/null || true",
}


@pytest.fixture(scope="module", params=["stopped", "killed"])
def original(request, tmp_path_factory):
    """A store with chunks and a pending candidate, and its export."""
    folder = tmp_path_factory.mktemp("original")
    with ServerProcess(folder / "store.db") as server, asktell.connect(server.address) as client:
        session = client.session("run", [(0, 1)] * 100, solver="random")
        batch = session.ask(1501)
        session.tell(batch.ids[:1500], batch.x[:1500, 0])
        export = cli("export", "run", "--store", server.store).stdout
        if request.param == "stopped":
            server.terminate()
    return folder, export


@pytest.mark.parametrize("fault", SPOIL)
def test_it_is_shown_and_exported(original, tmp_path, fault):
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this needs user namespaces")
    (tmp_path / "original").symlink_to(original[0])
    (tmp_path / "disk").mkdir()
    script = f"""
        {MOUNT}; {SPOIL[fault]}
        asktell() {{ {shlex.join(ASKTELL)} "$@" --store disk/store.db; }}
        asktell show run > shown
        asktell export run > exported
        asktell backup backup.db
    """
    done = subprocess.run([*unshare, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "1500" in (tmp_path / "shown").read_text().replace(",", "")
    assert (tmp_path / "exported").read_text() == original[1]
    assert cli("export", "run", "--store", tmp_path / "backup.db").stdout == original[1]


def test_a_write_is_refused_with_its_cause_until_there_is_room(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    async def create(store):
        store.create(1, "run")
        await store.committed()

    with closing(Store(tmp_path / "store.db")) as store:
        store.open()
    monkeypatch.setattr("asktell_server.storage.host_lock.HostLock._create", full)
    with closing(Store(store.path)) as store:
        store.open()
        with pytest.raises(Unavailable, match="cannot write to the store .* No space left"):
            asyncio.run(create(store))
        assert not store.writable and store.tag_of("run") is None
        monkeypatch.undo()
        asyncio.run(create(store))
        assert store.writable and store.tag_of("run") == 1


def test_a_change_on_a_read_only_store_is_refused_for_good(tmp_path, monkeypatch):
    def spec(high):
        return pb.SessionSpec(space=space_message({"a": (0, high)}), solver="random")

    async def change(servicer):
        with pytest.raises(FailedPrecondition, match="read-only; work on a copy"):
            await servicer.UpdateSession(pb.UpdateSessionRequest(session="run", spec=spec(2)))
        found = await servicer.GetSession(pb.GetSessionRequest(session="run"))
        assert not found.session.changes

    with closing(Store(tmp_path / "store.db")) as store:
        creation = pb.CreateSessionRequest(name="run", spec=spec(1))
        asyncio.run(Servicer(Catalog(store)).CreateSession(creation))
    monkeypatch.setattr("asktell_server.storage.store.Database", partial(Database, read_only=True))
    with closing(Store(store.path)) as store:
        store.open()
        asyncio.run(change(Servicer(Catalog(store))))
