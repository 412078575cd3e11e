//! Univariate families.

use std::collections::HashMap;

use anyhow::{Context, Result};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::scalar::{Reference, Routes};
use crate::table::{Number, Outcome};
use crate::tolerance::Tag;

#[derive(Deserialize)]
pub(crate) struct Row {
    dist: String,
    tag: Tag,
    params: HashMap<String, Value>,
    x: Number,
    logpdf: Want,
    logcdf: Option<Want>,
    logccdf: Option<Want>,
}

#[derive(Deserialize)]
pub(crate) struct Want {
    pub(crate) value: Number,
    #[serde(default)]
    pub(crate) grad: HashMap<String, Value>,
}

/// The [`Routes`] of a `$method` of a distribution, whose scalars come in one list that ends with the point.
macro_rules! routes {
    ($method:ident of |$parameters:pat_param| $scalar:expr, |$arrays:pat_param| $vectorised:expr) => {
        Routes {
            forward: routes!(@ $method, $parameters => $scalar),
            reverse: routes!(@ $method, $parameters => $scalar),
            vectorised: routes!(@ $method, $arrays => $vectorised),
            second_order: None,
        }
    };
    (@ $method:ident, $parameters:pat => $distribution:expr) => {
        |point| match point.split_last() {
            #[allow(irrefutable_let_patterns, reason = "a vector parameter has any length")]
            Some((&x, rest)) if let $parameters = rest => Ok($distribution?.$method(x)),
            _ => Err(Error::other("the row has the wrong number of parameters")),
        }
    };
    ($($function:tt)*) => {
        [routes!(logpdf of $($function)*), routes!(logcdf of $($function)*), routes!(logccdf of $($function)*)]
    };
}

/// Vectors of one element as a matrix of one row.
fn row(elements: &[Var<Array1<f64>>]) -> Var<Array2<f64>> {
    vcat(elements).insert_axis(Axis(0))
}

/// The names of a family's parameters, and the routes of its three functions.
fn family(name: &str) -> Option<(&'static [&'static str], [Routes; 3])> {
    macro_rules! families {
        ($($Family:ident $($alias:literal)? ($($parameter:ident),*)),*; $($ByRows:ident[$rows:ident]),*; $($Ordered:ident),*;
            $($name:literal ($($argument:ident),*) => $wrapped:expr),*) => {
            match name {
                $(_ if name == [$($alias,)? stringify!($Family)][0] => Some((
                    &[$(stringify!($parameter)),*],
                    routes!(|&[$($parameter),*]| $Family::new($($parameter),*), |&[$($parameter),*]| $Family::new($($parameter),*)),
                )),)*
                $(stringify!($ByRows) => Some((&[stringify!($rows)], routes!(|p| $ByRows::new(p), |p| $ByRows::new(row(p))))),)*
                $(stringify!($Ordered) => Some((
                    &["eta", "cutpoints"],
                    routes!(|&[eta, ref cuts @ ..]| $Ordered::new(eta, cuts), |&[eta, ref cuts @ ..]| $Ordered::new(eta, vcat(cuts))),
                )),)*
                $($name => Some((
                    &[$(stringify!($argument)),*],
                    routes!(|&[$($argument),*]| $wrapped, |&[$($argument),*]| $wrapped),
                )),)*
                _ => None,
            }
        };
    }
    families!(
        Normal(mu, sigma), StudentT(df, loc, scale), Cauchy(mu, sigma), Laplace(mu, theta), Logistic(mu, theta),
        Gumbel(mu, theta), SkewNormal(xi, omega, alpha), GeneralizedPareto(mu, sigma, xi),
        GeneralizedExtremeValue(mu, sigma, xi), Levy(mu, sigma), LogNormal(mu, sigma), Exponential(theta),
        Gamma(alpha, theta), InverseGamma(alpha, theta), Chi(df), ChiSquared(df), BetaPrime(alpha, beta),
        FDist "F" (df1, df2), Weibull(alpha, theta), Frechet(alpha, theta), Pareto(alpha, theta), Rayleigh(sigma),
        InverseGaussian(mu, lambda), Kolmogorov(), Uniform(a, b), LogUniform(a, b), Triangular(a, b, c),
        Beta(alpha, beta), Kumaraswamy(a, b), LogitNormal(mu, sigma), VonMises(mu, kappa), Arcsine(a, b),
        Semicircle(r), TruncatedNormal(mu, sigma, lower, upper), Bernoulli(p), BernoulliLogit(logit_p), Binomial(n, p),
        BinomialLogit(n, logit_p), BetaBinomial(n, alpha, beta), Poisson(lambda), PoissonLog(log_lambda), Geometric(p),
        NegativeBinomial(r, p), NegativeBinomial2Log(eta, phi), Skellam(mu1, mu2), HalfNormal(sigma), HalfCauchy(sigma),
        HalfStudentT(df, scale), ExGaussian(mu, sigma, theta), BetaProportion(mu, kappa), NegativeBinomial2(mu, phi),
        Hypergeometric(successes, failures, n);
        Categorical[p], CategoricalLogit[logits], PoissonBinomial[p];
        OrderedLogistic, OrderedProbit;
        "TruncatedLogistic"(mu, theta, lower, upper) => Logistic::new(mu, theta)?.truncated(lower, upper),
        "TruncatedLogNormal"(mu, sigma, lower, upper) => LogNormal::new(mu, sigma)?.truncated(lower, upper),
        "TruncatedWeibull"(alpha, theta, lower, upper) => Weibull::new(alpha, theta)?.truncated(lower, upper),
        "ZeroTruncatedPoisson"(lambda) => Poisson::new(lambda)?.truncated(1.0, f64::INFINITY),
        "ZeroTruncatedNegativeBinomial2Log"(eta, phi) => NegativeBinomial2Log::new(eta, phi)?.truncated(1.0, f64::INFINITY),
        "CensoredNormal"(mu, sigma, lower, upper) => Normal::new(mu, sigma)?.censored(lower, upper),
        "IntervalCensoredNormal"(mu, sigma, upper) => Normal::new(mu, sigma)?.interval_censored(upper),
        "IntervalCensoredWeibull"(alpha, theta, upper) => Weibull::new(alpha, theta)?.interval_censored(upper),
        "ZeroInflatedPoisson"(lambda, p) => Poisson::new(lambda)?.zero_inflated(p),
        "HurdlePoisson"(lambda, p) => Poisson::new(lambda)?.hurdle(p),
        "HurdleLogNormal"(mu, sigma, p) => LogNormal::new(mu, sigma)?.hurdle(p),
        "ZeroInflatedLogitNegativeBinomial2Log"(eta, phi, logit_p) => NegativeBinomial2Log::new(eta, phi)?.zero_inflated_logit(logit_p),
        "HurdleLogitNegativeBinomial2Log"(eta, phi, logit_p) => NegativeBinomial2Log::new(eta, phi)?.hurdle_logit(logit_p)
    )
}

