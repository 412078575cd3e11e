//! Derivatives of a solution by the implicit function theorem.
//!
//! With the Jacobian J held at the solution, the step x ← x − J⁻¹(F(x, p) − F₀) leaves the value alone and makes
//! one more order of derivatives right. So a step per level of differentiation serves every mode and order.

use chainrules_core::engine::{promote_scalar, unit};
use chainrules_core::num_traits::Float;
use chainrules_core::*;
use ndarray::{Array1, Array2};

use crate::solve;

/// `solution`, with the derivatives that keep `residual(x, parameters)` at zero as the parameters change.
///
/// Find the solution in any way, from plain values; its iterations are not differentiated. Tracked values go in
/// `parameters`, through [`bundle`] if there are several. For n unknowns this forms and factorises the n × n Jacobian.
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
/// Jacobian is singular, or if a Newton step would move an unknown x by more than ∛ε (1 + |x|), so that
/// `solution` is not one.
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
    implicit("implicit_root", solution, parameters, residual, S::zero())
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
    implicit("implicit_fixed_point", solution, parameters, map, S::one())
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
    solution: &X,
    parameters: P,
    f: impl Fn(At<X::Form, S>, At<P::Form, S>) -> Y,
    lambda: S,
) -> Result<At<X::Form, S>, Error> {
    let shaped = |x: &[S]| from_scalars(tangent::unflatten(solution, x));
    let mut x = tangent::flatten(&tangent::map(solution, promote_scalar::<S::Base, S>));
    if S::DEPTH == 0 {
        return Ok(shaped(&x));
    }

    let (n, fixed) = (x.len(), ignore_derivatives(ByRef(&parameters)));
    let point = tangent::map(solution, promote_scalar::<S::Base, S::Inner>);
    let (y, pullback) = EngineConfig::<S>::default().rrule_via_ad(|x| f(x, fixed.clone()), &point);
    if tangent::len(&y) != n {
        return Err(Error::shape_mismatch(
            function,
            tangent::shape(solution),
            tangent::shape(&y),
        ));
    }
    let mut jacobian = Array2::<S>::zeros((n, n));
    for i in 0..n {
        let row = pullback
            .try_call(&unit(&y, i))
            .map_err(|error| match error {
                Error::Other(_) => Error::other(format!(
                    "{function}: the closure captures a tracked value: pass it among the parameters"
                )),
                error => error,
            })?;
        for (j, slope) in tangent::flatten(&row).into_iter().enumerate() {
            jacobian[[i, j]] = promote_scalar(slope.detach());
        }
        jacobian[[i, i]] -= lambda;
    }
    let newton_step = |residual: Array1<S>| match solve(&jacobian, residual) {
        Ok(step) => Ok(to_scalars(step)),
        Err(Error::Factorization { cause, .. }) => Err(Error::Factorization { function, cause }),
        Err(error) => Err(error),
    };
    let constant = |x: S| promote_scalar::<S::Base, S>(x.detach());

    let parameters = from_scalars(parameters);
    for order in 0..S::DEPTH {
        let y = tangent::flatten(&to_scalars(f(shaped(&x), parameters.clone())));
        let residual = Array1::from_shape_fn(n, |i| y[i] - lambda * x[i]);
        if order == 0 {
            let (steps, tolerance) = (
                newton_step(residual.mapv(constant))?,
                Float::cbrt(S::epsilon()),
            );
            let is_settled = |&(&step, &x): &(&S, &S)| {
                Float::abs(step) <= tolerance * (S::one() + Float::abs(x))
            };
            if let Some((step, _)) = steps.iter().zip(&x).find(|pair| !is_settled(pair)) {
                let (parameter, value) =
                    ("the Newton step from the solution", step.detach().into());
                return Err(Error::InvalidParameter {
                    function,
                    parameter,
                    value,
                    requirement: "negligible",
                });
            }
        }
        for (x, step) in x
            .iter_mut()
            .zip(newton_step(residual.mapv(|r| r - constant(r)))?)
        {
            *x -= step;
        }
    }
    Ok(shaped(&x))
}
