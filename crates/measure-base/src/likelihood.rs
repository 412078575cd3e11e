//! Kernels, which map a parameter to a measure.

use std::fmt;
use std::marker::PhantomData;

use chainrules_core::*;
use rand::Rng;
use rand::distr::Distribution;

use crate::Measure;
use crate::density::{as_argument, debug};
use crate::measure::{relative, variate};

/// The density of `data`, as a function of the parameter that `kernel` takes.
///
/// The closure takes its parameter at the scalar in which densities are computed, such as a `Var<f64>`.
///
/// ```
/// use measure_base::*;
///
/// let scaled = likelihood(|ln_weight: f64| weighted(ln_weight, StdExponential), 2.0);
/// assert_eq!(scaled.log_value(0.5)?, -1.5);
/// assert_eq!(posterior(StdUniform, scaled).logdensityof(0.5), -1.5);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
pub fn likelihood<P, F, M, X>(kernel: F, data: X) -> Likelihood<F, P, X>
where
    P: Argument,
    F: Fn(P) -> Result<M, Error>,
    M: Measure<Scalar: Promote<P::Scalar, Output = P::Scalar>>,
    X: Argument<Form = M::Variate, Scalar: Promote<P::Scalar, Output = P::Scalar>>,
{
    Likelihood {
        kernel,
        data,
        parameter: PhantomData,
    }
}

/// The function from [`likelihood`].
#[derive(Clone, Copy)]
pub struct Likelihood<F, P, X> {
    kernel: F,
    data: X,
    parameter: PhantomData<fn(P)>,
}

impl<P: Argument, F: Fn(P) -> Result<M, Error>, M: Measure, X: Argument<Form = M::Variate>>
    Likelihood<F, P, X>
{
    /// The log likelihood at `theta`.
    ///
    /// # Errors
    /// That of the kernel.
    ///
    /// # Panics
    /// If the data does not have the shape of the kernel's variates.
    #[track_caller]
    pub fn log_value(&self, theta: P) -> Result<P::Scalar, Error> {
        let (measure, data) = self.at(theta)?;
        Ok(measure.log_density::<P::Scalar>(&data))
    }

    /// The log likelihood ratio of `theta` to `other`.
    ///
    /// # Errors
    /// As [`log_value`](Self::log_value) and [`logdensity_rel`](Measure::logdensity_rel), whose panics it shares too.
    #[track_caller]
    pub fn log_ratio(&self, theta: P, other: P) -> Result<P::Scalar, Error> {
        let ((measure, data), (other, _)) = (self.at(theta)?, self.at(other)?);
        relative::<M, M, P::Scalar>(&measure, &other, &data)
    }

    #[track_caller]
    fn at(&self, theta: P) -> Result<(M, Of<M::Variate, P::Scalar>), Error> {
        let measure = (self.kernel)(theta)?;
        let data = variate::<X, P::Scalar>("likelihood", &measure, &self.data);
        Ok((measure, data))
    }
}

/// The measure whose density against `prior` is `likelihood`. It is not normalised.
///
/// A parameter at which the kernel gives a [rejection](Error::is_rejection) is outside the support. Any other
/// error of the kernel makes the density panic.
pub fn posterior<F, P, X, M>(
    prior: M,
    likelihood: Likelihood<F, P, X>,
) -> Posterior<Likelihood<F, P, X>, M>
where
    P: Argument<Form = M::Variate>,
    M: Measure<Scalar: Promote<P::Scalar, Output = P::Scalar>>,
{
    Posterior { prior, likelihood }
}

/// The measure from [`posterior`].
#[derive(Clone, Copy)]
pub struct Posterior<L, M> {
    prior: M,
    likelihood: L,
}

fn unless_rejected<T>(result: Result<T, Error>) -> Option<T> {
    result
        .inspect_err(|error| assert!(error.is_rejection(), "posterior: {error}"))
        .ok()
}

impl<F, P, X, M, N> Measure for Posterior<Likelihood<F, P, X>, M>
where
    P: Argument<Form = M::Variate> + Clone + 'static,
    F: Fn(P) -> Result<N, Error> + Clone,
    X: Argument<Form = N::Variate> + Clone,
    M: Measure,
    N: Measure,
{
    type Scalar = P::Scalar;
    type Variate = M::Variate;
    type Base = M;

    fn base_measure(&self) -> M {
        self.prior.clone()
    }

    fn link<S: Real>(&self, theta: &Of<M::Variate, S>) -> S {
        unless_rejected(self.likelihood.log_value(as_argument::<P, S>(theta)))
            .map_or(S::neg_infinity(), |y| crate::lift::<S, _>(&y))
    }

    fn contains<S: Real>(&self, theta: &Of<M::Variate, S>) -> bool {
        self.prior.contains::<S>(theta)
            && unless_rejected(self.likelihood.at(as_argument::<P, S>(theta)))
                .is_some_and(|(measure, data)| measure.contains::<P::Scalar>(&data))
    }
}

/// The distribution of a draw from `kernel` at a draw from `first`. It has samples, and no density.
pub fn bind<M: Distribution<X>, F: Fn(X) -> N, X, N>(first: M, kernel: F) -> Bind<F, X, M> {
    Bind {
        first,
        kernel,
        intermediate: PhantomData,
    }
}

/// The distribution from [`bind`].
#[derive(Clone, Copy)]
pub struct Bind<F, X, M> {
    first: M,
    kernel: F,
    intermediate: PhantomData<fn(X)>,
}

impl<M: Distribution<X>, F: Fn(X) -> N, N: Distribution<Y>, X, Y> Distribution<Y>
    for Bind<F, X, M>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Y {
        (self.kernel)(self.first.sample(rng)).sample(rng)
    }
}

debug!(Likelihood<F, P; X>.data);
debug!(Posterior<L; M>.prior);
debug!(Bind<F, X; M>.first);
