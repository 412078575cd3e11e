//! The answers of the tape, which are the reference and the fallback.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use autodiff_tape::engine::{Trace, Tracer};
use autodiff_tape::{Var, try_gradient_into, try_pullback};
use chainrules_core::{Error, Real};
use ndarray::{Array1, aview1};

use crate::derive::Task;
use crate::plan::Reason;

type Vector = Var<Array1<f64>>;

#[derive(Clone, Copy)]
pub(crate) enum Function<'a> {
    Scalar(&'a dyn Fn(Vector) -> Result<Var<f64>, Error>),
    Vector(&'a dyn Fn(Vector) -> Result<Vector, Error>),
}

/// One call. The buffers are written only if it succeeds.
pub(crate) struct Request<'a> {
    pub(crate) function: Function<'a>,
    pub(crate) task: Task,
    pub(crate) point: &'a [f64],
    pub(crate) seed: &'a [f64],
    pub(crate) value: &'a mut [f64],
    pub(crate) derivative: &'a mut [f64],
}

impl Request<'_> {
    pub(crate) fn is_finite(&self) -> bool {
        self.value
            .iter()
            .chain(&*self.derivative)
            .all(|x| x.is_finite())
    }

    #[track_caller]
    pub(crate) fn answer(&mut self) -> Result<(), Error> {
        self.answer_by(self.function)
    }

    #[track_caller]
    fn answer_by(&mut self, function: Function) -> Result<(), Error> {
        let f = match function {
            Function::Scalar(f) => {
                return try_gradient_into(f, self.point, self.derivative)
                    .map(|y| self.value[0] = y);
            }
            Function::Vector(f) => f,
        };
        let (y, pullback) = try_pullback(f, self.point)?;
        assert!(
            y.len() == self.value.len(),
            "the function's result has {} elements, but its buffer has {}",
            y.len(),
            self.value.len()
        );
        let derivative = match self.task {
            Task::Value => Array1::zeros(0),
            Task::Gradient | Task::Pullback => pullback.try_call(&aview1(self.seed).to_owned())?,
            // A function of tracked values has no forward mode, so this takes a sweep per row.
            Task::Pushforward => {
                let row =
                    |i| pullback.try_call(&Array1::from_shape_fn(y.len(), |k| f64::from(k == i)));
                let along = |row: Array1<f64>| {
                    row.iter()
                        .zip(self.seed)
                        .map(|(slope, &dx)| slope.strong_mul(dx))
                        .sum()
                };
                (0..y.len())
                    .map(|i| row(i).map(along))
                    .collect::<Result<_, _>>()?
            }
        };
        self.value.iter_mut().zip(y).for_each(|(out, y)| *out = y);
        self.derivative
            .iter_mut()
            .zip(derivative)
            .for_each(|(out, d)| *out = d);
        Ok(())
    }

    /// [`answer`](Self::answer), with a trace of the call.
    #[track_caller]
    pub(crate) fn answer_and_trace(
        &mut self,
        unrolls: bool,
    ) -> (Result<(), Error>, Result<Trace, Reason>) {
        let (tracer, before) = (
            Tracer::new(unrolls),
            (self.value.to_vec(), self.derivative.to_vec()),
        );
        let outcome = catch_unwind(AssertUnwindSafe(|| match self.function {
            Function::Scalar(f) => self.answer_by(Function::Scalar(&|x| tracer.run(f, x))),
            Function::Vector(f) => self.answer_by(Function::Vector(&|x| tracer.run(f, x))),
        }));
        match (outcome, tracer.finish()) {
            // What looked at a value may have seen the trace's bookkeeping, so the call is made again without.
            (_, Some(Err(stop))) => {
                self.value.copy_from_slice(&before.0);
                self.derivative.copy_from_slice(&before.1);
                let answer = self.answer();
                let reason = if answer.is_ok() && self.is_finite() {
                    Reason::Stopped(stop)
                } else {
                    Reason::NoGoodPoint
                };
                (answer, Err(reason))
            }
            (Err(panic), _) => resume_unwind(panic),
            (Ok(Ok(())), Some(Ok(trace))) => (Ok(()), Ok(trace)),
            (Ok(answer), _) => (answer, Err(Reason::NoGoodPoint)),
        }
    }
}

/// A trace of `function` at `point`.
///
/// # Errors
/// That of the function. The inner one says why there is no trace.
pub(crate) fn trace(
    function: Function,
    point: &[f64],
    unrolls: bool,
) -> Result<Result<Trace, Reason>, Error> {
    let tracer = Tracer::new(unrolls);
    match function {
        Function::Scalar(f) => drop(try_pullback(|x| tracer.run(f, x), point)?),
        Function::Vector(f) => drop(try_pullback(|x| tracer.run(f, x), point)?),
    }
    Ok(tracer.finish().map_or(Err(Reason::NoGoodPoint), |trace| {
        trace.map_err(Reason::Stopped)
    }))
}
