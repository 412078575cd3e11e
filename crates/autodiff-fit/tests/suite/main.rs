//! From a model to a fit, through the facade.

mod arviz;
mod calibration;
mod export;
mod failures;
mod modes;
mod nuts;
mod optimize;
#[cfg(feature = "plot")]
mod plot;
mod predictions;
mod sampler;
mod statements;
mod verdict;

use autodiff::fit::{Fit, Model, Sampler};
use autodiff::prelude::*;

/// For tests that need draws, and not their accuracy.
fn short() -> Sampler<'static> {
    Sampler::new().chains(2).warmup(100).draws(50)
}

const Y: [f64; 4] = [1.0, 4.0, 2.5, 4.5];

/// With the data `y`, the posterior is normal with the variance 1 / (n + 1), and the mean Σy times that.
fn conjugate(m: &mut Model, y: &[f64]) -> Result<(), Error> {
    let mu = m.param("mu", Normal::new(0.0, 1.0)?)?;
    m.observe("y", Normal::new(mu, 1.0)?, y)
}

/// The mean within four standard errors, and the standard deviation within a fifth.
#[track_caller]
fn assert_moments(fit: &Fit, name: &str, mean: f64, sd: f64) {
    let summary = fit.summary();
    let row = summary.iter().find(|row| row.name == name).unwrap();
    assert!(
        (row.mean - mean).abs() < 4.0 * row.mcse
            && row.mcse < 0.1 * sd
            && (row.sd / sd - 1.0).abs() < 0.2,
        "{row:?} should have {mean} and {sd}"
    );
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, Error>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
