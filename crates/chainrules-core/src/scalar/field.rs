//! Dual numbers as the scalars of nalgebra.

use approx::{AbsDiffEq, RelativeEq, UlpsEq};
use num_traits::{Float, FloatConst, One, Zero};
use simba::scalar::{ComplexField, Field, RealField, SubsetOf};
use simba::simd::{PrimitiveSimdValue, SimdValue};

use crate::engine::Plain;
use crate::{Dual, Real};

#[allow(
    unsafe_code,
    reason = "the trait declares two unsafe methods, which do nothing unsafe here"
)]
impl<T: Real, const N: usize> SimdValue for Dual<T, N> {
    const LANES: usize = 1;
    type Element = Self;
    type SimdBool = bool;

    fn splat(value: Self) -> Self {
        value
    }

    fn extract(&self, _: usize) -> Self {
        *self
    }

    unsafe fn extract_unchecked(&self, _: usize) -> Self {
        *self
    }

    fn replace(&mut self, _: usize, value: Self) {
        *self = value;
    }

    unsafe fn replace_unchecked(&mut self, _: usize, value: Self) {
        *self = value;
    }

    fn select(self, is_kept: bool, other: Self) -> Self {
        if is_kept { self } else { other }
    }
}

impl<T: Real, const N: usize> PrimitiveSimdValue for Dual<T, N> {}

impl<T: Real, const N: usize> Field for Dual<T, N> {}

/// `$into` and `$from` convert `$x`, and `$holds` says whether the second loses nothing.
macro_rules! subsets {
    ($($Subset:ty, |$x:ident| $into:expr, $from:expr, $holds:expr;)*) => {$(
        #[allow(unused_variables)]
        impl<T: Real, const N: usize> SubsetOf<Dual<T, N>> for $Subset {
            fn to_superset(&self) -> Dual<T, N> {
                let $x = *self;
                $into
            }

            fn from_superset_unchecked(&$x: &Dual<T, N>) -> Self {
                $from
            }

            fn is_in_subset(&$x: &Dual<T, N>) -> bool {
                $holds
            }
        }
    )*};
}
subsets! {
    Dual<T, N>, |x| x, x, true;
    f64, |x| Real::from_constant(x), x.plain(), x.is_constant();
    f32, |x| Real::from_constant(x.into()), x.plain() as f32, x.is_constant();
}

impl<T: Real, const N: usize> AbsDiffEq for Dual<T, N> {
    type Epsilon = Self;

    fn default_epsilon() -> Self {
        Self::epsilon()
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: Self) -> bool {
        self.plain().abs_diff_eq(&other.plain(), epsilon.plain())
    }
}

impl<T: Real, const N: usize> RelativeEq for Dual<T, N> {
    fn default_max_relative() -> Self {
        Self::epsilon()
    }

    fn relative_eq(&self, other: &Self, epsilon: Self, most: Self) -> bool {
        self.plain()
            .relative_eq(&other.plain(), epsilon.plain(), most.plain())
    }
}

impl<T: Real, const N: usize> UlpsEq for Dual<T, N> {
    fn default_max_ulps() -> u32 {
        f64::default_max_ulps()
    }

    fn ulps_eq(&self, other: &Self, epsilon: Self, most: u32) -> bool {
        let (a, b, epsilon) = (self.plain(), other.plain(), epsilon.plain());
        match crate::engine::is::<T::Base, f32>() {
            true => (a as f32).ulps_eq(&(b as f32), epsilon as f32, most),
            false => a.ulps_eq(&b, epsilon, most),
        }
    }
}

/// Methods that give a `Self`. One with no body is `Float`'s.
macro_rules! methods {
    ($($name:ident($($other:ident),*))*) => {$(
        #[inline]
        fn $name(self $(, $other: Self)*) -> Self {
            Float::$name(self $(, $other)*)
        }
    )*};
    ($($name:ident($x:ident $(, $other:ident)*) = $value:expr;)*) => {$(
        #[inline]
        #[allow(unused_variables)]
        fn $name(self $(, $other: Self)*) -> Self {
            let $x = self;
            $value
        }
    )*};
}

/// f(x)/x for the sine or the hyperbolic sine. Near 0 the quotient's derivatives cancel, so it is the series in ±x².
fn over_argument<S: Real>(x: S, f: fn(S) -> S, sign: f64) -> S {
    if x.plain().abs() > 0.5 {
        return f(x) / x;
    }
    let term = |k: u8| x * x * S::from_constant(sign / f64::from(2 * k) / f64::from(2 * k + 1));
    (1..10).rfold(S::one(), |rest, k| S::one() + term(k) * rest)
}

impl<T: Real + Send + Sync, const N: usize> ComplexField for Dual<T, N> {
    type RealField = Self;

    methods! {
        abs() signum() floor() ceil() round() trunc() fract() recip() sqrt() cbrt() hypot(other) mul_add(factor, addend)
        exp() exp2() exp_m1() ln() ln_1p() log2() log10() log(base) powf(power)
        sin() cos() tan() asin() acos() atan() sinh() cosh() tanh() asinh() acosh() atanh()
    }

    methods! {
        real(x) = x;
        imaginary(x) = Self::zero();
        conjugate(x) = x;
        modulus(x) = Float::abs(x);
        modulus_squared(x) = x * x;
        norm1(x) = Float::abs(x);
        argument(x) = if x >= Self::zero() { Self::zero() } else { Self::PI() };
        scale(x, factor) = x * factor;
        unscale(x, factor) = x / factor;
        powc(x, power) = Float::powf(x, power);
        sinc(x) = over_argument(x, Float::sin, -1.0);
        sinhc(x) = over_argument(x, Float::sinh, 1.0);
    }

    fn from_real(x: Self) -> Self {
        x
    }

    // A factorisation takes this modulus for the number itself, so at 0 it has the slope 1.
    fn to_exp(self) -> (Self, Self) {
        if self >= Self::zero() {
            (self, Self::one())
        } else {
            (-self, -Self::one())
        }
    }

    fn sin_cos(self) -> (Self, Self) {
        Float::sin_cos(self)
    }

    fn powi(self, n: i32) -> Self {
        Float::powi(self, n)
    }

    fn is_finite(&self) -> bool {
        Float::is_finite(*self)
    }

    fn try_sqrt(self) -> Option<Self> {
        (self >= Self::zero()).then(|| Float::sqrt(self))
    }
}

macro_rules! constants {
    ($($name:ident $CONSTANT:ident),*) => {$(
        fn $name() -> Self {
            Self::$CONSTANT()
        }
    )*};
}

impl<T: Real + Send + Sync, const N: usize> RealField for Dual<T, N> {
    methods! { copysign(sign) max(other) min(other) clamp(low, high) atan2(x) }

    constants! {
        pi PI, two_pi TAU, frac_pi_2 FRAC_PI_2, frac_pi_3 FRAC_PI_3, frac_pi_4 FRAC_PI_4, frac_pi_6 FRAC_PI_6, frac_pi_8 FRAC_PI_8,
        frac_1_pi FRAC_1_PI, frac_2_pi FRAC_2_PI, frac_2_sqrt_pi FRAC_2_SQRT_PI, e E, log2_e LOG2_E, log10_e LOG10_E, ln_2 LN_2, ln_10 LN_10
    }

    fn is_sign_positive(&self) -> bool {
        Float::is_sign_positive(*self)
    }

    fn is_sign_negative(&self) -> bool {
        Float::is_sign_negative(*self)
    }

    fn min_value() -> Option<Self> {
        Some(Float::min_value())
    }

    fn max_value() -> Option<Self> {
        Some(Float::max_value())
    }
}
