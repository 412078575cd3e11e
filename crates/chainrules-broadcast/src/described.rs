//! How a broadcast describes itself to a trace.

use chainrules_core::engine::trace::{Described, Description, Known, Seq, Traced};
use chainrules_core::{Arranged, Differentiable};
use ndarray::{Dimension, IxDyn};

use crate::shape::{check_shapes, join_axes};

/// `None` for a recursive array, whose members broadcast on their own.
pub(crate) fn traced<V: Differentiable<Form: Arranged>>(x: &Described<V>) -> Option<Traced> {
    (!V::Form::IS_RECURSIVE).then(|| x.traced())
}

/// The elements of each operand in the shape of the result of `function`, unless they do not fit.
pub fn stretched(function: &'static str, operands: &[Traced]) -> Option<Vec<Seq>> {
    let shapes = Vec::from_iter(operands.iter().map(|x| &x.shape[..]));
    check_shapes(function, &shapes).ok()?;
    let shape: IxDyn = join_axes(function, &shapes);
    Some(
        operands
            .iter()
            .map(|x| x.stretched(shape.slice()))
            .collect(),
    )
}

pub(crate) fn describe(
    function: &'static str,
    template: Known,
    is_summed: bool,
    operands: &[Traced],
) -> Option<Description> {
    let operands = stretched(function, operands)?;
    Some(
        if is_summed {
            template.sum(&operands)
        } else {
            template.map(&operands)
        }
        .into(),
    )
}
