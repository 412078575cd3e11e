//! Nonlinear least squares, by the method of Levenberg and Marquardt.
//!
//! ```
//! use autodiff::prelude::*;
//!
//! let (t, y) = (array![0.0, 1.0, 2.0, 3.0], array![8.1, 3.9, 2.1, 0.9]);
//! let fit = least_squares(|p| Ok(p.at(0) * (-p.at(1) * &t).exp() - &y), &[1.0, 1.0])?;
//! let ([_, rate], [_, error]) = (fit.point, fit.standard_errors);
//! assert!((rate - 2.0_f64.ln()).abs() < 2.0 * error && error < 0.03);
//! # Ok::<(), Error>(())
//! ```

mod loss;
mod search;
mod subproblem;

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt;

use autodiff_compile::engine::Entries;
use autodiff_tape::{Tracked, Var, try_evaluate, try_jacobian_forward, try_jacobian_reverse};
use chainrules_arrays::{flatten, unflatten};
use chainrules_core::engine::retype;
use chainrules_core::toolkit::allocatable;
use chainrules_core::{Argument, Differentiable, Dual, Error, Of, Tangent, tangent, to_scalars};
use ndarray::{Array1, Array2};

#[doc(no_inline)]
pub use crate::optimize::NotConverged;
pub use loss::Loss;
use search::Search;

/// The point near `start` at which the sum of the squares of the `residuals` is least. [`LeastSquares`] has the options.
///
/// The point is any differentiable value, and its scalars in logical order are the *parameters*. `residuals` must be pure, since its
/// Jacobian is compiled. The search backs off from a point that it [rejects](Error::is_rejection) or where it is not finite.
///
/// # Errors
/// Any error of `residuals` at `start`, and any but a rejection elsewhere. [`NotConverged`] unless a minimum is reached, and
/// [`NotIdentified`] if the residuals there do not determine every parameter.
pub fn least_squares<V, Y>(
    residuals: impl Fn(Var<V>) -> Result<Y, Error>,
    start: &V,
) -> Result<Solution<V>, Error>
where
    V: Differentiable<Scalar = f64> + Clone,
    Y: Argument<Scalar = Var<f64>>,
{
    LeastSquares::new().fit(residuals, start)
}

/// Where [`least_squares`] converged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution<V: Differentiable> {
    /// The best fit.
    pub point: V,
    /// The roots of the diagonal of the covariance, in the shape of the point.
    pub standard_errors: Tangent<V>,
    /// s² (Jᵀ W J)⁻¹, for the Jacobian J, the weights W and the `residual_sd` s. It is NaN for a parameter that is at a bound.
    pub covariance: Array2<f64>,
    /// The residuals at the point, with no weights.
    pub residuals: Array1<f64>,
    /// The weighted sum of their squares, or of the loss of each.
    pub cost: f64,
    /// The root of the cost per degree of freedom, or for a robust loss Huber's estimate of it. It is NaN if there are no more
    /// residuals than parameters.
    pub residual_sd: f64,
    /// The steps that it took.
    pub iterations: usize,
}

/// Some parameters can change together with no change in the residuals. It is in an [`Error::Other`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NotIdentified {
    /// Their positions among the scalars of the point.
    pub parameters: Vec<usize>,
    /// The scalars of the point at which the search ended.
    pub scalars: Vec<f64>,
}

impl fmt::Display for NotIdentified {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "least_squares: the parameters {:?} are not identified: some change of them leaves the residuals as they are. Fix one with equal bounds, or try another start",
            self.parameters
        )
    }
}

impl std::error::Error for NotIdentified {}

/// The options of [`least_squares`].
#[derive(Clone, Debug)]
#[must_use = "options do nothing until `fit` is called"]
pub struct LeastSquares {
    weights: Option<Array1<f64>>,
    bounds: Option<[Array1<f64>; 2]>,
    loss: Loss,
    max_iterations: usize,
}

impl Default for LeastSquares {
    fn default() -> Self {
        Self::new()
    }
}

fn collected(numbers: impl IntoIterator<Item: Borrow<f64>>) -> Array1<f64> {
    numbers.into_iter().map(|x| *x.borrow()).collect()
}

