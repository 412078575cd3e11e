//! What a tracked scalar does once a trace has labelled it. All of this is off the common path.

use std::panic::Location;

use chainrules_core::engine::trace::{self, Cause, Comparison, Known, Seq};
use chainrules_core::engine::{Level, borrow};
use chainrules_core::{Differentiable, Form, Real, Shape, Tangent};

use super::Var;
use crate::tape::active::Id;
use crate::tracing;

/// The factor and the id of the result of a scalar function.
#[cold]
#[inline(never)]
#[track_caller]
pub(super) fn apply<const N: usize>(
    partials: [f64; N],
    arguments: [Var<f64>; N],
    template: &dyn Fn() -> Result<Known, &'static str>,
) -> (f64, Id) {
    let unlabelled = arguments.map(|x| Var::scalar(x.value, x.factor, tracing::unlabelled(x.id)));
    let Var { factor, id, .. } = Var::linearized(0.0, partials, unlabelled);
    if !trace::is_on() {
        return (factor, id);
    }
    trace::begin(Location::caller());
    let mut operands = [Seq::repeated(trace::Address::of_element(0), 1); N];
    for (operand, x) in operands.iter_mut().zip(arguments) {
        *operand = tracing::address(x.id, x.value).into();
    }
    match template() {
        Ok(template) => (factor, tracing::label(id, template.map(&operands).at(0))),
        Err(name) => {
            trace::stop(Cause::Rule(name));
            (factor, id)
        }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
pub(super) fn compare(comparison: Comparison, a: (Id, f64), b: (Id, f64)) {
    if trace::is_on() {
        trace::begin(Location::caller());
        let operands = (tracing::address(a.0, a.1), tracing::address(b.0, b.1));
        comparison.require(
            operands.0.into(),
            operands.1.into(),
            comparison.of(a.1, b.1),
        );
    }
}

/// Labels a value that was made of `scalars`.
#[cold]
#[track_caller]
pub(super) fn gather<T: Real>(whole: Id, scalars: &[Var<T>]) {
    let mut addresses = Vec::with_capacity(scalars.len());
    for x in scalars {
        addresses.push(tracing::address(x.id, x.value.plain()));
    }
    tracing::label_whole(whole, Seq::of(&addresses));
}

/// The shape and the length of a rule's result.
#[cold]
pub(super) fn outline<V: Differentiable>(value: &Tangent<V>) -> (Shape, usize) {
    let value = borrow::<V::Form, V::Scalar>(value);
    (
        V::Form::shape::<V::Scalar>(value),
        V::Form::len::<V::Scalar>(value),
    )
}

/// The id or label of a rule's result, which is at `id`.
#[cold]
#[track_caller]
pub(super) fn result(id: Id, (shape, len): (Shape, usize), is_scalar: bool) -> Id {
    match trace::result(shape, len) {
        Some(elements) if is_scalar => return tracing::label(id, elements.at(0)),
        Some(elements) => tracing::label_whole(id, elements),
        None => {}
    }
    id
}
