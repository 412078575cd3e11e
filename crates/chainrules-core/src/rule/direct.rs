//! Calling a rule with no engine.

use std::fmt;

use crate::engine::{Failure, pool::Pooled};
use crate::rule::traits::*;
use crate::{Differentiable, Error, Form, Real, Shape, Sink, Tangent, tangent};

/// The result of `rule` at `primals`, and its pullback, which gives one cotangent per argument.
///
/// ```
/// use chainrules_core::{functions::Mul, rrule};
///
/// let (y, pullback) = rrule(Mul, (&2.0, &3.0))?;
/// assert_eq!((y, pullback.call(&10.0)), (6.0, (30.0, 20.0)));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// The rule's own.
#[track_caller]
pub fn rrule<'a, P: Primals<'a>, R: Rule<P::Values>>(
    rule: R,
    primals: P,
) -> Result<(R::Output, Pullback<R::Output, P::Values>), Error> {
    rule.rrule_tracking(primals, &|_| true)
}

/// The result of `rule` at `primals`, and its derivative along `tangents`.
///
/// ```
/// use chainrules_core::{frule, functions::Mul};
///
/// assert_eq!(frule(Mul, (&1.0, &0.0), (&2.0, &3.0))?, (6.0, 3.0));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// The rule's own.
///
/// # Panics
/// If a tangent does not have its primal's shape.
#[track_caller]
pub fn frule<'a, P: Primals<'a>, R: Rule<P::Values>>(
    rule: R,
    tangents: <P::Values as Tuple>::TangentRefs<'_>,
    primals: P,
) -> Result<(R::Output, Tangent<R::Output>), Error> {
    rule.frule_tracking(tangents, primals, &|_| true)
}

/// A linear map from cotangents of a result `Y` to cotangents of its inputs `X`. It can be called
/// any number of times.
pub struct Pullback<Y: Differentiable, X: Differentiable> {
    output_shape: Shape,
    accumulate: Box<dyn Fn(&Tangent<Y>, Option<Tangent<X>>) -> Result<Tangent<X>, Error>>,
}

impl<Y: Differentiable, X: Differentiable> Pullback<Y, X> {
    /// `accumulate` adds the cotangent of the inputs to its second argument, where `None` is zero.
    #[doc(hidden)]
    pub fn new(
        output_shape: Shape,
        accumulate: impl Fn(&Tangent<Y>, Option<Tangent<X>>) -> Result<Tangent<X>, Error> + 'static,
    ) -> Self {
        Self {
            output_shape,
            accumulate: Box::new(accumulate),
        }
    }

    /// A pullback from a linear function, for an implementation of [`RuleConfig`](crate::RuleConfig).
    pub fn from_fn(
        output: &Y,
        pullback: impl Fn(&Tangent<Y>) -> Result<Tangent<X>, Error> + 'static,
    ) -> Self {
        Self::new(tangent::shape(output), move |dy, total| {
            let mut dx = pullback(dy)?;
            if let Some(total) = total {
                dx.add_tangent(&total);
            }
            Ok(dx)
        })
    }

    /// The cotangent of the inputs.
    ///
    /// # Panics
    /// If `dy` does not have the result's shape, or a derivative is not implemented.
    #[track_caller]
    pub fn call(&self, dy: &Tangent<Y>) -> Tangent<X> {
        match self.try_call(dy) {
            Ok(dx) => dx,
            Err(error) => panic!("{error}"),
        }
    }

    /// The cotangent of the inputs.
    ///
    /// # Errors
    /// If a derivative is not implemented.
    ///
    /// # Panics
    /// If `dy` does not have the result's shape.
    #[track_caller]
    pub fn try_call(&self, dy: &Tangent<Y>) -> Result<Tangent<X>, Error> {
        self.run(dy, None)
    }

    /// `total` plus the cotangent of the inputs, in the storage of `total` where the rule allows.
    ///
    /// # Errors
    /// As [`try_call`](Self::try_call), whose panics it shares too.
    #[track_caller]
    pub fn accumulate(&self, dy: &Tangent<Y>, total: Tangent<X>) -> Result<Tangent<X>, Error> {
        self.run(dy, Some(total))
    }

    #[track_caller]
    fn run(&self, dy: &Tangent<Y>, total: Option<Tangent<X>>) -> Result<Tangent<X>, Error> {
        let shape = tangent::shape(dy);
        if shape != self.output_shape {
            tangent::shape_mismatch(
                "a result and its cotangent",
                self.output_shape.clone(),
                shape,
            );
        }
        (self.accumulate)(dy, total)
    }
}

impl<Y: Differentiable, X: Differentiable> fmt::Debug for Pullback<Y, X> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Pullback")
            .field("output_shape", &format_args!("{}", self.output_shape))
            .finish_non_exhaustive()
    }
}

/// A tuple of references to one to six differentiable values with one scalar type.
pub trait Primals<'a>: super::sealed::Tuple {
    /// The tuple of the values themselves.
    type Values: Tuple<Refs<'a> = Self>;
}

