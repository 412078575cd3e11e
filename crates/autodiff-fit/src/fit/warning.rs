//! The reasons not to trust a fit.

use std::fmt;

use super::diagnostics::Diagnostics;
use super::{Fit, Method, Statistic, Summary};

/// The thresholds of Vehtari et al. (2021), and of Betancourt (2016).
const MOST_R_HAT: f64 = 1.01;
const LEAST_ESS_PER_CHAIN: f64 = 100.0;
const LEAST_BFMI: f64 = 0.3;

/// Of the draws of a Laplace approximation, the share that must be effective after weighting.
const LEAST_SHARE: f64 = 0.5;

/// A reason not to trust a fit. It displays as a sentence, with what to try.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// The run was stopped or killed.
    #[non_exhaustive]
    Unfinished {
        /// The draws that the fit has, in all chains.
        draws: usize,
        /// Those that were asked for.
        planned: usize,
    },
    /// A model read constrained parameters from an `Unconstrained`, but not its `log_jacobian`.
    UnreadJacobian,
    /// Draws from the prior, or log likelihoods, leave out what the model passed to `add_term`.
    IgnoredTerms,
    /// Trajectories diverged, or met a rejected point.
    #[non_exhaustive]
    Divergences {
        /// The draws to which that happened.
        count: usize,
    },
    /// Trajectories reached the maximum depth.
    #[non_exhaustive]
    MaxDepth {
        /// The draws to which that happened.
        count: usize,
    },
    /// A chain's [E-BFMI](Fit::bfmi) is below 0.3.
    #[non_exhaustive]
    LowBfmi {
        /// The lowest.
        value: f64,
    },
    /// An R-hat is above 1.01.
    #[non_exhaustive]
    HighRHat {
        /// The scalars that have such a one. The log density counts too.
        count: usize,
        /// The worst of them.
        name: String,
        /// Its R-hat.
        value: f64,
    },
    /// A bulk or tail effective sample size is below 100 per chain.
    #[non_exhaustive]
    LowEss {
        /// The scalars that have such a one. The log density counts too.
        count: usize,
        /// The worst of them.
        name: String,
        /// Its effective sample size.
        value: f64,
    },
    /// The chains are too short for R-hat, or never moved.
    NoDiagnostics,
    /// Some draws are infinite or NaN.
    #[non_exhaustive]
    NotFinite {
        /// The first scalar that has one.
        name: String,
    },
    /// The posterior is far from its Laplace approximation.
    #[non_exhaustive]
    PoorApproximation {
        /// The share of the draws that are effective once they are weighted by the ratio of the two densities.
        share: f64,
    },
}

/// A figure is rounded away from its threshold, so that the two never read the same.
impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let others = |count: usize| match count {
            1 => String::new(),
            count => format!(", the worst of {count}"),
        };
        match self {
            Self::Unfinished { draws, planned } => write!(
                f,
                "The run did not finish: the fit has {draws} of its {planned} draws. Run it again for the rest."
            ),
            Self::UnreadJacobian => f.write_str(
                "The model has constrained parameters but never read `log_jacobian()`, so this is another posterior than its densities describe. Add `p.log_jacobian()` to the log density.",
            ),
            Self::IgnoredTerms => f.write_str(
                "What the model passes to `add_term` is left out of draws from the prior and of log likelihoods. If it belongs there, state it with `param` or `observe`.",
            ),
            Self::Divergences { count } => write!(
                f,
                "{count} of the draws diverged, so the sampler may have missed a part of the posterior. Try a higher `target_accept`, a non-centred form of the model, or tighter priors."
            ),
            Self::MaxDepth { count } => write!(
                f,
                "{count} of the draws reached the maximum depth, so the sampler moves slowly. Try `Metric::LowRank`, centred and scaled predictors, or a higher `max_depth`."
            ),
            Self::LowBfmi { value } => write!(
                f,
                "The E-BFMI of a chain is {:.2}, below {LEAST_BFMI}, so it explores the tails poorly. Try a non-centred form of the model, or priors with lighter tails.",
(value * 100.0).floor() / 100.0
            ),
            Self::HighRHat { count, name, value } => write!(
                f,
                "R-hat is {:.3} for {name}{}, above {MOST_R_HAT}, so the chains disagree. Try more `warmup` and `draws`, and look for several modes or for parameters that the data do not identify.",
(value * 1000.0).ceil() / 1000.0,
                others(*count)
            ),
            Self::LowEss { count, name, value } => write!(
                f,
                "The effective sample size is {} for {name}{}, below {LEAST_ESS_PER_CHAIN} per chain, so its mean or its quantiles are unreliable. Try more `draws`.",
value.floor(),
                others(*count)
            ),
            Self::NoDiagnostics => f.write_str(
                "Convergence cannot be judged, since the chains have fewer than 8 draws or never moved. Try more `warmup` and `draws`.",
            ),
            Self::NotFinite { name } => write!(
                f,
                "Some draws of {name} are infinite or NaN. Look at how it is computed."
            ),
            Self::PoorApproximation { share } => write!(
                f,
                "The posterior is far from its normal approximation: weighted by their ratio, only {:.1}% of the draws are effective. Use `sample`.",
                100.0 * share
            ),
        }
    }
}

