//! The entries of a Jacobian, from a pullback for each long row and a pushforward for each group of columns.

use std::cmp::Reverse;
use std::ops::Range;

use autodiff_tape::Var;
use chainrules_core::Error;
use ndarray::Array1;

use super::path::Path;
use super::{Group, Place, groups, indicator, pattern};
use crate::derive::Task;
use crate::driver::Driver;
use crate::tape::{Function, Request};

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
    long_rows: Vec<usize>,
    /// These show the other rows.
    groups: Vec<Group>,
    /// Those of the pushforward and the pullback.
    drivers: [Driver; 2],
}

impl Pattern {
    fn new(dim: Place, places: Vec<Place>) -> Self {
        let mut lens = vec![0; dim.0];
        places.iter().for_each(|&(i, _)| lens[i] += 1);
        let mut long_rows = Vec::from_iter(0..dim.0);
        long_rows.sort_by_key(|&i| Reverse(lens[i]));
        // The rows that are left take at least as many groups as the longest has entries.
        let products = |&count: &usize| count + long_rows.get(count).map_or(0, |&i| lens[i]);
        long_rows.truncate((0..=dim.0).rev().min_by_key(products).unwrap_or_default());
        long_rows.iter().for_each(|&i| lens[i] = 0);
        let groups = groups(dim, &places, 0..dim.1, |(i, _)| lens[i] > 0);
        Self {
            dim,
            places,
            long_rows,
            groups,
            drivers: std::array::from_fn(|_| Driver::remembering()),
        }
    }

    fn evaluate(
        &mut self,
        function: Function,
        point: &[f64],
        values: &mut [f64],
    ) -> Result<(), Error> {
        let (rows, columns) = self.dim;
        let (mut value, mut product) = (vec![0.0; rows], vec![0.0; rows.max(columns)]);
        let mut call = |driver: &mut Driver, task, seed: &[f64], derivative: &mut [f64]| {
            driver.call(&mut Request {
                function,
                task,
                point,
                seed,
                value: &mut value,
                derivative,
            })
        };
        let (mut pulled, [forward, reverse]) = (self.long_rows.clone(), &mut self.drivers);
        for group in &self.groups {
            call(
                forward,
                Task::Pushforward(1),
                &indicator(columns, group.columns.iter().copied()),
                &mut product[..rows],
            )?;
            // On the tape each of these would take a sweep for every row.
            if !forward.is_compiled() {
                pulled = (0..rows).collect();
                break;
            }
            group
                .entries
                .iter()
                .for_each(|&(k, i)| values[k] = product[i]);
        }
        for i in pulled {
            call(
                reverse,
                Task::Pullback,
                &indicator(rows, [i]),
                &mut product[..columns],
            )?;
            let [start, end] =
                [i, i + 1].map(|row| self.places.partition_point(|place| place.0 < row));
            (start..end).for_each(|k| values[k] = product[self.places[k].1]);
        }
        Ok(())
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
        let function = Function::Vector(f);
        let outcome = self.path.follow(function, point, |trace| {
            let mut places = pattern::of_jacobian(trace)?;
            places.retain(|(_, j)| self.columns.contains(j));
            self.values.resize(places.len(), 0.0);
            self.pattern = Pattern::new((trace.result.len(), point.len()), places);
            Ok(())
        })?;
        if outcome.is_ok() {
            self.pattern.evaluate(function, point, &mut self.values)?;
        }
        Ok(outcome)
    }
}
