//! The methods that work on each element of a tracked scalar or array.

use chainrules_broadcast::{Elementwise, complex};
use chainrules_core::engine::{Level, retype};
use chainrules_core::{Arranged, Differentiable, Numeric, Of, Tangent, functions};

use super::Var;
use super::operators::{Applied, elementwise};

macro_rules! methods {
    ($($doc:literal $name:ident $Rule:ident $other:tt;)*) => {
        $(methods!(@ $doc $name $Rule $other);)*
    };
    (@ $doc:literal $name:ident $Rule:ident ()) => { methods!(@ $doc $name $Rule []); };
    (@ $doc:literal $name:ident $Rule:ident ($b:ident)) => { methods!(@ $doc $name $Rule [$b B]); };
    (@ $doc:literal $name:ident $Rule:ident ($b:ident, $c:ident)) => { methods!(@ $doc $name $Rule [$b B $c C]); };
    (@ $doc:literal $name:ident $Rule:ident [$($other:ident $Other:ident)*]) => {
        #[doc = $doc]
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[track_caller]
        pub fn $name<$($Other),*>(self $(, $other: $Other)*) -> Applied<functions::$Rule, (Self, $($Other),*), V>
        where
            (Self, $($Other),*): Elementwise<functions::$Rule>,
        {
            elementwise(functions::$Rule, (self, $($other),*))
        }
    };
}

macro_rules! real_valued {
    ($($doc:literal $name:ident;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $name(self) -> Var<Of<<V::Form as Numeric>::Parts, V::Scalar>> {
            retype(complex::$name(self))
        }
    )*};
}

/// Functions of each element, for scalars and arrays. Complex ones have `abs` and the functions that are
/// [`Holomorphic`](complex::Holomorphic).
impl<V: Differentiable<Form: Arranged>> Var<V> {
    /// Any function of one scalar that has a rule, such as one from `scalar_rule!`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn apply<R>(self, rule: R) -> Var<Tangent<V>>
    where
        (Self,): Elementwise<R, Form = V::Form>,
    {
        elementwise(rule, (self,))
    }

    /// x to a whole power.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn powi(self, n: i32) -> Var<Tangent<V>>
    where
        (Self,): Elementwise<functions::Powi>,
    {
        elementwise(functions::Powi(n), (self,))
    }

    chainrules_core::__float_functions!(methods);
    chainrules_core::__special_functions!(methods);
}

/// Parts of complex numbers, and casts.
impl<V: Differentiable<Form: Numeric>> Var<V> {
    real_valued! {
        "The real part." re;
        "The imaginary part." im;
        "|z|²." abs2;
        "The angle from the positive real axis, in [−π, π]." arg;
    }

    /// The complex conjugate.
    #[track_caller]
    pub fn conj(self) -> Var<Tangent<V>> {
        retype(complex::conj(self))
    }

    /// The same numbers in `f64`.
    #[track_caller]
    pub fn to_double(self) -> Var<Of<V::Form, <V::Scalar as Level>::Wide>> {
        retype(chainrules_core::to_double(self))
    }

    /// The same numbers rounded to `f32`.
    #[track_caller]
    pub fn to_single(self) -> Var<Of<V::Form, <V::Scalar as Level>::Narrow>> {
        retype(chainrules_core::to_single(self))
    }
}
