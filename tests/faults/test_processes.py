"""Real processes that are killed, preempted or cut off."""

import re
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import asktell
from asktell_proto import codec, pb
from asktell_proto.endpoint import user_folder
from faults import preemption
from faults.storm import storm
from harness import ASKTELL, cli, eventually, running, sphere

BOX = [(-5, 5)] * 2

OBJECTIVES = """
import os, pathlib, time

def gated(x):
    pathlib.Path("started").write_text(f"{os.getpid()}\\n")
    while not os.path.exists("go"):
        time.sleep(0.02)
    return 42.0

def careless(x):
    try:
        return gated(x)
    except:
        return 1e9
"""

# As a scheduler ends a job's child first and its evaluator half a second later. The evaluator's own
# clock sends that signal, so no load on the machine can make it late.
SIGTERM_AFTER_THE_CHILD = """
import os, pathlib, psutil, signal, threading, time
from asktell.cli import main

clock, child_gone = time.monotonic, []

def monotonic():
    now, doomed = clock(), pathlib.Path("doomed")
    if threading.current_thread() is threading.main_thread() and doomed.exists():
        if not psutil.pid_exists(int(pathlib.Path("started").read_text())):
            child_gone.append(now)
            if now - child_gone[0] >= 0.5:
                doomed.unlink()
                signal.raise_signal(signal.SIGTERM)
    return now

time.monotonic = monotonic
main()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "objectives.py").write_text(OBJECTIVES)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def saved_files():
    return {path for path in user_folder().rglob("*") if path.is_file()}


def work(function, name, server, *options, command=ASKTELL):
    connection = ["--session", name, "--server", server.connection_file]
    return running([*command, "work", f"objectives:{function}", *connection, *options])


def evaluating_process(folder):
    eventually(lambda: (folder / "started").exists() and (folder / "started").stat().st_size)
    return psutil.Process(int((folder / "started").read_text()))


def test_nothing_acknowledged_is_lost_in_a_storm_of_kills(tmp_path):
    assert storm(tmp_path, kills=4, seed=1)["acknowledged"] >= 4


def test_nor_is_it_in_a_run_that_stops_early_and_is_changed(tmp_path):
    tally = storm(tmp_path, kills=3, seed=1, kind="steered")
    assert tally["acknowledged"] >= 3 and tally["changes"] == 3


def test_a_restarted_evaluator_delivers_what_was_computed_in_an_outage(server, folder):
    with asktell.connect(server.connection_file) as client:
        client.session("run", BOX, solver="random", budget=1)
    earlier = saved_files()
    with work("gated", "run", server):
        evaluating_process(folder)
        server.kill()
        (folder / "go").touch()
        eventually(lambda: any(path.suffix == ".tell" for path in saved_files() - earlier))
    (folder / "started").unlink()
    server.start()
    with work("gated", "run", server) as successor:
        assert successor.wait(60) == 0
    assert not (folder / "started").exists() and saved_files() <= earlier
    with asktell.connect(server.connection_file) as client:
        assert client.session("run").history().values.tolist() == [42.0]


@pytest.mark.parametrize(
    ("function", "workers", "first"),
    [
        ("gated", 1, None),
        ("careless", 1, None),
        ("gated", 2, signal.SIGTERM),
        ("gated", 2, signal.SIGKILL),
    ],
)
def test_sigterm_hands_back(client, shared_server, name, folder, function, workers, first):
    session = client.session(name, BOX, solver="random", budget=1)
    command = [sys.executable, "-c", SIGTERM_AFTER_THE_CHILD] if first else ASKTELL
    with work(function, name, shared_server, "--workers", workers, command=command) as evaluator:
        child, held = evaluating_process(folder), session.pending().ids
        if first:
            time.sleep(2.6)
            (folder / "doomed").touch()
            child.send_signal(first)
        else:
            evaluator.terminate()
        assert evaluator.wait(60) == 128 + signal.SIGTERM
    status = session.status()
    assert (status.evaluations, status.expired) == (0, 0)
    assert session.ask(1, timeout=0).ids == held


@pytest.mark.parametrize("slots", [1, 4])
def test_max_evals_takes_no_more_than_it_will_evaluate(client, name, slots):
    session, calls = client.session(name, BOX, solver="cmaes"), []
    with ThreadPoolExecutor(slots) as threads:
        status = session.work(lambda x: calls.append(x) or sphere(x), executor=threads, max_evals=9)
    assert (len(calls), status.evaluations, status.pending) == (9, 9, 0)


@pytest.mark.parametrize(("max_time", "fitting"), [(2.9, 1), (3.1, 2)])
def test_max_time_starts_nothing_that_would_end_too_late(
    client, name, monkeypatch, max_time, fitting
):
    start, calls = time.monotonic(), []

    def now():  # only evaluations take time, 1.5 seconds each
        return start + 1.5 * len(calls)

    clock = SimpleNamespace(monotonic=now, perf_counter=now, sleep=time.sleep)
    for module in ("allowance", "loop", "objective"):
        monkeypatch.setattr(f"asktell.evaluator.{module}.time", clock)
    session = client.session(name, BOX, solver="cmaes")
    status = session.work(lambda x: calls.append(x) or sphere(x), max_time=max_time)
    assert (status.evaluations, status.pending) == (fitting, 0)


def test_max_time_also_ends_the_wait_for_a_server(server, folder, caplog):
    options = ["--server", "never.json", "--max-time", 0.2]
    assert "never.json" in cli("work", "objectives:gated", *options, check=False).stderr
    with asktell.connect(server.connection_file) as client:
        session = client.session("run", BOX, solver="random")
        with pytest.raises(asktell.ServerUnavailable, match="results are kept in"):
            session.work(lambda x: server.kill() or 42.0, max_time=2)
        caplog.clear()
        session.channel.spool.deliver()  # in vain, which is no cause for alarm
        assert not caplog.records
        server.start()
        assert set(client.session("run").history().values) == {42.0}


def test_an_evaluator_with_one_slot_leaves_the_rest_of_a_batch_to_others(client, name):
    session, pending = client.session(name, BOX, solver="cmaes", seed=1, budget=9), []

    def objective(x):
        time.sleep(0.06)
        pending.append(session.status().pending)
        return sphere(x)

    session.work(objective)
    assert pending == [1] * 9
    whole = client.session(f"{name[:180]}+", BOX, solver="cmaes", seed=1, budget=9)
    whole.work(lambda rows: [sphere(x) for x in rows], vectorized=True)
    assert np.array_equal(session.history().x, whole.history().x)


def test_preemption_and_a_broken_node_cost_no_budget(client, name):
    status, share, gave_up = preemption.run(client, name, seed=1, faulty=True)
    assert 0.3 < share < 0.5 and gave_up == [0]
    assert (status.evaluations, status.failed, status.lost) == (preemption.BUDGET, 0, 0)
    assert status.best.value < 0.1  # about 0.4 by random search


def test_an_expensive_minimize_saves_itself_and_resumes_after_a_kill():
    how = {"solver": "cmaes", "seed": 1, "budget": 12}
    script = f"""
        import os, time, asktell
        calls = []
        def f(x):
            calls.append(x)
            if len(calls) == 8:
                os.kill(os.getpid(), 9)
            time.sleep(1)
            return float(x @ x)
        asktell.minimize(f, {BOX}, **{how})
    """
    killed = subprocess.run([sys.executable, "-c", textwrap.dedent(script)], capture_output=True)
    assert killed.returncode == -9
    store, name = re.search(r"store='(.*)', name='(.*)'", killed.stderr.decode()).groups()
    assert Path(store) in saved_files()
    calls = []
    resumed = asktell.minimize(
        lambda x: calls.append(x) or sphere(x),
        BOX,
        store=store,
        name=name,
        same_objective=True,
        **how,
    )
    assert len(calls) == 5
    files = saved_files()
    assert np.array_equal(resumed.history.x, asktell.minimize(sphere, BOX, **how).history.x)
    assert saved_files() == files  # the cheap run has left none


def test_32_workers_and_a_reader_meet_no_lock(client, shared_server, name):
    client.session(name, BOX, solver="cmaes", budget=320)

    def evaluate(_):
        with asktell.connect(store=shared_server.store) as own:
            session = own.session(name)
            while batch := session.ask(1):
                session.tell(batch.ids, [sphere(batch.x[0])])

    with ThreadPoolExecutor(32) as threads, asktell.connect(store=shared_server.store) as reader:
        workers = threads.map(evaluate, range(32))
        eventually(lambda: len(reader.session(name).history()) == 320)
        assert len(list(workers)) == 32


def test_keepalive_pings_are_welcome(client, shared_server, name):
    """Once a second, as the contract allows: for six idle seconds, then six in an ask."""
    client.session(name, BOX, solver="random", budget=1)
    options = {"keepalive_time_ms": 1000, "keepalive_permit_without_calls": 1}
    options |= {"http2.max_pings_without_data": 0, "use_local_subchannel_pool": 1}

    def connections():
        port = int(shared_server.address.rpartition(":")[2])
        return {c.laddr for c in psutil.Process().net_connections() if c.raddr[1:] == (port,)}

    others = connections()
    with shared_server.stub([(f"grpc.{key}", value) for key, value in options.items()]) as stub:
        ids = stub.Ask(pb.AskRequest(session=name)).ids
        (first,) = connections() - others
        time.sleep(6)
        answer = stub.Ask(pb.AskRequest(session=name, wait=codec.to_duration(6)))
        assert answer.state == pb.ASK_STATE_WAIT
        assert stub.Tell(pb.TellRequest(session=name, ids=ids, values=[1.0])).accepted == 1
        assert connections() - others == {first}
