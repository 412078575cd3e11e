//! Short vectors, taken one scalar at a time.
//!
//! Recording an array operation costs as much as a dozen scalar ones. So a tape keeps a short vector as a list of
//! tracked scalars, until a rule needs it whole.

use std::convert::Infallible;
use std::ops::Range;

use ndarray::{ArrayRef, Dimension};

use super::{Level, retype_slice};
use crate::{At, Real, Vector};

/// The greatest length of a list.
pub const SHORT: usize = 16;

/// A vector that the engine `S` holds as a list.
#[allow(clippy::len_without_is_empty, reason = "no list is empty")]
pub trait List<S: Real>: Copy {
    /// The number of scalars.
    fn len(self) -> usize;

    /// The scalar at `index`, which is in bounds.
    fn get(self, index: usize) -> S;

    /// The scalars in `range`, which is in bounds and not empty.
    fn part(self, range: Range<usize>) -> At<Vector, S>;
}

impl<S: Real> List<S> for Infallible {
    fn len(self) -> usize {
        match self {}
    }

    fn get(self, _: usize) -> S {
        match self {}
    }

    fn part(self, _: Range<usize>) -> At<Vector, S> {
        match self {}
    }
}

/// A scalar or a short vector, as an operand of the engine `S`.
#[derive(Clone, Copy)]
pub enum Listed<'a, S: Real> {
    /// A scalar, which stands for every element.
    One(S),
    /// Plain floats.
    Constants(&'a [S::Base]),
    /// The engine's scalars, in the caller's storage.
    Scalars(&'a [S]),
    /// The engine's own list.
    Recorded(S::List<'a>),
}

#[allow(clippy::len_without_is_empty, reason = "no list is empty")]
impl<'a, S: Real> Listed<'a, S> {
    /// `None` unless `x` is short.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of_slice<T: Real>(x: &'a [T]) -> Option<Self> {
        if !(1..=SHORT).contains(&x.len()) {
            None
        } else if const { T::DEPTH == 0 } {
            Some(Self::Constants(retype_slice(x)))
        } else if const { T::DEPTH == <S as Level>::DEPTH } {
            Some(Self::Scalars(retype_slice(x)))
        } else {
            None
        }
    }

    /// `None` unless `x` is a short contiguous vector.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of_array<T: Real, D: Dimension>(x: &'a ArrayRef<T, D>) -> Option<Self> {
        if const { matches!(D::NDIM, Some(1)) } {
            Self::of_slice(x.as_slice()?)
        } else {
            None
        }
    }

    /// The same, where `U` is known to be `S`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn retype<U: Real>(self) -> Listed<'a, U> {
        type Convert<S, U> = for<'a> fn(Listed<'a, S>) -> Listed<'a, U>;
        super::retype::<Convert<S, S>, Convert<S, U>>(|listed| listed)(self)
    }

    #[inline]
    pub(crate) fn is_within(self, len: usize, low: f64, high: f64) -> bool {
        (0..len).all(|i| (low..=high).contains(&self.get(i).plain()))
    }

    /// The length, which a scalar does not have.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn len(self) -> Option<usize> {
        match self {
            Self::One(_) => None,
            Self::Constants(x) => Some(x.len()),
            Self::Scalars(x) => Some(x.len()),
            Self::Recorded(x) => Some(x.len()),
        }
    }

    /// The scalar at `index`, which is in bounds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn get(self, index: usize) -> S {
        match self {
            Self::One(x) => x,
            Self::Constants(x) => S::from_constant(x[index].into()),
            Self::Scalars(x) => x[index],
            Self::Recorded(x) => x.get(index),
        }
    }
}
