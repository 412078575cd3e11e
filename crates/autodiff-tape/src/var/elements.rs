//! The scalars of a tracked array.

use std::rc::Rc;

use chainrules_core::engine::{Level, List, index_out_of_bounds, trace};
use chainrules_core::{Differentiable, Real};
use ndarray::Dimension;

use super::Var;
use crate::tape::Slot;
use crate::tape::active::{self, Id};
use crate::tape::compound::Compound;
use crate::tracing;

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn element<T: Real>(value: T, first: Option<Id>, position: usize) -> Var<T> {
    first.map_or(Var::lift(value), |first| {
        Var::scalar(value, T::one(), first.plus(position as Slot))
    })
}

impl<V: Differentiable> Var<V> {
    /// The id of the first scalar, unless the value is a constant.
    #[inline]
    #[track_caller]
    pub(super) fn first_element(self, compound: &Rc<Compound<V::Form, V::Scalar>>) -> Option<Id> {
        let tape = active::tape_of(&self.id);
        if !compound.tracked {
            return None;
        }
        let first = tape.id(compound.elements(&tape, tape.slot(self.id)));
        if const { Var::<V::Scalar>::TRACES } && trace::is_on() {
            return Some(tracing::label_elements(self.id, first));
        }
        Some(first)
    }
}

impl<T: Real, D: Dimension + 'static> Var<ndarray::Array<T, D>> {
    #[inline]
    #[track_caller]
    pub(super) fn element_at(self, index: D) -> Var<T> {
        if let Some(list) = self.as_list() {
            if index[0] >= list.len() {
                index_out_of_bounds(index.slice(), &[list.len()]);
            }
            return list.get(index[0]);
        }
        let compound = self.compound();
        let array = &*compound.value;
        let value = (index.ndim() == array.ndim())
            .then(|| array.get(index.clone()))
            .flatten();
        let Some(&value) = value else {
            index_out_of_bounds(index.slice(), array.shape())
        };
        let position = index
            .slice()
            .iter()
            .zip(array.shape())
            .fold(0, |position, (i, len)| position * len + i);
        element(value, self.first_element(&compound), position)
    }
}
