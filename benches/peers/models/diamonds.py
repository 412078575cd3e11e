from jax_common import LOG_2, Array, Data, Density, Params, normal, student_t


def make(data: Data) -> Density:
    centred = data["X"] - data["X"].mean(axis=0)

    def logp(theta: Array) -> Array:
        p = Params(theta)
        b, a, sigma = p.real(data["K"]), p.real(), p.positive()
        prior = normal(b) + student_t(a, 3, 8, 10) + student_t(sigma, 3, 0, 10) + LOG_2
        return p.log_jacobian + prior + normal(data["y"], a + centred @ b, sigma)

    return logp
