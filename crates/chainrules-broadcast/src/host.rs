//! Tuples of real arguments on the host.

use chainrules_core::engine::{Extent, Level, Lifted, retype, scalars_of};
use chainrules_core::*;
use ndarray::Dimension;

use crate::arguments::Fuse;
use crate::expression::{Expr, Expression, Placeholder};
use crate::formula::Formula;
use crate::linearization::Linearize;
use crate::rules::{Broadcast, BroadcastSum, Forms, Joined, Onto, Planned};
use crate::shape::{joined, stretch};
use crate::short::Short;
use crate::unzip_broadcast::{Formulas, UnzipBroadcast};

/// A tuple of `N` real scalars and arrays on the host, whose elements an ordinary closure can take.
#[diagnostic::on_unimplemented(
    message = "a closure cannot run on the elements of `{Self}`",
    note = "it takes real scalars and arrays on the host, of one precision and one level of differentiation"
)]
pub trait OnHost<const N: usize>: Arguments {
    /// The form of the result.
    type Form: Container;

    #[doc(hidden)]
    #[track_caller]
    fn map_elements(
        self,
        f: impl Linearize<<Self::Scalar as Level>::Inner, N>,
    ) -> At<Self::Form, Self::Scalar>;

    /// Gives `f` the joined shape, and each argument's scalars stretched to it.
    #[doc(hidden)]
    #[track_caller]
    fn with_scalars<R>(
        self,
        function: &'static str,
        f: impl FnOnce(&Extent<<Self::Form as Arranged>::Dim>, [&[Self::Scalar]; N]) -> R,
    ) -> R;
}

/// A tuple of references to `N` real scalars and arrays on the host, for generic code that knows the form `J`
/// and the scalar `S` of a result but cannot prove them. An axis that no operand has gets the length 1.
pub trait Operands<const N: usize>: Sized {
    /// The tuple of [`Expr`] that a closure gets.
    type Placeholders;

    #[doc(hidden)]
    const PLACEHOLDERS: Self::Placeholders;

    /// `f` of each element.
    #[track_caller]
    fn map_as<J: Container, S: Real>(self, f: impl Linearize<S::Inner, N>) -> At<J, S>;

    /// The sum of `f` of each element.
    #[track_caller]
    fn sum_as<J: Container, S: Real>(self, f: impl Linearize<S::Inner, N>) -> S;

    /// See [`broadcast`](crate::broadcast).
    #[inline(always)]
    #[track_caller]
    fn broadcast_as<J: Container, S: Real, E: Expression>(
        self,
        f: impl FnOnce(Self::Placeholders) -> Expr<E>,
    ) -> At<J, S> {
        self.map_as::<J, S>(f(Self::PLACEHOLDERS))
    }

    /// See [`broadcast_sum`](crate::broadcast_sum).
    #[inline(always)]
    #[track_caller]
    fn broadcast_sum_as<J: Container, S: Real, E: Expression>(
        self,
        f: impl FnOnce(Self::Placeholders) -> Expr<E>,
    ) -> S {
        self.sum_as::<J, S>(f(Self::PLACEHOLDERS))
    }
}

/// With scalars alone, a broadcast is an ordinary scalar operation.
#[inline(always)]
#[track_caller]
pub fn on_scalars<S: Real, const N: usize>(f: impl Linearize<S::Inner, N>, arguments: [S; N]) -> S {
    let (mut x, mut wanted) = ([S::unseen_value(arguments[0]); N], [false; N]);
    for i in 0..N {
        (x[i], wanted[i]) = (
            S::unseen_value(arguments[i]),
            !S::unseen_is_lifted(arguments[i]),
        );
    }
    let (y, partials) = f.at(x, wanted);
    if const { S::TRACES } && S::any_labelled(arguments) {
        return S::linearized_in_trace(y, partials, arguments, &move || {
            f.template().ok_or(f.name())
        });
    }
    <S as Level>::linearized(y, partials, S::watched(f.name(), y, arguments))
}

/// Whether a result of form `J` in the scalar `S` could come from short vectors.
const fn may_be_short<J: Container, S: Real>() -> bool {
    S::LISTS && !J::IS_NESTED && matches!(J::Dim::NDIM, Some(1))
}

/// The operands `$x` in the scalar `$S`, if they are scalars and short vectors.
macro_rules! short {
    ($S:ty, $($x:expr),*) => {
        'short: {
            Short::<$S, _>::new([$(match Argument::listed($x) {
                Some(listed) => listed,
                None => break 'short None,
            }),*])
        }
    };
}

