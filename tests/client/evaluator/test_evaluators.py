"""Evaluators as separate processes, and clients in awkward surroundings."""

import os
import socket
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import asktell
from harness import ASKTELL, ServerProcess, eventually, free_address, running, sphere

BOX = [(-5, 5)] * 2


def test_killed_workers_neither_eat_nor_overshoot_the_budget(client, shared_server, name, tmp_path):
    (tmp_path / "hang.py").write_text("import time\ndef f(x): time.sleep(600)")
    session = client.session(name, BOX, solver="random", budget=25)
    command = [*ASKTELL, "work", "hang:f", "--session", name, "--server", shared_server.address]
    command += ["--lease", "1", "--max-evals", "1"]
    with running(command, cwd=tmp_path) as first, running(command, cwd=tmp_path) as second:
        eventually(lambda: session.status().pending == 2)
        held = session.pending().ids

        def work(_):
            own = client.session(name)
            while batch := own.ask(1):
                own.tell(batch.ids, [sphere(batch.x[0])])
            return batch.reason

        with ThreadPoolExecutor(6) as threads:
            reasons = threads.map(work, range(6))
            eventually(lambda: session.status().evaluations == 23)
            first.kill(), second.kill()
    status = session.status()
    assert set(reasons) == {"budget"} and set(held) <= set(session.history().ids)
    assert (status.evaluations, status.pending, status.lost) == (25, 0, 0)


def test_workers_that_start_before_the_server_join_one_run(tmp_path):
    address = free_address()

    def work(_):
        with asktell.connect(address, timeout=60) as client:
            session = client.session("race", BOX, solver="cmaes", budget=200)
            return session.id, session.work(sphere).evaluations

    with ThreadPoolExecutor(16) as threads:
        outcomes = threads.map(work, range(16))
        time.sleep(3)
        with ServerProcess(tmp_path / "store.db", listen=address):
            ((_, evaluations),) = set(outcomes)
    assert evaluations == 200


def test_an_evaluator_carries_on_across_a_restart(server):
    calls = []

    def objective(x):
        calls.append(x)
        if len(calls) == 10:
            server.kill()
            restarts.append(threads.submit(server.start))
        return sphere(x)

    restarts = []
    with asktell.connect(server.address) as client, ThreadPoolExecutor() as threads:
        status = client.session("a", BOX, solver="cmaes", budget=50).work(objective)
    assert len(calls) == status.evaluations == 50 and restarts[0].result()


def test_a_call_near_its_own_budget_saves_results_while_the_server_is_away(server):
    def objective(x):
        if next(is_slow):
            assert killed.wait(30)
            time.sleep(1.1)
        return sphere(x)

    def kill_once(status):
        if not killed.is_set():
            server.kill()
            killed.set()

    is_slow, killed = iter([False, True]), threading.Event()
    with asktell.connect(server.address) as client, ThreadPoolExecutor(3) as threads:
        spool = client.session("a", BOX, solver="random").channel.spool.folder
        before = set(spool.glob("*"))
        how = {"name": "a", "server": server.address, "solver": "random", "executor": threads}
        call = threads.submit(
            asktell.minimize, objective, BOX, budget=2, workers=2, callback=kill_once, **how
        )
        try:
            eventually(lambda: set(spool.glob("*")) - before)
        finally:
            server.start()
        assert call.result().nfev == 2


def test_closing_a_client_hands_back_what_it_holds(client, shared_server, name):
    session = client.session(name, BOX, solver="random", budget=2)
    with asktell.connect(shared_server.connection_file) as other:
        left = other.session(name).ask(2)
    assert session.ask(2, timeout=0).ids.tolist() == left.ids.tolist()


def test_no_server_is_explained():
    address = free_address()
    with pytest.raises(asktell.ServerUnavailable, match=f"{address}.*asktell serve"):
        asktell.connect(address, timeout=0).sessions()
    with pytest.raises(asktell.InvalidInput, match="HOST:PORT"):
        asktell.connect("localhost")


def test_proxy_settings_are_ignored(shared_server):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        proxy = f"http://127.0.0.1:{mock.getsockname()[1]}"
        variables = dict.fromkeys(["http_proxy", "https_proxy", "grpc_proxy"], proxy)
        command = [*ASKTELL, "ls", "--server", shared_server.address]
        environment = os.environ | variables | {"no_proxy": "", "no_grpc_proxy": ""}
        subprocess.run(command, env=environment, check=True, timeout=60, capture_output=True)
        mock.setblocking(False)
        pytest.raises(BlockingIOError, mock.accept)


def test_a_client_gets_along_with_forks_and_subprocesses(shared_server, name, tmp_path):
    path = tmp_path / "forks.py"
    path.write_text(
        textwrap.dedent(f"""
        import multiprocessing, subprocess, asktell

        def inherited(_):
            try:
                session.ask(1)
            except asktell.AskTellError as error:
                return str(error)

        if __name__ == "__main__":
            with asktell.connect({shared_server.address!r}) as client:
                session = client.session({name!r}, {BOX}, solver="random")
                for method in ("fork", "spawn"):
                    batch = session.ask(4)
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        session.tell(batch.ids, pool.map(sum, batch.x))
                batch = session.ask(1)
                value = subprocess.check_output(["echo", "1.5"], preexec_fn=lambda: None)
                session.tell(batch.ids, [float(value)])
                with multiprocessing.get_context("fork").Pool(1) as pool:
                    print(*pool.map(inherited, [0]), session.status().evaluations)
        """)
    )
    command = [sys.executable, "-W", "ignore::DeprecationWarning", path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "'spawn'" in done.stdout and done.stdout.endswith(" 9\n") and not done.stderr


def test_clients_of_one_store_outlive_each_other(tmp_path):
    with ExitStack() as later:
        with asktell.connect(store=tmp_path / "store.db") as owner:
            owner.session("a", BOX, solver="random")
            session = later.enter_context(asktell.connect(store=tmp_path / "store.db")).session("a")
            batch = session.ask(1)
        assert session.tell(batch.ids, [1.0]).accepted == 1
