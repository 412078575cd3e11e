//! Calling back into differentiation from inside a rule.

use std::marker::PhantomData;

use crate::rule::unit;
use crate::{Argument, At, Differentiable, Of, Pullback, Real, Tangent, tangent};

/// A way for a rule to differentiate a closure that it was given.
///
/// A higher-order rule keeps a config in a field. [`EngineConfig`] answers through the caller's
/// engine, and `chainrules-test` has one that answers by finite differences.
pub trait RuleConfig: Copy + 'static {
    /// The scalar of the rule's own values.
    type Value: Real;

    /// The scalar in which the closure computes.
    type Scalar: Real;

    /// `f(x)`, and its derivative along `dx`.
    #[track_caller]
    fn frule_via_ad<X: Differentiable<Scalar = Self::Value>, Y: Argument<Scalar = Self::Scalar>>(
        self,
        f: impl Fn(At<X::Form, Self::Scalar>) -> Y,
        dx: &Tangent<X>,
        x: &X,
    ) -> (Of<Y::Form, Self::Value>, Of<Y::Form, Self::Value>);

    /// `f(x)`, and its pullback. The default builds the Jacobian from forward derivatives.
    ///
    /// On a tape, `f` may capture tracked values. They get their cotangents when the rule's own
    /// pullback calls this one, so it must do that even if none of its sinks is wanted.
    #[track_caller]
    fn rrule_via_ad<X: Differentiable<Scalar = Self::Value>, Y: Argument<Scalar = Self::Scalar>>(
        self,
        f: impl Fn(At<X::Form, Self::Scalar>) -> Y,
        x: &X,
    ) -> (
        Of<Y::Form, Self::Value>,
        Pullback<Of<Y::Form, Self::Value>, Tangent<X>>,
    ) {
        pullback_from_columns(x, |dx| self.frule_via_ad(&f, dx, x))
    }
}

/// A result and its pullback, from one forward derivative per scalar of `x`.
pub(crate) fn pullback_from_columns<X: Differentiable, Y: Differentiable<Scalar = X::Scalar>>(
    x: &X,
    frule: impl Fn(&Tangent<X>) -> (Y, Tangent<Y>),
) -> (Y, Pullback<Y, Tangent<X>>) {
    let like = tangent::zero(x);
    let (y, _) = frule(&like);
    let columns: Vec<_> = (0..tangent::len(x)).map(|i| frule(&unit(x, i)).1).collect();
    let pullback = Pullback::from_fn(&y, move |dy| {
        let dx: Vec<_> = columns
            .iter()
            .map(|column| tangent::dot(column, dy))
            .collect();
        Ok(tangent::unflatten(&like, &dx))
    });
    (y, pullback)
}

/// The [`RuleConfig`] of the engine whose scalar is `S`.
///
/// With `Var` it records on a segment of the caller's tape. With [`Dual`](crate::Dual) it panics if
/// the closure captures a derivative. With a plain float it gives values only, and panics when it is
/// asked for a derivative.
#[derive(Clone, Copy, Debug)]
pub struct EngineConfig<S>(PhantomData<S>);

impl<S: Real> Default for EngineConfig<S> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<S: Real> RuleConfig for EngineConfig<S> {
    type Value = S::Inner;
    type Scalar = S;

    fn frule_via_ad<X: Differentiable<Scalar = S::Inner>, Y: Argument<Scalar = S>>(
        self,
        f: impl Fn(At<X::Form, S>) -> Y,
        dx: &Tangent<X>,
        x: &X,
    ) -> (Of<Y::Form, S::Inner>, Of<Y::Form, S::Inner>) {
        S::frule_via_ad::<X::Form, Y>(f, x.to_tangent(), dx)
    }

    fn rrule_via_ad<X: Differentiable<Scalar = S::Inner>, Y: Argument<Scalar = S>>(
        self,
        f: impl Fn(At<X::Form, S>) -> Y,
        x: &X,
    ) -> (
        Of<Y::Form, S::Inner>,
        Pullback<Of<Y::Form, S::Inner>, Tangent<X>>,
    ) {
        S::rrule_via_ad::<X::Form, Y>(f, x.to_tangent())
    }
}
