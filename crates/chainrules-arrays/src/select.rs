//! Gathering by a list of indices, and its adjoint, the scatter-add.

use chainrules_core::engine::Level;
use chainrules_core::engine::elements::{Elements, add_in_double_precision};
use chainrules_core::engine::pool::Buffer;
use chainrules_core::*;
use chainrules_math::{Kernel, Simd, dispatch};
use ndarray::{Array, ArrayRef, Axis, Dimension};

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
    apply(Select(axis, indices), (x,))
}

/// The rule of [`select`].
#[derive(Clone, Copy, Debug)]
pub struct Select<'a>(pub Axis, pub &'a [usize]);

impl<T: Real, D: Dimension + 'static> Rule1<Array<T, D>> for Select<'_> {
    type Output = Array<T, D>;
    type Error = Infallible;

    fn rrule(
        self,
        x: Input<Array<T, D>>,
    ) -> Result<(Array<T, D>, impl Pullback1<Array<T, D>, Array<T, D>>), Infallible> {
        let gather = Gather::new(self, x.shape());
        Ok((
            gather.apply(&x),
            move |dy: &Array<T, D>, dx: Sink<Array<T, D>>| {
                dx.add_with(|dx| {
                    gather.scatter_add(Dense::elements_mut(dx), &Elements::of_view(dy.view()))
                });
            },
        ))
    }

    fn frule(
        self,
        x: Input<Array<T, D>>,
    ) -> Result<(Array<T, D>, impl Pushforward1<Array<T, D>, Array<T, D>>), Infallible> {
        let gather = Gather::new(self, x.shape());
        linear(x, move |x| gather.apply(x))
    }
}

/// Data that is sorted by group repeats each index. From this mean length on, handling whole runs
/// beats handling elements, whose additions to one place would wait for each other.
const LONG_RUN: usize = 8;

/// A checked selection from an array seen as `[outer, axis_len, inner]`.
struct Gather {
    axis: usize,
    axis_len: usize,
    inner: usize,
    count: usize,
    indices: Indices,
}

enum Indices {
    Each(Buffer<usize>),
    /// An index, and how many times in a row it comes.
    Runs(Buffer<(usize, usize)>),
}

impl Gather {
    #[track_caller]
    fn new(Select(Axis(axis), indices): Select, shape: &[usize]) -> Self {
        let Some(&axis_len) = shape.get(axis) else {
            panic!("select: there is no axis {axis} in the shape {shape:?}");
        };
        let inner = shape[axis + 1..].iter().product();
        let encoded = dispatch(Encode {
            indices,
            allow_runs: inner == 1,
        });
        let outside = match &encoded {
            Indices::Each(indices) => indices.iter().copied().find(|&index| index >= axis_len),
            Indices::Runs(runs) => runs
                .iter()
                .map(|run| run.0)
                .find(|&index| index >= axis_len),
        };
        if let Some(index) = outside {
            panic!(
                "select: the index {index} is out of bounds for axis {axis} of the shape {shape:?}"
            );
        }
        Self {
            axis,
            axis_len,
            inner,
            count: indices.len(),
            indices: encoded,
        }
    }

    #[track_caller]
    fn apply<T: Real, D: Dimension + 'static>(&self, x: &ArrayRef<T, D>) -> Array<T, D> {
        let mut dim = x.raw_dim();
        dim[self.axis] = self.count;
        let mut y = Dense::blank(dim);
        if !y.is_empty() {
            self.gather(Dense::elements_mut(&mut y), &Elements::of_view(x.view()));
        }
        y
    }

    fn gather<T: Real>(&self, y: &mut [T], x: &[T]) {
        let inner = self.inner;
        for (mut y, x) in y
            .chunks_exact_mut(self.count * inner)
            .zip(x.chunks_exact(self.axis_len * inner))
        {
            match &self.indices {
                Indices::Runs(runs) => {
                    for &(index, len) in runs.iter() {
                        y.split_off_mut(..len)
                            .expect("the runs add up to the count")
                            .fill(x[index]);
                    }
                }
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

    fn scatter_add<T: Real>(&self, dx: &mut [T], dy: &[T]) {
        if dy.is_empty() {
            return;
        }
        // A short selection must not pay for the whole array, and has few terms to lose.
        if dy.len() < dx.len() {
            self.scatter_add_as(dx, dy, |dy| dy);
        } else {
            add_in_double_precision(dx, |dx| self.scatter_add_as(dx, dy, Level::widen));
        }
    }

    fn scatter_add_as<T: Real, U: Real>(&self, dx: &mut [U], dy: &[T], convert: impl Fn(T) -> U) {
        let inner = self.inner;
        for (dx, mut dy) in dx
            .chunks_exact_mut(self.axis_len * inner)
            .zip(dy.chunks_exact(self.count * inner))
        {
            match &self.indices {
                Indices::Runs(runs) => {
                    for &(index, len) in runs.iter() {
                        let (fours, rest) = dy
                            .split_off(..len)
                            .expect("the runs add up to the count")
                            .as_chunks::<4>();
                        let mut sums = [U::zero(); 4];
                        for four in fours {
                            (0..4).for_each(|k| sums[k] += convert(four[k]));
                        }
                        dx[index] += rest
                            .iter()
                            .fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, &dy| {
                                sum + convert(dy)
                            });
                    }
                }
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

/// Copies indices for the pullback, as runs if those are long.
struct Encode<'a> {
    indices: &'a [usize],
    allow_runs: bool,
}

impl Kernel for Encode<'_> {
    type Output = Indices;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Indices {
        let Self {
            indices,
            allow_runs,
        } = self;
        if allow_runs {
            let mut runs = Buffer::blank(indices.len() / LONG_RUN, (0, 0));
            let mut start = 0;
            for (filled, run) in runs.iter_mut().enumerate() {
                *run = (indices[start], run_length(&indices[start..]));
                start += run.1;
                if start == indices.len() {
                    runs.truncate(filled + 1);
                    return Indices::Runs(runs);
                }
            }
        }
        let mut copy = Buffer::blank(indices.len(), 0);
        copy.copy_from_slice(indices);
        Indices::Each(copy)
    }
}

/// How many times the first index comes in a row.
#[inline(always)]
fn run_length(indices: &[usize]) -> usize {
    let (blocks, rest) = indices.as_chunks::<LONG_RUN>();
    for (passed, block) in blocks.iter().enumerate() {
        let mut changes = 0_u32;
        for k in 0..LONG_RUN {
            changes |= u32::from(block[k] != indices[0]) << k;
        }
        if changes != 0 {
            return passed * LONG_RUN + changes.trailing_zeros() as usize;
        }
    }
    blocks.len() * LONG_RUN
        + rest
            .iter()
            .take_while(|&&index| index == indices[0])
            .count()
}
