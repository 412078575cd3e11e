//! Noticing that a point is on other branches than a pattern was made for.

use autodiff_tape::engine::{Trace, must_use_tape};
use chainrules_core::Error;
use chainrules_core::engine::trace::Seq;

use crate::driver::Driver;
use crate::tape::{self, Function};

/// The branches that a trace took. The guards of a program for its value tell whether another point takes them too.
#[derive(Clone)]
pub(super) struct Path {
    driver: Driver,
    /// That of the trace, and its result.
    fingerprint: Option<(u64, Seq)>,
}

impl Path {
    pub(super) fn new() -> Self {
        Self {
            driver: Driver::remembering(),
            fingerprint: None,
        }
    }

    /// Shows `changed` the trace at `point`, unless that is on the path. The inner error says why there is no trace.
    pub(super) fn follow(
        &mut self,
        function: Function,
        point: &[f64],
        changed: impl FnOnce(&Trace) -> Result<(), Error>,
    ) -> Result<Result<(), String>, Error> {
        if self.driver.runs_at(point) {
            return Ok(Ok(()));
        }
        let trace = match traced(function, point)? {
            Ok(trace) => trace,
            Err(reason) => return Ok(Err(reason)),
        };
        let fingerprint = Some((trace.graph.fingerprint(), trace.result));
        if fingerprint != self.fingerprint {
            *self = Self::new();
            changed(&trace)?;
            self.fingerprint = fingerprint;
            self.driver.guard(point, trace);
        }
        Ok(Ok(()))
    }
}

/// A trace in which no matrix operation is unrolled, or why there is none.
pub(crate) fn traced(function: Function, point: &[f64]) -> Result<Result<Trace, String>, Error> {
    if must_use_tape() {
        return Ok(Err(
            "nothing can be traced while a model is traced, observed or searched".into(),
        ));
    }
    Ok(tape::trace(function, point, false)?
        .map_err(|reason| format!("the function cannot be traced: {reason}")))
}
