//! The tapes that are recording on this thread, and how a handle finds its own.

use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;
use std::rc::Rc;

use chainrules_core::Real;

use super::{NOWHERE, Node, Slot, Tape};
use crate::tracing;

/// Names a slot of one tape for the life of the thread.
///
/// The highest bit marks a [label](crate::tracing), and the next ones are the tape's nesting depth. The others count
/// the slots of all tapes that have been at that depth, so no id is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id(u64);

const DEPTHS: usize = 64;
const COUNT_BITS: u32 = u64::BITS - 1 - DEPTHS.ilog2();
const LABEL: u64 = 1 << (u64::BITS - 1);

impl Id {
    /// Depth 0 has no tape.
    pub(crate) const CONSTANT: Self = Self(0);

    /// No id is within a tape's length after this one.
    const UNUSED: Self = Self(1);

    pub(crate) fn label(number: u64) -> Self {
        Self(LABEL | number)
    }

    pub(crate) fn label_number(self) -> Option<u64> {
        self.0.checked_sub(LABEL)
    }

    /// Whether one of `ids` is a label, by a single test.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn any_label<const N: usize>(ids: [Self; N]) -> bool {
        let mut all = 0;
        chainrules_core::__unrolled!(i < N => { all |= ids[i].0; });
        tracing::IS_BUILT && all >= LABEL
    }

    #[inline]
    pub(crate) fn plus(self, slot: Slot) -> Self {
        Self(self.0 + u64::from(slot))
    }

    /// The slot, if this id is from the tape that starts at `origin`.
    #[inline]
    pub(super) fn since(self, origin: Self) -> Option<Slot> {
        Slot::try_from(self.0.wrapping_sub(origin.0)).ok()
    }

    #[inline]
    fn depth(self) -> usize {
        (self.0 >> COUNT_BITS) as usize
    }
}

struct Entry {
    /// The first id of the tape that is recording here, and above every id if there is none.
    origin: Cell<u64>,
    tape: Cell<*const ()>,
    scalar: Cell<Option<TypeId>>,
    ids_used: Cell<u64>,
}

thread_local! {
    // These three have no destructor, so reaching them is a single instruction.
    static ENTRIES: [Entry; DEPTHS] = const {
        [const { Entry { origin: Cell::new(u64::MAX), tape: Cell::new(ptr::null()), scalar: Cell::new(None), ids_used: Cell::new(0) } }; DEPTHS]
    };
    /// The origin and the address of the tape at that depth. To find it by an id would make each node wait for the last.
    static INNERMOST: Cell<(Id, *const ())> = const { Cell::new((Id::UNUSED, ptr::null())) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// The tape that made `id`, if it is still recording.
fn find(id: Id) -> Option<*const ()> {
    let id = if Id::any_label([id]) {
        tracing::slot_of(id)?
    } else {
        id
    };
    let (origin, tape) = ENTRIES.with(|entries| {
        (
            entries[id.depth()].origin.get(),
            entries[id.depth()].tape.get(),
        )
    });
    (id.0 >= origin).then_some(tape)
}

/// The tape that made `id`, which is from a handle whose scalar widens to `W`.
///
/// # Panics
/// If that tape has ended.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn tape_of<W: Real>(&id: &Id) -> Borrowed<'_, W> {
    #[cold]
    #[track_caller]
    fn enclosing(id: Id) -> *const () {
        match find(id) {
            Some(tape) => tape,
            None => foreign(id),
        }
    }
    let (origin, innermost) = INNERMOST.get();
    Borrowed(
        if id.since(origin).is_some() {
            innermost
        } else {
            enclosing(id)
        }
        .cast(),
        PhantomData,
    )
}

/// The innermost tape, its origin and the slots of two ids, if it made both. They are as in [`tape_of`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn innermost_of<W: Real>([a, b]: &[Id; 2]) -> Option<(Borrowed<'_, W>, Id, [Slot; 2])> {
    let (origin, tape) = INNERMOST.get();
    let [a, b] = [a.0.wrapping_sub(origin.0), b.0.wrapping_sub(origin.0)];
    Slot::try_from(a | b).ok()?;
    Some((
        Borrowed(tape.cast(), PhantomData),
        origin,
        [a as Slot, b as Slot],
    ))
}

