//! The record of one differentiation, and the sweep over it.
//!
//! Everything on a tape has a slot. Most slots are scalar [`Node`]s. The others belong to [`Block`]s,
//! which are rules with their pullbacks.

pub(crate) mod active;
mod arena;
pub(crate) mod compound;
pub(crate) mod list;
pub(crate) mod segment;
pub(crate) mod spare;

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use chainrules_core::engine::Failure;
use chainrules_core::{NotImplemented, Real};

use crate::tracing;
use active::Id;
use arena::Arena;
use compound::AnyCompound;
use list::{Member, Span};

/// A position on one tape.
pub(crate) type Slot = u32;

/// Stands for the constants among a block's inputs. What is added to it is never read.
pub(crate) const NOWHERE: Slot = 0;

/// A scalar that depends on two others, of which the later comes second.
#[derive(Clone, Copy)]
pub(crate) struct Node<W> {
    pub(crate) inputs: [Slot; 2],
    pub(crate) partials: [W; 2],
}

impl<W: Copy> Node<W> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new([a, b]: [Slot; 2], [da, db]: [W; 2]) -> Self {
        let (inputs, partials) = if a < b {
            ([a, b], [da, db])
        } else {
            ([b, a], [db, da])
        };
        Self { inputs, partials }
    }
}

/// A run of slots whose cotangents one pullback passes on.
struct Block {
    slots: Range<Slot>,
    /// The earliest slot that the pullback adds to.
    first_input: Slot,
    /// A list gets its own when a rule needs it whole.
    value: OnceCell<Rc<dyn AnyCompound>>,
    list: Span,
    /// Its position in the arena, or `None` for an input, a constant or a list.
    pullback: Option<usize>,
}

/// The tape for scalars that widen to `W`, so `f32` and `f64` share one.
pub struct Tape<W: Real> {
    /// The id of slot 0.
    origin: Cell<Id>,
    nodes: RefCell<Vec<Node<W>>>,
    blocks: RefCell<Vec<Block>>,
    members: RefCell<Vec<Member<W>>>,
    /// The values whose elements or members have slots, with the first of those.
    indexed: RefCell<Vec<(Slot, Rc<dyn AnyCompound>)>>,
    pullbacks: Arena<Self>,
    /// The cotangent of each scalar slot. A sweep zeroes those that it has passed on.
    adjoints: RefCell<Vec<W>>,
    /// Set during a sweep, and still set after one that panicked.
    sweeping: Cell<bool>,
    pub(crate) failure: Failure,
}

/// The extent of a tape at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    slot: Slot,
    block: usize,
}

impl<W: Real> Tape<W> {
    #[inline(never)]
    fn new() -> Self {
        Self {
            origin: Cell::new(Id::CONSTANT),
            nodes: RefCell::default(),
            blocks: RefCell::default(),
            members: RefCell::default(),
            indexed: RefCell::default(),
            pullbacks: Arena::new(),
            adjoints: RefCell::default(),
            sweeping: Cell::new(false),
            failure: Failure::default(),
        }
    }

    #[inline]
    pub(crate) fn id(&self, slot: Slot) -> Id {
        self.origin.get().plus(slot)
    }

    #[inline]
    pub(crate) fn try_slot(&self, id: Id) -> Option<Slot> {
        match id.since(self.origin.get()) {
            None if tracing::IS_BUILT => tracing::slot_of(id)?.since(self.origin.get()),
            slot => slot,
        }
    }

