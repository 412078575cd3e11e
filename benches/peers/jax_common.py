"""Transforms and log densities for the JAX models. The transforms are those of Stan 2.39.

Each density returns the sum over its elements.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

# A JAX array, or a NumPy array or a float in its place.
Array: TypeAlias = Any
Data: TypeAlias = dict[str, Any]
Density: TypeAlias = Callable[[Array], Array]

LOG_2 = math.log(2)
HALF_LOG_2PI = 0.5 * math.log(2 * math.pi)


class Params:
    """Reads constrained parameters off the unconstrained vector, summing the log Jacobian."""

    def __init__(self, theta: Array) -> None:
        self.theta, self.used, self.log_jacobian = theta, 0, 0.0

    def real(self, *shape: int) -> Array:
        start, self.used = self.used, self.used + math.prod(shape)
        return self.theta[start : self.used].reshape(shape)

    def log_positive(self, *shape: int) -> Array:
        """The logarithm of a positive parameter, for models that need no more than that."""
        u = self.real(*shape)
        self.log_jacobian += u.sum()
        return u

    def positive(self, *shape: int) -> Array:
        return jnp.exp(self.log_positive(*shape))

    def below(self, upper: Array) -> Array:
        """A scalar between 0 and `upper`."""
        u = self.real()
        self.log_jacobian += jnp.log(upper) + jax.nn.log_sigmoid(u) + jax.nn.log_sigmoid(-u)
        return upper * jax.nn.sigmoid(u)

    def ordered(self, n: int) -> Array:
        return jnp.cumsum(jnp.concatenate([self.real(1), self.positive(n - 1)]))

    def positive_ordered(self, n: int) -> Array:
        return jnp.cumsum(self.positive(n))

    def log_simplexes(self, rows: int, k: int) -> Array:
        """The logarithms of `rows` simplexes of `k` elements each."""
        i = np.arange(1.0, k)
        w = self.real(rows, k - 1) / np.sqrt(i * (i + 1))
        tails = jax.lax.cumsum(w, axis=1, reverse=True)
        z = jnp.pad(tails, ((0, 0), (0, 1))) - jnp.pad(i * w, ((0, 0), (1, 0)))
        log_x = jax.nn.log_softmax(z, axis=1)
        self.log_jacobian += log_x.sum() + rows * 0.5 * math.log(k)
        return log_x


def normal(x: Array, mean: Array = 0.0, sd: Array = 1.0) -> Array:
    z = (x - mean) * (1 / sd)
    log_sd = jnp.sum(jnp.log(sd)) * (jnp.size(z) // jnp.size(sd))
    return -0.5 * jnp.sum(z * z) - log_sd - jnp.size(z) * HALF_LOG_2PI


def lognormal(log_x: Array, mean: Array, sd: Array) -> Array:
    """Takes the logarithm of the variate, which callers always have to hand."""
    return normal(log_x, mean, sd) - jnp.sum(log_x)


def student_t(x: Array, nu: Array, centre: Array, scale: Array) -> Array:
    z = (x - centre) / scale
    constant = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - 0.5 * math.log(nu * math.pi)
    constant -= math.log(scale)
    return jnp.size(z) * constant - (nu + 1) / 2 * jnp.sum(jnp.log1p(z * z / nu))


def cauchy(x: Array, centre: Array, scale: Array) -> Array:
    return student_t(x, 1, centre, scale)


def beta(x: Array, a: Array, b: Array) -> Array:
    constant = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return constant + (a - 1) * jnp.log(x) + (b - 1) * jnp.log1p(-x)


@jax.custom_jvp  # type: ignore[untyped-decorator]
def log1p_exp(x: Array) -> Array:
    """log(1 + exp(x)), with value and derivative sharing one exponential."""
    return jnp.maximum(x, 0) + jnp.log1p(jnp.exp(-jnp.abs(x)))


@log1p_exp.defjvp  # type: ignore[untyped-decorator]
def _(primals: Array, tangents: Array) -> Array:
    (x,), (dx,) = primals, tangents
    e = jnp.exp(-jnp.abs(x))
    return jnp.maximum(x, 0) + jnp.log1p(e), dx * (jnp.where(x > 0, 1, e) / (1 + e))


def bernoulli_logit(y: Array, eta: Array) -> Array:
    """`y` is a NumPy array of data."""
    return -jnp.sum(log1p_exp((1.0 - 2.0 * y) * eta))


def poisson_log(k: Array, eta: Array) -> Array:
    """`k` is a NumPy array of data."""
    return jnp.sum(k * eta - jnp.exp(eta)) - math.fsum(math.lgamma(n + 1) for n in k)