/// Of the rows whose `value` has a positive `excess`, how many there are and the one with the most.
fn worst(
    rows: &[&Summary],
    value: impl Fn(&Summary) -> f64,
    excess: impl Fn(f64) -> f64,
) -> Option<(usize, String, f64)> {
    let bad = || rows.iter().filter(|row| excess(value(row)) > 0.0);
    let row = bad().max_by(|a, b| excess(value(a)).total_cmp(&excess(value(b))))?;
    Some((bad().count(), row.name.clone(), value(row)))
}

impl Fit {
    /// The reasons not to trust the fit. That there are none does not prove it right.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings_from(&self.summary())
    }

    pub(crate) fn warnings_from(&self, summary: &[Summary]) -> Vec<Warning> {
        let draws = self.dim().0 * self.dim().1;
        let planned = self.plan.chains.saturating_mul(self.plan.draws);
        let mut warnings = vec![
            (draws < planned).then_some(Warning::Unfinished { draws, planned }),
            self.caveats
                .has_unread_jacobian
                .then_some(Warning::UnreadJacobian),
            self.caveats
                .has_ignored_terms
                .then_some(Warning::IgnoredTerms),
        ];
        match self.plan.method {
            _ if draws == 0 => {}
            Method::Sample => {
                warnings.extend(self.of_trajectories());
                warnings.extend(self.of_mixing(summary));
            }
            Method::Laplace => warnings.push(self.of_approximation()),
            Method::Prior | Method::Mode => {}
        }
        let is_not_finite = |&i: &usize| {
            !summary[i].mean.is_finite() && self.quantities.column(i).iter().any(|x| !x.is_finite())
        };
        let first = (0..summary.len()).find(is_not_finite);
        warnings.push(first.map(|i| Warning::NotFinite {
            name: summary[i].name.clone(),
        }));
        warnings.into_iter().flatten().collect()
    }

    fn of_trajectories(&self) -> [Option<Warning>; 3] {
        let depths = self.statistic(Statistic::Depth).zip(self.plan.max_depth);
        let deepest = depths
            .map(|(depths, most)| depths.iter().filter(|&&depth| depth >= most as f64).count());
        let bfmi = self.bfmi().into_iter().reduce(f64::min);
        [
            Some(self.divergences())
                .filter(|&count| count > 0)
                .map(|count| Warning::Divergences { count }),
            deepest
                .filter(|&count| count > 0)
                .map(|count| Warning::MaxDepth { count }),
            bfmi.filter(|&value| value < LEAST_BFMI)
                .map(|value| Warning::LowBfmi { value }),
        ]
    }

    fn of_mixing(&self, summary: &[Summary]) -> [Option<Warning>; 3] {
        let log_density = self.statistic(Statistic::LogDensity);
        let log_density =
            log_density.map(|lp| Diagnostics::new().summary("the log density".into(), lp));
        let rows = Vec::from_iter(summary.iter().chain(&log_density));
        let least = LEAST_ESS_PER_CHAIN * self.dim().0 as f64;
        [
            worst(&rows, |row| row.r_hat, |r_hat| r_hat - MOST_R_HAT)
                .map(|(count, name, value)| Warning::HighRHat { count, name, value }),
            worst(&rows, |row| row.ess.min(row.tail_ess), |ess| least - ess)
                .map(|(count, name, value)| Warning::LowEss { count, name, value }),
            rows.iter()
                .all(|row| row.r_hat.is_nan())
                .then_some(Warning::NoDiagnostics),
        ]
    }

    /// By Kish's effective sample size.
    fn of_approximation(&self) -> Option<Warning> {
        let ratios = &self.statistic(Statistic::LogDensity)?
            - &self.statistic(Statistic::LogApproximation)?;
        let weights = (&ratios - ratios.fold(f64::MIN, |top, &x| top.max(x))).exp();
        let share = (weights.sum().powi(2) / weights.pow2().sum() / weights.len() as f64).max(0.0);
        (share < LEAST_SHARE).then_some(Warning::PoorApproximation { share })
    }
}
