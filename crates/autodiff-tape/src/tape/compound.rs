//! Arrays, structs and other values that are one entry of the tape, and their scalar elements.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use chainrules_core::engine::pool::{Buffer, Pooled};
use chainrules_core::engine::{Level, Share, borrow, retype};
use chainrules_core::{Differentiable, Form, Real, Vector, tangent};

use super::list::Span;
use super::{NOWHERE, Slot, Tape};

/// A value that is not a scalar, with the cotangent that it has gathered.
pub(crate) struct Compound<K: Form, T: Real> {
    pub(crate) value: Pooled<K, T>,
    pub(crate) tracked: bool,
    cotangent: Cell<Option<K::Of<T>>>,
    /// The first of a run of slots with one per scalar, once an element has been read.
    elements: Cell<Slot>,
    /// For the whole of a list: its members, which get every cotangent at once, and the earliest of their slots.
    pub(crate) list: Option<(Span, Slot)>,
}

pub(crate) trait AnyCompound: Any {
    /// Whether there was one.
    fn forget_cotangent(&self) -> bool;

    /// Makes the next read of an element record its slots anew.
    fn forget_elements(&self);
}

impl<K: Form, T: Real> AnyCompound for Compound<K, T> {
    fn forget_cotangent(&self) -> bool {
        self.cotangent.take().is_some()
    }

    fn forget_elements(&self) {
        self.elements.set(NOWHERE);
    }
}

impl<K: Form, T: Real> Share<K, T> for Compound<K, T> {
    fn value(&self) -> &K::Ref<T> {
        borrow::<K, T>(&self.value)
    }
}

impl<K: Form, T: Real> Compound<K, T> {
    /// Puts an input or a constant on the tape.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn leaf(tape: &Tape<T::Wide>, value: K::Of<T>, tracked: bool) -> (Slot, Rc<Self>) {
        let compound = Self::new(value, tracked, None);
        (tape.push_leaf(Some(compound.clone())), compound)
    }

    /// Puts a result on the tape. `pullback` runs only if the result gets a cotangent.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn record(
        tape: &Tape<T::Wide>,
        value: K::Of<T>,
        first_input: Slot,
        pullback: impl Fn(&K::Of<T>, &Tape<T::Wide>) + 'static,
    ) -> (Slot, Rc<Self>) {
        let compound = Self::new(value, true, None);
        let result = compound.clone();
        let pullback = move |tape: &Tape<T::Wide>| {
            if let Some(cotangent) = result.take_cotangent() {
                pullback(&cotangent, tape);
                K::recycle::<T>(cotangent);
            }
        };
        (
            tape.push_block(1, first_input, Some(compound.clone()), pullback),
            compound,
        )
    }

    #[inline(always)]
    fn new(value: K::Of<T>, tracked: bool, list: Option<(Span, Slot)>) -> Rc<Self> {
        Rc::new(Self {
            value: Pooled::new(value),
            tracked,
            cotangent: Cell::new(None),
            elements: Cell::new(NOWHERE),
            list,
        })
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn at(tape: &Tape<T::Wide>, slot: Slot) -> Rc<Self> {
        match tape.with_block(slot, |block| block.value.get().cloned()) {
            Some(value) => (value as Rc<dyn Any>)
                .downcast()
                .expect("the handle has the value's type"),
            None => retype(Compound::<Vector, T>::of_list(tape, slot)),
        }
    }

    #[inline]
    pub(crate) fn take_cotangent(&self) -> Option<K::Of<T>> {
        self.cotangent.take()
    }

    #[inline(always)]
    pub(crate) fn add_cotangent(&self, cotangent: K::Of<T>) {
        if let Some(earlier) = self.cotangent.replace(Some(cotangent)) {
            self.merge_cotangent(earlier);
        }
    }

    #[inline(never)]
    fn merge_cotangent(&self, mut total: K::Of<T>) {
        if let Some(other) = self.cotangent.take() {
            total.add_tangent(&other);
            K::recycle::<T>(other);
        }
        self.cotangent.set(Some(total));
    }

    /// The first of the slots of this value's scalars, in logical order. After the first call, reading
    /// an element records nothing.
    #[inline]
    #[track_caller]
    pub(crate) fn elements(self: &Rc<Self>, tape: &Tape<T::Wide>, slot: Slot) -> Slot {
        if self.elements.get() == NOWHERE {
            self.elements.set(self.record_elements(tape, slot));
        }
        self.elements.get()
    }

    #[track_caller]
    fn record_elements(self: &Rc<Self>, tape: &Tape<T::Wide>, slot: Slot) -> Slot {
        let (whole, start, len) = (
            self.clone(),
            tape.next_slot() as usize,
            tangent::len(&*self.value),
        );
        let pullback = move |tape: &Tape<T::Wide>| {
            tape.with_adjoints(|adjoints| {
                let adjoints = &mut adjoints[start..start + len];
                if adjoints.iter().all(|adjoint| adjoint.is_hard_zero()) {
                    return;
                }
                let mut cotangent = whole
                    .take_cotangent()
                    .unwrap_or_else(|| tangent::zero(&*whole.value));
                let mut adjoints = adjoints.iter_mut();
                K::zip(&mut cotangent, whole.value(), &mut |total: &mut T, _: T| {
                    *total += T::narrow(adjoints.next().map(std::mem::take).unwrap_or_default());
                });
                whole.add_cotangent(cotangent);
            });
        };
        tape.indexed
            .borrow_mut()
            .push((start as Slot, self.clone()));
        tape.push_block(len, slot, None, pullback)
    }

    /// Puts on the tape a value whose scalars are `factor` times the scalar at `slot`, per source.
    #[track_caller]
    pub(crate) fn gather(
        tape: &Tape<T::Wide>,
        value: K::Of<T>,
        sources: Buffer<(Slot, T)>,
    ) -> (Slot, Rc<Self>) {
        let tracked = sources
            .iter()
            .map(|source| source.0)
            .filter(|&slot| slot != NOWHERE);
        Self::record(
            tape,
            value,
            tracked.min().unwrap_or(Slot::MAX),
            move |cotangent, tape| {
                tape.with_adjoints(|adjoints| {
                    let mut sources = sources.iter();
                    K::for_each(borrow::<K, T>(cotangent), &mut |dy: T| {
                        if let Some(&(slot, factor)) = sources.next() {
                            adjoints[slot as usize] += Level::widen(dy.strong_mul(factor));
                        }
                    });
                });
            },
        )
    }
}

impl<T: Real> Compound<Vector, T> {
    /// The list at `slot` as one array, which the tape then keeps.
    #[inline(never)]
    #[track_caller]
    fn of_list(tape: &Tape<T::Wide>, slot: Slot) -> Rc<Self> {
        let list = tape.list_at(slot).expect("the handle is of an array");
        let value = Buffer::mapped(&tape.members.borrow()[list.range()], |member| {
            T::narrow(member.value)
        });
        let first = tape.first_source(list);
        let whole = Self::new(
            value.into_vec().into(),
            first.is_some(),
            Some((list, first.unwrap_or(slot))),
        );
        tape.with_block(slot, |block| _ = block.value.set(whole.clone()));
        whole
    }
}
