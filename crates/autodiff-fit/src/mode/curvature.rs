//! Second derivatives at a mode. They are differences of the gradient, since a model is written for one type of scalar.

use chainrules_core::Error;
use chainrules_core::engine::pool::has_room;
use chainrules_linalg::cholesky;
use ndarray::{Array1, Array2};

use crate::optimize::descent::Point;
use crate::run::{Gradient, Target, accepted};

/// A step, as a share of its coordinate's scale.
const SHARE: f64 = 1e-4;

/// Column `i` of the negated Hessian. Each pass tells the coordinate's scale to the next.
fn column(
    target: &dyn Target,
    gradient: &mut Gradient,
    mode: &Array1<f64>,
    i: usize,
) -> Result<Array1<f64>, Error> {
    const PASSES: usize = 8;
    let mut difference = |step: f64| {
        let [below, above] = [-step, step].map(|step| {
            let (mut theta, mut slopes) = (mode.to_vec(), mode.to_vec());
            theta[i] += step;
            accepted(target, gradient, &theta, &mut slopes)
                .map(|_| (theta[i], Array1::from(slopes)))
        });
        let (below, above) = (below?, above?);
        Ok((below.1 - above.1) / (above.0 - below.0))
    };
    let least = 1e-12 * mode[i].abs();
    let mut step = SHARE.max(least);
    for _ in 1..PASSES {
        let outcome: Result<Array1<f64>, Error> = difference(step);
        let better = least.max(match &outcome {
            Ok(column) if column[i] > 0.0 => SHARE / column[i].sqrt(),
            Ok(_) => step / SHARE.sqrt(),
            Err(_) => step * SHARE.sqrt(),
        });
        if (0.1..10.0).contains(&(better / step)) {
            return outcome;
        }
        step = better;
    }
    difference(step)
}

/// Checks that no step in one of the steepest coordinates gains much. The search cannot tell a maximum from a funnel that has
/// narrowed below the last digits, but a log density has a scale to judge by.
pub(super) fn confirm_top(
    target: &dyn Target,
    gradient: &mut Gradient,
    top: &Point,
) -> Result<(), Error> {
    const STEEPEST: usize = 20;
    const NEGLIGIBLE: f64 = 1e-4;
    let slope = |i: usize| top.gradient[i].abs();
    let mut steep = Vec::from_iter((0..top.x.len()).filter(|&i| slope(i) > NEGLIGIBLE));
    steep.sort_by(|&i, &j| slope(j).total_cmp(&slope(i)));
    for i in steep.into_iter().take(STEEPEST) {
        if slope(i).powi(2) > NEGLIGIBLE * column(target, gradient, &top.x, i)?[i] {
            let [_, element] = target.coordinate(&top.x.to_vec(), i);
            return Err(Error::other(format!(
                "no mode was found: the density still rises in {element} where the search has run out of digits, as it does without end when a hierarchical scale goes to 0"
            )));
        }
    }
    Ok(())
}

/// The Cholesky factor of the negated Hessian.
pub(super) fn precision_factor(
    target: &dyn Target,
    gradient: &mut Gradient,
    mode: &Array1<f64>,
) -> Result<Array2<f64>, Error> {
    let dim = mode.len();
    if !has_room::<f64>(dim.saturating_mul(3 * dim)) {
        return Err(Error::other(format!(
            "laplace: there is no memory for the Hessian of {dim} coordinates"
        )));
    }
    let mut matrix = Array2::zeros((dim, dim));
    for (i, mut row) in matrix.outer_iter_mut().enumerate() {
        row.assign(&column(target, gradient, mode, i)?);
    }
    // A smaller pivot is within the error of the differences.
    let is_resolved = |l: &Array2<f64>| {
        (l.diag().pow2() / matrix.diag())
            .iter()
            .all(|&share| share > SHARE * SHARE)
    };
    cholesky(&matrix).ok().filter(is_resolved).ok_or_else(|| {
        Error::other(
            "laplace: the density does not fall in every direction from its mode, so the data may not identify the parameters; if they do, centre the predictors",
        )
    })
}
