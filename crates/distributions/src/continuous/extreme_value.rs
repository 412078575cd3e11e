//! The limits of maxima and minima.

use chainrules_math::special::polygamma;

use crate::formulas::*;

family! {
    /// The generalised extreme value distribution with location `mu`, scale `sigma` and shape `xi`, on
    /// 1 + ξz ≥ 0, with z = (x − μ)/σ.
    ///
    /// The distribution function is exp(−(1 + ξz)^(−1/ξ)), which is smooth in ξ through 0.
    continuous GeneralizedExtremeValue(mu: M is FINITE, sigma: S is POSITIVE, xi: K is FINITE);
}

/// The moments at location 0 and scale 1: (Γ(1 − ξ) − 1)/ξ and (Γ(1 − 2ξ) − Γ(1 − ξ)²)/ξ².
fn standard_moments<T: Double>(xi: T) -> (T, T) {
    // ln Γ(1 − ξ)/ξ, and (ln Γ(1 − 2ξ) − 2 ln Γ(1 − ξ))/ξ².
    let (first, second) = if xi.plain().abs() < 0.02 {
        let coefficient = |n: u32| polygamma(n - 1, 1.0) / factorial(n);
        (
            -series(-xi, |k| coefficient(k + 1)),
            series(-xi, |k| coefficient(k + 2) * (f64::from(4 << k) - 2.0)),
        )
    } else {
        let ln_gamma = (-xi + 1.0).ln_gamma();
        (
            ln_gamma / xi,
            ((xi * -2.0 + 1.0).ln_gamma() - ln_gamma * 2.0) / (xi * xi),
        )
    };
    (
        finite_if(xi.plain() < 1.0, exp_m1_over(xi, first)),
        finite_if(
            xi.plain() < 0.5,
            (xi * first * 2.0).exp() * exp_m1_over(xi * xi, second),
        ),
    )
}

impl<T: Double> GeneralizedExtremeValue<T, T, T> {
    /// ln(−ln F).
    fn ln_t(&self, x: T) -> T {
        -ln_1p_over(self.xi, (x - self.mu) / self.sigma)
    }
}

impl<T: Double> Law<T> for GeneralizedExtremeValue<T, T, T> {
    fn bounds(&self) -> (T, T) {
        let end = |is_finite: bool, otherwise: T| {
            if is_finite {
                self.mu - self.sigma / self.xi
            } else {
                otherwise
            }
        };
        (
            end(self.xi > T::zero(), T::neg_infinity()),
            end(self.xi < T::zero(), T::infinity()),
        )
    }

    fn ln_density(&self, x: T) -> T {
        match self.ln_t(x) {
            ln_t if ln_t == T::infinity() => T::neg_infinity(),
            ln_t => (self.xi + 1.0).strong_mul(ln_t) - ln_t.exp() - self.sigma.ln(),
        }
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_ln_hazard(self.ln_t(x)).mirrored()
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.mu + self.sigma * exp_m1_over(self.xi, -p.mirrored().ln_hazard())
    }

    fn moments(&self) -> (T, T) {
        let (mean, variance) = standard_moments(self.xi);
        (self.mu + self.sigma * mean, self.sigma.powi(2) * variance)
    }
}

family! {
    /// The Gumbel distribution with location `mu` and scale `theta`, on ℝ.
    ///
    /// The distribution function is exp(−exp(−z)), with z = (x − μ)/θ.
    continuous Gumbel(mu: M is FINITE, theta: S is POSITIVE);
    vectorised by GumbelDensity;
}

impl Formula<3> for GumbelDensity {
    const NAME: &'static str = "Gumbel";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, _, x]: [T; 3], theta: Scale<T>) -> (T, [T; 3]) {
        let z = theta.divide(x - mu);
        let slope = (-z).exp_m1();
        let ln_f = T::select(is_infinite(slope), -slope, -z - slope - 1.0);
        theta.density(x, z, ln_f, slope)
    }
}

impl<T: Double> Law<T> for Gumbel<T, T> {
    fn ln_density(&self, x: T) -> T {
        on_scalars(GumbelDensity, [self.mu, self.theta, x])
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_ln_hazard((self.mu - x) / self.theta).mirrored()
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.mu - self.theta * p.mirrored().ln_hazard()
    }

