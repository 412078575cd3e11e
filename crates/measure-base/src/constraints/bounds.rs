//! Bounds on each element.

use std::marker::PhantomData;

use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::*;
use ndarray::{Dimension, IntoDimension};

use super::open;
use crate::Transform;
use crate::requirement::{
    ABOVE_MINUS_INFINITY, BELOW_INFINITY, FINITE, NOT_NEGATIVE, POSITIVE, Requirement,
};

/// `shape`, if bounds of the shape `own` broadcast to it.
pub(super) fn widened<D: Dimension>(
    function: &'static str,
    own: &[usize],
    shape: D,
) -> Result<D, Error> {
    let mut pairs = own.iter().rev().zip(shape.slice().iter().rev());
    match own.len() <= shape.ndim() && pairs.all(|(own, len)| own == len || *own == 1) {
        true => Ok(shape),
        false => Err(Error::shape_mismatch(function, own, shape.slice())),
    }
}

/// The shape of a bound, and whether it is finite. If not, it must meet `otherwise`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
fn checked<A: Argument<Form: Container>>(
    function: &'static str,
    parameter: &'static str,
    bound: &A,
    otherwise: Requirement,
) -> Result<(<A::Form as Arranged>::Dim, bool), Error> {
    match FINITE.dim_if_met(bound) {
        Ok(dim) => Ok((dim, true)),
        Err(_) => Ok((otherwise.check(function, parameter, bound)?, false)),
    }
}

/// Declares a bound on one side, at the distance eᵘ. `$ends` are the lower and the upper bound.
macro_rules! one_sided {
    ($($(#[$doc:meta])* $Bound:ident: $sign:tt, $requirement:ident, |$bound:ident, $infinity:ident| $ends:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $Bound<A, K: Arranged = Point> {
            bound: A,
            dim: K::Dim,
            is_finite: bool,
        }

        impl<A: Argument<Form: Container>> $Bound<A, A::Form> {
            /// The constraint on values in the shape of `bound`, a scalar or an array that may be tracked.
            ///
            /// # Errors
            /// If the bound is NaN, or the infinity that leaves no room.
            #[inline]
            #[track_caller]
            pub fn new(bound: A) -> Result<Self, Error> {
                let (dim, is_finite) = checked(stringify!($Bound), "bound", &bound, $requirement)?;
                Ok(Self { bound, dim, is_finite })
            }
        }

        impl<A, K: Arranged> $Bound<A, K> {
            /// The same constraint on arrays of this shape.
            ///
            /// # Errors
            /// If the bound does not broadcast to it.
            pub fn each<E: IntoDimension<Dim: 'static>>(self, shape: E) -> Result<$Bound<A, Dense<E::Dim>>, Error> {
                Ok($Bound { dim: widened(stringify!($Bound), self.dim.slice(), shape.into_dimension())?, bound: self.bound, is_finite: self.is_finite })
            }
        }

        impl<A: Argument<Form: Container> + Clone, K: Container + Clone> Transform for $Bound<A, K> {
            type Scalar = A::Scalar;
            type Input = K;
            type Output = K;

            fn shapes(&self) -> (Shape, Shape) {
                (self.dim.slice().into(), self.dim.slice().into())
            }

            #[inline]
            fn forward<S: Real>(&self, u: At<K, S>) -> Result<(At<K, S>, S), Error> {
                if !self.is_finite {
                    let ($bound, $infinity) = (&self.bound, <S::Base as num_traits::Float>::infinity());
                    let (lower, upper) = $ends;
                    return Ok(open::forward::<K, S>(lower, upper, &u));
                }
                let x = (&self.bound, &u).broadcast_as::<K, S, _>(|(bound, u)| bound $sign u.exp());
                Ok((x, (&u,).broadcast_sum_as::<K, S, _>(|(u,)| u)))
            }

            fn backward<S: Real>(&self, x: At<K, S>) -> Result<At<K, S>, Error> {
                if !self.is_finite {
                    let ($bound, $infinity) = (&self.bound, <S::Base as num_traits::Float>::infinity());
                    let (lower, upper) = $ends;
                    return open::backward::<K, S>(stringify!($Bound), lower, upper, &x);
                }
                let distance = (&self.bound, &x).broadcast_as::<K, S, _>(|(bound, x)| (x - bound) * (0.0 $sign 1.0));
                NOT_NEGATIVE.inside(stringify!($Bound), &distance)?;
                Ok((&distance,).broadcast_as::<K, S, _>(|(distance,)| distance.ln()))
            }
        }
    )*};
}

