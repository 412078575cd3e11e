//! Maps that carry one measure onto another.

use std::marker::PhantomData;

use chainrules_core::engine::assembled;
use chainrules_core::*;
use ndarray::Ix1;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::probability::{Position, Probability};
use crate::requirement::require_inside;
use crate::{Composed, Measure, Product, Transform, check_dof, power};

/// A measure whose variates are a known function of independent uniform numbers, one per degree of freedom.
///
/// To give a measure of your own a transport, write it as the [`pushfwd`](crate::pushfwd) of one that has.
pub trait Transportable: Measure {
    /// See [`origin_depth`](crate::origin_depth).
    #[doc(hidden)]
    fn origins(&self) -> usize;

    /// Appends those numbers for `x`, which is in the support.
    #[doc(hidden)]
    fn positions<S: Real>(
        &self,
        x: &Of<Self::Variate, S>,
        out: &mut Vec<Position<S>>,
    ) -> Result<(), Error>;

    /// The inverse of `positions`.
    #[doc(hidden)]
    fn variate_at<S: Real>(&self, positions: &[Position<S>])
    -> Result<Of<Self::Variate, S>, Error>;

    /// A draw that is differentiable in the parameters: fresh noise, transported onto this measure.
    ///
    /// # Errors
    /// If the measure is discrete, or a transform in it fails.
    fn rsample<R: Rng + ?Sized>(
        &self,
        rng: &mut R,
    ) -> Result<At<Self::Variate, Self::Scalar>, Error> {
        let dof = self.dof().ok_or(Error::IncompatibleMeasures {
            function: "rsample",
            reason: "a draw from a discrete measure has no derivative",
        })?;
        let noise = |_| Probability::from_normal(Real::from_constant(rng.sample(StandardNormal)));
        let x = self.variate_at::<Self::Scalar>(&Vec::from_iter((0..dof).map(noise)))?;
        Ok(assembled::<Self::Variate, Self::Scalar>(x))
    }
}

/// The variate of a marginal, from its share at the front of `positions`.
pub(crate) fn next_variate<M: Transportable, S: Real>(
    marginal: &M,
    positions: &mut &[Position<S>],
) -> Result<Of<M::Variate, S>, Error> {
    let share = marginal.dof().and_then(|dof| positions.split_off(..dof));
    marginal.variate_at::<S>(share.expect("the degrees of freedom were counted"))
}

/// The map under which a variate of `from` follows `to`. Weights are ignored, so both count as normalised.
///
/// Between scalar measures it is increasing. It goes through the nearer tail, so it keeps its digits far out
/// in both.
///
/// # Errors
/// If their degrees of freedom differ, or one is discrete.
pub fn transport_to<N, M, S>(to: N, from: M) -> Result<Transport<N, M, S>, Error>
where
    N: Transportable<Scalar: Promote<M::Scalar, Output = S>>,
    M: Transportable,
{
    check_dof(&to, &from)?;
    Ok(Transport {
        to,
        from,
        scalar: PhantomData,
    })
}

/// [`transport_to`] a vector of as many copies of `standard` as `from` has degrees of freedom.
///
/// # Errors
/// If one of them is discrete.
pub fn transport_to_power<N, M, S>(
    standard: N,
    from: M,
) -> Result<Transport<Product<N, Ix1>, M, S>, Error>
where
    N: Transportable<Variate = Point, Scalar: Promote<M::Scalar, Output = S>>,
    M: Transportable,
{
    transport_to(power(standard, from.dof().unwrap_or(1)), from)
}

/// The map from [`transport_to`]. [`Transform`] has its methods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transport<N, M, S> {
    to: N,
    from: M,
    scalar: PhantomData<S>,
}

impl<N: Transportable, M: Transportable, T: Real> Transport<N, M, T> {
    /// The transport in the other direction.
    pub fn inverse(&self) -> Transport<M, N, T> {
        Transport {
            to: self.from.clone(),
            from: self.to.clone(),
            scalar: PhantomData,
        }
    }

    /// This transport, and then `next`.
    ///
    /// # Errors
    /// Unless `next` starts from the measure that this one leads to.
    pub fn then<L: Transportable, U: Real, S>(
        &self,
        next: Transport<L, N, U>,
    ) -> Result<Composed<Self, Transport<L, N, U>, S>, Error>
    where
        N: PartialEq,
        T: Promote<U, Output = S>,
    {
        match self.to == next.from {
            true => Transform::then(self, next),
            false => Err(Error::IncompatibleMeasures {
                function: "then",
                reason: "the second transport does not start from the measure that the first leads to",
            }),
        }
    }
}

fn carry<N: Transportable, M: Transportable, S: Real>(
    to: &N,
    from: &M,
    x: &Of<M::Variate, S>,
) -> Result<Of<N::Variate, S>, Error> {
    require_inside(from.contains::<S>(x), "transport_to")?;
    let mut positions = Vec::new();
    from.positions::<S>(x, &mut positions)?;
    to.variate_at::<S>(&positions)
}

fn normalized_log_density<M: Measure, S: Real>(measure: &M, x: &Of<M::Variate, S>) -> S {
    measure.log_density::<S>(x) - measure.mass_at().ln().unwrap_or(S::nan())
}

impl<N: Transportable, M: Transportable, T: Real> Transform for Transport<N, M, T> {
    type Scalar = T;
    type Input = M::Variate;
    type Output = N::Variate;

    fn shapes(&self) -> (Shape, Shape) {
        (self.from.shape(), self.to.shape())
    }

    fn forward<S: Real>(&self, x: At<M::Variate, S>) -> Result<(At<N::Variate, S>, S), Error> {
        let x = S::unpack::<M::Variate>(x);
        let y = carry::<N, M, S>(&self.to, &self.from, &x)?;
        let before = normalized_log_density::<M, S>(&self.from, &x);
        let after = normalized_log_density::<N, S>(&self.to, &y);
        let are_empty = before == S::neg_infinity() && after == S::neg_infinity();
        let y = assembled::<N::Variate, S>(y);
        Ok((y, if are_empty { S::zero() } else { before - after }))
    }

    fn backward<S: Real>(&self, y: At<N::Variate, S>) -> Result<At<M::Variate, S>, Error> {
        carry::<M, N, S>(&self.from, &self.to, &S::unpack::<N::Variate>(y))
            .map(assembled::<M::Variate, S>)
    }

    fn image<S: Real>(&self, x: At<M::Variate, S>) -> Result<At<N::Variate, S>, Error> {
        carry::<N, M, S>(&self.to, &self.from, &S::unpack::<M::Variate>(x))
            .map(assembled::<N::Variate, S>)
    }
}
