//! The value alone of a function of tracked values.

use chainrules_core::{Argument, Error, Of, Real};

use crate::gradient::or_panic;
use crate::inputs::FormOf;
use crate::tape::spare::Owned;
use crate::var::Link;
use crate::{Inputs, Var};

/// The value at `x` of the function that [`gradient`](crate::gradient()) takes. Its result may have any shape. No
/// derivative is computed, and its arrays are kept only until it returns.
///
/// ```
/// use ndarray::array;
///
/// assert_eq!(autodiff_tape::evaluate(|(a, x)| a * x, (&2.0, &array![1.0, 3.0])), array![2.0, 6.0]);
/// ```
///
/// # Panics
/// If `f` returns a value from another tape.
#[track_caller]
pub fn evaluate<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Y,
    x: X,
) -> Of<Y::Form, X::Scalar> {
    or_panic(try_evaluate(|x| Ok(f(x)), x))
}

/// [`evaluate`] for a function that can fail.
///
/// # Errors
/// That of `f`.
#[track_caller]
pub fn try_evaluate<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Result<Y, Error>,
    x: X,
) -> Result<Of<Y::Form, X::Scalar>, Error> {
    on_own_tape::<X::Scalar, Y>(|| f(x.constant()))
}

/// The value of `f` at a point in the shape of an `X`, whose scalars are `S`.
#[track_caller]
pub(crate) fn evaluate_at<X: Inputs, S: Real, Y: Argument<Scalar = Var<S>>>(
    f: impl FnOnce(X::TrackedAt<S>) -> Result<Y, Error>,
    x: Of<FormOf<X>, S>,
) -> Result<Of<Y::Form, S>, Error> {
    on_own_tape::<S, Y>(|| f(X::parted::<S>(Var::constant(x))))
}

#[track_caller]
fn on_own_tape<S: Real, Y: Argument<Scalar = Var<S>>>(
    f: impl FnOnce() -> Result<Y, Error>,
) -> Result<Of<Y::Form, S>, Error> {
    let tape = Owned::new();
    let _recording = tape.record();
    Ok(Link::output(&tape, f()?).0)
}
