//! The same numbers in another representation, with their derivatives.

use ndarray::{Array, ArrayRef, ArrayView, Dimension, Ix1, aview1};

use crate::engine::elements::Elements;
use crate::engine::{Engine, Held, Level, is, require_host, retype};
use crate::{Argument, At, Form, Of, Primitive, Real, Vector, tangent};

/// A plain value that holds the scalars of `x`: for a `Var<Array1<f64>>`, an `Array1<Var<f64>>`.
#[track_caller]
pub fn to_scalars<A: Argument>(x: A) -> Of<A::Form, A::Scalar> {
    const { require_host::<A::Form>() };
    A::Scalar::unpack::<A::Form>(A::promote::<A::Scalar>(&x))
}

/// The inverse of [`to_scalars`].
#[track_caller]
pub fn from_scalars<A: Argument>(x: A) -> At<A::Form, A::Scalar> {
    A::promote::<A::Scalar>(&x)
}

/// [`to_scalars`] at the scalar `S`, with no copy of plain floats.
#[track_caller]
pub fn scalars_of<A: Argument, S: Real>(x: &A) -> Held<'_, A::Form, S> {
    const { require_host::<A::Form>() };
    if const { S::DEPTH == 0 } {
        A::operand::<S>(x).value.retype()
    } else {
        Held::owned(S::unpack::<A::Form>(A::promote::<S>(x)))
    }
}

/// [`to_scalars`], with no copy where `x` is such a plain value already.
#[track_caller]
pub fn into_scalars<A: Argument + 'static>(x: A) -> Of<A::Form, A::Scalar> {
    match is::<A, Of<A::Form, A::Scalar>>() {
        true => retype(x),
        false => to_scalars(x),
    }
}

/// [`from_scalars`], with no copy where the engine's values are plain.
#[track_caller]
pub fn assembled<K: Form, S: Real>(scalars: Of<K, S>) -> At<K, S> {
    if is::<Of<K, S>, At<K, S>>() {
        return retype(scalars);
    }
    let whole = match is::<K, Vector>()
        .then(|| S::list(&Elements::of::<K>(&scalars)))
        .flatten()
    {
        Some(list) => retype(list),
        None => Argument::promote::<S>(&scalars),
    };
    K::recycle::<S>(scalars);
    whole
}

/// `x` in `f64`. An `f32` input still gets an `f32` gradient.
#[track_caller]
pub fn to_double<A: Argument>(x: A) -> At<A::Form, <A::Scalar as Level>::Wide> {
    assembled::<A::Form, _>(tangent::map(&to_scalars(x), A::Scalar::widen))
}

/// `x` rounded to `f32`. An `f64` input still gets an `f64` gradient.
#[track_caller]
pub fn to_single<A: Argument>(x: A) -> At<A::Form, <A::Scalar as Level>::Narrow> {
    assembled::<A::Form, _>(tangent::map(&to_scalars(x), |x| {
        <A::Scalar as Level>::Narrow::narrow(x.widen())
    }))
}

/// An operand or a datum in the precision `P`: an [`Argument`], or a `bool` or an integer, or an array of
/// those. A `bool` counts as 0 or 1, and a false factor gives 0 even with infinity and NaN.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the operand of a differentiable operator",
    note = "an operand is a number or a `bool`, an array of them, or a tracked value"
)]
pub trait Term<P: Primitive> {
    /// The operand as numbers.
    type Numbers: Argument;

    #[doc(hidden)]
    const IS_BOOL: bool = false;

    #[doc(hidden)]
    fn numbers(this: Self) -> Self::Numbers;
}

impl<P: Primitive, A: Argument> Term<P> for A {
    type Numbers = A;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn numbers(this: A) -> A {
        this
    }
}

macro_rules! discrete {
    ($($E:ident),*) => {$(
        impl<P: Primitive> Term<P> for $E {
            type Numbers = P;
            const IS_BOOL: bool = discrete!(@is_bool $E);

            #[inline]
            fn numbers(this: $E) -> P {
                P::from_constant(discrete!(@float $E this))
            }
        }

        discrete!(@arrays $E D, |x| x.view(); [D: Dimension + 'static]
            Array<$E, D>, &Array<$E, D>, &ArrayRef<$E, D>, ArrayView<'_, $E, D>);
        discrete!(@arrays $E Ix1, |x| aview1(x); [] &[$E], &Vec<$E>);
        discrete!(@arrays $E Ix1, |x| aview1(x); [const N: usize] &[$E; N]);
    )*};
    (@arrays $E:ident $D:ty, |$x:ident| $view:expr; $generics:tt $($Array:ty),*) => {
        $(discrete!(@array $E $D, |$x| $view; $generics $Array);)*
    };
    (@array $E:ident $D:ty, |$x:ident| $view:expr; [$($generics:tt)*] $Array:ty) => {
        impl<P: Primitive, $($generics)*> Term<P> for $Array {
            type Numbers = Array<P, $D>;
            const IS_BOOL: bool = discrete!(@is_bool $E);

            fn numbers($x: Self) -> Array<P, $D> {
                $view.mapv(<$E as Term<P>>::numbers)
            }
        }
    };
    (@is_bool bool) => { true };
    (@is_bool $E:ident) => { false };
    (@float bool $x:ident) => { f64::from($x) };
    (@float $E:ident $x:ident) => { $x as f64 };
}
discrete!(bool, i32, i64, u8, u32, u64, usize);
