//! Measures whose mass is scaled.

use std::f64::consts::LN_2;

use chainrules_core::*;
use rand::Rng;
use rand::distr::Distribution;

use crate::probability::{Position, Probability};
use crate::requirement::BELOW_INFINITY;
use crate::{Mass, Measure, Transportable, lift};

/// `base`, with its mass multiplied by exp(`ln_weight`). Draws and transports ignore the weight.
///
/// # Errors
/// If `ln_weight` is +∞ or NaN.
#[track_caller]
pub fn weighted<W, M: Measure, S: Real>(ln_weight: W, base: M) -> Result<Weighted<M, S>, Error>
where
    W: Argument<Form = Point, Scalar: Promote<M::Scalar, Output = S>>,
{
    BELOW_INFINITY.check("weighted", "ln_weight", &ln_weight)?;
    Ok(Weighted {
        ln_weight: lift::<S, W>(&ln_weight),
        base,
    })
}

/// The measure from [`weighted`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weighted<M, S> {
    pub(crate) ln_weight: S,
    pub(crate) base: M,
}

impl<M: Measure, T: Real> Measure for Weighted<M, T> {
    type Scalar = T;
    type Variate = M::Variate;
    type Base = M;

    fn base_measure(&self) -> M {
        self.base.clone()
    }

    fn link<S: Real>(&self, _: &Of<M::Variate, S>) -> S {
        lift::<S, T>(&self.ln_weight)
    }

    fn contains<S: Real>(&self, x: &Of<M::Variate, S>) -> bool {
        self.base.contains::<S>(x)
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        self.base
            .mass_at()
            .times(Mass::Ln(lift::<S, T>(&self.ln_weight)))
    }
}

impl<M: Transportable, T: Real> Transportable for Weighted<M, T> {
    fn origins(&self) -> usize {
        1 + self.base.origins()
    }

    fn positions<S: Real>(
        &self,
        x: &Of<M::Variate, S>,
        out: &mut Vec<Position<S>>,
    ) -> Result<(), Error> {
        self.base.positions::<S>(x, out)
    }

    fn variate_at<S: Real>(&self, positions: &[Position<S>]) -> Result<Of<M::Variate, S>, Error> {
        self.base.variate_at::<S>(positions)
    }
}

impl<X, M: Distribution<X>, T> Distribution<X> for Weighted<M, T> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> X {
        self.base.sample(rng)
    }
}

/// A continuous measure that is symmetric about 0, folded onto x ≥ 0. The symmetry is not checked.
pub fn half<M: Measure<Variate = Point>>(symmetric: M) -> Half<M> {
    Half(symmetric)
}

/// The measure from [`half`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Half<M>(pub(crate) M);

impl<M: Measure<Variate = Point>> Measure for Half<M> {
    type Scalar = M::Scalar;
    type Variate = Point;
    type Base = Weighted<M::Base, M::Scalar>;

    fn base_measure(&self) -> Self::Base {
        Weighted {
            ln_weight: Real::from_constant(LN_2),
            base: self.0.base_measure(),
        }
    }

    fn link<S: Real>(&self, x: &S) -> S {
        self.0.link(x)
    }

    fn contains<S: Real>(&self, x: &S) -> bool {
        *x >= S::zero() && self.0.contains(x)
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        self.0.mass_at()
    }
}

impl<M: Transportable<Variate = Point>> Transportable for Half<M> {
    fn origins(&self) -> usize {
        1 + self.0.origins()
    }

    fn positions<S: Real>(&self, x: &S, out: &mut Vec<Position<S>>) -> Result<(), Error> {
        self.0.positions(x, out)?;
        if let Some(last) = out.last_mut() {
            *last = Probability::from_ln_upper(last.ln_upper() + LN_2);
        }
        Ok(())
    }

    fn variate_at<S: Real>(&self, positions: &[Position<S>]) -> Result<S, Error> {
        self.0
            .variate_at::<S>(&[Probability::from_ln_upper(positions[0].ln_upper() - LN_2)])
    }
}

impl<M: Distribution<f64>> Distribution<f64> for Half<M> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.0.sample(rng).abs()
    }
}
