//! Arithmetic on tracked scalars and arrays.

use std::ops::*;

use chainrules_broadcast::Broadcastable;
use chainrules_broadcast::engine::Function;
use chainrules_core::engine::retype;
use chainrules_core::{
    Argument, Container, Differentiable, Of, Real, ScalarRule, Tangent, functions,
};
use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

use super::Var;

/// The result of an elementwise function of `Args`, among which is a `Var<V>`.
pub(super) type Elementwise<Args, V> =
    Var<Of<<Args as Broadcastable<2>>::Form, <V as Differentiable>::Scalar>>;

/// `Y` is the result's own type, spelled as a `Var` so that methods can be called on it while the
/// type of a literal is still open.
#[inline(always)]
#[track_caller]
pub(super) fn elementwise<Y: Differentiable, const N: usize>(
    rule: impl ScalarRule<N>,
    arguments: impl Broadcastable<N>,
) -> Var<Y> {
    retype(arguments.map_formula(Function(rule)))
}

impl<V: Differentiable<Form: Container>> Neg for Var<V> {
    type Output = Var<Tangent<V>>;

    #[inline(always)]
    #[track_caller]
    fn neg(self) -> Self::Output {
        elementwise(functions::Neg, (self,))
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident $OpAssign:ident $op_assign:ident),*) => {$(
        operators!(@ $Op $op [B: Argument] Var<V>, B);
        operators!(@ $Op $op ['a, B: Argument] &'a Var<V>, B);
        operators!(@ $Op $op [S: Data, D: Dimension] ArrayBase<S, D>, Var<V>);
        operators!(@ $Op $op ['a, S: Data, D: Dimension] &'a ArrayBase<S, D>, Var<V>);
        operators!(@ $Op $op ['a, T, D: Dimension] &'a ArrayRef<T, D>, Var<V>);

        // With `f32` allowed here too, the type of `2.0 * x` could not be inferred.
        impl<V: Differentiable<Form: Container>> $Op<Var<V>> for f64 {
            type Output = Var<Tangent<V>>;

            #[inline(always)]
            #[track_caller]
            fn $op(self, other: Var<V>) -> Self::Output {
                elementwise(functions::$Op, (Var::<V::Scalar>::from_constant(self), other))
            }
        }

        impl<V: Differentiable, B> $OpAssign<B> for Var<V>
        where
            Self: $Op<B, Output = Self>,
        {
            #[inline(always)]
            #[track_caller]
            fn $op_assign(&mut self, other: B) {
                *self = $Op::$op(*self, other);
            }
        }
    )*};
    (@ $Op:ident $op:ident [$($generics:tt)*] $Left:ty, $Right:ty) => {
        impl<$($generics)*, V: Differentiable> $Op<$Right> for $Left
        where
            ($Left, $Right): Broadcastable<2>,
        {
            type Output = Elementwise<($Left, $Right), V>;

            #[inline(always)]
            #[track_caller]
            fn $op(self, other: $Right) -> Self::Output {
                elementwise(functions::$Op, (self, other))
            }
        }
    };
}
operators!(Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign, Div div DivAssign div_assign, Rem rem RemAssign rem_assign);
