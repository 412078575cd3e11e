//! An evaluated broadcast's partials, and their products with tangents and cotangents.

use std::array::from_fn;

use chainrules_core::Real;
use chainrules_core::engine::elements::{strong_dot, strong_scale, sum};
use chainrules_core::engine::pool::Buffer;
use chainrules_math::slices::Factor;

use crate::formula::{Formula, Partial};
use crate::kernel::{Pass, Plan};
use crate::shape::add_unstretched;

/// The partial derivative of each output element in one argument.
pub(crate) enum Slope<T: Real> {
    Unwanted,
    Uniform(T),
    /// Equal to the argument at this position, which the pullback therefore keeps.
    Argument(usize),
    Stored(Buffer<T>),
}

/// The arguments of one call, each flat and stretched to `len` unless it is a scalar.
pub(crate) struct Flat<'a, T, const N: usize> {
    pub(crate) len: usize,
    pub(crate) arguments: [&'a [T]; N],
    pub(crate) tracked: [bool; N],
    /// Whether an argument was already flat and of full length.
    pub(crate) as_given: [bool; N],
}

impl<T: Real, const N: usize> Flat<'_, T, N> {
    /// Writes the values, or returns their sum if the plan says so.
    #[inline]
    pub(crate) fn linearize<P: Plan<N>, F: Formula<N>>(
        self,
        formula: F,
        values: &mut [T],
    ) -> (T, [Slope<T>; N]) {
        let mut slopes: [_; N] = from_fn(|i| match formula.partial(i) {
            _ if !self.tracked[i] => Slope::Unwanted,
            _ if P::SUMMED && P::SCALARS[i] => Slope::Uniform(T::zero()),
            Partial::Constant(slope) if !P::SUMMED => Slope::Uniform(T::from_constant(slope)),
            Partial::Argument(j) if !P::SUMMED && P::SCALARS[j] => {
                Slope::Uniform(self.arguments[j][0])
            }
            Partial::Argument(j) if !P::SUMMED && self.as_given[j] => Slope::Argument(j),
            _ => Slope::Stored(Buffer::blank(self.len, T::zero())),
        });
        let wanted = from_fn(|i| {
            if P::SUMMED {
                self.tracked[i]
            } else {
                matches!(slopes[i], Slope::Stored(_))
            }
        });
        let partials = slopes.each_mut().map(|slope| match slope {
            Slope::Stored(buffer) => &mut **buffer,
            _ => &mut [],
        });
        let (total, totals) = Pass {
            len: self.len,
            arguments: self.arguments,
            wanted,
            values,
            partials,
        }
        .run::<P, F>(formula);
        for i in (0..N).filter(|&i| P::SUMMED && P::SCALARS[i] && self.tracked[i]) {
            slopes[i] = Slope::Uniform(totals[i]);
        }
        (total, slopes)
    }
}

impl<T: Real> Slope<T> {
    pub(crate) fn is_argument(&self, position: usize) -> bool {
        matches!(self, Self::Argument(j) if *j == position)
    }

    /// `arguments` has the elements of those that a slope can be equal to.
    #[inline]
    pub(crate) fn factor<'a>(&'a self, arguments: &[&'a [T]]) -> Factor<'a, T> {
        match self {
            Self::Unwanted => Factor::Uniform(T::zero()),
            Self::Uniform(slope) => Factor::Uniform(*slope),
            Self::Argument(j) => Factor::Each(arguments[*j]),
            Self::Stored(slopes) => Factor::Each(slopes),
        }
    }
}

/// Sums x · factor, of shape `from`, back to `shape`. Adds that to `out` if `add`, and otherwise
/// overwrites `out`.
pub(crate) fn unbroadcast_product<T: Real>(
    out: &mut [T],
    add: bool,
    shape: &[usize],
    x: &[T],
    factor: Factor<T>,
    from: &[usize],
) {
    if out.len() == x.len() {
        return strong_scale(out, add, x, factor);
    }
    if let [out] = out {
        let total = match factor {
            Factor::Uniform(factor) => sum(x).strong_mul(factor),
            Factor::Each(factors) => strong_dot(x, factors),
        };
        *out = if add { *out + total } else { total };
        return;
    }
    if !add {
        out.fill(T::zero());
    }
    if matches!(factor, Factor::Uniform(factor) if factor.is_one() && factor.is_constant()) {
        return add_unstretched(out, shape, x, from);
    }
    let mut product = Buffer::blank(x.len(), T::zero());
    strong_scale(&mut product, false, x, factor);
    add_unstretched(out, shape, &product, from);
}
