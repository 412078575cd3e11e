import math

import jax.numpy as jnp
import numpy as np
from jax_common import LOG_2, Array, Data, Density, Params, normal, poisson_log


def make(data: Data) -> Density:
    N, x = data["N"], data["x"]
    half_square = -0.5 * (x[:, None] - x) ** 2

    def logp(theta: Array) -> Array:
        p = Params(theta)
        log_rho, alpha, z = p.log_positive(), p.positive(), p.real(N)
        rho = jnp.exp(log_rho)
        prior = 25 * math.log(4) - math.lgamma(25) + 24 * log_rho - 4 * rho
        prior += normal(alpha, 0, 2.0) + LOG_2 + normal(z)
        C = alpha**2 * jnp.exp(half_square / rho**2) + 1e-4 * np.eye(N)
        L = jnp.linalg.cholesky(C, symmetrize_input=False)
        return p.log_jacobian + prior + poisson_log(data["k"], L @ z)

    return logp
