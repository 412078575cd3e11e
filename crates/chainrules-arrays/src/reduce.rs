//! Reductions.

use chainrules_core::engine::elements::{self, Elements, write_elements};
use chainrules_core::*;

/// The sum of all elements, accumulated in double precision.
#[track_caller]
pub fn sum<A: Argument<Form: Container>>(x: A) -> A::Scalar {
    apply(Sum, (x,))
}

/// The rule of [`sum`].
#[derive(Clone, Copy, Debug)]
pub struct Sum;

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>> Rule1<X> for Sum {
    type Output = T;
    type Error = Infallible;

    fn rrule(self, x: Input<X>) -> Result<(T, impl Pullback1<T, X>), Infallible> {
        let dim = X::Form::array::<T>(&x).raw_dim();
        let y = elements::sum(&Elements::<T>::of::<X::Form>(&x));
        Ok((y, move |&dy: &T, dx: Sink<X>| {
            write_elements(dx, dim.clone(), |dx, add| match add {
                true => dx.iter_mut().for_each(|dx| *dx += dy),
                false => dx.fill(dy),
            });
        }))
    }
}
