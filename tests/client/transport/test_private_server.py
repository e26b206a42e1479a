"""A private server suits the process that starts it: forked, without a data folder, or killed."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import asktell
from asktell.client import in_memory
from asktell.transport import private
from harness import eventually, has_ended, running

FORKED_POOL = """
import multiprocessing, sys, asktell

def run(seed):
    return asktell.minimize(sum, [(0, 1)], budget=5, solver="random", seed=seed).fun

first = run(1)
with asktell.connect(sys.argv[1]) as client:
    client.sessions()  # by gRPC, which the children must leave alone
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(run, [1, 2]) == [first, run(2)]
"""


def test_minimize_works_in_a_forked_pool(shared_server):
    command = [sys.executable, "-W", "ignore", "-c", FORKED_POOL, shared_server.address]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")


PARENT = """
import os, sys, asktell
client = asktell.connect(store="store.db")
client.sessions()
if os.fork():
    print(client.connection.locator._own.pid, flush=True)
sys.stdin.read()
"""


def test_it_ends_with_its_parent_though_a_forked_sibling_lives_on(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running([sys.executable, "-c", PARENT], cwd=tmp_path, **pipes) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        eventually(lambda: has_ended(server))


WORKERS = """
import asyncio, os
from asktell_server.solving.workers import Workers
print(asyncio.run(Workers(bool).run(os.getpid)), flush=True)
input()
"""


def test_a_servers_workers_end_with_it():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with running([sys.executable, "-c", WORKERS], **pipes) as server:
        worker = psutil.Process(int(server.stdout.readline()))
        assert not has_ended(worker)
        server.kill()
        eventually(lambda: has_ended(worker))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_no_thread_waits_on_its_standard_input():
    """On Windows, that would hang the import of SciPy."""
    with private.memory_server() as server:
        assert Path(f"/proc/{server.pid}/fd/0").readlink() == Path(os.devnull)


@pytest.fixture
def no_data_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # even root can make no folder in there
    monkeypatch.setenv("ASKTELL_HOME", str(tmp_path / "file" / "home"))


def test_without_a_data_folder_a_run_is_saved_elsewhere(no_data_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(private, "_shared", private._Shared())
    with in_memory() as client:
        client.session("dear", [(0, 1)], solver="random", ephemeral=True).save()
    with asktell.connect(store=next(tmp_path.glob("asktell-*.db"))) as client:
        assert [status.name for status in client.sessions()] == ["dear"]


def test_without_a_data_folder_a_server_starts(no_data_folder, server):
    with asktell.connect(server.connection_file) as client:
        assert client.sessions() == []


def test_a_folder_that_is_given_as_a_store_is_explained(tmp_path):
    def refusal():
        with pytest.raises(asktell.AskTellError) as caught, asktell.connect(store=tmp_path) as c:
            c.sessions()
        return str(caught.value)

    assert f"is a folder, but a store is a file; give one such as {tmp_path}" in refusal()
    (tmp_path / "store.db").touch()
    assert refusal().endswith(f"give {tmp_path / 'store.db'}")
