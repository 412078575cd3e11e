//! What a differentiable function accepts: plain and tracked values alike.

use std::any::TypeId;

use ndarray::{
    ArcArray, Array, ArrayRef, ArrayView, ArrayView1, ArrayViewMut, CowArray, Dimension,
};

use crate::engine::{
    Engine, Held, Level, Listed, Operand, assembled, borrow, is, outlined, retype, trace,
};
use crate::{
    Arranged, At, Dense, Dual, Form, Numeric, Of, Point, Primitive, Promote, Real, Vector,
};

/// An argument of a differentiable function: a scalar, an array or slice, a reference to a derived
/// struct, or a tracked value.
///
/// A pullback that needs a constant array shares it if it is an `ArcArray`, and copies it otherwise.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the argument of a differentiable function",
    note = "an argument is a float, an array or slice of floats, or a tracked value"
)]
pub trait Argument {
    /// The scalar in which the argument computes: `f64` for `&Array1<f64>`, and `Var<f64>` for
    /// `Var<Array1<f64>>`.
    type Scalar: Real;

    /// The argument's type with that scalar left open.
    type Form: Form;

    // These take `this` so that they never shadow a method of the argument. In both, `S` is what
    // `Self::Scalar` promotes to: itself, or a scalar whose base it is.

    #[doc(hidden)]
    #[track_caller]
    fn operand<S: Real>(this: &Self) -> Operand<'_, Self::Form, S>;

    #[doc(hidden)]
    #[track_caller]
    fn promote<S: Real>(this: &Self) -> At<Self::Form, S> {
        S::assemble(Self::operand::<S>(this))
    }

    /// The scalars of a scalar or a short vector, where they are at hand.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn listed<S: Real>(this: &Self) -> Option<Listed<'_, S>> {
        if const { Self::Form::IS_SCALAR } {
            Some(Listed::One(retype(Self::promote::<S>(this))))
        } else {
            None
        }
    }

    /// Whether it is a plain container of scalars with derivatives, so that `operand` goes through all of them.
    #[doc(hidden)]
    const HOLDS_SCALARS: bool = false;

    /// That container.
    #[doc(hidden)]
    fn held(_this: &Self) -> Held<'_, Self::Form, Self::Scalar> {
        unreachable!("the argument does not hold its scalars")
    }

    /// What `remember` was given for this value and key, if the value is on a tape.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn recall<P: Form>(_this: &Self, _key: impl FnOnce() -> Key) -> Option<At<P, Self::Scalar>> {
        None
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn remember<P: Form>(_this: &Self, _key: impl FnOnce() -> Key, _result: &At<P, Self::Scalar>) {}
}

/// Names a function of one value.
pub type Key = (TypeId, usize);

/// A plain container of `T` as an operand of the engine `S`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn operand_of<K: Form, T: Real, S: Real>(value: Held<'_, K, T>) -> Operand<'_, K, S> {
    if const { T::DEPTH == S::DEPTH } {
        S::split(value.retype())
    } else if const { T::DEPTH == S::Inner::DEPTH } {
        Operand {
            value: value.retype(),
            link: None,
        }
    } else {
        Operand {
            value: Held::owned(K::map(&*value, &mut promote_scalar::<T, S::Inner>)),
            link: None,
        }
    }
}

/// The shape of an argument, seen as one array.
#[inline]
#[track_caller]
pub fn dim_of<A: Argument<Form: Arranged>>(x: &A) -> <A::Form as Arranged>::Dim {
    if let Some(len) = listed_len(x) {
        return retype(ndarray::Ix1(len));
    }
    outlined(
        x,
        A::Form::dim::<A::Scalar>,
        A::Form::dim::<<A::Scalar as Level>::Inner>,
    )
}

/// The shape of an argument, unless one of its scalars is NaN or not from `low` to `high`. A trace requires that none is.
///
/// # Errors
/// The first such scalar.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn dim_if_within<A: Argument<Form: Arranged>>(
    x: &A,
    low: f64,
    high: f64,
) -> Result<<A::Form as Arranged>::Dim, f64> {
    if const { matches!(<<A::Form as Arranged>::Dim as Dimension>::NDIM, Some(1)) }
        && !(A::Scalar::TRACES && trace::is_on())
        && let Some(list) = A::listed::<A::Scalar>(x)
        && let Some(len) = list.len()
        && list.is_within(len, low, high)
    {
        return Ok(retype(ndarray::Ix1(len)));
    }
    let operand = A::operand::<A::Scalar>(x);
    let dim = operand.dim();
    operand.first_outside(low, high).map_or(Ok(dim), Err)
}

