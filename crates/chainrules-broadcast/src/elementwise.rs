//! One scalar function over real or complex arguments, which is what operators and methods call.

use chainrules_core::*;

use crate::Broadcastable;
use crate::arguments::domain;
use crate::complex::rule::ComplexOf;
use crate::complex::{self, ComplexBroadcast, Holomorphic};
use crate::formula::Function;
use crate::rules::Forms;

/// Applies a scalar rule to each element of up to three scalars and arrays, broadcast together. Complex
/// arguments need a [`Holomorphic`] rule, or `Abs`.
///
/// ```
/// use chainrules_broadcast::elementwise;
/// use chainrules_core::{functions::Mul, num_complex::Complex};
/// use ndarray::array;
///
/// let z = elementwise(Mul, (&array![1.0, 2.0], Complex::new(0.0, 1.0)));
/// assert_eq!(z, array![Complex::new(0.0, 1.0), Complex::new(0.0, 2.0)]);
/// ```
///
/// # Panics
/// If the shapes do not broadcast together.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn elementwise<R, Args: Elementwise<R>>(
    rule: R,
    arguments: Args,
) -> At<Args::Form, Args::Scalar> {
    arguments.apply_to_elements(rule)
}

/// An operator in the precision `P`: the first of `rules`, or the second if an operand is a `bool`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn arithmetic<P: Primitive, A: Term<P>, B: Term<P>, R, WithBool>(
    rules: (R, WithBool),
    a: A,
    b: B,
) -> At<<(A::Numbers, B::Numbers) as Elementwise<R>>::Form, Promoted<(A::Numbers, B::Numbers)>>
where
    (A::Numbers, B::Numbers): Elementwise<R> + Elementwise<WithBool>,
{
    let numbers = (A::numbers(a), B::numbers(b));
    if const { A::IS_BOOL || B::IS_BOOL } {
        engine::retype(elementwise(rules.1, numbers))
    } else {
        elementwise(rules.0, numbers)
    }
}

/// A tuple of scalars and arrays to whose elements the scalar rule `R` applies.
#[diagnostic::on_unimplemented(message = "`{R}` does not apply to the elements of `{Self}`")]
pub trait Elementwise<R>: Arguments {
    /// The form of the result.
    type Form: Form;

    #[doc(hidden)]
    #[track_caller]
    fn apply_to_elements(self, rule: R) -> At<Self::Form, Self::Scalar>;
}

/// How a domain applies `R` to its `N` arguments.
pub trait Route<R, Args: Arguments, const N: usize> {
    /// The form of the result.
    type Form: Form;

    /// See [`elementwise`].
    #[track_caller]
    fn route(rule: R, arguments: Args) -> At<Self::Form, Args::Scalar>;
}

type Parts<A> = <<A as Argument>::Form as Numeric>::Parts;

macro_rules! by_domain {
    ($($N:literal ($($A:ident),*) $Domain:ty;)*) => {$(
        impl<R, $($A: Argument<Form: Arranged>),*> Elementwise<R> for ($($A,)*)
        where
            Self: Arguments,
            $Domain: Route<R, Self, $N>,
        {
            type Form = <$Domain as Route<R, Self, $N>>::Form;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn apply_to_elements(self, rule: R) -> At<Self::Form, Self::Scalar> {
                <$Domain>::route(rule, self)
            }
        }
    )*};
}
by_domain! {
    1 (A) domain!(A);
    2 (A, B) domain!(A B);
    3 (A, B, C) domain!(A B C);
}

impl<R: ScalarRule<N>, Args: Broadcastable<N>, const N: usize> Route<R, Args, N> for Reals {
    type Form = Args::Form;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn route(rule: R, arguments: Args) -> At<Args::Form, Args::Scalar> {
        arguments.map_formula(Function(rule))
    }
}

macro_rules! complexes {
    ($($N:literal ($($A:ident),*);)*) => {$(
        impl<R: Holomorphic<$N>, $($A: Argument<Form: Numeric>),*> Route<R, ($($A,)*), $N> for Complexes
        where
            ($($A,)*): Arguments,
            ($(Parts<$A>,)*): Forms,
        {
            type Form = ComplexOf<($(Parts<$A>,)*)>;

            fn route(rule: R, arguments: ($($A,)*)) -> At<Self::Form, Promoted<($($A,)*)>> {
                apply(ComplexBroadcast(rule), arguments)
            }
        }
    )*};
}
complexes! {
    1 (A);
    2 (A, B);
}

impl<A: Argument<Form: Numeric>> Route<functions::Abs, (A,), 1> for Complexes {
    type Form = Parts<A>;

    fn route(_: functions::Abs, (z,): (A,)) -> At<Parts<A>, A::Scalar> {
        complex::abs(z)
    }
}
