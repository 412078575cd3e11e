//! Symmetric distributions with light tails.

use super::gamma::gamma_draw;
use crate::formulas::*;

family! {
    /// The Laplace distribution with location `mu` and scale `theta`, on ℝ.
    ///
    /// The density is exp(−|z|)/(2θ), with z = (x − μ)/θ. At μ its slope counts as 0.
    continuous Laplace(mu: M is FINITE, theta: S is POSITIVE);
    vectorised by LaplaceDensity;
}

impl Formula<3> for LaplaceDensity {
    const NAME: &'static str = "Laplace";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, _, x]: [T; 3], theta: Scale<T>) -> (T, [T; 3]) {
        let z = theta.divide(x - mu);
        let ln_f = -z.abs() - LN_2;
        let slope = T::select(is_zero(z), z.constant(0.0), -z.signum());
        theta.density(x, z, ln_f, slope)
    }
}

impl<T: Double> Law<T> for Laplace<T, T> {
    fn ln_density(&self, x: T) -> T {
        on_scalars(LaplaceDensity, [self.mu, self.theta, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some(((from - self.mu).abs() - (to - self.mu).abs()) / self.theta)
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (distance, is_above) = fold((x - self.mu) / self.theta);
        Probability::from_ln_lower(-distance - LN_2).mirrored_if(is_above)
    }

    fn invert(&self, p: Probability<T>) -> T {
        let z = match p.is_high() {
            true => -p.ln_upper() - LN_2,
            false => p.ln_lower() + LN_2,
        };
        self.mu + self.theta * z
    }

    fn moments(&self) -> (T, T) {
        (self.mu, self.theta.powi(2) * 2.0)
    }
}

/// |z| with no kink at 0, and whether z is the positive one.
pub(super) fn fold<T: Double>(z: T) -> (T, bool) {
    if z.plain() > 0.0 {
        (z, true)
    } else {
        (-z + 0.0, false)
    }
}

family! {
    /// The logistic distribution with location `mu` and scale `theta`, on ℝ.
    ///
    /// The distribution function is 1/(1 + exp(−z)), with z = (x − μ)/θ.
    continuous Logistic(mu: M is FINITE, theta: S is POSITIVE);
    origins: 1;
    vectorised by LogisticDensity;
    scored by Standardised => Logit;
}

impl Formula<3> for LogisticDensity {
    const NAME: &'static str = "Logistic";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, _, x]: [T; 3], theta: Scale<T>) -> (T, [T; 3]) {
        let z = theta.divide(x - mu);
        theta.density(x, z, -z.softplus() - (-z).softplus(), -(z * 0.5).tanh())
    }
}

impl<T: Double> Law<T> for Logistic<T, T> {
    fn ln_density(&self, x: T) -> T {
        on_scalars(LogisticDensity, [self.mu, self.theta, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        let ln_cosh_half =
            |x: T| (((x - self.mu) / self.theta * 0.25).sinh().powi(2) * 2.0).ln_1p();
        Some((ln_cosh_half(from) - ln_cosh_half(to)) * 2.0)
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_logit((x - self.mu) / self.theta)
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.mu + self.theta * p.logit()
    }

    fn moments(&self) -> (T, T) {
        (self.mu, (self.theta * PI).powi(2) / 3.0)
    }
}

family! {
    /// The generalised normal distribution with location `mu`, scale `alpha` and shape `p`, on ℝ.
    ///
    /// The density is exp(−|z|ᵖ) / (2α Γ(1 + 1/p)), with z = (x − μ)/α.
    continuous PGeneralizedGaussian(mu: M is FINITE, alpha: A is POSITIVE, p: P is POSITIVE);
}

impl<T: Double> PGeneralizedGaussian<T, T, T> {
    /// |z|ᵖ, whose slope at a cusp counts as 0.
    fn power(&self, z: T) -> T {
        (if self.p.plain() <= 1.0 {
            z.abs()
        } else {
            fold(z).0
        })
        .powf(self.p)
    }

    fn ln_peak(&self) -> T {
        -(self.p.recip() + 1.0).ln_gamma() - LN_2
    }
}

impl<T: Double> Law<T> for PGeneralizedGaussian<T, T, T> {
    fn ln_density(&self, x: T) -> T {
        self.ln_peak() - self.alpha.ln() - self.power((x - self.mu) / self.alpha)
    }

    fn tails(&self, x: T) -> Probability<T> {
        let z = (x - self.mu) / self.alpha;
        let ((distance, is_above), power) = (fold(z), self.power(z));
        if power.plain() < 1e-9 {
            return Probability::from_lower(
                z * self.ln_peak().exp() * (-power / (self.p + 1.0) + 1.0) + 0.5,
            );
        }
        let beyond = gamma_position(self.p.recip(), (power, self.p * distance.ln())).ln_upper();
        Probability::from_ln_lower(beyond - LN_2).mirrored_if(is_above)
    }

    fn moments(&self) -> (T, T) {
        let r = self.p.recip();
        (
            self.mu,
            self.alpha.powi(2) * ((r * 3.0).ln_gamma() - r.ln_gamma()).exp(),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        // A uniform fraction of this radius, since a gamma draw of shape 1/p could underflow.
        let r = self.p.plain().recip();
        let radius = gamma_draw(r + 1.0, rng).powf(r);
        Some(self.mu.plain() + self.alpha.plain() * radius * rng.random_range(-1.0..1.0))
    }
}
