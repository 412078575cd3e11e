//! A closure's programs. Each method does what that of a `Function` does, and gives false if it leaves that to the tape.

use std::panic::resume_unwind;

use autodiff_compile::CompiledVector;
use autodiff_compile::engine::Entries;
use autodiff_tape::Var;
use autodiff_tape::engine::must_use_tape;
use chainrules_core::Error;
use ndarray::Array1;

use super::Flat;
use crate::lu::{Entry, MOST_DENSE};

/// A closure that takes no more sweeps than this, as most jumps do, is not worth a program.
const SWEEPS_ON_TAPE: usize = 24;

/// Directions with up to so many elements in all go through one program.
const MOST_JOINT: usize = 1024;

/// Runs `work` where closures can be compiled. That is on another thread while the model around it is traced or inspected.
pub(crate) fn unobserved<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    if !must_use_tape() {
        return work();
    }
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| resume_unwind(panic))
}

type Compiled =
    CompiledVector<Box<dyn Fn(Var<Array1<f64>>) -> Result<Var<Array1<f64>>, Error> + Send>>;

fn compiled(flat: &Flat) -> Compiled {
    let flat = flat.clone();
    CompiledVector::remembered(Box::new(move |z| flat(z)))
}

pub(super) struct Program {
    flat: Flat,
    compiled: Compiled,
    /// Those that take several directions at once, by their number.
    joint: Vec<(usize, Compiled)>,
    sweeps: usize,
    entries: Option<Entries>,
    /// A vector as long as the argument, and one as long as the result.
    buffers: [Vec<f64>; 2],
}

impl Program {
    pub(super) fn new(flat: &Flat) -> Self {
        Self {
            flat: flat.clone(),
            compiled: compiled(flat),
            joint: Vec::new(),
            sweeps: 0,
            entries: None,
            buffers: Default::default(),
        }
    }

    #[inline]
    fn pays_after(&mut self, sweeps: usize) -> bool {
        self.sweeps = self.sweeps.saturating_add(sweeps);
        self.sweeps > SWEEPS_ON_TAPE
    }

    pub(super) fn value(&mut self, z: &[f64], y: &mut [f64]) -> Result<bool, Error> {
        Ok(self.pays_after(1) && self.compiled.try_value_into(z, y).map(|()| true)?)
    }

    pub(super) fn pull(
        &mut self,
        z: &[f64],
        dy: &[f64],
        y: &mut [f64],
        dz: &mut [f64],
    ) -> Result<bool, Error> {
        Ok(self.pays_after(1)
            && self
                .compiled
                .try_pullback_into(z, dy, y, dz)
                .map(|()| true)?)
    }

    /// With many more directions than results, the Jacobian's rows are the cheaper way.
    #[inline]
    pub(super) fn push(
        &mut self,
        z: &[f64],
        (dz, k): (&[f64], usize),
        y: &mut [f64],
        dy: &mut [f64],
    ) -> Result<bool, Error> {
        if k > 4 * y.len() || !self.pays_after(y.len()) {
            return Ok(false);
        }
        if dz.len() > MOST_JOINT {
            return Ok(k < y.len() && self.push_each(z, (dz, k), y, dy)?);
        }
        let known = self.joint.iter().position(|joint| joint.0 == k);
        let place = known.unwrap_or_else(|| {
            self.joint.push((k, compiled(&self.flat)));
            self.joint.len() - 1
        });
        let (_, joint) = &mut self.joint[place];
        joint
            .try_pushforwards_into(k, [z, dz], y, dy)
            .map(|()| true)
    }

    fn push_each(
        &mut self,
        z: &[f64],
        (dz, k): (&[f64], usize),
        y: &mut [f64],
        dy: &mut [f64],
    ) -> Result<bool, Error> {
        let [direction, product] = &mut self.buffers;
        product.resize(y.len(), 0.0);
        for j in 0..k {
            direction.clear();
            direction.extend(dz[j..].iter().step_by(k));
            self.compiled
                .try_pushforward_into(z, &*direction, y, product)?;
            if j == 0 && k > 1 && !self.compiled.is_compiled() {
                return Ok(false);
            }
            for (dy, &slope) in dy[j..].iter_mut().step_by(k).zip(&*product) {
                *dy = slope;
            }
        }
        Ok(true)
    }

    /// Writes the value to `y`, and shows `visit` each row of the Jacobian.
    #[inline]
    pub(super) fn rows(
        &mut self,
        z: &[f64],
        y: &mut [f64],
        mut visit: impl FnMut(usize, &[f64]),
    ) -> Result<bool, Error> {
        if !self.pays_after(y.len()) {
            return Ok(false);
        }
        let [row, unit] = &mut self.buffers;
        row.resize(z.len(), 0.0);
        unit.clear();
        unit.resize(y.len(), 0.0);
        for i in 0..y.len() {
            unit[i] = 1.0;
            self.compiled.try_pullback_into(z, &*unit, y, row)?;
            unit[i] = 0.0;
            // The tape needs only one recording for all rows.
            if i == 0 && !self.compiled.is_compiled() {
                return Ok(false);
            }
            visit(i, row);
        }
        Ok(true)
    }

    pub(super) fn jacobian(
        &mut self,
        z: &[f64],
        n: usize,
        entries: &mut Vec<Entry>,
    ) -> Result<bool, Error> {
        if n <= MOST_DENSE {
            return Ok(false);
        }
        let found = self.entries.get_or_insert_with(|| Entries::new(1..n + 1));
        if found.move_to(&*self.flat, z)?.is_err() {
            return Ok(false);
        }
        entries.clear();
        let slopes = found.places().iter().zip(&found.values);
        entries.extend(slopes.map(|(&(i, j), &slope)| (i, j - 1, slope)));
        Ok(true)
    }
}
