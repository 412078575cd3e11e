import jax
import jax.numpy as jnp
from jax_common import Array, Data, Density, Params, normal


def make(data: Data) -> Density:
    y = data["y"]

    def logp(theta: Array) -> Array:
        p = Params(theta)
        mu, alpha0, alpha1 = p.real(), p.positive(), p.below(1.0)
        beta1 = p.below(1 - alpha1)
        drive = alpha0 + alpha1 * (y - mu) ** 2
        _, v = jax.lax.scan(lambda v, d: (d + beta1 * v, v), data["sigma1"] ** 2, drive)
        return p.log_jacobian + normal(y, mu, jnp.sqrt(v))

    return logp
