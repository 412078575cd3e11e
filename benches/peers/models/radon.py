from jax_common import LOG_2, Array, Data, Density, Params, normal


def make(data: Data) -> Density:
    J, county, x = data["J"], (data["county"] - 1).astype("int32"), data["x"] * 1.0

    def logp(theta: Array) -> Array:
        p = Params(theta)
        sigma, za, zb, mu = p.positive(3), p.real(J), p.real(J), p.real(2)
        a, b = mu[0] + sigma[1] * za, mu[1] + sigma[2] * zb
        prior = normal(sigma) + 3 * LOG_2 + normal(za) + normal(zb) + normal(mu, 0, 10.0)
        return p.log_jacobian + prior + normal(data["y"], a[county] + b[county] * x, sigma[0])

    return logp
