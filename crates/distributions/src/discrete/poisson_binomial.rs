//! Successes in trials with different probabilities.

use std::cell::OnceCell;
use std::rc::Rc;

use chainrules_core::*;
use ndarray::Dimension;
use rand::{Rng, RngExt};

use super::rows::{Rows, by_rows, categories};
use crate::family::{Double, PROBABILITY, Probability};
use crate::law::Law;

/// The number of successes in independent trials with the probabilities `p`. Each distinct count costs the
/// square of the number of trials.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PoissonBinomial<P> {
    p: P,
}

impl<P: Argument<Form: Rows>> PoissonBinomial<P> {
    /// The distribution with this vector of probabilities, or with a row for each observation.
    ///
    /// # Errors
    /// If a probability is not from 0 to 1.
    #[track_caller]
    pub fn new(p: P) -> Result<Self, Error> {
        PROBABILITY.check("PoissonBinomial", "p", &p)?;
        Ok(Self { p })
    }
}

by_rows!(PoissonBinomial.p as Trials);

#[derive(Clone)]
pub struct Trials<T> {
    p: Rc<[T]>,
    ln_masses: Rc<[OnceCell<T>]>,
}

impl<T: Double> Trials<T> {
    fn new(p: Rc<[T]>) -> Self {
        Self {
            ln_masses: (0..=p.len()).map(|_| OnceCell::new()).collect(),
            p,
        }
    }

    /// What must be added to each log odds to bring the mean near k, so that the mass there cannot underflow.
    fn tilt_towards(&self, k: f64) -> f64 {
        let mean_at = |tilt: f64| {
            self.p
                .iter()
                .map(|p| (p.plain().logit() + tilt).logistic())
                .sum::<f64>()
        };
        let gap = k - mean_at(0.0);
        if gap.abs() <= 1.0 {
            return 0.0;
        }
        let target = k - 0.5 * gap.signum();
        (0..20)
            .fold((0.0, 512.0), |(tilt, step), _| {
                (tilt + step * (target - mean_at(tilt)).signum(), 0.5 * step)
            })
            .0
    }

    /// The masses under that tilt, and the logarithm of the factor that restores the one at 0.
    fn tilted(&self, tilt: f64) -> (Vec<T>, f64) {
        let (mut masses, mut ln_factor) = (vec![T::one()], 0.0);
        for &p in self.p.iter() {
            let ln_total = if tilt == 0.0 {
                0.0
            } else {
                (-p.plain()).ln_1p().logaddexp(p.plain().ln() + tilt)
            };
            let scaled = |x: T, ln: f64| {
                x.strong_mul(T::of((0.5 * ln).exp()))
                    .strong_mul(T::of((0.5 * ln).exp()))
            };
            let (failure, success) = (scaled(-p + 1.0, -ln_total), scaled(p, tilt - ln_total));
            masses.push(T::zero());
            for k in (0..masses.len()).rev() {
                masses[k] = masses[k] * failure
                    + if k > 0 {
                        masses[k - 1] * success
                    } else {
                        T::zero()
                    };
            }
            ln_factor += ln_total;
        }
        (masses, ln_factor)
    }

    /// The logarithm of the mass of these counts, of which `nearest` is the nearest to the mean.
    fn ln_mass(&self, counts: std::ops::RangeInclusive<usize>, nearest: usize) -> T {
        let tilt = self.tilt_towards(nearest as f64);
        let (masses, ln_factor) = self.tilted(tilt);
        let inside: T = counts
            .clone()
            .map(|k| masses[k] * (tilt * (nearest as f64 - k as f64)).exp())
            .sum();
        if tilt == 0.0 && inside.plain() > 0.5 {
            return (-(0..masses.len())
                .filter(|k| !counts.contains(k))
                .map(|k| masses[k])
                .sum::<T>())
            .ln_1p();
        }
        inside.ln() + (ln_factor - tilt * nearest as f64)
    }
}

impl<T: Double> Law<T> for Trials<T> {
    fn bounds(&self) -> (T, T) {
        categories(self.p.len() + 1)
    }

    fn ln_density(&self, k: T) -> T {
        let k = k.plain() as usize;
        *self.ln_masses[k].get_or_init(|| self.ln_mass(k..=k, k))
    }

    fn tails(&self, k: T) -> Probability<T> {
        match k.plain() as usize {
            k if k as f64 + 0.5 < self.center() => {
                Probability::from_ln_lower(self.ln_mass(0..=k, k))
            }
            k => Probability::from_ln_upper(self.ln_mass(k + 1..=self.p.len(), k + 1)),
        }
    }

    fn moments(&self) -> (T, T) {
        (
            self.p.iter().copied().sum(),
            self.p.iter().map(|&p| p * (-p + 1.0)).sum(),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.p.iter().filter(|p| rng.random_bool(p.plain())).count() as f64)
    }
}
