//! What a tracked scalar does once a trace has labelled it. All of this is off the common path.

use std::panic::Location;

use chainrules_core::engine::Level;
use chainrules_core::engine::trace::{self, Cause, Comparison, Known, Seq};
use chainrules_core::{Differentiable, Form, Real};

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

/// The id or the label of a rule's result.
#[track_caller]
pub(super) fn result<V: Differentiable>(y: Var<V>) -> Id {
    let value = y.split_operand().outline();
    match trace::result(
        V::Form::shape::<V::Scalar>(&value),
        V::Form::len::<V::Scalar>(&value),
    ) {
        Some(elements) if V::Form::IS_SCALAR => return tracing::label(y.id, elements.at(0)),
        Some(elements) => tracing::label_whole(y.id, elements),
        None => {}
    }
    y.id
}
