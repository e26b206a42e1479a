"""The weights and learning rates of CMA-ES.

The default follows Hansen, "The CMA evolution strategy: a tutorial" (arXiv:1604.00772), table 1.
The classic form is that of Hansen 2006, "The CMA evolution strategy: a comparing review".
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from asktell_solvers.arrays import Floats


@dataclass(frozen=True, slots=True)
class Rates:
    """The weights and learning rates of CMA-ES, for one dimension and population."""

    weights: Floats
    """One per rank. The first `mu` sum to 1; the rest are negative or 0."""
    positive: Floats
    """Those first ones."""
    mu: int
    mu_eff: float
    c_sigma: float
    d_sigma: float
    c_c: float
    c_1: float
    c_mu: float
    blend: Floats
    """What each rank's step adds to the covariance, and last the evolution path."""
    weight_sum: float
    lag: int
    """For how many generations one factorization of the covariance may serve."""


@lru_cache(maxsize=32)
def rates(
    n: int, population: int, selection: float, diagonal: bool, classic: bool, bold: bool = False
) -> Rates:
    mu = max(1, int(selection * population + 1e-9))
    pivot = mu + 1 if classic else max(selection * (population + 1), mu + 0.5)
    raw = math.log(pivot) - np.log(np.arange(1, population + 1))
    positive = raw[:mu] / raw[:mu].sum()
    mu_eff = 1 / float(positive @ positive)
    c_sigma, c_c, c_1, c_mu = (_classic if classic else _current)(n, mu_eff)
    if diagonal:  # Ros and Hansen 2008: n numbers are learnt sooner than n²
        c_1, c_mu = c_1 * (n + 2) / 3, c_mu * (n + 2) / 3
    elif bold:
        c_mu *= 1.7
    c_1 = min(c_1, 1.0)
    c_mu = min(c_mu, 1 - c_1)
    negative = np.minimum(raw[mu:], 0.0) * (not classic)
    if negative.any() and c_mu > 0:
        negative /= -negative.sum()
        mu_eff_negative = 1 / float(negative @ negative)
        # The squared length of the worst steps in any one direction: n at most, but seldom over 4.
        longest = min(n, 4 * math.log(n) + 1 if diagonal else 4 if bold else n)
        definite = (1 - c_1 - c_mu) / (c_mu * longest)
        negative *= min(1 + c_1 / c_mu, 1 + 2 * mu_eff_negative / (mu_eff + 2), definite)
    weights = np.concatenate([positive, negative])
    d_sigma = 1 + 2 * max(0.0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
    lag = 1 if classic or diagonal else max(1, int(1 / (n * (c_1 + c_mu))))
    learning = (c_sigma, d_sigma, c_c, c_1, c_mu)
    blend = np.append(weights * c_mu, c_1)
    return Rates(weights, weights[:mu], mu, mu_eff, *learning, blend, float(weights.sum()), lag)


def _current(n: int, mu_eff: float) -> tuple[float, float, float, float]:
    c_sigma = (mu_eff + 2) / (n + mu_eff + 3)
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = 2 * (0.25 + mu_eff + 1 / mu_eff - 2) / ((n + 2) ** 2 + mu_eff)
    return c_sigma, c_c, c_1, c_mu


def _classic(n: int, mu_eff: float) -> tuple[float, float, float, float]:
    rank_one = 2 / (n + math.sqrt(2)) ** 2
    rank_mu = min(1.0, (2 * mu_eff - 1) / ((n + 2) ** 2 + mu_eff))
    c_cov = rank_one / mu_eff + (1 - 1 / mu_eff) * rank_mu
    return (mu_eff + 2) / (n + mu_eff + 3), 4 / (n + 4), c_cov / mu_eff, c_cov * (1 - 1 / mu_eff)
