//! Bounds on each element.

use std::marker::PhantomData;

use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::*;
use ndarray::{Dimension, IntoDimension};

use crate::Transform;
use crate::requirement::{FINITE, NOT_NEGATIVE, POSITIVE};

/// Checks that the distances of a value from a bound are not negative.
fn require_inside(
    function: &'static str,
    distances: &impl Argument<Form: Container>,
) -> Result<(), Error> {
    super::require_inside(
        NOT_NEGATIVE.check(function, "", distances).is_ok(),
        function,
    )
}

/// `shape`, if bounds of the shape `own` broadcast to it.
fn widened<D: Dimension>(function: &'static str, own: &[usize], shape: D) -> Result<D, Error> {
    let mut pairs = own.iter().rev().zip(shape.slice().iter().rev());
    match own.len() <= shape.ndim() && pairs.all(|(own, len)| own == len || *own == 1) {
        true => Ok(shape),
        false => Err(Error::shape_mismatch(function, own, shape.slice())),
    }
}

/// Declares a bound on one side, at the distance eᵘ.
macro_rules! one_sided {
    ($($(#[$doc:meta])* $Bound:ident: $sign:tt;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $Bound<A, K: Arranged = Point> {
            bound: A,
            dim: K::Dim,
        }

        impl<A: Argument<Form: Container>> $Bound<A, A::Form> {
            /// The constraint on values in the shape of `bound`, a scalar or an array that may be tracked.
            ///
            /// # Errors
            /// If the bound is not finite.
            #[inline]
            #[track_caller]
            pub fn new(bound: A) -> Result<Self, Error> {
                Ok(Self { dim: FINITE.check(stringify!($Bound), "bound", &bound)?, bound })
            }
        }

        impl<A, K: Arranged> $Bound<A, K> {
            /// The same constraint on arrays of this shape.
            ///
            /// # Errors
            /// If the bound does not broadcast to it.
            pub fn each<E: IntoDimension<Dim: 'static>>(self, shape: E) -> Result<$Bound<A, Dense<E::Dim>>, Error> {
                Ok($Bound { dim: widened(stringify!($Bound), self.dim.slice(), shape.into_dimension())?, bound: self.bound })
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
                let x = (&self.bound, &u).broadcast_as::<K, S, _>(|(bound, u)| bound $sign u.exp());
                Ok((x, (&u,).broadcast_sum_as::<K, S, _>(|(u,)| u)))
            }

            fn backward<S: Real>(&self, x: At<K, S>) -> Result<At<K, S>, Error> {
                let distance = (&self.bound, &x).broadcast_as::<K, S, _>(|(bound, x)| (x - bound) * (0.0 $sign 1.0));
                require_inside(stringify!($Bound), &distance)?;
                Ok((&distance,).broadcast_as::<K, S, _>(|(distance,)| distance.ln()))
            }
        }
    )*};
}

one_sided! {
    /// Values above a bound: bound + eᵘ.
    Lower: +;
    /// Values below a bound: bound − eᵘ.
    Upper: -;
}

/// Values between two bounds: lower + (upper − lower) · logistic(u).
#[derive(Clone, Debug, PartialEq)]
pub struct Interval<L, U, K: Arranged, S> {
    lower: L,
    upper: U,
    dim: K::Dim,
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
    /// Unless the bounds are finite and broadcast together, and `lower < upper`.
    #[inline]
    #[track_caller]
    pub fn new(lower: L, upper: U) -> Result<Self, Error> {
        let dims = (
            FINITE.check("Interval", "lower", &lower)?,
            FINITE.check("Interval", "upper", &upper)?,
        );
        let shapes = [dims.0.slice(), dims.1.slice()];
        check_shapes("Interval", &shapes)?;
        let width = (&lower, &upper).broadcast_as::<K, S, _>(|(lower, upper)| upper - lower);
        POSITIVE.check("Interval", "upper − lower", &width)?;
        Ok(Self {
            lower,
            upper,
            dim: join_axes("Interval", &shapes),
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
        let Self {
            lower,
            upper,
            dim,
            scalar,
        } = self;
        Ok(Interval {
            lower,
            upper,
            dim: widened("Interval", dim.slice(), shape.into_dimension())?,
            scalar,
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
        let operands = (&self.lower, &self.upper, &u);
        // From the nearer bound, so that the distance to it keeps its digits.
        let x = operands.broadcast_as::<K, S, _>(|(lower, upper, u)| {
            let side = u.gt(0.0).select(-1.0, 1.0);
            u.gt(0.0).select(upper, lower) + (upper - lower) * side * (side * u).logistic()
        });
        Ok((
            x,
            operands.broadcast_sum_as::<K, S, _>(|(lower, upper, u)| {
                (upper - lower).ln() - (u.softplus() + (-u).softplus())
            }),
        ))
    }

    fn backward<S: Real>(&self, x: At<K, S>) -> Result<At<K, S>, Error> {
        let operands = (&self.lower, &self.upper, &x);
        let below = operands.broadcast_as::<K, S, _>(|(lower, _, x)| x - lower);
        let above = operands.broadcast_as::<K, S, _>(|(_, upper, x)| upper - x);
        require_inside("Interval", &below).and(require_inside("Interval", &above))?;
        Ok((&below, &above).broadcast_as::<K, S, _>(|(below, above)| below.ln() - above.ln()))
    }
}
