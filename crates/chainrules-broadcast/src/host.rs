//! Tuples of real arguments on the host.

use chainrules_core::engine::{Extent, Level, Single, retype, scalars_of};
use chainrules_core::*;

use crate::arguments::Fuse;
use crate::formula::Formula;
use crate::linearization::Linearize;
use crate::rules::{Broadcast, BroadcastSum, Forms, Joined};
use crate::shape::{joined, stretch};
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
                if const { Joined::<$Forms>::IS_SCALAR } { retype(Self::sum(arguments, formula)) } else { apply(Broadcast(formula), arguments) }
            }

            #[inline(always)]
            fn sum(arguments: $Args, formula: impl Formula<$N>) -> Promoted<$Args> {
                if const { Joined::<$Forms>::IS_SCALAR } {
                    on_scalars(formula, [$(retype($A::promote::<Promoted<$Args>>(&arguments.$i))),*])
                } else {
                    apply(BroadcastSum(formula), arguments)
                }
            }

            fn unzip<F: Formulas<$N, M>, const M: usize>(arguments: $Args, formulas: F) -> At<F::Form<Self::Form>, Promoted<$Args>> {
                apply(UnzipBroadcast(formulas), arguments)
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
