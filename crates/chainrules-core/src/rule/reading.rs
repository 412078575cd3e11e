//! Reading a little of an argument, at the cost of what is read.
//!
//! A rule gets values and derivatives apart. To split an array of dual numbers for each read would make a loop over
//! its parts quadratic, so these work on the scalars as they are.

use crate::engine::{Level, assembled};
use crate::rule::traits::Rule1;
use crate::{Apply, Argument, At, Differentiable, Form, Infallible, Of, apply};

type Ref<A, T> = <<A as Argument>::Form as Form>::Ref<T>;
type Inner<A> = <<A as Argument>::Scalar as Level>::Inner;

/// A function of the shape of `x`, given for each of the two scalars that the value may have.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn outlined<A: Argument, R>(
    x: &A,
    own: impl FnOnce(&Ref<A, A::Scalar>) -> R,
    inner: impl FnOnce(&Ref<A, Inner<A>>) -> R,
) -> R {
    if const { A::HOLDS_SCALARS } {
        own(&A::held(x))
    } else {
        inner(&A::operand::<A::Scalar>(x).outline())
    }
}

/// Zeros in the shape of `x`, with no look at its values.
pub fn outline<A: Argument>(x: &A) -> Of<A::Form, f64> {
    outlined(
        x,
        |x| A::Form::map::<A::Scalar, f64>(x, &mut |_| 0.0),
        |x| A::Form::map::<Inner<A>, f64>(x, &mut |_| 0.0),
    )
}

/// [`apply`] for a rule that only copies some of the scalars of `x`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn pick_out<J: Form, R, A: Argument>(rule: R, x: A) -> At<J, A::Scalar>
where
    R: Rule1<
            Of<A::Form, A::Scalar>,
            Output: Differentiable<Scalar = A::Scalar, Form = J>,
            Error = Infallible,
        >,
    (A,): Apply<R, Output = At<J, A::Scalar>, Error = Infallible>,
{
    if const { A::HOLDS_SCALARS } {
        let Ok((y, _)) = rule.rrule(A::held(&x).input(false));
        assembled::<J, A::Scalar>(y.into_tangent())
    } else {
        apply(rule, (x,))
    }
}

/// [`part`](super::bundle::part) of a whole that may hold its scalars. `own` is `get` for those.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn pick_part<P: Form, A: Argument>(
    whole: &A,
    own: impl Fn(&Ref<A, A::Scalar>) -> &Of<P, A::Scalar>,
    get: impl Fn(&Ref<A, Inner<A>>) -> &Of<P, Inner<A>>,
    get_mut: impl Fn(&mut Of<A::Form, Inner<A>>) -> &mut Of<P, Inner<A>> + 'static,
) -> At<P, A::Scalar> {
    if const { A::HOLDS_SCALARS } {
        assembled::<P, A::Scalar>(own(&A::held(whole)).to_tangent())
    } else {
        super::bundle::part::<P, A::Form, A::Scalar>(whole, get, get_mut)
    }
}
