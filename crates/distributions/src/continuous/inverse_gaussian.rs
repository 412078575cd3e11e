//! The inverse Gaussian distribution, and the normal mixture that it weights.

use chainrules_core::Dual;
use chainrules_core::Real;
use chainrules_math::special::ln_scaled_bessel_k1;

use crate::formulas::*;

family! {
    /// The inverse Gaussian distribution with mean `mu` and shape `lambda`, on x > 0.
    ///
    /// The density is √(λ/(2πx³)) exp(−λ(x − μ)²/(2μ²x)).
    continuous InverseGaussian(mu: M is POSITIVE, lambda: L is POSITIVE);
}

impl<T: Double> InverseGaussian<T, T> {
    /// s (x/μ − 1) and s, with s = √(λ/(2x)).
    fn deviate(&self, x: T) -> (T, T) {
        let s = (self.lambda * 0.5).sqrt() / x.sqrt();
        match x < self.mu * 0.5 {
            true => (s * (x / self.mu - 1.0), s),
            false => (s * ((x - self.mu) / self.mu), s),
        }
    }
}

impl<T: Double> Law<T> for InverseGaussian<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        if x.is_zero() {
            return T::neg_infinity();
        }
        self.lambda.ln() * 0.5 - x.ln() * 1.5 - self.deviate(x).0.powi(2) - LN_SQRT_2PI
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (a, s) = self.deviate(x);
        let (width, ln_factor) = (s * 2.0, -a * a - LN_2);
        if a.plain() < -0.5 {
            return Probability::from_ln_lower(
                ln_factor + ((-a).erfcx() + (a + width).erfcx()).ln(),
            );
        }
        let slope = |t| Real::erfcx(Dual::new(a + t, [T::one()])).tangents()[0];
        // erfcx a − erfcx(a + width), which cancels over a short way.
        let fall = match width.plain() < 0.1 * a.plain().max(1.0) {
            true => -width * average(width, slope),
            false => a.erfcx() - (a + width).erfcx(),
        };
        Probability::from_ln_upper(ln_factor + fall.ln())
    }

    fn moments(&self) -> (T, T) {
        (self.mu, self.mu.powi(3) / self.lambda)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        // rand_distr's root of a quadratic cancels where λ is far below μ.
        let sampler = rand_distr::InverseGaussian::new(1.0, (self.lambda / self.mu).plain());
        from_sampler(rng, sampler)
            .filter(|_| self.lambda > self.mu * 1e-3)
            .map(|x| x * self.mu.plain())
    }
}

family! {
    /// The normal-inverse Gaussian distribution with location `mu`, steepness `alpha`, skew `beta` and scale
    /// `delta`, on ℝ.
    ///
    /// The density is αδ K₁(αr) exp(δγ + β(x − μ)) / (πr), with r = √(δ² + (x − μ)²) and γ = √(α² − β²).
    continuous NormalInverseGaussian(mu: M is FINITE, alpha: A is POSITIVE, beta: B is FINITE, delta: D is POSITIVE);
    require beta "smaller in size than `alpha`": |beta, alpha| beta.abs() < alpha;
}

impl<T: Double> NormalInverseGaussian<T, T, T, T> {
    fn gamma(&self) -> T {
        (self.alpha - self.beta).sqrt() * (self.alpha + self.beta).sqrt()
    }

    /// The log density at μ + `offset`.
    fn at_offset(&self, offset: T) -> T {
        let Self {
            alpha, beta, delta, ..
        } = *self;
        let (r, gamma) = (delta.hypot(offset), self.gamma());
        let along = delta * gamma + beta * offset;
        // αr − along, as a quotient where it would cancel.
        let across = gamma * offset - beta * delta;
        let deficit = if along > T::zero() {
            across / (alpha * r + along) * across
        } else {
            alpha * r - along
        };
        alpha.ln() + ln_ratio(delta, r) + ln_scaled_bessel_k1(alpha * r) - deficit - LN_PI
    }

    /// The logarithm of the mass from μ + `offset` upwards, integrated in the angle t of offset = δ sinh t, in
    /// which the density falls at least exponentially.
    fn ln_above(&self, offset: T) -> T {
        let ln_term = |t: T| self.at_offset(self.delta * t.sinh()) + (self.delta * t.cosh()).ln();
        let start = (offset / self.delta).asinh();
        let first = ln_term(start);
        let past_peak = (start - (self.beta / self.alpha).atanh()).plain();
        let curvature = (self.delta * self.gamma()).plain();
        let scale =
            (curvature * past_peak.sinh().abs() + (curvature * past_peak.cosh()).sqrt() + 1.0)
                .recip();
        let term = |step| {
            Some(ln_term(start + step))
                .filter(|term| term.is_finite())
                .map_or(T::neg_infinity(), |term| term - first)
        };
        if first.is_finite() {
            first + ln_integral(T::infinity(), scale, term)
        } else {
            T::neg_infinity()
        }
    }
}

impl<T: Double> Law<T> for NormalInverseGaussian<T, T, T, T> {
    fn ln_density(&self, x: T) -> T {
        self.at_offset(x - self.mu)
    }

    fn tails(&self, x: T) -> Probability<T> {
        if x >= self.moments().0 {
            return Probability::from_ln_upper(self.ln_above(x - self.mu));
        }
        let beta = -self.beta;
        Probability::from_ln_lower(Self { beta, ..*self }.ln_above(self.mu - x))
    }

    fn moments(&self) -> (T, T) {
        let mean_variance = self.delta / self.gamma();
        (
            self.mu + self.beta * mean_variance,
            mean_variance * (self.alpha / self.gamma()).powi(2),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let (mu, lambda) = (self.delta / self.gamma(), self.delta.powi(2));
        let variance = InverseGaussian { mu, lambda }.variate(rng);
        let z: f64 = rng.sample(rand_distr::StandardNormal);
        Some(self.mu.plain() + self.beta.plain() * variance + variance.sqrt() * z)
    }
}
