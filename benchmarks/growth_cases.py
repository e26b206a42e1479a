"""The work that growth.py times: plain runs, and the ways to read and fill a session."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

import asktell
from asktell.cli import app
from asktell_proto import pb

BOX = [(-5, 5)] * 10
CASES = {}


def case(name, size):
    """The function prepares, yields, and then does the work that is timed."""
    return lambda function: CASES.update({name: (function, size)})


def sphere(x):
    return np.square(x - 1).sum(axis=-1)


def command(*words):
    with Path("printed").open("w") as file, redirect_stdout(file), redirect_stderr(file):
        assert not app([*words, "--store", "store.db"], standalone_mode=False)


def filled(client, count, name="s", **how):
    session = client.session(name, BOX, solver="random", seed=1, lease=None, **how)
    for start in range(0, count, 10_000):
        batch = session.ask(min(10_000, count - start))
        session.tell(batch.ids, sphere(batch.x))
    return session


def minimizing(solver, box=lambda _: BOX, budget=lambda size: size, **how):
    def run(_, size):
        asktell.minimize(sphere, BOX, budget=30, solver=solver)
        yield
        asktell.minimize(sphere, box(size), budget=budget(size), solver=solver, seed=1, **how)

    return run


def wide(size):
    return [(-5, 5)] * size


case("minimize with cmaes: evaluations", 10_000)(minimizing("cmaes"))
case("minimize with amalgam, vectorized: evaluations", 10**6)(
    minimizing("amalgam", vectorized=True)
)
case("minimize with ego: evaluations", 100)(minimizing("ego"))
case("minimize with 2 workers: evaluations", 3_000)(minimizing("cmaes", workers=2))
case("minimize with cmaes, 2,000 times: dimensions", 100)(minimizing("cmaes", wide, lambda _: 2000))
case("minimize with auto, 300 times: dimensions", 100)(minimizing("auto", wide, lambda _: 300))


@case("stream, one at a time: evaluations", 300)
def _(client, size):
    session = client.session("s", BOX, solver="cmaes", seed=1)
    batch = session.ask(1)
    yield
    for _ in range(size):
        batch = session.exchange(batch.ids, sphere(batch.x), 1)


@case("unary Ask and Tell: evaluations", 100)
def _(client, size):
    call = client.session("s", BOX, solver="cmaes", seed=1).connection.call
    yield
    for _ in range(size):
        asked = call("Ask", pb.AskRequest(session="s", with_params=True))
        call("Tell", pb.TellRequest(session="s", ids=asked.ids, values=[sphere(np.array(asked.x))]))


@case("20 batches told in random order: batch size", 2_000)
def _(client, size):
    session = client.session("s", BOX, solver="cmaes", seed=1)
    yield
    for _ in range(20):
        batch, order = session.ask(size), np.random.default_rng(1).permutation(size)
        session.tell(batch.ids[order], sphere(batch.x)[order])


@case("single tells, 500 times: candidates pending", 3_000)
def _(client, size):
    session = client.session("s", BOX, solver="cmaes", seed=1)
    batch = session.ask(size)
    yield
    for row in range(0, 2500, 5):
        session.exchange(batch.ids[row], [sphere(batch.x[row])], 1)


@case("5 round trips each: evaluator threads", 100)
def _(client, size):
    session = client.session("s", BOX, solver="cmaes", seed=1)

    def evaluate(_):
        for _ in range(5):
            batch = session.ask(1)
            session.tell(batch.ids, sphere(batch.x))

    yield
    with ThreadPoolExecutor(size) as threads:
        list(threads.map(evaluate, range(size)))


@case("add: results", 20_000)
def _(client, size):
    session, x = filled(client, 0), np.random.default_rng(1).uniform(-5, 5, (size, 10))
    yield
    session.add(x, sphere(x))


@case("history: results", 50_000)
def _(client, size):
    session = filled(client, size)
    yield
    assert len(session.history()) == size


@case("correct one result, and ask: results", 50_000)
def _(client, size):
    session = filled(client, size)
    batch = session.ask(1)
    session.tell(batch.ids, [1.0])
    yield
    session.correct(batch.ids, [2.0])
    session.ask(1)


@case("run: evaluations", 30)
def _(_client, size):
    Path("p.toml").write_text(
        f'goal = "minimize"\nbudget = {size}\nsolver = "cmaes"\n'
        'parameters.x = { low = 0, high = 1 }\nprogram.command = "echo {x}"'
    )
    yield
    command("run", "p.toml")


@case("export: results", 30_000)
def _(client, size):
    filled(client, size)
    yield
    command("export", "s", "-o", "s.csv")


@case("import: rows", 5_000)
def _(client, size):
    filled(client, size)
    filled(client, 0, "copy")
    command("export", "s", "-o", "s.csv")
    yield
    command("import", "copy", "s.csv")


@case("report, the dashboard's page: results", 50_000)
def _(client, size):
    session = filled(client, size)
    filled(client, 100, "loads the libraries").report("first.html")
    yield
    session.report("s.html")


@case("backup: results", 50_000)
def _(client, size):
    filled(client, size)
    yield
    client.backup("copy.db")


@case("ls: sessions", 100)
def _(client, size):
    for number in range(size):
        filled(client, 1, str(number))
    yield
    command("ls")
