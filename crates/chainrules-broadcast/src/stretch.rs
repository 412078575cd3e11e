//! Broadcasting alone, and its adjoint.

use chainrules_core::engine::elements::Elements;
use chainrules_core::engine::pool::{self, Buffer};
use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::engine::{Extent, Level};
use chainrules_core::*;
use chainrules_math::slices::Factor;
use ndarray::{Array, Dimension, IntoDimension};

use crate::linearization::{pull, unbroadcast_product};
use crate::shape::{Outline, extent, stretch, stretch_elements, stretches};

/// `x` stretched to `shape`.
///
/// # Panics
/// If it does not broadcast to that shape.
#[track_caller]
pub fn broadcast_to<A: Argument<Form: Container>, E: IntoDimension<Dim: 'static>>(
    x: A,
    shape: E,
) -> At<Dense<E::Dim>, A::Scalar> {
    apply(BroadcastTo(shape.into_dimension()), (x,))
}

/// `d` summed over each axis along which `x` would be stretched to its shape, in the shape and the
/// container of `x`. That is the cotangent of `x` if `d` is that of a broadcast of it.
///
/// ```
/// use chainrules_broadcast::unbroadcast;
/// use ndarray::array;
///
/// let d = array![[1.0, 2.0], [3.0, 4.0]];
/// assert_eq!(unbroadcast(&array![[0.0], [0.0]], &d), array![[3.0], [7.0]]);
/// assert_eq!(unbroadcast(0.0, &d), 10.0);
/// ```
///
/// # Panics
/// If `x` does not broadcast to the shape of `d`.
#[track_caller]
pub fn unbroadcast<X: Argument<Form: Arranged>, A: Argument<Form: Arranged>>(
    x: X,
    d: A,
) -> At<X::Form, A::Scalar>
where
    (A,): Apply<Unbroadcast<X::Form>, Output = At<X::Form, A::Scalar>, Error = Infallible>,
{
    apply(Unbroadcast::like::<X, A::Form>(&x), (d,))
}

/// The rule of [`broadcast_to`].
#[derive(Clone, Copy, Debug)]
pub struct BroadcastTo<D>(pub D);

impl<D: Dimension + 'static> BroadcastTo<D> {
    #[track_caller]
    fn check<K: Container, T: Real>(&self, x: &K::Ref<T>) {
        pool::checked_size(self.0.slice());
        check(
            "broadcast_to",
            &extent::<K, Dense<D>, T>(x),
            &Extent::Axes(self.0.clone()),
        );
    }

    fn value<K: Container, T: Real>(&self, x: &K::Ref<T>) -> Array<T, D> {
        let to = Extent::Axes(self.0.clone());
        Dense::from_elements(&to, stretch::<K, Dense<D>, T>(x, &to).into_vec())
    }
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>, D: Dimension + 'static> Rule1<X>
    for BroadcastTo<D>
{
    type Output = Array<T, D>;
    type Error = Infallible;

    __moves_elements!(Rule1(x: X));

    both_modes! {
        fn(self, x: X) { self.check::<X::Form, T>(&x); }
        linear: |x| self.value::<X::Form, T>(x),
        pull: |dy, dx| pull::<Dense<D>, X>(dx, &Dense::elements(dy), Factor::Uniform(T::one()), &Extent::Axes(dy.raw_dim())),
    }
}

/// The rule of [`unbroadcast`], with a result of form `K`.
#[derive(Clone, Debug)]
pub struct Unbroadcast<K: Arranged> {
    /// The result's shape as it meets the argument's, and as it is.
    shapes: [Extent<K::Dim>; 2],
}

impl<K: Arranged> Unbroadcast<K> {
    /// The rule that sums a value of form `J` to the shape of `x`.
    #[track_caller]
    pub fn like<X: Argument<Form = K>, J: Arranged>(x: &X) -> Self {
        type Inner<X> = <<X as Argument>::Scalar as Level>::Inner;
        let x = X::operand::<X::Scalar>(x).outline();
        Self {
            shapes: [extent::<K, J, Inner<X>>(&x), extent::<K, K, Inner<X>>(&x)],
        }
    }

    /// The result's shape, after a check that it broadcasts to `wide`.
    #[doc(hidden)]
    #[track_caller]
    pub fn dim_within(&self, wide: impl Dimension) -> K::Dim {
        check("unbroadcast", &self.shapes[0], &Extent::Axes(wide));
        self.shapes[0].dim()
    }
}

impl<K: Container> Unbroadcast<K> {
    fn value<J: Container, T: Real>(&self, d: &J::Ref<T>) -> Of<K, T> {
        let ([own, result], from) = (&self.shapes, extent::<J, J, T>(d));
        let mut sums = Buffer::blank(own.size(), T::zero());
        unbroadcast_product(
            &mut sums,
            false,
            own,
            &J::elements(d),
            Factor::Uniform(T::one()),
            &from,
        );
        K::from_elements(result, sums.into_vec())
    }
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>, K: Container> Rule1<X>
    for Unbroadcast<K>
{
    type Output = Of<K, T>;
    type Error = Infallible;

    fn describe_to_trace(&self, d: &Described<X>) -> Option<Description> {
        let (own, to) = (&self.shapes[0], extent::<X::Form, X::Form, T>(&d.input));
        check("unbroadcast", own, &to);
        let places = Vec::from_iter((0..own.size()).map(|place| place as f64));
        let places = stretch_elements(Elements::Borrowed(&places), own, &to);
        Some(
            d.elements()
                .scatter(
                    &Vec::from_iter(places.iter().map(|&place| place as usize)),
                    own.size(),
                )
                .into(),
        )
    }

    both_modes! {
        fn(self, d: X) {
            let to = extent::<X::Form, X::Form, T>(&d);
            check("unbroadcast", &self.shapes[0], &to);
        }
        linear: |d| self.value::<X::Form, T>(d),
        pull: |dy, dd| {
            let wide = stretch_elements(Elements::of::<K>(dy), &self.shapes[0], &to);
            pull::<X::Form, X>(dd, &wide, Factor::Uniform(T::one()), &to);
        },
    }
}

#[track_caller]
fn check(function: &'static str, small: &Extent<impl Dimension>, large: &Extent<impl Dimension>) {
    if !stretches(Outline::of(small), Outline::of(large)) {
        panic!(
            "{}",
            Error::shape_mismatch(function, small.to_shape(), large.to_shape())
        );
    }
}
