//! A differentiable function as a problem for argmin's solvers.

use std::cell::RefCell;
use std::fmt;

#[cfg(feature = "argmin")]
use argmin::core::{CostFunction, Gradient};
use autodiff_tape::{Var, try_value_and_gradient};
use chainrules_core::{Differentiable, Error, Primitive, tangent};

/// A function of any differentiable value. A solver sees that value's scalars as a `Vec`, in logical order.
///
/// A reference to it is a `CostFunction` and a `Gradient`. Asking for both at one point evaluates the
/// function once. Its errors can be downcast to [`Error`].
///
/// Prefer [`minimize`](super::minimize). argmin's `run` is `Ok` whether or not the solver converged, and even if an error
/// ended a line search. So read the reason before you use the point:
///
/// ```
/// use autodiff::optimize::Objective;
/// use autodiff::optimize::argmin::core::{Executor, State, TerminationReason};
/// use autodiff::optimize::argmin::solver::{linesearch::MoreThuenteLineSearch, quasinewton::LBFGS};
///
/// let objective = Objective::new(|x| Ok((x.at(0) - 3.0).powi(2) + (x.at(1) + x.at(0)).powi(2)), [0.0, 0.0]);
/// let solver = LBFGS::new(MoreThuenteLineSearch::new(), 5);
/// let result = Executor::new(&objective, solver).configure(|state| state.param(objective.start()).max_iters(20)).run()?;
/// assert_eq!(result.state.get_termination_reason(), Some(&TerminationReason::SolverConverged));
/// let best = result.state.get_best_param().unwrap().clone();
/// let [a, b] = objective.into_point(&best)?;
/// assert!(f64::hypot(a - 3.0, b + 3.0) < 1e-6);
/// # Ok::<(), autodiff::optimize::argmin::core::Error>(())
/// ```
pub struct Objective<V: Differentiable, F> {
    start: Vec<V::Scalar>,
    state: RefCell<State<V, F>>,
}

struct State<V: Differentiable, F> {
    function: F,
    point: V,
    last: Option<Evaluation<V::Scalar>>,
}

pub(super) struct Evaluation<T> {
    at: Vec<T>,
    pub(super) cost: T,
    pub(super) gradient: Vec<T>,
}

impl<T: Primitive, V: Differentiable<Scalar = T>, F: FnMut(Var<V>) -> Result<Var<T>, Error>>
    Objective<V, F>
{
    /// The function to minimise. `start` gives the shapes of its argument, and any fields with no tangent.
    pub fn new(function: F, start: V) -> Self {
        Self {
            start: tangent::flatten(&start),
            state: State {
                function,
                point: start,
                last: None,
            }
            .into(),
        }
    }

    /// The scalars of the starting point.
    pub fn start(&self) -> Vec<T> {
        self.start.clone()
    }

    /// The value that has these scalars, such as a solver's best.
    ///
    /// # Errors
    /// If there are too few or too many.
    pub fn into_point(self, scalars: &[T]) -> Result<V, Error> {
        let mut point = self.state.into_inner().point;
        move_to(&mut point, scalars)?;
        Ok(point)
    }

    pub(super) fn evaluate<R>(
        &self,
        at: &[T],
        read: impl FnOnce(&Evaluation<T>) -> R,
    ) -> Result<R, Error> {
        let State {
            function,
            point,
            last,
        } = &mut *self.state.borrow_mut();
        let bits = |x: &T| Into::<f64>::into(*x).to_bits();
        if let Some(last) = last
            && last.at.iter().map(bits).eq(at.iter().map(bits))
        {
            return Ok(read(last));
        }
        move_to(point, at)?;
        let (cost, gradient) = try_value_and_gradient(function, &*point)?;
        Ok(read(last.insert(Evaluation {
            at: at.to_vec(),
            cost,
            gradient: tangent::flatten(&gradient),
        })))
    }
}

fn move_to<V: Differentiable>(point: &mut V, scalars: &[V::Scalar]) -> Result<(), Error> {
    if scalars.len() != tangent::len(point) {
        return Err(Error::shape_mismatch(
            "Objective",
            tangent::shape(point),
            &[scalars.len()][..],
        ));
    }
    tangent::assign(point, &tangent::unflatten(point, scalars));
    Ok(())
}

#[cfg(feature = "argmin")]
impl<T: Primitive, V: Differentiable<Scalar = T>, F: FnMut(Var<V>) -> Result<Var<T>, Error>>
    CostFunction for &Objective<V, F>
{
    type Param = Vec<T>;
    type Output = T;

    fn cost(&self, at: &Vec<T>) -> Result<T, argmin::core::Error> {
        Ok(self.evaluate(at, |evaluation| evaluation.cost)?)
    }
}

#[cfg(feature = "argmin")]
impl<T: Primitive, V: Differentiable<Scalar = T>, F: FnMut(Var<V>) -> Result<Var<T>, Error>>
    Gradient for &Objective<V, F>
{
    type Param = Vec<T>;
    type Gradient = Vec<T>;

    fn gradient(&self, at: &Vec<T>) -> Result<Vec<T>, argmin::core::Error> {
        Ok(self.evaluate(at, |evaluation| evaluation.gradient.clone())?)
    }
}

impl<V: Differentiable, F> fmt::Debug for Objective<V, F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Objective")
            .field("start", &self.start)
            .finish_non_exhaustive()
    }
}
