//! Modified Bessel functions.

use super::{LN_SQRT_2PI, Smooth};

/// From here on the asymptotic series of I₀ has all the digits.
const FAR: f64 = 25.0;

/// ln I₀(x).
pub fn ln_bessel_i0<T: Smooth>(x: T) -> T {
    let x = if x.plain() < 0.0 { -x } else { x };
    if x.is_infinite() {
        x
    } else if x.plain() < FAR {
        let terms = 10 + (1.6 * x.plain()) as u32;
        nested_series(terms, |k| x * x / (4.0 * k * k)).ln_1p()
    } else {
        x + ln_scaled_bessel_i0(x)
    }
}

/// ln I₀(x) − x, for x ≥ 0.
pub fn ln_scaled_bessel_i0<T: Smooth>(x: T) -> T {
    if x.plain() < FAR {
        return ln_bessel_i0(x) - x;
    }
    let correction = nested_series(20, |k| x.recip() * ((2.0 * k - 1.0).powi(2) / (8.0 * k)));
    correction.ln_1p() - x.ln() * 0.5 - LN_SQRT_2PI
}

/// ln K₁(x) + x, for x > 0.
pub fn ln_scaled_bessel_k1<T: Smooth>(x: T) -> T {
    if x.plain() < 1e-20 {
        return x - x.ln();
    } else if x.plain() >= FAR {
        let correction = nested_series(20, |k| {
            x.recip() * ((4.0 - (2.0 * k - 1.0).powi(2)) / (8.0 * k))
        });
        return correction.ln_1p() + (x.recip() * std::f64::consts::FRAC_PI_2).ln() * 0.5;
    }
    // The trapezoid rule on ∫₀^∞ exp(−x (cosh t − 1)) cosh t dt, whose error falls exponentially.
    let step = (0.6 / x.plain().sqrt()).min(0.2);
    let rises = (1..).map(|k| 2.0 * (0.5 * step * f64::from(k)).sinh().powi(2));
    let terms = rises
        .take_while(|rise| rise * x.plain() < 50.0)
        .map(|rise| (x * -rise).exp() * (rise + 1.0));
    (terms.fold(T::one() * 0.5, |sum, term| sum + term) * step).ln()
}

/// r₁ + r₁r₂ + r₁r₂r₃ + …
fn nested_series<T: Smooth>(terms: u32, ratio: impl Fn(f64) -> T) -> T {
    (1..=terms)
        .rev()
        .fold(T::zero(), |rest, k| ratio(f64::from(k)) * (rest + 1.0))
}
