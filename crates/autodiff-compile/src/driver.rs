//! When to compile, when to check, and when to give up. It counts calls and reads no clock, so a seeded run repeats.

use std::sync::Arc;

use autodiff_tape::engine::{Trace, must_use_tape};
use chainrules_core::Error;
use chainrules_core::engine::trace::{Cause, has_unrolled};

use crate::derive::{Derived, Task, derive};
use crate::expand::Care;
use crate::flow::Purpose;
use crate::plan::{History, Lines, Part, Reason};
use crate::remembered::{Built, Key, recall, remember};
use crate::roll::roll;
use crate::run::{Guard, Machine, Miss, Program, copy};
use crate::tape::{self, Request};

/// A program is compared with the tape in this many calls, and then whenever its calls have grown by this factor.
const CHECKS: u64 = 4;
/// Above this relative difference from the tape, the function is tested for purity.
const SUSPICIOUS: f64 = 1e-12;
/// Above this one, the program disagrees. A few of those in a row retire it.
const GROSS: f64 = 1e-6;
/// For that test, smaller outputs count as having this size.
const LEAST_SIZE: f64 = 1e-6;
const MOST_DISAGREEMENTS: u32 = 3;
/// The lead that another path needs for the first new trace. It doubles each time.
const PATIENCE: u64 = 8;
/// After this many programs in a row that missed more calls than they answered, none is made.
const MOST_POOR_PROGRAMS: u32 = 4;

/// What a program was made from.
struct Origin {
    point: Vec<f64>,
    fingerprint: u64,
    lines: Lines,
}

#[derive(Clone)]
struct Running {
    machine: Machine,
    origin: Arc<Origin>,
    /// The calls that it has had, and the one that is checked next.
    calls: u64,
    next_check: u64,
    /// How far the calls on other paths are ahead of those on its own, which count double.
    lead: u64,
    misses: u64,
    /// Those that it would not have had with more care.
    careless_misses: u64,
    disagreements: u32,
}

impl Running {
    fn has_agreed(&mut self) {
        self.disagreements = 0;
        self.next_check = if self.calls < CHECKS {
            0
        } else {
            self.calls.saturating_mul(CHECKS)
        };
    }
}

#[derive(Clone)]
enum State {
    /// Until the call of this number.
    Tape(Reason, u64),
    Running(Running),
}

#[derive(Clone)]
pub(crate) struct Driver {
    state: State,
    care: Care,
    unrolls: bool,
    /// Whether it shares programs with other drivers.
    remembers: bool,
    failed_traces: u32,
    poor_programs: u32,
    history: History,
}

impl Default for Driver {
    fn default() -> Self {
        Self {
            state: State::Tape(Reason::NotCalled, 0),
            care: Care::default(),
            unrolls: true,
            remembers: false,
            failed_traces: 0,
            poor_programs: 0,
            history: History::default(),
        }
    }
}

impl Care {
    /// A program that has provided for what it meets at these inputs.
    pub(crate) fn machine(
        &mut self,
        inputs: [&[f64]; 2],
        derive: impl Fn(&Self) -> Derived,
    ) -> Result<Machine, Reason> {
        loop {
            let mut machine = Machine::new(Program::new(&derive(self))?);
            match machine.run(inputs) {
                Err(miss) if self.provide_for(miss) => {}
                _ => return Ok(machine),
            }
        }
    }

    /// Provides for the case that caused `miss`, and says whether that is new.
    fn provide_for(&mut self, miss: Miss) -> bool {
        match miss {
            Miss::NotFinite => !std::mem::replace(&mut self.zeros, true),
            Miss::Guard(Guard {
                purpose: Purpose::Rare(formula),
                ..
            }) if !self.rare.contains(&formula) => {
                self.rare.push(formula);
                true
            }
            Miss::Guard(_) => false,
        }
    }
}

/// The greatest size, and the greatest difference.
fn size_and_gap(a: &[f64], b: &[f64]) -> (f64, f64) {
    a.iter().zip(b).fold((0.0, 0.0), |(size, gap), (a, b)| {
        (size.max(a.abs()).max(b.abs()), gap.max((a - b).abs()))
    })
}

impl Driver {
    pub(crate) fn remembering() -> Self {
        Self {
            remembers: true,
            ..Self::default()
        }
    }

