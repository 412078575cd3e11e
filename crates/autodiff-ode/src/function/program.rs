//! A closure's programs. Each method does what that of a `Function` does, and gives false if it leaves that to the tape.

use std::panic::resume_unwind;

use autodiff_compile::CompiledVector;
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

/// Columns that share no row, so that one product gives all their entries, and the row and the column of each entry.
#[derive(Default)]
struct Colour {
    columns: Vec<usize>,
    entries: Vec<(usize, usize)>,
}

/// Gives each column the first colour that none of its rows has yet.
fn colours(n: usize, pattern: impl Iterator<Item = (usize, usize)>) -> Vec<Colour> {
    let (mut rows_of, mut colours_of) = (vec![Vec::new(); n], vec![Vec::<usize>::new(); n]);
    pattern.for_each(|(i, j)| rows_of[j].push(i));
    let (mut colours, mut barred_for) = (Vec::<Colour>::new(), vec![usize::MAX; n]);
    for (j, rows) in rows_of.iter().enumerate() {
        rows.iter()
            .flat_map(|&i| &colours_of[i])
            .for_each(|&colour| barred_for[colour] = j);
        let colour = barred_for.iter().take_while(|&&column| column == j).count();
        colours.resize_with(colours.len().max(colour + 1), Colour::default);
        colours[colour].columns.push(j);
        colours[colour].entries.extend(rows.iter().map(|&i| (i, j)));
        rows.iter().for_each(|&i| colours_of[i].push(colour));
    }
    colours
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
    colours: Vec<Colour>,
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
            colours: Vec::new(),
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
        let place = self
            .joint
            .iter()
            .position(|joint| joint.0 == k)
            .unwrap_or_else(|| {
                self.joint.push((k, compiled(&self.flat)));
                self.joint.len() - 1
            });
        self.joint[place]
            .1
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
            dy[j..]
                .iter_mut()
                .step_by(k)
                .zip(&*product)
                .for_each(|(dy, &slope)| *dy = slope);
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

    /// A pattern holds only for the branches that its trace took, so one more product tests the result.
    pub(super) fn jacobian(
        &mut self,
        z: &[f64],
        n: usize,
        entries: &mut Vec<Entry>,
    ) -> Result<bool, Error> {
        if n <= MOST_DENSE {
            return Ok(false);
        }
        if !self.colours.is_empty() {
            self.by_colours(z, n, entries)?;
            if self.agrees(z, n, entries)? {
                return Ok(true);
            }
        }
        let Ok(pattern) = self.compiled.jacobian_pattern(z) else {
            return Ok(false);
        };
        self.colours = colours(
            n,
            pattern
                .into_iter()
                .filter(|(_, j)| (1..=n).contains(j))
                .map(|(i, j)| (i, j - 1)),
        );
        self.by_colours(z, n, entries).map(|()| true)
    }

    fn by_colours(&mut self, z: &[f64], n: usize, entries: &mut Vec<Entry>) -> Result<(), Error> {
        let (mut direction, mut y, mut product) = (vec![0.0; z.len()], vec![0.0; n], vec![0.0; n]);
        entries.clear();
        for colour in &self.colours {
            direction.fill(0.0);
            colour.columns.iter().for_each(|j| direction[1 + j] = 1.0);
            self.compiled
                .try_pushforward_into(z, &direction, &mut y, &mut product)?;
            entries.extend(colour.entries.iter().map(|&(i, j)| (i, j, product[i])));
        }
        Ok(())
    }

    fn agrees(&mut self, z: &[f64], n: usize, entries: &[Entry]) -> Result<bool, Error> {
        let (mut direction, mut y, mut gaps, mut sizes) =
            (vec![0.0; z.len()], vec![0.0; n], vec![0.0; n], vec![0.0; n]);
        (1..=n)
            .for_each(|j| direction[j] = 1.0 + (j as f64 * std::f64::consts::GOLDEN_RATIO).fract());
        self.compiled
            .try_pushforward_into(z, &direction, &mut y, &mut gaps)?;
        for &(i, j, slope) in entries {
            gaps[i] -= slope * direction[1 + j];
            sizes[i] += slope.abs();
        }
        Ok(gaps
            .iter()
            .zip(sizes)
            .all(|(gap, size)| gap.abs() <= 1e-10 * size))
    }
}
