//! Running chains, for a model of either style.

mod chain;
mod gradient;
mod settings;
mod start;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::ScopedJoinHandle;

use autodiff_tape::engine::{IS_IN_STEP, is_searching};
use chainrules_core::Error;
use rand::rngs::StdRng;

use crate::fault::Fault;
use crate::fit::{Fit, Method, Statistic};
use crate::ledger::Ledger;
pub(crate) use gradient::Gradient;
pub use settings::Metric;
pub(crate) use settings::{Settings, require};
pub(crate) use start::{starting_point, until_accepted};

/// What a run needs of a model, beside its gradient.
pub(crate) trait Target: Sync {
    /// A point from which a chain might start.
    fn candidate(&self, rng: &mut StdRng) -> Result<Vec<f64>, Error>;

    /// Runs the model at a draw, into the recorder of `ledger`.
    fn record(&self, theta: &[f64], ledger: &mut Ledger) -> Result<(), Error>;

    /// Why `theta` has no density, if the model can say more than its error does.
    fn explain(&self, _theta: &[f64]) -> Option<Fault> {
        None
    }

    /// The parameter and the element that a coordinate belongs to.
    fn owner(&self, _theta: &[f64], _coordinate: usize) -> Option<[String; 2]> {
        None
    }

    fn coordinate(&self, theta: &[f64], i: usize) -> [String; 2] {
        let unnamed = || ["a coordinate".into(), format!("coordinate {i}")];
        self.owner(theta, i).unwrap_or_else(unnamed)
    }

    /// What to add when no starting point is found.
    fn advice(&self) -> &'static str {
        ""
    }
}

/// The log density, if it and its gradient are finite. Otherwise the error is a [`Fault`], or one that ends the run.
#[inline]
pub(crate) fn accepted(
    target: &dyn Target,
    gradient: &mut Gradient,
    theta: &[f64],
    slopes: &mut [f64],
) -> Result<f64, Error> {
    let outcome = gradient.at(theta, slopes);
    let and_finite = |all: bool, slope: &f64| all & slope.is_finite();
    match outcome {
        Ok(logp) if slopes.iter().fold(logp.is_finite(), and_finite) => Ok(logp),
        outcome => {
            Err(diagnose(target, outcome, theta, slopes).map_or_else(|error| error, Error::from))
        }
    }
}

#[cold]
fn diagnose(
    target: &dyn Target,
    outcome: Result<f64, Error>,
    theta: &[f64],
    slopes: &[f64],
) -> Result<Fault, Error> {
    let fault = match (outcome, slopes.iter().position(|slope| !slope.is_finite())) {
        (Err(error), _) => Fault::of(error, None)?,
        (Ok(logp), Some(i)) if logp.is_finite() => {
            let [parameter, element] = target.coordinate(theta, i);
            return Ok(Fault {
                reason: format!("the slope in {parameter} is not finite"),
                detail: format!("the slope in {element} is not finite, but {:?}", slopes[i]),
            });
        }
        (Ok(_), _) => Fault::new("the log density is not finite"),
    };
    Ok(target.explain(theta).unwrap_or(fault))
}

pub(crate) struct Run<'a> {
    pub(crate) settings: Settings,
    pub(crate) target: &'a dyn Target,
    /// Called by a chain, with its number, after each iteration.
    pub(crate) progress: &'a (dyn Fn(usize) + Sync),
    pub(crate) stop: Option<&'a AtomicBool>,
    /// One for each chain, or none.
    pub(crate) files: &'a [PathBuf],
}

impl Run<'_> {
    /// Each chain starts with a clone of `gradient`.
    pub(crate) fn sample(&self, gradient: &Gradient) -> Result<Fit, Error> {
        let has_failed = AtomicBool::new(false);
        let ledgers = self.in_threads(&has_failed, gradient, |index, gradient| {
            /// Ends the other chains, also after a panic.
            struct StopOthers<'a>(&'a AtomicBool);
            impl Drop for StopOthers<'_> {
                fn drop(&mut self) {
                    self.0.store(true, Relaxed);
                }
            }
            let unless_finished = StopOthers(&has_failed);
            let is_over =
                || has_failed.load(Relaxed) || self.stop.is_some_and(|flag| flag.load(Relaxed));
            let ledger = chain::sample(self, gradient, index, &is_over)?;
            std::mem::forget(unless_finished);
            Ok(ledger)
        })?;
        let plan = self.settings.plan(Method::Sample);
        Fit::from_ledgers(plan, &Statistic::OF_NUTS, ledgers)
    }

    fn in_threads<'g>(
        &self,
        has_failed: &AtomicBool,
        gradient: &Gradient<'g>,
        chain: impl Fn(usize, Gradient<'g>) -> Result<Ledger, Error> + Sync,
    ) -> Result<Vec<Ledger>, Error> {
        let indices = 0..self.settings.chains;
        // The search for a NaN sees its own thread only.
        if is_searching() || IS_IN_STEP.load(Relaxed) {
            return indices.map(|i| chain(i, gradient.clone())).collect();
        }
        let (chain, stack_size) = (&chain, stack_size());
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let start = |index| {
                let (gradient, builder) = (gradient.clone(), std::thread::Builder::new());
                let thread = builder
                    .stack_size(stack_size)
                    .spawn_scoped(scope, move || chain(index, gradient));
                thread.inspect_err(|_| has_failed.store(true, Relaxed))
            };
            let finish = |thread: std::io::Result<ScopedJoinHandle<_>>| match thread {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(error) => Err(Error::other(format!(
                    "there is no thread for a chain: {error}"
                ))),
            };
            let threads = Vec::from_iter(indices.map(start));
            threads.into_iter().map(finish).collect()
        });
        outcomes.into_iter().collect()
    }
}

/// That of the main thread, so that a model that runs there can be sampled, and no less than a thread has by default.
fn stack_size() -> usize {
    let asked = std::env::var("RUST_MIN_STACK").ok();
    let default = asked
        .and_then(|bytes| bytes.parse().ok())
        .unwrap_or(2 << 20);
    #[cfg(unix)]
    if let Ok(limit) = rlimit::Resource::STACK.get_soft() {
        // The limit may be infinite.
        return default.max(limit.min(1 << 30) as usize);
    }
    default
}