/// A number or a list, as a list.
fn elements(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(crate) fn check(row: Row) -> Result<Outcome> {
    let Row {
        dist,
        tag,
        params,
        x,
        ..
    } = &row;
    let Some((names, routes)) = family(dist) else {
        return Ok(Outcome::Skipped);
    };
    let mut scalars = Vec::new();
    for &name in names {
        for (index, value) in elements(
            params
                .get(name)
                .with_context(|| format!("{dist} needs {name}"))?,
        )
        .iter()
        .enumerate()
        {
            scalars.push((name, index, Number::deserialize(value)?.0));
        }
    }
    // The tables count categories from 1.
    let first = f64::from(dist.starts_with("Categorical") || dist.starts_with("Ordered"));
    scalars.push(("x", 0, x.0 - first));
    let point = Vec::from_iter(scalars.iter().map(|scalar| scalar.2));

    let wants = [
        ("logpdf", Some(&row.logpdf)),
        ("logcdf", row.logcdf.as_ref()),
        ("logccdf", row.logccdf.as_ref()),
    ];
    for ((function, want), routes) in wants.into_iter().zip(routes) {
        let Some(want) = want else { continue };
        let partial = |&(name, index, _): &(&str, usize, f64)| match tag {
            Tag::OutOfSupport => Ok(Some(Number(0.0))),
            _ => Option::deserialize(
                want.grad
                    .get(name)
                    .and_then(|grad| elements(grad).get(index))
                    .unwrap_or(&Value::Null),
            ),
        };
        let want = Reference {
            value: want.value,
            grad: scalars.iter().map(partial).collect::<Result<_, _>>()?,
            hess: Vec::new(),
        };
        if let Err(reason) = routes.compare(&point, *tag, &want) {
            return Ok(Outcome::Failed(format!(
                "{function} of {dist} at {point:?}: {reason}"
            )));
        }
    }
    Ok(Outcome::Passed)
}
