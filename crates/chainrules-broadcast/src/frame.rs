//! The shape of a broadcast's result, and the way of each operand into that shape and back.
//!
//! A recursive array with long members is taken one *piece* at a time, so that it need not be copied into one slice.

use std::ops::Range;

use chainrules_core::engine::elements::{Elements, strong_scale, write_elements, write_runs};
use chainrules_core::engine::pool::{self, Buffer};
use chainrules_core::engine::{Extent, borrow};
use chainrules_core::num_traits::Zero;
use chainrules_core::*;
use chainrules_math::slices::Factor;

use crate::kernel::Plan;
use crate::linearization::{Flat, Passes, Slope, pull, settle};
use crate::shape::{extent, fills, flatten, stretch, weighted_sum};

/// Below this mean length, a copy is cheaper than a pass per member.
const LONG: usize = 64;

/// The shape of a result of form `J`.
pub(crate) struct Frame<J: Container> {
    pub(crate) whole: Extent<J::Dim>,
    /// The place of each piece among the result's scalars. It is empty if the result is taken whole.
    pieces: Vec<Range<usize>>,
}

/// An operand's scalars, stretched to the frame unless it is a scalar.
pub(crate) enum Source<'a, T: Real> {
    Flat(Elements<'a, T>),
    /// A run per piece.
    Runs(Vec<&'a [T]>),
}

impl<T: Real> Source<'_, T> {
    pub(crate) const NONE: Self = Self::Flat(Elements::Borrowed(&[]));

    fn piece(&self, piece: usize, range: &Range<usize>) -> &[T] {
        match self {
            Self::Runs(runs) => runs[piece],
            Self::Flat(scalar) if scalar.len() == 1 => scalar,
            Self::Flat(elements) => &elements[range.clone()],
        }
    }

    /// All the scalars, where the frame has no pieces.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn whole(&self) -> &[T] {
        match self {
            Self::Flat(elements) => elements,
            Self::Runs(_) => unreachable!("only pieces have runs"),
        }
    }

    fn joined(&self) -> Elements<'_, T> {
        match self {
            Self::Flat(elements) => Elements::Borrowed(elements),
            Self::Runs(runs) => Elements::Copied(runs.concat().into()),
        }
    }
}

/// The operands of a pass, and which of them are tracked.
pub(crate) struct Sources<'a, T: Real, const N: usize>(
    pub(crate) [Source<'a, T>; N],
    pub(crate) [bool; N],
);

impl<T: Real, const N: usize> Sources<'_, T, N> {
    /// The operands of `len` elements, where the frame has no pieces.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn flat(&self, len: usize) -> Flat<'_, T, N> {
        let mut flat = Flat {
            len,
            arguments: [&[]; N],
            tracked: self.1,
            as_given: [false; N],
        };
        for i in 0..N {
            flat.arguments[i] = self.0[i].whole();
            flat.as_given[i] = matches!(self.0[i], Source::Flat(Elements::Borrowed(_)));
        }
        flat
    }
}

impl<J: Container> Frame<J> {
    /// The frame that is taken whole.
    #[inline]
    pub(crate) fn new(whole: Extent<J::Dim>) -> Self {
        Self {
            whole,
            pieces: Vec::new(),
        }
    }

