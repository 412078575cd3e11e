//! The derivatives of ln Γ.

use std::f64::consts::PI;

use crate::{Lanes, Simd};

/// The Bernoulli numbers B₂, B₄, …, B₂₀.
const BERNOULLI: [f64; 10] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
    -174611.0 / 330.0,
];

/// Past this order the factorial in the polygamma function overflows.
const MAX_POLYGAMMA_ORDER: u32 = 170;

/// The polygamma function ψ⁽ⁿ⁾(x), the derivative of order n + 1 of ln Γ. Order 0 is the digamma
/// function. It is NaN for orders above 170.
pub fn polygamma(order: u32, x: f64) -> f64 {
    if order > MAX_POLYGAMMA_ORDER || x.is_nan() {
        return f64::NAN;
    }
    if x < 0.0 {
        return polygamma_by_reflection(order, x);
    }
    let n = f64::from(order);
    let power = order as i32;

    // ψ⁽ⁿ⁾(x) = ψ⁽ⁿ⁾(x + 1) − (−1)ⁿ n!/xⁿ⁺¹ leads to where the asymptotic series is exact.
    let (mut x, mut steps) = (x.abs(), 0.0);
    while x < 10.0 + 2.0 * n {
        steps += x.recip().powi(power + 1);
        x += 1.0;
    }
    let r = x.recip();
    let (mut series, mut weight) = (r / 2.0, (n + 1.0) / 2.0 * r * r);
    for (k, bernoulli) in (1..).zip(BERNOULLI) {
        series += bernoulli * weight;
        let m = f64::from(2 * k);
        weight *= (m + n) * (m + n + 1.0) / ((m + 1.0) * (m + 2.0)) * r * r;
    }
    if order == 0 {
        return x.ln() - series - steps;
    }
    let factorial: f64 = (1..=order).map(f64::from).product();
    -alternating(order) * factorial * (steps + r.powi(power) * (n.recip() + series))
}

/// ψ⁽ⁿ⁾(x) = (−1)ⁿ ψ⁽ⁿ⁾(1 − x) − πⁿ⁺¹ cot⁽ⁿ⁾(πx).
fn polygamma_by_reflection(order: u32, x: f64) -> f64 {
    let fraction = x - x.round();
    if fraction == 0.0 {
        return if order % 2 == 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
    }
    // Near a half, the rounding of π would be all that the tangent has left.
    let cot = match fraction.abs() < 0.25 {
        true => (PI * fraction).tan().recip(),
        false => (PI * (0.5_f64.copysign(fraction) - fraction)).tan(),
    };
    // Each derivative of cot is a polynomial in cot, since cot′ = −1 − cot².
    let mut polynomial = vec![0.0, 1.0];
    for _ in 0..order {
        let mut next = vec![0.0; polynomial.len() + 1];
        for (k, c) in polynomial.iter().enumerate().skip(1) {
            next[k - 1] -= k as f64 * c;
            next[k + 1] -= k as f64 * c;
        }
        polynomial = next;
    }
    let derivative = polynomial
        .into_iter()
        .rev()
        .reduce(|sum, c| sum * cot + c)
        .unwrap_or(0.0);
    alternating(order) * polygamma(order, 1.0 - x) - PI.powi(order as i32 + 1) * derivative
}

/// (−1)ⁿ.
fn alternating(n: u32) -> f64 {
    if n.is_multiple_of(2) { 1.0 } else { -1.0 }
}

impl<S: Simd> Lanes<S> {
    /// ψ(x), the derivative of ln Γ.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn digamma(self) -> Self {
        // Σ 1/(x + k) as one fraction, for the steps up to the asymptotic series.
        let (mut steps, mut denominator) = (self.constant(1.0), self);
        for k in 1..10 {
            let next = self + f64::from(k);
            (steps, denominator) = (steps.mul_add(next, denominator), denominator * next);
        }
        let small = self.less(10.0);
        let x = small.select(self + 10.0, self);
        let r = self.constant(1.0) / x;
        let series = (r * r).polynomial(&const { bernoulli_weights::<7>(false) });
        let y = x.ln() - r * r.mul_add(series, 0.5) - small.select(steps / denominator, 0.0);
        self.patched(y, !self.greater(0.0), |x| polygamma(0, x))
    }
}

/// B₂ₖ/(2k), and for ln Γ that over 2k − 1.
pub(super) const fn bernoulli_weights<const N: usize>(for_ln_gamma: bool) -> [f64; N] {
    let (mut weights, mut i) = ([0.0; N], 0);
    while i < N {
        let m = 2.0 * (i + 1) as f64;
        weights[i] = BERNOULLI[i] / if for_ln_gamma { m * (m - 1.0) } else { m };
        i += 1;
    }
    weights
}
