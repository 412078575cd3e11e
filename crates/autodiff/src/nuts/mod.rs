//! The No-U-Turn sampler of nuts-rs, on a model's gradient. It needs the feature `nuts`.
//!
//! ```
//! use autodiff::prelude::*;
//!
//! let y = array![4.1, 5.3, 4.6, 6.2, 4.8];
//! let draws = Nuts::new(2).sample(|theta| {
//!     let mut p = Unconstrained::new(theta);
//!     let (mu, sigma) = (p.real(), p.positive());
//!     report("mu", mu);
//!     Ok(Normal::new(0.0, 2.0)?.logpdf(sigma) + Normal::new(mu, sigma)?.loglikelihood(&y) + p.log_jacobian())
//! })?;
//!
//! let mu = &draws.summary()[0];
//! assert!((mu.mean - 5.0).abs() < 0.1 && mu.r_hat < 1.01);
//! # Ok::<(), Error>(())
//! ```

mod chain;
mod diagnostics;
mod draws;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use ndarray::Array1;

use crate::{Error, Var};
use chain::Shared;
pub use draws::{Draws, Summary};

/// The settings of a run.
#[derive(Clone, Copy)]
#[must_use = "settings do nothing until `sample` is called"]
pub struct Nuts<'a> {
    dim: usize,
    chains: usize,
    warmup: usize,
    draws: usize,
    seed: u64,
    target_accept: f64,
    compile: bool,
    progress: Option<&'a (dyn Fn(usize, usize) + Sync)>,
}

impl<'a> Nuts<'a> {
    /// For a model of `dim` unconstrained coordinates: 4 chains of 1,000 draws, each after 1,000
    /// iterations of warm-up.
    pub fn new(dim: usize) -> Self {
        Self {
            dim,
            chains: 4,
            warmup: 1000,
            draws: 1000,
            seed: 0,
            target_accept: 0.8,
            compile: false,
            progress: None,
        }
    }

    /// The number of chains. Each runs on a thread of its own.
    pub fn chains(self, chains: usize) -> Self {
        Self { chains, ..self }
    }

    /// The iterations per chain that tune the step size and the metric, and are not kept.
    pub fn warmup(self, warmup: usize) -> Self {
        Self { warmup, ..self }
    }

    /// The draws to keep per chain.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The same seed gives the same draws on the same machine. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The mean acceptance probability that warm-up aims for, 0.8 by default. A higher one takes
    /// smaller steps, with fewer divergences.
    pub fn target_accept(self, target_accept: f64) -> Self {
        Self {
            target_accept,
            ..self
        }
    }

    /// Whether the gradient comes from a [`Compiled`](crate::compile::Compiled) program, which the chains share. By default
    /// it comes from the tape. The model must then be a pure function of its argument.
    #[cfg(feature = "compile")]
    pub fn compile(self, compile: bool) -> Self {
        Self { compile, ..self }
    }

    /// Calls `progress(done, total)` after each iteration, from the chains' threads.
    pub fn progress(self, progress: &'a (dyn Fn(usize, usize) + Sync)) -> Self {
        Self {
            progress: Some(progress),
            ..self
        }
    }

    /// Draws from the density whose logarithm `model` returns.
    ///
    /// The draws hold what the model passes to [`report`](crate::measures::report). If it reports
    /// nothing they hold the parameters that it reads from an `Unconstrained`, and failing that the
    /// coordinates. A point whose error [is a rejection](Error::is_rejection), or with a density or gradient that is
    /// not finite, counts as a divergence.
    ///
    /// # Errors
    /// If a setting is invalid, no starting point is found, or the model fails in any other way.
    ///
    /// # Panics
    /// If the model does.
    pub fn sample(
        &self,
        model: impl Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error> + Sync,
    ) -> Result<Draws, Error> {
        self.validate()?;
        let shared = Shared {
            settings: self,
            model: &model,
            done: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
        };
        let gradient = chain::prepare(&shared);
        let chains: Vec<_> = std::thread::scope(|scope| {
            let (shared, gradient) = (&shared, &gradient);
            let threads: Vec<_> = (0..self.chains)
                .map(|index| scope.spawn(move || chain::run(shared, gradient.clone(), index)))
                .collect();
            threads
                .into_iter()
                .map(|thread| {
                    thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
                .collect()
        });
        Draws::from_chains(chains.into_iter().collect::<Result<_, _>>()?)
    }

    fn validate(&self) -> Result<(), Error> {
        let invalid = |parameter, value, requirement| {
            Err(Error::InvalidParameter {
                function: "Nuts",
                parameter,
                value,
                requirement,
            })
        };
        for (name, count) in [
            ("dim", self.dim),
            ("chains", self.chains),
            ("warmup", self.warmup),
            ("draws", self.draws),
        ] {
            if count == 0 {
                return invalid(name, 0.0, "at least 1");
            }
        }
        if !(self.target_accept > 0.0 && self.target_accept < 1.0) {
            return invalid("target_accept", self.target_accept, "between 0 and 1");
        }
        Ok(())
    }
}

impl fmt::Debug for Nuts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (f.debug_struct("Nuts")
            .field("dim", &self.dim)
            .field("chains", &self.chains))
        .field("warmup", &self.warmup)
        .field("draws", &self.draws)
        .field("seed", &self.seed)
        .field("target_accept", &self.target_accept)
        .field("compile", &self.compile)
        .finish_non_exhaustive()
    }
}
