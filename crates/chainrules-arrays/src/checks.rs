//! Checks of axes, indices and shapes.

use ndarray::Axis;

/// The length of `axis`.
///
/// # Panics
/// If there is no such axis; `function` is named as the cause.
#[inline]
#[track_caller]
pub fn axis_len(function: &str, shape: &[usize], Axis(axis): Axis) -> usize {
    match shape.get(axis) {
        Some(&len) => len,
        None => panic!("{function}: there is no axis {axis} in the shape {shape:?}"),
    }
}

/// # Panics
/// If an index is out of bounds for `axis`. It names `function` as the cause.
#[inline]
#[track_caller]
pub fn check_indices(
    function: &str,
    shape: &[usize],
    axis: Axis,
    indices: impl IntoIterator<Item = usize>,
) {
    let len = axis_len(function, shape, axis);
    if let Some(index) = indices.into_iter().find(|&index| index >= len) {
        panic!(
            "{function}: the index {index} is out of bounds for axis {} of the shape {shape:?}",
            axis.0
        );
    }
}

#[cold]
#[track_caller]
pub(crate) fn shapes_differ(function: &'static str, left: &[usize], right: &[usize]) -> ! {
    panic!(
        "{}",
        chainrules_core::Error::shape_mismatch(function, left, right)
    )
}
