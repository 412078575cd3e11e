//! Tuples of real arguments on the host.

use chainrules_core::engine::{Extent, Level, Lifted, known_form, scalars_of};
use chainrules_core::*;

use crate::arguments::Fuse;
use crate::expression::{Expr, Expression, Placeholder};
use crate::formula::Formula;
use crate::kernel::{Plan, Planned, are_scalars};
use crate::linearization::{Linearize, Passes, WithPlan};
use crate::rules::{Broadcast, Forms, Joined, Onto};
use crate::shape::{joined, stretch};
use crate::short::{Short, may_be_short};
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
pub trait Operands<const N: usize>: Copy {
    /// The tuple of [`Expr`] that a closure gets.
    type Placeholders;

    #[doc(hidden)]
    const PLACEHOLDERS: Self::Placeholders;

    /// Which operands are scalars.
    type Plan<const SUMMED: bool>: Plan<N>;

    /// The operands, if all are scalars.
    #[track_caller]
    fn scalars<S: Real>(self) -> [S; N];

    /// The operands, if they are scalars and short vectors of one length.
    #[track_caller]
    fn short<S: Real>(&self) -> Option<Short<'_, S, N>>;

    /// [`map_as`](Self::map_as) as one rule.
    #[track_caller]
    fn mapped<J: Container, S: Real>(self, f: &dyn Passes<S::Inner, N>) -> At<J, S>;

    /// [`sum_as`](Self::sum_as) as one rule.
    #[track_caller]
    fn summed<J: Container, S: Real>(self, f: &dyn Passes<S::Inner, N>) -> S;

    /// `f` of each element, or the sum of those. The result has the form `Y`, which for a sum is `Point`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn evaluate<J: Container, Y: Form, S: Real, const SUMMED: bool>(
        self,
        f: impl Linearize<S::Inner, N>,
    ) -> At<Y, S> {
        if const { Y::IS_SCALAR && are_scalars::<Self::Plan<SUMMED>, N>() } {
            return known_form::<Y, S>(on_scalars(f, self.scalars::<S>()));
        }
        if const { may_be_short::<J, S>() }
            && let Some(short) = self.short::<S>()
        {
            if const { SUMMED } {
                return known_form::<Y, S>(short.sum::<Self::Plan<true>>(&f));
            } else if let Some(y) = short.map::<Self::Plan<false>>(&f) {
                return known_form::<Y, _>(y);
            }
        }
        let f = WithPlan::<_, Self::Plan<SUMMED>, S>::new(f);
        if const { SUMMED } {
            known_form::<Y, S>(self.summed::<J, S>(&f))
        } else {
            known_form::<Y, _>(self.mapped::<J, S>(&f))
        }
    }

    /// `f` of each element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn map_as<J: Container, S: Real>(self, f: impl Linearize<S::Inner, N>) -> At<J, S> {
        self.evaluate::<J, J, S, false>(f)
    }

    /// The sum of `f` of each element.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn sum_as<J: Container, S: Real>(self, f: impl Linearize<S::Inner, N>) -> S {
        self.evaluate::<J, Point, S, true>(f)
    }

    /// See [`broadcast`](crate::broadcast).
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn broadcast_as<J: Container, S: Real, E: Expression>(
        self,
        f: impl FnOnce(Self::Placeholders) -> Expr<E>,
    ) -> At<J, S> {
        self.map_as::<J, S>(f(Self::PLACEHOLDERS))
    }

    /// See [`broadcast_sum`](crate::broadcast_sum).
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn broadcast_sum_as<J: Container, S: Real, E: Expression>(
        self,
        f: impl FnOnce(Self::Placeholders) -> Expr<E>,
    ) -> S {
        self.sum_as::<J, S>(f(Self::PLACEHOLDERS))
    }
}

/// With scalars alone, a broadcast is an ordinary scalar operation.
#[cfg_attr(not(debug_assertions), inline(always))]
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

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn map(arguments: $Args, formula: impl Formula<$N>) -> At<Self::Form, Promoted<$Args>> {
                ($(&arguments.$i,)*).map_as::<Self::Form, Promoted<$Args>>(formula)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn sum(arguments: $Args, formula: impl Formula<$N>) -> Promoted<$Args> {
                ($(&arguments.$i,)*).sum_as::<Self::Form, Promoted<$Args>>(formula)
            }

            fn unzip<F: Formulas<$N, M>, const M: usize>(arguments: $Args, formulas: F) -> At<F::Form<Self::Form>, Promoted<$Args>> {
                apply(UnzipBroadcast(formulas), arguments)
            }
        }

        impl<$($A: Argument<Form: Container>),*> Operands<$N> for ($(&$A,)*) {
            type Placeholders = ($(Expr<Placeholder<$i>>,)*);
            type Plan<const SUMMED: bool> = Planned<($(<$A::Form as Container>::Flat,)*), SUMMED>;
            const PLACEHOLDERS: Self::Placeholders = ($(Expr(Placeholder::<$i>),)*);

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn scalars<S: Real>(self) -> [S; $N] {
                [$(known_form::<Point, _>(Argument::promote::<S>(&Lifted::<$A, S>::new(self.$i)))),*]
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn short<S: Real>(&self) -> Option<Short<'_, S, $N>> {
                Short::new([$($A::listed::<S>(self.$i)?),*])
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn mapped<J: Container, S: Real>(self, f: &dyn Passes<S::Inner, $N>) -> At<J, S> {
                apply(Onto::<_, J, $N, false>::new(f), ($(Lifted::<$A, S>::new(self.$i),)*))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn summed<J: Container, S: Real>(self, f: &dyn Passes<S::Inner, $N>) -> S {
                apply(Onto::<_, J, $N, true>::new(f), ($(Lifted::<$A, S>::new(self.$i),)*))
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