pub(crate) fn is_recording(id: Id) -> bool {
    find(id).is_some()
}

/// The innermost recording tape for `W`.
#[inline(never)]
pub(crate) fn innermost<W: Real>() -> Option<Rc<Tape<W>>> {
    ENTRIES.with(|entries| {
        let entry = entries[1..=DEPTH.get()]
            .iter()
            .rev()
            .find(|entry| entry.scalar.get() == Some(TypeId::of::<W>()))?;
        Some(Borrowed(entry.tape.get().cast(), PhantomData).share())
    })
}

/// A recording tape, borrowed for as long as the id that led to it. An operation holds it only during its own call, which a
/// [`Recording`] further up the stack encloses.
#[derive(Clone, Copy)]
pub(crate) struct Borrowed<'a, W: Real>(*const Tape<W>, PhantomData<&'a Tape<W>>);

#[allow(unsafe_code)]
impl<W: Real> Deref for Borrowed<'_, W> {
    type Target = Tape<W>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &Tape<W> {
        // SAFETY: The pointer was in an entry, so a `Recording` further up this thread's stack owns the
        // tape. Its type is `Tape<W>`: `innermost` compares the type, and an id at or above the entry's
        // origin can only have been made by this tape, which makes ids only for handles of its own
        // scalar. Handles cannot cross threads.
        unsafe { &*self.0 }
    }
}

#[allow(unsafe_code)]
impl<W: Real> Borrowed<'_, W> {
    /// A reference that may be kept.
    fn share(&self) -> Rc<Tape<W>> {
        // SAFETY: The pointer is from `Rc::as_ptr`, and that `Rc` is alive as `deref` explains.
        unsafe {
            Rc::increment_strong_count(self.0);
            Rc::from_raw(self.0)
        }
    }
}

#[cold]
#[track_caller]
pub(crate) fn foreign(id: Id) -> ! {
    if is_recording(id) {
        panic!(
            "this `Var` belongs to another tape, that of an enclosing differentiation: differentiate the inner \
             function at a tracked point, and lift the outer value with `Var::constant`; or, in a checkpointed step, \
             pass it as a parameter"
        );
    }
    panic!(
        "this `Var` belongs to a tape that has ended: a tracked value cannot outlive the closure that was given it"
    );
}

/// How many tapes are recording on this thread.
#[inline]
pub(crate) fn depth() -> usize {
    DEPTH.get()
}

/// Keeps a tape in its entry until the closure returns or panics.
pub(crate) struct Recording<'a, W: Real> {
    tape: &'a Tape<W>,
    enclosing: (Id, *const ()),
}

impl<'a, W: Real> Recording<'a, W> {
    #[inline(never)]
    #[track_caller]
    pub(super) fn start(tape: &'a Rc<Tape<W>>) -> Self {
        let depth = DEPTH.get() + 1;
        assert!(
            depth < DEPTHS,
            "differentiations can be nested {} deep",
            DEPTHS - 1
        );
        ENTRIES.with(|entries| {
            let entry = &entries[depth];
            // At a nanosecond per slot this lasts for years.
            assert!(
                entry.ids_used.get() < 1 << (COUNT_BITS - 1),
                "this thread has used up its tape ids"
            );
            let origin = (depth as u64) << COUNT_BITS | entry.ids_used.get();
            tape.origin.set(Id(origin));
            tape.push(Node {
                inputs: [NOWHERE; 2],
                partials: [W::zero(); 2],
            });
            entry.origin.set(origin);
            entry.tape.set(Rc::as_ptr(tape).cast());
            entry.scalar.set(Some(TypeId::of::<W>()));
        });
        DEPTH.set(depth);
        let enclosing = INNERMOST.replace((tape.origin.get(), Rc::as_ptr(tape).cast()));
        Self { tape, enclosing }
    }
}

impl<W: Real> Drop for Recording<'_, W> {
    #[inline(never)]
    fn drop(&mut self) {
        INNERMOST.set(self.enclosing);
        let depth = DEPTH.replace(DEPTH.get() - 1);
        ENTRIES.with(|entries| {
            let entry = &entries[depth];
            entry.origin.set(u64::MAX);
            entry
                .ids_used
                .set(entry.ids_used.get() + u64::from(self.tape.next_slot()));
        });
    }
}
