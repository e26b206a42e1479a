"""More work for growth.py: each feature beyond a plain run, in each way that it is used."""

import http.client
import json
import sys
from pathlib import Path

import numpy as np

import asktell
from growth_cases import BOX, case, command, filled, sphere
from http_door import exchange_step

NAMED = {f"p{column}": bounds for column, bounds in enumerate(BOX)}


def points(count):
    return np.random.default_rng(1).uniform(-5, 5, (count, len(BOX)))


def warmed(name, size, run, small):
    """A case that is one call, after a `small` one has loaded the libraries."""

    def work(_, size):
        run(small)
        yield
        run(size)

    case(name, size)(work)


def read_in_each_way(what, size, fill):
    """`fill(client, name, size)` makes a session with so many results."""

    def history(client, size):
        session = fill(client, "s", size)
        yield
        assert len(session.history().to_pandas()) == size

    def export(client, size):
        fill(client, "s", size)
        yield
        command("export", "s", "-o", "s.csv")

    def import_(client, size):
        fill(client, "s", size)
        copy = fill(client, "copy", 0)
        command("export", "s", "-o", "s.csv")
        yield
        command("import", "copy", "s.csv")
        assert copy.status(recommend=False).added == size

    def report(client, size):
        session = fill(client, "s", size)
        fill(client, "loads the libraries", 30).report("first.html")
        yield
        session.report("s.html")

    ways = {"data frame": history, "export": export, "import": import_, "report": report}
    for way, work in ways.items():
        case(f"{way} with {what}: results", size)(work)


# Several objectives


def two_spheres(x):
    return np.stack([sphere(x), sphere(-x)], axis=-1)


def with_front(client, name, size):
    """Every result is on the front."""
    session = client.session(name, BOX, objectives=3, solver="random", seed=1)
    x = np.abs(points(size))
    session.add(x, x[:, :3] / np.linalg.norm(x[:, :3], axis=1, keepdims=True))
    return session


def seeking_a_front(solver):
    return lambda size: asktell.minimize(
        two_spheres, BOX, objectives=2, budget=size, solver=solver, seed=1
    )


warmed("minimize with 2 objectives: evaluations", 50, seeking_a_front("auto"), 25)
warmed("minimize with 2 objectives, cmaes: evaluations", 2_000, seeking_a_front("cmaes"), 25)
read_in_each_way("3 objectives, all on the front", 2_000, with_front)


@case("20 tells, each followed by the best and the status: objectives' front", 1_000)
def _(client, size):
    session = with_front(client, "s", size)
    batch = session.ask(20)
    yield
    for id_ in batch.ids:
        session.tell(id_, [[1.0, 1.0, 1.0]])
        assert session.best and len(session.status().front) == size


# Residuals


def fitting(count):
    times = np.linspace(0, 5, count)

    def misfit(x):
        return x[0] * np.exp(-x[1] * times) + x[2] * np.sin(x[3] * times) - np.cos(times)

    return asktell.minimize(misfit, [(0, 2)] * 4, residuals=count, budget=100, seed=1)


def with_residuals(client, name, size):
    session = client.session(name, BOX, residuals=200, solver="random", seed=1)
    session.add(points(size), np.tile(points(size), 20) - np.linspace(0, 1, 200))
    return session


warmed("minimize, 100 times: residuals", 1_000, fitting, 10)
read_in_each_way("200 residuals", 200, with_residuals)


# Steps


def training(steps=30, budget=20, **how):
    def train(x):
        for step in range(1, steps + 1):
            yield sphere(x) + 10 / step

    return asktell.minimize(train, BOX, steps=steps, budget=budget, seed=1, **how)


def with_curves(client, name, size):
    session = client.session(name, BOX, steps=30, solver="random", seed=1)
    curves = [{step: value + 10 / step for step in range(1, 31)} for value in sphere(points(size))]
    session.add(points(size), [asktell.Outcome(curve[30], curve=curve) for curve in curves])
    return session


warmed("minimize with 30 steps: budget", 10, lambda size: training(budget=size), 3)
warmed("minimize, cmaes, budget 20: steps", 100, lambda n: training(n, solver="cmaes"), 3)
warmed("the same with 2 workers: steps", 100, lambda n: training(n, solver="cmaes", workers=2), 3)
read_in_each_way("curves of 30 steps", 500, with_curves)


@case("add and tell without curves, in a session with steps: results", 4_000)
def _(client, size):
    session = client.session("s", BOX, steps=30, solver="random", seed=1)
    yield
    session.add(points(size), sphere(points(size)))
    evaluate(session, 1, size)


@case("progress in your own loop: steps", 1_000)
def _(client, size):
    session = client.session("s", BOX, steps=size, solver="cmaes", seed=1)
    (id_,) = session.ask(1).ids
    yield
    for step in range(1, size + 1):
        assert session.progress(id_, step, 1 / step)


@case("run, budget 5: steps that a program prints", 100)
def _(_client, size):
    Path("train.py").write_text(f"for n in range(1, {size + 1}): print(f'step {{n}}: value = 1')")
    Path("p.toml").write_text(
        f'goal = "minimize"\nbudget = 5\nsteps = {size}\nsolver = "random"\n'
        "parameters.x = { low = 0, high = 1 }\n"
        f"program.command = {json.dumps([sys.executable, '-u', 'train.py', '{x}'])}"
    )
    yield
    command("run", "p.toml")


