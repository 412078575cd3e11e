//! What a fast rule of arrays is made of. The project's own rules use the same.
//!
//! | To | Use |
//! | --- | --- |
//! | read an array of any layout as one slice | [`elements`] |
//! | make a result without a call to the allocator | [`blank`], [`copy`], [`map`], [`into_array`], [`in_shape_of`] |
//! | keep numbers for a pullback, likewise | [`Buffer`], [`Pooled`] |
//! | write a cotangent in place | [`write_elements`], [`write_slice`], [`add_into`] |
//! | add many terms without losing digits in `f32` | [`sum`], [`strong_dot`], [`add_in_double_precision`] |
//! | refuse a result that is too large, with a panic and not an abort | [`checked_size`], [`allocatable`] |
//! | hand plain floats to a kernel or a library | [`is_plain`], [`floats`], [`floats_mut`] |
//! | state the reverse and the forward rule together | [`both_modes!`](crate::both_modes) |
//!
//! Storage comes from the thread's *pool* of spare buffers. A tape hands back the results and the cotangents that it
//! holds, so a repeated gradient uses the same memory again.
//!
//! A rule over `T: Real` also has `x.widen()`, which gives the `T::Wide` with `f64` at its bottom and keeps every derivative,
//! `T::narrow(wide)`, which rounds back, and [`x.plain()`](Plain), which gives the `f64` with no derivative.

use ndarray::{Array, ArrayRef, Dimension};

pub use crate::engine::elements::{
    Elements, add_in_double_precision, add_into, in_shape_of, strong_dot, sum, write_elements,
    write_slice,
};
pub use crate::engine::pool::{Buffer, Pooled, allocatable, blank, checked_size, into_array};
pub use crate::rule::argument::{dim_of, len_of};
pub use crate::rule::convert::into_scalars;
pub use crate::rule::unit;
pub use crate::scalar::rule::linearize;
#[doc(inline)]
pub use chainrules_math::special::Plain;

use crate::engine::{is, retype_slice, retype_slice_mut};
use crate::{Dense, Form, Real};

/// How many levels of derivatives a `T` carries: 0 for `f64`, 1 for `Dual<f64>` or `Var<f64>`, and so on.
pub const fn order<T: Real>() -> usize {
    T::DEPTH
}

/// Whether `T` is `f32` or `f64`. A rule gets those for its value and its first derivatives.
///
/// Ask in a `const` block, so that the other branch is not compiled.
pub const fn is_plain<T: Real>() -> bool {
    T::DEPTH == 0
}

/// `x` as the plain floats that it holds.
///
/// # Panics
/// Unless `T` [`is_plain`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn floats<T: Real>(x: &[T]) -> &[T::Base] {
    retype_slice(x)
}

/// [`floats`], for writing.
///
/// # Panics
/// Unless `T` [`is_plain`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn floats_mut<T: Real>(x: &mut [T]) -> &mut [T::Base] {
    retype_slice_mut(x)
}

/// `x` itself if its scalars are of the type `U`, as a library for `f64` alone needs them.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn scalars_as<U: Real, T: Real>(x: &[T]) -> Option<&[U]> {
    is::<T, U>().then(|| retype_slice(x))
}

/// [`scalars_as`], for writing.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn scalars_as_mut<U: Real, T: Real>(x: &mut [T]) -> Option<&mut [U]> {
    is::<T, U>().then(|| retype_slice_mut(x))
}

/// The elements of `x` in logical order. They are copied only if they are stored in another.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn elements<T: Real, D: Dimension>(x: &ArrayRef<T, D>) -> Elements<'_, T> {
    Elements::of_view(x.view())
}

/// The elements of `x` in logical order, after they have been moved into that order if need be.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn elements_mut<T: Real, D: Dimension + 'static>(x: &mut Array<T, D>) -> &mut [T] {
    Dense::elements_mut(x)
}

/// A copy of `x` in standard layout, with storage from the pool.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn copy<T: Real, D: Dimension + 'static>(x: &ArrayRef<T, D>) -> Array<T, D> {
    Dense::copy::<T>(x)
}

/// `f` of each element in logical order, with storage from the pool.
#[inline]
pub fn map<T: Real, U: Real, D: Dimension + 'static>(
    x: &ArrayRef<T, D>,
    mut f: impl FnMut(T) -> U,
) -> Array<U, D> {
    Dense::map(x, &mut f)
}