macro_rules! on_host {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $_da:ident $i:tt),*) => {
        on_host!(@ { [$($i),*].len() } ($($A,)*), ($($A::Form,)*): $($A $a $i),*);
    };
    (@ $N:tt $Args:ty, $Forms:ty: $($A:ident $a:ident $i:tt),*) => {
        impl<$($A: Argument<Form: Container>),*> Fuse<$Args, $N> for Reals
        where
            $Args: Arguments,
            $Forms: Forms,
        {
            type Form = Joined<$Forms>;

            #[inline(always)]
            fn map(arguments: $Args, formula: impl Formula<$N>) -> At<Self::Form, Promoted<$Args>> {
                if const { Joined::<$Forms>::IS_SCALAR } {
                    retype(Self::sum(arguments, formula))
                } else if const { may_be_short::<Joined<$Forms>, Promoted<$Args>>() }
                    && let Some(short) = short!(Promoted<$Args>, $(&arguments.$i),*)
                    && let Some(y) = short.map::<Planned<$Forms, false>>(&formula)
                {
                    retype(y)
                } else {
                    apply(Broadcast(formula), arguments)
                }
            }

            #[inline(always)]
            fn sum(arguments: $Args, formula: impl Formula<$N>) -> Promoted<$Args> {
                if const { Joined::<$Forms>::IS_SCALAR } {
                    on_scalars(formula, [$(retype($A::promote::<Promoted<$Args>>(&arguments.$i))),*])
                } else if const { may_be_short::<Joined<$Forms>, Promoted<$Args>>() }
                    && let Some(short) = short!(Promoted<$Args>, $(&arguments.$i),*)
                {
                    short.sum::<Planned<$Forms, true>>(&formula)
                } else {
                    apply(BroadcastSum(formula), arguments)
                }
            }

            fn unzip<F: Formulas<$N, M>, const M: usize>(arguments: $Args, formulas: F) -> At<F::Form<Self::Form>, Promoted<$Args>> {
                apply(UnzipBroadcast(formulas), arguments)
            }
        }

        impl<$($A: Argument<Form: Container>),*> Operands<$N> for ($(&$A,)*) {
            type Placeholders = ($(Expr<Placeholder<$i>>,)*);
            const PLACEHOLDERS: Self::Placeholders = ($(Expr(Placeholder::<$i>),)*);

            #[inline(always)]
            fn map_as<J: Container, S: Real>(self, f: impl Linearize<S::Inner, $N>) -> At<J, S> {
                if const { J::IS_SCALAR } {
                    retype(self.sum_as::<J, S>(f))
                } else if const { may_be_short::<J, S>() }
                    && let ($($a,)*) = ($(Lifted::<$A, S>::new(self.$i),)*)
                    && let Some(short) = short!(S, $(&$a),*)
                    && let Some(y) = short.map::<Planned<$Forms, false>>(&f)
                {
                    retype(y)
                } else {
                    apply(Onto::<_, J, false>::new(f), ($(Lifted::<$A, S>::new(self.$i),)*))
                }
            }

            #[inline(always)]
            fn sum_as<J: Container, S: Real>(self, f: impl Linearize<S::Inner, $N>) -> S {
                $(let $a = Lifted::<$A, S>::new(self.$i);)*
                if const { $($A::Form::IS_SCALAR)&&* } {
                    on_scalars(f, [$(retype(Argument::promote::<S>(&$a))),*])
                } else if const { may_be_short::<J, S>() } && let Some(short) = short!(S, $(&$a),*) {
                    short.sum::<Planned<$Forms, true>>(&f)
                } else {
                    apply(Onto::<_, J, true>::new(f), ($($a,)*))
                }
            }
        }

        impl<$($A: Argument<Form: Container>),*> OnHost<$N> for $Args
        where
            Self: Arguments,
            $Forms: Forms,
        {
            type Form = Joined<$Forms>;

            fn map_elements(self, f: impl Linearize<<Self::Scalar as Level>::Inner, $N>) -> At<Self::Form, Self::Scalar> {
                apply(Broadcast(f), self)
            }

            fn with_scalars<R>(self, function: &'static str, f: impl FnOnce(&Extent<<Self::Form as Arranged>::Dim>, [&[Self::Scalar]; $N]) -> R) -> R {
                $(let $a = scalars_of::<$A, Self::Scalar>(&self.$i);)*
                let extent = joined!(Self::Form, Self::Scalar, function, $(&$a => $A::Form),*);
                f(&extent, [$(&stretch::<$A::Form, Self::Form, Self::Scalar>(&$a, &extent)),*])
            }
        }
    };
}
__for_each_arity!(on_host);
