//! Derivatives of a solution by the implicit function theorem.
//!
//! With the Jacobian J held at the solution, the step x ← x − J⁻¹(F(x, p) − F₀) leaves the value alone and makes
//! one more order of derivatives right. So a step per level of differentiation serves every mode and order.

#[cfg(feature = "sparse")]
mod probing;
mod slopes;

use chainrules_core::toolkit::{Plain, is_plain};
use chainrules_core::*;
use ndarray::{Array1, Zip};

use crate::matrices::failed_within;
use slopes::Slopes;

/// `solution`, with the derivatives that keep `residual(x, parameters)` at zero as the parameters change.
///
/// Find the solution in any way, from plain values; its iterations are not differentiated. Tracked values go in
/// `parameters`, through [`bundle`] if there are several. For n unknowns this forms and factorises the n × n Jacobian. With the
/// feature `sparse` it finds and holds only the entries that are not 0, if those are few.
///
/// ```
/// use chainrules_core::Dual;
/// use chainrules_linalg::implicit_root;
///
/// let p = Dual::new(9.0_f64, [6.0]);
/// let root = implicit_root(&3.0_f64, p, |x, p| x * x - p)?;
/// assert_eq!((root.value(), root.tangents()), (3.0, [1.0]));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// When differentiating: if the residual does not have a scalar per unknown or captures a tracked value, if the
/// Jacobian is singular, or if `solution` is not one. The test for that is the one of [`implicit_root_within`], with the
/// tolerance 10⁻⁴, or 5 · 10⁻³ in `f32`.
#[track_caller]
pub fn implicit_root<
    S: Real,
    X: Differentiable<Scalar = S::Base>,
    P: Argument<Scalar = S>,
    Y: Argument<Scalar = S>,
>(
    solution: &X,
    parameters: P,
    residual: impl Fn(At<X::Form, S>, At<P::Form, S>) -> Y,
) -> Result<At<X::Form, S>, Error> {
    implicit_root_within(default_tolerance::<S>(), solution, parameters, residual)
}

fn default_tolerance<S: Real>() -> f64 {
    S::epsilon().plain().cbrt().max(1e-4)
}

/// [`implicit_root`] for a solution that is right to this relative `tolerance`. The derivatives are then about as accurate.
///
/// A Newton step must move each unknown by at most `tolerance` times its size. An unknown whose root is 0, or which is
/// small beside another, may move by `tolerance` times 1 or times that other, provided the Jacobian stays the same.
///
/// # Errors
/// As `implicit_root` has, and if `tolerance` is negative or NaN.
#[track_caller]
pub fn implicit_root_within<
    S: Real,
    X: Differentiable<Scalar = S::Base>,
    P: Argument<Scalar = S>,
    Y: Argument<Scalar = S>,
>(
    tolerance: f64,
    solution: &X,
    parameters: P,
    residual: impl Fn(At<X::Form, S>, At<P::Form, S>) -> Y,
) -> Result<At<X::Form, S>, Error> {
    implicit(
        "implicit_root",
        tolerance,
        solution,
        parameters,
        residual,
        S::zero(),
    )
}

/// [`implicit_root`] for the equation `x = map(x, parameters)`.
///
/// # Errors
/// As `implicit_root` has.
#[track_caller]
pub fn implicit_fixed_point<
    S: Real,
    X: Differentiable<Scalar = S::Base>,
    P: Argument<Scalar = S>,
    Y: Argument<Scalar = S, Form = X::Form>,
>(
    solution: &X,
    parameters: P,
    map: impl Fn(At<X::Form, S>, At<P::Form, S>) -> Y,
) -> Result<At<X::Form, S>, Error> {
    implicit_fixed_point_within(default_tolerance::<S>(), solution, parameters, map)
}

/// [`implicit_root_within`] for the equation `x = map(x, parameters)`.
///
/// # Errors
/// As `implicit_root_within` has.
#[track_caller]
pub fn implicit_fixed_point_within<
    S: Real,
    X: Differentiable<Scalar = S::Base>,
    P: Argument<Scalar = S>,
    Y: Argument<Scalar = S, Form = X::Form>,
>(
    tolerance: f64,
    solution: &X,
    parameters: P,
    map: impl Fn(At<X::Form, S>, At<P::Form, S>) -> Y,
) -> Result<At<X::Form, S>, Error> {
    implicit(
        "implicit_fixed_point",
        tolerance,
        solution,
        parameters,
        map,
        S::one(),
    )
}

