//! Running a closure on a tape of its own, and entering the outcome on the caller's as one node.

use chainrules_core::engine::retype;
use chainrules_core::*;

use crate::tape::active::Owned;
use crate::tracked::Values;
use crate::var::Link;
use crate::{Tracked, Var};

/// The value of `f` at `x`. Nothing is tracked, so no pullback is kept.
#[track_caller]
pub(crate) fn evaluate<X: Tracked, Y: Tracked<Scalar = X::Scalar>>(
    f: impl FnOnce(X) -> Y,
    x: Values<X>,
) -> Values<Y> {
    let tape = Owned::aside();
    let _recording = tape.record();
    Link::output(&tape, Y::joined(f(X::parted(Var::constant(x))))).0
}

/// The value of `f` at `x`, and the cotangent of `x` for that of the result.
#[track_caller]
pub(crate) fn pull<X: Tracked, Y: Tracked<Scalar = X::Scalar>, E: From<NotImplemented>>(
    f: impl FnOnce(X) -> Result<Y, E>,
    x: Values<X>,
    dy: Values<Y>,
) -> Result<(Values<Y>, Values<X>), E> {
    let tape = Owned::aside();
    let recording = tape.record();
    let (x, input) = Link::input::<Values<X>>(&tape, x);
    let (y, output) = Link::output(&tape, Y::joined(f(X::parted(x))?));
    drop(recording);
    assert!(
        tangent::shape(&y) == tangent::shape(&dy),
        "a closure gave a result of another shape when it was run again"
    );
    tape.sweep_all(|| {
        if let Some(link) = output {
            link.add_cotangent(&tape, dy);
        }
    })?;
    Ok((y, input.take_gradient(&tape)))
}

/// `y` as a function of `x`. `pullback` gets the value of `x` and the cotangent of `y`.
#[track_caller]
pub(crate) fn enter<K: Form, J: Form, T: Real>(
    x: Var<Of<K, T>>,
    y: Of<J, T>,
    pullback: impl Fn(Of<K, T>, &Of<J, T>) -> Result<Of<K, T>, NotImplemented> + 'static,
) -> Var<Of<J, T>> {
    retype(apply(Entered(y, pullback), (x,)))
}

struct Entered<Y, B>(Y, B);

impl<X: Differentiable, Y: Differentiable, B> Rule1<X> for Entered<Y, B>
where
    B: Fn(Tangent<X>, &Tangent<Y>) -> Result<Tangent<X>, NotImplemented> + 'static,
{
    type Output = Y;
    type Error = Infallible;

    fn rrule(self, x: Input<X>) -> Result<(Y, impl Pullback1<Y, X>), Infallible> {
        let (Self(y, pullback), x) = (self, x.keep());
        Ok((y, move |dy: &Tangent<Y>, dx: Sink<X>| {
            match pullback(X::Form::copy::<X::Scalar>(&x), dy) {
                Ok(cotangent) => dx.add_value(cotangent),
                Err(missing) => dx.add(missing),
            }
        }))
    }
}
