//! Probabilities on the log and log-odds scales.

use std::f64::consts::LN_2;

use crate::{Lanes, Simd};

/// 1/(1 + e⁻ˣ).
#[inline]
pub fn logistic(x: f64) -> f64 {
    let e = (-x.abs()).exp();
    (if x < 0.0 { e } else { 1.0 }) / (1.0 + e)
}

/// ln(1 + eˣ).
#[inline]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// ln(p/(1 − p)).
#[inline]
pub fn logit(p: f64) -> f64 {
    if p < 0.25 {
        (p / (1.0 - p)).ln()
    } else {
        ((2.0 * p - 1.0) / (1.0 - p)).ln_1p()
    }
}

/// ln(1 − eˣ), for x ≤ 0.
#[inline]
pub fn log1mexp(x: f64) -> f64 {
    if x > -LN_2 {
        (-x.exp_m1()).ln()
    } else {
        (-x.exp()).ln_1p()
    }
}

/// ln(eᵃ + eᵇ).
#[inline]
pub fn logaddexp(a: f64, b: f64) -> f64 {
    let gap = if a == b { 0.0 } else { (a - b).abs() };
    a.max(b) + (-gap).exp().ln_1p()
}

impl<S: Simd> Lanes<S> {
    /// ln(p/(1 − p)).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn logit(self) -> Self {
        let rest = -self + 1.0;
        self.less(0.25)
            .select((self / rest).ln(), (self.mul_add(2.0, -1.0) / rest).ln_1p())
    }

    /// ln(1 − eˣ), for x ≤ 0.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn log1mexp(self) -> Self {
        self.greater(-LN_2)
            .select((-self.exp_m1()).ln(), (-self.exp()).ln_1p())
    }

    /// ln(eᵃ + eᵇ).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn logaddexp(self, other: Self) -> Self {
        // The slopes have the same difference, so that the compiler takes its exponential once.
        let lead = (self.equal(other) & self.abs().equal(f64::INFINITY)).select(0.0, self - other);
        self.less(other).select(other, self) + (-lead.abs()).softplus()
    }
}
