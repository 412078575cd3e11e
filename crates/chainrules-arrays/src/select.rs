//! Subviews chosen by a list of indices.

use chainrules_core::engine::pool;
use chainrules_core::toolkit::{
    Buffer, Elements, add_in_double_precision, allocatable, dim_of, floats, floats_mut, is_plain,
    scalars_as_mut,
};
use chainrules_core::*;
use chainrules_math::runs::{self, Run};
use ndarray::{Array, ArrayRef, Axis, Dimension};

use crate::checks::{axis_len, check_indices};

/// The subviews of `x` at `indices` along `axis`, in that order. Indices may repeat.
///
/// # Panics
/// If the axis or an index is out of bounds.
#[track_caller]
pub fn select<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    axis: Axis,
    indices: &[usize],
) -> At<Dense<D>, A::Scalar> {
    engine::pick_out::<Dense<D>, _, A>(Select(axis, indices), x)
}

/// The subviews of `x` along `axis` at which `mask` holds.
///
/// # Panics
/// If there is no such axis, or the mask has another length.
#[track_caller]
pub fn masked_axis<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    axis: Axis,
    mask: &[bool],
) -> At<Dense<D>, A::Scalar> {
    let dim = dim_of(&x);
    if axis_len("masked_axis", dim.slice(), axis) != mask.len() {
        crate::checks::shapes_differ("masked_axis", dim.slice(), &[mask.len()]);
    }
    select(
        x,
        axis,
        &Vec::from_iter((0..mask.len()).filter(|&i| mask[i])),
    )
}

/// Each subview of `x` along `axis`, `count` times in a row.
///
/// # Panics
/// If there is no such axis, or no array could hold the result.
#[track_caller]
pub fn repeat<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    axis: Axis,
    count: usize,
) -> At<Dense<D>, A::Scalar> {
    let len = multiplied_len("repeat", dim_of(&x).slice(), axis, count);
    select(
        x,
        axis,
        &Vec::from_iter((0..len * count).map(|i| i / count)),
    )
}

/// `count` copies of `x`, one after the other along `axis`.
///
/// # Panics
/// If there is no such axis, or no array could hold the result.
#[track_caller]
pub fn tile<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    axis: Axis,
    count: usize,
) -> At<Dense<D>, A::Scalar> {
    let len = multiplied_len("tile", dim_of(&x).slice(), axis, count);
    select(x, axis, &Vec::from_iter((0..len * count).map(|i| i % len)))
}

/// The length of `axis`, if an array could hold `count` times as much.
#[track_caller]
fn multiplied_len(function: &str, shape: &[usize], axis: Axis, count: usize) -> usize {
    allocatable::<f64>(&[&[count], shape].concat());
    let len = axis_len(function, shape, axis);
    allocatable::<usize>(&[len, count]);
    len
}

/// The rule of [`select`].
#[derive(Clone, Copy, Debug)]
pub struct Select<'a>(pub Axis, pub &'a [usize]);

impl<T: Real, D: Dimension + 'static> Rule1<Array<T, D>> for Select<'_> {
    type Output = Array<T, D>;
    type Error = Infallible;

    __moves_elements!(Rule1(x: Array<T, D>));

    both_modes! {
        fn(self, x: Array<T, D>) { let gather = Gather::new::<T>("select", self, x.shape()); }
        linear: |x| gather.apply(x),
        pull: |dy, dx| dx.add_with(|dx| gather.scatter_add(Dense::elements_mut(dx), &Dense::elements(dy))),
    }
}

/// Data that is sorted by group repeats each index. From this mean length on, handling whole runs
/// beats handling elements, whose additions to one place would wait for each other.
const LONG_RUN: usize = 8;

/// A checked selection from an array seen as `[outer, axis_len, inner]`.
pub(crate) struct Gather {
    axis: usize,
    axis_len: usize,
    inner: usize,
    count: usize,
    indices: Indices,
}

enum Indices {
    Each(Buffer<usize>),
    /// For plain floats only.
    Runs(Buffer<Run>),
}

