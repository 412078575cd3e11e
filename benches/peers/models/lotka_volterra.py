import jax
import jax.numpy as jnp
import numpy as np
from jax_common import Array, Data, Density, Params, lognormal, normal


def make(data: Data) -> Density:
    steps, log_y = data["steps"], np.log(data["y"])
    h = 1 / steps

    def logp(theta: Array) -> Array:
        p = Params(theta)
        rates, log_z0, log_sigma = p.positive(4), p.log_positive(2), p.log_positive(2)
        alpha, beta, gamma, delta = rates
        own, other = jnp.stack([alpha, -gamma]), jnp.stack([-beta, delta])

        def slope(z: Array) -> Array:
            return (own + other * z[::-1]) * z

        def step(z: Array, _: Array) -> tuple[Array, Array]:
            k1 = slope(z)
            k2 = slope(z + h / 2 * k1)
            k3 = slope(z + h / 2 * k2)
            k4 = slope(z + h * k3)
            z = z + h / 6 * (k1 + k4 + 2 * (k2 + k3))
            return z, z

        _, path = jax.lax.scan(step, jnp.exp(log_z0), length=data["N"] * steps)
        log_z = jnp.vstack([log_z0, jnp.log(path[steps - 1 :: steps])])
        prior = normal(rates, np.array([1, 0.05, 1, 0.05]), np.array([0.5, 0.05, 0.5, 0.05]))
        prior += lognormal(log_z0, np.log(10), 1.0) + lognormal(log_sigma, -1, 1.0)
        return p.log_jacobian + prior + lognormal(log_y, log_z, jnp.exp(log_sigma))

    return logp
