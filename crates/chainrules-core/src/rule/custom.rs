//! Gradients that are given in place, as closures.

use crate::engine::Level;
use crate::rule::traits::*;
use crate::{Argument, At, Differentiable, Form, Infallible, Input, Of, Sink, Tangent, apply};

/// An argument's value, without the outermost level of derivatives.
type Value<A> = Of<<A as Argument>::Form, <<A as Argument>::Scalar as Level>::Inner>;

/// A function with a derivative of your own. `f` gets the plain value of `x`, and returns the result and its
/// pullback, which turns a cotangent of the result into one of `x`.
///
/// Pass several arguments through [`bundle`](crate::bundle()). Forward mode calls the pullback once per scalar of
/// the result, and a second derivative differentiates both closures.
///
/// ```
/// use chainrules_core::{Dual, custom_gradient};
///
/// // Rounding, with the gradient of the identity.
/// let y = custom_gradient(Dual::new(2.7, [1.0]), |x: f64| (x.round(), |dy: &f64| *dy));
/// assert_eq!((y.value(), y.tangents()), (3.0, [1.0]));
/// ```
///
/// # Panics
/// If the pullback's result does not have the shape of `x`.
#[track_caller]
pub fn custom_gradient<A: Argument, Y: Differentiable<Scalar = <A::Scalar as Level>::Inner>, B>(
    x: A,
    f: impl FnOnce(Value<A>) -> (Y, B),
) -> At<Y::Form, A::Scalar>
where
    B: Fn(&Tangent<Y>) -> Value<A> + 'static,
{
    apply(CustomGradient(f), (x,))
}

/// The rule of [`custom_gradient`].
#[derive(Clone, Copy, Debug)]
pub struct CustomGradient<F>(pub F);

impl<X: Differentiable, Y: Differentiable<Scalar = X::Scalar>, F, B> Rule1<X> for CustomGradient<F>
where
    F: FnOnce(Tangent<X>) -> (Y, B),
    B: Fn(&Tangent<Y>) -> Tangent<X> + 'static,
{
    type Output = Y;
    type Error = Infallible;

    fn rrule(self, x: Input<X>) -> Result<(Y, impl Pullback1<Y, X>), Infallible> {
        let (y, pullback) = self.0(X::Form::copy::<X::Scalar>(&x));
        Ok((y, move |dy: &Tangent<Y>, dx: Sink<X>| {
            if dx.is_wanted() {
                dx.add_value(pullback(dy));
            }
        }))
    }
}

/// `x` itself, with its cotangent passed through `f` on the way back: to look at it, clip it or reverse it.
///
/// `f` is not called if no cotangent comes, nor in forward mode, where this is the identity.
///
/// ```
/// use chainrules_core::{Hook, rrule};
///
/// let (y, pullback) = rrule(Hook(|dx: f64| dx.clamp(-1.0, 1.0)), (&3.0,))?;
/// assert_eq!((y, pullback.call(&50.0)), (3.0, (1.0,)));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Panics
/// If `f` changes the shape.
#[track_caller]
pub fn hook<A: Argument>(
    x: A,
    f: impl Fn(Value<A>) -> Value<A> + 'static,
) -> At<A::Form, A::Scalar> {
    apply(Hook(f), (x,))
}

/// The rule of [`hook`].
#[derive(Clone, Copy, Debug)]
pub struct Hook<F>(pub F);

impl<X: Differentiable, F: Fn(Tangent<X>) -> Tangent<X> + 'static> Rule1<X> for Hook<F> {
    type Output = Tangent<X>;
    type Error = Infallible;

    crate::both_modes! {
        fn(self, x: X) {}
        linear: |x| X::Form::copy::<X::Scalar>(x),
        pull: |dy, dx| dx.add_value(self.0(dy.to_tangent())),
    }
}
