//! The skew normal distribution.

use super::normal::NormalDensity;
use super::symmetric::fold;
use crate::formulas::*;

family! {
    /// The skew normal distribution with location `xi`, scale `omega` and shape `alpha`, on ℝ.
    ///
    /// The density is 2 φ(z) Φ(αz)/ω, with z = (x − ξ)/ω.
    continuous SkewNormal(xi: M is FINITE, omega: S is POSITIVE, alpha: A is FINITE);
}

/// The logarithm of the mass beyond h ≥ 0 on the thin side, for α ≥ 0: ∫ 2 φ(t) Φ(−αt) dt from h on.
fn ln_thin_tail<T: Double>(h: T, alpha: T) -> T {
    let ln_mills = |t: T| (alpha * t * FRAC_1_SQRT_2).erfcx().ln();
    let steepness = alpha.hypot(T::one());
    let w = h * steepness;
    let scale = (steepness.plain() * (h.plain() * steepness.plain() + 1.0)).recip();
    let at_h = ln_mills(h);
    let beyond = ln_integral(T::infinity(), scale, |step| {
        ln_mills(h + step) - at_h - step * steepness * (w + step * steepness * 0.5)
    });
    if (w * w).is_infinite() {
        T::neg_infinity()
    } else {
        beyond + at_h - w * w * 0.5 - LN_SQRT_2PI
    }
}

impl<T: Double> Law<T> for SkewNormal<T, T, T> {
    fn ln_density(&self, x: T) -> T {
        let z = (x - self.xi) / self.omega;
        on_scalars(NormalDensity, [self.xi, self.omega, x])
            + self.alpha.strong_mul(z).normal_logcdf()
            + LN_2
    }

    fn tails(&self, x: T) -> Probability<T> {
        // In a mirror if need be, so that the thin side is the lower one.
        let ((alpha, leans_up), z) = (fold(self.alpha), (x - self.xi) / self.omega);
        let (h, is_on_thick_side) = fold(if leans_up { z } else { -z });
        let ln_thin = ln_thin_tail(h, alpha);
        let position = if !is_on_thick_side || h.is_infinite() {
            Probability::from_ln_lower(ln_thin).mirrored_if(is_on_thick_side)
        } else if h.plain() < 0.5 {
            Probability::from_lower(ln_thin.exp() + (h * FRAC_1_SQRT_2).erf())
        } else {
            // The two tails beyond h have the mass of the normal distribution's.
            let ln_both = (-h).normal_logcdf() + LN_2;
            Probability::from_ln_upper(ln_both + (ln_thin - ln_both).min(T::of(-0.5)).log1mexp())
        };
        position.mirrored_if(!leans_up)
    }

    fn moments(&self) -> (T, T) {
        let mean = self.alpha / self.alpha.hypot(T::one()) * FRAC_2_PI.sqrt();
        (
            self.xi + self.omega * mean,
            self.omega.powi(2) * (-mean * mean + 1.0),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler =
            rand_distr::SkewNormal::new(self.xi.plain(), self.omega.plain(), self.alpha.plain());
        from_sampler(rng, sampler)
    }
}
