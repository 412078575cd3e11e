//! Censored, truncated and hurdle likelihoods beside the plain one.

use anyhow::Result;
use autodiff::ndarray::Zip;
use autodiff::prelude::*;
use rand::distr::Distribution;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{Likelihood, N, fastest, times};

/// The share of the observations that are censored, and of those that are zeros.
const SHARE: f64 = 0.3;

/// The intercept, the slope, the logarithm of the second parameter, and the log odds of a zero.
const THETA: [f64; 4] = [1.2, 0.4, 0.5, -0.85];

const INF: f64 = f64::INFINITY;

/// Data for each kind of likelihood.
struct Data {
    plain: Array1<f64>,
    censored: Array1<f64>,
    is_censored: Array1<bool>,
    /// A time of entry for each observation.
    entry: Array1<f64>,
    with_zeros: Array1<f64>,
}

impl Data {
    fn simulate(
        quantile: &dyn Fn(Array1<f64>) -> Result<Array1<f64>, Error>,
        rng: &mut StdRng,
    ) -> Result<Self> {
        let mut uniform = || Array1::from_shape_simple_fn(N, || rng.random::<f64>());
        let plain = quantile(uniform())?;
        let limit = quantile(uniform().powf(SHARE / (1.0 - SHARE)))?;
        Ok(Self {
            censored: Zip::from(&plain)
                .and(&limit)
                .map_collect(|&y, &limit| y.min(limit)),
            is_censored: Zip::from(&plain)
                .and(&limit)
                .map_collect(|y, limit| y > limit),
            entry: uniform() * &plain,
            with_zeros: uniform().mapv(|u| f64::from(u > SHARE)) * &plain,
            plain,
        })
    }
}

fn print_row(name: &str, likelihoods: [Likelihood; 4]) -> Result<()> {
    let round = || {
        Ok(likelihoods
            .iter()
            .map(|likelihood| times(likelihood, &THETA))
            .collect::<Result<Vec<_>>>()?
            .concat())
    };
    let best = fastest(round)?;
    let cells = |mode: usize| {
        let ratios = [1, 2, 3].map(|kind| format!("{:.1}", best[2 * kind + mode] / best[mode]));
        format!("{:.2} | {}", best[mode], ratios.join(" | "))
    };
    println!("| {name} | {} | {} |", cells(1), cells(0));
    Ok(())
}

/// Two rows for a family of a predictor `$eta` and a second parameter. `$lower` truncates it.
macro_rules! rows {
    ($x:ident, $rng:ident; $($name:literal: |$eta:ident, $second:pat_param| $family:expr, from |$data:pat_param| $lower:expr;)*) => {$(
        rows!(@row $name "scalars", $rng, |a, _| a, |$eta, $second| $family, |$data| $lower);
        rows!(@row $name "regression", $rng, |a, b| a + b * &$x, |$eta, $second| $family, |$data| $lower);
    )*};
    (@row $name:literal $kind:literal, $rng:ident, |$a:ident, $b:pat_param| $predictor:expr, |$eta:ident, $second:pat_param| $family:expr, |$data:pat_param| $lower:expr) => {{
        let [$a, $b, ln_second, _] = THETA;
        let ($eta, $second) = ($predictor, ln_second.exp());
        let truth = $family?;
        let data = Data::simulate(&|p| truth.quantile(p), &mut $rng)?;
        let $data = &data;
        let truncated = truth.clone().truncated($lower, INF)?.affine(Array1::<f64>::zeros(N), 1.0)?.sample(&mut $rng);
        let family = |theta: Var<Array1<f64>>| {
            let ($a, $b) = (theta.at(0), theta.at(1));
            let ($eta, $second) = ($predictor, theta.at(2).exp());
            $family
        };
        print_row(concat!("`", $name, "`, ", $kind), [
            &|theta| Ok(family(theta)?.loglikelihood(&data.plain)),
            &|theta| Ok(family(theta)?.right_censored(&data.is_censored)?.loglikelihood(&data.censored)),
            &|theta| Ok(family(theta)?.truncated($lower, INF)?.loglikelihood(&truncated)),
            &|theta| Ok(family(theta)?.hurdle_logit(theta.at(3))?.loglikelihood(&data.with_zeros)),
        ])?;
    }};
}

#[allow(
    clippy::clone_on_copy,
    reason = "only a distribution of scalars is `Copy`"
)]
pub(crate) fn print() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let x = Normal::new(Array1::<f64>::zeros(N), 1.0)?.sample(&mut rng);
    println!(
        "| Family | plain, compiled | censored | truncated | hurdle | plain, on the tape | censored | truncated | hurdle |"
    );
    println!("| --- |{}", " --: |".repeat(8));
    rows! { x, rng;
        "Normal": |eta, sigma| Normal::new(eta, sigma), from |_| 0.0;
        "Logistic": |eta, theta| Logistic::new(eta, theta), from |_| 0.0;
        "LogNormal": |eta, sigma| LogNormal::new(eta, sigma), from |data| &data.entry;
        "Exponential": |eta, _| Exponential::new(eta.exp()), from |data| &data.entry;
        "Weibull": |eta, alpha| Weibull::new(alpha, eta.exp()), from |data| &data.entry;
        "PoissonLog": |eta, _| PoissonLog::new(eta), from |_| 1.0;
        "NegativeBinomial2Log": |eta, phi| NegativeBinomial2Log::new(eta, phi), from |_| 1.0;
    }
    Ok(())
}
