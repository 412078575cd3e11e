//! The linear maps of a solution's derivative at its start and its events.
//!
//! They act on the change of z = (t, u, p). Mostly the time is fixed, so that its first element is 0. But the time moves with an event,
//! and with a solution that has [sped up](crate::pace). The change of u is then that at the moving time.

use chainrules_core::{Error, Real};

use crate::function::Function;
use crate::outcome::Tangents;
use crate::problem::Functions;

/// A closure that replaces the state.
#[derive(Clone, Copy)]
pub(crate) enum Map {
    Jump(usize),
    Reset(usize),
}

impl Map {
    pub(crate) fn of(self, functions: &mut Functions) -> &mut Function {
        match self {
            Self::Jump(number) => &mut functions.jumps[number].1,
            Self::Reset(number) => functions.roots[number]
                .reset
                .as_mut()
                .expect("the event is no stop"),
        }
    }
}

pub(crate) enum Link {
    /// Moves the time by an amount that has this gradient in z. The state moves along with it, at this slope.
    Follow { gradient: Vec<f64>, slope: Vec<f64> },
    /// Fixes the time again, for a state that leaves with this slope.
    Fix { slope: Vec<f64> },
    /// Replaces the state at `z`.
    Replace { map: Map, z: Vec<f64> },
    /// Moves the state onto the constraints, which it meets at `z`.
    Settle { z: Vec<f64> },
}

/// Adds `factor` times `x` to `y`.
pub(crate) fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    y.iter_mut()
        .zip(x)
        .for_each(|(y, &x)| *y += factor.strong_mul(x));
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, &b)| a.strong_mul(b)).sum()
}

impl Link {
    pub(crate) fn push(
        &self,
        functions: &mut Functions,
        n: usize,
        Tangents { k, rows }: &mut Tangents,
    ) -> Result<(), Error> {
        let (k, states) = (*k, *k..(n + 1) * *k);
        let (mut value, mut product) = (vec![0.0; n], vec![0.0; n * k]);
        match self {
            Self::Follow { gradient, slope } => {
                let mut shift = vec![0.0; k];
                rows.chunks_exact(k)
                    .zip(gradient)
                    .for_each(|(row, &factor)| add_scaled(&mut shift, factor, row));
                rows.chunks_exact_mut(k)
                    .zip([&1.0].into_iter().chain(slope))
                    .for_each(|(row, &slope)| add_scaled(row, slope, &shift));
            }
            Self::Fix { slope } => {
                let (time, rest) = rows.split_at_mut(k);
                rest.chunks_exact_mut(k)
                    .zip(slope)
                    .for_each(|(row, slope)| add_scaled(row, -slope, time));
                time.fill(0.0);
            }
            Self::Replace { map, z } => {
                map.of(functions)
                    .push(z, (rows, k), &mut value, &mut product)?;
                rows[states].copy_from_slice(&product);
            }
            Self::Settle { z } => {
                let Functions { rate, mass, .. } = functions;
                let mass = mass.as_ref().expect("constraints come from a mass matrix");
                rate.push(z, (rows, k), &mut value, &mut product)?;
                mass.clear_rows(&mut product, false);
                mass.divider(rate, z, false)?(&mut product)?;
                add_scaled(&mut rows[states], -1.0, &product);
            }
        }
        Ok(())
    }

    /// The transpose of [`push`](Self::push).
    pub(crate) fn pull(
        &self,
        functions: &mut Functions,
        n: usize,
        dz: &mut [f64],
    ) -> Result<(), Error> {
        let (mut du, mut value, mut pulled) =
            (dz[1..=n].to_vec(), vec![0.0; n], vec![0.0; dz.len()]);
        match self {
            Self::Follow { gradient, slope } => {
                let shift = dz[0] + dot(slope, &du);
                add_scaled(dz, shift, gradient)
            }
            Self::Fix { slope } => dz[0] = -dot(slope, &du),
            Self::Replace { map, z } => {
                map.of(functions).pull(z, &du, &mut value, &mut pulled)?;
                dz[1..=n].fill(0.0);
                add_scaled(dz, 1.0, &pulled);
            }
            Self::Settle { z } => {
                let Functions { rate, mass, .. } = functions;
                let mass = mass.as_ref().expect("constraints come from a mass matrix");
                mass.divider(rate, z, true)?(&mut du)?;
                mass.clear_rows(&mut du, false);
                rate.pull(z, &du, &mut value, &mut pulled)?;
                add_scaled(dz, -1.0, &pulled);
            }
        }
        Ok(())
    }
}
