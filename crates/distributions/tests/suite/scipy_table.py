"""Prints scipy_table.json: each univariate family at one set of parameters, as SciPy computes it."""

import json
from math import exp, inf, isfinite, pi
from typing import Any

import numpy as np
from scipy import special, stats

PROBABILITIES = [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98]


def categories(masses: Any) -> Any:
    return stats.rv_discrete(values=(np.arange(len(masses)), masses))


def from_cdf(cdf: Any, pdf: Any, low: float, high: float) -> Any:
    methods = {"_cdf": lambda _, x: cdf(x), "_pdf": lambda _, x: pdf(x)}
    return type("Custom", (stats.rv_continuous,), methods)(a=low, b=high, momtype=0)()


def truncated(base: Any, low: float, high: float) -> Any:
    mass = base.cdf(high) - base.cdf(low)
    return from_cdf(
        lambda x: (base.cdf(x) - base.cdf(low)) / mass,
        lambda x: base.pdf(x) / mass,
        low,
        high,
    )


def mixture(w: float, a: Any, b: Any) -> Any:
    return from_cdf(
        lambda x: w * a.cdf(x) + (1 - w) * b.cdf(x),
        lambda x: w * a.pdf(x) + (1 - w) * b.pdf(x),
        -inf,
        inf,
    )


def kolmogorov_density(x: float) -> float:
    """SciPy's own has only seven digits."""
    return 8 * x * sum((-1.0) ** (k - 1) * k**2 * exp(-2 * (k * x) ** 2) for k in range(1, 99)) if x > 0.1 else 0.0


def bump(shape: float) -> Any:
    return stats.beta(shape, shape, -1.2, 3.4)


def normalised(masses: Any) -> Any:
    return categories(masses / masses.sum())


