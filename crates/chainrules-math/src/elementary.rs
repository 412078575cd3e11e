//! Elementary functions of [`Lanes`], each within 4 ulp over the whole of `f64`, with or without
//! fused multiply-add.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, SQRT_2};
use std::hint::cold_path;

use crate::{Lanes, Simd};

/// ln 2 in two parts. The first has 40 bits, so its product with any exponent is exact.
const LN_2_HIGH: f64 = 0.6931471805592082;
const LN_2_LOW: f64 = 7.371002565167799e-13;

const MANTISSA_BITS: u64 = 52;
const EXPONENT_BIAS: u64 = 1023;

/// Adding this to a small number rounds it to an integer, which then sits in the lowest bits.
const INTEGER_SHIFT: f64 = (3_u64 << (MANTISSA_BITS - 1)) as f64;

/// The Chebyshev fit of (eʳ − 1 − r)/r² on |r| ≤ ln 2 / 2, lowest power first. Error: 2e-18.
const EXP_FIT: [f64; 11] = [
    0.5,
    0.1666666666666667,
    0.04166666666666667,
    0.008333333333326136,
    0.0013888888888883748,
    0.00019841269874820627,
    2.4801587325547743e-5,
    2.7557255400206422e-6,
    2.75572736431103e-7,
    2.5105217004720745e-8,
    2.0914686968086876e-9,
];

/// The Chebyshev fit of (2 atanh(s)/s − 2)/s² in s², on |s| ≤ (√2 − 1)/(√2 + 1). Error: 4e-16.
const ATANH_FIT: [f64; 7] = [
    0.666666666666667,
    0.39999999999899444,
    0.2857142862600327,
    0.22222211130259878,
    0.18182889455674947,
    0.15331710618210773,
    0.14616585424888623,
];

