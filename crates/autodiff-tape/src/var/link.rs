//! How the operand of a rule is tied to the tape.

use std::rc::Rc;

use chainrules_core::engine::elements::Elements;
use chainrules_core::engine::pool::{self};
use chainrules_core::engine::trace::{self, Cause};
use chainrules_core::engine::{is, retype};
use chainrules_core::*;

use super::{Var, list};
use crate::tape::active::Id;
use crate::tape::compound::Compound;
use crate::tape::list::Span;
use crate::tape::{NOWHERE, Slot, Tape};
use crate::tracing;

/// Where the cotangent of a tracked value goes.
pub struct Link<K: Form, T: Real> {
    pub(super) id: Id,
    /// Known once the link is bound to a tape. For a list it is the earliest slot of a member.
    pub(super) slot: Slot,
    pub(super) factor: T,
    /// `None` for a scalar, and for an input that is a list.
    pub(super) compound: Option<Rc<Compound<K, T>>>,
}

impl<K: Form, T: Real> Link<K, T> {
    #[inline]
    pub(super) fn scalar(id: Id, factor: T) -> Self {
        Self {
            id,
            slot: NOWHERE,
            factor,
            compound: None,
        }
    }

    #[inline]
    pub(super) fn compound(id: Id, compound: Rc<Compound<K, T>>) -> Self {
        Self {
            id,
            slot: NOWHERE,
            factor: T::one(),
            compound: Some(compound),
        }
    }

    /// Puts an input on the tape.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn input<V: Differentiable<Form = K, Scalar = T>>(
        tape: &Tape<T::Wide>,
        value: K::Of<T>,
    ) -> (Var<V>, Self) {
        if tracing::is_on() {
            trace::stop(Cause::Nesting);
        }
        let (var, mut link) = if const { K::IS_SCALAR } {
            let id = tape.id(tape.push_leaf(None));
            (
                Var::scalar(retype(value), T::one(), id),
                Self::scalar(id, T::one()),
            )
        } else {
            let (slot, compound) = Compound::leaf(tape, value, true);
            (
                Var::handle(tape.id(slot)),
                Self::compound(tape.id(slot), compound),
            )
        };
        link.bind(tape);
        (var, link)
    }

    /// Puts a copy of `value` on the tape as an input.
    #[inline(never)]
    #[track_caller]
    pub(crate) fn copied_input<V: Differentiable<Form = K, Scalar = T>>(
        tape: &Tape<T::Wide>,
        value: &K::Ref<T>,
    ) -> (Var<V>, Self) {
        if !(is::<K, Vector>() && list::is_listed::<T>(K::len::<T>(value))) {
            return Self::input(tape, K::copy::<T>(value));
        }
        let id = list::input(tape, &K::elements::<T>(value));
        let mut link = Self::scalar(id, T::one());
        link.bind(tape);
        (Var::handle(id), link)
    }

    /// The value of a closure's result, and its link if it is tracked.
    ///
    /// # Panics
    /// If the result is from another tape.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn output<Y: Argument<Form = K, Scalar = Var<T>>>(
        tape: &Tape<T::Wide>,
        result: Y,
    ) -> (K::Of<T>, Option<Self>) {
        let (value, mut link) = Y::operand::<Var<T>>(&result).into_parts();
        if let Some(link) = &mut link {
            link.bind(tape);
        }
        (K::copy::<T>(&*value), link)
    }

    #[inline]
    #[track_caller]
    pub(super) fn bind(&mut self, tape: &Tape<T::Wide>) {
        self.slot = tape.slot(self.id);
        if let Some((_, first)) = self.list() {
            self.slot = first;
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn list(&self) -> Option<(Span, Slot)> {
        if T::DEPTH == 0 && is::<K, Vector>() {
            self.compound.as_ref()?.list
        } else {
            None
        }
    }

    #[inline]
    pub(crate) fn add_cotangent(&self, tape: &Tape<T::Wide>, cotangent: K::Of<T>) {
        if const { K::IS_SCALAR } {
            tape.add_adjoint(
                self.slot,
                retype::<_, T>(cotangent)
                    .widen()
                    .strong_mul(self.factor.widen()),
            );
        } else {
            self.add_to_whole(tape, cotangent);
        }
    }

    #[inline(never)]
    fn add_to_whole(&self, tape: &Tape<T::Wide>, cotangent: K::Of<T>) {
        if let Some((list, _)) = self.list() {
            tape.scatter(list, &Elements::<T>::of::<K>(&cotangent));
            K::recycle::<T>(cotangent);
        } else if let Some(compound) = &self.compound {
            compound.add_cotangent(cotangent);
        }
    }

    /// An input's cotangent, after a sweep.
    #[inline(never)]
    pub(crate) fn take_gradient(&self, tape: &Tape<T::Wide>) -> K::Of<T> {
        match &self.compound {
            Some(compound) => compound
                .take_total()
                .unwrap_or_else(|| tangent::zero(&*compound.value)),
            None if K::IS_SCALAR => retype(T::narrow(tape.take_adjoint(self.slot))),
            None => {
                let mut gradient = pool::take(list::input_len(tape, self.slot), T::zero());
                list::take_gradient(tape, self.slot, &mut gradient);
                retype(ndarray::Array1::from(gradient))
            }
        }
    }

    /// The same straight into `out`, if the input is a list of that length.
    #[inline]
    pub(crate) fn write_gradient(&self, tape: &Tape<T::Wide>, out: &mut [T]) -> bool {
        let fits = !K::IS_SCALAR
            && self.compound.is_none()
            && list::input_len(tape, self.slot) == out.len();
        if fits {
            list::take_gradient(tape, self.slot, out);
        }
        fits
    }
}
