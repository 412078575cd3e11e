//! A mass matrix M, and the constraints that its rows of zeros make.
//!
//! B is M with each of those rows replaced by that of the Jacobian in the state. It is regular for a system of index 1, and turns a
//! change of M u and of the constraints into the change of u.

use chainrules_core::Error;
use ndarray::ArrayRef2;

use crate::function::Function;
use crate::lu::{Entry, Lu};
use crate::problem::Problem;
use crate::settings::require;

pub(crate) struct Mass {
    shape: [usize; 2],
    pub(crate) entries: Vec<Entry>,
    is_constraint: Vec<bool>,
}

pub(crate) fn transposed((i, j, value): Entry) -> Entry {
    (j, i, value)
}

impl Mass {
    pub(crate) fn new(matrix: &ArrayRef2<f64>) -> Self {
        Self {
            shape: matrix.dim().into(),
            entries: matrix
                .indexed_iter()
                .filter(|(_, value)| **value != 0.0)
                .map(|((i, j), &value)| (i, j, value))
                .collect(),
            is_constraint: matrix
                .outer_iter()
                .map(|row| row.iter().all(|&value| value == 0.0))
                .collect(),
        }
    }

    pub(crate) fn check(&self, n: usize) -> Result<(), Error> {
        if self.shape != [n, n] {
            return Err(Error::shape_mismatch(
                "Ode: the mass matrix and the state",
                &self.shape[..],
                &[n][..],
            ));
        }
        let finite = |&(i, j, value): &Entry| {
            require("the mass matrix", "finite", &[value], |_, x| x.is_finite())
                .map_err(|error| error.at_element(&self.shape, i * n + j))
        };
        self.entries.iter().try_for_each(finite)
    }

    pub(crate) fn has_constraints(&self) -> bool {
        self.is_constraint.contains(&true)
    }

    /// Clears the rows of the matrix `x` that are those of constraints, or else all the others.
    pub(crate) fn clear_rows(&self, x: &mut [f64], of_constraints: bool) {
        let rows = x
            .chunks_exact_mut((x.len() / self.shape[0]).max(1))
            .zip(&self.is_constraint);
        rows.filter(|row| *row.1 == of_constraints)
            .for_each(|(row, _)| row.fill(0.0));
    }

    /// What replaces a matrix by B⁻¹, or by B⁻ᵀ, times it.
    pub(crate) fn divider(
        &self,
        rate: &mut Function,
        z: &[f64],
        is_transposed: bool,
    ) -> Result<impl Fn(&mut [f64]) -> Result<(), Error> + use<>, Error> {
        let (n, time, mut jacobian, mut lu) = (self.shape[0], z[0], Vec::new(), Lu::default());
        if self.has_constraints() {
            rate.jacobian(z, n, &mut jacobian)?;
        }
        let of_constraints = jacobian
            .into_iter()
            .filter(|entry| self.is_constraint[entry.0]);
        let entries = of_constraints.chain(self.entries.iter().copied());
        let oriented = |entry| {
            if is_transposed {
                transposed(entry)
            } else {
                entry
            }
        };
        lu.factorize(n, entries.map(oriented));
        Ok(move |b: &mut [f64]| {
            lu.solve(b);
            let cause = "the mass matrix, with the slopes of the constraints in its rows of zeros, is singular or not finite";
            let is_finite = b.iter().all(|x| x.is_finite());
            is_finite
                .then_some(())
                .ok_or(Error::Integration { time, cause })
        })
    }

    /// Replaces M du/dt by du/dt, which stays on the constraints.
    fn divide_slope(&self, rate: &mut Function, z: &[f64], slope: &mut [f64]) -> Result<(), Error> {
        if self.has_constraints() {
            let (mut in_time, mut drift) = (vec![0.0; z.len()], slope.to_vec());
            in_time[0] = 1.0;
            rate.push(z, (&in_time, 1), &mut slope.to_vec(), &mut drift)?;
            (0..slope.len())
                .filter(|&i| self.is_constraint[i])
                .for_each(|i| slope[i] = -drift[i]);
        }
        self.divider(rate, z, false)?(slope)
    }

    /// Makes an estimate of du/dt keep to the constraints, with M du/dt unchanged.
    pub(crate) fn settle_slope(
        &self,
        rate: &mut Function,
        z: &[f64],
        slope: &mut [f64],
    ) -> Result<(), Error> {
        let estimate = slope.to_vec();
        slope.fill(0.0);
        self.entries
            .iter()
            .for_each(|&(i, j, value)| slope[i] += value * estimate[j]);
        self.divide_slope(rate, z, slope)
    }

    /// Moves the state in `z` onto the constraints, by Newton's method.
    pub(crate) fn settle(
        &self,
        problem: &Problem,
        rate: &mut Function,
        z: &mut [f64],
    ) -> Result<(), Error> {
        let mut step = vec![0.0; problem.n()];
        for _ in 0..50 {
            rate.value(z, &mut step)?;
            self.clear_rows(&mut step, false);
            self.divider(rate, z, false)?(&mut step)?;
            let mut has_settled = true;
            for ((u, step), atol) in z[1..].iter_mut().zip(&step).zip(&problem.atol) {
                *u -= step;
                has_settled &= step.abs() <= 0.1 * (atol + problem.rtol * u.abs());
            }
            if has_settled {
                return Ok(());
            }
        }
        Err(Error::Integration {
            time: z[0],
            cause: "no state near the given one meets the constraints",
        })
    }
}

/// du/dt at `z`.
pub(crate) fn slope(problem: &Problem, rate: &mut Function, z: &[f64]) -> Result<Vec<f64>, Error> {
    let mut slope = vec![0.0; problem.n()];
    rate.value(z, &mut slope)?;
    if let Some(mass) = problem.mass() {
        mass.divide_slope(rate, z, &mut slope)?;
    }
    Ok(slope)
}
