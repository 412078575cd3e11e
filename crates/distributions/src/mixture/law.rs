//! The formulas of a mixture at scalar parameters.

use std::rc::Rc;

use chainrules_core::Real;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use crate::family::{Double, Probability};
use crate::law::{Kind, Law};
use crate::quadrature::blended_moments;

/// Each weight with its term. Those of weight 0 come last, so that their slopes have a total to be measured by.
fn by_weight<T: Real, X>(weights: impl IntoIterator<Item = T>, terms: Vec<X>) -> [Vec<(T, X)>; 2] {
    weights
        .into_iter()
        .zip(terms)
        .partition(|(weight, _)| !weight.is_zero())
        .into()
}

/// The law of a mixture.
#[derive(Clone)]
pub struct Blend<T>(pub(super) Vec<(T, Rc<dyn Law<T>>)>);

impl<T: Double> Blend<T> {
    /// ln Σ weight · exp(`ln_term`).
    fn ln_mean(&self, ln_term: impl Fn(&dyn Law<T>) -> T) -> T {
        let [present, absent] = by_weight(
            self.0.iter().map(|part| part.0),
            self.0.iter().map(|part| ln_term(&*part.1)).collect(),
        );
        let add = |total: T, (weight, y): (T, T)| total.logaddexp(y + weight.ln());
        let total = present.into_iter().fold(T::neg_infinity(), add);
        if total.is_infinite() {
            return total;
        }
        let share = |(weight, y): (T, T)| weight.strong_mul((y - total).exp());
        total + absent.into_iter().map(share).sum::<T>().ln_1p()
    }

    fn present(&self) -> impl Iterator<Item = &dyn Law<T>> {
        self.0
            .iter()
            .filter(|part| !part.0.is_zero())
            .map(|part| &*part.1)
    }
}

impl<T: Double> Kind for Blend<T> {
    fn on_integers(&self) -> bool {
        self.0[0].1.on_integers()
    }
}

impl<T: Double> Law<T> for Blend<T> {
    fn bounds(&self) -> (T, T) {
        self.present()
            .map(Law::bounds)
            .fold((T::infinity(), T::neg_infinity()), |(a, b), (low, high)| {
                (a.min(low), b.max(high))
            })
    }

    fn admits(&self, x: T) -> bool {
        self.present().any(|law| law.admits(x))
    }

    fn ln_density(&self, x: T) -> T {
        self.ln_mean(|law| law.ln_pdf(x))
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_logit(
            self.ln_mean(|law| law.position(x).ln_lower())
                - self.ln_mean(|law| law.position(x).ln_upper()),
        )
    }

    fn moments(&self) -> (T, T) {
        blended_moments(&Vec::from_iter(
            self.0.iter().map(|(weight, law)| (*weight, law.moments())),
        ))
    }

    fn center(&self) -> f64 {
        self.0
            .iter()
            .map(|(weight, law)| weight.plain().strong_mul(law.center()))
            .sum()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let chosen = rng.sample(WeightedIndex::new(self.0.iter().map(|part| part.0.plain())).ok()?);
        Some(self.0[chosen].1.variate(rng))
    }
}
