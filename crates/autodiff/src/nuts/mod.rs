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
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::ScopedJoinHandle;

use chainrules_core::engine::pool::has_room;
use ndarray::Array1;

use crate::{Error, Var};
use chain::Shared;
pub use draws::{Draws, Summary};

/// Each takes a thread, and a process seldom gets more.
const MOST_CHAINS: usize = 1 << 15;

/// nuts-rs keeps at least this many vectors for a chain.
const VECTORS_PER_CHAIN: usize = 32;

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

    /// The number of chains, up to 32,768. Each runs on a thread of its own.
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
    /// If a setting is invalid or needs more memory than there is, no starting point is found, the density is flat without end
    /// in a coordinate, or the model fails in any other way.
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
        let run = |index, gradient| chain::run(&shared, gradient, index);
        // The search for a NaN sees its own thread only.
        if autodiff_tape::engine::is_searching() {
            return Draws::from_chains(
                (0..self.chains)
                    .map(|index| run(index, gradient.clone()))
                    .collect::<Result<_, _>>()?,
            );
        }
        let chains: Vec<_> = std::thread::scope(|scope| {
            let start = |index| {
                let gradient = gradient.clone();
                let thread =
                    std::thread::Builder::new().spawn_scoped(scope, move || run(index, gradient));
                thread.inspect_err(|_| shared.stopped.store(true, Ordering::Relaxed))
            };
            let threads = Vec::from_iter((0..self.chains).map(start));
            let finish = |thread: std::io::Result<ScopedJoinHandle<_>>| match thread {
                Ok(thread) => thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(error) => Err(Error::other(format!(
                    "Nuts: there is no thread for a chain: {error}"
                ))),
            };
            threads.into_iter().map(finish).collect()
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
        if self.chains > MOST_CHAINS {
            return invalid("chains", self.chains as f64, "at most 32768");
        }
        for (name, count, vectors) in [
            ("dim", self.dim, VECTORS_PER_CHAIN),
            ("draws", self.draws, 1),
        ] {
            if !has_room::<f64>(count.saturating_mul(vectors * self.chains)) {
                return invalid(name, count as f64, "small enough for the memory");
            }
        }
        if self
            .warmup
            .checked_add(self.draws)
            .and_then(|each| each.checked_mul(self.chains))
            .is_none()
        {
            return invalid("warmup", self.warmup as f64, "small enough to count");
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
