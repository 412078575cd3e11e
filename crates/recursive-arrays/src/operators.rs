//! Arithmetic on plain containers, by the same rules as on tracked ones.

use std::ops::*;

use chainrules_broadcast::engine::arithmetic;
use chainrules_broadcast::{Elementwise, elementwise};
use chainrules_core::engine::Level;
use chainrules_core::*;
use ndarray::{ArrayBase, Data, Dimension};

use crate::{ArrayPartition, VectorOfArray};

type Base<V> = <<V as Differentiable>::Scalar as Level>::Base;
type Numbers<B, V> = <B as Term<Base<V>>>::Numbers;
type Applied<R, Args> = At<<Args as Elementwise<R>>::Form, Promoted<Args>>;

/// `$WithBool` is the rule where an operand is a `bool`.
macro_rules! operators {
    ($Container:ident: $($Op:ident $op:ident $OpAssign:ident $op_assign:ident $WithBool:ident),*) => {
        $(
            operators!(@sides $Op $op $WithBool [] $Container<V>);
            operators!(@sides $Op $op $WithBool ['c,] &'c $Container<V>);

            impl<V, B> $OpAssign<B> for $Container<V>
            where
                for<'c> &'c Self: $Op<B, Output = Self>,
            {
                #[track_caller]
                fn $op_assign(&mut self, other: B) {
                    *self = $Op::$op(&*self, other);
                }
            }
        )*
        operators!(@neg [] $Container<V>);
        operators!(@neg ['c,] &'c $Container<V>);
    };
    (@neg [$($generics:tt)*] $This:ty) => {
        impl<$($generics)* V: Differentiable> Neg for $This
        where
            (Self,): Elementwise<functions::Neg>,
        {
            type Output = Applied<functions::Neg, (Self,)>;

            fn neg(self) -> Self::Output {
                elementwise(functions::Neg, (self,))
            }
        }
    };
    (@sides $Op:ident $op:ident $WithBool:ident [$($generics:tt)*] $This:ty) => {
        operators!(@ $Op $op $WithBool [$($generics)* B,] $This, B);
        operators!(@ $Op $op $WithBool [$($generics)*] f64, $This);
        operators!(@ $Op $op $WithBool [$($generics)*] bool, $This);
        operators!(@ $Op $op $WithBool [$($generics)* S: Data, D: Dimension,] ArrayBase<S, D>, $This);
        operators!(@ $Op $op $WithBool ['a, $($generics)* S: Data, D: Dimension,] &'a ArrayBase<S, D>, $This);
    };
    (@ $Op:ident $op:ident $WithBool:ident [$($generics:tt)*] $Left:ty, $Right:ty) => {
        impl<$($generics)* V: Differentiable> $Op<$Right> for $Left
        where
            $Left: Term<Base<V>>,
            $Right: Term<Base<V>>,
            (Numbers<$Left, V>, Numbers<$Right, V>): Elementwise<functions::$Op> + Elementwise<functions::$WithBool>,
        {
            type Output = Applied<functions::$Op, (Numbers<$Left, V>, Numbers<$Right, V>)>;

            #[track_caller]
            fn $op(self, other: $Right) -> Self::Output {
                arithmetic::<Base<V>, _, _, _, functions::$WithBool>((functions::$Op, functions::$WithBool), self, other)
            }
        }
    };
}
operators!(VectorOfArray: Add add AddAssign add_assign Add, Sub sub SubAssign sub_assign Sub, Mul mul MulAssign mul_assign StrongMul, Div div DivAssign div_assign Div);
operators!(ArrayPartition: Add add AddAssign add_assign Add, Sub sub SubAssign sub_assign Sub, Mul mul MulAssign mul_assign StrongMul, Div div DivAssign div_assign Div);
