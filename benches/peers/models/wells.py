import numpy as np
from jax_common import Array, Data, Density, bernoulli_logit


def make(data: Data) -> Density:
    dist = (data["dist"] - data["dist"].mean()) / 100
    arsenic = data["arsenic"] - data["arsenic"].mean()
    X = np.column_stack([dist, arsenic, dist * arsenic, data["assoc"], data["educ"] / 4])

    def logp(theta: Array) -> Array:
        return bernoulli_logit(data["switched"], theta[0] + X @ theta[1:])

    return logp
