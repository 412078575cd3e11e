//! Operations on short vectors, as scalar ones. No other file of a rule crate knows that an engine may hold those as lists.

use std::ops::Range;

use chainrules_core::engine::{Engine, Level, List, Listed, SHORT};
use chainrules_core::num_traits::{One, Zero};
use chainrules_core::{__unrolled as unrolled, Argument, At, Container, Real, Vector};
use ndarray::Dimension;

use crate::kernel::Plan;
use crate::linearization::Linearize;

/// Whether a result of form `J` in the scalar `S` could come from short vectors.
pub(crate) const fn may_be_short<J: Container, S: Real>() -> bool {
    S::LISTS && !J::IS_NESTED && matches!(J::Dim::NDIM, Some(1))
}

/// The elements of `x` in `range`, if it is a short vector that has them.
#[inline]
#[track_caller]
pub fn part<A: Argument>(x: &A, range: Range<usize>) -> Option<At<Vector, A::Scalar>> {
    match A::listed::<A::Scalar>(x)? {
        Listed::Recorded(list) if range.start < range.end && range.end <= list.len() => {
            Some(list.part(range))
        }
        _ => None,
    }
}

/// The sum of `x`, if it is a short vector.
#[inline]
#[track_caller]
pub fn sum<A: Argument<Form: Container>>(x: &A) -> Option<A::Scalar> {
    #[inline(never)]
    #[track_caller]
    fn of<S: Real>(x: Listed<S>) -> Option<S> {
        // A closure would lose the caller's line.
        let mut sum = S::zero().widen();
        for i in 0..x.len()? {
            sum += x.get(i).widen();
        }
        Some(S::narrow(sum))
    }
    if const { may_be_short::<A::Form, A::Scalar>() } && A::Scalar::wants_scalars() {
        return of(A::listed::<A::Scalar>(x)?);
    }
    None
}

/// Scalars, and short vectors of one length.
pub struct Short<'a, S: Real, const N: usize> {
    operands: [Listed<'a, S>; N],
    wanted: [bool; N],
    len: usize,
}

impl<'a, S: Real, const N: usize> Short<'a, S, N> {
    /// `None` if the lengths differ, so that one stretches or they do not fit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(operands: [Listed<'a, S>; N]) -> Option<Self> {
        if !S::wants_scalars() {
            return None;
        }
        let (mut len, mut wanted) = (None, [false; N]);
        unrolled!(i < N => {
            if let Some(own) = operands[i].len() && *len.get_or_insert(own) != own {
                return None;
            }
            wanted[i] = match operands[i] {
                Listed::One(x) => !S::unseen_is_lifted(x),
                Listed::Constants(_) => false,
                Listed::Scalars(_) | Listed::Recorded(_) => true,
            };
        });
        Some(Self {
            operands,
            wanted,
            len: len?,
        })
    }

    /// The arguments at `index`, and their values.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at(&self, index: usize) -> ([S; N], [S::Inner; N]) {
        let (mut x, mut values) = ([S::zero(); N], [S::Inner::zero(); N]);
        unrolled!(i < N => {
            x[i] = self.operands[i].get(index);
            values[i] = S::unseen_value(x[i]);
        });
        (x, values)
    }

    /// `f` of each element, unless all are constant.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn map<P: Plan<N>>(&self, f: &impl Linearize<S::Inner, N>) -> Option<At<Vector, S>> {
        let (f, mut results) = (
            f.hoisted::<P>(self.at(0).1, self.wanted),
            [S::zero(); SHORT],
        );
        let results = &mut results[..self.len];
        for (index, result) in results.iter_mut().enumerate() {
            let (x, values) = self.at(index);
            let (y, partials) = f(values);
            *result = S::linearized(y, partials, x);
        }
        S::list(results)
    }

    /// The sum of `f` of each element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn sum<P: Plan<N>>(&self, f: &impl Linearize<S::Inner, N>) -> S {
        let (zero, one, (first, values)) = (S::Inner::zero(), S::Inner::one(), self.at(0));
        let f = f.hoisted::<P>(values, self.wanted);
        // Only the derivative of `chain` counts. The scalars join it once, with their total slopes.
        let (mut chain, mut total, mut slopes) = (S::zero(), zero.widen(), [zero.widen(); N]);
        for index in 0..self.len {
            let (x, values) = self.at(index);
            let (y, partials) = f(values);
            total += y.widen();
            unrolled!(i < N => {
                if P::SCALARS[i] {
                    slopes[i] += partials[i].widen();
                } else {
                    chain = S::linearized(zero, [one, partials[i]], [chain, x[i]]);
                }
            });
        }
        unrolled!(i < N => {
            if P::SCALARS[i] && self.wanted[i] {
                chain = S::linearized(zero, [one, Level::narrow(slopes[i])], [chain, first[i]]);
            }
        });
        S::linearized(Level::narrow(total), [one], [chain])
    }
}
