//! A recursive array one member at a time, so that it need not be copied into one slice.

use std::ops::Range;

use chainrules_core::engine::Extent;
use chainrules_core::engine::elements::{Elements, strong_scale, write_elements, write_runs};
use chainrules_core::num_traits::Zero;
use chainrules_core::*;
use chainrules_math::slices::Factor;
use ndarray::Dimension;

use crate::kernel::Plan;
use crate::linearization::{Flat, Linearize, Slope, settle};
use crate::shape::{extent, fills, flatten, weighted_sum};

/// Below this mean length, a copy is cheaper than a pass per member.
const LONG: usize = 64;

/// The place of each array among the scalars of a recursive result.
pub(crate) struct Pieces<'a, D> {
    whole: &'a Extent<D>,
    ranges: Vec<Range<usize>>,
}

/// An operand's scalars.
pub(crate) enum Source<'a, T: Real> {
    Scalar(T),
    /// A run per piece.
    Runs(Vec<&'a [T]>),
    Flat(Elements<'a, T>),
}

impl<T: Real> Source<'_, T> {
    pub(crate) fn get(&self, piece: usize, range: Range<usize>) -> &[T] {
        match self {
            Self::Scalar(x) => std::slice::from_ref(x),
            Self::Runs(runs) => runs[piece],
            Self::Flat(elements) => &elements[range],
        }
    }
}

impl<'a, D: Dimension> Pieces<'a, D> {
    /// `None` unless the result is recursive and its arrays are long.
    #[inline(always)]
    pub(crate) fn of<J: Numeric<Dim = D>>(whole: &'a Extent<D>) -> Option<Self> {
        fn collect(shape: &Shape, ranges: &mut Vec<Range<usize>>) {
            let start = ranges.last().map_or(0, |last| last.end);
            match shape {
                Shape::Parts(members) => members.iter().for_each(|member| collect(member, ranges)),
                array => ranges.push(start..start + array.size()),
            }
        }
        let (true, Extent::Nested(shape)) = (J::IS_RECURSIVE, whole) else {
            return None;
        };
        let mut ranges = Vec::new();
        collect(shape, &mut ranges);
        (ranges.last()?.end >= LONG * ranges.len()).then_some(Self { whole, ranges })
    }

    pub(crate) fn source<'x, K: Numeric, J: Numeric<Dim = D>, T: Real>(
        &self,
        x: &'x K::Ref<T>,
    ) -> Source<'x, T> {
        let mut runs = Vec::new();
        K::runs(x, &mut |run: &[T]| runs.push(run));
        if K::IS_SCALAR {
            Source::Scalar(runs[0][0])
        } else if runs
            .iter()
            .map(|run| run.len())
            .eq(self.ranges.iter().map(Range::len))
        {
            Source::Runs(runs)
        } else {
            Source::Flat(flatten::<K, J, T>(x, self.whole))
        }
    }

    /// Writes the values to `result`, or returns their sum if the plan says so, and gives the slopes.
    #[track_caller]
    pub(crate) fn linearize<P: Plan<N>, T: Real, const N: usize>(
        &self,
        function: &impl Linearize<T, N>,
        (sources, tracked): ([Source<T>; N], [bool; N]),
        result: Vec<&mut [T]>,
    ) -> (T, [Slope<T>; N]) {
        let flat = |piece: usize, len| Flat {
            len,
            arguments: sources
                .each_ref()
                .map(|source| source.get(piece, self.ranges[piece].clone())),
            tracked,
            as_given: sources
                .each_ref()
                .map(|source| matches!(source, Source::Runs(_))),
        };
        let mut slopes = flat(0, self.whole.size()).blank_slopes::<P>(function);
        let (mut result, mut total, mut totals) =
            (result.into_iter(), T::Wide::zero(), [T::Wide::zero(); N]);
        for (piece, range) in self.ranges.iter().enumerate() {
            let (flat, values) = (flat(piece, range.len()), result.next().unwrap_or_default());
            let sums =
                function.run::<P>(flat.pass::<P>(0..range.len(), values, &mut slopes, range.start));
            total += sums.0.widen();
            totals
                .iter_mut()
                .zip(sums.1)
                .for_each(|(total, sum)| *total += sum.widen());
        }
        (
            settle::<P, T, N>(&mut slopes, (T::narrow(total), totals.map(T::narrow))),
            slopes,
        )
    }

    /// Whether [`pull`](Self::pull) can serve this sink: its argument was not stretched, or is a scalar.
    pub(crate) fn fit<J: Numeric, V: Differentiable<Form: Container>>(&self, dx: &Sink<V>) -> bool {
        V::Form::IS_SCALAR
            || dx
                .like()
                .is_none_or(|like| fills(&extent::<V::Form, J, V::Scalar>(like), self.whole))
    }

    /// Adds the product of what `factors` gives for each piece to the sink.
    pub(crate) fn pull<'x, T: Real, V: Differentiable<Scalar = T>>(
        &self,
        dx: Sink<V>,
        factors: impl Fn(usize, Range<usize>) -> (&'x [T], Factor<'x, T>),
    ) {
        let mut factors = self
            .ranges
            .iter()
            .cloned()
            .enumerate()
            .map(|(piece, range)| factors(piece, range));
        if const { V::Form::IS_SCALAR } {
            let terms = factors.map(|(x, factor)| weighted_sum(x, factor).widen());
            write_elements(dx, |out, add| {
                out[0] = T::narrow(terms.sum()) + if add { out[0] } else { T::zero() }
            });
        } else {
            write_runs(dx, |out, add| {
                let (x, factor) = factors.next().expect("there is a piece per array");
                strong_scale(out, add, x, factor);
            });
        }
    }
}