/// The number of scalars in an argument.
#[inline]
#[track_caller]
pub fn len_of<A: Argument>(x: &A) -> usize {
    if let Some(len) = listed_len(x) {
        return len;
    }
    outlined(
        x,
        A::Form::len::<A::Scalar>,
        A::Form::len::<<A::Scalar as Level>::Inner>,
    )
}

#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
fn listed_len<A: Argument>(x: &A) -> Option<usize> {
    if const { A::Scalar::LISTS } {
        A::listed::<A::Scalar>(x)?.len()
    } else {
        None
    }
}

/// `x` as the scalar `S` that its type promotes to.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn promote_scalar<T: Real, S: Real>(x: T) -> S {
    if const { T::DEPTH == S::DEPTH } {
        retype(x)
    } else {
        S::from_constant(x.detach().into())
    }
}

/// The items of `Argument` for a scalar that is its own container.
macro_rules! scalar_argument {
    () => {
        type Scalar = Self;
        type Form = $crate::Point;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn operand<S: Real>(this: &Self) -> Operand<'_, $crate::Point, S> {
            $crate::engine::operand_of(Held::<$crate::Point, Self>::Inline(*this))
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn promote<S: Real>(this: &Self) -> S {
            $crate::engine::promote_scalar(*this)
        }
    };
}
pub(crate) use scalar_argument;

// One impl for both floats lets a literal take its type from the other arguments.
impl<P: Primitive> Argument for P {
    scalar_argument!();
}

macro_rules! scalar_references {
    ($([$($generics:tt)*] $Scalar:ty),*) => {$(
        impl<$($generics)*> Argument for &$Scalar {
            type Scalar = $Scalar;
            type Form = Point;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn operand<S: Real>(this: &Self) -> Operand<'_, Point, S> {
                <$Scalar>::operand(*this)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn promote<S: Real>(this: &Self) -> S {
                promote_scalar(**this)
            }
        }
    )*};
}
scalar_references!([] f32, [] f64, [T: Real, const N: usize] Dual<T, N>);

/// The items of `Argument` for a plain differentiable value, or a reference to one.
#[doc(hidden)]
#[macro_export]
macro_rules! __plain_argument {
    ($Value:ty) => {
        type Scalar = <$Value as $crate::Differentiable>::Scalar;
        type Form = <$Value as $crate::Differentiable>::Form;

        fn operand<__S: $crate::Real>(
            this: &Self,
        ) -> $crate::engine::Operand<'_, <Self as $crate::Argument>::Form, __S> {
            $crate::engine::operand_of(<$Value as $crate::Differentiable>::hold(this))
        }

        const HOLDS_SCALARS: bool =
            <<Self as $crate::Argument>::Scalar as $crate::engine::Level>::DEPTH > 0;

        fn held(
            this: &Self,
        ) -> $crate::engine::Held<
            '_,
            <Self as $crate::Argument>::Form,
            <Self as $crate::Argument>::Scalar,
        > {
            <$Value as $crate::Differentiable>::hold(this)
        }
    };
}

macro_rules! array_arguments {
    ($hold:ident: $($Array:ty),*) => {$(
        impl<T: Real, D: Dimension + 'static> Argument for $Array {
            type Scalar = T;
            type Form = Dense<D>;

            #[inline]
            fn operand<S: Real>(this: &Self) -> Operand<'_, Dense<D>, S> {
                operand_of(Held::<Dense<D>, T>::$hold(this))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn listed<S: Real>(this: &Self) -> Option<Listed<'_, S>> {
                Listed::of_array(this)
            }

            const HOLDS_SCALARS: bool = T::DEPTH > 0;

            fn held(this: &Self) -> Held<'_, Dense<D>, T> {
                Held::borrowed_array(this)
            }
        }
    )*};
}
array_arguments!(shared_array: ArcArray<T, D>, &ArcArray<T, D>);
array_arguments!(
    borrowed_array: Array<T, D>, &Array<T, D>, &ArrayRef<T, D>, ArrayView<'_, T, D>, &ArrayView<'_, T, D>,
    &ArrayViewMut<'_, T, D>, CowArray<'_, T, D>, &CowArray<'_, T, D>
);