    /// The frame in pieces, if the result is recursive and its arrays are long.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn in_pieces(whole: Extent<J::Dim>) -> Self {
        fn collect(shape: &Shape, pieces: &mut Vec<Range<usize>>) {
            let start = pieces.last().map_or(0, |last| last.end);
            match shape {
                Shape::Parts(members) => members.iter().for_each(|member| collect(member, pieces)),
                array => pieces.push(start..start + array.size()),
            }
        }
        let mut pieces = Vec::new();
        if const { J::IS_RECURSIVE }
            && let Extent::Nested(shape) = &whole
        {
            collect(shape, &mut pieces);
            if shape.size() < LONG * pieces.len() {
                pieces = Vec::new();
            }
        }
        Self { whole, pieces }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn source<'x, K: Numeric, T: Real>(&self, x: &'x K::Ref<T>) -> Source<'x, T> {
        if const { J::IS_RECURSIVE && !K::IS_SCALAR } && !self.pieces.is_empty() {
            let mut runs = Vec::new();
            K::runs(x, &mut |run: &[T]| runs.push(run));
            if runs
                .iter()
                .map(|run| run.len())
                .eq(self.pieces.iter().map(Range::len))
            {
                return Source::Runs(runs);
            }
        }
        Source::Flat(flatten::<K, J, T>(x, &self.whole))
    }

    /// The function of each element, and its slopes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn map<P: Plan<N>, T: Real, const N: usize>(
        &self,
        f: &dyn Passes<T, N>,
        x: Sources<T, N>,
    ) -> (Of<J, T>, [Slope<T>; N]) {
        if const { J::IS_RECURSIVE } && !self.pieces.is_empty() {
            let (mut y, mut runs) = (J::blank::<T>(&self.whole), Vec::new());
            J::runs_mut(&mut y, &mut |run| runs.push(run));
            let (_, slopes) = self.by_pieces::<P, T, N>(f, x, runs);
            return (y, slopes);
        }
        let mut y = pool::take(self.whole.size(), T::zero());
        let (_, slopes) = x
            .flat(y.len())
            .linearize::<P>(f.known(), &mut y, |pass| f.run(pass));
        (J::from_elements(&self.whole, y), slopes)
    }

    /// The sum of the function over the elements, and its slopes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn sum<P: Plan<N>, T: Real, const N: usize>(
        &self,
        f: &dyn Passes<T, N>,
        x: Sources<T, N>,
    ) -> (T, [Slope<T>; N]) {
        if const { J::IS_RECURSIVE } && !self.pieces.is_empty() {
            return self.by_pieces::<P, T, N>(f, x, Vec::new());
        }
        x.flat(self.whole.size())
            .linearize::<P>(f.known(), &mut [], |pass| f.run(pass))
    }

    #[track_caller]
    fn by_pieces<P: Plan<N>, T: Real, const N: usize>(
        &self,
        f: &dyn Passes<T, N>,
        Sources(x, tracked): Sources<T, N>,
        result: Vec<&mut [T]>,
    ) -> (T, [Slope<T>; N]) {
        let flat = |piece: usize, len| Flat {
            len,
            arguments: x.each_ref().map(|x| x.piece(piece, &self.pieces[piece])),
            tracked,
            as_given: x.each_ref().map(|x| matches!(x, Source::Runs(_))),
        };
        let mut slopes = flat(0, self.whole.size()).blank_slopes::<P>(f.known());
        let (mut result, mut total, mut totals) =
            (result.into_iter(), T::Wide::zero(), [T::Wide::zero(); N]);
        for (piece, range) in self.pieces.iter().enumerate() {
            let (flat, values) = (flat(piece, range.len()), result.next().unwrap_or_default());
            let sums = f.run(flat.pass::<P>(0..range.len(), values, &mut slopes, range.start));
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

    /// Passes the cotangent `dy` of the elements to an argument. `kept` has the arguments that a slope can be equal to.
    #[inline(never)]
    pub(crate) fn pull<T: Real, V: Differentiable<Scalar = T, Form: Container>>(
        &self,
        dx: Sink<V>,
        dy: &Source<T>,
        slope: &Slope<T>,
        kept: &[Source<T>],
    ) {
        if const { J::IS_RECURSIVE } && !self.pieces.is_empty() {
            if !self.fits(&dx) {
                let kept = Vec::from_iter(kept.iter().map(Source::joined));
                return pull::<J, V>(dx, &dy.joined(), slope.factor(|j| &kept[j]), &self.whole);
            }
            return self.pull_pieces(dx, |piece, range| {
                let factor = match slope {
                    Slope::Argument(j) => Factor::Each(kept[*j].piece(piece, range)),
                    _ => slope.own_factor().skip(range.start),
                };
                (dy.piece(piece, range), factor)
            });
        }
        pull::<J, V>(
            dx,
            dy.whole(),
            slope.factor(|j| kept[j].whole()),
            &self.whole,
        );
    }

    /// Passes the cotangent `dy` of the sum to an argument.
    #[inline]
    pub(crate) fn pull_sum<T: Real, V: Differentiable<Scalar = T, Form: Container>>(
        &self,
        dx: Sink<V>,
        dy: T,
        slope: &Slope<T>,
    ) {
        if const { V::Form::IS_SCALAR } {
            let total = slope.own_factor().get(0);
            write_elements(dx, |out, add| {
                out[0] = dy.strong_mul(total) + if add { out[0] } else { T::zero() }
            });
        } else if let Slope::Stored(slopes) = slope {
            self.pull(
                dx,
                &Source::Flat(Elements::Borrowed(slopes)),
                &Slope::Uniform(dy),
                &[],
            );
        }
    }

    /// Whether the pieces can serve this sink: its argument was not stretched, or is a scalar.
    fn fits<V: Differentiable<Form: Container>>(&self, dx: &Sink<V>) -> bool {
        V::Form::IS_SCALAR
            || dx
                .like()
                .is_none_or(|like| fills(&extent::<V::Form, J, V::Scalar>(like), &self.whole))
    }

    /// Adds the product of what `factors` gives for each piece to the sink.
    fn pull_pieces<'x, T: Real, V: Differentiable<Scalar = T>>(
        &self,
        dx: Sink<V>,
        factors: impl Fn(usize, &Range<usize>) -> (&'x [T], Factor<'x, T>),
    ) {
        let mut factors = self
            .pieces
            .iter()
            .enumerate()
            .map(|(piece, range)| factors(piece, range));
        if const { V::Form::IS_SCALAR } {
            let terms = factors.map(|(x, factor)| weighted_sum(x, factor).widen());
            dx.add_with(|dx| V::Form::elements_mut(dx)[0] += T::narrow(terms.sum()));
        } else {
            write_runs(dx, |out, add| {
                let (x, factor) = factors.next().expect("there is a piece per array");
                strong_scale(out, add, x, factor);
            });
        }
    }

    /// The tangent of the elements, from that of each argument that has one.
    pub(crate) fn push<T: Real>(
        &self,
        dx: &[Option<Elements<T>>],
        slopes: &[Slope<T>],
        x: &[Elements<T>],
    ) -> Of<J, T> {
        let mut dy = Buffer::filled(self.whole.size(), T::zero());
        for (dx, slope) in dx.iter().zip(slopes) {
            if let Some(dx) = dx {
                strong_scale(&mut dy, true, dx, slope.factor(|j| &x[j]));
            }
        }
        J::from_elements(&self.whole, dy.into_vec())
    }

    /// An argument's tangent for [`push`](Self::push).
    pub(crate) fn seed<'x, K: Container, T: Real>(
        &self,
        dx: Option<&'x Of<K, T>>,
    ) -> Option<Elements<'x, T>> {
        Some(stretch::<K, J, T>(borrow::<K, T>(dx?), &self.whole))
    }
}
