//! Guards on variates and measures. Each takes plain and tracked arguments alike.

use chainrules_core::*;

use crate::requirement::{require_inside, require_shape};
use crate::variates::{plain, shape_of};
use crate::{Measure, Transportable};

/// `log_density` if the point is `inside` the support, and otherwise −∞ with a zero gradient.
#[track_caller]
pub fn check_support<A: Argument<Form = Point>>(inside: bool, log_density: A) -> A::Scalar {
    apply(CheckSupport(inside), (log_density,))
}

/// The rule of [`check_support`].
#[derive(Clone, Copy, Debug)]
pub struct CheckSupport(pub bool);

impl ScalarRule<1> for CheckSupport {
    const NAME: &'static str = "check_support";

    fn value(self, [log_density]: [f64; 1]) -> f64 {
        if self.0 {
            log_density
        } else {
            f64::NEG_INFINITY
        }
    }

    fn partials<T: Number>(self, _: [T; 1], y: T) -> [T; 1] {
        [y.constant(self.0.into())]
    }
}

/// Checks that `x` is in the support. That has no derivative.
///
/// # Errors
/// If it is not, or has the wrong shape.
#[track_caller]
pub fn require_insupport<M, X>(measure: &M, x: X) -> Result<(), Error>
where
    M: Measure<Scalar: Promote<X::Scalar>>,
    X: Argument<Form = M::Variate>,
{
    let is_inside = measure.insupport(checked_arg(measure, x)?);
    require_inside(is_inside, "require_insupport")
}

/// The rule of [`require_insupport`], whose result is empty and whose cotangent is zero.
#[derive(Clone, Copy, Debug)]
pub struct RequireInsupport<M>(pub M);

impl<M, X, T> Rule1<X> for RequireInsupport<M>
where
    M: Measure<Scalar: Promote<T>>,
    X: Differentiable<Scalar = T, Form = M::Variate>,
    T: Real,
{
    type Output = [T; 0];
    type Error = Error;

    fn rrule(self, x: Input<X>) -> Result<([T; 0], impl Pullback1<[T; 0], X>), Error> {
        require_insupport(&self.0, X::Form::copy::<T>(&x))?;
        Ok(([], |_: &[T; 0], dx: Sink<X>| dx.add(ZeroTangent)))
    }
}

/// `x` itself, if it has the shape of a variate. This is no test of the support, except for a
/// [`Dirac`](crate::Dirac).
///
/// # Errors
/// If it has another shape.
#[track_caller]
pub fn checked_arg<M: Measure, X: Argument<Form = M::Variate>>(
    measure: &M,
    x: X,
) -> Result<X, Error> {
    require_shape("checked_arg", measure.shape(), shape_of(&x))?;
    require_inside(measure.accepts(&plain(&x)), "checked_arg")?;
    Ok(x)
}

/// The rule of [`checked_arg`].
#[derive(Clone, Copy, Debug)]
pub struct CheckedArg<M>(pub M);

impl<M: Measure, X: Differentiable<Form = M::Variate>> Rule1<X> for CheckedArg<M> {
    type Output = Tangent<X>;
    type Error = Error;

    fn rrule(self, x: Input<X>) -> Result<(Tangent<X>, impl Pullback1<Tangent<X>, X>), Error> {
        let x = checked_arg(&self.0, X::Form::copy::<X::Scalar>(&x))?;
        Ok((x, |dy: &Tangent<X>, dx: Sink<X>| dx.add_value(dy.clone())))
    }
}

/// The number of free real coordinates that two measures share.
///
/// # Errors
/// If their numbers differ, or one is discrete.
pub fn check_dof(to: &impl Measure, from: &impl Measure) -> Result<usize, Error> {
    match (to.dof(), from.dof()) {
        (Some(to), Some(from)) if to == from => Ok(to),
        (to, from) => Err(Error::DegreesOfFreedom { to, from }),
    }
}

/// How many times a transport passes from the measure to a simpler one, its origin, before it reaches one
/// that it maps directly.
pub fn origin_depth(measure: &impl Transportable) -> usize {
    measure.origins()
}