impl LeastSquares {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            weights: None,
            bounds: None,
            loss: Loss::Squares,
            max_iterations: 5000,
        }
    }

    /// A factor for the square of each residual, in proportion to 1 over its variance. A residual with the weight 0 is left out.
    pub fn weights(mut self, weights: impl IntoIterator<Item: Borrow<f64>>) -> Self {
        self.weights = Some(collected(weights));
        self
    }

    /// The least and the greatest value of each parameter, which may be infinite. Equal bounds fix a parameter.
    pub fn bounds(
        mut self,
        low: impl IntoIterator<Item: Borrow<f64>>,
        high: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Self {
        self.bounds = Some([collected(low), collected(high)]);
        self
    }

    /// What stands for the square of each weighted residual.
    pub fn loss(mut self, loss: Loss) -> Self {
        self.loss = loss;
        self
    }

    /// The most steps. The default is 5,000.
    pub fn max_iterations(mut self, max_iterations: usize) -> Self {
        self.max_iterations = max_iterations;
        self
    }

    /// [`least_squares`] with these options.
    ///
    /// # Errors
    /// As that has, and if an option is invalid or `start` is outside the bounds.
    pub fn fit<V, Y>(
        &self,
        residuals: impl Fn(Var<V>) -> Result<Y, Error>,
        start: &V,
    ) -> Result<Solution<V>, Error>
    where
        V: Differentiable<Scalar = f64> + Clone,
        Y: Argument<Scalar = Var<f64>>,
    {
        let flat = |x: Var<Array1<f64>>| {
            let point = Tracked::parted(retype(unflatten(start, x)));
            Ok(flatten(residuals(point)?))
        };
        let entries = RefCell::new(Entries::new(0..usize::MAX));
        self.solved(start, &|x| try_evaluate(&flat, x), &|x| {
            jacobian(&flat, &mut entries.borrow_mut(), x)
        })
    }

    /// [`fit`](Self::fit) for residuals that are written on dual numbers, as for [`jacobian_forward`](autodiff_tape::jacobian_forward).
    /// That suits code which is generic over its scalar, such as nalgebra's.
    ///
    /// # Errors
    /// As `fit` has.
    pub fn fit_forward<V, Y>(
        &self,
        residuals: impl Fn(Of<V::Form, Dual<f64, 8>>) -> Result<Y, Error>,
        start: &V,
    ) -> Result<Solution<V>, Error>
    where
        V: Differentiable<Scalar = f64> + Clone,
        Y: Argument<Scalar = Dual<f64, 8>> + 'static,
    {
        let values = |x: &[f64]| {
            let constants = Vec::from_iter(x.iter().map(|&x| Dual::constant(x)));
            let y = residuals(tangent::unflatten(start, &constants))?;
            let y = tangent::flatten(&to_scalars(y));
            Ok(y.into_iter().map(Dual::value).collect())
        };
        self.solved(start, &values, &|x| {
            try_jacobian_forward(&residuals, &tangent::unflatten(start, x))
        })
    }

    fn solved<V: Differentiable<Scalar = f64> + Clone>(
        &self,
        start: &V,
        residuals: &dyn Fn(&[f64]) -> Result<Array1<f64>, Error>,
        jacobian: &dyn Fn(&[f64]) -> Result<Array2<f64>, Error>,
    ) -> Result<Solution<V>, Error> {
        let flat = Search::run(self, residuals, jacobian, tangent::flatten(start).into())?;
        let mut point = start.clone();
        tangent::assign(&mut point, &tangent::unflatten(start, &flat.point.to_vec()));
        Ok(Solution {
            point,
            standard_errors: tangent::unflatten(start, &flat.standard_errors.to_vec()),
            covariance: flat.covariance,
            residuals: flat.residuals,
            cost: flat.cost,
            residual_sd: flat.residual_sd,
            iterations: flat.iterations,
        })
    }
}

/// By programs if `f` can be traced, and otherwise by a sweep for each row.
fn jacobian(
    f: &dyn Fn(Var<Array1<f64>>) -> Result<Var<Array1<f64>>, Error>,
    entries: &mut Entries,
    x: &[f64],
) -> Result<Array2<f64>, Error> {
    if entries.move_to(f, x)?.is_err() {
        return try_jacobian_reverse(f, x);
    }
    allocatable::<f64>(&<[usize; 2]>::from(entries.dim()));
    let mut jacobian = Array2::zeros(entries.dim());
    for (&place, &slope) in entries.places().iter().zip(&entries.values) {
        jacobian[place] = slope;
    }
    Ok(jacobian)
}
