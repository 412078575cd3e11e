//! The No-U-Turn sampler of nuts-rs, on a log density that is written by hand. It needs the feature `nuts`. A
//! [`Model`](crate::Model) keeps its own books, and its [`Sampler`](crate::Sampler) has more settings.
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

mod draws;

use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use autodiff_tape::{Var, try_evaluate};
use chainrules_core::Error;
use chainrules_core::engine::pool::has_room;
use measure_base::engine::has_unread_jacobian;
use measure_base::{Quantity, observe, report};
use ndarray::Array1;
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[doc(inline)]
pub use crate::fit::Summary;
use crate::ledger::Ledger;
use crate::record::{Role, Site};
use crate::run::{Gradient, Run, Settings, Target, require, starting_point};
pub use draws::Draws;

/// nuts-rs keeps at least this many vectors for a chain.
const VECTORS_PER_CHAIN: usize = 32;

/// The settings of a run.
#[derive(Clone, Copy)]
#[must_use = "settings do nothing until `sample` is called"]
pub struct Nuts<'a> {
    dim: usize,
    settings: Settings,
    compile: bool,
    progress: Option<&'a (dyn Fn(usize, usize) + Sync)>,
}

impl<'a> Nuts<'a> {
    /// For a model of `dim` unconstrained coordinates: 4 chains of 1,000 draws, each after 1,000
    /// iterations of warm-up.
    pub fn new(dim: usize) -> Self {
        Self {
            dim,
            settings: Settings {
                target_accept: 0.8,
                scales_by_slopes: true,
                ..Settings::default()
            },
            compile: false,
            progress: None,
        }
    }

    /// The number of chains, up to 32,768. Each runs on a thread of its own.
    pub fn chains(mut self, chains: usize) -> Self {
        self.settings.chains = chains;
        self
    }

    /// The iterations per chain that tune the step size and the metric, and are not kept.
    pub fn warmup(mut self, warmup: usize) -> Self {
        self.settings.warmup = warmup;
        self
    }

    /// The draws to keep per chain.
    pub fn draws(mut self, draws: usize) -> Self {
        self.settings.draws = draws;
        self
    }

    /// The same seed gives the same draws on the same machine. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// The mean acceptance probability that warm-up aims for, 0.8 by default. A higher one takes
    /// smaller steps, with fewer divergences.
    pub fn target_accept(mut self, target_accept: f64) -> Self {
        self.settings.target_accept = target_accept;
        self
    }

    /// Whether the gradient comes from a [`Compiled`](autodiff_compile::Compiled) program, which the chains share. By default
    /// it comes from the tape. The model must then be a pure function of its argument.
    #[cfg(feature = "compile")]
    pub fn compile(self, compile: bool) -> Self {
        Self { compile, ..self }
    }

    /// Calls `progress(done, total)` after each iteration, from the chains' threads.
    pub fn progress(mut self, progress: &'a (dyn Fn(usize, usize) + Sync)) -> Self {
        self.progress = Some(progress);
        self
    }

    /// Draws from the density whose logarithm `model` returns.
    ///
    /// The draws hold what the model passes to [`report`]. If it reports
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
        self.run(&HandWritten {
            model: &model,
            dim: self.dim,
        })
    }

    fn run(&self, target: &HandWritten) -> Result<Draws, Error> {
        let (dim, settings) = (("dim", self.dim), self.settings);
        require("Nuts", dim, self.dim > 0, "at least 1")?;
        settings.validate("Nuts")?;
        let vectors = VECTORS_PER_CHAIN * settings.chains;
        let has_memory = has_room::<f64>(self.dim.saturating_mul(vectors));
        require("Nuts", dim, has_memory, "small enough for the memory")?;

        let mut gradient = Gradient::new(target.model, self.compile);
        if self.compile {
            // It is compiled here, so that the draws do not depend on which thread is first. The chains report a failure.
            let mut rng = StdRng::seed_from_u64(settings.seed);
            _ = starting_point(target, &mut gradient, &mut rng);
        }
        let (done, total) = (AtomicUsize::new(0), settings.chains * settings.iterations());
        let progress = |_| {
            if let Some(progress) = self.progress {
                progress(done.fetch_add(1, Relaxed) + 1, total);
            }
        };
        let run = Run {
            settings,
            target,
            progress: &progress,
            stop: None,
            files: &[],
        };
        run.sample(&gradient).map(Draws::new)
    }
}

struct HandWritten<'a> {
    model: &'a (dyn Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error> + Sync),
    dim: usize,
}

impl Target for HandWritten<'_> {
    /// Uniform on (−2, 2) in each coordinate, as in Stan.
    fn candidate(&self, rng: &mut StdRng) -> Result<Vec<f64>, Error> {
        Ok((0..self.dim).map(|_| rng.random_range(-2.0..2.0)).collect())
    }

    fn record(&self, theta: &[f64], ledger: &mut Ledger) -> Result<(), Error> {
        let (is_unread, mut quantities) =
            observe(|| try_evaluate(self.model, theta).map(|_| has_unread_jacobian()));
        ledger.caveats.has_unread_jacobian |= is_unread?;
        if quantities.is_empty() {
            quantities = observe(|| report("theta", theta)).1;
        }
        ledger.recorder.begin();
        for Quantity { name, value, .. } in &quantities {
            let site = Site {
                name,
                shape: value.shape(),
                location: Location::caller(),
            };
            ledger
                .recorder
                .push(site, Role::Reported, value.iter().copied());
        }
        ledger.recorder.finish()
    }
}

impl fmt::Debug for Nuts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Nuts")
            .field("dim", &self.dim)
            .field("chains", &self.settings.chains)
            .field("warmup", &self.settings.warmup)
            .field("draws", &self.settings.draws)
            .field("seed", &self.settings.seed)
            .field("target_accept", &self.settings.target_accept)
            .field("compile", &self.compile)
            .finish_non_exhaustive()
    }
}
