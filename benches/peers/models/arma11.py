import jax
import jax.numpy as jnp
from jax_common import LOG_2, Array, Data, Density, Params, cauchy, normal


def make(data: Data) -> Density:
    y = data["y"]

    def logp(theta: Array) -> Array:
        p = Params(theta)
        mu, phi, psi, sigma = p.real(), p.real(), p.real(), p.positive()
        prior = normal(mu, 0, 10.0) + normal(phi, 0, 2.0) + normal(psi, 0, 2.0)
        prior += cauchy(sigma, 0, 2.5) + LOG_2

        def step(e: Array, r: Array) -> tuple[Array, Array]:
            e = r - psi * e
            return e, e

        _, e = jax.lax.scan(step, 0.0, y - mu - phi * jnp.append(mu, y[:-1]))
        return p.log_jacobian + prior + normal(e, 0, sigma)

    return logp
