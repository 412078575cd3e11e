//! The equation behind a solution, and the rule that solves it. The solver is in a higher crate.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use chainrules_arrays::{flatten, unflatten};
use chainrules_core::engine::{outline, retype};
use chainrules_core::toolkit::{elements, is_plain, len_of};
use chainrules_core::*;
use ndarray::{Array1, ArrayRef1, s};

use crate::diff_eq_array::Notes;
use crate::{DiffEqArray, Indexed, Trajectory};

/// A differential equation, for states and parameters of known shapes.
pub trait Flow: Send + Sync + RefUnwindSafe {
    /// Takes the first state, the parameters and the times, and is told which of them are tracked.
    ///
    /// # Errors
    /// If they are invalid, or the solver fails.
    fn solve(self: Arc<Self>, arguments: [&[f64]; 3], tracked: [bool; 3]) -> Result<Solved, Error>;
}

/// A solution on plain numbers.
pub struct Solved {
    /// The states one after another, and then their times.
    pub values: Vec<f64>,
    /// That of the values in the tracked arguments.
    pub derivative: Box<dyn Derivative>,
}

/// A linear map from the arguments of a [`Flow`] to its values.
#[allow(
    clippy::missing_errors_doc,
    reason = "either may have to solve an equation"
)]
pub trait Derivative {
    /// The tangent of the values.
    fn push(&self, tangents: [&[f64]; 3]) -> Result<Vec<f64>, Error>;

    /// The cotangents of the arguments.
    fn pull(&self, cotangent: &[f64]) -> Result<[Vec<f64>; 3], Error>;
}

/// The rule whose result has the scalars of a `DiffEqArray`: the values, and then the parameters.
#[derive(Clone)]
pub struct Solve(pub Arc<dyn Flow>);

fn doubles<T: Real>(x: &ArrayRef1<T>) -> Vec<f64> {
    elements(x).iter().map(|x| x.plain()).collect()
}

fn vector<T: Real>(parts: &[&[f64]]) -> Array1<T> {
    parts.concat().into_iter().map(T::from_constant).collect()
}

impl Solve {
    #[track_caller]
    fn solved<T: Real>(
        self,
        arguments: [&ArrayRef1<T>; 3],
        tracked: [bool; 3],
    ) -> Result<(Array1<T>, Box<dyn Derivative>), Error> {
        if !is_plain::<T>() {
            return Err(
                NotImplemented::new("the solution of an `Ode` has first derivatives only").into(),
            );
        }
        let [first, parameters, times] = arguments.map(doubles);
        let Solved { values, derivative } = self.0.solve([&first, &parameters, &times], tracked)?;
        Ok((vector(&[&values, &parameters]), derivative))
    }
}

/// What a pullback leaves in place of an error, which it cannot return.
fn in_adjoint(error: &Error) -> NotImplemented {
    match *error {
        Error::Integration { time, cause } => NotImplemented::integration(time, cause),
        Error::NotImplemented(missing) => missing,
        _ => NotImplemented::new("a closure of an `Ode` failed in the adjoint's pass"),
    }
}

type Arguments<T> = (Array1<T>, Array1<T>, Array1<T>);

impl<T: Real> Rule3<Array1<T>, Array1<T>, Array1<T>> for Solve {
    type Output = Array1<T>;
    type Error = Error;

    both_modes! {
        fn(self, first: Array1<T>, parameters: Array1<T>, times: Array1<T>) {
            let tracked = [first.is_tracked(), parameters.is_tracked(), times.is_tracked()];
            let lens = [first.len(), parameters.len(), times.len()];
            let (y, derivative) = self.solved([&first, &parameters, &times], tracked)?;
            let len = y.len() - parameters.len();
        }
        value: y,
        push: |first, parameters, times| {
            let seeds = [first, parameters, times];
            let [first, parameters, times] =
                [0, 1, 2].map(|i| seeds[i].map_or_else(|| vec![0.0; lens[i]], |seed| doubles(seed)));
            match derivative.push([&first, &parameters, &times]) {
                Ok(values) => vector(&[&values, &parameters]),
                Err(error) => panic!("{error}"),
            }
        },
        pull: |dy, first, mut parameters, times| {
            parameters.reborrow().add(dy.slice(s![len..]));
            let outcome = derivative.pull(&doubles(dy)[..len]);
            for (i, sink) in [first, parameters, times].into_iter().enumerate() {
                match &outcome {
                    Ok(cotangents) => sink.add_value(vector(&[&cotangents[i]])),
                    Err(error) => sink.add(in_adjoint(error)),
                }
            }
        },
    }

    fn replay(&self) -> Option<Replay<Arguments<T>>> {
        Some(Replay::new(self.clone()))
    }
}

/// The solution for the first state, the parameters and the times, with states in the shape of `like`.
///
/// # Errors
/// That of the flow, or one for a second derivative.
#[track_caller]
pub fn solution<K: Form, S: Real>(
    flow: Arc<dyn Flow>,
    like: &Of<K, f64>,
    [first, parameters, times]: [At<Vector, S>; 3],
) -> Result<At<Trajectory<K>, S>, Error> {
    let (n, m) = (len_of(&first), len_of(&parameters));
    let scalars: At<Vector, S> =
        retype(try_apply(Solve(flow.clone()), (first, parameters, times))?);
    let count = (len_of(&scalars) - m) / (n + 1);
    let like = DiffEqArray::<Of<K, f64>> {
        numbers: (
            (0..count).map(|_| like.to_tangent()).collect(),
            Array1::zeros(count),
            Some(Array1::zeros(m)),
        ),
        notes: Notes {
            names: None,
            flow: Some(flow),
        },
    };
    Ok(retype(unflatten(&like, scalars)))
}

/// The state at the second of the `times`, or at a stop just before it.
#[track_caller]
pub(crate) fn continued<K: Form, S: Real>(
    flow: Arc<dyn Flow>,
    first: At<K, S>,
    parameters: At<Vector, S>,
    times: [S; 2],
) -> Result<At<K, S>, Error> {
    let (state, times) = (retype(flatten(ByRef(&first))), retype(flatten(&times)));
    let solution = solution::<K, S>(flow, &outline(&first), [state, parameters, times])?;
    Ok(retype(solution.member(solution.member_count() - 1)))
}
