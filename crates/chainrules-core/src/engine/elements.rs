//! The scalars of an array as one slice, and arithmetic on such slices at any level.

use std::ops::Deref;

use chainrules_math::slices::{self, Factor};
use ndarray::{ArrayRef, ArrayView, ArrayView2, Axis, Dimension, Ix1};
use num_traits::Zero;

use super::pool::Buffer;
use super::{Level, borrow, retype, retype_slice, retype_slice_mut};
use crate::{Differentiable, Form, Real, Sink};

/// Scalars in logical order: borrowed if they are stored that way, and otherwise copied.
#[non_exhaustive]
pub enum Elements<'a, T: Real> {
    #[doc(hidden)]
    Borrowed(&'a [T]),
    #[doc(hidden)]
    Copied(Buffer<T>),
}

impl<'a, T: Real> Elements<'a, T> {
    /// The scalars of a value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of<K: Form>(x: &'a K::Of<T>) -> Self {
        K::elements(borrow::<K, T>(x))
    }

    /// The scalars of a view.
    #[inline]
    pub fn of_view<D: Dimension>(x: ArrayView<'a, T, D>) -> Self {
        match x.to_slice() {
            Some(elements) => Self::Borrowed(elements),
            None => Self::Copied(gathered(x)),
        }
    }

    /// The scalars in storage of their own.
    #[inline]
    pub fn into_vec(self) -> Vec<T> {
        match self {
            Self::Borrowed(elements) => Buffer::copied(elements).into_vec(),
            Self::Copied(elements) => elements.into_vec(),
        }
    }
}

/// The scalars of a view that is not in standard layout. Every rank comes down to one loop over a matrix, since
/// ndarray's iterators are costly to compile.
#[inline(never)]
fn gathered<T: Real, D: Dimension>(x: ArrayView<T, D>) -> Buffer<T> {
    #[inline(never)]
    fn of_matrix<T: Real>(out: &mut [T], x: ArrayView2<T>) {
        let (rows, columns) = x.dim();
        for i in 0..rows {
            let row = &mut out[i * columns..][..columns];
            for j in 0..columns {
                row[j] = x[(i, j)];
            }
        }
    }
    const RANK: &str = "the rank was just matched";
    let mut out = Buffer::blank(x.len(), T::zero());
    if const { matches!(D::NDIM, Some(1)) } {
        let vector = x.into_dimensionality::<Ix1>().expect(RANK);
        of_matrix(&mut out, vector.insert_axis(Axis(0)));
    } else if const { matches!(D::NDIM, Some(2)) } {
        of_matrix(&mut out, x.into_dimensionality().expect(RANK));
    } else {
        x.iter().enumerate().for_each(|(i, &x)| out[i] = x);
    }
    out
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

/// Up to this length a sum is done before a kernel could be chosen for it.
const SHORT: usize = 8;

/// Σ xᵢ, accumulated in double precision.
#[inline(never)]
pub fn sum<T: Real>(x: &[T]) -> T {
    if const { T::DEPTH == 0 } && x.len() > SHORT {
        T::from_constant(slices::sum::<T::Base>(retype_slice(x)))
    } else {
        T::narrow(x.iter().fold(T::Wide::zero(), |sum, x| sum + x.widen()))
    }
}

/// Σ xᵢ yᵢ, accumulated in double precision. An exact zero wins over infinity and NaN.
#[inline(never)]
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
#[inline(never)]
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

/// Lets `write(elements, add)` contribute to the scalars of a cotangent: it must add to `elements` if
/// `add`, and overwrite them all if not. The order is logical. It is not called for a constant argument.
#[inline]
pub fn write_elements<V: Differentiable>(
    sink: Sink<V>,
    write: impl FnOnce(&mut [V::Scalar], bool),
) {
    if const { V::Form::IS_NESTED } {
        let Some(like) = sink.like() else { return };
        let mut flat = Buffer::blank(V::Form::len::<V::Scalar>(like), V::Scalar::zero());
        write(&mut flat, false);
        sink.add_value(in_shape_of::<V::Form, V::Scalar>(like, &flat));
    } else if let Some((total, add)) = sink.into_total() {
        write(V::Form::elements_mut(total), add);
    }
}

/// [`write_elements`] in pieces, with no copy for a nested value.
#[inline]
pub fn write_runs<V: Differentiable>(sink: Sink<V>, mut write: impl FnMut(&mut [V::Scalar], bool)) {
    if let Some((total, add)) = sink.into_total() {
        V::Form::runs_mut(total, &mut |run: &mut [V::Scalar]| write(run, add));
    }
}

/// Copies the scalars of `x` to `out`, which has room for just those.
#[inline]
pub fn write_flat<K: Form, T: Real>(mut out: &mut [T], x: &K::Ref<T>) {
    K::runs(x, &mut |run: &[T]| match (
        out.split_off_mut(..run.len())
            .expect("the counts are equal"),
        run,
    ) {
        ([out], [x]) => *out = *x,
        (out, run) => out.copy_from_slice(run),
    });
}

/// `scalars` in the shape of `like`.
///
/// # Panics
/// If they are too few.
pub fn in_shape_of<K: Form, T: Real>(like: &K::Ref<T>, scalars: &[T]) -> K::Of<T> {
    let mut value = K::blank_like::<T>(like);
    read_flat::<K, T>(&mut value, scalars);
    value
}

/// The inverse of [`write_flat`].
pub fn read_flat<K: Form, T: Real>(x: &mut K::Of<T>, mut scalars: &[T]) {
    K::runs_mut(x, &mut |run: &mut [T]| {
        run.copy_from_slice(
            scalars
                .split_off(..run.len())
                .expect("the counts are equal"),
        )
    });
}

/// Sets `out` to `x`, or adds that if `add`.
#[inline(never)]
pub fn write_slice<T: Real>(out: &mut [T], add: bool, x: &[T]) {
    match add {
        true => out.iter_mut().zip(x).for_each(|(out, &x)| *out += x),
        false => out.copy_from_slice(x),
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

/// Adds `x` to `out`, which has its shape. Either may have any layout.
#[inline(never)]
pub fn add_into<T: Real, D: Dimension>(out: &mut ArrayRef<T, D>, x: &ArrayRef<T, D>) {
    let x = &*Elements::of_view(x.view());
    match out.as_slice_mut() {
        Some(out) => write_slice(out, true, x),
        None => out.iter_mut().enumerate().for_each(|(i, out)| *out += x[i]),
    }
}
