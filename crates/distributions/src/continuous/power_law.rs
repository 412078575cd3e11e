//! The Pareto distributions.

use crate::formulas::*;

family! {
    /// The Pareto distribution with shape `alpha` and scale `theta`, on x ≥ θ. The density is α θ^α / x^(α + 1).
    continuous Pareto(alpha: A is POSITIVE, theta: S is POSITIVE);
}

impl<T: Double> Law<T> for Pareto<T, T> {
    fn bounds(&self) -> (T, T) {
        (self.theta, T::infinity())
    }

    fn ln_density(&self, x: T) -> T {
        ln_ratio(self.alpha, x) - self.alpha * ln_ratio(x, self.theta)
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some((self.alpha + 1.0) * ln_ratio(from, to))
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_ln_upper(-self.alpha * ln_ratio(x, self.theta))
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.theta * (-p.ln_upper() / self.alpha).exp()
    }

    fn moments(&self) -> (T, T) {
        let (alpha, excess) = (self.alpha, self.theta / (self.alpha - 1.0));
        (
            finite_if(alpha.plain() > 1.0, alpha * excess),
            finite_if(alpha.plain() > 2.0, excess.powi(2) * alpha / (alpha - 2.0)),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Pareto::new(self.theta.plain(), self.alpha.plain());
        from_sampler(rng, sampler)
    }
}

family! {
    /// The generalised Pareto distribution with location `mu`, scale `sigma` and shape `xi`, on z ≥ 0 and
    /// 1 + ξz ≥ 0, with z = (x − μ)/σ.
    ///
    /// The distribution function is 1 − (1 + ξz)^(−1/ξ), which is smooth in ξ through 0.
    continuous GeneralizedPareto(mu: M is FINITE, sigma: S is POSITIVE, xi: K is FINITE);
}

impl<T: Double> GeneralizedPareto<T, T, T> {
    fn ln_upper(&self, x: T) -> T {
        -ln_1p_over(self.xi, (x - self.mu) / self.sigma)
    }
}

impl<T: Double> Law<T> for GeneralizedPareto<T, T, T> {
    fn bounds(&self) -> (T, T) {
        (
            self.mu,
            finite_if(self.xi < T::zero(), self.mu - self.sigma / self.xi),
        )
    }

    fn ln_density(&self, x: T) -> T {
        (self.xi + 1.0).strong_mul(self.ln_upper(x)) - self.sigma.ln()
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_ln_upper(self.ln_upper(x))
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.mu + self.sigma * exp_m1_over(self.xi, -p.ln_upper())
    }

    fn moments(&self) -> (T, T) {
        let (xi, excess) = (self.xi, self.sigma / (-self.xi + 1.0));
        (
            finite_if(xi.plain() < 1.0, self.mu + excess),
            finite_if(xi.plain() < 0.5, excess.powi(2) / (xi * -2.0 + 1.0)),
        )
    }
}
