//! The normal distribution on an interval.

use crate::formulas::*;

family! {
    /// The [`Normal`](crate::Normal) distribution given that it lies from `lower` to `upper`, which may be
    /// infinite.
    ///
    /// It equals `Normal::new(mu, sigma)?.truncated(lower, upper)`, and keeps its digits even where the interval
    /// is a million standard deviations out.
    continuous TruncatedNormal(mu: M is FINITE, sigma: S is POSITIVE, lower: L is NOT_NAN, upper: U is NOT_NAN);
    require upper "greater than `lower`": |lower, upper| lower < upper;
}

impl<T: Double> TruncatedNormal<T, T, T, T> {
    /// The log of the bell at `from` + `step`, over its height at `from`.
    fn change(&self, from: T, step: T) -> T {
        let step = step / self.sigma;
        -step.strong_mul((from - self.mu) / self.sigma + step * 0.5)
    }

    fn is_narrow(&self, a: T, b: T) -> bool {
        let width = ((b - a) / self.sigma).plain();
        width * (((a - self.mu) / self.sigma).plain().abs() + width) < 1.0
    }

    /// The point of [a, b] against whose height the bell is measured there.
    fn anchor(&self, a: T, b: T) -> T {
        match self.mu {
            mu if mu <= a || self.is_narrow(a, b) => a,
            mu if mu >= b => b,
            mu => mu,
        }
    }

    /// The log of the bell at x, over its height at the anchor of the whole interval.
    fn ln_height(&self, x: T) -> T {
        let anchor = self.anchor(self.lower, self.upper);
        self.change(anchor, x - anchor)
    }

    /// The logarithm of the area under [`ln_height`](Self::ln_height) from a to b.
    fn ln_area(&self, a: T, b: T) -> T {
        let (anchor, unit) = (self.anchor(a, b), self.sigma * SQRT_2);
        let erf = |x: T| {
            if x.is_infinite() {
                T::one()
            } else {
                ((x - self.mu).abs() / unit).erf()
            }
        };
        let ln_unit_area = unit.ln() - FRAC_2_SQRT_PI.ln();
        let own = if self.is_narrow(a, b) {
            (b - a).ln() + average(b - a, |step| self.change(a, step).exp_m1()).ln_1p()
        } else if a < self.mu && self.mu < b {
            ln_unit_area + (erf(a) + erf(b)).ln()
        } else {
            let (far, side) = if self.mu <= a { (b, 1.0) } else { (a, -1.0) };
            let ln_mills = |x: T| ((x - self.mu) * side / unit).erfcx().ln();
            let cut_off = match far.is_infinite() {
                true => T::zero(),
                false => (self.change(anchor, far - anchor) + ln_mills(far) - ln_mills(anchor))
                    .log1mexp(),
            };
            ln_unit_area + ln_mills(anchor) + cut_off
        };
        self.ln_height(anchor) + own
    }
}

impl<T: Double> Law<T> for TruncatedNormal<T, T, T, T> {
    fn bounds(&self) -> (T, T) {
        (self.lower, self.upper)
    }

    fn ln_density(&self, x: T) -> T {
        self.ln_height(x) - self.ln_area(self.lower, self.upper)
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_logit(self.ln_area(self.lower, x) - self.ln_area(x, self.upper))
    }

    fn moments(&self) -> (T, T) {
        let Self {
            mu,
            sigma,
            lower,
            upper,
        } = *self;
        // Far out, or over a short way, the closed form cancels.
        if (self.anchor(lower, upper) - mu).abs() > sigma * 4.0 || upper - lower < sigma * 0.25 {
            return numerical_moments(self);
        }
        let edge = |x: T| {
            if x.is_finite() {
                (self.ln_density(x).exp(), x - mu)
            } else {
                (T::zero(), T::zero())
            }
        };
        let ((low, a), (high, b)) = (edge(lower), edge(upper));
        let shift = sigma * (low - high) * sigma;
        (
            mu + shift,
            sigma * (a * low - b * high + 1.0) * sigma - shift * shift,
        )
    }

    fn center(&self) -> f64 {
        let [mu, sigma, lower, upper] =
            [self.mu, self.sigma, self.lower, self.upper].map(|x| x.plain());
        let plain = TruncatedNormal {
            mu,
            sigma,
            lower,
            upper,
        };
        let anchor = plain.anchor(lower, upper);
        let reach = (0.5 * (upper - lower)).min(0.7 * sigma / (1.0 + (anchor - mu).abs() / sigma));
        anchor.max(lower + reach).min(upper - reach)
    }
}
