//! Programs that outlive their closures, for a function that is made anew in each call of a model.

use std::sync::{Mutex, MutexGuard, PoisonError};

use autodiff_tape::engine::Trace;
use chainrules_core::engine::trace::Seq;

use crate::derive::Task;
use crate::expand::Care;
use crate::plan::Lines;
use crate::run::Machine;

const MOST_PROGRAMS: usize = 256;

/// All that a program is made from.
#[derive(PartialEq)]
pub(crate) struct Key(u64, Seq, Task, Care);

impl Key {
    /// There is none for a trace that keeps a rule, since its fingerprint does not cover that rule's fields.
    pub(crate) fn new(Trace { graph, result }: &Trace, task: Task, care: &Care) -> Option<Self> {
        graph
            .calls
            .is_empty()
            .then(|| Self(graph.fingerprint(), *result, task, care.clone()))
    }
}

#[derive(Clone)]
pub(crate) struct Built {
    pub(crate) machine: Machine,
    pub(crate) lines: Lines,
    pub(crate) care: Care,
}

/// The one that was used last comes first.
fn programs() -> MutexGuard<'static, Vec<(Key, Built)>> {
    static PROGRAMS: Mutex<Vec<(Key, Built)>> = Mutex::new(Vec::new());
    PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn recall(key: &Key) -> Option<Built> {
    let mut programs = programs();
    let place = programs.iter().position(|(known, _)| known == key)?;
    programs[..=place].rotate_right(1);
    Some(programs[0].1.clone())
}

pub(crate) fn remember(key: Key, built: &Built) {
    let mut programs = programs();
    programs.truncate(MOST_PROGRAMS - 1);
    programs.insert(0, (key, built.clone()));
}
