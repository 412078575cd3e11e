//! The modified Bessel function of order zero.

use super::{LN_SQRT_2PI, Smooth};

/// ln I₀(x).
pub fn ln_bessel_i0<T: Smooth>(x: T) -> T {
    let x = if x.plain() < 0.0 { -x } else { x };
    if x.is_infinite() {
        x
    } else if x.plain() < 25.0 {
        let terms = 10 + (1.6 * x.plain()) as u32;
        nested_series(terms, |k| x * x / (4.0 * k * k)).ln_1p()
    } else {
        let correction = nested_series(20, |k| x.recip() * ((2.0 * k - 1.0).powi(2) / (8.0 * k)));
        x + (correction.ln_1p() - x.ln() * 0.5 - LN_SQRT_2PI)
    }
}

/// r₁ + r₁r₂ + r₁r₂r₃ + …
fn nested_series<T: Smooth>(terms: u32, ratio: impl Fn(f64) -> T) -> T {
    (1..=terms)
        .rev()
        .fold(T::zero(), |rest, k| ratio(f64::from(k)) * (rest + 1.0))
}
