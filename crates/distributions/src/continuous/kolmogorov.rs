//! The limit of the Kolmogorov–Smirnov statistic.

use crate::formulas::*;

family! {
    /// The distribution of the largest distance of a Brownian bridge from 0, on x > 0.
    ///
    /// The distribution function is 1 − 2 Σ (−1)^(k − 1) exp(−2k²x²).
    continuous Kolmogorov();
}

/// Σ `weight(n)` exp(−(n² − 1) `rate`) over these n, which follow the first term of a theta series.
fn later_terms<T: Double>(indices: [f64; 5], rate: T, weight: impl Fn(f64) -> T) -> T {
    indices
        .into_iter()
        .map(|n| weight(n).strong_mul((rate * (1.0 - n * n)).exp()))
        .sum()
}

/// Below 1 Jacobi's transformed series in the odd numbers converges faster.
const ODD: [f64; 5] = [3.0, 5.0, 7.0, 9.0, 11.0];
const ALL: [f64; 5] = [2.0, 3.0, 4.0, 5.0, 6.0];

fn sign(k: f64) -> f64 {
    if k % 2.0 == 0.0 { -1.0 } else { 1.0 }
}

impl<T: Double> Law<T> for Kolmogorov {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        if x.plain() >= 1.0 {
            return (x * 8.0).ln() - x * x * 2.0
                + later_terms(ALL, x * x * 2.0, |k| T::of(sign(k) * k * k)).ln_1p();
        }
        match (x.recip() * PI).powi(2) / 8.0 {
            rate if rate.is_infinite() => -rate,
            rate => {
                (rate * 2.0 - 1.0 + later_terms(ODD, rate, |n| rate * (2.0 * n * n) - 1.0)).ln()
                    - rate
                    - x.ln() * 2.0
                    + LN_SQRT_2PI
            }
        }
    }

    fn tails(&self, x: T) -> Probability<T> {
        if x.plain() >= 1.0 {
            return Probability::from_ln_upper(
                later_terms(ALL, x * x * 2.0, |k| T::of(sign(k))).ln_1p() - x * x * 2.0 + LN_2,
            );
        }
        let rate = (x.recip() * PI).powi(2) / 8.0;
        Probability::from_ln_lower(
            later_terms(ODD, rate, |_| T::one()).ln_1p() - rate - x.ln() + LN_SQRT_2PI,
        )
    }

    fn moments(&self) -> (T, T) {
        let mean = FRAC_PI_2.sqrt() * LN_2;
        (T::of(mean), T::of(PI * PI / 12.0 - mean * mean))
    }
}