    fn moments(&self) -> (T, T) {
        (
            self.mu + self.theta * EULER_GAMMA,
            (self.theta * PI).powi(2) / 6.0,
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Gumbel::new(self.mu.plain(), self.theta.plain());
        from_sampler(rng, sampler)
    }
}

family! {
    /// The Weibull distribution with shape `alpha` and scale `theta`, on x ≥ 0.
    ///
    /// The distribution function is 1 − exp(−(x/θ)^α).
    continuous Weibull(alpha: A is POSITIVE, theta: S is POSITIVE);
    vectorised by WeibullDensity;
    scored by WeibullHazard => Hazard;
}

#[derive(Clone, Copy)]
struct WeibullHazard;

impl Formula<3> for WeibullHazard {
    const NAME: &'static str = "Weibull";
    unshared!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [alpha, theta, x]: [T; 3], wanted: [bool; 3]) -> (T, [T; 3]) {
        let (zero, tiny) = (x.constant(0.0), x.constant(crate::scores::TINY));
        let (is_below, is_above) = (x.less(zero) | is_zero(x), is_top(x));
        let z = T::select(is_below | is_above, x.constant(1.0), x / theta);
        let ln_z = z.ln();
        let hazard = (alpha * ln_z).exp();
        let (dtheta, is_lost) = (-alpha * hazard / theta, z.less(tiny) | hazard.less(tiny));
        let (hazard, [dalpha, dtheta, mut dx]) = at_ends(
            [(is_below, 0.0), (is_above, f64::INFINITY)],
            (
                unless_lost(is_lost | is_infinite(dtheta), hazard),
                [hazard * ln_z, dtheta, alpha * hazard / x],
            ),
        );
        if wanted[2] && T::any(is_zero(x)) {
            dx = T::select(
                is_zero(x),
                alpha / theta * (x / theta).powf(alpha - 1.0),
                dx,
            );
        }
        (hazard, [dalpha, dtheta, dx])
    }
}

impl Formula<3> for WeibullDensity {
    const NAME: &'static str = "Weibull";
    const SHARED_READS: [bool; 3] = [true, true, false];
    type Shared<T: Number> = (Scale<T>, Scale<T>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, [alpha, theta, _]: [T; 3], _: [bool; 3]) -> Self::Shared<T> {
        (Scale::new(alpha), Scale::new(theta))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(
        self,
        [alpha, _, x]: [T; 3],
        (shape, theta): Self::Shared<T>,
    ) -> (T, [T; 3]) {
        let ((z, ln_z), power) = (theta.divide_and_ln(x), alpha - 1.0);
        let mut hazard = (alpha * ln_z).exp();
        let mut dx = (power - alpha * hazard) / x;
        if T::any(is_zero(x)) {
            hazard = T::select(is_zero(x), z.powf(alpha), hazard);
            dx = T::select(is_zero(x), strong_div(power, x) - theta.recip, dx);
        }
        let y = shape.ln - theta.ln + power.strong_mul(ln_z) - hazard;
        let outside = is_off_half_line(x) | (is_zero(x) & is_impossible(y));
        let dalpha = shape.recip + ln_z * (-hazard + 1.0);
        let dtheta = theta.divide(alpha * (hazard - 1.0));
        unless_outside(outside, (y, [dalpha, dtheta, dx]))
    }
}

/// The moments of `scale` times an exponential variate to the power −ξ.
fn power_moments<T: Double>(scale: T, xi: T) -> (T, T) {
    let (mean, variance) = standard_moments(xi);
    (scale * (xi * mean + 1.0), (scale * xi).powi(2) * variance)
}

impl<T: Double> Law<T> for Weibull<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(WeibullDensity, [self.alpha, self.theta, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        let ln_growth = ln_ratio(to, from);
        Some(
            (self.alpha - 1.0).strong_mul(ln_growth)
                - (from / self.theta).powf(self.alpha) * (self.alpha * ln_growth).exp_m1(),
        )
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_ln_hazard(self.alpha * ln_ratio(x, self.theta))
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.theta * (p.ln_hazard() / self.alpha).exp()
    }

    fn moments(&self) -> (T, T) {
        power_moments(self.theta, -self.alpha.recip())
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Weibull::new(self.theta.plain(), self.alpha.plain());
        from_sampler(rng, sampler)
    }
}

family! {
    /// The Rayleigh distribution with scale `sigma`, on x ≥ 0. The density is x exp(−x²/(2σ²))/σ².
    continuous Rayleigh(sigma: S is POSITIVE);
}

same_as! {
    Rayleigh<T>: |d| Weibull { alpha: T::of(2.0), theta: d.sigma * SQRT_2 };
}

family! {
    /// The Fréchet distribution with shape `alpha` and scale `theta`, on x > 0.
    ///
    /// The distribution function is exp(−(θ/x)^α).
    continuous Frechet(alpha: A is POSITIVE, theta: S is POSITIVE);
}

impl<T: Double> Law<T> for Frechet<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        match self.alpha * ln_ratio(self.theta, x) {
            ln_t if ln_t == T::infinity() => -ln_t,
            ln_t => ln_ratio(self.alpha, x) + ln_t - ln_t.exp(),
        }
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_ln_hazard(self.alpha * ln_ratio(self.theta, x)).mirrored()
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.theta * (-p.mirrored().ln_hazard() / self.alpha).exp()
    }

    fn moments(&self) -> (T, T) {
        power_moments(self.theta, self.alpha.recip())
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Frechet::new(0.0, self.theta.plain(), self.alpha.plain());
        from_sampler(rng, sampler)
    }
}