    /// # Panics
    /// If `id` is from another tape.
    #[inline]
    #[track_caller]
    pub(crate) fn slot(&self, id: Id) -> Slot {
        match self.try_slot(id) {
            Some(slot) => slot,
            None => active::foreign(id),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn push(&self, node: Node<W>) -> Slot {
        let mut nodes = self.nodes.borrow_mut();
        let slot = nodes.len();
        if slot == nodes.capacity() {
            grow(&mut nodes, 1);
        }
        nodes.push(node);
        slot as Slot
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn push_if_room(&self, node: Node<W>) -> Option<Slot> {
        let mut nodes = self.nodes.try_borrow_mut().ok()?;
        let slot = nodes.len();
        if slot == nodes.capacity() {
            return None;
        }
        nodes.push(node);
        Some(slot as Slot)
    }

    /// The slot that the next node or block gets.
    #[inline]
    pub(crate) fn next_slot(&self) -> Slot {
        self.nodes.borrow().len() as Slot
    }

    /// Adds a slot for an input or a constant.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn push_leaf(&self, value: Option<Rc<dyn AnyCompound>>) -> Slot {
        self.push_slots(1, Slot::MAX, value, None, Span::default())
    }

    /// Adds a block of `len` slots, and returns the first.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn push_block(
        &self,
        len: usize,
        first_input: Slot,
        value: Option<Rc<dyn AnyCompound>>,
        pullback: impl Fn(&Self) + 'static,
    ) -> Slot {
        let pullback = Some(self.pullbacks.push(pullback));
        self.push_slots(len, first_input, value, pullback, Span::default())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn push_slots(
        &self,
        len: usize,
        first_input: Slot,
        value: Option<Rc<dyn AnyCompound>>,
        pullback: Option<usize>,
        list: Span,
    ) -> Slot {
        let (mut nodes, mut blocks) = (self.nodes.borrow_mut(), self.blocks.borrow_mut());
        let start = nodes.len();
        if nodes.capacity() - start < len {
            grow(&mut nodes, len);
        }
        // The sweep skips these nodes, so they are free to say where their block is.
        let filler = Node {
            inputs: [blocks.len() as Slot, NOWHERE],
            partials: [W::zero(); 2],
        };
        match len {
            1 => nodes.push(filler),
            _ => nodes.extend((0..len).map(|_| filler)),
        }
        blocks.push(Block {
            slots: start as Slot..nodes.len() as Slot,
            first_input,
            value: value.map_or_else(OnceCell::new, OnceCell::from),
            list,
            pullback,
        });
        start as Slot
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_block<R>(&self, slot: Slot, f: impl FnOnce(&Block) -> R) -> R {
        let block = self.nodes.borrow()[slot as usize].inputs[0];
        f(&self.blocks.borrow()[block as usize])
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark {
            slot: self.next_slot(),
            block: self.blocks.borrow().len(),
        }
    }

    #[inline]
    pub(crate) fn add_adjoint(&self, slot: Slot, cotangent: W) {
        self.adjoints.borrow_mut()[slot as usize] += cotangent;
    }

    #[inline]
    pub(crate) fn take_adjoint(&self, slot: Slot) -> W {
        std::mem::take(&mut self.adjoints.borrow_mut()[slot as usize])
    }

    #[inline]
    pub(crate) fn with_adjoints<R>(&self, f: impl FnOnce(&mut [W]) -> R) -> R {
        f(&mut self.adjoints.borrow_mut())
    }

    /// Lets `seed` give the result its cotangent, and passes that back to the inputs.
    pub(crate) fn sweep_all(&self, seed: impl FnOnce()) -> Result<(), NotImplemented> {
        self.forget_cotangents();
        let start = Mark {
            slot: NOWHERE + 1,
            block: 0,
        };
        self.sweep_as_outermost(start..self.mark(), seed);
        self.failure.get().map_or(Ok(()), Err)
    }

    /// Clears what the last sweep left behind, which is more if that failed.
    #[inline(never)]
    fn forget_cotangents(&self) {
        if self.sweeping.get() || self.failure.get().is_some() {
            self.blocks
                .borrow()
                .iter()
                .filter_map(|block| block.value.get())
                .for_each(|value| _ = value.forget_cotangent());
        }
        self.adjoints.borrow_mut().clear();
        self.failure.set(None);
    }

    fn sweep_as_outermost(&self, range: Range<Mark>, seed: impl FnOnce()) {
        self.adjoints
            .borrow_mut()
            .resize(self.next_slot() as usize, W::zero());
        self.sweeping.set(true);
        seed();
        self.sweep(range);
        self.sweeping.set(false);
    }

    #[inline(never)]
    fn sweep(&self, Range { start, end }: Range<Mark>) {
        let mut unswept = end.slot;
        for block in self.blocks.borrow()[start.block..end.block].iter().rev() {
            self.sweep_nodes(block.slots.end..unswept);
            unswept = block.slots.start;
            if let Some(pullback) = block.pullback {
                self.pullbacks.call(pullback, self);
            }
        }
        self.sweep_nodes(start.slot..unswept);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sweep_nodes(&self, slots: Range<Slot>) {
        if !slots.is_empty() {
            self.sweep_some_nodes(slots);
        }
    }

    #[inline(never)]
    fn sweep_some_nodes(&self, slots: Range<Slot>) {
        let (start, end) = (slots.start as usize, slots.end as usize);
        let (nodes, mut adjoints) = (self.nodes.borrow(), self.adjoints.borrow_mut());
        let (nodes, adjoints) = (&nodes[..end], &mut adjoints[..end]);
        // A node's input is often the node before it, and that term need not wait for memory.
        let mut carried = W::zero();
        for slot in (start..end).rev() {
            let Node { inputs, partials } = nodes[slot];
            let cotangent = std::mem::take(&mut adjoints[slot]) + carried;
            adjoints[inputs[0] as usize] += cotangent.strong_mul(partials[0]);
            carried = cotangent.strong_mul(partials[1]);
            if inputs[1] as usize != slot - 1 {
                adjoints[inputs[1] as usize] += std::mem::take(&mut carried);
            }
        }
        adjoints[start - 1] += carried;
    }

    /// Empties the tape for its next use, and keeps its memory unless far less of it was used. Returns about how
    /// many bytes that is.
    #[inline(never)]
    fn clear(&self) -> usize {
        fn clear<T>(list: &RefCell<Vec<T>>, used: usize) -> usize {
            let mut list = list.borrow_mut();
            list.clear();
            if list.capacity() > (1 << 16).max(8 * used) {
                list.shrink_to(used);
            }
            list.capacity() * size_of::<T>()
        }
        let Mark { slot, block } = self.mark();
        self.origin.set(Id::CONSTANT);
        self.sweeping.set(false);
        self.failure.set(None);
        self.pullbacks.clear();
        let members = self.members.borrow().len();
        clear(&self.members, members)
            + clear(&self.indexed, block)
            + clear(&self.blocks, block)
            + clear(&self.nodes, slot as usize)
            + clear(&self.adjoints, slot as usize)
    }
}

/// Capacity never exceeds the number of slots, so the limit is checked only here.
#[cold]
#[inline(never)]
#[track_caller]
fn grow<W>(nodes: &mut Vec<Node<W>>, more: usize) {
    const LIMIT: usize = Slot::MAX as usize;
    let needed = nodes.len().saturating_add(more);
    assert!(
        needed <= LIMIT,
        "the tape is full: one gradient can record {LIMIT} scalar operations"
    );
    nodes.reserve_exact(needed.max(nodes.len().saturating_mul(2)).clamp(64, LIMIT) - nodes.len());
}

#[test]
#[should_panic(expected = "one gradient can record 4294967295 scalar operations")]
fn a_slot_past_the_last_is_refused() {
    let tape = Tape::<f64>::new();
    tape.push_leaf(None);
    tape.push_block(Slot::MAX as usize, NOWHERE, None, |_| ());
}
