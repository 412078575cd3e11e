from jax_common import LOG_2, Array, Data, Density, Params, cauchy, normal


def make(data: Data) -> Density:
    def logp(theta: Array) -> Array:
        p = Params(theta)
        z, mu, tau = p.real(data["J"]), p.real(), p.positive()
        prior = normal(z) + normal(mu, 0, 5.0) + cauchy(tau, 0, 5) + LOG_2
        return p.log_jacobian + prior + normal(data["y"], mu + tau * z, data["sigma"] * 1.0)

    return logp
