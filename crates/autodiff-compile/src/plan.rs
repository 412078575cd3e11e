//! What a compiled model does, in words.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;

use chainrules_core::engine::trace::{Cause, MOST_ELEMENTS, MOST_OPERATIONS, Stop, is_in_library};

use crate::flow::Purpose;

/// The most operations of a trace that can be left over when its loops are in lanes.
pub(crate) const MOST_SEQUENTIAL: usize = 1 << 18;

/// The most instructions that those can come to, with their derivatives.
pub(crate) const MOST_INSTRUCTIONS: usize = 4 * MOST_SEQUENTIAL;

type Line = (&'static str, u32);

/// Why a model is on the tape.
#[derive(Clone, Debug)]
pub(crate) enum Reason {
    NotCalled,
    /// The calls so far gave errors, or numbers that are not finite.
    NoGoodPoint,
    Stopped(Stop),
    TooSequential,
    NoCode(String),
    PathsChange,
    Impure,
    Disagrees,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotCalled => write!(
                f,
                "it is compiled in its first call, which has not come yet"
            ),
            Self::NoGoodPoint => write!(
                f,
                "the calls that were traced gave an error, or a number that is not finite"
            ),
            Self::TooSequential => {
                write!(
                    f,
                    "it is past the budget of {MOST_SEQUENTIAL} operations that must run one after another"
                )
            }
            Self::NoCode(why) => write!(f, "no native code can be generated here: {why}"),
            Self::PathsChange => write!(f, "it keeps taking other branches"),
            Self::Impure => write!(
                f,
                "it is not a pure function of its argument: at the same point it did something else"
            ),
            Self::Disagrees => write!(
                f,
                "its program disagreed with the tape, which can come from amplified rounding errors"
            ),
            Self::Stopped(stop) => {
                let place = if stop.is_earlier { "after" } else { "at" };
                write!(f, "{place} {}, ", stop.location)?;
                match stop.cause {
                    Cause::Peek => write!(f, "a tracked value is read as a plain number"),
                    Cause::Rule(name) => write!(f, "`{}` cannot be compiled", short_name(name)),
                    Cause::Failure => write!(f, "a check or a rule fails, and the model goes on"),
                    Cause::Nesting => write!(f, "another differentiation takes part"),
                    Cause::Precision => write!(f, "a tracked value is rounded to `f32`"),
                    Cause::Budget => {
                        write!(
                            f,
                            "the trace is past its budget of {MOST_OPERATIONS} operations and {MOST_ELEMENTS} elements"
                        )
                    }
                }
            }
        }
    }
}

/// The name of a type without its path and its parameters.
fn short_name(name: &str) -> &str {
    let name = name.split('<').next().unwrap_or(name);
    name.rsplit(':').next().unwrap_or(name)
}

/// How the operations of one source line run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Work {
    pub(crate) in_lanes: usize,
    pub(crate) native: usize,
    replayed: BTreeMap<&'static str, usize>,
}

impl Work {
    pub(crate) fn replay(&mut self, rule: &'static str) {
        *self.replayed.entry(short_name(rule)).or_default() += 1;
    }
}

/// The work of each line of a model.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines {
    work: Vec<(Line, Work)>,
    /// Where in `work` the operations at each location count, or `None` for one in a library.
    positions: rustc_hash::FxHashMap<usize, Option<usize>>,
    current: usize,
}

impl Lines {
    /// The work at `location`. What a library does inside counts towards the model's line before it.
    pub(crate) fn at(&mut self, location: &'static Location<'static>) -> &mut Work {
        let line = (location.file(), location.line());
        let address = std::ptr::from_ref(location).addr();
        let position = *self.positions.entry(address).or_insert_with(|| {
            (self.work.is_empty() || !is_in_library(location)).then(|| {
                let known = self.work.iter().position(|known| known.0 == line);
                known.unwrap_or_else(|| {
                    self.work.push((line, Work::default()));
                    self.work.len() - 1
                })
            })
        });
        self.current = position.unwrap_or(self.current);
        &mut self.work[self.current].1
    }
}

/// What has become of a function's calls.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub(crate) calls: u64,
    pub(crate) by_program: u64,
    pub(crate) compilations: u32,
    pub(crate) disagreements: u32,
    /// How often the guards at each place have failed.
    pub(crate) failures: BTreeMap<&'static Location<'static>, (Purpose, u64)>,
}

/// A report on a compiled function. Print it.
///
/// It says for each source line how many operations run in SIMD lanes and how many as native scalar code, and which rules
/// are called as they are. Or it says what keeps the function on the tape. The wording may change.
#[derive(Clone, Debug)]
pub struct Plan(pub(crate) Vec<Part>);

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) name: &'static str,
    pub(crate) state: Result<Lines, Reason>,
    pub(crate) history: History,
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|part| part.fmt(f))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        /// A guard that has failed this often is worth a change of the model.
        const OFTEN: u64 = 8;
        let History {
            calls,
            by_program,
            compilations,
            disagreements,
            failures,
        } = &self.history;
        match &self.state {
            Err(reason) => writeln!(f, "{} runs on the tape: {reason}", self.name)?,
            Ok(lines) => {
                writeln!(f, "{} is compiled", self.name)?;
                let mut lines = Vec::from_iter(&lines.work);
                lines.sort_unstable_by_key(|line| line.0);
                for ((file, line), work) in lines {
                    let mut parts = Vec::new();
                    for (count, how) in [(work.in_lanes, "in lanes"), (work.native, "native")] {
                        parts.extend((count > 0).then(|| format!("{count} {how}")));
                    }
                    for (rule, count) in &work.replayed {
                        parts.push(format!("{count} by the rule `{rule}`"));
                    }
                    if !parts.is_empty() {
                        writeln!(f, "  {file}:{line}: {}", parts.join(", "))?;
                    }
                }
            }
        }
        writeln!(
            f,
            "  calls: {calls}, answered by a program: {by_program}, compilations: {compilations}"
        )?;
        for (location, &(purpose, count)) in failures {
            write!(
                f,
                "  calls sent to the tape by the guard at {location}: {count}"
            )?;
            if purpose == Purpose::Branch && count >= OFTEN {
                write!(
                    f,
                    "; `if_else(is_less(a, b), x, y)` chooses without a branch"
                )?;
            }
            writeln!(f)?;
        }
        if *disagreements > 0 {
            writeln!(
                f,
                "  calls in which the program disagreed with the tape: {disagreements}"
            )?;
        }
        Ok(())
    }
}