impl<S: Simd> Lanes<S> {
    /// eˣ.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exp(self) -> Self {
        // A branch, unlike a selection, keeps rare cases out of the chain of dependent operations.
        let has_extremes = self.abs().greater(708.0).any();
        let mut x = self;
        if has_extremes {
            cold_path();
            x = x.clamp(-746.0, 710.0);
        }
        let (k, e) = x.reduce_exp();
        if has_extremes {
            cold_path();
            return Self::exp_of_parts(k, e);
        }
        let scale = k.power_of_two();
        e.mul_add(scale, scale)
    }

    /// e^−|x|. It has no branch, so that the compiler shares it between a function and its slope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn decay(self) -> Self {
        let x = -self.abs();
        let (k, e) = x.less(-746.0).select(-746.0, x).reduce_exp();
        Self::exp_of_parts(k, e)
    }

    /// 2ᵏ (1 + e). 2ᵏ is applied in two halves, since it need not be representable when the result is.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exp_of_parts(k: Self, e: Self) -> Self {
        let biased = k + (INTEGER_SHIFT + 2.0 * EXPONENT_BIAS as f64);
        let half = biased.map_bits(|n| (n >> 1) << MANTISSA_BITS);
        let rest = biased.map_bits(|n| (n - (n >> 1)) << MANTISSA_BITS);
        e.mul_add(half, half) * rest
    }

    /// eˣ − 1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exp_m1(self) -> Self {
        let (k, e) = self.clamp(-40.0, 710.0).reduce_exp();
        let half_scale = (k - 1.0).power_of_two();
        let scaled = half_scale.mul_add(e, half_scale - 0.5) * 2.0;
        k.equal(0.0).select(e, scaled).copysign(self)
    }

    /// The natural logarithm.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ln(self) -> Self {
        let has_extremes = (self.less(f64::MIN_POSITIVE) | !self.less(f64::INFINITY)).any();
        let (mut k, mut m) = self.split_exponent();
        if has_extremes {
            cold_path();
            let shift = self.less(f64::MIN_POSITIVE).select(54.0, 0.0);
            (k, m) = (self * shift.power_of_two()).split_exponent();
            k = k - shift;
        }
        let y = Self::ln_of_parts(k, m - 1.0);
        if has_extremes {
            cold_path();
            return self.ln_at_edges(y);
        }
        y
    }

    /// ln(1 + x).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ln_1p(self) -> Self {
        (self + 1.0).ln_at_edges(self.ln_1p_inside()).copysign(self)
    }

    /// The hyperbolic tangent.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn tanh(self) -> Self {
        let e = (self.abs() * -2.0).exp_m1();
        (e / (e + 2.0)).copysign(self)
    }

    /// 1/(1 + e⁻ˣ).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn logistic(self) -> Self {
        let e = self.decay();
        // A formula that has both x and −x then divides once.
        self.less(0.0).select(e, 1.0) * (e.constant(1.0) / (e + 1.0))
    }

    /// ln(1 + eˣ).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn softplus(self) -> Self {
        self.less(0.0).select(0.0, self) + self.decay().ln_1p_of_fraction()
    }

    /// ln(1 + x) for an x from 0 to 1, where one comparison finds the exponent of 1 + x.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ln_1p_of_fraction(self) -> Self {
        let halved = self.greater(SQRT_2 - 1.0);
        Self::ln_of_parts(
            halved.select(1.0, 0.0),
            halved.select(self.mul_add(0.5, -0.5), self),
        )
    }

    /// Written with comparisons, since the instruction sets disagree on the minimum of a NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn clamp(self, low: f64, high: f64) -> Self {
        let x = self.less(low).select(low, self);
        x.greater(high).select(high, x)
    }

    /// The nearest whole number, for |x| < 2⁵¹.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn round_small(self) -> Self {
        (self + INTEGER_SHIFT) - INTEGER_SHIFT
    }

    /// 2ᵏ for a whole k in the range of normal exponents.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn power_of_two(self) -> Self {
        (self + (INTEGER_SHIFT + EXPONENT_BIAS as f64)).map_bits(|n| n << MANTISSA_BITS)
    }

    /// The whole k and the e = eʳ − 1 for which x = k ln 2 + r and |r| ≤ ln 2 / 2.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reduce_exp(self) -> (Self, Self) {
        let k = self.mul_add(LOG2_E, INTEGER_SHIFT) - INTEGER_SHIFT;
        let r = k.mul_add(-LN_2_LOW, k.mul_add(-LN_2_HIGH, self));
        (k, (r * r).mul_add(r.polynomial(&EXP_FIT), r))
    }

    /// The whole k and the m in [√½, √2) for which x = 2ᵏ m, for a positive normal x.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn split_exponent(self) -> (Self, Self) {
        const LOWEST: u64 = FRAC_1_SQRT_2.to_bits();
        const MANTISSA: u64 = (1 << MANTISSA_BITS) - 1;
        let shifted = self.map_bits(|x| x.wrapping_add(1.0_f64.to_bits() - LOWEST));
        let biased = shifted.map_bits(|x| (x >> MANTISSA_BITS) | INTEGER_SHIFT.to_bits());
        let k = biased - (INTEGER_SHIFT + EXPONENT_BIAS as f64);
        (k, shifted.map_bits(|x| (x & MANTISSA) + LOWEST))
    }

    /// k ln 2 + ln(1 + f), from ln(1 + f) = 2 atanh s with s = f/(2 + f), and 2s = f − s f.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_of_parts(k: Self, f: Self) -> Self {
        let s = f / (f + 2.0);
        let s2 = s * s;
        let correction = s.mul_add(s2.mul_add(s2.polynomial(&ATANH_FIT), -f), k * LN_2_LOW);
        k.mul_add(LN_2_HIGH, f + correction)
    }

    /// ln(1 + x) for a finite x > −1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_1p_inside(self) -> Self {
        let rounded = self + 1.0;
        let lost = self - (rounded - 1.0);
        let (k, m) = rounded.split_exponent();
        // 2⁻ᵏ itself is subnormal for the largest k.
        let lost_from_m = lost * (-k + 2.0).power_of_two();
        Self::ln_of_parts(k, lost_from_m.mul_add(0.25, m - 1.0))
    }

    /// `inside` where x is positive and finite, and ln x elsewhere.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_at_edges(self, inside: Self) -> Self {
        let above = self.less(f64::INFINITY).select(inside, self);
        let below = self.equal(0.0).select(f64::NEG_INFINITY, f64::NAN);
        self.greater(0.0).select(above, below)
    }

    /// Σ cᵢ xⁱ for an odd number of terms. Horner's rule runs in x², to halve the chain of
    /// dependent operations.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn polynomial<const N: usize>(self, c: &[f64; N]) -> Self {
        let x2 = self * self;
        let mut sum = self.constant(c[N - 1]);
        for pair in 1..N / 2 + 1 {
            let i = N - 1 - 2 * pair;
            sum = sum.mul_add(x2, self.mul_add(c[i + 1], c[i]));
        }
        sum
    }
}
