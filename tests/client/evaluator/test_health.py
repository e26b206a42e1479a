"""A broken machine costs no budget, and a bad region stops no evaluator."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import asktell
from asktell.evaluator import evaluator_for, health
from harness import eventually, sphere

BOX = [(0, 1)] * 4


def breaks_after(successes):
    calls = itertools.count()

    def objective(x):
        if next(calls) >= successes:
            raise OSError("no licence")
        return sphere(x)

    return objective


def mostly_crashing(x):
    if max(x[:2]) > 0.39:
        raise RuntimeError("the mesh did not converge")
    return sphere(x)


def test_an_evaluator_that_breaks_leaves_its_budget_to_the_others(client, name):
    client.session(name, BOX, solver="cmaes", budget=200, seed=1)
    stopped = threading.Event()

    def healthy(x):
        stopped.wait(60)
        return sphere(x)

    with ThreadPoolExecutor(3) as threads:
        others = [threads.submit(client.session(name).work, healthy) for _ in range(3)]
        try:
            with pytest.raises(asktell.BrokenEvaluator, match=r"(?s)worked before.*no licence"):
                client.session(name).work(breaks_after(1))
        finally:
            stopped.set()
    status = others[0].result()
    assert (status.evaluations, status.failed, status.lost) == (200, 0, 0)


@pytest.mark.parametrize(
    ("how", "successes"),
    [
        ({"budget": 200}, 20),
        ({"budget": 23}, 20),
        ({"patience": 4}, 1),
        ({"budget": 200, "synchronous": True}, 7),
    ],
)
def test_minimize_returns_what_it_had_when_its_objective_broke(how, successes):
    result = asktell.minimize(breaks_after(successes), BOX, solver="cmaes", seed=1, **how)
    assert (result.reason, result.nfev, result.status.failed) == ("broken", successes, 0)
    assert result.fun == sphere(result.x) and "no licence" in result.message


def test_worker_processes_that_break_are_not_charged():
    result = asktell.minimize(breaks_after(3), BOX, solver="cmaes", budget=200, workers=2)
    assert result.reason == "broken" and 3 <= result.nfev - result.status.failed <= 6
    assert result.nfev < 20  # a failure that the other process's success followed is charged


def test_a_rerun_while_it_is_still_broken_is_not_charged_either(client, name):
    session = client.session(name, BOX, solver="random", budget=7)
    session.work(sphere, max_evals=5)
    with pytest.raises(asktell.BrokenEvaluator):
        session.work(breaks_after(0))
    assert session.status().evaluations == 5
    assert session.work(sphere).failed == 0


def test_evaluations_that_began_before_the_break_finish_and_excuse_nothing(client, name):
    session, calls = client.session(name, BOX, solver="random", budget=99), itertools.count()
    probed = threading.Event()
    seen = []

    def objective(x):
        call = next(calls)
        if tuple(x) in seen:
            probed.set()
        seen.append(tuple(x))
        if call > 3:
            raise OSError("no licence")
        probed.wait(60 if call < 3 else 0.06)
        return sphere(x)

    with ThreadPoolExecutor(4) as threads, pytest.raises(asktell.BrokenEvaluator):
        session.work(objective, executor=threads)
    assert (session.status().evaluations, session.status().failed) == (4, 0)


def test_a_value_that_someone_else_gave_is_not_retracted(client, name):
    session, objective = client.session(name, BOX, solver="random", budget=99), breaks_after(1)

    def corrected(x):
        history = session.history()
        if len(history) == 3 and history.failed[1]:
            session.correct(history.ids[1], [42.0])
        time.sleep(0.06)
        return objective(x)

    with pytest.raises(asktell.BrokenEvaluator):
        session.work(corrected)
    assert session.history().values[1:].tolist() == [42.0]


@pytest.mark.parametrize("seed", range(5))
def test_a_bad_region_is_charged_and_costs_few_probes(client, name, seed):
    session, calls = client.session(name, BOX, solver="random", budget=200, seed=seed), []
    session.queue([0.1] * 4)
    status = session.work(lambda x: calls.append(x) or mostly_crashing(x))
    assert status.evaluations == 200 <= len(calls) <= 203
    assert status.failed == (session.history().x[:, :2].max(axis=1) > 0.39).sum()


def test_an_objective_that_fails_at_random_is_not_broken():
    rng = random.Random(1)
    result = asktell.minimize(lambda x: 1 / (rng.random() < 0.5), BOX, solver="random", budget=2000)
    assert result.reason == "budget"


def test_an_objective_that_cannot_repeat_a_point_is_not_broken(client, name, tmp_path):
    def objective(x):
        (tmp_path / str(x)).mkdir()
        return mostly_crashing(x)

    session = client.session(name, BOX, solver="random", budget=12)
    session.queue([[0.1] * 4, *np.linspace([0.5] * 4, 1, 11)])
    assert session.work(objective).failed == 11


def test_a_probe_is_ended_once_it_has_outlasted_the_failures(client, name, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "_START_UP_SECONDS", 0.2)
    first, again = tmp_path / "first", tmp_path / "again"

    def objective(x):
        if x[0] > 0.39:
            raise RuntimeError("the mesh did not converge")
        if first.exists():
            again.touch()
            time.sleep(600)
        first.touch()
        return 1.0

    session = client.session(name, BOX, solver="random", budget=8)
    session.queue([[0.1] * 4, *np.linspace([0.5] * 4, 1, 7)])
    status = session.work(objective, timeout=900)
    assert again.exists() and (status.evaluations, status.failed) == (8, 7)


def test_quick_failures_do_not_end_slow_first_evaluations(client, name):
    session, failures = client.session(name, BOX, solver="random", budget=12), []
    session.queue([[0.1] * 4, *np.linspace([0.5] * 4, 1, 11)])

    def objective(x):
        if x[0] < 0.39:
            eventually(lambda: len(failures) >= 10)
            time.sleep(0.3)
        failures.append(x)
        return mostly_crashing(x)

    with ThreadPoolExecutor(2) as threads:
        status = session.work(objective, executor=threads)
    assert (status.evaluations, status.failed) == (12, 11)


@pytest.mark.parametrize("synchronous", [False, True])
def test_each_rerun_of_an_objective_that_never_worked_gets_further(client, name, synchronous):
    how = {"solver": "cmaes", "budget": 200, "synchronous": synchronous}
    session, seen, counts = client.session(name, BOX, **how), set(), []
    for _ in range(3):
        with suppress(asktell.BrokenEvaluator):
            session.work(lambda x: seen.add(tuple(x)) or 1 / 0)
        counts.append(len(seen))
    assert counts[0] < counts[1] < counts[2] and session.status().evaluations == 0


LEVELS = {"x": (0, 1), "y": (0, 1), "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 10])}


def only_coarse(p):
    if p["mesh"] == "fine":
        raise MemoryError("the mesh is too large")
    return p["x"] + p["y"]


def test_a_last_level_that_never_works_is_not_charged(client, name):
    session, seen = client.session(name, LEVELS, budget=40, seed=1), []
    for most in 10, 20:  # each rerun gets further
        with pytest.raises(asktell.BrokenEvaluator, match="(?s)at the last level.*too large"):
            session.work(lambda p: seen.append(p) or only_coarse(p))
        assert most - 5 < len({(p["x"], p["y"]) for p in seen if p["mesh"] == "fine"}) <= most
        assert session.status().failed == 0
    status = session.work(lambda p: p["x"] + p["y"])
    assert status.spent > 39 and not status.failed


def test_a_coarse_result_serves_as_a_probe_when_failures_are_retried(client, name):
    session = client.session(name, LEVELS, budget=6, seed=1, lease=None)
    batch = session.ask(13, pin={"mesh": "coarse"})
    session.tell(batch.ids, [1.0, *[np.nan] * 12])
    crashing = {p["x"] for p in batch.params[1:]}
    session.retry()
    status = session.work(lambda p: 1 / 0 if p["x"] in crashing else p["x"])
    assert status.finished and status.failed == 12 and status.best


def test_a_fatal_fault_stops_the_evaluator_at_once_and_uncharged(client, name):
    session = client.session(name, BOX, solver="random", budget=30)
    evaluator = evaluator_for(session, breaks_after(0))
    submit = evaluator.slots.submit

    def submit_fatally(job, reporter):
        future = submit(job, reporter)
        future.result().is_fatal = True
        return future

    evaluator.slots.submit = submit_fatally
    with pytest.raises(asktell.BrokenEvaluator, match="no licence"):
        evaluator.run()
    assert (evaluator.evaluations, session.status().evaluations) == (1, 0)