macro_rules! slice_arguments {
    ($([$($generics:tt)*] $Slice:ty),*) => {$(
        impl<T: Real, $($generics)*> Argument for $Slice {
            type Scalar = T;
            type Form = Vector;

            #[inline]
            fn operand<S: Real>(this: &Self) -> Operand<'_, Vector, S> {
                operand_of(Held::<Vector, T>::Borrowed(ArrayView1::from(&this[..])))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn listed<S: Real>(this: &Self) -> Option<Listed<'_, S>> {
                Listed::of_slice(&this[..])
            }

            const HOLDS_SCALARS: bool = T::DEPTH > 0;

            fn held(this: &Self) -> Held<'_, Vector, T> {
                Held::Borrowed(ArrayView1::from(&this[..]))
            }
        }
    )*};
}
slice_arguments!([] &[T], [] &Vec<T>, [const N: usize] &[T; N]);

/// Lends an argument that generic code cannot copy.
#[derive(Debug)]
pub struct ByRef<'a, A>(pub &'a A);

impl<A> Clone for ByRef<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for ByRef<'_, A> {}

impl<A: Argument> Argument for ByRef<'_, A> {
    type Scalar = A::Scalar;
    type Form = A::Form;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn operand<S: Real>(this: &Self) -> Operand<'_, A::Form, S> {
        A::operand(this.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn promote<S: Real>(this: &Self) -> At<A::Form, S> {
        A::promote::<S>(this.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn listed<S: Real>(this: &Self) -> Option<Listed<'_, S>> {
        A::listed(this.0)
    }

    const HOLDS_SCALARS: bool = A::HOLDS_SCALARS;

    fn held(this: &Self) -> Held<'_, A::Form, A::Scalar> {
        A::held(this.0)
    }

    fn recall<P: Form>(this: &Self, key: impl FnOnce() -> Key) -> Option<At<P, A::Scalar>> {
        A::recall::<P>(this.0, key)
    }

    fn remember<P: Form>(this: &Self, key: impl FnOnce() -> Key, result: &At<P, A::Scalar>) {
        A::remember::<P>(this.0, key, result);
    }
}

/// Lends an argument as one of the scalar `S`, for generic code that knows what its arguments promote to
/// but cannot prove it.
pub struct Lifted<'a, A, S>(&'a A, std::marker::PhantomData<S>);

impl<'a, A: Argument, S: Real> Lifted<'a, A, S> {
    /// # Panics
    /// If `x` has derivatives that `S` cannot hold.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn new(x: &'a A) -> Self {
        assert!(
            A::Scalar::DEPTH == 0 || is::<A::Scalar, S>(),
            "a value of scalar `{}` cannot be used at the scalar `{}`",
            std::any::type_name::<A::Scalar>(),
            std::any::type_name::<S>()
        );
        Self(x, std::marker::PhantomData)
    }
}

impl<A: Argument, S: Real> Argument for Lifted<'_, A, S> {
    type Scalar = S;
    type Form = A::Form;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn operand<U: Real>(this: &Self) -> Operand<'_, A::Form, U> {
        A::operand(this.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn promote<U: Real>(this: &Self) -> At<A::Form, U> {
        A::promote::<U>(this.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn listed<U: Real>(this: &Self) -> Option<Listed<'_, U>> {
        A::listed(this.0)
    }

    const HOLDS_SCALARS: bool = A::HOLDS_SCALARS;

    fn held(this: &Self) -> Held<'_, A::Form, S> {
        A::held(this.0).retype()
    }
}

/// An argument that is known to be real.
pub struct KnownReal<A>(pub A);

