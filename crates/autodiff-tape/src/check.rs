//! Comparing a gradient with finite differences.

use std::fmt;

use chainrules_core::{Differentiable, Error, tangent};

use crate::aside::value_aside;
use crate::gradient::or_panic;
use crate::{Var, try_gradient};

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

/// Compares the gradient of `f` at `x` with central differences, at 40 calls of `f` per scalar of `x`.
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
/// As [`gradient`](crate::gradient()) does.
#[track_caller]
#[must_use = "a mismatch is in the result"]
pub fn check_gradient<X: Differentiable<Scalar = f64>>(
    mut f: impl FnMut(Var<X>) -> Var<f64>,
    x: &X,
) -> GradientCheck {
    or_panic(try_check_gradient(|x| Ok(f(x)), x))
}

/// [`check_gradient`] for a function that can fail. A step to a point that it [rejects](Error::is_rejection) is not used.
///
/// # Errors
/// That of `f` at `x`, any but a rejection near `x`, or [`Error::NotImplemented`].
///
/// # Panics
/// As [`try_gradient`] does.
#[track_caller]
pub fn try_check_gradient<X: Differentiable<Scalar = f64>>(
    mut f: impl FnMut(Var<X>) -> Result<Var<f64>, Error>,
    x: &X,
) -> Result<GradientCheck, Error> {
    let (slopes, mut point) = (
        tangent::flatten(&try_gradient(&mut f, x)?),
        tangent::flatten(x),
    );
    let mut worst = GradientCheck::default();
    for (coordinate, gradient) in slopes.into_iter().enumerate() {
        let start = point[coordinate];
        let along = |t| {
            point[coordinate] = t;
            let mut failure = None;
            let or_nan = |x| {
                f(x).unwrap_or_else(|error| {
                    failure = Some(error).filter(|error| !error.is_rejection());
                    Var::constant(f64::NAN)
                })
            };
            let y = value_aside(or_nan, tangent::unflatten(x, &point));
            failure.map_or(Ok(y), Err)
        };
        let Estimate {
            slope: finite_difference,
            uncertainty,
        } = differentiate(along, start)?;
        point[coordinate] = start;
        let error = match (gradient - finite_difference).abs() - uncertainty {
            _ if !(gradient - finite_difference).is_finite() => f64::INFINITY,
            ..=0.0 => 0.0,
            excess => excess / gradient.abs().max(finite_difference.abs()),
        };
        if error >= worst.error {
            worst = GradientCheck {
                coordinate,
                gradient,
                finite_difference,
                error,
            };
        }
    }
    Ok(worst)
}

#[derive(Clone, Copy)]
struct Estimate {
    slope: f64,
    uncertainty: f64,
}

impl Estimate {
    /// From central differences with the step `h` and a shorter one.
    fn new(f: &mut impl FnMut(f64) -> Result<f64, Error>, x: f64, h: f64) -> Result<Self, Error> {
        /// The square of the ratio of the steps. With a rational ratio, the steps of a rounded function could agree by chance.
        const SQUARED_RATIO: f64 = 5.0;
        let mut difference = |h: f64| {
            let (above, below, width) = (f(x + h)?, f(x - h)?, (x + h) - (x - h));
            Ok::<_, Error>((
                (above - below) / width,
                f64::EPSILON * (above.abs() + below.abs()) / width,
            ))
        };
        let ((coarse, _), (fine, rounding)) =
            (difference(h)?, difference(h / SQUARED_RATIO.sqrt())?);
        Ok(Self {
            slope: fine + (fine - coarse) / (SQUARED_RATIO - 1.0),
            uncertainty: (fine - coarse).abs() + 16.0 * rounding,
        })
    }

    /// Whether it has some right digits.
    fn is_resolved(self) -> bool {
        self.uncertainty < 1e-4 * self.slope.abs()
    }
}

/// f′(x), from the step that leaves the least uncertainty. A long step can pass over a narrow feature and look certain, so
/// it must agree with the shorter ones. Steps in proportion to x stay inside the domain of a small positive parameter.
fn differentiate(mut f: impl FnMut(f64) -> Result<f64, Error>, x: f64) -> Result<Estimate, Error> {
    let mut steps = vec![1e-15, 1e-13, 1e-11, 1e-9, 1e-7, 1e-5, 1e-3];
    steps.extend([1e-7, 1e-5, 1e-3].map(|step| step * x.abs()));
    steps.sort_by(f64::total_cmp);
    let mut best = Estimate {
        slope: f64::NAN,
        uncertainty: f64::INFINITY,
    };
    for h in steps {
        let next = Estimate::new(&mut f, x, h)?;
        let is_better = match best.is_resolved() {
            true => {
                next.uncertainty < best.uncertainty && (next.slope / best.slope - 1.0).abs() < 1e-3
            }
            false => next.uncertainty < best.uncertainty || next.is_resolved(),
        };
        if is_better {
            best = next;
        }
    }
    Ok(best)
}
