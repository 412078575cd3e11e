//! Integrals and sums that stand in for closed forms. Each is differentiated by running it.

use std::f64::consts::PI;

pub(crate) use measure_base::engine::average;

use crate::family::{Double, Probability};
use crate::law::Law;

/// A term whose logarithm is this far below the sum's changes neither the sum nor its derivatives.
const LN_NEGLIGIBLE: f64 = -50.0;

/// A sum of more terms than this is NaN.
pub(crate) const MOST_TERMS: usize = 1 << 22;

/// ln ∫ exp(`ln_f`) from 0 to `width`, which may be infinite. `ln_f` is 0 at 0, changes little within `scale`
/// of there, and falls in the end.
pub(crate) fn ln_integral<T: Double>(width: T, scale: f64, ln_f: impl Fn(T) -> T) -> T {
    let (mut sum, mut start, mut end) = (T::zero(), 0.0, scale);
    while end > start && end.is_finite() {
        let is_last = end >= width.plain();
        let panel = (if is_last { width } else { T::of(end) }) - start;
        let part = panel / scale * average(panel, |t| ln_f(t + start).exp());
        sum += part;
        if is_last || sum.is_nan() || part.plain() <= sum.plain() * LN_NEGLIGIBLE.exp() {
            break;
        }
        (start, end) = (end, 2.0 * end);
    }
    sum.ln() + scale.ln()
}

/// The position of `offset` from the median of a law whose density varies little up to there.
pub(crate) fn near_median<T: Double>(offset: T, ln_density: impl Fn(T) -> T) -> Probability<T> {
    Probability::from_lower(offset * average(offset, |t| ln_density(t).exp()) + 0.5)
}

/// ln Σ exp(`ln_term`) over every `stride`-th number from `low` to `high`, for terms that rise to one peak and
/// then fall. It works outwards from `start`.
pub(crate) fn ln_sum<T: Double>(
    (low, start, high): (f64, f64, f64),
    stride: f64,
    ln_term: impl Fn(f64) -> T,
) -> T {
    let mut sum = ln_term(start);
    for step in [stride, -stride] {
        for count in 1..=MOST_TERMS {
            let index = start + step * count as f64;
            if index < low || index > high {
                break;
            } else if count == MOST_TERMS || index == start {
                return sum * f64::NAN;
            }
            let term = ln_term(index);
            sum = sum.logaddexp(term);
            if sum.is_nan() || term.plain() <= sum.plain() + LN_NEGLIGIBLE {
                break;
            }
        }
    }
    sum
}

/// The mean and the variance of points with these weights, which sum to 1.
pub(crate) fn weighted_moments<T: Double>(points: &[(T, T)]) -> (T, T) {
    let mean: T = points.iter().map(|&(x, weight)| x * weight).sum();
    let spread = |&(x, weight): &(T, T)| (x - mean) * weight * (x - mean);
    (mean, points.iter().map(spread).sum())
}

/// The moments of a mixture, from the weight and the moments of each part.
pub(crate) fn blended_moments<T: Double>(parts: &[(T, (T, T))]) -> (T, T) {
    let mean: T = parts
        .iter()
        .map(|&(weight, (mean, _))| weight.strong_mul(mean))
        .sum();
    let spread = |&(weight, (own, variance)): &(T, (T, T))| {
        weight.strong_mul(variance + (own - mean).powi(2))
    };
    match mean.is_infinite() {
        true => (mean, mean.abs()),
        false => (mean, parts.iter().map(spread).sum()),
    }
}

/// The moments of any law for which they are finite: by the tanh-sinh rule over its quantiles, or by a sum over
/// its atoms.
pub(crate) fn numerical_moments<T: Double>(law: &impl Law<T>) -> (T, T) {
    moments_by_steps(law, 32)
}

/// The same, with `steps` nodes per unit of the rule's variable.
pub(crate) fn moments_by_steps<T: Double>(law: &impl Law<T>, steps: i32) -> (T, T) {
    if law.on_integers() {
        let (low, high) = law.bounds();
        let center = law.point_at(Probability::from_lower(T::of(0.5))).plain();
        let has_mass_beyond = |k: f64, upwards: bool| {
            let position = law.position(T::of(k)).plain();
            position.mirrored_if(upwards).ln_lower() > LN_NEGLIGIBLE
        };
        let reach = |sign: f64| {
            (0..22)
                .map(|n| center + sign * f64::from(1 << n))
                .find(|&k| !has_mass_beyond(k, sign > 0.0))
        };
        let (Some(first), Some(last)) = (reach(-1.0), reach(1.0)) else {
            return (T::nan(), T::nan());
        };
        let (first, last) = (first.max(low.plain()), last.min(high.plain()));
        let atoms = (0..=(last - first) as usize).map(|i| T::of(first + i as f64));
        return weighted_moments(&Vec::from_iter(atoms.map(|k| (k, law.ln_pdf(k).exp()))));
    }
    let node = |k: i32| {
        let (logit, weight) = tanh_sinh(k, 1.0 / f64::from(steps));
        (
            law.point_at(Probability::from_logit(T::of(logit))),
            T::of(weight),
        )
    };
    // Only an unbounded side can have anything where the weights are below 10⁻²⁰.
    let reach = |bound: T| steps * if bound.is_finite() { 110 } else { 192 } / 32;
    let nodes = (-reach(law.bounds().0)..=reach(law.bounds().1)).map(node);
    weighted_moments(&Vec::from_iter(nodes.filter(|(x, _)| !x.is_infinite())))
}

/// ∫ `f` from a to b by the tanh-sinh rule, which bears a singularity at an end.
pub(crate) fn integral<T: Double>(a: T, b: T, f: impl Fn(T) -> T) -> T {
    const STEP: f64 = 1.0 / 8.0;
    let term = |k: i32| {
        let (logit, weight) = tanh_sinh(k, STEP);
        let offset = (b - a) / (1.0 + logit.abs().exp());
        f(if k < 0 { a + offset } else { b - offset }) * weight
    };
    (-32..=32).map(term).sum::<T>() * (b - a)
}

/// The logit of the node k of that rule on [0, 1], and its weight.
fn tanh_sinh(k: i32, step: f64) -> (f64, f64) {
    let t = f64::from(k) * step;
    let logit = PI * t.sinh();
    (logit, step * PI * t.cosh() / (2.0 + 2.0 * logit.cosh()))
}