impl Gather {
    #[inline(never)]
    #[track_caller]
    pub(crate) fn new<T: Real>(
        function: &str,
        Select(axis, indices): Select,
        shape: &[usize],
    ) -> Self {
        let axis_len = axis_len(function, shape, axis);
        let inner = shape[axis.0 + 1..].iter().product();
        let encoded = Indices::new(indices, inner == 1 && is_plain::<T>());
        match &encoded {
            Indices::Each(indices) => check_indices(function, shape, axis, indices.iter().copied()),
            Indices::Runs(runs) => {
                check_indices(function, shape, axis, runs.iter().map(|run| run.0))
            }
        }
        Self {
            axis: axis.0,
            axis_len,
            inner,
            count: indices.len(),
            indices: encoded,
        }
    }

    #[track_caller]
    pub(crate) fn apply<T: Real, D: Dimension + 'static>(&self, x: &ArrayRef<T, D>) -> Array<T, D> {
        let mut dim = x.raw_dim();
        dim[self.axis] = self.count;
        let mut y = pool::blank(dim);
        if !y.is_empty() {
            self.gather(Dense::elements_mut(&mut y), &Elements::of_view(x.view()));
        }
        y
    }

    #[inline(never)]
    fn gather<T: Real>(&self, y: &mut [T], x: &[T]) {
        let inner = self.inner;
        for (y, x) in y
            .chunks_exact_mut(self.count * inner)
            .zip(x.chunks_exact(self.axis_len * inner))
        {
            match &self.indices {
                Indices::Runs(runs) => runs::expand::<T::Base>(floats_mut(y), runs, floats(x)),
                Indices::Each(indices) if inner == 1 => y
                    .iter_mut()
                    .zip(indices.iter())
                    .for_each(|(y, &index)| *y = x[index]),
                Indices::Each(indices) => {
                    for (y, &index) in y.chunks_exact_mut(inner).zip(indices.iter()) {
                        y.copy_from_slice(&x[index * inner..][..inner]);
                    }
                }
            }
        }
    }

    #[inline(never)]
    pub(crate) fn scatter_add<T: Real>(&self, dx: &mut [T], dy: &[T]) {
        if dy.is_empty() {
            return;
        }
        // A short selection must not pay for the whole array, and has few terms to lose.
        if dy.len() < dx.len() && matches!(self.indices, Indices::Each(_)) {
            self.scatter_add_as(dx, dy, |dy| dy);
        } else {
            add_in_double_precision(dx, |dx| self.scatter_add_as(dx, dy, T::widen));
        }
    }

    fn scatter_add_as<T: Real, U: Real>(&self, dx: &mut [U], dy: &[T], convert: impl Fn(T) -> U) {
        let inner = self.inner;
        for (dx, dy) in dx
            .chunks_exact_mut(self.axis_len * inner)
            .zip(dy.chunks_exact(self.count * inner))
        {
            match &self.indices {
                Indices::Runs(runs) => runs::add_sums(
                    scalars_as_mut(dx).expect("sums of plain floats are in double precision"),
                    runs,
                    floats(dy),
                ),
                Indices::Each(indices) if inner == 1 => dy
                    .iter()
                    .zip(indices.iter())
                    .for_each(|(&dy, &index)| dx[index] += convert(dy)),
                Indices::Each(indices) => {
                    for (dy, &index) in dy.chunks_exact(inner).zip(indices.iter()) {
                        dx[index * inner..]
                            .iter_mut()
                            .zip(dy)
                            .for_each(|(dx, &dy)| *dx += convert(dy));
                    }
                }
            }
        }
    }
}

impl Indices {
    /// Copies `indices` for the pullback, as runs if those are allowed and long.
    fn new(indices: &[usize], allow_runs: bool) -> Self {
        if allow_runs {
            let mut runs = Buffer::blank(indices.len() / LONG_RUN, (0, 0));
            if let Some(count) = runs::encode(&mut runs, indices) {
                runs.truncate(count);
                return Self::Runs(runs);
            }
        }
        Self::Each(Buffer::copied(indices))
    }
}
