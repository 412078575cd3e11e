import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jax_common import HALF_LOG_2PI, LOG_2, Array, Data, Density
from scipy.special import multigammaln


def make(data: Data) -> Density:
    N, K, log_y = data["N"], data["K"], np.log(data["y"])
    nu = K + 2
    position = np.zeros((K, K), "int32")
    position[np.tril_indices(K)] = K + np.arange(K * (K + 1) // 2)
    constant = K * LOG_2 - nu * K / 2 * LOG_2 - multigammaln(nu / 2, K)
    constant -= (N + 1) * K * HALF_LOG_2PI + K * np.log(10)
    # The power of each L[k, k]: the Jacobian, the inverse Wishart, N + 1 normals.
    power = (K + 1.0 - np.arange(K)) - (nu + K + 1) - (N + 1)

    def logp(theta: Array) -> Array:
        mu, u = theta[:K], theta[position]
        log_diagonal = jnp.diagonal(u)
        L = jnp.tril(u, -1) + jnp.diag(jnp.exp(log_diagonal))
        # One solve gives the trace term and every quadratic form.
        z = solve_triangular(L, jnp.vstack([np.eye(K), mu / 10, log_y - mu]).T, lower=True)
        return constant + power @ log_diagonal - 0.5 * jnp.sum(z * z)

    return logp
