//! Short vectors, which are lists of tracked scalars. Making one records no derivative.

use std::ops::Range;

use chainrules_core::Real;

use super::active::Id;
use super::{NOWHERE, Slot, Tape};

/// A tracked scalar.
#[derive(Clone, Copy)]
pub(crate) struct Member<W> {
    pub(crate) value: W,
    pub(crate) factor: W,
    pub(crate) id: Id,
}

/// Where a list is among the tape's members. Other values have a length of 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub(crate) start: usize,
    pub(crate) len: usize,
}

impl Span {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.start + self.len
    }
}

impl<W: Real> Tape<W> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn extend_members(&self, more: impl Iterator<Item = Member<W>>) -> Span {
        let mut members = self.members.borrow_mut();
        let start = members.len();
        members.extend(more);
        Span {
            start,
            len: members.len() - start,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn member(&self, position: usize) -> Member<W> {
        self.members.borrow()[position]
    }

    /// The slot of a new list, which `extra` more slots follow.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn push_list(&self, list: Span, extra: usize) -> Slot {
        self.push_slots(1 + extra, Slot::MAX, None, None, list)
    }

    /// The members of the value at `slot`, if that is a list.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn list_at(&self, slot: Slot) -> Option<Span> {
        self.with_block(slot, |block| (block.list.len > 0).then_some(block.list))
    }

    /// The earliest slot that a member depends on.
    ///
    /// # Panics
    /// If a member is from another tape.
    #[track_caller]
    pub(crate) fn first_source(&self, list: Span) -> Option<Slot> {
        let mut first = None;
        for member in &self.members.borrow()[list.range()] {
            if member.id != Id::CONSTANT {
                first = Some(self.slot(member.id).min(first.unwrap_or(Slot::MAX)));
            }
        }
        first
    }

    /// Passes the cotangent of a whole list to its members, which [`first_source`](Self::first_source) has checked.
    pub(crate) fn scatter<T: Real<Wide = W>>(&self, list: Span, cotangent: &[T]) {
        let mut adjoints = self.adjoints.borrow_mut();
        for (member, dy) in self.members.borrow()[list.range()].iter().zip(cotangent) {
            let slot = if member.id == Id::CONSTANT {
                NOWHERE
            } else {
                self.slot(member.id)
            };
            adjoints[slot as usize] += dy.widen().strong_mul(member.factor);
        }
    }
}
