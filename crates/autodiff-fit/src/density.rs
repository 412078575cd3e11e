//! A model for another sampler.

use std::fmt;
use std::sync::Arc;

use chainrules_core::Error;
use ndarray::{ArrayRef3, s};
use rand::{SeedableRng, rngs::StdRng};

use crate::fit::{Fit, Method, Plan, Statistic};
use crate::model::posterior::Posterior;
use crate::run::{Gradient, Target, starting_point};
use crate::{Model, Sampler};

/// The log density of a [`Model`] on its unconstrained coordinates, log-Jacobian included, with its gradient. It comes from
/// [`Sampler::density`]. A clone shares the compiled program, so give each thread its own.
#[derive(Clone)]
pub struct Density<'a> {
    posterior: Posterior<'a>,
    gradient: Gradient<'a>,
    dim: usize,
}

impl Sampler<'_> {
    /// The model as a plain density, for another sampler. Its starting points follow these settings.
    ///
    /// # Errors
    /// If a setting is invalid, no starting point is found, or the model has an error that is not a rejection.
    pub fn density<'m>(
        &self,
        model: impl Fn(&mut Model) -> Result<(), Error> + Send + Sync + 'm,
    ) -> Result<Density<'m>, Error> {
        let posterior = self.posterior(Arc::new(model))?;
        let (gradient, theta) = self.start(&posterior, true)?;
        Ok(Density {
            posterior,
            gradient,
            dim: theta.len(),
        })
    }
}

impl Density<'_> {
    /// The number of coordinates. They come in the order of the model's statements.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// A random point at which the density and its gradient are finite.
    ///
    /// # Errors
    /// If none is found.
    pub fn starting_point(&mut self, seed: u64) -> Result<Vec<f64>, Error> {
        let mut rng = StdRng::seed_from_u64(seed);
        starting_point(&self.posterior, &mut self.gradient, &mut rng)
    }

    /// Writes the gradient at `theta` into `out`, and returns the log density, which is −∞ outside the support.
    ///
    /// # Errors
    /// That of the model. If it [is a rejection](Error::is_rejection), reject the point and go on.
    ///
    /// # Panics
    /// If `theta` or `out` does not have an element for each coordinate.
    #[inline]
    #[track_caller]
    pub fn try_gradient_into(&mut self, theta: &[f64], out: &mut [f64]) -> Result<f64, Error> {
        assert!(
            theta.len() == self.dim,
            "the model has {} coordinates, but `theta` has {}",
            self.dim,
            theta.len()
        );
        self.gradient.at(theta, out)
    }

    /// The fit that has these draws of the coordinates, by chain, draw and coordinate. `seed` is for generated quantities.
    ///
    /// # Errors
    /// That of the model at any draw, and if the last axis is not as long as [`dim`](Self::dim).
    pub fn fit(&mut self, draws: &ArrayRef3<f64>, seed: u64) -> Result<Fit, Error> {
        let (chains, len, dim) = draws.dim();
        if dim != self.dim {
            return Err(Error::shape_mismatch(
                "Density::fit",
                draws.shape(),
                &[chains, len, self.dim][..],
            ));
        }
        let plan = Plan {
            method: Method::Sample,
            chains,
            draws: len,
            thin: 1,
            max_depth: None,
        };
        let mut slopes = vec![0.0; dim];
        let how = (plan, seed, None);
        Fit::tabulate(how, [Statistic::LogDensity], &mut |chain, draw, ledger| {
            let theta = draws.slice(s![chain, draw, ..]).to_vec();
            self.posterior.record(&theta, ledger)?;
            Ok([self.gradient.at(&theta, &mut slopes)?])
        })
    }

    /// Whether a program gives the gradient.
    #[cfg(feature = "compile")]
    pub fn is_compiled(&self) -> bool {
        self.gradient.program().is_compiled()
    }

    /// What runs how, or what keeps the model on the tape.
    #[cfg(feature = "compile")]
    pub fn plan(&self) -> autodiff_compile::Plan {
        self.gradient.program().plan()
    }
}

impl fmt::Debug for Density<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Density")
            .field("dim", &self.dim)
            .finish_non_exhaustive()
    }
}
