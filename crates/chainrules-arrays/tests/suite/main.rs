//! Each rule's value against ndarray or its definition, and its derivatives against finite differences.

mod indexing;
mod joining;
mod reducing;

use ndarray::{Array, Array3};

/// Distinct numbers of both signs, in no order.
fn block() -> Array3<f64> {
    Array::from_shape_fn((2, 4, 3), |(i, j, k)| {
        ((12 * i + 3 * j + k) * 7 % 24) as f64 / 8.0 - 1.3125
    })
}
