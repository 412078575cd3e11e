//! The tape's part in a [trace]: which element of it each tracked value is. Without the feature `trace` none of this is
//! compiled in.
//!
//! Several scalars can share a slot, so a traced one has a label in place of its id. Arrays are known by their ids.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use chainrules_arrays::reshape;
use chainrules_core::engine::trace::{self, Address, Cause, Graph, Seq, Stop};
use chainrules_core::{Argument, Error};
use ndarray::Array1;

use crate::tape::NOWHERE;
use crate::tape::active::{self, Id};
use crate::{Var, watch};

pub(crate) const IS_BUILT: bool = cfg!(feature = "trace");

#[derive(Default)]
struct Labels {
    /// The id of the tape's slot for constants.
    nowhere: Option<Id>,
    /// The id on the tape and the address in the trace of each label from the first on.
    scalars: Vec<(Id, Address)>,
    /// The elements of each value that is not a scalar, and the first of their labels once one has been read.
    wholes: HashMap<Id, (Seq, Option<Id>)>,
}

thread_local! {
    static LABELS: RefCell<Labels> = RefCell::default();
    /// The number of the labels of earlier traces, so that none is used twice.
    static FIRST: Cell<u64> = const { Cell::new(0) };
    static IS_TAKEN: Cell<bool> = const { Cell::new(false) };
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_on() -> bool {
    IS_BUILT && trace::is_on()
}

/// Whether something on this thread follows each operation, so that a program must not stand in for the tape.
#[inline]
pub fn must_use_tape() -> bool {
    watch::is_on() || trace::is_observed() || IS_TAKEN.get()
}

fn look_up(label: Id) -> Option<(Id, Address)> {
    let position = label.label_number()?.checked_sub(FIRST.get())?;
    LABELS.with_borrow(|labels| labels.scalars.get(position as usize).copied())
}

/// The id that `id` has on the tape. A label that has outlived its trace stays as it is, and is on no tape.
#[cold]
pub(crate) fn unlabelled(id: Id) -> Id {
    look_up(id).map_or(id, |(id, _)| id)
}

/// The id of the slot to which the cotangent of a labelled scalar goes.
#[cold]
pub(crate) fn slot_of(label: Id) -> Option<Id> {
    match look_up(label)?.0 {
        Id::CONSTANT => LABELS.with_borrow(|labels| labels.nowhere),
        id => Some(id),
    }
}

/// A new label for the scalar with this id.
pub(crate) fn label(id: Id, address: Address) -> Id {
    let id = unlabelled(id);
    LABELS.with_borrow_mut(|labels| {
        labels.scalars.push((id, address));
        Id::label(FIRST.get() + labels.scalars.len() as u64 - 1)
    })
}

/// The address of the scalar with this id and value. One that is tracked and has no label stops the trace.
#[track_caller]
pub(crate) fn address(id: Id, value: f64) -> Address {
    if let Some((_, address)) = look_up(id) {
        return address;
    }
    if id != Id::CONSTANT {
        trace::stop(Cause::Nesting);
    }
    Seq::from(value).at(0)
}

pub(crate) fn label_whole(id: Id, elements: Seq) {
    LABELS.with_borrow_mut(|labels| labels.wholes.insert(id, (elements, None)));
}

/// The elements of a tracked value that is not a scalar. If the trace does not know it, that stops.
#[track_caller]
pub(crate) fn elements(id: Id) -> Option<Seq> {
    let known = LABELS.with_borrow(|labels| labels.wholes.get(&id).copied());
    if known.is_none() {
        trace::stop(Cause::Nesting);
    }
    Some(known?.0)
}

/// The label of the first scalar of `whole`, which has the id `first`. Those of the others follow it.
#[cold]
#[track_caller]
pub(crate) fn label_elements(whole: Id, first: Id) -> Id {
    let Some(elements) = elements(whole) else {
        return first;
    };
    LABELS.with_borrow_mut(
        |Labels {
             scalars, wholes, ..
         }| {
            *wholes
                .entry(whole)
                .or_insert((elements, None))
                .1
                .get_or_insert_with(|| {
                    let label = Id::label(FIRST.get() + scalars.len() as u64);
                    scalars.extend(
                        (0..elements.len()).map(|i| (first.plus(i as u32), elements.at(i))),
                    );
                    label
                })
        },
    )
}

/// The operations of one call of a function, and the elements of its result.
#[allow(missing_docs, reason = "the names say it all")]
pub struct Trace {
    pub graph: Graph,
    pub result: Seq,
}

/// Traces a function inside a differentiation, which it must outlive. Check [`must_use_tape`] first.
pub struct Tracer {
    unrolls: bool,
    outcome: Cell<Option<Result<Trace, Stop>>>,
}

impl Tracer {
    /// Takes this thread's labels. See [`trace::start`] for `unrolls`.
    pub fn new(unrolls: bool) -> Self {
        IS_TAKEN.set(true);
        Self {
            unrolls,
            outcome: Cell::new(None),
        }
    }

    /// `f(x)`, where `x` is the input of the differentiation.
    ///
    /// # Errors
    /// That of `f`.
    pub fn run<Y: Argument<Scalar = Var<f64>>>(
        &self,
        f: &dyn Fn(Var<Array1<f64>>) -> Result<Y, Error>,
        x: Var<Array1<f64>>,
    ) -> Result<Y, Error> {
        // A short input is a list, which a trace has no use for.
        let x = reshape(x, x.len());
        LABELS.with_borrow_mut(|labels| {
            labels.nowhere = Some(active::tape_of::<f64>(&x.id()).id(NOWHERE))
        });
        label_whole(x.id(), trace::start(x.len(), self.unrolls));
        let y = f(x)?;
        let result = trace::is_on().then(|| Y::operand::<Var<f64>>(&y).elements());
        let trace = |graph| {
            Some(Trace {
                graph,
                result: result?,
            })
        };
        self.outcome.set(trace::finish().map(trace).transpose());
        Ok(y)
    }

    /// The trace, or why it was stopped. It is `None` if the function failed or panicked before either.
    pub fn finish(self) -> Option<Result<Trace, Stop>> {
        self.outcome
            .take()
            .or_else(|| trace::finish().err().map(Err))
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        _ = trace::finish();
        FIRST.set(FIRST.get() + LABELS.take().scalars.len() as u64);
        IS_TAKEN.set(false);
    }
}