/// The largest of the Newton `steps` from `x` that shows it to be no solution. `change(d)` is J⁻¹ (J′ − J) d, where J′
/// is the Jacobian after the step d.
fn unsettled<B: Primitive>(
    x: &[B],
    steps: &[B],
    tolerance: f64,
    change: impl FnOnce(&Array1<f64>) -> Result<Array1<f64>, Error>,
) -> Result<Option<f64>, Error> {
    let largest = |x: &Array1<f64>| {
        x.fold(0.0_f64, |largest, x| {
            if x.abs() <= largest || largest.is_nan() {
                largest
            } else {
                x.abs()
            }
        })
    };
    let [x, steps] = [x, steps].map(|x| Array1::from_iter(x.iter().map(|x| x.plain())));
    let long = Zip::from(&x).and(&steps).map_collect(|x, &step| {
        if step.abs() <= tolerance * x.abs() {
            0.0
        } else {
            step
        }
    });
    let (size, longest) = (largest(&x), largest(&long));
    let rounding = 1e3 * B::epsilon().plain() * size.max(1.0);
    let is_excused = |x: &f64, step: &f64| {
        let ends_at_zero = (x - step).abs() <= tolerance * step.abs() + rounding;
        step.abs() <= tolerance * if ends_at_zero { size.max(1.0) } else { size }
    };
    let is_settled = longest == 0.0
        || (Zip::from(&x).and(&long).all(is_excused)
            && largest(&change(&long)?) <= tolerance.max(1e-3) * longest);
    Ok((!is_settled).then_some(longest))
}

/// The solution of f(x, parameters) = λx.
#[track_caller]
fn implicit<
    S: Real,
    X: Differentiable<Scalar = S::Base>,
    P: Argument<Scalar = S>,
    Y: Argument<Scalar = S>,
>(
    function: &'static str,
    tolerance: f64,
    solution: &X,
    parameters: P,
    f: impl Fn(At<X::Form, S>, At<P::Form, S>) -> Y,
    lambda: S,
) -> Result<At<X::Form, S>, Error> {
    let invalid = |parameter, value, requirement| Error::InvalidParameter {
        function,
        parameter,
        value,
        requirement,
    };
    if tolerance.is_nan() || tolerance < 0.0 {
        return Err(invalid("tolerance", tolerance, "at least 0"));
    }
    let shaped = |x: &[S]| from_scalars(tangent::unflatten(solution, x));
    let mut x = tangent::flatten(&tangent::map(solution, |x| S::from_constant(x.plain())));
    if is_plain::<S>() {
        return Ok(shaped(&x));
    }

    let (n, fixed) = (x.len(), ignore_derivatives(ByRef(&parameters)));
    let jacobian_at = |x: &[S::Base]| {
        let point = tangent::map(&tangent::unflatten(solution, x), |x| {
            Real::from_constant(x.plain())
        });
        let (y, pullback) =
            EngineConfig::<S>::default().rrule_via_ad(|x| f(x, fixed.clone()), &point);
        if tangent::len(&y) != n {
            let (left, right) = (tangent::shape(solution), tangent::shape(&y));
            return Err(Error::shape_mismatch(function, left, right));
        }
        Slopes::new(n, |weights| {
            let dy = tangent::map(&tangent::unflatten(&y, weights), Real::from_constant);
            let product = pullback.try_call(&dy).map_err(|error| match error {
                Error::Other(_) => Error::other(format!(
                    "{function}: the closure captures a tracked value: pass it among the parameters"
                )),
                error => error,
            })?;
            let terms = tangent::flatten(&product).into_iter().zip(weights);
            Ok(terms
                .map(|(slope, weight)| slope.plain() - lambda.plain() * weight)
                .collect())
        })
    };
    let start = tangent::flatten(solution);
    let slopes = jacobian_at(&start)?;
    let solver = slopes.solver::<S>();
    let newton_step = |residual: Array1<S>| solver(residual).map_err(failed_within(function));
    let constant = |x: S| S::from_constant(x.plain());
    let change = |step: &Array1<f64>| {
        let pairs = start.iter().zip(step);
        let moved = Vec::from_iter(pairs.map(|(&x, &step)| x - S::Base::from_constant(step)));
        slopes.solver::<f64>()(jacobian_at(&moved)?.times(step) - slopes.times(step))
    };

    let parameters = from_scalars(parameters);
    for order in 0..toolkit::order::<S>() {
        let y = tangent::flatten(&to_scalars(f(shaped(&x), parameters.clone())));
        let residual = Array1::from_shape_fn(n, |i| y[i] - lambda * x[i]);
        if order == 0 {
            let steps = newton_step(residual.mapv(constant))?;
            let steps = Vec::from_iter(steps.iter().map(|step| step.detach()));
            if let Some(step) = unsettled(&start, &steps, tolerance, change)? {
                return Err(invalid(
                    "the Newton step from the solution",
                    step,
                    "negligible beside the solution",
                ));
            }
        }
        let steps = newton_step(residual.mapv(|r| r - constant(r)))?;
        for (x, step) in x.iter_mut().zip(steps) {
            *x -= step;
        }
    }
    Ok(shaped(&x))
}
