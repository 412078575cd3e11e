//! Running a closure on a tape of its own, and entering the outcome on the caller's as one node.

use chainrules_core::engine::{Plain, borrow, retype, trace};
use chainrules_core::num_traits::Float;
use chainrules_core::*;

use crate::tape::spare::Owned;
use crate::tracked::Values;
use crate::var::Link;
use crate::{Tracked, Var};

/// The value of `f` at `x`. Nothing is tracked, so no pullback is kept.
#[track_caller]
pub(crate) fn value_aside<X: Tracked, Y: Tracked<Scalar = X::Scalar>>(
    f: impl FnOnce(X) -> Y,
    x: Values<X>,
) -> Values<Y> {
    let tape = Owned::aside();
    let _recording = tape.record();
    Link::output(&tape, Y::joined(f(X::parted(Var::constant(x))))).0
}

/// The value of `f` at `x`, and the cotangent of `x` for that of the result.
///
/// # Errors
/// That of `f`, or one for a missing derivative.
///
/// # Panics
/// If `dy` does not have the shape of the result.
#[track_caller]
pub fn pull<X: Tracked, Y: Tracked<Scalar = X::Scalar>, E: From<NotImplemented>>(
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

/// The cotangent of `x`, by a second run of the `f` that [`value_aside`] has found to be `y` there. That run reports nothing.
///
/// # Panics
/// If `f` is now another function.
pub(crate) fn pull_again<X: Tracked, Y: Tracked<Scalar = X::Scalar>>(
    f: impl Fn(X) -> Y,
    (x, y): (Values<X>, &<Y::Form as Form>::Ref<X::Scalar>),
    dy: Values<Y>,
) -> Result<Values<X>, NotImplemented> {
    /// A function that draws anew seldom repeats itself this often.
    const REPEATS: usize = 6;
    let _restore = scopeguard::guard(trace::set_observed(false), |was| {
        _ = trace::set_observed(was)
    });
    let is_within = |tolerance: f64, mut other: Values<Y>| {
        let mut all = Y::Form::same_shape::<X::Scalar, X::Scalar>(borrow::<Y::Form, _>(&other), y);
        if const { Y::Form::IS_ON_HOST } && all {
            Y::Form::zip(&mut other, y, &mut |a: &mut X::Scalar, b: X::Scalar| {
                let (a, b) = (a.plain(), b.plain());
                all &= a == b
                    || (a - b).abs() <= tolerance * a.abs().min(b.abs())
                    || (a.is_nan() && b.is_nan());
            });
        }
        all
    };
    let (again, dx) = pull::<X, Y, NotImplemented>(|x| Ok(f(x)), x.to_tangent(), dy)?;
    // Tracked values may round otherwise than constants, and `f` may amplify that. Constants repeat exactly.
    assert!(
        is_within(X::Scalar::epsilon().plain().powf(0.75), again)
            || (0..REPEATS).all(|_| is_within(0.0, value_aside(&f, x.to_tangent()))),
        "a checkpointed closure gave another value when it was run again: draw random numbers outside it, or seed its \
         generator inside it"
    );
    Ok(dx)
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

/// The scalar `y` as a function of `x`, in which it has this gradient.
#[track_caller]
pub fn enter_scalar<K: Form, T: Real>(x: Var<Of<K, T>>, y: T, gradient: Of<K, T>) -> Var<T> {
    enter::<K, Point, T>(x, y, move |_, dy| {
        Ok(tangent::map(&gradient, |slope| dy.strong_mul(slope)))
    })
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
