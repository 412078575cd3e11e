//! The same elements in another shape or order.

use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::toolkit::*;
use chainrules_core::*;
use ndarray::{Array, Axis, Dimension, IntoDimension, Ix1, RemoveAxis};

use crate::checks::{axis_len, check_indices};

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

impl<T: Real, X: Differentiable<Scalar = T>, D: Dimension + 'static> Rule1<X> for Reshape<D> {
    type Output = Array<T, D>;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<X>) -> Option<Description> {
        Some(x.elements().into())
    }

    both_modes! {
        fn(self, x: X) {
            const { engine::require_host::<X::Form>() };
            if checked_size(self.0.slice()) != X::Form::len::<T>(&x) {
                panic!("{}", Error::shape_mismatch("reshape", X::Form::shape::<T>(&x), self.0.slice()));
            }
        }
        linear: |x| into_array(self.0.clone(), X::Form::elements::<T>(x).into_vec()),
        pull: |dy, dx| write_elements(dx, |dx, add| write_slice(dx, add, &elements(dy))),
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

    both_modes! {
        fn(self, x: Array<T, Ix1>) {}
        linear: |x| tangent::unflatten(self.0, &elements(x)),
        pull: |dy, dx| write_elements(dx, |dx, add| write_slice(dx, add, &Elements::<T>::of::<V::Form>(dy))),
    }
}

/// The rule of [`permute`].
#[derive(Clone, Copy, Debug)]
pub struct Permute<D>(pub D);

impl<T: Real, D: Dimension + 'static> Rule1<Array<T, D>> for Permute<D> {
    type Output = Array<T, D>;
    type Error = Infallible;

    both_modes! {
        fn(self, x: Array<T, D>) {
            let (axes, shape) = (self.0.slice(), x.shape());
            let is_complete = axes.len() == shape.len() && (0..axes.len()).all(|axis| axes.contains(&axis));
            assert!(is_complete, "permute: {axes:?} does not name each axis of the shape {shape:?} once");
        }
        linear: |x| copy(&x.view().permuted_axes(self.0.clone())),
        pull: |dy, dx| {
            let mut back = self.0.clone();
            self.0.slice().iter().enumerate().for_each(|(place, &axis)| back[axis] = place);
            dx.add(dy.view().permuted_axes(back));
        },
    }

    __moves_elements!(Rule1(x: Array<T, D>));
}

/// The rule of [`reverse`].
#[derive(Clone, Copy, Debug)]
pub struct Reverse(pub Axis);

impl<T: Real, D: Dimension + 'static> Rule1<Array<T, D>> for Reverse {
    type Output = Array<T, D>;
    type Error = Infallible;

    both_modes! {
        fn(self, x: Array<T, D>) {
            axis_len("reverse", x.shape(), self.0);
            let backwards = ndarray::Slice::new(0, None, -1);
        }
        linear: |x| copy(&x.slice_axis(self.0, backwards)),
        pull: |dy, dx| dx.add(dy.slice_axis(self.0, backwards)),
    }

    __moves_elements!(Rule1(x: Array<T, D>));
}

/// The rule of [`index_axis`].
#[derive(Clone, Copy, Debug)]
pub struct IndexAxis(pub Axis, pub usize);

impl<T: Real, D: RemoveAxis<Smaller: 'static> + 'static> Rule1<Array<T, D>> for IndexAxis {
    type Output = Array<T, D::Smaller>;
    type Error = Infallible;

    both_modes! {
        fn(self, x: Array<T, D>) { check_indices("index_axis", x.shape(), self.0, [self.1]); }
        linear: |x| copy(&x.index_axis(self.0, self.1)),
        pull: |dy, dx| dx.add_with(|dx| add_into(&mut dx.index_axis_mut(self.0, self.1), dy)),
    }

    __moves_elements!(Rule1(x: Array<T, D>));
}
