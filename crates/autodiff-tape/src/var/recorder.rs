//! How a rule's result and its pullback get onto the tape.

use std::any::Any;

use chainrules_core::engine::{Failure, Level, Recorder, Reverse, retype, trace};
use chainrules_core::{At, Differentiable, Form, Real};

use super::link::Link;
use super::{TapeOf, Var, traced};
use crate::tape::active::{self, Id};
use crate::tape::segment::captures_so_far;
use crate::tape::{NOWHERE, Slot, Tape};
use crate::watch::{self, Operation};

impl<T: Real> Reverse for Var<T> {
    type Sweep = Tape<T::Wide>;
    type Recorder = Pending;

    #[inline]
    fn failure(tape: &Self::Sweep) -> &Failure {
        &tape.failure
    }

    #[inline]
    fn like<K: Form>(link: &Link<K, T>) -> &K::Of<T> {
        match &link.compound {
            Some(compound) if !K::IS_SCALAR => &compound.value,
            _ => (&link.factor as &dyn Any)
                .downcast_ref()
                .expect("the link is of a scalar"),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take<K: Form>(link: &Link<K, T>) -> Option<K::Of<T>> {
        if const { K::IS_SCALAR } {
            None
        } else {
            link.compound.as_ref()?.take_cotangent()
        }
    }

    #[inline]
    fn put<K: Form>(tape: &Self::Sweep, link: &Link<K, T>, cotangent: K::Of<T>) {
        if const { watch::IS_BUILT } && watch::is_on() {
            watch::gave_cotangent::<K, T>(&cotangent);
        }
        link.add_cotangent(tape, cotangent);
    }
}

/// A rule's call between its start and its record.
pub struct Pending {
    /// Any tracked argument, which names the tape.
    argument: Id,
    first_input: Slot,
    captures_before: u64,
    rule: &'static str,
}

impl<T: Real> Recorder<Var<T>> for Pending {
    #[inline]
    fn begin(rule: impl FnOnce() -> &'static str) -> Self {
        Self {
            rule: if watch::is_on() { rule() } else { "" },
            argument: Id::CONSTANT,
            first_input: Slot::MAX,
            captures_before: captures_so_far(),
        }
    }

    #[inline]
    fn depend_on<K: Form>(&mut self, link: &mut Link<K, T>) {
        if self.argument == Id::CONSTANT {
            self.argument = link.id;
        }
        link.bind(&active::tape_of(&self.argument));
        self.first_input = self.first_input.min(link.slot);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish<K: Form>(
        self,
        value: K::Of<T>,
        pullback: impl Fn(&K::Of<T>, &Tape<T::Wide>) + 'static,
    ) -> At<K, Var<T>> {
        if const { watch::IS_BUILT } && watch::is_on() {
            Operation::here(self.rule).gave_value::<K, T>(&value);
        }
        let Some(anchor) = self.anchor::<T::Wide>() else {
            return retype(Var::<K::Of<T>>::constant_of(value));
        };
        let tape = active::tape_of(&anchor);
        let mut result = Var::<K::Of<T>>::record(&tape, value, self.first_input, pullback);
        if (Var::<T>::TRACES && trace::is_on()) || watch::is_on() {
            result.id = self.announce(&tape, result);
        }
        retype(result)
    }
}

impl Pending {
    /// An id of the tape that must record the call, unless the result is a constant.
    #[inline]
    fn anchor<W: Real>(&self) -> Option<Id> {
        match self.argument {
            Id::CONSTANT if captures_so_far() == self.captures_before => None,
            Id::CONSTANT => Some(active::innermost::<W>()?.id(NOWHERE)),
            argument => Some(argument),
        }
    }

    /// Tells a trace and the search for a NaN of the `result`, and returns its id or its label.
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn announce<V: Differentiable>(&self, tape: &TapeOf<V>, result: Var<V>) -> Id {
        if const { watch::IS_BUILT } && watch::is_on() {
            let operation = Operation::here(self.rule);
            tape.push_block(0, Slot::MAX, None, move |_| operation.start_pulling());
        }
        match const { Var::<V::Scalar>::TRACES } && trace::is_on() {
            true => traced::result(result),
            false => result.id,
        }
    }
}
