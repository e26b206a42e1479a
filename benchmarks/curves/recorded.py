"""Real training curves, recorded with scikit-learn for every point of a grid.

python -m benchmarks.curves.recorded    # records those that are missing
"""

import itertools
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np

from .problem import Axis, Problem

FOLDER = Path(__file__).parents[1] / "results" / "curves"
STEPS = 30


@cache
def _split(name):
    """Inputs and targets for training, then those for validation."""
    from sklearn import datasets

    inputs, targets = {
        "digits": lambda: datasets.load_digits(return_X_y=True),
        "cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
        "friedman": lambda: datasets.make_friedman1(1000, noise=0.5, random_state=0),
        "impedance": lambda: datasets.make_friedman3(1000, noise=0.03, random_state=0),
        "spheres": lambda: datasets.make_hastie_10_2(n_samples=1000, random_state=0),
        "clusters": lambda: datasets.make_classification(
            1000, n_informative=8, n_classes=4, class_sep=1.5, random_state=0
        ),
    }[name]()
    if name == "impedance":  # its inputs differ in size by a factor of a thousand
        inputs = inputs / inputs.std(axis=0)
    inputs = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 0.1 * inputs.std())
    if name in ("friedman", "impedance"):
        targets = (targets - targets.mean()) / targets.std()
    trained, rest = np.split(np.random.default_rng(0).permutation(len(inputs)), [384])
    return inputs[trained], targets[trained], inputs[rest[:600]], targets[rest[:600]]


def _network(data, solver, score, seed, rate, width, batch, depth=1, **settings):
    """An epoch makes a step."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    inputs, targets, held_inputs, held_targets = _split(data)
    settings |= {"solver": solver, "learning_rate_init": rate, "batch_size": batch}
    kind = MLPRegressor if score == "squares" else MLPClassifier
    settings |= {"hidden_layer_sizes": (width,) * depth}
    network = kind(random_state=np.random.RandomState(seed), **settings)
    for epoch in range(STEPS):
        is_first = kind is MLPClassifier and not epoch
        network.partial_fit(inputs, targets, **{"classes": np.unique(targets)} if is_first else {})
        if score == "squares":
            yield np.mean((network.predict(held_inputs) - held_targets) ** 2)
        elif score == "error":
            yield (network.predict(held_inputs) != held_targets).mean()
        else:
            chances = network.predict_proba(held_inputs)
            yield -np.log(chances[network.classes_ == held_targets[:, None]] + 1e-12).mean()


def _boosting(data, seed, rate, depth, leaf, features, subsample):
    """Two trees make a step. The curves cross, as high rates lead at first and then overfit."""
    from sklearn.ensemble import GradientBoostingRegressor

    inputs, targets, held_inputs, held_targets = _split(data)
    model = GradientBoostingRegressor(
        n_estimators=2 * STEPS,
        learning_rate=rate,
        max_depth=depth,
        min_samples_leaf=leaf,
        max_features=features,
        subsample=subsample,
        random_state=seed,
    ).fit(inputs, targets)
    return [np.mean((each - held_targets) ** 2) for each in model.staged_predict(held_inputs)][1::2]


_NETWORK = {"alpha": (1e-4, 0.03, 0.3, 3), "width": (8, 24, 72), "batch": (64, 128, 384)}
_TREES = {
    "rate": (0.01, 0.03, 0.08, 0.2, 0.45, 1),
    "depth": (1, 2, 4, 7),
    "leaf": (1, 8, 40),
    "features": (1, 3, 8),
    "subsample": (0.3, 0.9),
}
_SGD = {"rate": (0.003, 0.01, 0.03, 0.1, 0.3, 1), "momentum": (0.5, 0.95), **_NETWORK}
_ADAM_RATES = 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1
_ADAM = {"rate": _ADAM_RATES, "activation": ("tanh", "relu"), **_NETWORK}
_DEEP = {"rate": _ADAM_RATES, "depth": (1, 2), **_NETWORK}
_FINE = {
    "rate": (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2),
    "depth": (1, 2, 3),
    "alpha": (1e-4, 0.01, 0.1, 1),
    "width": (6, 12, 24, 48),
    "batch": (64, 192),
}
GRIDS = {
    "digits-sgd": (partial(_network, "digits", "sgd", "error"), _SGD),
    "friedman-boosting": (partial(_boosting, "friedman"), _TREES),
    "clusters-adam": (partial(_network, "clusters", "adam", "error"), _FINE),
    "spheres-sgd": (partial(_network, "spheres", "sgd", "log loss"), _SGD),
    "impedance-adam": (partial(_network, "impedance", "adam", "squares"), _DEEP),
    "cancer-adam": (partial(_network, "cancer", "adam", "log loss"), _ADAM),
    "digits-adam": (partial(_network, "digits", "adam", "log loss"), _ADAM),
    "friedman-adam": (partial(_network, "friedman", "adam", "squares"), _DEEP),
    "cancer-boosting": (partial(_boosting, "cancer"), _TREES),
    "digits-deep": (partial(_network, "digits", "adam", "error"), _FINE),
    "clusters-sgd": (partial(_network, "clusters", "sgd", "log loss"), _SGD),
    "spheres-adam": (partial(_network, "spheres", "adam", "error"), _DEEP),
    "spheres-boosting": (partial(_boosting, "spheres"), _TREES),
}
TUNED_ON = list(GRIDS)[:6]
SET_ASIDE = list(GRIDS)[6:]


def record(name):
    train, grid = GRIDS[name]
    curves = np.full((*map(len, grid.values()), STEPS), np.nan, np.float32)
    rows = curves.reshape(-1, STEPS)
    for seed, point in enumerate(itertools.product(*grid.values())):
        try:
            for step, value in enumerate(train(seed, **dict(zip(grid, point, strict=True)))):
                rows[seed, step] = value
        except ValueError as error:  # the rest of the curve stays NaN
            if "non-finite" not in str(error):
                raise
    np.save(FOLDER / f"{name}.npy", curves)


def curves_of(name):
    """With an axis for each parameter, and a last one for the step."""
    return np.load(FOLDER / f"{name}.npy").astype(float)


def load(name):
    curves = curves_of(name)
    axes = [Axis(key, 0, len(levels) - 1, integer=True) for key, levels in GRIDS[name][1].items()]
    lasts = curves[..., -1]
    return Problem(
        axes, STEPS, lambda x: curves[tuple(x.astype(int))], np.nanmin(lasts), np.nanmedian(lasts)
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    FOLDER.mkdir(exist_ok=True)
    for name in GRIDS:
        if not (FOLDER / f"{name}.npy").exists():
            record(name)
