//! Numerical derivatives.

use std::iter::zip;

use chainrules_core::engine::retype;
use chainrules_core::{Argument, At, Differentiable, Of, RuleConfig, Tangent, detach, tangent};

/// The derivative of each component of `f` at 0. `f` answers `None` outside its domain.
///
/// Five-point differences are taken at ever smaller steps and extrapolated, and each component keeps
/// the estimate that changed least. So a nearby pole or edge of the domain only costs a few steps.
pub(crate) fn differentiate(
    len: usize,
    first_step: f64,
    f: impl Fn(f64) -> Option<Vec<f64>>,
) -> Vec<f64> {
    const HALVINGS: i32 = 20;
    let f = |h: f64| {
        f(h).filter(|y| y.len() == len)
            .unwrap_or_else(|| vec![f64::NAN; len])
    };
    let mut best = vec![(f64::NAN, f64::INFINITY); len];
    // Per component, the last estimates of order 2, 4 and 6.
    let mut last = vec![[f64::NAN; 3]; len];
    for h in (0..HALVINGS).map(|k| first_step * 0.5_f64.powi(k)) {
        let (ahead, behind) = (f(h), f(-h));
        for i in 0..len {
            let central = (ahead[i] - behind[i]) / (2.0 * h);
            let five_point = (4.0 * central - last[i][0]) / 3.0;
            let estimate = (16.0 * five_point - last[i][1]) / 15.0;
            let rounding = f64::EPSILON * (1.0 + ahead[i].abs()) / h;
            let error = (estimate - last[i][2]).abs() + rounding;
            if error < best[i].1 {
                best[i] = (estimate, error);
            }
            last[i] = [central, five_point, estimate];
        }
    }
    best.into_iter().map(|(estimate, _)| estimate).collect()
}

/// The derivative of `f` at `x` along `direction`.
pub(crate) fn directional(
    len: usize,
    x: &[f64],
    direction: &[f64],
    f: impl Fn(&[f64]) -> Option<Vec<f64>>,
) -> Vec<f64> {
    // A power of two, at which no coordinate moves by more than about an eighth of its size.
    let reach = zip(x, direction)
        .map(|(x, d)| x.abs().max(1.0) / d.abs())
        .fold(f64::INFINITY, f64::min);
    let first_step = if reach.is_finite() {
        (reach.log2().floor() - 3.0).exp2()
    } else {
        1.0
    };
    differentiate(len, first_step, |h| {
        f(&Vec::from_iter(zip(x, direction).map(|(x, d)| x + h * d)))
    })
}

/// A [`RuleConfig`] that answers by finite differences, to test a higher-order rule with no engine.
#[derive(Clone, Copy, Debug)]
pub struct FiniteDifferences;

impl RuleConfig for FiniteDifferences {
    type Value = f64;
    type Scalar = f64;

    fn frule_via_ad<X: Differentiable<Scalar = f64>, Y: Argument<Scalar = f64>>(
        self,
        f: impl Fn(At<X::Form, f64>) -> Y,
        dx: &Tangent<X>,
        x: &X,
    ) -> (Of<Y::Form, f64>, Of<Y::Form, f64>) {
        let at = |point: &[f64]| detach(f(retype(tangent::unflatten(x, point))));
        let (point, direction) = (tangent::flatten(x), tangent::flatten(dx));
        let y = at(&point);
        let dy = directional(tangent::len(&y), &point, &direction, |point| {
            Some(tangent::flatten(&at(point)))
        });
        let dy = tangent::unflatten(&y, &dy);
        (y, dy)
    }
}
