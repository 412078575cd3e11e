//! Vector functions.

use chainrules_core::*;
use ndarray::{Array1, ArrayRef1, Axis};

/// The running sums from the back: yᵢ = Σ_{j ≥ i} xⱼ.
#[track_caller]
pub fn rev_cumsum<A: Argument<Form = Vector>>(x: A) -> At<Vector, A::Scalar> {
    apply(RevCumsum, (x,))
}

/// The rule of [`rev_cumsum`].
#[derive(Clone, Copy, Debug)]
pub struct RevCumsum;

impl<T: Real> Rule1<Array1<T>> for RevCumsum {
    type Output = Array1<T>;
    type Error = Infallible;

    fn rrule(
        self,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pullback1<Array1<T>, Array1<T>>), Infallible> {
        Ok((from_the_back(&x), |dy: &Array1<T>, dx: Sink<Array1<T>>| {
            dx.add(Thunk(|| from_the_front(dy)))
        }))
    }

    fn frule(
        self,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pushforward1<Array1<T>, Array1<T>>), Infallible> {
        linear(x, from_the_back)
    }
}

fn from_the_front<T: Real>(x: &ArrayRef1<T>) -> Array1<T> {
    let mut sum = T::zero().widen();
    Vector::map(x, &mut |x: T| {
        sum += x.widen();
        T::narrow(sum)
    })
}

fn from_the_back<T: Real>(x: &ArrayRef1<T>) -> Array1<T> {
    let mut reversed = x.view();
    reversed.invert_axis(Axis(0));
    let mut y = from_the_front(&reversed);
    Vector::elements_mut(&mut y).reverse();
    y
}
