//! The derivative of a solution in its arguments.

use std::sync::Arc;

use chainrules_core::Error;
use recursive_arrays::engine::Derivative;

use crate::adjoint;
use crate::forward;
use crate::link::{add_scaled, dot};
use crate::outcome::{Outcome, Tangents};
use crate::problem::Problem;

pub(crate) struct Linearized {
    pub(crate) problem: Arc<Problem>,
    /// The first time, the first state and the parameters.
    pub(crate) z: Vec<f64>,
    pub(crate) times: Vec<f64>,
    /// The elements of `z` that are tracked. The outcome has the derivatives in them, or else the records for an adjoint.
    pub(crate) wanted: Vec<usize>,
    pub(crate) outcome: Outcome,
}

impl Linearized {
    /// The number of the times that were asked for and reached.
    fn reached(&self) -> usize {
        self.outcome.times.len() - usize::from(self.outcome.has_stopped)
    }

    /// The rows of the derivatives that the outcome has.
    fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.outcome.tangents.chunks_exact(self.wanted.len().max(1))
    }
}

impl Derivative for Linearized {
    fn push(&self, [first, parameters, times]: [&[f64]; 3]) -> Result<Vec<f64>, Error> {
        let (problem, wanted, outcome) = (&self.problem, &self.wanted, &self.outcome);
        let (n, len) = (problem.n(), outcome.states.len());
        let dz = [&times[..1], first, parameters].concat();
        let mut dy = if outcome.records.is_empty() {
            let direction = Vec::from_iter(wanted.iter().map(|&i| dz[i]));
            self.rows().map(|row| dot(row, &direction)).collect()
        } else {
            let (at, direction) = ((&self.z[..], &self.times[..]), Tangents { k: 1, rows: dz });
            problem
                .with_functions(|functions| {
                    forward::solve(problem, functions, at, direction, false, wanted)
                })?
                .tangents
        };
        if !wanted.is_empty() && dy.len() != len + usize::from(outcome.has_stopped) {
            return Err(Error::Integration {
                time: outcome.times[self.reached() - 1],
                cause: "a stop is too near a time of the solution to say which comes first",
            });
        }
        dy.resize(len + usize::from(outcome.has_stopped), 0.0);
        let slopes = outcome.slopes.chunks_exact(n);
        for ((du, slope), &dt) in dy.chunks_exact_mut(n).zip(slopes).zip(times) {
            add_scaled(du, dt, slope);
        }
        dy.splice(len..len, times[..self.reached()].iter().copied());
        Ok(dy)
    }

    fn pull(&self, dy: &[f64]) -> Result<[Vec<f64>; 3], Error> {
        let (problem, wanted, outcome) = (&self.problem, &self.wanted, &self.outcome);
        let (n, (states, times)) = (problem.n(), dy.split_at(outcome.states.len()));
        let (times, stop_time) = times.split_at(self.reached());
        let mut dz = vec![0.0; self.z.len()];
        if outcome.records.is_empty() {
            let mut sums = vec![0.0; wanted.len()];
            self.rows()
                .zip(states.iter().chain(stop_time))
                .for_each(|(row, &factor)| add_scaled(&mut sums, factor, row));
            wanted.iter().zip(sums).for_each(|(&i, sum)| dz[i] = sum);
        } else {
            let len = (n + 1).max(wanted[wanted.len() - 1] + 1);
            let cotangents = (states, stop_time.iter().sum());
            dz = problem.with_functions(|functions| {
                adjoint::pull(problem, functions, (&self.z, outcome), cotangents, len)
            })?;
        }
        let mut dt = times.to_vec();
        dt.resize(self.times.len(), 0.0);
        dt[0] += dz[0];
        let slopes = outcome.slopes.chunks_exact(n);
        for ((dt, slope), du) in dt.iter_mut().zip(slopes).zip(states.chunks_exact(n)) {
            *dt += dot(slope, du);
        }
        Ok([dz[1..=n].to_vec(), dz[n + 1..].to_vec(), dt])
    }
}
