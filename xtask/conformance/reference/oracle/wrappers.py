"""Truncations, censoring and extra zeros, each applied to a few of the other families."""

from collections.abc import Sequence
from math import inf
from typing import Any

from mpmath import mp

from . import discrete, positive, real_line
from . import special as sp
from .family import LOCATION, PROBABILITY, Family, Point, half_line
from .numerics import Real
from .sampling import Rng, Sampler, uniform
from .special import Tails

BASES = {family.name: family for family in (*real_line.FAMILIES, *positive.FAMILIES, *discrete.FAMILIES)}


def _tails(base: Family, x: Real, *params: Real) -> Tails:
    """The base's tails, beyond its support too."""
    if x == inf:
        return mp.one, mp.zero
    low = base.support(*params)[0]
    if x < low or (x == low and not base.discrete):
        return mp.zero, mp.one
    assert base.tails
    return base.tails(x, *params)


def _mass(base: Family, low: Real, high: Real, *params: Real) -> Real:
    """P(low < X <= high), from the tails that do not cancel."""
    (below, not_below), (not_above, above) = _tails(base, low, *params), _tails(base, high, *params)
    return not_above - below if below < 0.5 else not_below - above


def _inside(rng: Rng, *params: float) -> float:
    return rng.uniform(params[-2], params[-1])


def _bounds(name: str) -> dict[str, Sampler]:
    low, high = ((0.1, 0.6), (1, 3)) if BASES[name].support is half_line else ((-3, -0.5), (0.5, 3))
    return {**BASES[name].params, "lower": uniform(*low), "upper": uniform(*high)}


def _truncated(name: str, extreme: Sequence[Point]) -> Family:
    base = BASES[name]

    def logpdf(x: Real, *args: Real) -> Real:
        return base.logpdf(x, *args[:-2]) - mp.log(_mass(base, *args[-2:], *args[:-2]))

    def tails(x: Real, *args: Real) -> Tails:
        *params, lower, upper = args
        below, above = _mass(base, lower, x, *params), _mass(base, x, upper, *params)
        return below / (below + above), above / (below + above)

    return Family(f"Truncated{name}", _bounds(name), _inside, logpdf, tails, extreme, lambda *args: args[-2:])


def _zero_truncated(name: str, extreme: Sequence[Point]) -> Family:
    base = BASES[name]

    def logpdf(k: Real, *params: Real) -> Real:
        return base.logpdf(k, *params) - sp.log_lower(sp.flip(_tails(base, mp.zero, *params)))

    def tails(k: Real, *params: Real) -> Tails:
        below, above = _mass(base, mp.zero, k, *params), _tails(base, k, *params)[1]
        return below / (below + above), above / (below + above)

    def draw(rng: Rng, *params: float) -> float:
        return 1 + base.draw(rng, *params)

    return Family(f"ZeroTruncated{name}", base.params, draw, logpdf, tails, extreme, lambda *_: (1, inf), discrete=True)


def _censored(name: str, atoms: Sequence[Point]) -> Family:
    base = BASES[name]

    def logpdf(x: Real, *args: Real) -> Real:
        *params, lower, upper = args
        if lower < x < upper:
            return base.logpdf(x, *params)
        return sp.log_lower(_tails(base, x, *params) if x == lower else sp.flip(_tails(base, x, *params)))

    def tails(x: Real, *args: Real) -> Tails:
        return _tails(base, inf if x == args[-1] else x, *args[:-2])

    return Family(f"Censored{name}", _bounds(name), _inside, logpdf, tails, (), lambda *args: args[-2:], kink=atoms)


def _interval_censored(name: str, extreme: Sequence[Point]) -> Family:
    base = BASES[name]

    def logpdf(x: Real, *args: Real) -> Real:
        *params, upper = args
        outside = _tails(base, x, *params)[0] + _tails(base, upper, *params)[1]
        return sp.log_lower((_mass(base, x, upper, *params), outside))

    params = {**base.params, "upper": uniform(1, 3)}
    return Family(f"IntervalCensored{name}", params, lambda rng, *_: rng.uniform(0.1, 0.9), logpdf, None, extreme)


