//! A stretch of the caller's tape with a sweep of its own, for a rule that calls back into
//! differentiation. Since it is on that tape, the closure can use the caller's tracked values.

use std::cell::Cell;
use std::ops::Range;
use std::rc::{Rc, Weak};

use chainrules_core::{Error, Real};

use super::active::Id;
use super::{Mark, Slot, Tape};

thread_local! {
    static CAPTURING: Cell<u64> = const { Cell::new(0) };
}

/// Changes whenever a segment that captures is recorded, so the rule around it must be recorded too.
#[inline]
pub(crate) fn captures_so_far() -> u64 {
    CAPTURING.get()
}

pub(crate) struct Segment<W: Real> {
    /// The tape's own blocks hold this, so it must not keep the tape alive.
    tape: Weak<Tape<W>>,
    origin: Id,
    argument: Mark,
    range: Range<Mark>,
    captures: bool,
}

impl<W: Real> Segment<W> {
    /// What was recorded since `start`. The argument begins at `argument`, and the result, if it is
    /// tracked, is at `result`.
    pub(crate) fn close(
        tape: &Rc<Tape<W>>,
        argument: Mark,
        start: Mark,
        result: Option<Slot>,
    ) -> Self {
        let end = tape.mark();
        // A captured array lives on, but the slots that its elements and members got in here do not.
        while let Some((_, value)) = tape
            .indexed
            .borrow_mut()
            .pop_if(|(first, _)| *first >= argument.slot)
        {
            value.forget_reads();
        }
        let (nodes, blocks) = (tape.nodes.borrow(), tape.blocks.borrow());
        let first_input_of = |slots: Range<Slot>| {
            nodes[slots.start as usize..slots.end as usize]
                .iter()
                .flat_map(|node| node.inputs)
                .min()
        };
        let (mut first_input, mut next) = (result.unwrap_or(Slot::MAX), start.slot);
        for block in &blocks[start.block..] {
            first_input = first_input_of(next..block.slots.start)
                .unwrap_or(Slot::MAX)
                .min(block.first_input)
                .min(first_input);
            next = block.slots.end;
        }
        let captures = first_input_of(next..end.slot)
            .unwrap_or(Slot::MAX)
            .min(first_input)
            < argument.slot;
        CAPTURING.set(CAPTURING.get() + u64::from(captures));
        Self {
            tape: Rc::downgrade(tape),
            origin: tape.origin.get(),
            argument,
            range: start..end,
            captures,
        }
    }

    /// Sweeps from what `seed` adds, and returns what `collect` then finds.
    pub(crate) fn sweep<R>(
        &self,
        seed: impl FnOnce(&Tape<W>),
        collect: impl FnOnce(&Tape<W>) -> R,
    ) -> Result<R, Error> {
        let tape = self
            .tape
            .upgrade()
            .filter(|tape| tape.origin.get() == self.origin);
        let tape = tape.ok_or_else(|| {
            Error::other("the pullback from `rrule_via_ad` has outlived its tape")
        })?;
        if tape.sweeping.get() {
            tape.refuse_escapes(self.argument..self.range.end);
            seed(&tape);
            tape.sweep(self.range.clone());
            return Ok(collect(&tape));
        }
        if self.captures {
            return Err(Error::other(
                "a closure that captures tracked values can be differentiated only from inside a rule's pullback",
            ));
        }
        tape.sweep_as_outermost(self.range.clone(), || seed(&tape));
        let collected = collect(&tape);
        tape.failure
            .take()
            .map_or(Ok(collected), |missing| Err(missing.into()))
    }
}

impl<W: Real> Tape<W> {
    /// A segment's values get cotangents from its own sweep alone, and that leaves none behind.
    pub(crate) fn refuse_escapes(&self, Range { start, end }: Range<Mark>) {
        let (adjoints, blocks) = (self.adjoints.borrow(), self.blocks.borrow());
        let scalars = &adjoints[start.slot as usize..end.slot as usize];
        let mut compounds = blocks[start.block..end.block]
            .iter()
            .flat_map(|block| block.value.get());
        assert!(
            scalars.iter().all(|adjoint| adjoint.is_hard_zero())
                && !compounds.any(|value| value.forget_cotangent()),
            "a `Var` was used outside the closure that `rrule_via_ad` gave it to"
        );
    }
}
