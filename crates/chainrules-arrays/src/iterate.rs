//! Closures over the scalars of any differentiable value.

use chainrules_core::engine::{assembled, scalars_of};
use chainrules_core::*;

/// `f` of each scalar of `x`, in the shape of `x`. `f` may capture tracked values.
///
/// The tape records the operations of `f` once for each element, as it does those of a loop. For a formula, `broadcast` is far faster.
#[track_caller]
pub fn map<A: Argument>(x: A, mut f: impl FnMut(A::Scalar) -> A::Scalar) -> At<A::Form, A::Scalar> {
    assembled::<A::Form, A::Scalar>(A::Form::map(&*scalars_of::<A, A::Scalar>(&x), &mut f))
}

/// `f` of the state so far and each scalar of `x` in logical order. `f` may capture tracked values.
#[track_caller]
pub fn fold<A: Argument, State>(
    x: A,
    first: State,
    f: impl FnMut(State, A::Scalar) -> State,
) -> State {
    A::Form::elements::<A::Scalar>(&scalars_of::<A, A::Scalar>(&x))
        .iter()
        .copied()
        .fold(first, f)
}

/// The rule of [`map`], which differentiates its closure through a [`RuleConfig`].
#[derive(Clone, Copy, Debug)]
pub struct Map<C, F>(pub C, pub F);

/// The rule of [`fold`] in its first state, a scalar, and the values. It differentiates its closure
/// through a [`RuleConfig`].
#[derive(Clone, Copy, Debug)]
pub struct Fold<C, F>(pub C, pub F);

impl<C, F, X> Rule1<X> for Map<C, F>
where
    C: RuleConfig,
    F: Fn(C::Scalar) -> C::Scalar,
    X: Differentiable<Scalar = C::Value>,
{
    type Output = Tangent<X>;
    type Error = Infallible;

    fn rrule(self, x: Input<X>) -> Result<(Tangent<X>, impl Pullback1<Tangent<X>, X>), Infallible> {
        let (y, pullback) = self.0.rrule_via_ad(|x| map(x, &self.1), &copy(&x));
        Ok((y, move |dy: &Tangent<X>, dx: Sink<X>| {
            dx.add_value(pullback.call(dy))
        }))
    }

    fn frule(
        self,
        x: Input<X>,
    ) -> Result<(Tangent<X>, impl Pushforward1<Tangent<X>, X>), Infallible> {
        let (x, Self(config, f)) = (copy(&x), self);
        let zero = tangent::zero(&x);
        let along = move |dx: Option<&Tangent<X>>| {
            config.frule_via_ad(|x| map(x, &f), dx.unwrap_or(&zero), &x)
        };
        Ok((along(None).0, move |dx: Option<&Tangent<X>>| along(dx).1))
    }
}

impl<C, F, T: Real, X> Rule2<T, X> for Fold<C, F>
where
    C: RuleConfig<Value = T>,
    F: Fn(C::Scalar, C::Scalar) -> C::Scalar,
    X: Differentiable<Scalar = T>,
{
    type Output = T;
    type Error = Infallible;

    fn rrule(
        self,
        first: Input<T>,
        x: Input<X>,
    ) -> Result<(T, impl Pullback2<T, T, X>), Infallible> {
        let folded = |both| {
            let (first, x) = unbundle::<At<(Point, X::Form), C::Scalar>>(both);
            fold(x, first, &self.1)
        };
        let (y, pullback) = self.0.rrule_via_ad(folded, &(*first, copy(&x)));
        Ok((y, move |dy: &T, dfirst: Sink<T>, dx: Sink<X>| {
            let cotangents = pullback.call(dy);
            dfirst.add(cotangents.0);
            dx.add_value(cotangents.1);
        }))
    }
}

fn copy<X: Differentiable>(x: &Input<X>) -> Tangent<X> {
    X::Form::copy::<X::Scalar>(&**x)
}