impl<A: Argument<Form: Numeric>> Argument for KnownReal<A> {
    type Scalar = A::Scalar;
    type Form = <A::Form as Numeric>::Parts;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn operand<S: Real>(this: &Self) -> Operand<'_, Self::Form, S> {
        type Convert<K, L, S> = for<'a> fn(Operand<'a, K, S>) -> Operand<'a, L, S>;
        retype::<Convert<A::Form, A::Form, S>, Convert<A::Form, Self::Form, S>>(|operand| operand)(
            A::operand(&this.0),
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn listed<S: Real>(this: &Self) -> Option<Listed<'_, S>> {
        A::listed(&this.0)
    }
}

/// A tuple of one to six [`Argument`]s whose scalars promote to one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of arguments that can be used together",
    note = "the arguments need one precision, and those that are tracked need one level of differentiation"
)]
pub trait Arguments: super::sealed::Tuple {
    /// The scalar in which a function of these arguments computes.
    type Scalar: Real;
}

/// The scalar in which a function of the tuple `Args` computes.
pub type Promoted<Args> = <Args as Arguments>::Scalar;

impl<A: Argument> Arguments for (A,) {
    type Scalar = A::Scalar;
}

macro_rules! arguments {
    ($($A:ident)* + $Last:ident) => {
        impl<$($A,)* $Last: Argument> Arguments for ($($A,)* $Last)
        where
            ($($A,)*): Arguments<Scalar: Promote<$Last::Scalar>>,
        {
            type Scalar = <Promoted<($($A,)*)> as Promote<$Last::Scalar>>::Output;
        }
    };
}
arguments!(A + B);
arguments!(A B + C);
arguments!(A B C + D);
arguments!(A B C D + E);
arguments!(A B C D E + F);

/// A copy of `x` as plain floats, with the derivatives of every level left behind.
#[track_caller]
pub fn detach<A: Argument>(x: A) -> Of<A::Form, <A::Scalar as Level>::Base> {
    const { crate::engine::require_host::<A::Form>() };
    A::Form::map(
        &*A::operand::<A::Scalar>(&x).peek(),
        &mut <A::Scalar as Level>::Inner::detach,
    )
}

/// `x` as a constant of its own type: the identity, through which no derivative flows.
///
/// ```
/// use chainrules_core::{Dual, ignore_derivatives};
///
/// let x = Dual::new(3.0, [1.0]);
/// assert_eq!((x * ignore_derivatives(x)).tangents(), [3.0]);
/// ```
#[track_caller]
pub fn ignore_derivatives<A: Argument>(x: A) -> At<A::Form, A::Scalar> {
    if const { A::Scalar::TRACES } && trace::is_on() {
        let x = A::operand::<A::Scalar>(&x);
        trace::begin(std::panic::Location::caller());
        let constants = A::Form::map(&*x.value, &mut A::Scalar::lift);
        let scalars = trace::labelled::<A::Form, A::Scalar>(
            borrow::<A::Form, _>(&constants),
            x.elements().frozen(),
        );
        return assembled::<A::Form, A::Scalar>(scalars);
    }
    let constant = Held::<A::Form, <A::Scalar as Level>::Base>::owned(detach(x));
    A::Scalar::assemble(operand_of(constant))
}

/// Declares a function whose derivative is zero, or has no meaning, so that it takes plain and
/// tracked arguments alike. Its body sees plain values of the declared types.
///
/// ```
/// use chainrules_core::ndarray::{Array1, array};
/// use chainrules_core::{Dual, non_differentiable};
///
/// non_differentiable! {
///     /// How many elements exceed `limit`.
///     pub fn count_above(x: Array1<f64>, limit: f64) -> usize {
///         x.iter().filter(|&&x| x > limit).count()
///     }
/// }
///
/// assert_eq!(count_above(&array![1.0, 2.0, 3.0], Dual::new(1.5, [1.0])), 2);
/// ```
#[macro_export]
macro_rules! non_differentiable {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident($($x:ident: $X:ty),* $(,)?) $(-> $Output:ty)? $body:block)*) => {$(
        $(#[$attribute])*
        #[track_caller]
        $visibility fn $name($($x: impl $crate::Argument<
            Form = <$X as $crate::Differentiable>::Form,
            Scalar: $crate::Real<Base = <$X as $crate::Differentiable>::Scalar>,
        >),*) $(-> $Output)? {
            $(let $x: $crate::Tangent<$X> = $crate::detach($x);)*
            $body
        }
    )*};
}
