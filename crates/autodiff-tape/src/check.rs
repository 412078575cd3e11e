//! Comparing a gradient with finite differences.

use std::fmt;

use chainrules_core::{Differentiable, tangent};

use crate::aside::evaluate;
use crate::{Var, gradient};

/// The coordinate at which a gradient and finite differences agree least. Print it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct GradientCheck {
    /// Its position among the scalars of the point, in logical order.
    pub coordinate: usize,
    /// The gradient there.
    pub gradient: f64,
    /// The finite difference there.
    pub finite_difference: f64,
    /// How far the two are apart beyond the finite difference's own uncertainty, relative to the larger. It is
    /// infinite if either is not finite.
    pub error: f64,
}

impl GradientCheck {
    /// Whether the error is at most 10⁻⁶.
    pub fn agrees(&self) -> bool {
        self.error <= 1e-6
    }
}

impl fmt::Display for GradientCheck {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            coordinate,
            gradient,
            finite_difference,
            error,
        } = self;
        write!(
            f,
            "at the worst coordinate, {coordinate}, the gradient is {gradient:e} and finite differences give {finite_difference:e} (relative error {error:.1e})"
        )
    }
}

/// Compares the gradient of `f` at `x` with central differences, at up to 24 calls of `f` per scalar of `x`.
///
/// ```
/// use autodiff_tape::check_gradient;
/// use ndarray::array;
///
/// assert!(check_gradient(|x| x.sin().sum(), &array![1.0, 2.0]).agrees());
///
/// // `value` leaves the tape, so a term of the derivative is lost.
/// let check = check_gradient(|x| x.at(0) + x.at(1) * x.at(1).value(), &array![1.0, 2.0]);
/// assert!(!check.agrees() && check.coordinate == 1, "{check}");
/// ```
///
/// # Panics
/// As [`gradient()`] does.
#[track_caller]
#[must_use = "a mismatch is in the result"]
pub fn check_gradient<X: Differentiable<Scalar = f64>>(
    mut f: impl FnMut(Var<X>) -> Var<f64>,
    x: &X,
) -> GradientCheck {
    let (slopes, point) = (tangent::flatten(&gradient(&mut f, x)), tangent::flatten(x));
    let checks = slopes
        .into_iter()
        .enumerate()
        .map(|(coordinate, gradient)| {
            let mut moved = point.clone();
            let along = |t| {
                moved[coordinate] = t;
                evaluate(&mut f, tangent::unflatten(x, &moved))
            };
            let (finite_difference, uncertainty) = differentiate(along, point[coordinate]);
            let excess = (gradient - finite_difference).abs() - uncertainty;
            let error = match excess {
                _ if !(gradient - finite_difference).is_finite() => f64::INFINITY,
                ..=0.0 => 0.0,
                _ => excess / gradient.abs().max(finite_difference.abs()),
            };
            GradientCheck {
                coordinate,
                gradient,
                finite_difference,
                error,
            }
        });
    checks
        .max_by(|a, b| a.error.total_cmp(&b.error))
        .unwrap_or_default()
}

/// f′(x) and a bound on its error, from the step whose bound is least. Steps in proportion to x stay inside the
/// domain of a small positive parameter.
fn differentiate(mut f: impl FnMut(f64) -> f64, x: f64) -> (f64, f64) {
    let mut best = (f64::NAN, f64::INFINITY);
    for scale in [1.0, x.abs()] {
        for h in [1e-3, 1e-5, 1e-7].map(|step| step * scale) {
            let [(coarse, _), (fine, rounding)] = [h, h / 2.0].map(|h| {
                let (above, below, width) = (f(x + h), f(x - h), (x + h) - (x - h));
                (
                    (above - below) / width,
                    f64::EPSILON * (above.abs() + below.abs()) / width,
                )
            });
            let uncertainty = (fine - coarse).abs() + 16.0 * rounding;
            if uncertainty < best.1 {
                best = (fine + (fine - coarse) / 3.0, uncertainty);
            }
        }
    }
    best
}
