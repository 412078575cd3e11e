//! The same elements in another shape or order.

use chainrules_core::engine::elements::{Elements, write_elements, write_slice};
use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::engine::{Extent, dim_of, len_of, pool};
use chainrules_core::*;
use ndarray::{Array, ArrayRef, Axis, Dimension, IntoDimension, Ix1, RemoveAxis};

use crate::linear::{axis_len, check_indices, linear_rule};

/// The scalars of `x`, in logical order, as an array of the given shape. `x` is any differentiable value.
///
/// # Panics
/// If the shape holds another number of elements.
#[track_caller]
pub fn reshape<A: Argument, E: IntoDimension<Dim: 'static>>(
    x: A,
    shape: E,
) -> At<Dense<E::Dim>, A::Scalar> {
    apply(Reshape(shape.into_dimension()), (x,))
}

/// The scalars of any differentiable value, in logical order.
#[track_caller]
pub fn flatten<A: Argument>(x: A) -> At<Vector, A::Scalar> {
    let len = len_of(&x);
    reshape(x, Ix1(len))
}

/// The inverse of [`flatten`]: the elements of `x` in the shape and nesting of `like`.
///
/// # Panics
/// If their numbers differ.
#[track_caller]
pub fn unflatten<V: Differentiable, A: Argument<Form = Vector>>(
    like: &V,
    x: A,
) -> At<V::Form, A::Scalar> {
    apply(Unflatten(like), (x,))
}

/// `x` with a new axis of length 1.
///
/// # Panics
/// If the axis is more than one past the last.
#[track_caller]
pub fn insert_axis<A: Argument<Form = Dense<D>>, D: Dimension<Larger: 'static> + 'static>(
    x: A,
    axis: Axis,
) -> At<Dense<D::Larger>, A::Scalar> {
    let dim = dim_of(&x);
    assert!(
        axis.0 <= dim.ndim(),
        "insert_axis: axis {} does not fit the shape {:?}",
        axis.0,
        dim.slice()
    );
    reshape(x, dim.insert_axis(axis))
}

/// `x` with its axis `axes[k]` at position k.
///
/// # Panics
/// If `axes` does not name each axis once.
#[track_caller]
pub fn permute<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    axes: impl IntoDimension<Dim = D>,
) -> At<Dense<D>, A::Scalar> {
    apply(Permute(axes.into_dimension()), (x,))
}

/// `x` with its axes in reverse order.
#[track_caller]
pub fn transpose<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
) -> At<Dense<D>, A::Scalar> {
    let mut axes = dim_of(&x);
    axes.slice_mut()
        .iter_mut()
        .rev()
        .zip(0..)
        .for_each(|(axis, k)| *axis = k);
    permute(x, axes)
}

/// `x` backwards along `axis`.
///
/// # Panics
/// If there is no such axis.
#[track_caller]
pub fn reverse<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    axis: Axis,
) -> At<Dense<D>, A::Scalar> {
    apply(Reverse(axis), (x,))
}

/// The subview at `index` along `axis`, such as a row. Its pullback costs the size of that subview.
///
/// # Panics
/// If the axis or the index is out of bounds.
#[track_caller]
pub fn index_axis<A: Argument<Form = Dense<D>>, D: RemoveAxis<Smaller: 'static> + 'static>(
    x: A,
    axis: Axis,
    index: usize,
) -> At<Dense<D::Smaller>, A::Scalar> {
    engine::pick_out::<Dense<D::Smaller>, _, A>(IndexAxis(axis, index), x)
}

/// The rule of [`reshape`].
#[derive(Clone, Copy, Debug)]
pub struct Reshape<D>(pub D);

impl<D: Dimension + 'static> Reshape<D> {
    #[track_caller]
    fn check<K: Form, T: Real>(&self, x: &K::Ref<T>) {
        const { engine::require_host::<K>() };
        if pool::checked_size(self.0.slice()) != K::len::<T>(x) {
            panic!(
                "{}",
                Error::shape_mismatch("reshape", K::shape::<T>(x), self.0.slice())
            );
        }
    }

    fn value<K: Form, T: Real>(&self, x: &K::Ref<T>) -> Array<T, D> {
        Dense::from_elements(&Extent::Axes(self.0.clone()), K::elements(x).into_vec())
    }
}

impl<T: Real, X: Differentiable<Scalar = T>, D: Dimension + 'static> Rule1<X> for Reshape<D> {
    type Output = Array<T, D>;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<X>) -> Option<Description> {
        Some(x.elements().into())
    }

    fn rrule(
        self,
        x: Input<X>,
    ) -> Result<(Array<T, D>, impl Pullback1<Array<T, D>, X>), Infallible> {
        self.check::<X::Form, T>(&x);
        Ok((
            self.value::<X::Form, T>(&x),
            |dy: &Array<T, D>, dx: Sink<X>| {
                write_elements(dx, |dx, add| write_slice(dx, add, &Dense::elements(dy)));
            },
        ))
    }

    fn frule(
        self,
        x: Input<X>,
    ) -> Result<(Array<T, D>, impl Pushforward1<Array<T, D>, X>), Infallible> {
        self.check::<X::Form, T>(&x);
        linear(x, move |x| self.value::<X::Form, T>(x))
    }
}

