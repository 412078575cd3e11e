//! The formulas of a truncation at scalar parameters.

use std::f64::consts::LN_2;

use chainrules_core::toolkit::is_plain;
use chainrules_core::{Error, Real};
use measure_base::engine::require;

use super::Truncated;
use crate::family::{Double, Probability};
use crate::inversion;
use crate::law::{Kind, Law, ln_mass};
use crate::quadrature::{integral, ln_sum, numerical_moments};

/// Below this logarithm, a mass is a sliver of the whole.
pub(super) const LN_SLIVER: f64 = -7.0;

impl<L: Law<f64>> Truncated<L, f64, f64> {
    pub(super) fn check(&self) -> Result<(), Error> {
        require(
            self.lower <= self.upper,
            "truncated",
            "upper",
            self.upper,
            "at least `lower`",
        )?;
        let ln_mass = self.ln_mass();
        require(
            ln_mass.is_finite(),
            "truncated",
            "the mass from lower to upper",
            ln_mass.exp(),
            "positive",
        )
    }
}

impl<L: Law<T>, T: Double> Truncated<L, T, T> {
    /// The logarithm of the base's mass from a to b, ends included.
    fn ln_between(&self, a: T, b: T) -> T {
        match self.on_integers() {
            true => ln_mass(&self.base, a.ceil() - 1.0, b),
            false => ln_mass(&self.base, a, b),
        }
    }

    pub(crate) fn ln_mass(&self) -> T {
        self.ln_between(self.lower, self.upper)
    }

    /// The logarithm of the mass from a to b, over the density at `anchor`.
    fn ln_area(&self, anchor: T, a: T, b: T) -> T {
        const MOST_ATOMS: f64 = 256.0;
        let change = |x: T| self.base.ln_change([anchor, x]).unwrap_or(T::nan());
        if self.on_integers() {
            let first = a.plain();
            return ln_sum(
                (first, first, b.plain().min(first + MOST_ATOMS)),
                1.0,
                |k| change(T::of(k)),
            );
        }
        let area = |a: T, b: T| integral(a, b, |x| change(x).exp());
        // A density may have a corner at its centre.
        match T::of(self.base.center()) {
            center if a < center && center < b => (area(a, center) + area(center, b)).ln(),
            _ => area(a, b).ln(),
        }
    }

    /// An anchor, and the whole [`ln_area`](Self::ln_area), if derivatives need them.
    ///
    /// Where the base's scale is nothing like the interval's, its normaliser and the mass have large derivatives that cancel.
    fn as_thin(&self, ln_mass: T) -> Option<(T, T)> {
        let (low, high) = self.bounds();
        if is_plain::<T>() || ln_mass.plain() > LN_SLIVER || !low.is_finite() {
            return None;
        }
        let anchor = T::of(if self.on_integers() {
            low.plain()
        } else {
            low.plain().midpoint(high.plain())
        });
        self.base
            .ln_change([anchor; 2])
            .filter(|zero| zero.is_finite())?;
        if !self.on_integers() {
            let quartile = |p| self.base.point_at(Probability::from_lower(T::of(p)));
            let width = (high - low).plain() / (quartile(0.75).plain() - quartile(0.25).plain());
            if width.ln().abs() < -LN_SLIVER {
                return None;
            }
        }
        // The value of the mass is right in any case, and shows whether the sum has converged.
        let ln_area = self.ln_area(anchor, low, high);
        let error = (self.base.ln_pdf(anchor) + ln_area - ln_mass).plain().abs();
        (error < 1e-12 * ln_mass.plain().abs()).then_some((anchor, ln_area))
    }

