//! The exponentially modified normal distribution.

use super::{Exponential, Normal};
use crate::formulas::*;

family! {
    /// The sum of a [`Normal`] variate with `mu` and `sigma`, and an [`Exponential`] one with the mean `theta`, on ℝ.
    ///
    /// The density is exp(s²/2 − sz) Φ(z − s)/θ, with z = (x − μ)/σ and s = σ/θ.
    continuous ExGaussian(mu: M is FINITE, sigma: S is POSITIVE, theta: E is POSITIVE);
}

/// ln(2 Φ(−w)) + w²/2, for w ≥ 0.
fn ln_mills<T: Double>(w: T) -> T {
    (w * FRAC_1_SQRT_2).erfcx().ln()
}

/// The slope of that, for any w.
fn mills_slope<T: Double>(w: T) -> T {
    match w.plain() {
        ..=0.0 => w - (-w * w * 0.5 - LN_SQRT_2PI - (-w).normal_logcdf()).exp(),
        ..=10.0 => w - (w * FRAC_1_SQRT_2).erfcx().recip() * FRAC_2_PI.sqrt(),
        // Laplace's continued fraction, without the first term, which would cancel.
        _ => -(1..=20)
            .rev()
            .fold(T::zero(), |rest, k| (w + rest).recip() * f64::from(k)),
    }
}

impl<T: Double> ExGaussian<T, T, T> {
    /// z and s.
    fn standardised(&self, x: T) -> (T, T) {
        ((x - self.mu) / self.sigma, self.sigma / self.theta)
    }

    /// The logarithm of θ times the density, which is the mass that the exponential variate carries past x.
    fn ln_carried(&self, x: T) -> T {
        match self.standardised(x) {
            (z, s) if z < s => ln_mills(s - z) - z * z * 0.5 - LN_2,
            (z, s) => s * s * 0.5 - (x - self.mu) / self.theta + (z - s).normal_logcdf(),
        }
    }
}

impl<T: Double> Law<T> for ExGaussian<T, T, T> {
    fn ln_density(&self, x: T) -> T {
        self.ln_carried(x) - self.theta.ln()
    }

    fn tails(&self, x: T) -> Probability<T> {
        let ((z, s), ln_carried) = (self.standardised(x), self.ln_carried(x));
        let ln_upper = (-z).normal_logcdf().logaddexp(ln_carried);
        if ln_upper.plain() < -LN_2 {
            return Probability::from_ln_upper(ln_upper);
        }
        // The share of the normal variate's lower tail that is carried past x. Where that is nearly all, a difference cancels.
        let ln_share = if s.plain() < (-0.5 * z.plain()).max(1.0) {
            s * average(s, |t| mills_slope(t - z))
        } else if z < T::zero() {
            ln_mills(s - z) - ln_mills(-z)
        } else {
            ln_carried - z.normal_logcdf()
        };
        Probability::from_ln_lower(z.normal_logcdf() + ln_share.log1mexp())
    }

    fn moments(&self) -> (T, T) {
        (
            self.mu + self.theta,
            self.sigma.powi(2) + self.theta.powi(2),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let Self { mu, sigma, theta } = *self;
        Some(Normal { mu, sigma }.variate(rng) + Exponential { theta }.variate(rng))
    }
}
