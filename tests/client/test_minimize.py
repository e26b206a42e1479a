import dataclasses
import itertools
import math
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

import asktell
from harness import eventually, has_ended, running, sphere

BOX = [(-5, 5)] * 3


def script(tmp_path, source):
    path = tmp_path / "script.py"
    path.write_text(textwrap.dedent(source))
    return [sys.executable, path]


def test_the_budget_is_exact_and_a_seed_repeats():
    calls = []
    first = asktell.minimize(lambda x: calls.append(x) or sphere(x), BOX, budget=61)
    second = asktell.minimize(sphere, BOX, budget=61, seed=first.seed)
    assert first.nfev == len(calls) == 61 and np.array_equal(first.history.x, calls)
    assert first.fun == sphere(first.x) == second.fun < 1
    assert (first.reason, first.name, first.store) == ("budget", None, None)


def test_a_run_stops_at_the_evaluation_that_hits_the_target():
    result = asktell.minimize(
        lambda x: -sphere(x), BOX, solver="amalgam", maximize=True, target=-0.1, seed=1
    )
    assert result.reason == "target"
    assert result.history.values.argmax() + 1 == result.nfev and result.fun >= -0.1


@pytest.mark.parametrize("solver", ["random", "cmaes"])
def test_patience_ends_a_run_at_the_same_evaluation_whatever_its_speed(solver):
    how = {"solver": solver, "seed": 1, "patience": 12}
    quick = asktell.minimize(sphere, BOX, **how)
    one_by_one = asktell.minimize(sphere, BOX, callback=lambda _: None, **how)
    assert quick.nfev == one_by_one.nfev == quick.history.values.argmin() + 1 + 12


def test_a_late_improvement_renews_the_patience():
    calls, stagnant = itertools.count(), threading.Event()

    def objective(x):
        if next(calls):
            return 1.0
        stagnant.wait(60)
        return 0.0

    def watch(status):
        if status.finished:
            stagnant.set()

    with ThreadPoolExecutor(2) as threads:
        how = {"solver": "random", "executor": threads, "callback": watch}
        result = asktell.minimize(objective, BOX, patience=3, **how)
    assert (result.fun, result.reason) == (0, "stagnation")


def test_named_spaces_pass_dicts():
    space = {"rate": asktell.Float(1e-5, 1, log=True), "kind": asktell.Choice(["a", "b"])}
    start = {"rate": 0.25, "kind": "a"}
    result = asktell.minimize(
        lambda p: abs(math.log10(p["rate"]) + 3) + (p["kind"] == "a"),
        space,
        budget=40,
        x0=start,
        seed=1,
    )
    assert result.history.params[0] == start
    assert result.params == {"rate": pytest.approx(1e-3, rel=0.5), "kind": "b"}


def test_a_space_of_one_point_is_evaluated_once():
    result = asktell.minimize(sphere, [(2, 2)], budget=9)
    assert (result.x.tolist(), result.nfev, result.reason) == ([2], 1, "solver_finished")


def test_a_callback_sees_the_status_and_can_end_the_run():
    seen = []

    def watch(status):
        seen.append(status.evaluations)
        if status.best.value < 0.1:
            raise StopIteration

    result = asktell.minimize(sphere, BOX, budget=5000, solver="cmaes", seed=1, callback=watch)
    assert result.reason == "interrupted" and result.fun < 0.1
    assert seen == list(range(1, result.nfev + 1)) and result.nfev < 5000


@pytest.mark.parametrize("solver", ["random", "cmaes", "amalgam", "ego", "auto"])
def test_earlier_points_are_not_paid_for_again_with_the_same_seed(solver):
    how = {"solver": solver, "seed": 1, "budget": 12}
    first = asktell.minimize(sphere, BOX, **how)
    second = asktell.minimize(sphere, BOX, earlier=first.history, **how)
    assert len(np.unique(second.history.x, axis=0)) == 24 and second.fun <= first.fun