    pub(crate) fn is_compiled(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    pub(crate) fn was_called(&self) -> bool {
        self.history.calls > 0
    }

    pub(crate) fn part(&self, name: &'static str) -> Part {
        let state = match &self.state {
            State::Tape(reason, _) => Err(reason.clone()),
            State::Running(running) => Ok(running.origin.lines.clone()),
        };
        Part {
            name,
            state,
            history: self.history.clone(),
        }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn call(&mut self, request: &mut Request) -> Result<(), Error> {
        self.history.calls += 1;
        if must_use_tape() {
            return request.answer();
        }
        let running = match &mut self.state {
            State::Tape(_, until) if self.history.calls < *until => return request.answer(),
            State::Tape(..) => return self.compile(request),
            State::Running(running) => running,
        };
        running.calls += 1;
        if !running.machine.fits(request.lens()) {
            return self.missed(request, None);
        }
        match running.machine.run([request.point, request.seed]) {
            Ok(outputs) if running.calls < running.next_check => {
                copy(outputs[0], request.value);
                copy(outputs[1], request.derivative);
                running.lead = running.lead.saturating_sub(2);
                self.history.by_program += 1;
                Ok(())
            }
            Ok(outputs) if request.is_costly() && request.confirm(outputs) => {
                running.has_agreed();
                Ok(())
            }
            Ok(outputs) => {
                let outputs = outputs.map(<[f64]>::to_vec);
                self.check(request, &outputs)
            }
            Err(miss) => self.missed(request, Some(miss)),
        }
    }

    /// Makes a program for the value of a `trace` at `point`, if it can, for [`runs_at`](Self::runs_at).
    pub(crate) fn guard(&mut self, point: &[f64], trace: Trace) {
        if let Ok(running) = self.build(Task::Value, [point, &[]], trace) {
            self.state = State::Running(running);
        }
    }

    /// Whether there is such a program, and all its guards pass at `point`.
    pub(crate) fn runs_at(&mut self, point: &[f64]) -> bool {
        let State::Running(running) = &mut self.state else {
            return false;
        };
        running.origin.point.len() == point.len() && running.machine.run([point, &[]]).is_ok()
    }

    /// Answers on the tape, and makes a program from that call if it can.
    #[cold]
    #[track_caller]
    fn compile(&mut self, request: &mut Request) -> Result<(), Error> {
        let (task, inputs) = (request.task, [request.point, request.seed]);
        if request.is_costly()
            && let Ok(Ok(trace)) = tape::trace(request.function, request.point, self.unrolls)
            && let Ok(mut running) = self.build(task, inputs, trace)
            && running.machine.fits(request.lens())
            && running
                .machine
                .run(inputs)
                .is_ok_and(|y| request.confirm(y))
        {
            self.state = State::Running(running);
            return Ok(());
        }
        let (answer, trace) = request.answer_and_trace(self.unrolls);
        let mut built = trace.and_then(|trace| match request.is_finite() {
            true => self.build(task, inputs, trace),
            false => Err(Reason::NoGoodPoint),
        });
        let is_too_large = |built: &Result<_, _>| match built {
            Err(Reason::Stopped(stop)) => stop.cause == Cause::Budget,
            _ => matches!(built, Err(Reason::TooSequential)),
        };
        if is_too_large(&built) && has_unrolled() {
            self.unrolls = false;
            built = tape::trace(request.function, request.point, false)?
                .and_then(|trace| self.build(task, inputs, trace));
        }
        let is_final = is_too_large(&built) || matches!(built, Err(Reason::NoCode(_)));
        self.state = match built {
            Ok(running) => State::Running(running),
            Err(reason) if is_final => State::Tape(reason, u64::MAX),
            // Another point may take a path that can be traced.
            Err(reason) => {
                self.failed_traces += 1;
                let wait = match reason {
                    Reason::NoGoodPoint => 1 << (self.failed_traces / 8).min(60),
                    _ => 1 << (2 * self.failed_traces).min(60),
                };
                State::Tape(reason, self.history.calls + wait)
            }
        };
        answer
    }

    fn build(&mut self, task: Task, inputs: [&[f64]; 2], trace: Trace) -> Result<Running, Reason> {
        let fingerprint = trace.graph.fingerprint();
        let key = self
            .remembers
            .then(|| Key::new(&trace, task, &self.care))
            .flatten();
        let built = match key.as_ref().and_then(recall) {
            Some(built) => built,
            None => {
                let ((model, lines), mut care) = (roll(trace)?, self.care.clone());
                let machine = care.machine(inputs, |care| derive(&model, task, care))?;
                let built = Built {
                    machine,
                    lines,
                    care,
                };
                key.into_iter().for_each(|key| remember(key, &built));
                built
            }
        };
        self.care = built.care;
        self.history.compilations += 1;
        let origin = Arc::new(Origin {
            point: inputs[0].to_vec(),
            fingerprint,
            lines: built.lines,
        });
        Ok(Running {
            machine: built.machine,
            origin,
            calls: 0,
            next_check: 1,
            lead: 0,
            misses: 0,
            careless_misses: 0,
            disagreements: 0,
        })
    }

    /// Answers on the tape, and compares the program's `outputs` with that.
    #[cold]
    #[track_caller]
    fn check(&mut self, request: &mut Request, outputs: &[Vec<f64>; 2]) -> Result<(), Error> {
        let before = (request.value.to_vec(), request.derivative.to_vec());
        let answer = request.answer();
        let State::Running(running) = &mut self.state else {
            return answer;
        };
        let is_comparable = answer.is_ok() && request.is_finite();
        let parts = [
            size_and_gap(request.value, &outputs[0]),
            size_and_gap(request.derivative, &outputs[1]),
        ];
        let differs = |tolerance: f64, least_size: f64| {
            !is_comparable
                || parts
                    .iter()
                    .any(|&(size, gap)| gap > tolerance * size.max(least_size))
        };
        if differs(SUSPICIOUS, 0.0) {
            let again = tape::trace(request.function, &running.origin.point, self.unrolls);
            if !matches!(again, Ok(Ok(trace)) if trace.graph.fingerprint() == running.origin.fingerprint)
            {
                self.state = State::Tape(Reason::Impure, u64::MAX);
                self.history.disagreements += 1;
                request.value.copy_from_slice(&before.0);
                request.derivative.copy_from_slice(&before.1);
                return Err(Error::other(format!(
                    "Compiled: the model disagrees with its program, so earlier answers may be wrong: {}",
                    Reason::Impure
                )));
            }
        }
        // At an optimum the gradient is all rounding errors, so the value gives the scale. If that cancels too, there is none.
        if !differs(GROSS, (1e-3 * parts[0].0.max(parts[1].0)).max(LEAST_SIZE)) {
            running.has_agreed();
            return answer;
        }
        running.disagreements += 1;
        self.history.disagreements += 1;
        if running.disagreements == MOST_DISAGREEMENTS {
            log::warn!(
                "Compiled: the model goes back to the tape: {}",
                Reason::Disagrees
            );
            self.state = State::Tape(Reason::Disagrees, u64::MAX);
        }
        answer
    }

    /// Answers on the tape, and draws the consequences. `miss` is `None` if the lengths have changed.
    #[cold]
    #[track_caller]
    fn missed(&mut self, request: &mut Request, miss: Option<Miss>) -> Result<(), Error> {
        // No program would serve a point that the model rejects.
        request.answer()?;
        let (State::Running(running), true) = (&mut self.state, request.is_finite()) else {
            return Ok(());
        };
        let mut care = self.care.clone();
        running.misses += 1;
        running.lead += 1;
        if let Some(Miss::Guard(Guard { purpose, location })) = miss {
            let failures = &mut self.history.failures;
            failures.entry(location).or_insert((purpose, 0)).1 += 1;
        }
        if miss.is_some_and(|miss| care.provide_for(miss)) {
            running.careless_misses += 1;
            // A rare case that comes in one call of fifty costs more on the tape than in the program.
            if running.careless_misses >= 3.max(running.calls / 50) {
                (self.care, self.state) = (care, State::Tape(Reason::PathsChange, 0));
            }
        } else if miss.is_none()
            || running.lead >= PATIENCE << (self.history.compilations - 1).min(40)
        {
            self.poor_programs = if 2 * running.misses > running.calls {
                self.poor_programs + 1
            } else {
                0
            };
            let until = if self.poor_programs < MOST_POOR_PROGRAMS {
                0
            } else {
                u64::MAX
            };
            self.state = State::Tape(Reason::PathsChange, until);
        }
        match self.state {
            State::Tape(_, 0) => self.compile(request),
            _ => Ok(()),
        }
    }
}
