//! A closure as a function of z = (t, u, p) on plain numbers, with its derivatives. It runs as a program where it can.

use std::sync::Arc;

use autodiff_tape::{Var, try_evaluate, try_pullback};
use chainrules_core::toolkit::elements;
use chainrules_core::{Error, Real};
use ndarray::{Array1, aview1};

use crate::lu::Entry;

#[cfg_attr(not(feature = "compile"), path = "no_program.rs")]
#[cfg_attr(feature = "compile", path = "program.rs")]
mod program;

use program::Program;
pub(crate) use program::unobserved;

pub(crate) type Flat =
    Arc<dyn Fn(Var<Array1<f64>>) -> Result<Var<Array1<f64>>, Error> + Send + Sync>;

/// The value at a point, and the entries of the Jacobian there that are not 0.
#[derive(Default)]
struct Linearization {
    z: Vec<f64>,
    value: Vec<f64>,
    entries: Vec<Entry>,
}

pub(crate) struct Function {
    flat: Flat,
    program: Program,
    /// An implicit method comes back to a point.
    last: Linearization,
}

/// Appends the entries of row `i` that are not 0.
#[inline]
fn push_row(entries: &mut Vec<Entry>, i: usize, row: &[f64]) {
    for (j, &slope) in row.iter().enumerate() {
        if slope != 0.0 {
            entries.push((i, j, slope));
        }
    }
}

fn write(out: &mut [f64], values: &Array1<f64>) {
    out.iter_mut()
        .zip(values)
        .for_each(|(out, &value)| *out = value);
}

impl Function {
    pub(crate) fn new(flat: &Flat) -> Self {
        Self {
            flat: flat.clone(),
            program: Program::new(flat),
            last: Linearization::default(),
        }
    }

    pub(crate) fn value(&mut self, z: &[f64], y: &mut [f64]) -> Result<(), Error> {
        if !self.program.value(z, y)? {
            write(y, &try_evaluate(&*self.flat, z)?);
        }
        Ok(())
    }

    /// Writes the value to `y`, and Jᵀ `dy` to `dz`.
    pub(crate) fn pull(
        &mut self,
        z: &[f64],
        dy: &[f64],
        y: &mut [f64],
        dz: &mut [f64],
    ) -> Result<(), Error> {
        if !self.program.pull(z, dy, y, dz)? {
            let (value, pullback) = try_pullback(&*self.flat, z)?;
            write(y, &value);
            write(dz, &pullback.try_call(&aview1(dy).to_owned())?);
        }
        Ok(())
    }

    /// Writes the value to `y`, and J `dz` to `dy`. Those two are matrices, by rows, with a column for each of `k` directions.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        z: &[f64],
        (dz, k): (&[f64], usize),
        y: &mut [f64],
        dy: &mut [f64],
    ) -> Result<(), Error> {
        match k {
            0 => self.value(z, y),
            _ if self.program.push(z, (dz, k), y, dy)? => Ok(()),
            _ => self.push_by_rows(z, (dz, k), y, dy),
        }
    }

    fn push_by_rows(
        &mut self,
        z: &[f64],
        (dz, k): (&[f64], usize),
        y: &mut [f64],
        dy: &mut [f64],
    ) -> Result<(), Error> {
        let Linearization { value, entries, .. } = self.linearized(z, y.len())?;
        y.copy_from_slice(value);
        dy.fill(0.0);
        for &(i, j, slope) in entries {
            let pairs = dy[i * k..][..k].iter_mut().zip(&dz[j * k..][..k]);
            match slope.is_finite() {
                true => pairs.for_each(|(dy, dz)| *dy += slope * dz),
                false => pairs.for_each(|(dy, &dz)| *dy += slope.strong_mul(dz)),
            }
        }
        Ok(())
    }

    /// Replaces `entries` by those of the Jacobian in the state, which has `n` components as the result does.
    pub(crate) fn jacobian(
        &mut self,
        z: &[f64],
        n: usize,
        entries: &mut Vec<Entry>,
    ) -> Result<(), Error> {
        if !self.program.jacobian(z, n, entries)? {
            let all = self.linearized(z, n)?.entries.iter();
            entries.clear();
            entries.extend(
                all.filter(|entry| (1..=n).contains(&entry.1))
                    .map(|&(i, j, slope)| (i, j - 1, slope)),
            );
        }
        Ok(())
    }

    /// This takes a pullback for each of the result's `len` elements, and relies on no pattern.
    fn linearized(&mut self, z: &[f64], len: usize) -> Result<&Linearization, Error> {
        let last = &mut self.last;
        if last.z == z {
            return Ok(last);
        }
        last.z.clear();
        last.entries.clear();
        last.value.resize(len, 0.0);
        let visit = |i, row: &[f64]| push_row(&mut last.entries, i, row);
        if !self.program.rows(z, &mut last.value, visit)? {
            let ((value, pullback), mut unit) = (try_pullback(&*self.flat, z)?, Array1::zeros(len));
            write(&mut last.value, &value);
            for i in 0..len {
                unit[i] = 1.0;
                push_row(&mut last.entries, i, &elements(&pullback.try_call(&unit)?));
                unit[i] = 0.0;
            }
        }
        last.z.extend_from_slice(z);
        Ok(last)
    }
}