def test_a_history_that_was_made_again_and_has_grown_adds_only_what_is_new(client, name):
    session = client.session(name, BOX, solver="random")
    for budget, new in [(5, 5), (5, 0), (8, 3)]:
        earlier = asktell.minimize(sphere, BOX, solver="random", seed=1, budget=budget)
        assert len(session.add_history(earlier.history)) == new
    assert not len(session.add_history(session.history()))
    with pytest.raises(asktell.InvalidInput, match=r"result\.history"):
        session.add_history(earlier)


def test_vectorized_equals_one_by_one():
    how = {"solver": "cmaes", "budget": 200, "seed": 1}
    together = asktell.minimize(lambda x: np.abs(x).max(axis=1), BOX, vectorized=True, **how)
    assert together.fun == asktell.minimize(lambda x: np.abs(x).max(), BOX, **how).fun


@pytest.mark.parametrize("gather", [list, np.column_stack])
def test_vectorized_constraints_and_side_outputs_stay_with_their_points(gather):
    def objective(x):
        return asktell.Outcome(x[:, 2], gather([x[:, 0], x[:, 1]]), {"a": x[:, 0], "b": "all"})

    how = {"solver": "cmaes", "budget": 9, "constraints": 2}  # batches of 7 and 2
    history = asktell.minimize(objective, BOX, vectorized=True, **how).history
    assert np.array_equal(history.constraints, history.x[:, :2])
    assert list(history.info.values()) == [{"a": a, "b": "all"} for a in history.x[:, 0]]


def test_an_objective_may_change_its_argument():
    def scribble(x):
        value = sphere(x)
        x[:] = 99
        return value

    result = asktell.minimize(scribble, BOX, budget=20, solver="random")
    assert result.fun == sphere(result.x)


def test_an_exception_is_shown_and_counts_as_a_failure(caplog):
    def sometimes(x):
        return sphere(x) if x[0] < 2 else math.sqrt(-1)

    result = asktell.minimize(sometimes, BOX, budget=60, solver="random", seed=1)
    failed = result.history.x[:, 0] >= 2
    assert result.nfev == 60 and np.array_equal(result.history.failed, failed) and failed.any()
    assert "in sometimes" in caplog.text and "math domain error" in caplog.text
    assert all("Traceback" in text for text in result.history.messages.values())


@pytest.mark.parametrize(
    "how", [{"budget": 99}, {"budget": 3}, {"budget": 99, "workers": 2, "synchronous": True}]
)
def test_a_broken_objective_raises_its_own_exception(how):
    with pytest.raises(KeyError, match="typo"):
        asktell.minimize(lambda x: {}["typo"], BOX, solver="cmaes", **how)


@pytest.mark.parametrize(
    ("function", "how", "words"),
    [
        (lambda x: None, {}, "one real number"),
        (lambda x: x, {}, "one real number"),
        (lambda x: 1.0, {"vectorized": True}, "one a row"),
        (lambda x: 1.0, {"constraints": 2}, "declares constraints=2"),
    ],
)
def test_a_wrong_return_value_is_explained(function, how, words):
    with pytest.raises((TypeError, ValueError), match=words):
        asktell.minimize(function, BOX, budget=30, solver="cmaes", **how)


def test_bad_arguments_are_explained():
    lock = threading.Lock()
    cases = {
        "budget": (sphere, {}),
        "workers": (sphere, {"budget": 5, "workers": 0}),
        "must be a function": (3, {"budget": 5}),
        "cannot be sent": (lambda x: lock.locked(), {"budget": 5, "workers": 2}),
    }
    for words, (function, how) in cases.items():
        with pytest.raises(asktell.InvalidInput, match=words):
            asktell.minimize(function, BOX, solver="random", **how)


def test_a_crash_or_a_time_out_costs_one_evaluation():
    def treacherous(x):
        if x[0] == 1:
            os._exit(3)
        time.sleep(600 * (x[0] == 2))
        return float(x[0])

    grid = [asktell.Int(0, 7)]
    result = asktell.minimize(treacherous, grid, budget=8, solver="random", workers=2, timeout=2)
    history = result.history
    messages = dict(zip(history.x[:, 0], map(history.messages.get, history.ids), strict=True))
    assert "exit code 3" in messages[1] and "timed out" in messages[2]
    assert (result.nfev, result.status.failed, result.fun) == (8, 2, 0)


