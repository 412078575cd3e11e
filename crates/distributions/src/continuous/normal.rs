//! The normal distribution, and its images.

use crate::formulas::*;

family! {
    /// The normal distribution with mean `mu` and standard deviation `sigma`, on ℝ.
    ///
    /// The density is exp(−z²/2) / (σ √(2π)), with z = (x − μ)/σ.
    continuous Normal(mu: M is FINITE, sigma: S is POSITIVE);
    origins: 1;
    vectorised by NormalDensity;
    scored by Standardised => Probit;
}
also_on_device!(Normal(mu: M, sigma: S) by NormalDensity of 3);

impl Formula<3> for NormalDensity {
    const NAME: &'static str = "Normal";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, _, x]: [T; 3], sigma: Scale<T>) -> (T, [T; 3]) {
        let z = sigma.divide(x - mu);
        sigma.density(x, z, z * -0.5 * z - LN_SQRT_2PI, -z)
    }
}

impl<T: Double> Law<T> for Normal<T, T> {
    fn ln_density(&self, x: T) -> T {
        on_scalars(NormalDensity, [self.mu, self.sigma, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some((from - to) / self.sigma * (((from + to) * 0.5 - self.mu) / self.sigma))
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_normal((x - self.mu) / self.sigma)
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.mu + self.sigma * p.normal()
    }

    fn moments(&self) -> (T, T) {
        (self.mu, self.sigma.powi(2))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Normal::new(self.mu.plain(), self.sigma.plain());
        from_sampler(rng, sampler)
    }
}

family! {
    /// The [`Normal`] distribution with precision `lambda` = 1/σ² and potential `eta` = μ/σ².
    continuous NormalCanon(eta: E is FINITE, lambda: L is POSITIVE);
    origins: 1;
}

same_as! {
    NormalCanon<T, T>: |d| Normal { mu: d.eta / d.lambda, sigma: d.lambda.sqrt().recip() };
}

family! {
    /// The distribution on x > 0 whose logarithm is [`Normal`] with these parameters.
    continuous LogNormal(mu: M is FINITE, sigma: S is POSITIVE);
    vectorised by LogNormalDensity;
    scored by LogNormalScore => Probit;
}

#[derive(Clone, Copy)]
struct LogNormalScore;

impl Formula<3> for LogNormalScore {
    const NAME: &'static str = "LogNormal";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, scale, x]: [T; 3], sigma: Scale<T>) -> (T, [T; 3]) {
        let is_below = x.less(x.constant(0.0)) | is_zero(x);
        let x = T::select(is_below, x.constant(1.0), x);
        let (z, [dmu, dsigma, dln_x]) = Standardised.evaluate([mu, scale, x.ln()], sigma);
        let ends = [(is_below, f64::NEG_INFINITY), (is_top(x), f64::INFINITY)];
        at_ends(ends, (z, [dmu, dsigma, dln_x / x]))
    }
}

impl Formula<3> for LogNormalDensity {
    const NAME: &'static str = "LogNormal";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, scale, x]: [T; 3], sigma: Scale<T>) -> (T, [T; 3]) {
        let ln_x = x.ln();
        let (y, [dmu, dsigma, dln_x]) = NormalDensity.evaluate([mu, scale, ln_x], sigma);
        unless_outside(
            is_off_half_line(x) | is_zero(x),
            (y - ln_x, [dmu, dsigma, (dln_x - 1.0) / x]),
        )
    }
}

impl<T: Double> Law<T> for LogNormal<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(LogNormalDensity, [self.mu, self.sigma, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        let Self { mu, sigma } = *self;
        Some(Normal { mu, sigma }.ln_change([from.ln(), to.ln()])? - ln_ratio(to, from))
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_normal((x.ln() - self.mu) / self.sigma)
    }

    fn invert(&self, p: Probability<T>) -> T {
        (self.mu + self.sigma * p.normal()).exp()
    }

    fn moments(&self) -> (T, T) {
        let mean = (self.mu + self.sigma.powi(2) * 0.5).exp();
        (mean, mean * self.sigma.powi(2).exp_m1() * mean)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::LogNormal::new(self.mu.plain(), self.sigma.plain());
        from_sampler(rng, sampler)
    }
}

family! {
    /// The distribution on 0 < x < 1 whose log odds are [`Normal`] with these parameters. Its moments are by
    /// quadrature.
    continuous LogitNormal(mu: M is FINITE, sigma: S is POSITIVE);
}

impl<T: Double> Law<T> for LogitNormal<T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), T::one())
    }

    fn ln_density(&self, x: T) -> T {
        match x.logit() {
            logit if logit.is_infinite() => T::neg_infinity(),
            logit => {
                on_scalars(NormalDensity, [self.mu, self.sigma, logit]) - x.ln() - (-x).ln_1p()
            }
        }
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_normal((x.logit() - self.mu) / self.sigma)
    }

    fn invert(&self, p: Probability<T>) -> T {
        (self.mu + self.sigma * p.normal()).logistic()
    }

    fn moments(&self) -> (T, T) {
        numerical_moments(self)
    }

    fn center(&self) -> f64 {
        self.mu.logistic().plain()
    }
}
