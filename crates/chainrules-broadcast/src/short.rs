//! Broadcasts over short vectors, as scalar operations.

use chainrules_core::engine::{Level, Listed, SHORT};
use chainrules_core::num_traits::{One, Zero};
use chainrules_core::{__unrolled as unrolled, At, Real, Vector};

use crate::kernel::Plan;
use crate::linearization::Linearize;

/// Scalars, and short vectors of one length.
pub(crate) struct Short<'a, S: Real, const N: usize> {
    operands: [Listed<'a, S>; N],
    wanted: [bool; N],
    len: usize,
}

impl<'a, S: Real, const N: usize> Short<'a, S, N> {
    /// `None` if the lengths differ, so that one stretches or they do not fit.
    #[inline(always)]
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
    #[inline(always)]
    fn at(&self, index: usize) -> ([S; N], [S::Inner; N]) {
        let (mut x, mut values) = ([S::zero(); N], [S::Inner::zero(); N]);
        unrolled!(i < N => {
            x[i] = self.operands[i].get(index);
            values[i] = S::unseen_value(x[i]);
        });
        (x, values)
    }

    /// `f` of each element, unless all are constant.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn map<P: Plan<N>>(self, f: &impl Linearize<S::Inner, N>) -> Option<At<Vector, S>> {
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
    #[inline(always)]
    #[track_caller]
    pub(crate) fn sum<P: Plan<N>>(self, f: &impl Linearize<S::Inner, N>) -> S {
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