/// The rule of [`unflatten`].
#[derive(Debug)]
pub struct Unflatten<'a, V>(pub &'a V);

impl<V> Clone for Unflatten<'_, V> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T: Real, V: Differentiable> Rule1<Array<T, Ix1>> for Unflatten<'_, V> {
    type Output = Of<V::Form, T>;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<Array<T, Ix1>>) -> Option<Description> {
        Some(x.elements().into())
    }

    fn rrule(
        self,
        x: Input<Array<T, Ix1>>,
    ) -> Result<(Self::Output, impl Pullback1<Self::Output, Array<T, Ix1>>), Infallible> {
        Ok((
            tangent::unflatten(self.0, &Vector::elements(&x)),
            |dy: &Self::Output, dx: Sink<Array<T, Ix1>>| {
                write_elements(dx, |dx, add| {
                    write_slice(dx, add, &Elements::<T>::of::<V::Form>(dy))
                });
            },
        ))
    }

    fn frule(
        self,
        x: Input<Array<T, Ix1>>,
    ) -> Result<(Self::Output, impl Pushforward1<Self::Output, Array<T, Ix1>>), Infallible> {
        linear(x, move |x| {
            tangent::unflatten(self.0, &Vector::elements::<T>(x))
        })
    }
}

fn add<T: Real, D: Dimension>(dx: &mut ArrayRef<T, D>, dy: &ArrayRef<T, D>) {
    dx.zip_mut_with(dy, |dx, &dy| *dx += dy);
}

/// The rule of [`permute`].
#[derive(Clone, Copy, Debug)]
pub struct Permute<D>(pub D);

impl<D: Dimension + 'static> Permute<D> {
    #[track_caller]
    fn check(&self, shape: &[usize]) {
        let axes = self.0.slice();
        let complete =
            axes.len() == shape.len() && (0..axes.len()).all(|axis| axes.contains(&axis));
        assert!(
            complete,
            "permute: {axes:?} does not name each axis of the shape {shape:?} once"
        );
    }

    fn value<T: Real>(&self, x: &ArrayRef<T, D>) -> Array<T, D> {
        Dense::copy(&x.view().permuted_axes(self.0.clone()))
    }

    fn adjoint<T: Real>(&self, dy: &Array<T, D>, dx: &mut Array<T, D>) {
        add(&mut dx.view_mut().permuted_axes(self.0.clone()), dy);
    }
}
linear_rule!([D: Dimension + 'static] Permute<D>: D => D);

/// The rule of [`reverse`].
#[derive(Clone, Copy, Debug)]
pub struct Reverse(pub Axis);

impl Reverse {
    const BACKWARDS: ndarray::Slice = ndarray::Slice {
        start: 0,
        end: None,
        step: -1,
    };

    #[track_caller]
    fn check(&self, shape: &[usize]) {
        axis_len("reverse", shape, self.0);
    }

    fn value<T: Real, D: Dimension + 'static>(&self, x: &ArrayRef<T, D>) -> Array<T, D> {
        Dense::copy(&x.slice_axis(self.0, Self::BACKWARDS))
    }

    fn adjoint<T: Real, D: Dimension>(&self, dy: &Array<T, D>, dx: &mut Array<T, D>) {
        add(dx, &dy.slice_axis(self.0, Self::BACKWARDS));
    }
}
linear_rule!([D: Dimension + 'static] Reverse: D => D);

/// The rule of [`index_axis`].
#[derive(Clone, Copy, Debug)]
pub struct IndexAxis(pub Axis, pub usize);

impl IndexAxis {
    #[track_caller]
    fn check(&self, shape: &[usize]) {
        check_indices("index_axis", shape, self.0, [self.1]);
    }

    fn value<T: Real, D: RemoveAxis<Smaller: 'static>>(
        &self,
        x: &ArrayRef<T, D>,
    ) -> Array<T, D::Smaller> {
        Dense::copy(&x.index_axis(self.0, self.1))
    }

    fn adjoint<T: Real, D: RemoveAxis>(&self, dy: &Array<T, D::Smaller>, dx: &mut Array<T, D>) {
        add(&mut dx.index_axis_mut(self.0, self.1), dy);
    }
}
linear_rule!([D: RemoveAxis<Smaller: 'static> + 'static] IndexAxis: D => D::Smaller);
