"""The log densities of a hidden Markov model and of Gaussian processes, by their definitions."""

from collections.abc import Callable
from itertools import pairwise, product

import numpy as np
from mpmath import mp

from .numerics import Array, Real


def hidden_markov(x: Array, initial: Array, transition: Array) -> Real:
    """The sum over every path of states. `x` holds the log densities, with a row for each step."""

    def weight(path: tuple[int, ...]) -> Real:
        moves = mp.fprod(transition[step] for step in pairwise(path))
        return initial[path[0]] * moves * mp.exp(mp.fsum(x[at] for at in enumerate(path)))

    return mp.log(mp.fsum(map(weight, product(range(len(initial)), repeat=len(x)))))


def _matern(nu: float, polynomial: Callable[[Real], Real]) -> Callable[..., Real]:
    def correlation(d: Array, length: Array) -> Real:
        t = mp.sqrt(2 * nu * mp.fsum((d / length) ** 2))
        return polynomial(t) * mp.exp(-t)

    return correlation


def _periodic(d: Array, length: Array, period: Real) -> Real:
    return mp.exp(-2 * mp.fsum((np.array([mp.sinpi(each / period) for each in d]) / length) ** 2))


CORRELATIONS: dict[str, Callable[..., Real]] = {
    "GpSquaredExponential": lambda d, length: mp.exp(-mp.fsum((d / length) ** 2) / 2),
    "GpMatern12": _matern(0.5, lambda t: 1),
    "GpMatern32": _matern(1.5, lambda t: 1 + t),
    "GpMatern52": _matern(2.5, lambda t: 1 + t + t * t / 3),
    "GpPeriodic": _periodic,
}


def noisy_covariance(kernel: str, points: Array, sigma: Real, *rest: Real) -> Array:
    """K + I."""
    correlations = np.array([[CORRELATIONS[kernel](a - b, *rest) for b in points] for a in points])
    return correlations * sigma**2 + np.eye(len(points))
