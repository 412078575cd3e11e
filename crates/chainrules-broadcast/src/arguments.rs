//! The functions that users call.

use chainrules_core::engine::{Level, Single, retype};
use chainrules_core::{Argument, Arguments, At, Container, Form, Primals, Promoted, Real, apply};

use crate::expression::{Expr, Expression, Placeholder};
use crate::formula::Formula;
use crate::rules::{Broadcast, BroadcastSum, Forms, Joined};

/// Applies `f` to each element of one to six scalars and arrays, broadcast together.
///
/// `f` runs once, on placeholders, and builds an [`Expr`]. So it can use operators, the methods of
/// `Expr` and captured `f64` constants, but no `if`: use [`Condition::select`](crate::Condition::select).
/// A tracked value goes in the tuple.
///
/// ```
/// use chainrules_broadcast::broadcast;
///
/// let x = ndarray::array![-1.0, 0.0, 4.0];
/// assert_eq!(broadcast((&x,), |(x,)| x.gt(0.0).select(x.sqrt(), 0.0)), ndarray::array![0.0, 0.0, 2.0]);
/// ```
///
/// # Panics
/// If the shapes do not broadcast together.
#[inline]
#[track_caller]
pub fn broadcast<Args: Broadcastable<N>, E: Expression, const N: usize>(
    arguments: Args,
    f: impl FnOnce(Args::Placeholders) -> Expr<E>,
) -> At<Args::Form, Args::Scalar> {
    arguments.map_formula(f(Args::PLACEHOLDERS))
}

/// The sum of [`broadcast`], without the array in between.
///
/// ```
/// use chainrules_broadcast::broadcast_sum;
///
/// let x = ndarray::array![1.0, 2.0, 4.0];
/// assert_eq!(broadcast_sum((&x, 2.0), |(x, mean)| (x - mean).powi(2)), 5.0);
/// ```
///
/// # Panics
/// If the shapes do not broadcast together.
#[inline]
#[track_caller]
pub fn broadcast_sum<Args: Broadcastable<N>, E: Expression, const N: usize>(
    arguments: Args,
    f: impl FnOnce(Args::Placeholders) -> Expr<E>,
) -> Args::Scalar {
    arguments.sum_formula(f(Args::PLACEHOLDERS))
}

impl<E: Expression> Broadcast<Expr<E>> {
    /// The rule for `f`, to pass to `rrule` or `frule` with arguments such as `_like`.
    pub fn new<'a, P: Primals<'a, Values: Broadcastable<N>>, const N: usize>(
        _like: P,
        f: impl FnOnce(<P::Values as Broadcastable<N>>::Placeholders) -> Expr<E>,
    ) -> Self {
        Self(f(P::Values::PLACEHOLDERS))
    }

    /// The rule for the sum of the same elements.
    pub fn summed(self) -> BroadcastSum<Expr<E>> {
        BroadcastSum(self.0)
    }
}

/// A tuple of `N` scalars and arrays, plain or tracked, that can be broadcast together.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be broadcast together",
    note = "the operands are scalars and arrays of one precision, and those that are tracked need one level of differentiation"
)]
pub trait Broadcastable<const N: usize>: Arguments {
    /// The form of the result.
    type Form: Container;

    /// The tuple of [`Expr`] that the closure gets.
    type Placeholders;

    #[doc(hidden)]
    const PLACEHOLDERS: Self::Placeholders;

    #[doc(hidden)]
    #[track_caller]
    fn map_formula(self, formula: impl Formula<N>) -> At<Self::Form, Self::Scalar>;

    #[doc(hidden)]
    #[track_caller]
    fn sum_formula(self, formula: impl Formula<N>) -> Self::Scalar;
}

/// With scalars alone, a formula is an ordinary scalar operation.
#[inline(always)]
#[track_caller]
fn on_scalars<S: Real, const N: usize>(formula: impl Formula<N>, arguments: [S; N]) -> S {
    let (mut x, mut wanted) = ([Single(arguments[0].unlift()); N], [false; N]);
    for i in 0..N {
        (x[i], wanted[i]) = (Single(arguments[i].unlift()), !arguments[i].is_lifted());
    }
    let (Single(y), slopes) = formula.evaluate(x, formula.shared(x, wanted));
    let mut partials = [y; N];
    for i in 0..N {
        partials[i] = slopes[i].0;
    }
    <S as Level>::linearized(y, partials, arguments)
}

macro_rules! broadcastable {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        broadcastable!(@ { [$($i),*].len() } ($($A::Form,)*): $($A $i),*);
    };
    (@ $N:tt $Forms:ty: $($A:ident $i:tt),*) => {
        impl<$($A: Argument<Form: Container>),*> Broadcastable<$N> for ($($A,)*)
        where
            Self: Arguments,
            $Forms: Forms,
        {
            type Form = Joined<$Forms>;
            type Placeholders = ($(Expr<Placeholder<$i>>,)*);
            const PLACEHOLDERS: Self::Placeholders = ($(Expr(Placeholder::<$i>),)*);

            #[inline(always)]
            fn map_formula(self, formula: impl Formula<$N>) -> At<Self::Form, Self::Scalar> {
                if const { <Self::Form as Form>::IS_SCALAR } { retype(self.sum_formula(formula)) } else { apply(Broadcast(formula), self) }
            }

            #[inline(always)]
            fn sum_formula(self, formula: impl Formula<$N>) -> Self::Scalar {
                if const { <Self::Form as Form>::IS_SCALAR } {
                    on_scalars(formula, [$(retype($A::promote::<Promoted<Self>>(&self.$i))),*])
                } else {
                    apply(BroadcastSum(formula), self)
                }
            }
        }
    };
}
chainrules_core::__for_each_arity!(broadcastable);