def test_a_callback_leaves_the_timeout_per_evaluation():
    how = {"solver": "random", "budget": 3, "vectorized": True, "timeout": 60}
    result = asktell.minimize(lambda x: [len(x)] * len(x), BOX, callback=lambda _: None, **how)
    assert result.history.values.tolist() == [1, 1, 1]


def test_an_executor_keeps_its_threads_busy():
    all_four = threading.Barrier(4, timeout=60)

    def together(x):
        all_four.wait()
        time.sleep(0.06)
        return sphere(x)

    with ThreadPoolExecutor(4) as threads:
        result = asktell.minimize(together, BOX, budget=12, solver="cmaes", executor=threads)
    assert (result.nfev, result.status.failed) == (12, 0)


def test_only_a_named_run_is_resumed(tmp_path):
    how = {"solver": "cmaes", "seed": 1, "store": tmp_path / "runs.db"}
    calls = []

    def logged(x):
        calls.append(x)
        return sphere(x)

    asktell.minimize(logged, BOX, budget=23, name="wing", **how)
    calls.clear()
    resumed = asktell.minimize(logged, BOX, budget=60, name="wing", **how)
    fresh = asktell.minimize(sphere, BOX, budget=60, **how)
    assert (len(calls), resumed.nfev) == (37, 60) and fresh.name != "wing"
    assert np.array_equal(resumed.history.x, fresh.history.x)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["runs.db", "runs.db.seal"]


def test_a_resumed_run_has_the_stop_rules_of_its_call(tmp_path):
    how = {"solver": "cmaes", "seed": 1, "store": tmp_path / "runs.db", "name": "a"}
    with asktell.connect(store=how["store"]) as client:
        client.sessions()  # one server for all the calls
        assert asktell.minimize(sphere, BOX, budget=5, **how).nfev == 5
        assert asktell.minimize(sphere, BOX, budget=math.inf, target=0.1, **how).fun <= 0.1
        assert asktell.minimize(sphere, BOX, target=1e-3, **how).fun <= 1e-3
        last, again = (asktell.minimize(sphere, BOX, budget=999, patience=3, **how) for _ in "12")
    assert (last.reason, last.nfev) == ("stagnation", again.nfev)


def test_a_killed_run_resumes_where_it_was(tmp_path):
    store = tmp_path / "runs.db"
    command = script(
        tmp_path,
        f"""
        import os, time, asktell
        calls = []
        def f(x):
            calls.append(x)
            if len(calls) == 10:
                os.kill(os.getpid(), 9)
            time.sleep(0.06)
            return float(x @ x)
        kept = {{"name": "a", "store": {str(store)!r}}}
        asktell.minimize(f, {BOX}, solver="cmaes", seed=1, budget=40, **kept)
        """,
    )
    assert subprocess.run(command).returncode == -9
    how, calls = {"solver": "cmaes", "seed": 1, "budget": 40}, []
    resumed = asktell.minimize(
        lambda x: calls.append(x) or sphere(x),
        BOX,
        name="a",
        store=store,
        same_objective=True,
        **how,
    )
    assert len(calls) == 31 and resumed.status.expired == 0
    assert np.array_equal(resumed.history.x, asktell.minimize(sphere, BOX, **how).history.x)


UNGUARDED = """
    import asktell
    centre = 2.0
    def distance(x):
        return float(abs(x - centre).sum())
    box = [(-5, 5)] * 2
    result = asktell.minimize(lambda x: distance(x), box, budget=600, workers=2, solver="cmaes")
    print(result.nfev, result.fun < 0.01)
"""


