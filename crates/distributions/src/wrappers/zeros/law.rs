//! The formulas of a distribution with zeros of its own, at scalar parameters.

use rand::{Rng, RngExt};

use crate::family::{Double, Probability};
use crate::inversion;
use crate::law::{Kind, Law, flat_if_impossible, ln_mass};

/// An upper tail with a greater logarithm than this has too few digits of the lower one.
pub(super) const NEARLY_ALL: f64 = -1e-4;

/// A mass at 0, and a multiple of `base` elsewhere.
#[derive(Clone)]
pub struct Zeros<L, T> {
    base: L,
    /// The mass above is p.
    gate: Probability<T>,
    /// Whether the zeros of `base` stay.
    inflates: bool,
}

impl<L: Law<T>, T: Double> Zeros<L, T> {
    pub(super) fn new(base: L, gate: impl Law<T>, is_hurdle: bool) -> Self {
        let (gate, inflates) = (gate.position(T::zero()), base.on_integers() && !is_hurdle);
        Self {
            base,
            gate,
            inflates,
        }
    }

    /// The logarithm of the part of the base's mass that is kept.
    fn ln_kept(&self) -> T {
        if self.inflates || !self.on_integers() {
            return T::zero();
        }
        let (below, above) = (self.base.position(-T::one()), self.base.position(T::zero()));
        below.ln_lower().logaddexp(above.ln_upper())
    }

    /// The same up to `x`, which is not negative.
    fn ln_kept_up_to(&self, x: T) -> T {
        if self.inflates || !self.on_integers() {
            return self.base.position(x).ln_lower();
        }
        let below = self.base.position(-T::one()).ln_lower();
        match x < T::one() {
            true => below,
            false => below.logaddexp(ln_mass(&self.base, T::zero(), x)),
        }
    }

    /// The logarithm of the multiple.
    fn ln_weight(&self) -> T {
        match self.ln_kept() {
            ln_kept if ln_kept == T::neg_infinity() => ln_kept,
            ln_kept => self.gate.ln_lower() - ln_kept,
        }
    }

    fn weight(&self) -> T {
        self.gate.lower().strong_mul((-self.ln_kept()).exp())
    }

    /// ln(p + (1 − p) f(0)), in the form that keeps its digits, and its slope where p is 0 or 1.
    fn ln_inflated(&self) -> T {
        let (ln_p, at_zero) = (self.gate.ln_upper(), self.base.ln_pdf(T::zero()));
        match self.gate.lower() * at_zero.exp_m1() {
            loss if loss.plain() > -0.5 => loss.ln_1p(),
            _ if ln_p == T::neg_infinity() && at_zero.is_finite() => {
                at_zero + self.gate.upper().strong_mul((-at_zero).exp_m1()).ln_1p()
            }
            _ => ln_p.logaddexp(self.gate.ln_lower() + at_zero),
        }
    }
}

impl<L: Kind, T> Kind for Zeros<L, T> {
    fn on_integers(&self) -> bool {
        self.base.on_integers()
    }

    fn is_mixed(&self) -> bool {
        !self.on_integers()
    }
}

impl<L: Law<T>, T: Double> Law<T> for Zeros<L, T> {
    fn bounds(&self) -> (T, T) {
        let (zero, (low, high)) = (T::zero(), self.base.bounds());
        (
            if low < zero { low } else { zero },
            if high > zero { high } else { zero },
        )
    }

    fn admits(&self, x: T) -> bool {
        x.is_zero() || self.base.admits(x)
    }

    fn is_atom(&self, x: T) -> bool {
        self.on_integers() || x.is_zero()
    }

    fn ln_density(&self, x: T) -> T {
        let y = match x.is_zero() {
            true if self.inflates => self.ln_inflated(),
            true => self.gate.ln_upper(),
            false => self.ln_weight() + self.base.ln_pdf(x),
        };
        flat_if_impossible(y)
    }

    fn tails(&self, x: T) -> Probability<T> {
        self.position(x)
    }

    fn position(&self, x: T) -> Probability<T> {
        let is_upper = x >= T::zero();
        let away_from_zero = self.base.position(x).mirrored_if(is_upper);
        let tail = match self.ln_weight() + away_from_zero.ln_lower() {
            // An empty tail can still have a slope.
            ln_tail if ln_tail == T::neg_infinity() => {
                Probability::from_lower(self.weight().strong_mul(away_from_zero.lower()))
            }
            ln_tail
                if is_upper && ln_tail.plain() > NEARLY_ALL && self.gate.ln_upper().is_finite() =>
            {
                return Probability::from_ln_lower(
                    self.gate
                        .ln_upper()
                        .logaddexp(self.ln_weight() + self.ln_kept_up_to(x)),
                );
            }
            ln_tail => Probability::from_ln_lower(ln_tail),
        };
        tail.mirrored_if(is_upper)
    }

    fn invert(&self, p: Probability<T>) -> T {
        if self.on_integers() {
            return inversion::search(self, p);
        }
        let (at_zero, ln_weight) = (self.base.position(T::zero()), self.ln_weight());
        let beyond = |is_upper: bool| {
            let ln_share = p.mirrored_if(is_upper).ln_lower() - ln_weight;
            let is_beyond = ln_share < at_zero.mirrored_if(is_upper).ln_lower();
            is_beyond.then(|| {
                self.base
                    .point_at(Probability::from_ln_lower(ln_share).mirrored_if(is_upper))
            })
        };
        beyond(false).or_else(|| beyond(true)).unwrap_or(T::zero())
    }

    fn point_at(&self, p: Probability<T>) -> T {
        match p.plain().logit() {
            f64::NEG_INFINITY => self.bounds().0,
            f64::INFINITY => self.bounds().1,
            _ => self.invert(p),
        }
    }

    fn moments(&self) -> (T, T) {
        let (weight, (mean, variance)) = (self.weight(), self.base.moments());
        let scaled = weight.strong_mul(mean);
        match scaled.is_infinite() {
            true => (scaled, T::infinity()),
            false => (
                scaled,
                weight.strong_mul(variance) + scaled.strong_mul(mean - scaled),
            ),
        }
    }

    fn center(&self) -> f64 {
        self.base.center()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        // Where the base is nearly always 0, waiting for another draw would take too long.
        if self.ln_kept().plain() < -2.0 {
            return None;
        } else if rng.random_bool(self.gate.upper().plain()) {
            return Some(0.0);
        }
        std::iter::repeat_with(|| self.base.variate(rng))
            .find(|&x| x != 0.0 || self.inflates || !self.on_integers())
    }
}
