//! Coordinates on another scale than their values.

use std::marker::PhantomData;

use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::*;
use ndarray::{Dimension, IntoDimension};

use super::bounds::widened;
use crate::Transform;
use crate::requirement::{FINITE, NOT_NAN, require_each};
use crate::variates::plain_if;

/// Any real values: offset + multiplier · u. With a group's mean and scale, that gives its members the non-centred form.
#[derive(Clone, Debug, PartialEq)]
pub struct OffsetMultiplier<A, B, K: Arranged, S> {
    offset: A,
    multiplier: B,
    dim: K::Dim,
    scalar: PhantomData<S>,
}

impl<A, B, K: Container, S: Real> OffsetMultiplier<A, B, K, S>
where
    A: Argument<
            Form: Container + Join<B::Form, Output = K>,
            Scalar: Promote<B::Scalar, Output = S>,
        >,
    B: Argument<Form: Container>,
{
    /// The map onto values in the shape of the parameters, scalars or arrays that may be tracked.
    ///
    /// # Errors
    /// Unless they are finite and broadcast together, and the multiplier is not 0.
    #[track_caller]
    pub fn new(offset: A, multiplier: B) -> Result<Self, Error> {
        const NAME: &str = "OffsetMultiplier";
        let of_offset = FINITE.check(NAME, "offset", &offset)?;
        let of_multiplier = FINITE.check(NAME, "multiplier", &multiplier)?;
        let shapes = [of_offset.slice(), of_multiplier.slice()];
        check_shapes(NAME, &shapes)?;
        let values = tangent::flatten(&plain_if(&multiplier, 1, |x| x[0] != 0.0));
        let words = [NAME, "multiplier", "other than 0"];
        require_each(words, (&values, shapes[1]), |x| x != 0.0)?;
        Ok(Self {
            offset,
            multiplier,
            dim: join_axes(NAME, &shapes),
            scalar: PhantomData,
        })
    }
}

impl<A, B, K: Arranged, S> OffsetMultiplier<A, B, K, S> {
    /// The same map onto arrays of this shape.
    ///
    /// # Errors
    /// If the parameters do not broadcast to it.
    pub fn each<E: IntoDimension<Dim: 'static>>(
        self,
        shape: E,
    ) -> Result<OffsetMultiplier<A, B, Dense<E::Dim>, S>, Error> {
        Ok(OffsetMultiplier {
            dim: widened("OffsetMultiplier", self.dim.slice(), shape.into_dimension())?,
            offset: self.offset,
            multiplier: self.multiplier,
            scalar: PhantomData,
        })
    }
}

impl<A, B, K: Container + Clone, T: Real> Transform for OffsetMultiplier<A, B, K, T>
where
    A: Argument<Form: Container> + Clone,
    B: Argument<Form: Container> + Clone,
{
    type Scalar = T;
    type Input = K;
    type Output = K;

    fn shapes(&self) -> (Shape, Shape) {
        (self.dim.slice().into(), self.dim.slice().into())
    }

    fn forward<S: Real>(&self, u: At<K, S>) -> Result<(At<K, S>, S), Error> {
        let x = (&self.offset, &self.multiplier, &u)
            .broadcast_as::<K, S, _>(|(offset, multiplier, u)| offset + multiplier * u);
        let once = (&self.multiplier,)
            .broadcast_sum_as::<B::Form, S, _>(|(multiplier,)| multiplier.abs().ln());
        let repeats = self.dim.size() / toolkit::len_of(&self.multiplier).max(1);
        Ok((x, once * S::from_constant(repeats as f64)))
    }

    fn backward<S: Real>(&self, x: At<K, S>) -> Result<At<K, S>, Error> {
        let u = (&self.offset, &self.multiplier, &x)
            .broadcast_as::<K, S, _>(|(offset, multiplier, x)| (x - offset) / multiplier);
        NOT_NAN.inside("OffsetMultiplier", &u)?;
        Ok(u)
    }
}
