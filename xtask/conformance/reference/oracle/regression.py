"""The families and forms that regressions use, and the priors of their scales."""

from collections.abc import Callable
from typing import Any

from mpmath import mp

from . import special as sp
from .discrete import ORDERED_POINTS, RATE, category, draw_cutpoints, negative_binomial_2_log_logpdf, ordered, split
from .family import DEGREES, LOCATION, PROBABILITY, SCALE, SHAPE, Family, half_line, unit_interval
from .numerics import Real
from .real_line import student_logpdf
from .sampling import Rng, integer, log_uniform
from .special import Tails


def _size(rng: Rng, *params: float) -> float:
    return params[-1] * rng.uniform(0.02, 3)


def _half_student_logpdf(x: Real, df: Real, scale: Real) -> Real:
    return mp.log(2) + student_logpdf(x, df, 0, scale)


def _ex_gaussian_carried(x: Real, mu: Real, sigma: Real, theta: Real) -> Real:
    z, s = (x - mu) / sigma, sigma / theta
    return mp.exp(s * s / 2 - s * z) * sp.normal_cdf(z - s)


def _ex_gaussian_tails(x: Real, mu: Real, sigma: Real, theta: Real) -> Tails:
    (below, above), carried = sp.normal_tails((x - mu) / sigma), _ex_gaussian_carried(x, mu, sigma, theta)
    return below - carried, above + carried


