//! The same arrays, stored in other ways.

use chainrules_core::engine::ArrayVisitor;
use chainrules_core::{Differentiable, Form, Tangent};
use ndarray::{Array, Axis, Dimension, ShapeBuilder, Slice};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Layout {
    Transposed,
    Reversed,
    Strided,
}

impl Layout {
    pub(crate) const ALL: [Self; 3] = [Self::Transposed, Self::Reversed, Self::Strided];

    pub(crate) fn apply<V: Differentiable>(mut self, value: &V) -> Tangent<V> {
        let mut copy = value.to_tangent();
        V::Form::for_each_array::<V::Scalar>(&mut copy, &mut self);
        copy
    }
}

impl ArrayVisitor for Layout {
    fn visit<E: Copy, D: Dimension>(&mut self, array: &mut Array<E, D>, nan: E) {
        // NaN in the gaps gives away a rule that reads them.
        let dim = array.raw_dim();
        let mut stored = match self {
            Self::Transposed => Array::from_elem(dim.f(), nan),
            Self::Reversed => Array::from_elem(dim, nan),
            Self::Strided => Array::from_elem(dim * 2, nan),
        };
        for axis in (0..stored.ndim()).map(Axis) {
            match self {
                Self::Transposed => {}
                Self::Reversed => stored.invert_axis(axis),
                Self::Strided => stored.slice_axis_inplace(axis, Slice::new(0, None, 2)),
            }
        }
        stored.assign(array);
        *array = stored;
    }
}
