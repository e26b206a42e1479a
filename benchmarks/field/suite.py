"""The list of problems. docs/benchmarks/field.md describes them."""

from functools import partial

import numpy as np

from . import formulas as f
from . import lab, tuning
from .problem import Problem, choice, numbers

GROUPS = ["lab", "tuning", "basins", "rough"]
"""The main ones. The groups `invalid` and `wide` are reported apart."""


def plain(function, dimension, budget, **more):
    return partial(Problem, numbers(dimension), budget, function, **more)


def among(function, mattering, dimension, budget, least):
    """A problem in which most settings have no effect."""
    columns = np.random.default_rng(dimension).permutation(dimension)[:mattering]
    return plain(lambda x: function(x[columns]), dimension, budget, least=least)


def scatter(size):
    return lambda y, x, rng: y + size * rng.standard_normal()


def heavy_tails(size):
    return lambda y, x, rng: y + size * rng.standard_t(3)


def relative_scatter(share):
    return lambda y, x, rng: y * rng.lognormal(sigma=share)


def digits(count):
    return lambda y, x, rng: float(f"{y:.{count}g}")


def whole_percent(y, x, rng):
    return float(round(y + 2 * rng.standard_normal()))


def partly_invalid(function, dimension, budget, told):
    """A problem with a third of its box cut off by a plane. There the optimizer is `told` something
    else, given the distance from the plane, and the truth is a random point's worst."""
    rng = np.random.default_rng(dimension + budget)
    normal, points = rng.standard_normal(dimension), rng.random((300, dimension))
    normal /= np.linalg.norm(normal)
    edge, worst = np.quantile(points @ normal, 2 / 3), max(map(function, points))

    def truth(x):
        return worst if x @ normal > edge else function(x)

    def disturb(y, x, rng):
        return told(y, x @ normal - edge) if x @ normal > edge else y

    return Problem(numbers(dimension), budget, truth, disturb)


def penalty(worst, distance):
    return 1e6


def divergence(worst, distance):
    return worst + abs(worst) * np.exp(30 * distance)


def problems(olympus):
    """By name, a function that loads the problem. The part before the slash is its group."""
    materials = [choice(4)] * 3 + numbers(3)
    return {
        "lab/lipids": partial(lab.screen, olympus, "lnp3", 40, result=1),
        "lab/dyes-by-4": partial(lab.screen, olympus, "dye_lasers", 60, batch=4),
        "lab/redoxmers": partial(lab.screen, olympus, "redoxmers", 50, result=1),
        "lab/silver-by-5": partial(lab.process, olympus, "agnp", 50, batch=5),
        "lab/enzymes": partial(lab.process, olympus, "alkox", 50),
        "lab/coupling": partial(lab.catalyst, olympus, "suzuki_ii", 50),
        "lab/solar-blend": partial(lab.blend, olympus, "photo_pce10", 40),
        "tuning/protein": partial(tuning.trainings, "HPOLib", "protein_structure", 60),
        "tuning/voices-by-4": partial(
            tuning.trainings, "HPOLib", "parkinsons_telemonitoring", 80, 4
        ),
        "tuning/vehicle": partial(tuning.trainings, "HPOBench", "vehicle", 50),
        "tuning/cells": partial(tuning.trainings, "NASBench201", "cifar100", 60),
        "tuning/kernel": partial(tuning.kernel_regression, 80),
        "basins/wells": plain(f.muller_brown, 2, 40),
        "basins/coating": plain(f.coating, 4, 80),
        "basins/materials": partial(Problem, materials, 80, f.coating_of_any_materials),
        "basins/antennas-by-6": plain(f.side_lobe, 5, 90, batch=6),
        "basins/tang": plain(f.styblinski_tang, 4, 60),
        "basins/6-of-20": among(f.hartmann, 6, 20, 100, least=-3.32237),
        "rough/controller": plain(f.controller, 3, 50, disturb=digits(2)),
        "rough/absorbers": plain(f.absorbers, 4, 60, disturb=relative_scatter(0.1)),
        "rough/reactor-by-4": plain(f.reactor, 4, 48, disturb=whole_percent, batch=4),
        "rough/branin": plain(f.branin, 2, 40, disturb=heavy_tails(3)),
        "rough/hartmann": plain(f.hartmann, 6, 80, disturb=scatter(0.1)),
        "invalid/wells": partial(partly_invalid, f.muller_brown, 2, 40, penalty),
        "invalid/controller": partial(partly_invalid, f.controller, 3, 50, divergence),
        "invalid/coating": partial(partly_invalid, f.coating, 4, 80, penalty),
        "invalid/reactor": partial(partly_invalid, f.reactor, 4, 48, penalty),
        "invalid/tang": partial(partly_invalid, f.styblinski_tang, 4, 60, divergence),
        "invalid/absorbers": partial(partly_invalid, f.absorbers, 4, 56, divergence),
        "invalid/antennas": partial(partly_invalid, f.side_lobe, 5, 90, divergence),
        "invalid/hartmann": partial(partly_invalid, f.hartmann, 6, 80, penalty),
        "wide/levy": among(f.levy, 10, 200, 300, least=0),
        "wide/chain": among(f.chain, 10, 200, 300, least=0),
    }
