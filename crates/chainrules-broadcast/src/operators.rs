//! Arithmetic on the plain containers of other crates, by the same rules as on tracked ones.

/// Implements the operators of `$Container`, whose scalar is `$Scalar`, and of references to it. The caller
/// has the core's items and ndarray as `ndarray` in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! __operators {
    ([$($generics:tt)*] $Container:ty, $Scalar:ty) => {
        $crate::__operators!(@all [$($generics)*,] $Container, <$Scalar as engine::Level>::Base;
            Add add AddAssign add_assign Add, Sub sub SubAssign sub_assign Sub, Mul mul MulAssign mul_assign StrongMul, Div div DivAssign div_assign Div);
        $crate::__operators!(@neg [$($generics)*] $Container);
        $crate::__operators!(@neg ['c, $($generics)*] &'c $Container);
    };
    // `$WithBool` is the rule where an operand is a `bool`.
    (@all $generics:tt $Container:ty, $Base:ty; $($Op:ident $op:ident $OpAssign:ident $op_assign:ident $WithBool:ident),*) => {$(
        $crate::__operators!(@one $Op $op $OpAssign $op_assign $WithBool $generics $Container, $Base);
    )*};
    (@one $Op:ident $op:ident $OpAssign:ident $op_assign:ident $WithBool:ident [$($generics:tt)*] $Container:ty, $Base:ty) => {
        $crate::__operators!(@sides $Op $op $WithBool [$($generics)*] $Container, $Base);
        $crate::__operators!(@sides $Op $op $WithBool ['c, $($generics)*] &'c $Container, $Base);

        impl<$($generics)* B> std::ops::$OpAssign<B> for $Container
        where
            for<'c> &'c Self: std::ops::$Op<B, Output = Self>,
        {
            #[track_caller]
            fn $op_assign(&mut self, other: B) {
                *self = std::ops::$Op::$op(&*self, other);
            }
        }
    };
    (@neg [$($generics:tt)*] $This:ty) => {
        impl<$($generics)*> std::ops::Neg for $This
        where
            (Self,): $crate::Elementwise<functions::Neg>,
        {
            type Output = At<<(Self,) as $crate::Elementwise<functions::Neg>>::Form, Promoted<(Self,)>>;

            fn neg(self) -> Self::Output {
                $crate::elementwise(functions::Neg, (self,))
            }
        }
    };
    (@sides $Op:ident $op:ident $WithBool:ident [$($generics:tt)*] $This:ty, $Base:ty) => {
        $crate::__operators!(@pair $Op $op $WithBool [$($generics)* B] $This, B, $Base);
        $crate::__operators!(@pair $Op $op $WithBool [$($generics)*] f64, $This, $Base);
        $crate::__operators!(@pair $Op $op $WithBool [$($generics)*] bool, $This, $Base);
        $crate::__operators!(@pair $Op $op $WithBool [$($generics)* S: ndarray::Data, E: ndarray::Dimension] ndarray::ArrayBase<S, E>, $This, $Base);
        $crate::__operators!(@pair $Op $op $WithBool ['a, $($generics)* S: ndarray::Data, E: ndarray::Dimension] &'a ndarray::ArrayBase<S, E>, $This, $Base);
    };
    (@pair $Op:ident $op:ident $WithBool:ident $generics:tt $Left:ty, $Right:ty, $Base:ty) => {
        $crate::__operators!(@impl $Op $op $WithBool $generics $Left, $Right, $Base, (<$Left as Term<$Base>>::Numbers, <$Right as Term<$Base>>::Numbers));
    };
    (@impl $Op:ident $op:ident $WithBool:ident [$($generics:tt)*] $Left:ty, $Right:ty, $Base:ty, $Numbers:ty) => {
        impl<$($generics)*> std::ops::$Op<$Right> for $Left
        where
            $Left: Term<$Base>,
            $Right: Term<$Base>,
            $Numbers: $crate::Elementwise<functions::$Op> + $crate::Elementwise<functions::$WithBool>,
        {
            type Output = At<<$Numbers as $crate::Elementwise<functions::$Op>>::Form, Promoted<$Numbers>>;

            #[track_caller]
            fn $op(self, other: $Right) -> Self::Output {
                $crate::engine::arithmetic::<$Base, _, _, _, functions::$WithBool>((functions::$Op, functions::$WithBool), self, other)
            }
        }
    };
}
