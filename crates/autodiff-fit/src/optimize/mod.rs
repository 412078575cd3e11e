//! Minimising a differentiable function, by [`minimize`] or, with the feature `argmin`, by any solver of argmin.

pub(crate) mod descent;
mod objective;

#[cfg(feature = "argmin")]
pub use argmin;
use autodiff_tape::Var;
use chainrules_core::{Differentiable, Error, Primitive};
use ndarray::Array1;

use descent::{Descent, MOST_ITERATIONS, Point};
pub use objective::Objective;

/// Where [`minimize`] converged.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Minimum<V> {
    /// The argument.
    pub point: V,
    /// The function's value there.
    pub value: f64,
    /// The steps that it took.
    pub iterations: usize,
}

/// Why a search gave up, and where. It is in an [`Error::Other`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NotConverged {
    /// The scalars of the last point in logical order, from which a search can go on.
    pub scalars: Vec<f64>,
    /// The function's value there.
    pub value: f64,
    pub(crate) function: &'static str,
    pub(crate) reason: String,
}

impl std::fmt::Display for NotConverged {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{} did not converge: {}; the last value was {:e}",
            self.function, self.reason, self.value
        )
    }
}

impl std::error::Error for NotConverged {}

/// A local minimum of a smooth function, by L-BFGS from `start` in at most 10,000 iterations.
///
/// It backs off from a point that `f` [rejects](Error::is_rejection), or where the value or the gradient is not finite. It goes
/// on until rounding stops it, and has converged if the gradient is then no larger than a change in the point's last
/// digits makes it: the last half of them at worst. So the scale of `f` does not matter. A start that is a saddle point passes
/// that test too, and so does a valley that falls without end once it is narrower than those digits.
///
/// ```
/// use autodiff::optimize::minimize;
/// use autodiff::prelude::*;
///
/// let y = array![40.0, 50.0, 60.0];
/// let loss = |x: Var<[f64; 2]>| Ok(-Normal::new(x.at(0), x.at(1).exp())?.loglikelihood(&y));
/// let [mean, ln_sd] = minimize(loss, [0.0, 0.0])?.point;
/// assert!((mean - 50.0).abs() < 1e-8 && (ln_sd.exp() - y.std(0.0)).abs() < 1e-8);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// Any error of `f` at `start`, and any but a rejection elsewhere. [`NotConverged`] if the start is not finite, the function falls
/// without end, or its least value is at a kink or on the edge of its domain, for which there are the constraints.
pub fn minimize<T: Primitive, V: Differentiable<Scalar = T>>(
    f: impl FnMut(Var<V>) -> Result<Var<T>, Error>,
    start: V,
) -> Result<Minimum<V>, Error> {
    minimize_within(MOST_ITERATIONS, f, start)
}

/// [`minimize`] in at most this many iterations.
///
/// # Errors
/// As `minimize` has.
pub fn minimize_within<T: Primitive, V: Differentiable<Scalar = T>>(
    iterations: usize,
    f: impl FnMut(Var<V>) -> Result<Var<T>, Error>,
    start: V,
) -> Result<Minimum<V>, Error> {
    let objective = Objective::new(f, start);
    let narrow = |x: &Array1<f64>| Vec::from_iter(x.iter().map(|&x| T::from_constant(x)));
    let widen = |x: &[T]| Array1::from_iter(x.iter().map(|x| x.plain()));
    let evaluate = |x: &Array1<f64>| {
        let x = narrow(x);
        objective.evaluate(&x, |at| Point {
            x: widen(&x),
            value: at.cost.plain(),
            gradient: widen(&at.gradient),
        })
    };
    let (Point { x, value, .. }, iterations) =
        Descent::new(&evaluate, &widen(&objective.start()), T::epsilon().plain())?
            .run(iterations)?;
    Ok(Minimum {
        point: objective.into_point(&narrow(&x))?,
        value,
        iterations,
    })
}
