//! Many copies of one value.

use chainrules_core::toolkit::{
    Elements, add_in_double_precision, allocatable, checked_size, write_elements,
};
use chainrules_core::*;
use ndarray::{Dimension, IntoDimension};

/// The array of the given shape whose every element is `x`: a real or complex number, or a tuple of
/// scalars. For any other value there is [`replicate`].
///
/// # Panics
/// If no array could hold the copies.
#[track_caller]
pub fn fill<A: Argument<Form: Cell>, E: IntoDimension<Dim: 'static>>(
    x: A,
    shape: E,
) -> At<<A::Form as Cell>::Array<E::Dim>, A::Scalar> {
    apply(Fill(shape.into_dimension()), (x,))
}

/// The `Vec` of `count` copies of any differentiable value.
///
/// # Panics
/// If no array could hold the copies.
#[track_caller]
pub fn replicate<A: Argument>(x: A, count: usize) -> At<Vec<A::Form>, A::Scalar> {
    apply(Replicate(count), (x,))
}

/// The rule of [`fill`].
#[derive(Clone, Copy, Debug)]
pub struct Fill<D>(pub D);

/// The rule of [`replicate`].
#[derive(Clone, Copy, Debug)]
pub struct Replicate(pub usize);

/// Adds the sum of the copies in `dy` to `dx`.
fn add_copies<X: Differentiable>(dx: Sink<X>, dy: &[X::Scalar]) {
    write_elements(dx, |dx, add| {
        if !add {
            dx.fill(Default::default());
        }
        add_in_double_precision(dx, |dx| {
            for copy in dy.chunks_exact(dx.len().max(1)) {
                dx.iter_mut()
                    .zip(copy)
                    .for_each(|(dx, &dy)| *dx += engine::Level::widen(dy));
            }
        });
    });
}

impl<D: Dimension + 'static> Fill<D> {
    #[track_caller]
    fn value<K: Cell, T: Real>(&self, x: &K::Ref<T>) -> Of<K::Array<D>, T> {
        let (cell, count) = (K::elements::<T>(x), checked_size(self.0.slice()));
        allocatable::<T>(&[count, cell.len()]);
        K::array(self.0.clone(), cell.repeat(count))
    }
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Cell>, D: Dimension + 'static> Rule1<X>
    for Fill<D>
{
    type Output = Of<<X::Form as Cell>::Array<D>, T>;
    type Error = Infallible;

    __moves_elements!(Rule1(x: X));

    both_modes! {
        fn(self, x: X) {}
        linear: |x| self.value::<X::Form, T>(x),
        pull: |dy, dx| add_copies(dx, &Elements::<T>::of::<<X::Form as Cell>::Array<D>>(dy)),
    }
}

impl Replicate {
    #[track_caller]
    fn value<K: Form, T: Real>(self, x: &K::Ref<T>) -> Vec<Of<K, T>> {
        allocatable::<T>(&[self.0, K::len::<T>(x)]);
        allocatable::<Of<K, T>>(&[self.0]);
        (0..self.0).map(|_| K::copy::<T>(x)).collect()
    }
}

impl<T: Real, X: Differentiable<Scalar = T>> Rule1<X> for Replicate {
    type Output = Vec<Tangent<X>>;
    type Error = Infallible;

    __moves_elements!(Rule1(x: X));

    both_modes! {
        fn(self, x: X) {}
        linear: |x| self.value::<X::Form, T>(x),
        pull: |dy, dx| add_copies(dx, &Elements::<T>::of::<Vec<X::Form>>(dy)),
    }
}