/// A tuple of one to six differentiable values.
pub trait Tuple: Differentiable {
    /// A reference to each member.
    type Refs<'a>: Copy;
    /// A reference to each member's tangent.
    type TangentRefs<'a>;
    /// The number of members.
    const ARITY: usize;

    /// Borrows each member.
    fn refs(&self) -> Self::Refs<'_>;
    /// Borrows each member's tangent.
    fn tangent_refs(tangent: &Tangent<Self>) -> Self::TangentRefs<'_>;
    /// Copies each member's differentiable part.
    fn to_tangents(refs: Self::Refs<'_>) -> Tangent<Self>;
    /// The number of scalars in each member.
    fn lens(&self) -> Vec<usize>;
}

/// A rule for the tuple of arguments `Values`: one of [`Rule1`] to [`Rule6`], whichever fits.
#[diagnostic::on_unimplemented(message = "`{Self}` has no rule for the arguments `{Values}`")]
pub trait Rule<Values: Tuple> {
    /// The function's result.
    type Output: Differentiable;

    /// The argument at position `i` is a constant unless `tracked(i)`.
    #[doc(hidden)]
    #[track_caller]
    fn rrule_tracking(
        self,
        primals: Values::Refs<'_>,
        tracked: &dyn Fn(usize) -> bool,
    ) -> Result<(Self::Output, Pullback<Self::Output, Values>), Error>;

    #[doc(hidden)]
    #[track_caller]
    fn frule_tracking(
        self,
        tangents: Values::TangentRefs<'_>,
        primals: Values::Refs<'_>,
        tracked: &dyn Fn(usize) -> bool,
    ) -> Result<(Self::Output, Tangent<Self::Output>), Error>;
}

macro_rules! direct_calls {
    ($Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        impl<'a, T: Real, $($A: Differentiable<Scalar = T>),*> Primals<'a> for ($(&'a $A,)*) {
            type Values = ($($A,)*);
        }

        impl<T: Real, $($A: Differentiable<Scalar = T>),*> Tuple for ($($A,)*) {
            type Refs<'a> = ($(&'a $A,)*);
            type TangentRefs<'a> = ($(&'a Tangent<$A>,)*);
            const ARITY: usize = [$($i),*].len();

            fn refs(&self) -> Self::Refs<'_> {
                ($(&self.$i,)*)
            }

            fn tangent_refs(tangent: &Tangent<Self>) -> Self::TangentRefs<'_> {
                ($(&tangent.$i,)*)
            }

            fn to_tangents(refs: Self::Refs<'_>) -> Tangent<Self> {
                ($(refs.$i.to_tangent(),)*)
            }

            fn lens(&self) -> Vec<usize> {
                vec![$(tangent::len(&self.$i)),*]
            }
        }

        impl<R: $Rule<$(Tangent<$A>),*>, T: Real, $($A: Differentiable<Scalar = T>),*> Rule<($($A,)*)> for R {
            type Output = R::Output;

            fn rrule_tracking(self, primals: ($(&$A,)*), tracked: &dyn Fn(usize) -> bool) -> Result<(R::Output, Pullback<R::Output, ($($A,)*)>), Error> {
                let tracked = [$(tracked($i)),*];
                $(let $a = primals.$i.hold();)*
                let (y, pullback) = self.rrule($($a.input(tracked[$i])),*).map_err(Into::into)?;
                let likes = ($(Pooled::<$A::Form, T>::new($A::Form::blank_like::<T>(&$a)),)*);
                let accumulate = move |dy: &Tangent<R::Output>, total: Option<($(Tangent<$A>,)*)>| {
                    let failure = Failure::default();
                    let ($(mut $da,)*) = total.map_or_else(Default::default, |total| ($(Some(total.$i),)*));
                    pullback(dy, $(Sink::optional(&mut $da, tracked[$i].then_some(&*likes.$i), &failure)),*);
                    match failure.get() {
                        Some(missing) => Err(missing.into()),
                        None => Ok(($($da.unwrap_or_else(|| tangent::zero(&*likes.$i)),)*)),
                    }
                };
                let pullback = Pullback::new(tangent::shape(&y), accumulate);
                Ok((y, pullback))
            }

            fn frule_tracking(self, tangents: ($(&Tangent<$A>,)*), primals: ($(&$A,)*), tracked: &dyn Fn(usize) -> bool) -> Result<(R::Output, Tangent<R::Output>), Error> {
                $(
                    let $a = primals.$i.hold();
                    tangent::assert_same_shape::<$A::Form, T, T>("an argument and its tangent", &$a, &tangents.$i.hold());
                )*
                let (y, pushforward) = self.frule($($a.input(tracked($i))),*).map_err(Into::into)?;
                let dy = pushforward($(tracked($i).then_some(tangents.$i)),*);
                Ok((y, dy))
            }
        }
    };
}
crate::__for_each_arity!(direct_calls);
