//! A trace: the operations of one call of a model, from which a compiler makes a program.
//!
//! The tape runs as usual meanwhile, and knows the [`Address`] of each tracked scalar. An operation that describes
//! itself adds to the thread's [`Graph`]. Any other, and any look at a tracked value, [stops](stop) the trace.

mod arguments;
mod graph;
mod operations;
mod replay;
mod seq;
mod template;

use std::cell::{Cell, RefCell};
use std::panic::Location;

pub use arguments::{Comparison, Described, Traced, labelled, values_if};
pub use graph::{Graph, LONG, MOST_ELEMENTS, MOST_OPERATIONS, Node, Op, Site};
pub use operations::*;
pub use replay::{
    Description, FlatPullback, Replay, Replayable, Replayed, ReplayedCall, Signature,
};
pub use seq::{Address, Seq};
pub use template::{Function, Operator, Step, Symbol, Template};

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    static IS_OBSERVED: Cell<bool> = const { Cell::new(false) };
    static HAS_UNROLLED: Cell<bool> = const { Cell::new(false) };
    static STOPPED: Cell<Option<Stop>> = const { Cell::new(None) };
    static GRAPH: RefCell<Graph> = RefCell::default();
}

/// Why a trace ended early, and at which line.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Stop {
    pub cause: Cause,
    pub location: &'static Location<'static>,
    /// Whether that is only the model's last operation before it, since the stop's own line is in a library.
    pub is_earlier: bool,
}

/// What a trace cannot follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A tracked value was read as a plain number.
    Peek,
    /// The rule or function of this name does not describe itself.
    Rule(&'static str),
    /// A check or a rule failed.
    Failure,
    /// A value of another differentiation was used.
    Nesting,
    /// A tracked value was rounded to `f32`.
    Precision,
    /// The graph has outgrown its limits.
    Budget,
}

/// Whether operations are being traced on this thread.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn is_on() -> bool {
    IS_ON.get()
}

/// Starts a trace, and returns the elements of its input. If it `unrolls`, the rules of small matrices describe their
/// scalar operations, and otherwise they are replayed.
#[track_caller]
pub fn start(inputs: usize, unrolls: bool) -> Seq {
    GRAPH.take();
    with_graph(|graph| graph.unrolls = unrolls);
    STOPPED.set(None);
    HAS_UNROLLED.set(false);
    IS_ON.set(true);
    begin(Location::caller());
    with_graph(|graph| graph.push(Op::Input, inputs, &[]))
}

/// Whether a rule of small matrices, which asks just before it would unroll, is to do so. See [`start`].
pub fn unrolls() -> bool {
    HAS_UNROLLED.set(with_graph(|graph| graph.unrolls));
    HAS_UNROLLED.get()
}

/// Whether a rule was unrolled in this thread's last trace.
pub fn has_unrolled() -> bool {
    HAS_UNROLLED.get()
}

/// Ends the trace.
///
/// # Errors
/// If it was stopped.
pub fn finish() -> Result<Graph, Stop> {
    IS_ON.set(false);
    let graph = GRAPH.take();
    let Some(stop) = STOPPED.take() else {
        return Ok(graph);
    };
    let mut earlier = graph.nodes.iter().rev().map(|node| node.site.location);
    match earlier.find(|location| !is_in_library(location)) {
        Some(location) if is_in_library(stop.location) => Err(Stop {
            location,
            is_earlier: true,
            ..stop
        }),
        _ => Err(stop),
    }
}

/// Whether `location` is in the source of one of this project's libraries.
pub fn is_in_library(location: &Location) -> bool {
    const LIBRARIES: [&str; 5] = [
        "autodiff-",
        "chainrules-",
        "distributions",
        "measure-base",
        "recursive-arrays",
    ];
    let folder = &file!()[..file!().rfind("chainrules-core").unwrap_or(0)];
    location.file().strip_prefix(folder).is_some_and(|rest| {
        LIBRARIES.iter().any(|name| rest.starts_with(name))
            && rest.split(['/', '\\']).nth(1) == Some("src")
    })
}

/// Gives up the trace, if one is on. The model runs on to its end.
#[cold]
#[track_caller]
pub fn stop(cause: Cause) {
    stop_at(cause, Location::caller());
}

fn stop_at(cause: Cause, location: &'static Location<'static>) {
    if IS_ON.replace(false) {
        STOPPED.set(Some(Stop {
            cause,
            location,
            is_earlier: false,
        }));
    }
}

/// Runs `f` unseen by the trace. The caller describes its outcome.
#[inline]
pub fn paused<R>(f: impl FnOnce() -> R) -> R {
    let _resume = scopeguard::guard(IS_ON.replace(false), |was| IS_ON.set(was));
    f()
}

/// The nodes that follow describe one operation, which was called at `location`.
pub fn begin(location: &'static Location<'static>) {
    with_graph(|graph| graph.site = Site { location, step: 0 });
}

/// Announces the description of a rule that is about to run, or stops the trace if there is none.
#[track_caller]
pub(crate) fn expect(rule: &'static str, description: Option<Description>) {
    if description.is_none() {
        stop(Cause::Rule(rule));
    }
    with_graph(|graph| graph.expected = description);
}

/// The announced rule has failed, and the model may go on without its result.
#[cold]
#[track_caller]
pub(crate) fn rule_failed() {
    if with_graph(|graph| graph.expected.take()).is_some() {
        stop(Cause::Failure);
    }
}

/// The elements of the result that an engine is recording, which has this shape. The trace stops if no rule announced it.
#[track_caller]
pub fn result(shape: crate::Shape, len: usize) -> Option<Seq> {
    let elements =
        with_graph(|graph| graph.expected.take()).map(|expected| expected.settle(shape, len));
    let elements = elements.filter(|elements| elements.len() == len);
    if elements.is_none() {
        stop(Cause::Rule("an operation"));
    }
    elements
}

fn with_graph<R>(f: impl FnOnce(&mut Graph) -> R) -> R {
    GRAPH.with_borrow_mut(f)
}

/// Whether someone collects what the model reports. A program reports nothing, so the tape must run then.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn is_observed() -> bool {
    IS_OBSERVED.get()
}

/// Sets [`is_observed`], and returns what it was.
pub fn set_observed(is_observed: bool) -> bool {
    IS_OBSERVED.replace(is_observed)
}
