//! Draws without replacement.

use chainrules_core::Real;

use super::Binomial;
use crate::formulas::*;

family! {
    /// The number of successes in `n` draws without replacement from this many `successes` and `failures`.
    ///
    /// All three are whole floats. Its tails are sums of masses, and are NaN past four million terms.
    discrete Hypergeometric(successes: S is COUNT, failures: F is COUNT, n: N is COUNT);
    require successes "a whole number": |successes| successes.fract() == 0.0;
    require failures "a whole number": |failures| failures.fract() == 0.0;
    require n "a whole number, and at most successes + failures": |successes, failures, n| n.fract() == 0.0 && n <= successes + failures;
}

impl<T: Double> Hypergeometric<T, T, T> {
    /// Whole numbers have no derivative.
    fn counts(&self) -> [T; 3] {
        [self.successes, self.failures, self.n].map(T::floor)
    }

    /// Two binomial counts given their sum, for any p. With this one each is near its peak, and keeps its digits.
    fn ln_mass(&self, k: f64) -> f64 {
        let [successes, failures, n] = self.counts().map(|count| count.plain());
        let p = n / (successes + failures).max(1.0);
        let ln_mass = |n: f64, k: f64| Binomial { n, p }.ln_density(k);
        ln_mass(successes, k) + ln_mass(failures, n - k) - ln_mass(successes + failures, n)
    }

    /// ln P(X ≤ k).
    fn ln_up_to(&self, k: f64) -> f64 {
        ln_sum((self.bounds().0.plain(), k, k), 1.0, |j| self.ln_mass(j))
    }

    /// ln P(X ≥ k).
    fn ln_from(&self, k: f64) -> f64 {
        ln_sum((k, k, self.bounds().1.plain()), 1.0, |j| self.ln_mass(j))
    }
}

impl<T: Double> Law<T> for Hypergeometric<T, T, T> {
    fn bounds(&self) -> (T, T) {
        let [successes, failures, n] = self.counts();
        ((n - failures).max(T::zero()), n.min(successes))
    }

    fn ln_density(&self, k: T) -> T {
        let k = k.plain();
        T::of(match self.ln_mass(k) {
            // A mass near 1 has its digits in the others.
            ln_mass if ln_mass > -0.01 => self
                .ln_up_to(k - 1.0)
                .logaddexp(self.ln_from(k + 1.0))
                .log1mexp(),
            ln_mass => ln_mass,
        })
    }

    fn tails(&self, k: T) -> Probability<T> {
        match k.plain() {
            k if k + 0.5 < self.center() => Probability::from_ln_lower(T::of(self.ln_up_to(k))),
            k => Probability::from_ln_upper(T::of(self.ln_from(k + 1.0))),
        }
    }

    fn moments(&self) -> (T, T) {
        let [successes, failures, n] = self.counts();
        let at_least_one = |count: T| count.max(T::one());
        let all = at_least_one(successes + failures);
        let mean = n * successes / all;
        (
            mean,
            mean * failures / all * (all - n) / at_least_one(all - 1.0),
        )
    }
}
