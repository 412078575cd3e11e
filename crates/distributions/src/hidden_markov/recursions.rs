//! The forward and backward recursions (Rabiner 1989), with each step's probabilities scaled to sum to 1.

use ndarray::Array1;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use super::weight::{Extended, Ordinary, Weight};
use crate::family::Double;

/// The initial probabilities, the transition matrix and the log densities, each row by row.
pub(super) type Parts<T> = [Vec<T>; 3];

/// The forward recursion. Each list has a row of states for each step.
struct Filter<W, T> {
    states: usize,
    transition: Vec<W>,
    /// The probabilities given the earlier observations.
    predicted: Vec<W>,
    /// What the observation multiplies those by.
    gains: Vec<W>,
    ln_marginal: T,
}

impl<T: Double, W: Weight<T>> Filter<W, T> {
    /// `None` if `W` has too little range. If the marginal is not finite, the lists are not complete.
    fn run([initial, transition, log_densities]: &Parts<T>) -> Option<Self> {
        let states = initial.len();
        let weights = |x: &[T]| Vec::from_iter(x.iter().map(|&x| W::of(x)));
        let (mut shifted, mut ln_marginal) = (Array1::from(log_densities.clone()), T::zero());
        for row in shifted.as_slice_mut()?.chunks_exact_mut(states) {
            let top = row.iter().fold(f64::MIN, |top, x| top.max(x.plain()));
            row.iter_mut().for_each(|x| *x = *x - top);
            ln_marginal = ln_marginal + top;
        }
        let (transition, mut gains) = (weights(transition), W::exp_each(shifted));
        let (zero, mut product) = (W::of(T::zero()), W::of(T::one()));
        let mut predicted = weights(initial);
        predicted.resize(gains.len() + states, zero);
        for (step, gains) in gains.chunks_exact_mut(states).enumerate() {
            let (now, next) = predicted[step * states..][..2 * states].split_at_mut(states);
            if !now.iter().all(|p| p.is_safe()) {
                return None;
            }
            let total = now
                .iter()
                .zip(&*gains)
                .fold(zero, |total, (&p, &gain)| total + p * gain);
            product = product * total;
            if !product.is_safe() || !total.is_positive() {
                (ln_marginal, product) = (ln_marginal + product.ln(), W::of(T::one()));
                if !ln_marginal.is_finite() {
                    break;
                }
            }
            let recip = total.recip();
            for ((&p, gain), row) in now.iter().zip(gains).zip(transition.chunks_exact(states)) {
                *gain = *gain * recip;
                let filtered = p * *gain;
                next.iter_mut()
                    .zip(row)
                    .for_each(|(next, &share)| *next = *next + filtered * share);
            }
        }
        Some(Self {
            states,
            transition,
            predicted,
            gains,
            ln_marginal: ln_marginal + product.ln(),
        })
    }

    /// The gradient of the log marginal. That in the log densities is the probability of each state given all observations.
    fn gradient(mut self) -> Parts<T> {
        let (states, zero) = (self.states, W::of(T::zero()));
        let mut of_states = vec![T::zero(); self.gains.len()];
        let mut of_transition = vec![zero; states * states];
        // From the last step back, each gain comes to be that of all later observations too.
        for start in (0..self.gains.len()).step_by(states).rev() {
            let (now, later) = self.gains[start..].split_at_mut(states);
            let rows = self
                .transition
                .chunks_exact(states)
                .zip(of_transition.chunks_exact_mut(states));
            for (i, (row, slopes)) in rows.enumerate() {
                let p = self.predicted[start + i];
                if let Some(next) = later.get(..states) {
                    let (filtered, mut ahead) = (p * now[i], zero);
                    for ((&share, slope), &gain) in row.iter().zip(slopes).zip(next) {
                        (ahead, *slope) = (ahead + share * gain, *slope + filtered * gain);
                    }
                    now[i] = now[i] * ahead;
                }
                of_states[start + i] = (p * now[i]).value();
            }
        }
        let of_initial =
            (0..states).map(|i| self.gains.get(i).map_or(T::zero(), |gain| gain.value()));
        [
            of_initial.collect(),
            of_transition.into_iter().map(W::value).collect(),
            of_states,
        ]
    }

    /// A path given all observations, from the last state back.
    fn draw(&self, rng: &mut dyn Rng) -> Option<Vec<usize>> {
        let (states, mut path) = (self.states, Vec::<usize>::new());
        for start in (0..self.gains.len()).step_by(states).rev() {
            let weight = |i: usize| {
                let filtered = self.predicted[start + i] * self.gains[start + i];
                match path.last() {
                    Some(&next) => {
                        filtered
                            * self.transition[i * states + next]
                            * self.predicted[start + states + next].recip()
                    }
                    None => filtered,
                }
            };
            let sampler =
                WeightedIndex::new((0..states).map(|i| weight(i).value().plain())).ok()?;
            path.push(rng.sample(sampler));
        }
        path.reverse();
        Some(path)
    }
}

/// `$answer` of the filter, in the cheapest numbers that serve.
macro_rules! filtered {
    ($parts:ident, |$filter:ident| $answer:expr) => {
        match Filter::<Ordinary<_>, _>::run($parts) {
            Some($filter) => $answer,
            None => {
                let $filter =
                    Filter::<Extended<_>, _>::run($parts).expect("extended numbers are safe");
                $answer
            }
        }
    };
}

/// The log marginal, with its gradient if that `is_wanted` and the marginal is finite.
pub(super) fn marginal<T: Double>(parts: &Parts<T>, is_wanted: bool) -> (T, Option<Parts<T>>) {
    filtered!(parts, |filter| (
        filter.ln_marginal,
        (is_wanted && filter.ln_marginal.is_finite()).then(|| filter.gradient())
    ))
}

/// A path given the observations, unless they are impossible.
pub(super) fn draw(parts: &Parts<f64>, rng: &mut dyn Rng) -> Option<Vec<usize>> {
    filtered!(parts, |filter| filter
        .ln_marginal
        .is_finite()
        .then(|| filter.draw(rng))?)
}
