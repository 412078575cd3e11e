//! Arithmetic on tracked scalars and arrays.

use std::ops::*;

use chainrules_broadcast::Elementwise;
use chainrules_broadcast::engine::arithmetic;
use chainrules_core::engine::{Level, retype};
use chainrules_core::num_complex::Complex;
use chainrules_core::{Arranged, Differentiable, Of, Real, Tangent, Term, functions};
use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

use super::Var;

/// The result of the scalar rule `R` on the elements of `Args`, among which is a `Var<V>`.
pub(super) type Applied<R, Args, V> =
    Var<Of<<Args as Elementwise<R>>::Form, <V as Differentiable>::Scalar>>;

type Base<V> = <<V as Differentiable>::Scalar as Level>::Base;
type Numbers<B, V> = <B as Term<Base<V>>>::Numbers;

/// `Y` is the result's own type, spelled as a `Var` so that methods can be called on it while the
/// type of a literal is still open.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(super) fn elementwise<Y: Differentiable, R>(rule: R, arguments: impl Elementwise<R>) -> Var<Y> {
    retype(arguments.apply_to_elements(rule))
}

impl<V: Differentiable<Form: Arranged>> Neg for Var<V>
where
    (Self,): Elementwise<functions::Neg>,
{
    type Output = Var<Tangent<V>>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn neg(self) -> Self::Output {
        elementwise(functions::Neg, (self,))
    }
}

/// `$WithBool` is the rule where an operand is a `bool`.
macro_rules! operators {
    ($($Op:ident $op:ident $OpAssign:ident $op_assign:ident $WithBool:ident),*) => {$(
        operators!(@ $Op $op $WithBool [B,] Var<V>, B);
        operators!(@ $Op $op $WithBool ['a, B,] &'a Var<V>, B);
        operators!(@ $Op $op $WithBool [] bool, Var<V>);
        operators!(@ $Op $op $WithBool [S: Data, D: Dimension,] ArrayBase<S, D>, Var<V>);
        operators!(@ $Op $op $WithBool ['a, S: Data, D: Dimension,] &'a ArrayBase<S, D>, Var<V>);
        operators!(@ $Op $op $WithBool ['a, T, D: Dimension,] &'a ArrayRef<T, D>, Var<V>);

        // With `f32` allowed here too, the type of `2.0 * x` could not be inferred.
        impl<V: Differentiable> $Op<Var<V>> for f64
        where
            (Var<V::Scalar>, Var<V>): Elementwise<functions::$Op>,
        {
            type Output = Var<Tangent<V>>;

            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn $op(self, other: Var<V>) -> Self::Output {
                elementwise(functions::$Op, (Var::<V::Scalar>::from_constant(self), other))
            }
        }

        impl<V: Differentiable> $Op<Var<V>> for Complex<f64>
        where
            (Complex<Var<V::Scalar>>, Var<V>): Elementwise<functions::$Op>,
        {
            type Output = Applied<functions::$Op, (Complex<Var<V::Scalar>>, Var<V>), V>;

            #[track_caller]
            fn $op(self, other: Var<V>) -> Self::Output {
                let [re, im] = [self.re, self.im].map(Var::<V::Scalar>::from_constant);
                elementwise(functions::$Op, (Complex::new(re, im), other))
            }
        }

        impl<V: Differentiable, B> $OpAssign<B> for Var<V>
        where
            Self: $Op<B, Output = Self>,
        {
            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn $op_assign(&mut self, other: B) {
                *self = $Op::$op(*self, other);
            }
        }
    )*};
    (@ $Op:ident $op:ident $WithBool:ident [$($generics:tt)*] $Left:ty, $Right:ty) => {
        impl<$($generics)* V: Differentiable> $Op<$Right> for $Left
        where
            $Left: Term<Base<V>>,
            $Right: Term<Base<V>>,
            (Numbers<$Left, V>, Numbers<$Right, V>): Elementwise<functions::$Op> + Elementwise<functions::$WithBool>,
        {
            type Output = Applied<functions::$Op, (Numbers<$Left, V>, Numbers<$Right, V>), V>;

            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn $op(self, other: $Right) -> Self::Output {
                retype(arithmetic::<Base<V>, _, _, _, functions::$WithBool>((functions::$Op, functions::$WithBool), self, other))
            }
        }
    };
}
operators!(
    Add add AddAssign add_assign Add,
    Sub sub SubAssign sub_assign Sub,
    Mul mul MulAssign mul_assign StrongMul,
    Div div DivAssign div_assign Div,
    Rem rem RemAssign rem_assign Rem
);