    /// The quantile, if it cuts off so little beside a bound that the base's tail there would swallow it.
    fn beside_bound(&self, p: Probability<T>, ln_mass: T) -> Option<T> {
        let (low, high) = self.bounds();
        let (bound, inwards, ln_share) = if p.is_high() {
            (high, -1.0, p.ln_upper())
        } else {
            (low, 1.0, p.ln_lower())
        };
        let tails = self.base.position(bound).plain();
        if (ln_share + ln_mass).plain() >= tails.ln_lower().min(tails.ln_upper()) + LN_SLIVER {
            return None;
        }
        let at_bound = self.base.ln_pdf(bound);
        let change = |step: T| {
            self.base
                .ln_change([bound, bound + step])
                .unwrap_or_else(|| self.base.ln_pdf(bound + step) - at_bound)
        };
        // Simpson's rule is enough where so little changes.
        let mean_height =
            |step: T| (change(step * 0.5).exp_m1() * 4.0 + change(step).exp_m1()) / 6.0 + 1.0;
        let if_flat = (ln_share - self.ln_pdf(bound)).exp() * inwards;
        Some(match change(if_flat).plain().abs() {
            // Each round multiplies the error by that.
            rate if rate < 0.01 => {
                let rounds = (f64::EPSILON.ln() / rate.ln()).ceil().max(1.0) as usize;
                bound + (0..rounds).fold(if_flat, |step, _| if_flat / mean_height(step))
            }
            _ => inversion::differentiate(self, inversion::solve(self, p.plain()), p),
        })
    }
}

impl<L: Law<T>, T: Double> Law<T> for Truncated<L, T, T> {
    fn bounds(&self) -> (T, T) {
        let (low, high) = self.base.bounds();
        let (lower, upper) = if self.on_integers() {
            (self.lower.ceil(), self.upper.floor())
        } else {
            (self.lower, self.upper)
        };
        (
            if lower >= low { lower } else { low },
            if upper <= high { upper } else { high },
        )
    }

    fn ln_density(&self, x: T) -> T {
        let ln_mass = self.ln_mass();
        let relative = |(anchor, ln_area)| {
            Some(self.base.ln_change([anchor, x]).filter(|y| y.is_finite())? - ln_area)
        };
        self.as_thin(ln_mass)
            .and_then(relative)
            .unwrap_or_else(|| self.base.ln_pdf(x) - ln_mass)
    }

    fn ln_normaliser(&self) -> T {
        let ln_mass = self.ln_mass();
        self.as_thin(ln_mass).map_or(ln_mass, |_| T::nan())
    }

    fn tails(&self, x: T) -> Probability<T> {
        let next = if self.on_integers() { x + 1.0 } else { x };
        let below = self.ln_between(self.lower, x);
        let above = self.ln_between(next, self.upper);
        let (low, high) = self.bounds();
        let thin = self.as_thin(T::of(below.plain().logaddexp(above.plain())));
        Probability::from_logit(match thin {
            Some((anchor, _)) => self.ln_area(anchor, low, x) - self.ln_area(anchor, next, high),
            None => below - above,
        })
    }

    fn invert(&self, p: Probability<T>) -> T {
        if self.on_integers() {
            return inversion::search(self, p);
        }
        let ln_mass = self.ln_mass();
        if let Some(x) = self.beside_bound(p, ln_mass) {
            return x;
        }
        let beyond = |cut_off: Probability<T>, ln_share: T| match cut_off.plain().ln_lower()
            == f64::NEG_INFINITY
        {
            true => ln_share + ln_mass + cut_off.lower().strong_mul((-ln_share - ln_mass).exp()),
            false => cut_off.ln_lower().logaddexp(ln_share + ln_mass),
        };
        let position = match beyond(self.base.position(self.lower), p.ln_lower()) {
            ln_below if ln_below.plain() < -LN_2 => Probability::from_ln_lower(ln_below),
            _ => Probability::from_ln_upper(beyond(
                self.base.position(self.upper).mirrored(),
                p.ln_upper(),
            )),
        };
        // Rounding must not take it out of the interval.
        match (self.base.point_at(position), self.bounds()) {
            (x, (low, _)) if x < low => low,
            (x, (_, high)) if x > high => high,
            (x, _) if self.as_thin(ln_mass).is_some() => {
                inversion::differentiate(self, x.plain(), p)
            }
            (x, _) => x,
        }
    }

    fn moments(&self) -> (T, T) {
        let ((low, high), (mean, variance)) = (self.bounds(), self.base.moments());
        let ends = T::of(f64::from(high.is_infinite()) - f64::from(low.is_infinite()));
        if (low.is_finite() && high.is_finite()) || variance.is_finite() {
            numerical_moments(self)
        } else if mean.is_finite() {
            (numerical_moments(self).0, T::infinity())
        } else {
            (ends * f64::INFINITY, ends.abs() * f64::INFINITY)
        }
    }

    fn center(&self) -> f64 {
        let (low, high) = self.bounds();
        self.base.center().max(low.plain()).min(high.plain())
    }
}
