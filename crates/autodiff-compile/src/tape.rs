//! The answers of the tape, which are the reference and the fallback.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use autodiff_tape::engine::{Trace, Tracer};
use autodiff_tape::{Var, try_gradient_into, try_pullback};
use chainrules_core::{Error, Real};
use ndarray::{Array1, aview1};

use crate::derive::Task;
use crate::plan::Reason;

type Vector = Var<Array1<f64>>;
type VectorFunction<'a> = &'a dyn Fn(Vector) -> Result<Vector, Error>;

#[derive(Clone, Copy)]
pub(crate) enum Function<'a> {
    Scalar(&'a dyn Fn(Vector) -> Result<Var<f64>, Error>),
    Vector(VectorFunction<'a>),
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
    #[inline]
    pub(crate) fn lens(&self) -> [usize; 4] {
        [
            self.point.len(),
            self.seed.len(),
            self.value.len(),
            self.derivative.len(),
        ]
    }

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
            Task::Pushforward(directions) => {
                let row =
                    |i| pullback.try_call(&Array1::from_shape_fn(y.len(), |k| f64::from(k == i)));
                let mut products = Vec::new();
                for i in 0..y.len() {
                    let row = row(i)?;
                    products.extend((0..directions).map(|j| {
                        let terms = row.iter().zip(self.seed[j..].iter().step_by(directions));
                        terms.map(|(slope, &dx)| slope.strong_mul(dx)).sum::<f64>()
                    }));
                }
                products.into()
            }
        };
        self.value.iter_mut().zip(y).for_each(|(out, y)| *out = y);
        self.derivative
            .iter_mut()
            .zip(derivative)
            .for_each(|(out, d)| *out = d);
        Ok(())
    }

    /// Whether the tape would take many sweeps, where [`confirm`](Self::confirm) takes one.
    pub(crate) fn is_costly(&self) -> bool {
        self.task == Task::Pushforward(1) && self.value.len() > 16
    }

    /// Answers with a program's pushforward, if the tape has the same value and w·(J dx) = (Jᵀw)·dx for an irregular w.
    pub(crate) fn confirm(&mut self, [value, product]: [&[f64]; 2]) -> bool {
        let Function::Vector(f) = self.function else {
            return false;
        };
        let w = Array1::from_shape_fn(value.len(), |i| {
            1.0 + (i as f64 * std::f64::consts::GOLDEN_RATIO).fract()
        });
        let pulled = try_pullback(f, self.point)
            .ok()
            .filter(|(y, _)| y.len() == w.len());
        let Some((y, Ok(pulled))) = pulled.map(|(y, pullback)| (y, pullback.try_call(&w))) else {
            return false;
        };
        let total = |terms: &[f64]| aview1(terms).sum();
        let size = |terms: &[f64]| total(&Vec::from_iter(terms.iter().map(|x| x.abs())));
        let gaps = Vec::from_iter(y.iter().zip(value).map(|(a, b)| a - b));
        let [left, right] = [(&w, product), (&pulled, self.seed)]
            .map(|(a, b)| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a * b)));
        let agrees = size(&gaps) <= 1e-12 * size(&y.to_vec())
            && (total(&left) - total(&right)).abs() <= 1e-12 * size(&[left, right].concat());
        if agrees {
            self.value.copy_from_slice(value);
            self.derivative.copy_from_slice(product);
        }
        agrees
    }

    /// [`answer`](Self::answer), with a trace of the call.
    #[track_caller]
    pub(crate) fn answer_and_trace(
        &mut self,
        unrolls: bool,
    ) -> (Result<(), Error>, Result<Trace, Reason>) {
        let tracer = Tracer::new(unrolls);
        let before = (self.value.to_vec(), self.derivative.to_vec());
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
        Function::Vector(f) => {
            // As a trait object, it shares the code of the other calls.
            let traced: VectorFunction = &|x| tracer.run(f, x);
            drop(try_pullback(traced, point)?)
        }
    }
    Ok(tracer.finish().map_or(Err(Reason::NoGoodPoint), |trace| {
        trace.map_err(Reason::Stopped)
    }))
}
