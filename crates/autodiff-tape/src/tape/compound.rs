//! Arrays, structs and other values that are one entry of the tape, and their scalar elements.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use chainrules_core::engine::pool::{Buffer, Pooled};
use chainrules_core::engine::{Key, Level, Share, borrow, retype};
use chainrules_core::{Differentiable, Form, Real, Vector, tangent};

use super::active::Id;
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
    /// In single precision, how many more terms the cotangent takes before it is [spilled](Self::spill).
    terms_left: Cell<u32>,
    rarely: RefCell<Option<Box<Rarely<T>>>>,
}

/// What few values need.
#[derive(Default)]
struct Rarely<T: Real> {
    /// The earlier terms of the cotangent, summed in double precision.
    spilled: Vec<T::Wide>,
    /// Functions of the value that are on the tape already.
    results: HashMap<Key, Id>,
}

/// A sum of this many terms keeps nearly all the digits of an `f32`.
const TERMS: u32 = 32;

pub(crate) trait AnyCompound: Any {
    /// Whether there was one.
    fn forget_cotangent(&self) -> bool;

    /// Makes the next read of an element or a member record it anew.
    fn forget_reads(&self);
}

impl<K: Form, T: Real> AnyCompound for Compound<K, T> {
    fn forget_cotangent(&self) -> bool {
        self.take_total().is_some()
    }

    fn forget_reads(&self) {
        self.elements.set(NOWHERE);
        if let Some(rarely) = &mut *self.rarely.borrow_mut() {
            rarely.results = HashMap::new();
        }
    }
}

impl<K: Form, T: Real> Share<K, T> for Compound<K, T> {
    fn value(&self) -> &K::Ref<T> {
        borrow::<K, T>(&self.value)
    }
}

impl<K: Form, T: Real> Compound<K, T> {
    /// Puts an input or a constant on the tape.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn leaf(tape: &Tape<T::Wide>, value: K::Of<T>, tracked: bool) -> (Slot, Rc<Self>) {
        let compound = Self::new(value, tracked, None);
        (tape.push_leaf(Some(compound.clone())), compound)
    }

    /// Puts a result on the tape. `pullback` runs only if the result gets a cotangent.
    #[cfg_attr(not(debug_assertions), inline(always))]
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
            if let Some(cotangent) = result.take_total() {
                pullback(&cotangent, tape);
                K::recycle::<T>(cotangent);
            }
        };
        (
            tape.push_block(1, first_input, Some(compound.clone()), pullback),
            compound,
        )
    }

    #[inline]
    fn new(value: K::Of<T>, tracked: bool, list: Option<(Span, Slot)>) -> Rc<Self> {
        Rc::new(Self {
            value: Pooled::new(value),
            tracked,
            cotangent: Cell::new(None),
            elements: Cell::new(NOWHERE),
            list,
            terms_left: Cell::new(TERMS),
            rarely: RefCell::new(None),
        })
    }

    #[inline]
    #[track_caller]
    pub(crate) fn at(tape: &Tape<T::Wide>, slot: Slot) -> Rc<Self> {
        match tape.with_block(slot, |block| block.value.get().cloned()) {
            Some(value) => (value as Rc<dyn Any>)
                .downcast()
                .expect("the handle has the value's type"),
            None => retype(Compound::<Vector, T>::of_list(tape, slot)),
        }
    }

    const SPILLS: bool = K::IS_ON_HOST && !T::Base::IS_DOUBLE;

    /// The cotangent that a pullback may add to.
    #[inline]
    pub(crate) fn take_cotangent(&self) -> Option<K::Of<T>> {
        self.cotangent.take()
    }

    /// The whole cotangent.
    #[inline]
    pub(crate) fn take_total(&self) -> Option<K::Of<T>> {
        if const { Self::SPILLS }
            && self
                .rarely
                .borrow()
                .as_ref()
                .is_some_and(|rarely| !rarely.spilled.is_empty())
        {
            self.spill();
            let spilled = std::mem::take(&mut self.rarely.borrow_mut().as_mut()?.spilled);
            let mut totals = spilled.into_iter();
            return Some(K::map(self.value(), &mut |_: T| {
                T::narrow(totals.next().unwrap_or_default())
            }));
        }
        self.cotangent.take()
    }

    #[inline]
    pub(crate) fn add_cotangent(&self, cotangent: K::Of<T>) {
        if let Some(earlier) = self.cotangent.replace(Some(cotangent)) {
            self.merge_cotangent(earlier);
        }
        if const { Self::SPILLS } && self.terms_left.replace(self.terms_left.get() - 1) == 1 {
            self.spill();
        }
    }

    /// Moves the cotangent to double precision. A long one waits longer, so that a loop over its parts stays linear.
    #[cold]
    fn spill(&self) {
        let (mut rarely, len) = (self.rarely.borrow_mut(), tangent::len(&*self.value));
        let spilled = &mut rarely.get_or_insert_default().spilled;
        spilled.resize(len, Default::default());
        if let Some(cotangent) = self.cotangent.take() {
            let mut totals = spilled.iter_mut();
            K::for_each(borrow::<K, T>(&cotangent), &mut |dx: T| {
                totals
                    .next()
                    .into_iter()
                    .for_each(|total| *total += dx.widen())
            });
            K::recycle::<T>(cotangent);
        }
        self.terms_left
            .set(TERMS.max(u32::try_from(len).unwrap_or(u32::MAX) / TERMS));
    }

    /// The result that was remembered under `key`.
    #[inline]
    pub(crate) fn recall(&self, key: impl FnOnce() -> Key) -> Option<Id> {
        self.rarely.borrow().as_ref()?.results.get(&key()).copied()
    }

    /// `tape` is this value's own. A function of a constant may be on another, which ends sooner.
    #[inline(never)]
    pub(crate) fn remember(self: &Rc<Self>, tape: &Tape<T::Wide>, key: Key, result: Id) {
        if let Some(slot) = tape.try_slot(result) {
            self.rarely
                .borrow_mut()
                .get_or_insert_default()
                .results
                .insert(key, result);
            tape.indexed.borrow_mut().push((slot, self.clone()));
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

    #[inline(never)]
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
    #[inline(never)]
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
                            adjoints[slot as usize] += dy.widen().strong_mul(factor.widen());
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
