//! The scalars of an array as one slice, and arithmetic on such slices at any level.

use std::ops::Deref;

use chainrules_math::slices::{self, Factor};
use ndarray::{ArrayView, ArrayViewMut, Dimension};
use num_traits::Zero;

use super::pool::Buffer;
use super::{Level, retype, retype_slice, retype_slice_mut};
use crate::{Container, Differentiable, Real, Sink};

/// Scalars in logical order: borrowed if they are stored that way, and otherwise copied.
pub enum Elements<'a, T: Real> {
    /// The array's own storage.
    Borrowed(&'a [T]),
    /// A copy.
    Copied(Buffer<T>),
}

impl<'a, T: Real> Elements<'a, T> {
    /// The scalars of a container.
    #[inline(always)]
    pub fn of<K: Container>(x: &'a K::Ref<T>) -> Self {
        Self::of_view(K::array(x))
    }

    /// The scalars of a view.
    #[inline(always)]
    pub fn of_view<D: Dimension>(x: ArrayView<'a, T, D>) -> Self {
        x.to_slice().map_or_else(|| Self::copy(x), Self::Borrowed)
    }

    /// A copy of the scalars of a view.
    pub fn copy<D: Dimension>(x: ArrayView<'_, T, D>) -> Self {
        let mut copy = Buffer::blank(x.len(), T::zero());
        ArrayViewMut::from_shape(x.raw_dim(), &mut copy)
            .expect("the lengths are equal")
            .assign(&x);
        Self::Copied(copy)
    }
}

impl<T: Real> Deref for Elements<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(elements) => elements,
            Self::Copied(elements) => elements,
        }
    }
}

/// Σ xᵢ, accumulated in double precision.
pub fn sum<T: Real>(x: &[T]) -> T {
    if const { T::DEPTH == 0 } {
        T::from_constant(slices::sum::<T::Base>(retype_slice(x)))
    } else {
        T::narrow(x.iter().map(|x| x.widen()).sum())
    }
}

/// Σ xᵢ yᵢ, accumulated in double precision. An exact zero wins over infinity and NaN.
pub fn strong_dot<T: Real>(x: &[T], y: &[T]) -> T {
    if const { T::DEPTH == 0 } {
        let dot = slices::dot::<T::Base>(retype_slice(x), retype_slice(y));
        if !dot.is_nan() {
            return T::from_constant(dot);
        }
    }
    T::narrow(
        x.iter()
            .zip(y)
            .map(|(x, y)| x.widen().strong_mul(y.widen()))
            .sum(),
    )
}

/// Sets `out` to x · factor, or adds that if `add`. An exact zero wins over infinity and NaN.
pub fn strong_scale<T: Real>(out: &mut [T], add: bool, x: &[T], factor: Factor<T>) {
    if const { T::DEPTH == 0 } {
        let factor = match factor {
            Factor::Uniform(factor) => Factor::Uniform(retype(factor)),
            Factor::Each(factors) => Factor::Each(retype_slice(factors)),
        };
        slices::strong_scale::<T::Base>(retype_slice_mut(out), add, retype_slice(x), factor);
    } else {
        for (i, (out, x)) in out.iter_mut().zip(x).enumerate() {
            let product = x.strong_mul(factor.get(i));
            *out = if add { *out + product } else { product };
        }
    }
}

/// Lets `write(elements, add)` contribute to a container's cotangent: it must add to `elements` if
/// `add`, and overwrite them all if not.
#[inline(always)]
pub fn write_elements<V: Differentiable<Form: Container>>(
    sink: Sink<V>,
    dim: <V::Form as Container>::Dim,
    write: impl FnOnce(&mut [V::Scalar], bool),
) {
    if sink.is_empty() {
        let mut cotangent = V::Form::blank::<V::Scalar>(dim);
        write(V::Form::elements_mut(&mut cotangent), false);
        sink.add_value(cotangent);
    } else {
        sink.add_with(|total| write(V::Form::elements_mut(total), true));
    }
}

/// Lets `add` add to `out` through zeros in double precision, for when many terms meet in one
/// element.
pub fn add_in_double_precision<T: Real>(out: &mut [T], add: impl FnOnce(&mut [T::Wide])) {
    if super::is::<T, T::Wide>() {
        return add(retype_slice_mut(out));
    }
    let mut sums = Buffer::filled(out.len(), <T as Level>::Wide::zero());
    add(&mut sums);
    out.iter_mut()
        .zip(&*sums)
        .for_each(|(out, &sum)| *out += T::narrow(sum));
}
