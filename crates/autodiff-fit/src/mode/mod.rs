//! The maximum of a posterior, and the normal approximation there.

mod curvature;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use chainrules_core::Error;
use chainrules_linalg::{UpperTriangular, solve};
use distributions::Normal;
use ndarray::Array1;
use rand::RngExt;

use crate::fit::{Fit, Method, Plan, Statistic};
use crate::model::posterior::Posterior;
use crate::optimize::descent::{Descent, MOST_ITERATIONS, Point};
use crate::run::{Gradient, Target, accepted};
use crate::{Model, Sampler};
use curvature::{confirm_top, precision_factor};

/// A draw from the approximation is tried this often, before the model is taken to reject them all.
const TRIES: usize = 1000;

/// Whether the density whose maximum is sought has the log-Jacobian of the constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Jacobian {
    /// The density of the unconstrained coordinates, from which a sampler draws.
    With,
    /// The density of the parameters as they are declared. With flat priors, that is the likelihood.
    Without,
}

impl Sampler<'_> {
    /// A local maximum of the posterior density (the MAP estimate), as a fit with one draw. The search is that of
    /// [`minimize`](crate::optimize::minimize), from the sampler's starting point.
    ///
    /// # Errors
    /// As [`sample`](Self::sample) has, and unless the search converges.
    pub fn mode(
        &self,
        model: impl Fn(&mut Model) -> Result<(), Error> + Sync,
        jacobian: Jacobian,
    ) -> Result<Fit, Error> {
        let posterior = self.posterior(Arc::new(&model))?;
        let (_, top) = self.climb(&posterior, jacobian)?;
        let plan = Plan {
            chains: 1,
            draws: 1,
            ..self.settings.plan(Method::Mode)
        };
        let how = (plan, self.settings.seed, None);
        let fit = Fit::tabulate(how, [Statistic::LogDensity], &mut |_, _, ledger| {
            posterior.record(&top.x.to_vec(), ledger)?;
            Ok([-top.value])
        })?;
        self.written(fit)
    }

    /// Draws from the Laplace approximation: the normal distribution on the unconstrained coordinates that has the curvature of
    /// the density at its [`mode`](Self::mode). There are as many as [`sample`](Self::sample) would make. A draw that the model
    /// rejects is made again.
    ///
    /// # Errors
    /// As `mode` has, and if the density there does not fall in every direction.
    pub fn laplace(
        &self,
        model: impl Fn(&mut Model) -> Result<(), Error> + Sync,
        jacobian: Jacobian,
    ) -> Result<Fit, Error> {
        self.approximate(&self.posterior(Arc::new(&model))?, jacobian)
    }

    fn approximate(&self, posterior: &Posterior, jacobian: Jacobian) -> Result<Fit, Error> {
        let (mut gradient, Point { x: mode, .. }) = self.climb(posterior, jacobian)?;
        let factor = precision_factor(posterior, &mut gradient, &mode)?;
        if jacobian == Jacobian::Without {
            gradient = posterior.gradient(true);
        }
        let (standard, mut slopes) = (Normal::new(0.0, 1.0)?, mode.to_vec());
        let statistics = [Statistic::LogDensity, Statistic::LogApproximation];
        self.independent(Method::Laplace, TRIES, statistics, &mut |ledger| {
            let z = Array1::<f64>::from_shape_simple_fn(mode.len(), || ledger.rng.sample(standard));
            let theta = (&mode + solve(UpperTriangular(factor.t()), &z)?).to_vec();
            let logp = accepted(posterior, &mut gradient, &theta, &mut slopes)?;
            posterior.record(&theta, ledger)?;
            Ok([logp, -0.5 * z.dot(&z)])
        })
    }

    /// The minimum of the negated log density.
    fn climb<'m>(
        &self,
        posterior: &Posterior<'m>,
        jacobian: Jacobian,
    ) -> Result<(Gradient<'m>, Point), Error> {
        let (gradient, start) = self.start(posterior, jacobian == Jacobian::With)?;
        let gradient = RefCell::new(gradient);
        let depth = |x: &Array1<f64>| {
            if self.stop.is_some_and(|flag| flag.load(Relaxed)) {
                return Err(Error::other("the search for a mode was stopped"));
            }
            let mut slopes = x.to_vec();
            let logp = gradient.borrow_mut().at(&x.to_vec(), &mut slopes)?;
            Ok(Point {
                x: x.clone(),
                value: -logp,
                gradient: -Array1::from(slopes),
            })
        };
        let (top, _) = Descent::new(&depth, &start.into(), f64::EPSILON)?.run(MOST_ITERATIONS)?;
        let mut gradient = gradient.into_inner();
        confirm_top(posterior, &mut gradient, &top)?;
        Ok((gradient, top))
    }
}
