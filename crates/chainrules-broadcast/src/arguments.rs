//! The functions that users call.

use chainrules_core::engine::Level;
use chainrules_core::*;

use crate::expression::{Expr, Expression, Placeholder};
use crate::formula::Formula;
use crate::rules::{Broadcast, BroadcastSum};
use crate::unzip_broadcast::Formulas;

/// Applies `f` to each element of one to six scalars and arrays, broadcast together.
///
/// `f` runs once, on placeholders, and builds an [`Expr`]. So it can use operators, the methods of
/// `Expr` and captured `f64` constants, but no `if`: use [`Condition::select`](crate::Condition::select).
/// A tracked value goes in the tuple. On the host, a real `f32` formula is computed in `f64` and rounded once.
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

/// `if_true` where `mask` holds, and `if_false` elsewhere, all three broadcast together. The other one
/// has no effect on the value or the gradient, even where it is NaN.
///
/// The mask holds `bool`s, or numbers of which all but 0 count as true, such as those from [`is_less`].
///
/// ```
/// use ndarray::array;
///
/// let y = chainrules_broadcast::if_else(array![true, false], array![1.0, f64::NAN], 0.0);
/// assert_eq!(y, array![1.0, 0.0]);
/// ```
///
/// # Panics
/// If the shapes do not broadcast together.
#[track_caller]
pub fn if_else<M, A: Argument, B, K: Form, S: Real>(mask: M, if_true: A, if_false: B) -> At<K, S>
where
    M: Term<<A::Scalar as Level>::Base>,
    (A, B, M::Numbers): Broadcastable<3, Form = K, Scalar = S>,
{
    let (a, b, flag) = (
        Expr(Placeholder::<0>),
        Expr(Placeholder::<1>),
        Expr(Placeholder::<2>),
    );
    (if_true, if_false, M::numbers(mask)).map_formula(flag.ne(0.0).select(a, b))
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident $method:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        /// If the shapes do not broadcast together.
        #[inline]
        #[track_caller]
        pub fn $name<A, B, K: Form, S: Real>(a: A, b: B) -> At<K, S>
        where
            (A, B): Broadcastable<2, Form = K, Scalar = S>,
        {
            (a, b).map_formula(Expr(Placeholder::<0>).$method(Expr(Placeholder::<1>)).select(1.0, 0.0))
        }
    )*};
}

comparisons! {
    /// 1 where `a < b` and 0 elsewhere, for scalars and arrays. With [`if_else`] it chooses without a branch, so a
    /// compiled model serves both sides.
    ///
    /// ```
    /// use chainrules_broadcast::{if_else, is_less};
    ///
    /// let huber = |x: f64| if_else(is_less(x.abs(), 1.0), x * x, 2.0 * x.abs() - 1.0);
    /// assert_eq!((huber(0.5), huber(-3.0)), (0.25, 5.0));
    /// ```
    is_less lt;
    /// [`is_less`] for `a <= b`.
    is_less_or_equal le;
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
    type Form: Form;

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

    #[doc(hidden)]
    #[track_caller]
    fn unzip_formulas<F: Formulas<N, M>, const M: usize>(
        self,
        formulas: F,
    ) -> At<F::Form<Self::Form>, Self::Scalar>;
}

/// How a domain evaluates formulas over its `N` arguments. The methods are those of [`Broadcastable`].
#[diagnostic::on_unimplemented(
    message = "the elements of `{Args}` cannot be fused",
    note = "they must be real, and all on the host or all on a device"
)]
pub trait Fuse<Args: Arguments, const N: usize> {
    /// The form of the result.
    type Form: Form;

    /// See [`broadcast`].
    #[track_caller]
    fn map(arguments: Args, formula: impl Formula<N>) -> At<Self::Form, Args::Scalar>;

    /// See [`broadcast_sum`].
    #[track_caller]
    fn sum(arguments: Args, formula: impl Formula<N>) -> Args::Scalar;

    /// See [`unzip_broadcast`](crate::unzip_broadcast()).
    #[track_caller]
    fn unzip<F: Formulas<N, M>, const M: usize>(
        arguments: Args,
        formulas: F,
    ) -> At<F::Form<Self::Form>, Args::Scalar>;
}

/// The smallest domain that holds the elements of all the arguments.
macro_rules! domain {
    ($A:ident) => { <$A::Form as Arranged>::Domain };
    ($A:ident $($rest:ident)+) => { <domain!($A) as Domain>::Or<domain!($($rest)+)> };
}
pub(crate) use domain;

macro_rules! broadcastable {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        broadcastable!(@ { [$($i),*].len() } domain!($($A)*), $($A $i),*);
    };
    (@ $N:tt $Domain:ty, $($A:ident $i:tt),*) => {
        impl<$($A: Argument<Form: Arranged>),*> Broadcastable<$N> for ($($A,)*)
        where
            Self: Arguments,
            $Domain: Fuse<Self, $N>,
        {
            type Form = <$Domain as Fuse<Self, $N>>::Form;
            type Placeholders = ($(Expr<Placeholder<$i>>,)*);
            const PLACEHOLDERS: Self::Placeholders = ($(Expr(Placeholder::<$i>),)*);

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn map_formula(self, formula: impl Formula<$N>) -> At<Self::Form, Self::Scalar> {
                <$Domain>::map(self, formula)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn sum_formula(self, formula: impl Formula<$N>) -> Self::Scalar {
                <$Domain>::sum(self, formula)
            }

            fn unzip_formulas<F: Formulas<$N, M>, const M: usize>(self, formulas: F) -> At<F::Form<Self::Form>, Self::Scalar> {
                <$Domain>::unzip(self, formulas)
            }
        }
    };
}
chainrules_core::__for_each_arity!(broadcastable);
