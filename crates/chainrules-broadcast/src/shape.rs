//! NumPy's broadcasting of shapes, and its adjoint.

use chainrules_core::engine::elements::{Elements, add_in_double_precision, sum};
use chainrules_core::{Error, Real};
use ndarray::{ArrayView, Dimension};

/// The shape that `shapes` broadcast to. `D` is large enough for all of them.
///
/// # Panics
/// If two of them conflict; `function` is named as the cause.
#[inline(always)]
#[track_caller]
pub(crate) fn joined_shape<D: Dimension>(function: &'static str, shapes: &[&[usize]]) -> D {
    if let Err(error) = check_shapes(function, shapes) {
        panic!("{error}");
    }
    let mut joined = D::zeros(shapes.iter().map(|shape| shape.len()).max().unwrap_or(0));
    joined.slice_mut().fill(1);
    for shape in shapes {
        for (joined, &len) in joined.slice_mut().iter_mut().rev().zip(shape.iter().rev()) {
            if *joined == 1 {
                *joined = len;
            }
        }
    }
    assert!(
        joined.size_checked().is_some(),
        "{function}: an array of shape {:?} has too many elements",
        joined.slice()
    );
    joined
}

/// Checks that `shapes` broadcast together.
///
/// # Errors
/// If two of them conflict; `function` is named as the cause.
#[inline(always)]
pub fn check_shapes(function: &'static str, shapes: &[&[usize]]) -> Result<(), Error> {
    for (i, shape) in shapes.iter().enumerate() {
        if let Some(earlier) = shapes[..i].iter().find(|earlier| conflict(earlier, shape)) {
            return Err(Error::shape_mismatch(function, *earlier, *shape));
        }
    }
    Ok(())
}

#[inline(always)]
fn conflict(a: &[usize], b: &[usize]) -> bool {
    a.iter()
        .rev()
        .zip(b.iter().rev())
        .any(|(&a, &b)| a != b && a != 1 && b != 1)
}

/// The scalars of `x` when it is stretched to the shape `to`.
#[inline(always)]
pub(crate) fn stretch<'a, T: Real, D: Dimension, E: Dimension>(
    x: ArrayView<'a, T, D>,
    to: &E,
) -> Elements<'a, T> {
    #[inline(never)]
    fn repeat<'a, T: Real, D: Dimension, E: Dimension>(
        x: ArrayView<T, D>,
        to: E,
    ) -> Elements<'a, T> {
        Elements::copy(x.broadcast(to).expect("the shapes were checked"))
    }
    if x.len() == to.size() {
        Elements::of_view(x)
    } else {
        repeat(x, to.clone())
    }
}

/// Sums `wide`, of shape `from`, over the axes along which `shape` was stretched, and adds the
/// result to `out`.
pub(crate) fn add_unstretched<T: Real>(out: &mut [T], shape: &[usize], wide: &[T], from: &[usize]) {
    if wide.is_empty() {
        return;
    }
    let len_from_end = |axis: usize| shape.iter().rev().nth(axis).copied().unwrap_or(1);
    // The last axes that are all kept, or all summed, form one contiguous row.
    let mut axes = from
        .iter()
        .rev()
        .enumerate()
        .filter(|(_, len)| **len != 1)
        .map(|(axis, &len)| (len, len_from_end(axis) == len))
        .peekable();
    let row_is_kept = axes.peek().is_some_and(|&(_, kept)| kept);
    let mut row_len = 1;
    while let Some((len, _)) = axes.next_if(|&(_, kept)| kept == row_is_kept) {
        row_len *= len;
    }

    add_in_double_precision(out, |out| {
        for (mut row_index, row) in wide.chunks_exact(row_len).enumerate() {
            let (mut offset, mut stride) = (0, if row_is_kept { row_len } else { 1 });
            for (len, kept) in axes.clone() {
                if kept {
                    offset += row_index % len * stride;
                    stride *= len;
                }
                row_index /= len;
            }
            if row_is_kept {
                out[offset..]
                    .iter_mut()
                    .zip(row)
                    .for_each(|(out, x)| *out += x.widen());
            } else {
                out[offset] += sum(row).widen();
            }
        }
    });
}