COUNTS = np.arange(80)
FAMILIES = {
    "Normal": stats.norm(0.5, 1.7),
    "NormalCanon": stats.norm(0.5 / 1.7, 1.7**-0.5),
    "LogNormal": stats.lognorm(0.4, scale=exp(0.5)),
    "LogitNormal": stats.johnsonsb(-0.5 / 1.7, 1 / 1.7),
    "TruncatedNormal": stats.truncnorm(-1.5 / 1.7, 2.5 / 1.7, 0.5, 1.7),
    "SkewNormal": stats.skewnorm(-3, 0.5, 1.7),
    "StudentT": stats.t(9.5, 0.5, 1.7),
    "Cauchy": stats.cauchy(0.5, 1.7),
    "Laplace": stats.laplace(0.5, 1.7),
    "Logistic": stats.logistic(0.5, 1.7),
    "PGeneralizedGaussian": stats.gennorm(2.6, 0.5, 1.7),
    "Gumbel": stats.gumbel_r(0.5, 1.7),
    "GeneralizedExtremeValue": stats.genextreme(0.2, 0.5, 1.7),
    "GeneralizedPareto": stats.genpareto(0.1, 0.5, 1.7),
    "Weibull": stats.weibull_min(1.6, scale=1.7),
    "Frechet": stats.invweibull(9.5, scale=1.7),
    "Rayleigh": stats.rayleigh(scale=1.7),
    "Pareto": stats.pareto(9.5, scale=1.7),
    "Exponential": stats.expon(scale=1.7),
    "Gamma": stats.gamma(0.8, scale=1.7),
    "Erlang": stats.erlang(3, scale=1.7),
    "Chi": stats.chi(2.6),
    "ChiSquared": stats.chi2(2.6),
    "InverseGamma": stats.invgamma(9.5, scale=1.7),
    "Levy": stats.levy(0.5, 1.7),
    "InverseGaussian": stats.invgauss(0.5 / 1.7, scale=1.7),
    "NormalInverseGaussian": stats.norminvgauss(2.6 * 1.7, -0.8 * 1.7, 0.5, 1.7),
    "Kolmogorov": from_cdf(stats.kstwobign.cdf, np.vectorize(kolmogorov_density), 0, inf),
    "Beta": stats.beta(0.8, 2.6),
    "BetaPrime": stats.betaprime(2.6, 9.5),
    "FDist": stats.f(2.6, 19),
    "Arcsine": stats.arcsine(0.5, 1.2),
    "Kumaraswamy": from_cdf(
        lambda x: 1 - (1 - x**1.7) ** 2.6,
        lambda x: 4.42 * x**0.7 * (1 - x**1.7) ** 1.6,
        0,
        1,
    ),
    "Uniform": stats.uniform(0.5, 1.2),
    "LogUniform": stats.loguniform(0.5, 1.7),
    "Triangular": stats.triang(0.25, 0.5, 1.2),
    "SymTriangular": stats.triang(0.5, -1.2, 3.4),
    "Semicircle": stats.semicircular(scale=1.7),
    "Epanechnikov": bump(2),
    "Biweight": bump(3),
    "Triweight": bump(4),
    "Cosine": stats.cosine(0.5, 1.7 / pi),
    "VonMises": from_cdf(stats.vonmises(1.7, 0.5).cdf, stats.vonmises(1.7, 0.5).pdf, 0.5 - pi, 0.5 + pi),
    "Bernoulli": stats.bernoulli(0.35),
    "BernoulliLogit": stats.bernoulli(special.expit(0.5)),
    "Binomial": stats.binom(40, 0.35),
    "BinomialLogit": stats.binom(40, special.expit(0.5)),
    "BetaBinomial": stats.betabinom(40, 0.8, 2.6),
    "Poisson": stats.poisson(9.5),
    "PoissonLog": stats.poisson(exp(2.6)),
    "Skellam": stats.skellam(2.6, 9.5),
    "Geometric": stats.geom(0.15, loc=-1),
    "NegativeBinomial": stats.nbinom(2.6, 0.35),
    "NegativeBinomial2Log": stats.nbinom(2.6, 2.6 / (2.6 + exp(1.7))),
    "Categorical": categories([0.35, 0.4, 0.25]),
    "CategoricalLogit": categories(special.softmax([0.5, -0.2, 1.7])),
    "OrderedLogistic": categories(np.diff(special.expit(np.array([-inf, -0.2, 1.7, inf]) - 0.5))),
    "PoissonBinomial": categories(np.convolve(np.convolve([0.65, 0.35], [0.2, 0.8]), [0.5, 0.5])),
    "HalfNormal": stats.halfnorm(scale=1.7),
    "HalfCauchy": stats.halfcauchy(scale=1.7),
    "HalfStudentT": truncated(stats.t(9.5, scale=1.7), 0, inf),
    "ExGaussian": stats.exponnorm(2.6 / 1.7, 0.5, 1.7),
    "BetaProportion": stats.beta(0.35 * 9.5, 0.65 * 9.5),
    "NegativeBinomial2": stats.nbinom(2.6, 2.6 / (2.6 + 9.5)),
    "OrderedProbit": categories(np.diff(stats.norm(0.5).cdf([-inf, -0.2, 1.7, inf]))),
    "Hypergeometric": stats.hypergeom(50, 30, 25),
    "truncated Gamma": truncated(stats.gamma(2.6, scale=1.7), 0.5, 9.5),
    "truncated Cauchy": truncated(stats.cauchy(0.5, 1.7), 2.6, 9.5),
    "truncated Poisson": normalised(stats.poisson(9.5).pmf(COUNTS) * (COUNTS >= 7)),
    "affine Beta": stats.beta(2.6, 0.8, -1.2, 1.7),
    "affine Binomial": stats.binom(40, 0.65, loc=-37),
    "mixed continuous": mixture(0.35, stats.norm(0.5, 1.7), stats.gumbel_r(2.6, 0.5)),
    "mixed discrete": normalised(0.35 * stats.poisson(2.6).pmf(COUNTS) + 0.65 * stats.poisson(14).pmf(COUNTS)),
}


def entry(family: Any) -> dict[str, Any]:
    x = family.ppf(PROBABILITIES)
    logpdf = family.logpmf(x) if hasattr(family, "pmf") else family.logpdf(x)
    moments = [float(m) if isfinite(m) else None for m in (family.mean(), family.var())]
    return {
        "x": x.tolist(),
        "cdf": family.cdf(x).tolist(),
        "logpdf": logpdf.tolist(),
        "moments": moments,
    }


print("{\n" + ",\n".join(f'"{name}": {json.dumps(entry(family))}' for name, family in FAMILIES.items()) + "\n}")
