//! The entries of a Jacobian, from a pullback for each long row and a pushforward for each group of columns.

use std::ops::Range;

use autodiff_tape::Var;
use autodiff_tape::engine::must_use_tape;
use chainrules_core::Error;
use ndarray::Array1;

use super::path::{Path, traced};
use super::{Place, pattern, sums_of_columns};
use crate::derive::{Probe, Task, derive_entries};
use crate::driver::Driver;
use crate::expand::Care;
use crate::roll::roll;
use crate::run::Machine;
use crate::sort_by_key;
use crate::tape::{Function, Request};

/// A pattern that has been used this often gets one program for all its products, unless that would have over so many elements.
const USES: u64 = 8;
const MOST_ELEMENTS: usize = 1 << 21;

/// The entries of a function's Jacobian that can be other than 0, in some of its columns.
#[derive(Clone)]
pub struct Entries {
    columns: Range<usize>,
    path: Path,
    pattern: Pattern,
    /// The value at each place.
    pub values: Vec<f64>,
}

#[derive(Clone, Default)]
struct Pattern {
    dim: Place,
    places: Vec<Place>,
    probes: Vec<Probe>,
    /// Those of the pushforward and the pullback.
    drivers: [Driver; 2],
    uses: u64,
    joint: Option<Machine>,
}

/// The pullback that shows row `i`.
fn row(places: &[Place], i: usize) -> Probe {
    let [start, end] = [i, i + 1].map(|row| places.partition_point(|place| place.0 < row));
    Probe {
        task: Task::Pullback,
        ones: vec![i],
        entries: (start..end).map(|k| (k, places[k].1)).collect(),
    }
}

impl Pattern {
    fn new(dim: Place, places: Vec<Place>) -> Self {
        let mut lens = vec![0; dim.0];
        places.iter().for_each(|&(i, _)| lens[i] += 1);
        let mut long_rows = Vec::from_iter((0..dim.0).filter(|&i| lens[i] > 0));
        sort_by_key(&mut long_rows, |&i| [u32::MAX - lens[i] as u32]);
        // The rows that are left take at least as many groups as the longest has entries.
        let products = |&count: &usize| count + long_rows.get(count).map_or(0, |&i| lens[i]);
        let best = (0..=long_rows.len()).rev().min_by_key(products);
        long_rows.truncate(best.unwrap_or_default());
        long_rows.iter().for_each(|&i| lens[i] = 0);
        let mut probes = sums_of_columns(dim, &places, 0..dim.1, |(i, _)| lens[i] > 0);
        probes.extend(long_rows.into_iter().map(|i| row(&places, i)));
        Self {
            dim,
            places,
            probes,
            drivers: std::array::from_fn(|_| Driver::remembering()),
            ..Self::default()
        }
    }

    /// Takes one product after another, each of which its driver may compare with the tape.
    fn evaluate(
        &mut self,
        function: Function,
        point: &[f64],
        values: &mut [f64],
    ) -> Result<(), Error> {
        let (rows, columns) = self.dim;
        let (mut value, mut product) = (vec![0.0; rows], vec![0.0; rows.max(columns)]);
        // It says whether to go on. On the tape, each pushforward would take a sweep for every row.
        let mut take = |probe: &Probe| {
            let (is_pullback, task) = (probe.task == Task::Pullback, probe.task);
            let (driver, from, to) = match is_pullback {
                false => (&mut self.drivers[0], columns, rows),
                true => (&mut self.drivers[1], rows, columns),
            };
            driver.call(&mut Request {
                function,
                task,
                point,
                seed: &probe.seed(from),
                value: &mut value,
                derivative: &mut product[..to],
            })?;
            for &(k, position) in &probe.entries {
                values[k] = product[position];
            }
            Ok::<_, Error>(is_pullback || driver.is_compiled())
        };
        for probe in &self.probes {
            if !take(probe)? {
                return (0..rows).try_for_each(|i| take(&row(&self.places, i)).map(drop));
            }
        }
        Ok(())
    }

    fn joined(&self, function: Function, point: &[f64]) -> Option<Machine> {
        let trace = traced(function, point).ok()?.ok()?;
        let pays =
            !self.places.is_empty() && trace.graph.size() * self.probes.len() <= MOST_ELEMENTS;
        let (model, _) = pays.then(|| roll(trace).ok())??;
        let derive = |care: &Care| derive_entries(&model, &self.probes, care);
        Care::default().machine([point, &[]], derive).ok()
    }
}

impl Entries {
    /// Those in these columns. None is known until the first call.
    pub fn new(columns: Range<usize>) -> Self {
        Self {
            columns,
            path: Path::new(),
            pattern: Pattern::default(),
            values: Vec::new(),
        }
    }

    /// The numbers of rows and of all columns.
    pub fn dim(&self) -> Place {
        self.pattern.dim
    }

    /// The row and the column of each entry, sorted.
    pub fn places(&self) -> &[Place] {
        &self.pattern.places
    }

    /// Makes them those of `f` at `point`. `f` is the same function in each call.
    ///
    /// # Errors
    /// That of `f`. The inner one says why `f` has no pattern.
    pub fn move_to(
        &mut self,
        f: &dyn Fn(Var<Array1<f64>>) -> Result<Var<Array1<f64>>, Error>,
        point: &[f64],
    ) -> Result<Result<(), String>, Error> {
        let (function, pattern) = (Function::Vector(f), &mut self.pattern);
        pattern.uses += 1;
        // Now and then the drivers answer, so that they go on checking. The joint program has the guards of the path.
        if let Some(joint) = &mut pattern.joint
            && !pattern.uses.is_power_of_two()
            && point.len() == pattern.dim.1
            && !must_use_tape()
            && let Ok([_, values]) = joint.run([point, &[]])
        {
            self.values.copy_from_slice(values);
            return Ok(Ok(()));
        }
        let outcome = self.path.follow(function, point, |trace| {
            let mut places = pattern::of_jacobian(trace)?;
            places.retain(|(_, j)| self.columns.contains(j));
            self.values.resize(places.len(), 0.0);
            self.pattern = Pattern::new((trace.result.len(), point.len()), places);
            Ok(())
        })?;
        if outcome.is_ok() {
            self.pattern.evaluate(function, point, &mut self.values)?;
            if self.pattern.uses == USES {
                self.pattern.joint = self.pattern.joined(function, point);
            }
        }
        Ok(outcome)
    }
}
