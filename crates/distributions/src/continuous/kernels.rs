//! The smoothing kernels: symmetric bumps on an interval.

use super::beta::LogitBeta;
use super::symmetric::fold;
use crate::formulas::*;

/// The law whose density is proportional to (1 − z²)^(shape − 1), with z = (x − center)/radius.
#[derive(Clone, Copy)]
struct Bump<T> {
    shape: f64,
    center: T,
    radius: T,
}

impl<T> Kind for Bump<T> {}

impl<T: Double> Bump<T> {
    /// ln(1 + z) and ln(1 − z).
    fn ln_sides(&self, x: T) -> (T, T) {
        match (x - self.center, self.radius) {
            (offset, radius) if offset.abs() < radius * 0.5 => {
                ((offset / radius).ln_1p(), (-offset / radius).ln_1p())
            }
            // Rounding can take an end of the support just past the radius.
            (offset, radius) => {
                let side = |distance: T| ln_ratio(distance + (-distance.plain()).max(0.0), radius);
                (side(radius + offset), side(radius - offset))
            }
        }
    }

    fn odds(&self) -> LogitBeta<T> {
        LogitBeta(T::of(self.shape), T::of(self.shape))
    }
}

impl<T: Double> Law<T> for Bump<T> {
    fn bounds(&self) -> (T, T) {
        (self.center - self.radius, self.center + self.radius)
    }

    fn ln_density(&self, x: T) -> T {
        let ((below, above), z) = (self.ln_sides(x), (x - self.center) / self.radius);
        let ln_height = if z.plain().abs() < 0.5 {
            (-z * z).ln_1p()
        } else {
            below + above
        };
        ln_height * (self.shape - 1.0) - self.radius.ln() - T::of(self.shape).ln_beta(T::of(0.5))
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (below, above) = self.ln_sides(x);
        self.odds().position(below - above)
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.center + self.radius * (self.odds().invert(p) * 0.5).tanh()
    }

    fn moments(&self) -> (T, T) {
        (self.center, self.radius.powi(2) / (2.0 * self.shape + 1.0))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.center.plain() + self.radius.plain() * (0.5 * self.odds().draw(rng)?).tanh())
    }
}

family! {
    /// Wigner's semicircle distribution on −r ≤ x ≤ r. The density is 2 √(r² − x²) / (π r²).
    continuous Semicircle(r: R is POSITIVE);
}

family! {
    /// The Epanechnikov distribution on |z| ≤ 1, with z = (x − μ)/σ. The density is ¾ (1 − z²)/σ.
    continuous Epanechnikov(mu: M is FINITE, sigma: S is POSITIVE);
}

family! {
    /// The biweight distribution on |z| ≤ 1, with z = (x − μ)/σ. The density is 15 (1 − z²)² / (16σ).
    continuous Biweight(mu: M is FINITE, sigma: S is POSITIVE);
}

family! {
    /// The triweight distribution on |z| ≤ 1, with z = (x − μ)/σ. The density is 35 (1 − z²)³ / (32σ).
    continuous Triweight(mu: M is FINITE, sigma: S is POSITIVE);
}

same_as! {
    Semicircle<T>: |d| Bump { shape: 1.5, center: T::zero(), radius: d.r };
    Epanechnikov<T, T>: |d| Bump { shape: 2.0, center: d.mu, radius: d.sigma };
    Biweight<T, T>: |d| Bump { shape: 3.0, center: d.mu, radius: d.sigma };
    Triweight<T, T>: |d| Bump { shape: 4.0, center: d.mu, radius: d.sigma };
}

family! {
    /// The raised cosine distribution on |z| ≤ 1, with z = (x − μ)/σ. The density is (1 + cos πz)/(2σ).
    continuous Cosine(mu: M is FINITE, sigma: S is POSITIVE);
}

impl<T: Double> Cosine<T, T> {
    /// 1 − |z|, and whether z is positive.
    fn inset(&self, x: T) -> (T, bool) {
        let (distance, is_above) = fold(x - self.mu);
        (((self.sigma - distance) / self.sigma).abs(), is_above)
    }
}

impl<T: Double> Law<T> for Cosine<T, T> {
    fn bounds(&self) -> (T, T) {
        (self.mu - self.sigma, self.mu + self.sigma)
    }

    fn ln_density(&self, x: T) -> T {
        (self.inset(x).0 * FRAC_PI_2).sin().ln() * 2.0 - self.sigma.ln()
    }

    fn tails(&self, x: T) -> Probability<T> {
        // The closed form, (πw − sin πw)/(2π), cancels near the ends.
        let (inset, is_above) = self.inset(x);
        Probability::from_lower(inset * average(inset, |w| (w * FRAC_PI_2).sin().powi(2)))
            .mirrored_if(is_above)
    }

    fn moments(&self) -> (T, T) {
        (self.mu, self.sigma.powi(2) * (1.0 / 3.0 - 2.0 / (PI * PI)))
    }
}
