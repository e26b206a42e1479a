import subprocess
import sys

import numpy as np
import pytest

from asktell_solvers.noise import noise_is_evident
from asktell_solvers.space.domain import Domain
from asktell_solvers.space.mapping import Parameter, Space
from solvers.histories import converging, rosenbrock, sphere
from solvers.solver_helpers import bowl, floats, make, run

EXACT = {
    "bowl": bowl,
    "valley": rosenbrock,
    "penalty": lambda x: np.where(x[:, 0] < 0.5, 1e3, bowl(x)),
    "two digits": lambda x: bowl(x).round(2),
    "corner": lambda x: x.sum(axis=1),
    "failures": lambda x: np.where(x[:, 0] < 0.4, np.nan, bowl(x)),
    "constant": lambda x: 0 * bowl(x),
}
NOISES = {
    "normal": lambda true, rng: true + 0.1 * rng.standard_normal(len(true)),
    "heavy": lambda true, rng: true + 0.1 * rng.standard_t(2, len(true)),
    "pass or fail": lambda true, rng: 1.0 * (rng.random(len(true)) > 0.7 * np.exp(-true)),
}


@pytest.mark.parametrize("function", EXACT.values(), ids=list(EXACT))
@pytest.mark.parametrize(("solver", "count"), [("random", 100), ("cmaes", 100), ("cmaes", 1500)])
def test_an_exact_function_shows_no_noise(function, solver, count):
    points = run(make(solver, Space(floats(3)), budget=count), count, function)
    assert not noise_is_evident(Domain(3), points, function(points))


@pytest.mark.parametrize("noise", NOISES.values(), ids=list(NOISES))
def test_noise_shows_where_a_search_closes_in(noise):
    found = []
    for rng in map(np.random.default_rng, range(20)):
        points = converging(rng, 80, 2)
        found.append(noise_is_evident(Domain(2), points, noise(sphere(points), rng)))
    assert np.mean(found) >= 0.8


@pytest.mark.parametrize("step", [0, 1e-6])
def test_one_point_measured_twice_settles_it(step):
    points = np.array([[0.1], [0.5], [0.9], [0.5 + step]])
    assert noise_is_evident(Domain(1), points, np.array([3, 1, 2, 1.1]))
    assert not noise_is_evident(Domain(1), points, np.array([3, 1, 2, 1 + step]))


def test_unordered_choices_are_never_close():
    domain = Space([Parameter("kind", 0, 199, "choice")]).domain
    values = np.random.default_rng(0).standard_normal(200)
    assert not noise_is_evident(domain, domain.all_points(), values)


def test_deciding_does_not_load_scipy():
    code = "import sys, asktell_solvers.noise; print(*sys.modules)"
    assert "scipy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_values_that_span_decades_are_seldom_taken_for_noise():
    rate, depth = Parameter("rate", 1e-5, 1, log=True), Parameter("depth", 1, 9, "int")
    space = Space([rate, depth, Parameter("kind", 0, 1, "choice")])
    samples = (space.domain.sample(np.random.default_rng(seed), 40) for seed in range(100))
    alarms = [noise_is_evident(space.domain, it, space.decode(it)[:, 0]) for it in samples]
    assert sum(alarms) <= 2


def test_penalties_hide_no_noise_and_a_blow_up_at_a_repeated_point_is_noise():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.random((30, 2)), 0.3 + 0.02 * rng.standard_normal((30, 2))])
    values = np.where(points[:, 0] > 0.6, 1e6, bowl(points) + rng.normal(0, 0.05, 60))
    assert noise_is_evident(Domain(2), points, values)
    line = np.array([[0.1], [0.3], [0.5], [0.7], [0.7], [0.9]])
    assert noise_is_evident(Domain(1), line, np.array([0.11, 0.12, 0.13, 0.1, 0.9, 0.14]))
