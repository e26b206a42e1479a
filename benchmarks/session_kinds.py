"""One generation in a session of each kind, for the load that load.py puts on a server."""

import numpy as np

import asktell

BOX = [(-5, 5)] * 10
BATCH = 10


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)


def _evaluate(session, result=rastrigin, **how):
    batch = session.ask(BATCH, **how)
    session.tell(batch.ids, [result(x[: len(BOX)]) for x in batch.x])


def _plain(create):
    _evaluate(create(BOX))


def _objectives(create):
    _evaluate(create(BOX, objectives=2), lambda x: [rastrigin(x), rastrigin(x - 1)])


def _residuals(create):
    _evaluate(create(BOX, residuals=len(BOX)), np.sin)


def _steps(create):
    def stopped(x):
        return asktell.Outcome(rastrigin(x), stopped_at=2, curve={1: rastrigin(x) + 1})

    _evaluate(create(BOX, steps=5), stopped)


def _pinned_fidelity(create):
    space = {f"p{column}": bounds for column, bounds in enumerate(BOX)}
    space["mesh"] = asktell.Fidelity(["coarse", "fine"], cost=[1, 10])
    _evaluate(create(space, solver="random"), pin={"p0": 1, "mesh": "coarse"})


def _changed_with_a_related_run(create):
    _evaluate(session := create(BOX))
    session.add(np.eye(len(BOX)), np.arange(len(BOX)), related="another")
    session.update(space=[(-4, 5), *BOX[1:]])


KINDS = (_plain, _objectives, _residuals, _steps, _pinned_fidelity, _changed_with_a_related_run)


def fill_session(client, name, number, **how):
    """The kinds take turns by `number`. Each gets `BATCH` evaluations."""

    def create(space, solver="cmaes", **more):
        return client.session(name, space, solver=solver, seed=number, lease=None, **how, **more)

    KINDS[number % len(KINDS)](create)