def _by_proportion(of_shapes: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, mu, kappa: of_shapes(x, mu * kappa, (1 - mu) * kappa)


def _hypergeometric_support(successes: int, failures: int, n: int) -> tuple[int, int]:
    return max(0, n - failures), min(n, successes)


def _hypergeometric_logpdf(k: Real, successes: Real, failures: Real, n: Real) -> Real:
    return sp.ln_choose(successes, k) + sp.ln_choose(failures, n - k) - sp.ln_choose(successes + failures, n)


def _hypergeometric_tails(k: Real, successes: Real, failures: Real, n: Real) -> Tails:
    low, high = _hypergeometric_support(int(successes), int(failures), int(n))
    masses = [mp.exp(_hypergeometric_logpdf(low, successes, failures, n))]
    for j in range(low, high):
        masses.append(masses[-1] * (successes - j) * (n - j) / ((j + 1) * (failures - n + j + 1)))
    return split(masses, k - low)


# fmt: off
SIZES = [(1e-200, 1), (1e-10, 1), (0.5, 1), (10, 1), (40, 1), (1e3, 0.5), (1e10, 1), (3e-200, 1e-200), (1e200, 3e200)]

FAMILIES = [
    Family(
        "HalfNormal", {"sigma": SCALE}, _size,
        lambda x, sigma: mp.log(2 / sigma) + sp.normal_logpdf(x / sigma),
        lambda x, sigma: (mp.erf(x / sigma / mp.sqrt(2)), 2 * sp.normal_cdf(-x / sigma)),
        SIZES, half_line, boundary=[(0, 2)],
    ),
    Family(
        "HalfCauchy", {"sigma": SCALE}, _size,
        lambda x, sigma: mp.log(2 / (mp.pi * sigma)) - mp.log1p((x / sigma) ** 2),
        lambda x, sigma: (2 / mp.pi * mp.atan(x / sigma), 2 / mp.pi * mp.atan(sigma / x)),
        [*SIZES, (1e200, 1)], half_line, boundary=[(0, 2)],
    ),
    Family(
        "HalfStudentT", {"df": DEGREES, "scale": SCALE}, _size,
        _half_student_logpdf, lambda x, df, scale: sp.beta_tails(mp.mpf(0.5), df / 2, (x / scale) ** 2, df),
        [(1e-200, 3, 1), (1e-10, 3, 1), (1e10, 3, 1), (1e200, 3, 1), (2, 1e-8, 1), (1e-6, 1e-8, 1), (0.3, 0.5, 1),
         (1e6, 0.5, 1), (0.1, 1e6, 1), (2, 1e6, 1), (30, 200, 1), (3e-200, 3, 1e-200)],
        half_line, boundary=[(0, 3, 2)],
    ),
    Family(
        "ExGaussian", {"mu": LOCATION, "sigma": SCALE, "theta": SCALE},
        lambda rng, mu, sigma, theta: rng.normal(mu, sigma) + rng.exponential(theta),
        lambda x, mu, sigma, theta: mp.log(_ex_gaussian_carried(x, mu, sigma, theta) / theta), _ex_gaussian_tails,
        [(-10, 0, 1, 1), (-40, 0, 1, 1), (-1e3, 0, 1, 1), (-1e3, 0, 1, 1e-3), (40, 0, 1, 1), (1e3, 0, 1, 2),
         (1e10, 0, 1, 1), (0.5, 0, 1, 1e-4), (30, 0, 1, 1e-2), (-3, 0, 1, 1e10), (3, 0, 1, 1e10), (2, 0, 1e-10, 1),
         (1e-10, 0, 1e-10, 1), (3e-200, 1e-200, 1e-200, 2e-200)],
    ),
    Family(
        "BetaProportion", {"mu": PROBABILITY, "kappa": log_uniform(1, 50)}, lambda rng, *_: rng.uniform(0.02, 0.98),
        _by_proportion(lambda x, a, b: sp.xlogy(a - 1, x) + sp.xlog1py(b - 1, -x) - sp.ln_beta(a, b)),
        _by_proportion(lambda x, a, b: sp.beta_tails(a, b, x, 1 - x)),
        [(1e-100, 0.2, 2.5), (1 - 1e-15, 0.8, 2.5), (0.3, 0.5, 1e-8), (0.3, 1e-10, 5), (0.3, 1 - 1e-10, 5),
         (0.4, 0.41, 500), (0.1, 0.7, 3e3), (0.5005, 0.5, 2e6)],
        unit_interval, boundary=[(0, 0.25, 4), (1, 0.75, 4), (0, 0.5, 4), (1, 0.5, 1)],
    ),
    Family(
        "NegativeBinomial2", {"mu": RATE, "phi": SHAPE},
        lambda rng, mu, phi: rng.negative_binomial(phi, phi / (phi + mu)),
        lambda k, mu, phi: negative_binomial_2_log_logpdf(k, mp.log(mu), phi),
        lambda k, mu, phi: sp.beta_tails(phi, k + 1, phi, mu),
        [(0, 1e-20, 2), (3, 1e-200, 2), (3, 1e20, 2), (3, 1e200, 2), (0, 3, 1e-10), (4, 3, 1e-10), (4, 3, 1e6),
         (4, 3, 1e15), (3000, 3, 2.5), (10**6, 1.2e6, 10)],
        half_line, discrete=True,
    ),
    Family(
        "OrderedProbit", {"eta": LOCATION, "cutpoints": draw_cutpoints}, category(1), *ordered(sp.normal_tails),
        [*ORDERED_POINTS, (2, 0, [-1, 1])], lambda eta, cutpoints: (1, len(cutpoints) + 1), discrete=True,
    ),
    Family(
        "Hypergeometric", {"successes": integer(8, 30), "failures": integer(8, 30), "n": integer(2, 16)},
        lambda rng, *counts: rng.hypergeometric(*counts), _hypergeometric_logpdf, _hypergeometric_tails,
        [(0, 1000, 1000, 1000), (999, 1000, 1000, 1000), (510, 1000, 1000, 1000), (0, 5, 10**12, 3),
         (2, 5, 10**12, 3), (3, 10**12, 5, 4), (310, 3 * 10**9, 7 * 10**9, 1000), (2, 10, 10**9, 10**8)],
        _hypergeometric_support, boundary=[(0, 0, 0, 0), (3, 3, 4, 7), (0, 3, 4, 0), (2, 5, 0, 2)], discrete=True,
    ),
]
# fmt: on
