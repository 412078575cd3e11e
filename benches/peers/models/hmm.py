import jax
import jax.numpy as jnp
import numpy as np
from jax_common import HALF_LOG_2PI, Array, Data, Density, Params, normal


def make(data: Data) -> Density:
    y = data["y"]

    def logp(theta: Array) -> Array:
        p = Params(theta)
        P, mu = jnp.exp(p.log_simplexes(2, 2)), p.positive_ordered(2)
        log_emission = -0.5 * (y[:, None] - mu) ** 2
        shift = jax.lax.stop_gradient(log_emission.max(axis=1, keepdims=True))

        # The forward algorithm with rescaling, which keeps exp and log out of the loop.
        def step(predicted: Array, emission: Array) -> tuple[Array, Array]:
            joint = predicted * emission
            total = joint[0] + joint[1]
            return (joint[0] * P[0] + joint[1] * P[1]) / total, total

        _, totals = jax.lax.scan(step, jnp.full(2, 0.5), jnp.exp(log_emission - shift))
        likelihood = jnp.log(totals).sum() + shift.sum() - y.size * HALF_LOG_2PI
        return p.log_jacobian + normal(mu, np.array([3.0, 10.0])) + likelihood

    return logp
