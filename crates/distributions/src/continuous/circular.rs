//! The von Mises distribution.

use chainrules_math::special::ln_scaled_bessel_i0;

use super::symmetric::fold;
use crate::formulas::*;

/// What the nearest float leaves of π.
const PI_REST: f64 = 1.2246467991473532e-16;

family! {
    /// The von Mises distribution with mean `mu` and concentration `kappa`, on μ − π ≤ x ≤ μ + π.
    ///
    /// The density is exp(κ cos(x − μ)) / (2π I₀(κ)). It is not periodic, and the variance is that on the line.
    continuous VonMises(mu: M is FINITE, kappa: K is NOT_NEGATIVE);
}

impl<T: Double> VonMises<T, T> {
    fn ln_peak(&self) -> T {
        -ln_scaled_bessel_i0(self.kappa) - 2.0 * LN_SQRT_2PI
    }

    /// κ (cos(angle + step) − cos angle).
    fn change(&self, angle: T, step: T) -> T {
        self.kappa * (angle + step * 0.5).sin() * (step * 0.5).sin() * -2.0
    }

    /// About the standard deviation.
    fn spread(&self) -> f64 {
        (self.kappa.plain() + 1.0).sqrt().recip()
    }
}

impl<T: Double> Law<T> for VonMises<T, T> {
    fn bounds(&self) -> (T, T) {
        (self.mu - PI, self.mu + PI)
    }

    fn ln_density(&self, x: T) -> T {
        self.ln_peak() + self.change(T::zero(), x - self.mu)
    }

    fn tails(&self, x: T) -> Probability<T> {
        let ((angle, is_above), ln_peak) = (fold(x - self.mu), self.ln_peak());
        if angle.plain() < 0.5 * self.spread() {
            return near_median(x - self.mu, |offset| {
                ln_peak + self.change(T::zero(), offset)
            });
        }
        let scale =
            (self.kappa.plain() * angle.plain().sin().abs() + self.spread().recip()).recip();
        let beyond = ln_integral((-angle + PI + PI_REST).abs(), scale, |step| {
            self.change(angle, step)
        });
        Probability::from_ln_lower(ln_peak + self.change(T::zero(), angle) + beyond)
            .mirrored_if(is_above)
    }

    fn moments(&self) -> (T, T) {
        let ln_term =
            |angle: T| angle.ln() * 2.0 + self.change(T::zero(), angle) - 2.0 * self.spread().ln();
        (
            self.mu,
            (ln_integral(T::of(PI), self.spread(), ln_term) + self.ln_peak()).exp()
                * (2.0 * self.spread().powi(2)),
        )
    }

    fn center(&self) -> f64 {
        self.mu.plain()
    }

    /// By rejection from a flat density, or from the normal one that 1 − cos θ ≥ 2θ²/π² gives.
    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let kappa = self.kappa.plain();
        loop {
            let (angle, ln_envelope) = match kappa < 0.5 {
                true => (rng.random_range(-PI..PI), 0.0),
                false => {
                    let z: f64 = rng.sample(rand_distr::StandardNormal);
                    (z * FRAC_PI_2 / kappa.sqrt(), -0.5 * z * z)
                }
            };
            let ln_odds = VonMises { mu: 0.0, kappa }.change(0.0, angle) - ln_envelope;
            if angle.abs() <= PI && rng.random::<f64>() < ln_odds.exp() {
                return Some(self.mu.plain() + angle);
            }
        }
    }
}
