"""asktell, with and without stopping. Each is a function of a meter and a seed."""

import math
from functools import partial

import numpy as np


def minimize(stopping, problem, train, **settings):
    """As a user would run it, through a private server. `train` is a generator over a point."""
    import asktell

    space = {
        axis.name: (asktell.Int if axis.integer else asktell.Float)(
            axis.low, axis.high, log=axis.log
        )
        for axis in problem.axes
    }

    def stepwise(params):
        yield from train(np.array([params[name] for name in space]))

    if stopping:
        return asktell.minimize(stepwise, space, steps=problem.steps, progress=False, **settings)
    return asktell.minimize(lambda p: list(stepwise(p))[-1], space, progress=False, **settings)


def service(stopping, meter, seed):
    import asktell

    excess = meter.problem.excess

    def train(x):
        for _, value in meter.train(x):
            yield asktell.Outcome(value, [excess(x)]) if excess else value

    settings = {"budget": meter.trainings, "seed": seed, "constraints": int(bool(excess))}
    minimize(stopping, meter.problem, train, **settings)


def simulated(stopping, workers, meter, seed):
    """The server's rule and driver in this process, with workers that take steps in turn."""
    from asktell_server.ledger.early_stopping import EarlyStopping
    from asktell_server.ledger.progress import result_of
    from asktell_server.ledger.result_table import ResultTable
    from asktell_server.ledger.scoring import Limit, Objective, Scoring
    from asktell_server.ledger.turns import Turn
    from asktell_server.solving.driver import Driver
    from asktell_solvers import registry, solver
    from asktell_solvers.space.mapping import Parameter, Space

    steps, excess, budget = meter.problem.steps, meter.problem.excess, meter.trainings
    space = Space(
        [
            Parameter(axis.name, axis.low, axis.high, "int" if axis.integer else "float", axis.log)
            for axis in meter.problem.axes
        ]
    )
    scoring = Scoring([Objective("loss")], [Limit("excess", high=0)] if excess else [])
    auto = registry.create_solver(
        "auto", solver.Problem(space.domain, budget, scoring.constraint_count), {}, seed
    )
    driver, rule = Driver(auto, False, True, steps), EarlyStopping(scoring, steps)
    proposed, waiting, running, told = 0, [], {}, []

    def left():
        promised = sum(steps - len(curve) for _, _, curve in running.values())
        return (meter.left - promised) / steps

    def end(id_):
        x, _, curve = running.pop(id_)
        step, *row = curve[-1]
        ids, zero = np.array([id_]), np.zeros(1, int)
        measured = np.array([result_of(row)])
        curves = {id_: np.array(curve)} if stopping else {}
        told.append(
            ResultTable(ids, ids, x[None], zero + 0, measured, zero, zero, zero, {}, curves)
        )
        told[-1].stop_at(0, step % steps)
        if not math.isfinite(row[0]):
            rule.forget(id_)
        elif step < steps:
            rule.stop(id_)
        else:
            rule.finish(id_, row)

    while True:
        while len(running) < workers and left() >= 1:
            if not waiting:
                count = min(workers - len(running), int(left())) if workers > 1 else int(left())
                turn = Turn(told[:], scoring, proposed + 1, count, workers == 1, budget, left())
                waiting = list(enumerate(driver.take(turn, space), proposed + 1))
                proposed += len(waiting)
                told.clear()
            id_, x = waiting.pop(0)
            running[id_] = x, meter.train(x), []
        if not running:
            return
        for id_, (x, training, curve) in list(running.items()):
            step, value = next(training)
            row = [value, excess(x)] if excess else [value]
            curve.append((step, *row))
            if stopping:
                rule.report(id_, step, row)
            if step == steps or rule.should_stop(id_, left(), len(running) - 1):
                end(id_)


OURS = {
    "asktell": partial(service, True),
    "asktell_unstopped": partial(service, False),
    "simulated": partial(simulated, True, 1),
    "simulated_unstopped": partial(simulated, False, 1),
    "simulated_by_8": partial(simulated, True, 8),
    "simulated_by_8_unstopped": partial(simulated, False, 8),
}
