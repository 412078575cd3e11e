//! What a formula is written for: one scalar, or a SIMD register of them.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use chainrules_math::{Lanes, Mask, Simd};

use crate::engine::apply_scalar_rule;
use crate::{Real, ScalarRule, functions};

macro_rules! methods {
    ($($doc:literal $name:ident $Rule:ident ($($other:ident),*);)*) => {$(
        #[doc = $doc]
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn $name(self $(, $other: Self)*) -> Self {
            Self::apply(functions::$Rule, [self $(, $other)*])
        }
    )*};
}

pub(crate) mod sealed {
    /// Keeps `Number` to this workspace.
    pub trait Sealed {}
}

/// A rule whose partials need loops and branches, which lanes cannot have.
pub trait PerScalar<const N: usize> {
    /// The partials at `x`.
    fn partials_at<T: Real<Base = f64>>(x: [T; N]) -> [T; N];
}

/// The numbers in which partial derivatives are written: a scalar of any level, or a SIMD register.
///
/// An `f64` goes to the right of an operator, and [`constant`](Self::constant) gives one for the
/// left. There is no `if`, since lanes can differ: compare, and [`select`](Self::select).
pub trait Number:
    sealed::Sealed
    + Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// The result of a comparison.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;

    /// `value`, as the same kind of number as `self`.
    fn constant(self, value: f64) -> Self;

    /// Any scalar function that has a rule.
    fn apply<const N: usize>(rule: impl ScalarRule<N>, x: [Self; N]) -> Self;

    /// Where `self < other`.
    fn less(self, other: Self) -> Self::Mask;

    /// Where `self == other`.
    fn equal(self, other: Self) -> Self::Mask;

    /// `if_true` where `mask` holds, and otherwise `if_false`. The other one has no effect on the
    /// value or the derivative, even if it is NaN.
    fn select(mask: Self::Mask, if_true: Self, if_false: Self) -> Self;

    /// Whether `mask` holds anywhere, so that a formula can skip a case that it seldom needs.
    fn any(mask: Self::Mask) -> bool;

    /// A chain-rule product. In SIMD lanes 0 · ∞ is NaN, and the caller then starts over on scalars.
    #[doc(hidden)]
    fn chain(self, other: Self) -> Self;

    #[doc(hidden)]
    fn per_scalar<R: PerScalar<N>, const N: usize>(x: [Self; N]) -> [Self; N];

    /// x to a whole power.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn powi(self, n: i32) -> Self {
        Self::apply(functions::Powi(n), [self])
    }

    crate::__float_functions!(methods);
    crate::__special_functions!(methods);
}

/// One scalar as a [`Number`]. `Real` itself is not one, since the methods would clash with those of
/// `Float`.
#[derive(Clone, Copy, Debug)]
pub struct Single<T>(pub T);

impl<T: Real> sealed::Sealed for Single<T> {}

impl<T: Real> Number for Single<T> {
    type Mask = bool;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn constant(self, value: f64) -> Self {
        Self(T::from_constant(value))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply<const N: usize>(rule: impl ScalarRule<N>, x: [Self; N]) -> Self {
        let mut scalars = [x[0].0; N];
        for i in 1..N {
            scalars[i] = x[i].0;
        }
        // Not forced inline above first order: each level would multiply the code of the next.
        #[inline]
        fn nested<T: Real, const N: usize>(rule: impl ScalarRule<N>, x: [T; N]) -> T {
            apply_scalar_rule(rule, x)
        }
        Self(if const { T::DEPTH == 0 } {
            apply_scalar_rule(rule, scalars)
        } else {
            nested(rule, scalars)
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn less(self, other: Self) -> bool {
        self.0 < other.0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn equal(self, other: Self) -> bool {
        self.0 == other.0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(mask: bool, if_true: Self, if_false: Self) -> Self {
        if mask { if_true } else { if_false }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn any(mask: bool) -> bool {
        mask
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn chain(self, other: Self) -> Self {
        self.strong_mul(other)
    }

    fn per_scalar<R: PerScalar<N>, const N: usize>(x: [Self; N]) -> [Self; N] {
        R::partials_at(x.map(|x| x.0.widen())).map(|partial| Self(T::narrow(partial)))
    }
}

macro_rules! single_operators {
    ($($Op:ident $op:ident),*) => {$(
        impl<T: Real> $Op for Single<T> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $op(self, other: Self) -> Self {
                Self(self.0.$op(other.0))
            }
        }

        impl<T: Real> $Op<f64> for Single<T> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $op(self, other: f64) -> Self {
                Self(self.0.$op(T::from_constant(other)))
            }
        }
    )*};
}
single_operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Real> Neg for Single<T> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<S: Simd> sealed::Sealed for Lanes<S> {}

impl<S: Simd> Number for Lanes<S> {
    type Mask = Mask<S>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn constant(self, value: f64) -> Self {
        Lanes::constant(self, value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply<const N: usize>(rule: impl ScalarRule<N>, x: [Self; N]) -> Self {
        rule.lanes(x)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn less(self, other: Self) -> Mask<S> {
        Lanes::less(self, other)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn equal(self, other: Self) -> Mask<S> {
        Lanes::equal(self, other)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(mask: Mask<S>, if_true: Self, if_false: Self) -> Self {
        mask.select(if_true, if_false)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn any(mask: Mask<S>) -> bool {
        mask.any()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn chain(self, other: Self) -> Self {
        self * other
    }

    fn per_scalar<R: PerScalar<N>, const N: usize>(mut x: [Self; N]) -> [Self; N] {
        for lane in 0..Self::WIDTH {
            let partials = R::partials_at(x.map(|x| x.as_slice()[lane]));
            for i in 0..N {
                x[i].as_mut_slice()[lane] = partials[i];
            }
        }
        x
    }
}
