import jax.numpy as jnp
from jax_common import HALF_LOG_2PI, LOG_2, Array, Data, Density, Params, beta, log1p_exp, normal


def make(data: Data) -> Density:
    y = data["y"]

    def logp(theta: Array) -> Array:
        p = Params(theta)
        mu, sigma, w = p.ordered(2), p.positive(2), p.below(1.0)
        prior = normal(mu, 0, 2.0) + normal(sigma, 0, 2.0) + 2 * LOG_2 + beta(w, 5, 5)
        first = jnp.log(w / sigma[0]) - 0.5 / sigma[0] ** 2 * (y - mu[0]) ** 2
        second = jnp.log((1 - w) / sigma[1]) - 0.5 / sigma[1] ** 2 * (y - mu[1]) ** 2
        mixture = jnp.sum(first + log1p_exp(second - first)) - y.size * HALF_LOG_2PI
        return p.log_jacobian + prior + mixture

    return logp
