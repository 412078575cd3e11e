//! Laws in a compiled model. A law has branches, so the program rebuilds it from its scalars, and calls it.

use std::panic::Location;

use chainrules_core::engine::trace;
use chainrules_core::engine::trace::{Cause, Function, Seq, Template, Traced};
use chainrules_core::toolkit::Buffer;
use chainrules_core::{Dual, Error};

use crate::family::Double;

/// What is left of the scalars from which a law is rebuilt.
pub struct Scalars<'a, T>(std::slice::Iter<'a, T>);

impl<T: Double> Scalars<'_, T> {
    /// The next one.
    ///
    /// # Panics
    /// If none is left.
    pub fn scalar(&mut self) -> T {
        *self
            .0
            .next()
            .expect("a law reads the scalars that it wrote")
    }

    /// A count, which stands before what it counts.
    pub(crate) fn count(&mut self) -> usize {
        self.scalar().plain() as usize
    }

    /// What [`push_row`] wrote.
    pub(crate) fn row(&mut self) -> std::rc::Rc<[T]> {
        (0..self.count()).map(|_| self.scalar()).collect()
    }
}

/// Adds a parameter whose last axis belongs to each law.
pub(crate) fn push_row(
    scalars: &mut Vec<Traced>,
    Traced {
        elements,
        mut shape,
    }: Traced,
) {
    let width = shape.pop().unwrap_or(1);
    scalars.push((width as f64).into());
    let columns = elements.columns(width).into_iter();
    scalars.extend(columns.map(|elements| Traced {
        elements,
        shape: shape.clone(),
    }));
}

const DIRECTIONS: usize = 4;

/// The scalar in which a program calls a law.
pub(crate) type Perturbed = Dual<f64, DIRECTIONS>;

/// Rebuilds a law, and gives one of its answers.
pub(crate) type Ask = Box<dyn Fn(&mut Scalars<Perturbed>) -> Perturbed + Send + Sync>;

/// The elements of `ask` at each position of `shape`, where it reads `scalars`. `key` tells it from others.
#[track_caller]
pub(crate) fn answers(
    name: &'static str,
    (scalars, shape): (&[Traced], &[usize]),
    (key, ask): (u64, Ask),
) -> Seq {
    trace::begin(Location::caller());
    let operands = Vec::from_iter(scalars.iter().map(|x| x.stretched(shape)));
    let tracked = Vec::from_iter((0..operands.len()).filter(|&i| !operands[i].is_constant()));
    let key = trace::key((key, &tracked, operands.len()));
    let function = Function::new(name, key, 1 + operands.len(), move |x, results| {
        results.fill(0.0);
        for start in (0..tracked.len().max(1)).step_by(DIRECTIONS) {
            let batch = tracked[start..].iter().take(DIRECTIONS);
            let mut point = Buffer::mapped(x, Perturbed::constant);
            for (direction, &i) in batch.clone().enumerate() {
                point[i] = Dual::new(x[i], std::array::from_fn(|k| f64::from(k == direction)));
            }
            let y = ask(&mut Scalars(point.iter()));
            results[0] = y.value();
            batch
                .zip(y.tangents())
                .for_each(|(&i, slope)| results[1 + i] = slope);
        }
    });
    trace::template(&|| Template::opaque(&function)).map(&operands)
}

/// Requires that the `scalars` at each position of `shape` pass `test`.
pub(crate) fn require(
    (scalars, shape): (&[Traced], &[usize]),
    test: fn(&mut Scalars<f64>) -> bool,
) {
    let operands = Vec::from_iter(scalars.iter().map(|x| x.stretched(shape)));
    trace::require(&operands, test as usize as u64, move |x| {
        test(&mut Scalars(x.iter()))
    });
}

/// Runs `check`, which reads values. Where it passes, `require` asks the same of a compiled model.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn checked(
    traces: bool,
    check: impl FnOnce() -> Result<(), Error>,
    require: impl FnOnce(),
) -> Result<(), Error> {
    if !traces {
        return check();
    }
    let outcome = trace::paused(check);
    if trace::is_on() {
        trace::begin(Location::caller());
        if outcome.is_ok() {
            require()
        } else {
            trace::stop(Cause::Failure)
        }
    }
    outcome
}
