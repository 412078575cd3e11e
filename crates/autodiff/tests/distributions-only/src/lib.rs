//! A third party's family, in a crate that depends on `distributions` alone.

use distributions::family;
use distributions::family::{Double, Law, Probability};

family! {
    /// The log-logistic distribution with median `alpha` and shape `beta`, on x ≥ 0.
    continuous LogLogistic(alpha: A is POSITIVE, beta: B is POSITIVE);
}

impl<T: Double> Law<T> for LogLogistic<T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), T::infinity())
    }

    fn ln_density(&self, x: T) -> T {
        let (z, beta) = (x / self.alpha, self.beta);
        (beta / self.alpha).ln() + (beta - 1.0).xlogy(z) - (beta * z.ln()).softplus() * 2.0
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_logit(self.beta * (x / self.alpha).ln())
    }

    fn moments(&self) -> (T, T) {
        let raw = |k: f64| match T::PI() * k / self.beta {
            angle if angle < T::PI() => angle / angle.sin(),
            _ => T::infinity(),
        };
        let spread = if raw(2.0).is_finite() {
            raw(2.0) - raw(1.0).powi(2)
        } else {
            raw(2.0)
        };
        (self.alpha * raw(1.0), self.alpha.powi(2) * spread)
    }
}