one_sided! {
    /// Values above a bound: bound + eᵘ. A bound of −∞ is none, and leaves u as it is.
    Lower: +, BELOW_INFINITY, |bound, infinity| (bound, &infinity);
    /// Values below a bound: bound − eᵘ. A bound of ∞ is none, and leaves u as it is.
    Upper: -, ABOVE_MINUS_INFINITY, |bound, infinity| (&-infinity, bound);
}

/// Values between two bounds: lower + (upper − lower) · logistic(u). An infinite bound is none, and leaves the map of
/// [`Lower`] or [`Upper`], or u itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval<L, U, K: Arranged, S> {
    lower: L,
    upper: U,
    dim: K::Dim,
    is_finite: bool,
    scalar: PhantomData<S>,
}

impl<L, U, K: Container, S: Real> Interval<L, U, K, S>
where
    L: Argument<
            Form: Container + Join<U::Form, Output = K>,
            Scalar: Promote<U::Scalar, Output = S>,
        >,
    U: Argument<Form: Container>,
{
    /// The constraint on values in the shape of the bounds, scalars or arrays that may be tracked.
    ///
    /// # Errors
    /// Unless the bounds broadcast together, and `lower < upper`.
    #[inline]
    #[track_caller]
    pub fn new(lower: L, upper: U) -> Result<Self, Error> {
        let below = checked("Interval", "lower", &lower, BELOW_INFINITY)?;
        let above = checked("Interval", "upper", &upper, ABOVE_MINUS_INFINITY)?;
        let shapes = [below.0.slice(), above.0.slice()];
        check_shapes("Interval", &shapes)?;
        let width = (&lower, &upper).broadcast_as::<K, S, _>(|(lower, upper)| {
            (lower.eq(f64::NEG_INFINITY) | upper.eq(f64::INFINITY)).select(1.0, upper - lower)
        });
        POSITIVE.check("Interval", "upper − lower", &width)?;
        Ok(Self {
            lower,
            upper,
            dim: join_axes("Interval", &shapes),
            is_finite: below.1 && above.1,
            scalar: PhantomData,
        })
    }
}

impl<L, U, K: Arranged, S> Interval<L, U, K, S> {
    /// The same constraint on arrays of this shape.
    ///
    /// # Errors
    /// If the bounds do not broadcast to it.
    pub fn each<E: IntoDimension<Dim: 'static>>(
        self,
        shape: E,
    ) -> Result<Interval<L, U, Dense<E::Dim>, S>, Error> {
        Ok(Interval {
            dim: widened("Interval", self.dim.slice(), shape.into_dimension())?,
            lower: self.lower,
            upper: self.upper,
            is_finite: self.is_finite,
            scalar: PhantomData,
        })
    }
}

impl<L, U, K: Container + Clone, T: Real> Transform for Interval<L, U, K, T>
where
    L: Argument<Form: Container> + Clone,
    U: Argument<Form: Container> + Clone,
{
    type Scalar = T;
    type Input = K;
    type Output = K;

    fn shapes(&self) -> (Shape, Shape) {
        (self.dim.slice().into(), self.dim.slice().into())
    }

    #[inline]
    fn forward<S: Real>(&self, u: At<K, S>) -> Result<(At<K, S>, S), Error> {
        if !self.is_finite {
            return Ok(open::forward::<K, S>(&self.lower, &self.upper, &u));
        }
        let operands = (&self.lower, &self.upper, &u);
        // From the nearer bound, so that the distance to it keeps its digits.
        let x = operands.broadcast_as::<K, S, _>(|(lower, upper, u)| {
            let side = u.gt(0.0).select(-1.0, 1.0);
            u.gt(0.0).select(upper, lower) + (upper - lower) * side * (side * u).logistic()
        });
        let log_jacobian = operands.broadcast_sum_as::<K, S, _>(|(lower, upper, u)| {
            (upper - lower).ln() - (u.softplus() + (-u).softplus())
        });
        Ok((x, log_jacobian))
    }

    fn backward<S: Real>(&self, x: At<K, S>) -> Result<At<K, S>, Error> {
        if !self.is_finite {
            return open::backward::<K, S>("Interval", &self.lower, &self.upper, &x);
        }
        let operands = (&self.lower, &self.upper, &x);
        let below = operands.broadcast_as::<K, S, _>(|(lower, _, x)| x - lower);
        let above = operands.broadcast_as::<K, S, _>(|(_, upper, x)| upper - x);
        NOT_NEGATIVE
            .inside("Interval", &below)
            .and(NOT_NEGATIVE.inside("Interval", &above))?;
        Ok((&below, &above).broadcast_as::<K, S, _>(|(below, above)| below.ln() - above.ln()))
    }
}
