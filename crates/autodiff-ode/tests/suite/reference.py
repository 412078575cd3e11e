"""Writes reference.json: solutions by SciPy's Radau, with their derivatives in the first state and the parameters.

The derivatives solve the sensitivity equations, whose right-hand side is a complex step of the equation's own.
"""

import json
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp


def lotka_volterra(u, p):
    return [(p[0] - p[1] * u[1]) * u[0], (p[3] * u[0] - p[2]) * u[1]]


def robertson(u, p):
    a, b, c = p[0] * u[0], p[1] * u[1] * u[2], p[2] * u[1] ** 2
    return [b - a, a - b - c, c]


def hires(u, p):
    bound = p[6] * u[5] * u[7]
    released = (p[1] + p[7] + p[8]) * u[6]
    return [
        -p[0] * u[0] + p[1] * u[1] + p[5] * u[2] + p[9],
        p[0] * u[0] - (p[1] + p[2]) * u[1],
        -(p[0] + p[5]) * u[2] + p[1] * u[3] + p[4] * u[4],
        p[2] * u[1] + p[0] * u[2] - (p[1] + p[3]) * u[3],
        -(p[0] + p[4]) * u[4] + p[1] * (u[5] + u[6]),
        -bound + p[3] * u[3] + p[0] * u[4] - p[1] * u[5] + p[7] * u[6],
        bound - released,
        released - bound,
    ]


def van_der_pol(u, p):
    return [u[1], p[0] * (1 - u[0] ** 2) * u[1] - u[0]]


PROBLEMS = [
    (lotka_volterra, [34, 5.9], [0.55, 0.028, 0.8, 0.024], [0, 1, 5, 10, 15, 20]),
    (robertson, [1, 0, 0], [0.04, 1e4, 3e7], [0, 0.4, 40, 4e3, 4e5]),
    (
        hires,
        [1, 0, 0, 0, 0, 0, 0, 0.0057],
        [1.71, 0.43, 8.32, 0.69, 0.035, 8.32, 280, 0.69, 0.69, 0.0007],
        [0, 1, 10, 100, 321.8122],
    ),
    (van_der_pol, [2, 0], [1000], [0, 500, 1200, 2000]),
]


def solve(rate, first, parameters, times):
    n, sizes = len(first), np.maximum(np.concatenate([first, parameters]), 1)
    seeds = np.diag(sizes)

    def whole(_, y):
        u, slopes = y[:n, None], y[n:].reshape(n, -1)
        f = np.array(rate(u + 1e-100j * slopes, np.array(parameters)[:, None] + 1e-100j * seeds[n:]))
        return np.concatenate([f[:, 0].real, 1e100 * f.imag.ravel()])

    y = np.concatenate([first, seeds[:n].ravel()])
    solution = solve_ivp(whole, (times[0], times[-1]), y, "Radau", times, rtol=1e-12, atol=1e-14)
    assert solution.success
    slopes = solution.y.T[:, n:].reshape(-1, len(sizes)) / sizes
    states = solution.y.T[:, :n].ravel()
    return {
        "first": first,
        "parameters": parameters,
        "times": times,
        "states": states.tolist(),
        "slopes": slopes.tolist(),
    }


if __name__ == "__main__":
    tables = {problem[0].__name__: solve(*problem) for problem in PROBLEMS}
    Path(__file__).with_name("reference.json").write_text(json.dumps(tables, separators=(",", ":")) + "\n")
