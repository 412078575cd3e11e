//! Moving values between the representations that measures use.

use chainrules_core::engine::trace::values_if;
use chainrules_core::engine::{Extent, Level, Lifted};
use chainrules_core::toolkit::{Elements, Plain};
use chainrules_core::*;
use ndarray::Dimension;

/// A parameter at the scalar `S` in which a method of [`Measure`](crate::Measure) or
/// [`Transform`](crate::Transform) computes.
///
/// # Panics
/// If it has derivatives that `S` cannot hold, because the implementation's `Scalar` does not cover it.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn lift<S: Real, A: Argument>(parameter: &A) -> At<A::Form, S> {
    Argument::promote::<S>(&Lifted::<A, S>::new(parameter))
}

/// [`lift`], as a plain container of scalars.
#[inline]
#[track_caller]
pub fn scalars<S: Real, A: Argument>(x: &A) -> Of<A::Form, S> {
    S::unpack::<A::Form>(lift::<S, A>(x))
}

/// The values of `x` in double precision, with no derivative.
#[track_caller]
pub fn plain<A: Argument>(x: &A) -> Of<A::Form, f64> {
    A::Form::map(
        &*A::operand::<A::Scalar>(x).peek(),
        &mut <A::Scalar as Level>::Inner::plain,
    )
}

/// [`plain`], for a caller that does the same whenever each run of `width` values passes `test`, which must capture
/// nothing but `width`. A compiled model runs the test.
#[track_caller]
pub fn plain_if<A: Argument>(
    x: &A,
    width: usize,
    test: impl Fn(&[f64]) -> bool + Send + Sync + 'static,
) -> Of<A::Form, f64> {
    A::Form::map(
        &*values_if(x, (width, width as u64), test),
        &mut <A::Scalar as Level>::Inner::plain,
    )
}

/// The shape of an argument.
#[track_caller]
pub fn shape_of<A: Argument>(x: &A) -> Shape {
    A::Form::shape::<<A::Scalar as Level>::Inner>(&A::operand::<A::Scalar>(x).outline())
}

/// The shape of a container, seen as one array.
pub fn dim_of_shape<D: Dimension>(shape: &Shape) -> D {
    let len = [shape.size()];
    let axes = if let Shape::Axes(axes) = shape {
        axes.slice()
    } else {
        &len
    };
    let mut dim = D::zeros(axes.len());
    dim.slice_mut().copy_from_slice(axes);
    dim
}

/// The container of this shape that has these scalars.
pub fn from_flat<K: Container, T: Real>(shape: &Shape, scalars: Vec<T>) -> Of<K, T> {
    let extent = match K::IS_RECURSIVE {
        true => Extent::Nested(Box::new(shape.clone())),
        false => Extent::Axes(dim_of_shape(shape)),
    };
    K::from_elements(&extent, scalars)
}

/// The `count` variates of this shape that `x` holds one after another.
pub(crate) fn split<K: Container, J: Form, T: Real>(
    x: &Of<J, T>,
    count: usize,
    shape: &Shape,
) -> Vec<Of<K, T>> {
    let (all, len) = (Elements::<T>::of::<J>(x), shape.size());
    (0..count)
        .map(|i| from_flat::<K, T>(shape, all[i * len..][..len].to_vec()))
        .collect()
}

pub(crate) fn scalar_shape() -> Shape {
    Shape::from(&[][..])
}

/// Fails the build unless a closure over the scalar `T` can run at `S`.
pub(crate) const fn require_level<T: Real, S: Real>() {
    assert!(
        engine::same_level::<T, S>(),
        "a measure's closure must take the scalar in which the density is computed: give its argument the tracked type"
    );
}