def _with_zeros(form: str, name: str, extreme: Sequence[Point], **edges: Any) -> Family:
    """`form` is ZeroInflated or Hurdle, perhaps followed by Logit."""
    base, by_logit = BASES[name], form.endswith("Logit")
    cut = mp.zero if form.startswith("Hurdle") else -inf  # The base counts only above this.

    def weights(*args: Real) -> Tails:
        p, q = (sp.logistic(args[-1]), sp.logistic(-args[-1])) if by_logit else (args[-1], 1 - args[-1])
        return p, q / _tails(base, cut, *args[:-1])[1]

    def tails(x: Real, *args: Real) -> Tails:
        zeros, rest = weights(*args)
        return zeros + rest * _mass(base, cut, x, *args[:-1]), rest * _tails(base, x, *args[:-1])[1]

    def logpdf(x: Real, *args: Real) -> Real:
        return sp.log_lower(tails(x, *args)) if x == 0 else mp.log(weights(*args)[1]) + base.logpdf(x, *args[:-1])

    def draw(rng: Rng, *args: float) -> float:
        return 0 if base.discrete and rng.uniform() < 0.3 else base.draw(rng, *args[:-1])

    params = {**base.params, **({"logit_p": LOCATION} if by_logit else {"p": PROBABILITY})}
    return Family(form + name, params, draw, logpdf, tails, extreme, half_line, discrete=base.discrete, **edges)


# fmt: off
COUNTS = [
    (0, 1e-20, 0.3), (0, 800, 0.3), (0, 800, 1e-200), (0, 2, 1e-20), (0, 2, 1 - 1e-15), (1, 1e-20, 0.3),
    (3, 1e-100, 0.3), (5, 1e3, 0.3), (200, 2, 0.3), (600, 590, 0.3),
]
COUNTS_BY_LOGS = [
    (0, -40, 2, 0), (0, 40, 2, -800), (0, 1, 2, 40), (0, 1, 2, -40), (3, 1, 2, 800), (1, -40, 2, 0), (3, -800, 2, 0),
    (3, 40, 2, 0), (4, 1, 1e-10, 0), (4, 1, 1e6, 0), (3000, 1, 2.5, 0),
]

FAMILIES = [
    _truncated("Logistic", [
        (1, 0, 1, 0, inf), (-1, 0.5, 2, -inf, 1), (41, 0, 1, 40, inf), (-801, 0, 1, -inf, -800), (50.2, 0, 1, 50, 51),
        (1 + 3e-10, 0, 1, 1, 1 + 1e-9), (0.3, 0, 1e8, -1, 2), (0.5, 0, 1, -50, 50),
    ]),
    _truncated("LogNormal", [
        (2, 0, 1, 1, inf), (0.5, 0, 1, -inf, 1), (2e20, 0, 1, 1e20, inf), (1e-21, 0, 1, -inf, 1e-20),
        (1 + 3e-10, 0.5, 1, 1, 1 + 1e-9), (1, 0, 0.1, 0.01, 100),
    ]),
    _truncated("Weibull", [
        (2, 1.5, 1, 1, inf), (30.01, 2, 1, 30, inf), (1e-11, 2, 1, -inf, 1e-10), (2e-100, 2, 1, 1e-100, inf),
        (7.01, 2, 1, 7, 7.1), (1 + 3e-10, 2, 3, 1, 1 + 1e-9),
    ]),
    _zero_truncated("Poisson", [(1, 1e-20), (2, 1e-10), (3, 1e-100), (1, 800), (200, 2), (499, 500), (10**4, 1e4)]),
    _zero_truncated("NegativeBinomial2Log", [
        (1, -40, 2), (2, -20, 2), (3, -800, 2), (3, 40, 2), (4, 1, 1e-10), (4, 1, 1e6), (3000, 1, 2.5),
    ]),
    _censored("Normal", [
        (-1, 0, 1, -1, 2), (2, 0, 1, -1, 2), (0, 40, 1, 0, inf), (0, -10, 1, 0, inf), (1e3, 0, 1, -inf, 1e3),
    ]),
    _interval_censored("Normal", [
        (1, 0, 1, inf), (-inf, 0, 1, 1), (40, 0, 1, 41), (-41, 0, 1, -40), (1e3, 0, 1, inf), (-10, 0, 1, 10),
        (1, 0, 1, 1 + 1e-9), (-1, 0.3, 1e8, 2),
    ]),
    _interval_censored("Weibull", [
        (1, 1.5, 2, inf), (-inf, 2, 1, 1e-10), (30, 2, 1, 31), (1e-100, 2, 1, 2e-100), (1, 2, 3, 1 + 1e-9),
        (1e-5, 2, 1, 6),
    ]),
    _with_zeros("ZeroInflated", "Poisson", COUNTS, boundary=[(0, 2, 0), (3, 2, 0), (0, 2, 1)]),
    _with_zeros("Hurdle", "Poisson", COUNTS, boundary=[(3, 2, 0), (0, 2, 1)]),
    _with_zeros("ZeroInflatedLogit", "NegativeBinomial2Log", COUNTS_BY_LOGS),
    _with_zeros("HurdleLogit", "NegativeBinomial2Log", COUNTS_BY_LOGS),
    _with_zeros(
        "Hurdle", "LogNormal", [(1e-100, 0, 1, 0.3), (1e100, 0, 1, 0.3), (2, 0, 1, 1e-20)], kink=[(0, 0, 1, 0.3)],
    ),
]
# fmt: on
