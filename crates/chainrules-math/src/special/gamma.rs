//! The logarithms of the gamma and beta functions.

use super::polygamma::bernoulli_weights;
use super::{LN_SQRT_2PI, Smooth, lane};
use crate::{Lanes, Simd};

/// The coefficients of 1/x, 1/x³, … in δ(x) = ln Γ(x) − (x − ½) ln x + x − ½ ln 2π.
const STIRLING: [f64; 9] = bernoulli_weights(true);

/// From here on those terms give δ to the last digit of ln Γ.
pub(super) const LARGE: f64 = 7.5;

/// The Chebyshev fit of ln Γ(2 + t)/t on |t| ≤ ½, lowest power first. Error: 4e-17.
const NEAR_TWO_FIT: [f64; 17] = [
    0.42278433509846713,
    0.32246703342411215,
    -0.06735230105319759,
    0.02058080842799012,
    -0.0073855510287714685,
    0.0028905103192621994,
    -0.0011927539062598581,
    0.0005096698119432116,
    -0.00022315489463809116,
    9.945371368841632e-05,
    -4.492443535898787e-05,
    2.0535581020500523e-05,
    -9.452938473714576e-06,
    4.2553702843110484e-06,
    -1.982565620739196e-06,
    1.2159620602745015e-06,
    -5.72865310850801e-07,
];

/// ln |Γ(x)|.
pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// ln B(a, b), for a, b ≥ 0.
pub fn ln_beta(a: f64, b: f64) -> f64 {
    lane(a).ln_beta(lane(b)).sum()
}

impl<S: Simd> Lanes<S> {
    /// ln |Γ(x)|.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ln_gamma(self) -> Self {
        // Γ(n + t) is Γ(2 + t) times, or for n < 2 over, the factors in between.
        let n = self.round_small();
        let t = self - n;
        let mut factors = n
            .equal(0.0)
            .select(self.mul_add(self, self), n.equal(1.0).select(self, 1.0));
        for k in 2..8 {
            factors = n
                .greater(f64::from(k))
                .select(factors * (t + f64::from(k)), factors);
        }
        let small = self.less(LARGE);
        let ln = small.select(factors, self).ln();
        let near = t.mul_add(t.polynomial(&NEAR_TWO_FIT), n.less(2.0).select(-ln, ln));
        let far = (self - 0.5).mul_add(ln - 1.0, self.stirling_remainder() + (LN_SQRT_2PI - 0.5));
        self.patched(small.select(near, far), !self.greater(0.0), ln_gamma)
    }

    /// ln B(a, b), for a, b ≥ 0.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ln_beta(self, other: Self) -> Self {
        let swap = other.less(self);
        let (p, q) = (swap.select(other, self), swap.select(self, other));
        let (sum, ln_gamma_p) = (p + q, p.ln_gamma());
        let mut y = ln_gamma_p;
        if q.less(LARGE).any() {
            y = y + q.ln_gamma() - sum.ln_gamma();
        }
        if (!q.less(LARGE)).any() {
            // The large terms of the three logarithms are cancelled by hand.
            let (ratio, ln_q) = (p / q, q.ln());
            let shared =
                q.stirling_remainder() - sum.stirling_remainder() - (sum - 0.5) * ratio.ln_1p();
            let one_large = p * (-ln_q + 1.0) + ln_gamma_p;
            let both_large =
                (p - 0.5) * ratio.ln() - ln_q * 0.5 + LN_SQRT_2PI + p.stirling_remainder();
            y = q
                .less(LARGE)
                .select(y, shared + p.less(LARGE).select(one_large, both_large));
        }
        let y = (q.equal(f64::INFINITY) & p.greater(0.0)).select(f64::NEG_INFINITY, y);
        let y = (p.equal(0.0) & q.less(f64::INFINITY)).select(f64::INFINITY, y);
        p.less(0.0).select(f64::NAN, y)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn stirling_remainder(self) -> Self {
        let r = self.constant(1.0) / self;
        r * (r * r).polynomial(&STIRLING)
    }
}

/// δ(x), for a large x.
pub(super) fn stirling_remainder<T: Smooth>(x: T) -> T {
    let r = x.recip();
    r * STIRLING
        .iter()
        .rev()
        .fold(T::zero(), |sum, &c| sum * r * r + c)
}

/// ln Γ(x + h) − ln Γ(x), with all its digits however small h is.
pub(super) fn ln_gamma_gap<T: Smooth>(mut x: T, h: T) -> T {
    // Π (1 + h/(x + k)) − 1, for the steps up to Stirling's series.
    let mut excess = T::zero();
    while x.plain() < LARGE {
        excess = excess + (excess + 1.0) * h / x;
        x = x + 1.0;
    }
    let (r, s) = (x.recip(), (x + h).recip());
    let first = -h * r * s;
    // `difference` is sᵐ − rᵐ and `power` is rᵐ, for odd m.
    let (mut difference, mut power, mut remainder) = (first, r, T::zero());
    for c in STIRLING {
        remainder = remainder + difference * c;
        difference = s * s * difference + power * first * (s + r);
        power = power * r * r;
    }
    (x - 0.5) * (h / x).ln_1p() + h * ((x + h).ln() - 1.0) + remainder - excess.ln_1p()
}
