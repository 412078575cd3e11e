//! Calling a rule through whichever engine its arguments belong to.

use std::panic::Location;

use crate::engine::{Call, Engine, Forward, Level, Operand, Origin, Recorder, Reverse, trace};
use crate::rule::traits::*;
use crate::{Argument, Arguments, At, Differentiable, Form, Infallible, Of, Promoted, Real, Sink};

/// Applies a rule that cannot fail. With plain arguments that computes the value, with dual numbers
/// it runs the forward rule, and with tracked arguments it records the reverse rule.
#[inline]
#[track_caller]
pub fn apply<R, Args: Apply<R, Error = Infallible>>(rule: R, arguments: Args) -> Args::Output {
    let Ok(output) = arguments.apply(rule);
    output
}

/// [`apply`] for a rule that can fail.
///
/// # Errors
/// The rule's own.
#[inline]
#[track_caller]
pub fn try_apply<R, Args: Apply<R>>(rule: R, arguments: Args) -> Result<Args::Output, Args::Error> {
    arguments.apply(rule)
}

/// A tuple of [`Argument`]s for which `R` has a rule.
#[diagnostic::on_unimplemented(message = "`{R}` has no rule for the arguments `{Self}`")]
pub trait Apply<R> {
    /// The rule's result: tracked if any argument is, and otherwise plain.
    type Output;

    /// The rule's error.
    type Error;

    #[doc(hidden)]
    #[track_caller]
    fn apply(self, rule: R) -> Result<Self::Output, Self::Error>;
}

type Inner<Args> = <Promoted<Args> as Level>::Inner;
type FormOf<V> = <V as Differentiable>::Form;

macro_rules! engine_calls {
    ($Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $K:ident $a:ident $da:ident $i:tt),*) => {
        impl<R, $($A: Argument),*> Apply<R> for ($($A,)*)
        where
            Self: Arguments,
            R: $Rule<$(Of<$A::Form, Inner<Self>>),*, Output: Differentiable<Scalar = Inner<Self>>>,
        {
            type Output = At<FormOf<R::Output>, Promoted<Self>>;
            type Error = R::Error;

            #[inline]
            fn apply(self, rule: R) -> Result<Self::Output, R::Error> {
                Promoted::<Self>::run((rule, $($A::operand::<Promoted<Self>>(&self.$i)),*))
            }
        }

        impl<S: Real, R, $($K: Form),*> Call<S> for (R, $(Operand<'_, $K, S>),*)
        where
            R: $Rule<$(Of<$K, S::Inner>),*, Output: Differentiable<Scalar = S::Inner>>,
        {
            type Form = FormOf<R::Output>;
            type Error = R::Error;

            #[inline]
            fn is_constant(&self) -> bool {
                let (_, $($a),*) = self;
                $($a.link.is_none())&&*
            }

            #[inline(never)]
            fn plain(self) -> Result<Of<Self::Form, S::Inner>, R::Error> {
                let (rule, $($a),*) = self;
                let (y, _) = rule.rrule($($a.value.input(false)),*)?;
                Ok(y.into_tangent())
            }

            fn forward(self) -> Result<At<Self::Form, S>, R::Error>
            where
                S: Forward,
            {
                let (rule, $($a),*) = self;
                let (y, pushforward) = rule.frule($($a.input()),*)?;
                let tangent = |direction| pushforward($($a.link.as_ref().map(|link| S::seed::<$K>(link, direction))),*);
                let origin = Origin::default()$(.and($a.link.as_ref().map(S::origin_of_link::<$K>).unwrap_or_default()))*;
                Ok(S::join::<Self::Form>(&y.into_tangent(), origin, tangent))
            }

            // One frame for the whole call, so that the pullback is built where it will stay.
            #[inline(never)]
            fn reverse(self) -> Result<At<Self::Form, S>, R::Error>
            where
                S: Reverse,
            {
                #[cold]
                #[track_caller]
                fn describe<S: Real, R: $Rule<$(Of<$K, S::Inner>),*>, $($K: Form),*>(rule: &R, $($a: &Operand<$K, S>),*) {
                    trace::begin(Location::caller());
                    trace::expect(R::rule_name(rule), rule.describe_to_trace($(&$a.described()),*));
                }
                let (rule, $($a),*) = self;
                if const { S::TRACES } && trace::is_on() && ($($a.link.is_some())||*) {
                    describe::<S, R, $($K),*>(&rule, $(&$a),*);
                }
                let mut recorder = S::Recorder::begin(|| R::rule_name(&rule));
                $(let Operand { value: $a, link: mut $da } = $a;)*
                $(if let Some(link) = &mut $da {
                    recorder.depend_on::<$K>(link);
                })*
                let (y, pullback) = match rule.rrule($($a.input($da.is_some())),*) {
                    Ok(result) => result,
                    Err(error) => {
                        if const { S::TRACES } {
                            trace::rule_failed();
                        }
                        return Err(error);
                    }
                };
                let links = ($($da,)*);
                Ok(recorder.finish::<Self::Form>(y.into_tangent(), move |dy, sweep| {
                    $(let mut $da = links.$i.as_ref().and_then(S::take::<$K>);)*
                    pullback(dy, $(Sink::optional(&mut $da, links.$i.as_ref().map(S::like::<$K>), S::failure(sweep))),*);
                    $(if let (Some(link), Some(cotangent)) = (&links.$i, $da) {
                        S::put::<$K>(sweep, link, cotangent);
                    })*
                }))
            }
        }
    };
}
crate::__for_each_arity!(engine_calls);
