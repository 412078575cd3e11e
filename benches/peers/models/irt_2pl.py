import jax.numpy as jnp
from jax_common import LOG_2, Array, Data, Density, Params, bernoulli_logit, cauchy, lognormal, normal


def make(data: Data) -> Density:
    items, people = data["I"], data["J"]

    def logp(theta: Array) -> Array:
        p = Params(theta)
        sigma_t, t, sigma_a, log_a = p.positive(), p.real(people), p.positive(), p.log_positive(items)
        mu_b, sigma_b, b = p.real(), p.positive(), p.real(items)
        prior = cauchy(jnp.stack([sigma_t, sigma_a, sigma_b]), 0, 2) + 3 * LOG_2
        prior += normal(mu_b, 0, 5.0) + normal(t, 0, sigma_t)
        prior += lognormal(log_a, 0, sigma_a) + normal(b, mu_b, sigma_b)
        eta = jnp.exp(log_a)[:, None] * (t - b[:, None])
        return p.log_jacobian + prior + bernoulli_logit(data["y"], eta)

    return logp
