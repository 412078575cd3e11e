//! Short tracked vectors.

use std::ops::Range;

use chainrules_core::engine::{Level, List, SHORT, retype};
use chainrules_core::{At, Differentiable, Real, Vector};
use ndarray::Array1;

use super::Var;
use crate::tape::active::{self, Borrowed, Id};
use crate::tape::list::{Member, Span};
use crate::tape::{Slot, Tape};
use crate::tracing;

/// A list on a recording tape, for the length of one operation.
#[derive(Clone, Copy)]
pub struct OnTape<'a, T: Real> {
    tape: Borrowed<'a, T::Wide>,
    span: Span,
}

/// Whether a vector of `T` with this length is held as a list. Higher orders have no use for one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn is_listed<T: Real>(len: usize) -> bool {
    T::DEPTH == 0 && (1..=SHORT).contains(&len) && !tracing::is_on()
}

impl<V: Differentiable> Var<V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(super) fn as_list(&self) -> Option<OnTape<'_, V::Scalar>> {
        if !(V::Scalar::DEPTH == 0 && chainrules_core::engine::is::<V::Form, Vector>()) {
            return None;
        }
        let tape = active::tape_of(&self.id);
        Some(OnTape {
            tape,
            span: tape.list_at(tape.slot(self.id))?,
        })
    }
}

/// The list of `scalars`, unless they are too many, or all constant.
#[inline(never)]
#[track_caller]
pub(super) fn gather<T: Real>(scalars: &[Var<T>]) -> Option<Var<Array1<T>>> {
    if !is_listed::<T>(scalars.len()) {
        return None;
    }
    let tape = active::tape_of(&scalars.iter().find(|x| x.id != Id::CONSTANT)?.id);
    let span = tape.extend_members(scalars.iter().map(|x| Member {
        value: x.value.widen(),
        factor: x.factor.widen(),
        id: x.id,
    }));
    Some(Var::handle(tape.id(tape.push_list(span, 0))))
}

/// Puts an input on the tape, with a slot per scalar after its own.
#[inline(never)]
#[track_caller]
pub(super) fn input<T: Real>(tape: &Tape<T::Wide>, values: &[T]) -> Id {
    let first = tape.id(tape.next_slot()).plus(1);
    let span = tape.extend_members(values.iter().zip(0..).map(|(value, position)| Member {
        value: value.widen(),
        factor: T::one().widen(),
        id: first.plus(position),
    }));
    tape.id(tape.push_list(span, values.len()))
}

/// The length of the input at `slot`.
#[inline]
pub(super) fn input_len<W: Real>(tape: &Tape<W>, slot: Slot) -> usize {
    tape.list_at(slot).expect("the input is a list").len
}

/// Moves the cotangent of that input to `out`, after a sweep.
#[inline]
pub(super) fn take_gradient<T: Real>(tape: &Tape<T::Wide>, slot: Slot, out: &mut [T]) {
    tape.with_adjoints(|adjoints| {
        for (dx, adjoint) in out.iter_mut().zip(&mut adjoints[slot as usize + 1..]) {
            *dx = T::narrow(std::mem::take(adjoint));
        }
    });
}

impl<T: Real> List<Var<T>> for OnTape<'_, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn len(self) -> usize {
        self.span.len
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(self, index: usize) -> Var<T> {
        let Member { value, factor, id } = self.tape.member(self.span.start + index);
        Var::scalar(T::narrow(value), T::narrow(factor), id)
    }

    #[inline(never)]
    fn part(self, range: Range<usize>) -> At<Vector, Var<T>> {
        let span = Span {
            start: self.span.start + range.start,
            len: range.len(),
        };
        retype(Var::<Array1<T>>::handle(
            self.tape.id(self.tape.push_list(span, 0)),
        ))
    }
}
