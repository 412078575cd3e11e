//! One rule trait per number of arguments. A tuple is never a local type, so a single trait over
//! tuples would keep other crates from adding rules for their own types to an existing function.

use num_traits::Zero;

use crate::engine::trace::{Described, Description};
use crate::engine::{Failure, borrow};
use crate::rule::transpose;
use crate::{Differentiable, Error, Form, Infallible, Input, Replay, Sink, Tangent, tangent};

/// The tangent that a pushforward gets for a constant argument is `None`.
type Seed<'a, V> = Option<&'a Tangent<V>>;

macro_rules! rule_traits {
    ($Rule:ident $Pullback:ident $Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $_i:tt),*) => {
        #[doc = concat!("The pullback of a [`", stringify!($Rule), "`]. It gets the cotangent of the output `Y`, and adds each")]
        /// argument's share to that argument's sink. It is linear, and may be called many times.
        pub trait $Pullback<Y: Differentiable, $($A: Differentiable),*>: Fn(&Tangent<Y>, $(Sink<$A>),*) + 'static {}

        impl<F, Y: Differentiable, $($A: Differentiable),*> $Pullback<Y, $($A),*> for F where F: Fn(&Tangent<Y>, $(Sink<$A>),*) + 'static {}

        #[doc = concat!("The pushforward of a [`", stringify!($Rule), "`]. It gets each argument's tangent, or `None` for a")]
        /// constant, and returns the tangent of the output `Y`. It is called once per direction.
        pub trait $Pushforward<Y: Differentiable, $($A: Differentiable),*>: Fn($(Seed<$A>),*) -> Tangent<Y> {}

        impl<F, Y: Differentiable, $($A: Differentiable),*> $Pushforward<Y, $($A),*> for F where F: Fn($(Seed<$A>),*) -> Tangent<Y> {}

        /// A function and its derivative, for as many differentiable arguments as the name says.
        /// Arguments with no tangent, such as axes and indices, are fields of the implementing type.
        ///
        /// Implement it for every [`Real`](crate::Real) to get higher derivatives, or for `f64`
        /// alone to get first derivatives in both modes. The [crate's page](crate) has an example.
        #[diagnostic::on_unimplemented(message = "`{Self}` has no rule for arguments of these types")]
        pub trait $Rule<$($A: Differentiable),*>: Sized {
            /// The function's result.
            type Output: Differentiable;

            /// How the function fails on bad values: [`Error`], or `Infallible`.
            type Error: Into<Error>;

            /// The reverse rule: the result, and its pullback.
            ///
            /// # Errors
            /// On values for which the function has no result.
            #[track_caller]
            fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Self::Error>;

            /// The forward rule: the result, and its pushforward.
            ///
            /// The default transposes the pullback, with one call per scalar of the result. That is
            /// the best there is for a scalar result; override it for a large one.
            ///
            /// # Errors
            /// As `rrule`.
            #[track_caller]
            fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Self::Error> {
                let (y, pullback) = self.rrule($($a),*)?;
                let like = tangent::zero(&y);
                let pushforward = move |$($da: Seed<$A>),*| {
                    transpose(&like, |dy| {
                        let (failure, mut sum) = (Failure::default(), <Self::Output as Differentiable>::Scalar::zero());
                        $(let mut $a = None;)*
                        pullback(dy, $(Sink::optional(&mut $a, $da, &failure)),*);
                        if let Some(missing) = failure.get() {
                            panic!("{missing}");
                        }
                        $(if let (Some(cotangent), Some(seed)) = ($a, $da) {
                            sum += crate::engine::retype::<$A::Scalar, <Self::Output as Differentiable>::Scalar>(tangent::dot(&cotangent, seed));
                            $A::Form::recycle::<$A::Scalar>(cotangent);
                        })*
                        sum
                    })
                };
                Ok((y, pushforward))
            }

            /// Lets a compiled model call this rule. By default a model that uses the rule stays on the tape, and
            /// `Some(Replay::new(self.clone()))` opts in. See [`Replay`] for what that promises.
            fn replay(&self) -> Option<Replay<($($A,)*)>> {
                None
            }

            /// What a report calls the rule.
            #[doc(hidden)]
            fn rule_name(_this: &Self) -> &'static str {
                std::any::type_name::<Self>()
            }

            /// Adds the call to the trace, before `rrule` runs. If that will panic or fail, any answer will do.
            #[doc(hidden)]
            #[track_caller]
            fn describe_to_trace(&self, $($a: &Described<$A>),*) -> Option<Description> {
                $Rule::<$($A),*>::replay(self)?.described($($a),*)
            }
        }
    };
}
crate::__for_each_arity!(rule_traits);

/// The forward rule of a linear function `f` of one argument, which is `f` applied to the tangent.
/// Return it from [`Rule1::frule`].
///
/// # Errors
/// Never. The `Result` is the one that `frule` returns.
pub fn linear<X: Differentiable, Y: Differentiable>(
    x: Input<X>,
    f: impl Fn(&<X::Form as Form>::Ref<X::Scalar>) -> Y,
) -> Result<(Y, impl Pushforward1<Y, X>), Infallible> {
    let y = f(&x);
    Ok((y, move |dx: Seed<X>| match dx {
        Some(dx) => f(borrow::<X::Form, X::Scalar>(dx)).into_tangent(),
        None => tangent::zero(&f(&x)),
    }))
}
