//! Vector-space operations on any differentiable value, whatever its nesting.
//!
//! Scalars are always visited in logical order: fields and members in turn, and arrays row by row.

pub(crate) mod kinds;
pub(crate) mod project;

use std::cell::Cell;

use num_traits::Zero;

use crate::engine::{Level, Update, borrow, require_host};
use crate::{Cotangent, Differentiable, Error, Form, Of, Real, Shape, Sink, Tangent};

/// The shape of `x`.
pub fn shape<V: Differentiable>(x: &V) -> Shape {
    V::Form::shape(&*x.hold())
}

/// The number of scalars in `x`.
#[inline]
pub fn len<V: Differentiable>(x: &V) -> usize {
    V::Form::len::<V::Scalar>(&*x.hold())
}

/// `f` of each scalar of `x`, in the shape of `x`.
#[inline]
pub fn map<V: Differentiable, U: Real>(x: &V, mut f: impl FnMut(V::Scalar) -> U) -> Of<V::Form, U> {
    V::Form::map(&*x.hold(), &mut f)
}

/// Zeros in the shape of `x`.
#[inline]
pub fn zero<V: Differentiable>(x: &V) -> Tangent<V> {
    V::Form::zeros_like::<V::Scalar>(&x.hold())
}

/// The scalars of `x`.
pub fn flatten<V: Differentiable>(x: &V) -> Vec<V::Scalar> {
    const { require_host::<V::Form>() };
    let mut flat = Vec::new();
    V::Form::runs(&*x.hold(), &mut |run| flat.extend_from_slice(run));
    flat
}

/// The inverse of [`flatten`]: `scalars` in the shape of `like`.
///
/// # Panics
/// If there are too few or too many.
#[track_caller]
pub fn unflatten<V: Differentiable, U: Real>(like: &V, scalars: &[U]) -> Of<V::Form, U> {
    if len(like) != scalars.len() {
        shape_mismatch("unflatten", shape(like), [scalars.len()][..].into());
    }
    let mut rest = scalars.iter();
    map(like, |_| *rest.next().expect("the counts are equal"))
}

/// The inner product Σ xᵢ yᵢ, in which an exact zero wins over infinity and NaN.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn dot<V: Differentiable>(x: &V, y: &V) -> V::Scalar {
    let (mut x, y) = (x.to_tangent(), y.hold());
    assert_same_shape::<V::Form, V::Scalar, V::Scalar>("dot", borrow::<V::Form, _>(&x), &y);
    let mut sum = V::Scalar::zero().widen();
    V::Form::zip(&mut x, &*y, &mut |x: &mut V::Scalar, y: V::Scalar| {
        sum += x.strong_mul(y).widen()
    });
    V::Form::recycle::<V::Scalar>(x);
    V::Scalar::narrow(sum)
}

/// Adds `factor` times `x` to `y`, in place.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn axpy<V: Differentiable>(y: &mut V, factor: V::Scalar, x: &Tangent<V>) {
    y.update(x, Update::AddScaled(factor));
}

/// `factor` times `x`.
pub fn scaled<V: Differentiable>(x: &V, factor: V::Scalar) -> Tangent<V> {
    let mut y = zero(x);
    axpy(&mut y, factor, &x.to_tangent());
    y
}

/// Gives `x` the scalars of `values`, and leaves the rest of it as it is. With [`unflatten`] this fills a
/// derived struct from a flat vector.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn assign<V: Differentiable>(x: &mut V, values: &Tangent<V>) {
    x.update(values, Update::Assign);
}

/// `total + cotangent`, in the storage of `total`, for any kind of cotangent.
///
/// # Panics
/// If the shapes differ, or the cotangent is [`NotImplemented`](crate::NotImplemented).
#[track_caller]
pub fn accumulate<V: Differentiable>(
    total: Tangent<V>,
    cotangent: impl Cotangent<V>,
) -> Tangent<V> {
    let (like, failure) = (zero(&total), Cell::new(None));
    let mut total = Some(total);
    Sink::optional(&mut total, Some(&like), &failure).add(cotangent);
    match failure.take() {
        Some(missing) => panic!("{missing}"),
        None => total.unwrap_or(like),
    }
}

#[inline]
#[track_caller]
pub(crate) fn assert_same_shape<K: Form, T: Real, U: Real>(
    function: &'static str,
    x: &K::Ref<T>,
    y: &K::Ref<U>,
) {
    if !K::same_shape(x, y) {
        shape_mismatch(function, K::shape(x), K::shape(y));
    }
}

#[cold]
#[track_caller]
pub(crate) fn shape_mismatch(function: &'static str, left: Shape, right: Shape) -> ! {
    panic!("{}", Error::shape_mismatch(function, left, right))
}
