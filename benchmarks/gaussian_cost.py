"""CPU microseconds per evaluation for ask and tell alone, beside other CMA-ES packages.

OPENBLAS_NUM_THREADS=1 uv run --group peers benchmarks/gaussian_cost.py

Ours always handles bounds; the peers run without. Each figure is the least of three timings.
"""

import time

import cmaes
import numpy as np
from fcmaes.cmaescpp import ACMA_C
from modcma import c_maes

from gaussian_problems import make, natural_batches, pycma_batches, sphere, tell


def cmaes_batches(dimension):
    optimizer = cmaes.CMA(np.full(dimension, 0.3), 0.2, seed=1)
    while True:
        points = [optimizer.ask() for _ in range(optimizer.population_size)]
        optimizer.tell(list(zip(points, (yield np.array(points)), strict=True)))


def fcmaes_batches(dimension):
    population = 4 + int(3 * np.log(dimension))
    optimizer = ACMA_C(dimension, x0=np.full(dimension, 0.3), input_sigma=0.2, popsize=population)
    while True:
        optimizer.tell((yield optimizer.ask()))


def modcma_cost(dimension, evaluations):
    """Its C++ has no ask and tell, so the objective's own time is taken off."""

    def objective(x):
        return x @ x

    def once():
        modules = c_maes.parameters.Modules()
        modules.active = True
        x0 = np.full(dimension, 0.3)
        settings = c_maes.parameters.Settings(dimension, modules, sigma0=0.2, x0=x0)
        optimizer = c_maes.ModularCMAES(c_maes.Parameters(settings))
        began = time.process_time()
        while optimizer.p.stats.evaluations < evaluations:
            optimizer.step(objective)
        middle, count = time.process_time(), optimizer.p.stats.evaluations
        for _ in range(count):
            objective(x0)
        return (2 * middle - began - time.process_time()) / count

    return 1e6 * min(once() for _ in range(3))


def single_points(solver):
    while True:
        ids, points = solver.propose(1)
        tell(solver, ids, points, (yield points))


def cost(create, dimension, evaluations):
    """The objective is timed apart, on the same batches, and taken off."""
    objective = sphere(dimension, 0)
    timings = []
    for _ in range(3):
        batches = create()
        seen = [next(batches)]
        count = evaluations // len(seen[0])
        began = time.process_time()
        for _ in range(count):
            seen.append(batches.send(objective(seen[-1])))
        middle = time.process_time()
        for points in seen[1:]:
            objective(points)
        timings.append((2 * middle - began - time.process_time()) / sum(map(len, seen[1:])))
    return 1e6 * min(timings)


def compare(d):
    evaluations = min(150 * d, 2000)
    ours = cost(lambda: natural_batches(make("cmaes", d, 1)), d, evaluations)
    single = cost(lambda: single_points(make("cmaes", d, 1)), d, evaluations)
    pycma = cost(lambda: pycma_batches(d, 1, bounds=None), d, evaluations)
    other = cost(lambda: cmaes_batches(d), d, min(evaluations, 100_000 // d))
    ratio = ours / min(pycma, other)
    compiled = modcma_cost(d, evaluations), cost(lambda: fcmaes_batches(d), d, evaluations)
    figures = (f"{figure:.3g}" for figure in (ours, pycma, other, ratio, *compiled, single))
    print("|", d, "|", " | ".join(figures), "|")


def amalgam_cost(name, d):
    return cost(lambda: natural_batches(make(name, d, 1)), d, 30_000)


if __name__ == "__main__":
    print("| dimensions | ours | pycma | cmaes | ratio | modcma | fcmaes | ours, singly |")
    for dimension in (10, 40, 200):
        compare(dimension)
    for solver in ("amalgam", "iamalgam"):
        print(solver, *(f"{d}-D: {amalgam_cost(solver, d):.2f}" for d in (20, 40, 60)), sep="  ")
