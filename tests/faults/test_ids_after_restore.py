"""An id names one point for ever, however an older copy of the store was put back."""

import shutil
import subprocess
import time

import pytest

import asktell
from asktell_proto import codec, pb
from harness import ServerProcess, cli, sphere


def evaluate(session, batch):
    return session.tell(batch.ids, [sphere(x) for x in batch.x])


def assert_at_their_own_points(session, count):
    history = session.history()
    assert len(history) == count and history.values.tolist() == [sphere(x) for x in history.x]


@pytest.fixture
def server(tmp_path):
    (tmp_path / "project").mkdir()
    with ServerProcess(tmp_path / "project" / "store.db") as process:
        yield process


@pytest.fixture
def session(server):
    """It has five results."""
    with asktell.connect(server.address) as client:
        session = client.session("run", [(-5, 5)] * 3, solver="cmaes", seed=1, lease=None)
        evaluate(session, session.ask(5))
        yield session


def another(server):
    return asktell.connect(server.address).session("run", lease=None)


def test_an_older_log_alone_is_noticed_but_a_crash_is_not_taken_for_it(server, session):
    log = server.store.with_name("store.db-wal")
    for _ in range(3):  # in quick succession, so that not each renews the seal
        evaluate(session, last := session.ask(1))
    server.restart()
    assert session.ask(20).ids[-1] == last.ids[0] + 20
    older, forgotten = log.read_bytes(), session.ask(20)
    server.kill()
    time.sleep(0.3)
    log.write_bytes(older)
    server.start()
    assert session.ask(20).ids[-1] > forgotten.ids[-1]


def backup(server):
    """Returns a function that puts it back."""
    with asktell.connect(server.address) as client:
        client.backup(path := server.store.with_name("backup.db"))

    def put_back():
        server.kill()
        shutil.copyfile(path, server.store)
        server.start()

    return put_back


@pytest.mark.parametrize(
    ("stop", "how"),
    [
        ("terminate", "restore"),
        ("terminate", "cp saved/store.db project"),
        ("terminate", "cp -p saved/store.db* project"),
        ("kill", "cp -p saved/store.db* project"),
        ("kill", "rm -r project; cp -a saved project"),
        ("terminate", "rm -r project; mv saved project"),
    ],
)
def test_results_in_flight_are_kept_at_their_own_points(server, session, tmp_path, stop, how):
    getattr(server, stop)()
    subprocess.run(["cp", "-a", "project", "saved"], cwd=tmp_path, check=True)
    server.start()
    evaluate(session, forgotten := session.ask(5))
    held = session.ask(4)
    getattr(server, stop)()
    if how == "restore":
        cli("restore", tmp_path / "saved" / "store.db", "--store", server.store)
    else:
        subprocess.run(how, shell=True, cwd=tmp_path, check=True)
    server.start()
    other = another(server)
    new = other.ask(12)
    assert set(new.ids).isdisjoint([*forgotten.ids, *held.ids])
    assert (evaluate(session, held).accepted, evaluate(other, new).accepted) == (4, 12)
    assert evaluate(session, held).repeated == held.ids.tolist()
    server.restart()
    assert_at_their_own_points(session, 5 + 4 + 12)


def test_the_same_backup_twice_gives_other_ids_each_time(server, session):
    put_back, ids = backup(server), []
    for _ in range(3):
        ids += session.ask(10).ids.tolist()
        put_back()
    assert len(set(ids)) == 30


def test_a_result_without_its_point_is_refused_until_that_is_given(server, session):
    put_back, held = backup(server), session.ask(1)
    put_back()
    other, value = another(server), sphere(held.x[0])
    with pytest.raises(asktell.InvalidInput, match="restored from a backup, tell its point"):
        other.tell(held.ids, value)
    assert other.tell(held.ids, value, x=held.x).accepted == 1
    assert_at_their_own_points(session, 6)


def test_no_id_is_skipped_after_a_stop_or_a_kill_while_idle(server, session):
    ids = session.history().ids.tolist()
    for stop in (server.terminate, server.kill, server.terminate):
        stop()
        cli("show", "run", "--store", server.store)
        server.start()
        ids += session.ask(3).ids.tolist()
    assert ids == list(range(ids[0], ids[0] + 14))


def test_an_evaluation_that_the_backup_lacks_is_not_called_off(server, session):
    put_back, held = backup(server), session.ask(2)
    put_back()
    session.tell(held.ids[0], 1.0)
    renewal = pb.RenewLeaseRequest(session="run", ids=held.ids, lease=codec.to_duration(60))
    with server.stub() as stub:
        assert stub.RenewLease(renewal).unwanted_ids == [held.ids[0]]


def test_results_from_an_earlier_restore_of_the_same_backup_are_kept(server, session):
    put_back, batches = backup(server), []
    while len(batches) < 2 or batches[-1].ids[0] > batches[-2].ids[0]:
        put_back()
        batches.append(session.ask(2))
    assert [evaluate(session, batch).accepted for batch in batches] == [2] * len(batches)
    assert session.ask(1).ids[0] > batches[-2].ids[-1] + 1000
    assert_at_their_own_points(session, 5 + 2 * len(batches))


def test_the_spool_of_an_evaluator_that_is_gone_is_delivered(server, session):
    put_back = backup(server)
    with asktell.connect(server.address, reconnect=0.1) as client:
        gone = client.session("run", lease=None)
        held = gone.ask(2)
        server.kill()
        with pytest.raises(asktell.ServerUnavailable):
            evaluate(gone, held)
    put_back()
    with asktell.connect(server.address) as client:
        assert_at_their_own_points(client.session("run"), 7)
