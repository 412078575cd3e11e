//! Groups of tracked values that are handed to a closure on another tape.

use chainrules_core::engine::retype;
use chainrules_core::{Differentiable, Form, Of, Real, bundle};

use crate::Var;

mod sealed {
    pub trait Sealed {}
}

/// A [`Var`], or a tuple or fixed array of these, nested at will.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tracked value, or a tuple or array of them",
    note = "turn a plain value into one with `Var::constant`, or let the closure capture it"
)]
pub trait Tracked: sealed::Sealed + Copy + 'static {
    /// The type of every scalar in the values.
    type Scalar: Real;
    /// The form of the values together.
    type Form: Form;

    #[doc(hidden)]
    #[track_caller]
    fn joined(this: Self) -> Var<Of<Self::Form, Self::Scalar>>;

    #[doc(hidden)]
    #[track_caller]
    fn parted(whole: Var<Of<Self::Form, Self::Scalar>>) -> Self;
}

/// The plain values of a group.
pub(crate) type Values<X> = Of<<X as Tracked>::Form, <X as Tracked>::Scalar>;

impl<V: Differentiable> sealed::Sealed for Var<V> {}

impl<V: Differentiable> Tracked for Var<V> {
    type Scalar = V::Scalar;
    type Form = V::Form;

    fn joined(this: Self) -> Var<Values<Self>> {
        this.retag()
    }

    fn parted(whole: Var<Values<Self>>) -> Self {
        whole.retag()
    }
}

impl<X: Tracked, const N: usize> sealed::Sealed for [X; N] {}

impl<X: Tracked, const N: usize> Tracked for [X; N] {
    type Scalar = X::Scalar;
    type Form = Vec<X::Form>;

    fn joined(this: Self) -> Var<Vec<Values<X>>> {
        bundle(this.map(X::joined))
    }

    fn parted(whole: Var<Vec<Values<X>>>) -> Self {
        std::array::from_fn(|i| X::parted(whole.at(i)))
    }
}

macro_rules! tuple {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $_da:ident $i:tt),*) => {
        impl<$($A: Tracked),*> sealed::Sealed for ($($A,)*) {}

        impl<T: Real, $($A: Tracked<Scalar = T>),*> Tracked for ($($A,)*) {
            type Scalar = T;
            type Form = ($($A::Form,)*);

            fn joined(this: Self) -> Var<Values<Self>> {
                retype(bundle(($($A::joined(this.$i),)*)))
            }

            fn parted(whole: Var<Values<Self>>) -> Self {
                let ($($a,)*) = whole.split();
                ($($A::parted($a),)*)
            }
        }
    };
}

chainrules_core::__for_each_arity!(tuple);