# Fidelities, pins and related runs


def on_two_meshes(budget):
    def drag(p):
        x = np.array([p[name] for name in list(NAMED)[:4]])
        return sphere(x) + (x[0] if p["mesh"] == "coarse" else 0)

    space = dict(list(NAMED.items())[:4], mesh=asktell.Fidelity(["coarse", "fine"], cost=[1, 10]))
    return asktell.minimize(drag, space, budget=budget, seed=1)


def with_results(client, size, name="s"):
    session = client.session(name, NAMED, seed=1, lease=None)
    session.add(points(size), sphere(points(size)))
    return session


def evaluate(session, rounds, count=1, **how):
    for _ in range(rounds):
        batch = session.ask(count, **how)
        session.tell(batch.ids, sphere(batch.x))


warmed("minimize with a fidelity: budget", 10, on_two_meshes, 3)


@case("10 pinned asks: results", 100)
def _(client, size):
    evaluate(session := with_results(client, size), 1, pin={"p0": 1})
    yield
    evaluate(session, 10, pin={"p0": 2})


@case("one pinned ask: batch size", 20)
def _(client, size):
    evaluate(session := with_results(client, 100), 1, pin={"p0": 1})
    yield
    evaluate(session, 1, size, pin={"p0": 2})


@case("add a related run, and 10 asks: its results", 2_000)
def _(client, size):
    history = with_results(client, size, "other").history()
    evaluate(session := with_results(client, 30), 1)
    yield
    session.add_history(history, related=True)
    evaluate(session, 10)


# Predictions and advice


@case("predict, with a new model: results", 200)
def _(client, size):
    with_results(client, 30, "loads the libraries").predict(points(1))
    session = with_results(client, size)
    yield
    session.predict(points(10))


@case("predict, with the model at hand: points", 10_000)
def _(client, size):
    (session := with_results(client, 200)).predict(points(1))
    yield
    session.predict(points(size))


@case("the command predict: rows", 1_000)
def _(client, size):
    with_results(client, 200).predict(points(1))
    np.savetxt("x.csv", points(size), delimiter=",", header=",".join(NAMED), comments="")
    yield
    command("predict", "s", "x.csv", "-o", "answers.csv")


@case("advice: results", 200)
def _(client, size):
    with_results(client, 50, "loads the libraries").overview(wait_for_models=True)
    session = with_results(client, size)
    yield
    session.overview(wait_for_models=True)


@case("advice from 200 results: parameters", 10)
def _(client, size):
    with_results(client, 50, "loads the libraries").overview(wait_for_models=True)
    session = client.session("s", [(0, 1)] * size, solver="random")
    x = np.random.default_rng(1).random((200, size))
    session.add(x, sphere(x[:, :3]))
    yield
    session.overview(wait_for_models=True)


# Changes


@case("update the space, and ask: results", 100_000)
def _(client, size):
    session = filled(client, size)
    yield
    session.update(space=[(-4, 5), *BOX[1:]])
    session.ask(1)


@case("update, and tell what was asked before: candidates", 3_000)
def _(client, size):
    session = client.session("s", NAMED, solver="random", seed=1)
    batch = session.ask(size)
    yield
    session.update(space=NAMED | {"wall": (1, 3)}, fill={"wall": 2})
    session.tell(batch.ids, sphere(batch.x))


@case("update, ask and tell: changes", 20)
def _(client, size):
    session = filled(client, 100)
    yield
    for number in range(size):
        session.update(space=[(-6 - number, 5), *BOX[1:]])
        evaluate(session, 1)


# HTTP and workbooks


def post(client, method, **request):
    place = client.connection.endpoint
    headers = {"Authorization": f"Bearer {place.token}", "Content-Type": "application/json"}
    connection = http.client.HTTPConnection(place.http["address"])
    connection.request("POST", f"/asktell.v1.AskTellService/{method}", json.dumps(request), headers)
    return json.load(connection.getresponse())


@case("HTTP, one at a time: evaluations", 300)
def _(client, size):
    client.session("s", BOX, solver="cmaes", seed=1)
    place = client.connection.endpoint
    step = exchange_step(place.http["address"], place.token, "s")
    yield
    for _ in range(size):
        step()


@case("HTTP, 10 asks by name and tells: batch size", 100)
def _(client, size):
    client.session("s", NAMED, solver="cmaes", seed=1)
    yield
    for _ in range(10):
        ids = post(client, "Ask", session="s", count=size, withParams=True)["ids"]
        assert post(client, "Tell", session="s", ids=ids, values=[1] * size)["accepted"] == size


@case("HTTP, history: results", 10_000)
def _(client, size):
    filled(client, size)
    yield
    page = {"nextPageToken": "1"}
    while token := page.get("nextPageToken"):
        page = post(client, "ListEvaluations", session="s", pageToken=token)


@case("export a workbook: results", 1_000)
def _(client, size):
    filled(client, size)
    yield
    command("export", "s", "-o", "s.xlsx")


@case("import a workbook: rows", 1_000)
def _(client, size):
    filled(client, size)
    filled(client, 0, "copy")
    command("export", "s", "-o", "s.xlsx")
    yield
    command("import", "copy", "s.xlsx")