def test_workers_need_no_main_guard(tmp_path):
    done = subprocess.run(script(tmp_path, UNGUARDED), capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("600 True\n", "")


def test_workers_in_a_notebook():
    from jupyter_client.manager import start_new_kernel

    manager, kernel = start_new_kernel()
    shown = []
    try:
        reply = kernel.execute_interactive(
            textwrap.dedent(UNGUARDED), timeout=120, output_hook=shown.append
        )
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel()
    text = "".join(message["content"].get("text", "") for message in shown)
    assert reply["content"]["status"] == "ok" and "600 True" in text and "Warning" not in text


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_run_and_ctrl_c_keeps_the_best(tmp_path, workers, ending):
    stuck = tmp_path / "stuck"
    command = script(
        tmp_path,
        f"""
        import pathlib, signal, time, asktell
        signal.signal(signal.SIGINT, signal.default_int_handler)
        calls = []
        def f(x):
            calls.append(x)
            if len(calls) > 3:
                pathlib.Path({str(stuck)!r}).touch()
                time.sleep(600)
            time.sleep(0.06 * ({workers} - 1))
            return float(x @ x)
        result = asktell.minimize(f, {BOX}, budget=99, workers={workers}, solver="cmaes")
        print(result.reason, result.nfev >= 3, result.fun == result.x @ result.x)
        """,
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running(command, process_group=0, **pipes) as process:
        eventually(stuck.exists)
        family = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
        out, errors = process.communicate(timeout=60)
    assert len(family) >= workers
    eventually(lambda: all(map(has_ended, family)))
    if ending == signal.SIGINT:
        assert out == "interrupted True True\n" and "Traceback" not in errors


def test_the_client_loads_no_heavy_library(tmp_path):
    command = script(
        tmp_path,
        """
        import sys, asktell
        asktell.minimize(sum, [(0, 1)], budget=3, solver="random")
        heavy = {"scipy", "sklearn", "pandas", "matplotlib", "asktell_server", "asktell_solvers"}
        print(heavy & set(sys.modules))
        """,
    )
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_earlier_results_from_a_data_frame_count_and_related_ones_do_not():
    space, how = {"x": (0, 1)}, {"solver": "random", "budget": 3}
    similar = asktell.minimize(lambda p: p["x"] - 10, space, **how)
    frame = pd.DataFrame({"x": [0.25, 0.5], "value": [-1.0, 0.5]})
    result = asktell.minimize(lambda p: p["x"], space, earlier=frame, related=[similar], **how)
    assert (result.fun, result.params, result.nfev) == (-1, {"x": 0.25}, 3)
    history = result.history
    assert history.values[history.related].tolist() == similar.history.values.tolist()


def test_each_related_data_frame_is_a_run_of_its_own():
    frames = [pd.DataFrame({"x": [0.5], "value": [1.0]})] * 2
    history = asktell.minimize(lambda p: 2.0, {"x": (0, 1)}, related=frames, budget=1).history
    assert history.evaluators[history.related].tolist() == ["data frame 1", "data frame 2"]


def test_a_resumed_run_counts_stopped_trainings_by_their_steps(tmp_path):
    def train(p):
        yield from [p["x"]] * 9

    how = {"solver": "random", "seed": 1, "steps": 9, "store": tmp_path / "runs.db", "name": "a"}
    first, again = (asktell.minimize(train, {"x": (0, 1)}, budget=10, **how) for _ in range(2))
    assert (again.nfev, again.status.budget) == (first.nfev, 10) and first.nfev > 10


def test_a_fidelity_reaches_the_objective_as_its_level_and_only_the_last_is_best():
    def simulate(p):
        return (p["x"] - 0.3) ** 2 - {"coarse": 1, "fine": 0}[p["mesh"]]

    space = {"x": (0, 1), "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 10])}
    result = asktell.minimize(simulate, space, budget=8, seed=1)
    assert result.params["mesh"] == "fine" and 0 <= result.fun < 1e-2
    assert result.status.spent <= 8 < result.nfev


def test_coarse_results_along_a_limit_lead_to_the_lightest_design():
    def plate(p):
        error = p["mesh"] == "coarse"
        mass = p["thick"] * p["wide"] * (1 + 0.3 * (p["bend"] - 0.4) ** 2) * (1 - 0.15 * error)
        stress = (1 + (p["bend"] - 0.4) ** 2) / (p["thick"] * p["wide"] ** 2) * (1 - 0.35 * error)
        return {"mass": mass * {"steel": 3, "alloy": 1}[p["metal"]], "stress": stress}

    space = {
        "thick": (0.3, 3),
        "wide": (0.5, 2),
        "bend": (0, 1),
        "metal": asktell.Choice(["steel", "alloy"]),
        "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 25]),
    }
    goals = {"objectives": {"mass": "min"}, "constraints": {"stress": (None, 0.25)}}
    masses = [asktell.minimize(plate, space, budget=12, seed=s, **goals).fun for s in range(4)]
    assert max(masses) < 2.05  # the least is 2


def test_it_ends_on_a_shared_session_without_a_budget(shared_server, client, name):
    session = client.session(name, [(0, 1)], solver="random")
    shared = {"name": name, "server": shared_server.address, "solver": "random"}
    for _ in range(2):
        result = asktell.minimize(sphere, [(0, 1)], budget=4, **shared)
        assert (result.nfev, result.reason) == (4, "budget")
    assert len(session.ask(1)) == 1  # the others go on
    with pytest.raises(asktell.Conflict, match="has no stop rule"):
        asktell.minimize(sphere, [(0, 1)], patience=3, **shared)


def test_related_runs_of_one_name_stay_apart(client, name):
    how = {"budget": 3, "solver": "random", "seed": 1}
    one = asktell.minimize(sphere, [(0, 1)], **how).history
    other = asktell.minimize(lambda x: 5 - x[0], [(0, 1)], **how).history
    session = client.session(name, [(0, 1)])
    for history in (one, other, one, other):
        session.add_history(dataclasses.replace(history, name="oven"), related=True)
    assert session.history().evaluators.tolist() == ["oven"] * 3 + ["oven (2)"] * 3


@pytest.mark.parametrize("workers", [1, 2])
def test_a_shared_session_charges_the_call_what_its_evaluations_cost(
    shared_server, client, name, workers
):
    space = {"x": (0, 1), "mesh": asktell.Fidelity(["coarse", "fine"], cost=[1, 25])}
    client.session(name, space, seed=1)
    how = {"name": name, "server": shared_server.address, "workers": workers}
    result = asktell.minimize(lambda p: (p["x"] - 0.3) ** 2, space, budget=6, **how)
    assert 5 < result.status.spent <= 6 < result.nfev
    assert result.reason == "budget" and math.isfinite(result.fun)


def test_stopped_evaluations_leave_room_in_a_call_on_a_shared_session(shared_server, client, name):
    def train(x):
        yield from (x[0] + 1 / step for step in range(1, 11))

    how = {"solver": "random", "seed": 1, "steps": 10}
    client.session(name, [(0, 1)], **how)
    where = {"name": name, "server": shared_server.address}
    result = asktell.minimize(train, [(0, 1)], budget=20, **how, **where)
    assert 19 < result.status.spent <= 20 < result.nfev and result.reason == "budget"


@pytest.mark.parametrize(("budget", "own"), [(None, 40), (100, 40), (None, None)])
def test_a_time_limit_that_a_shared_session_lacks_ends_the_call(
    shared_server, client, name, budget, own
):
    session = client.session(name, [(0, 1)], solver="random", budget=budget)
    shared = {"name": name, "server": shared_server.address, "solver": "random"}
    result = asktell.minimize(
        lambda x: time.sleep(0.1) or x[0], [(0, 1)], budget=own, time_limit=1, **shared
    )
    assert result.reason == "time_limit" and result.nfev <= 10
    assert len(session.ask(1)) == 1  # the others go on


def test_a_traceback_from_a_worker_names_the_script(tmp_path):
    source = """
        import asktell

        def simulate():
            raise MemoryError

        def f(x):
            try:
                return simulate() if x[0] else 0.0
            except MemoryError as error:
                raise ValueError from error

        result = asktell.minimize(f, [(0, 1)], x0=[0], budget=2, solver="random", workers=2)
        print(*result.history.messages.values())
    """
    command = script(tmp_path, source)
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f'File "{command[1]}", line 5, in simulate\n    raise MemoryError' in printed
    assert f'File "{command[1]}", line 11, in f' in printed and "dynamic-code" not in printed
