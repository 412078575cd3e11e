//! An array as lanes that are contiguous and in double precision.

use chainrules_core::engine::Level;
use chainrules_core::num_traits::Zero;
use chainrules_core::toolkit::{Buffer, Elements, scalars_as, write_elements};
use chainrules_core::{Container, Dense, Differentiable, Point, Real, Sink};
use ndarray::{Axis, Dimension, Ix0, RemoveAxis};

use crate::checks::axis_len;

/// All elements as one lane, where an [`Axis`] could stand.
#[derive(Clone, Copy, Debug)]
pub struct Whole;

/// [`Whole`] or an [`Axis`] of a container of form `K`.
pub trait Direction<K: Container>: Copy + 'static {
    /// The form that has an element per lane.
    type Reduced: Container;

    /// `Self`, with the bounds that a compiled model needs.
    #[doc(hidden)]
    type Sendable: Direction<K> + From<Self> + Send + Sync;

    #[doc(hidden)]
    #[track_caller]
    fn lanes<T: Real>(
        self,
        function: &str,
        x: &K::Ref<T>,
    ) -> (AxisLanes, <Self::Reduced as chainrules_core::Arranged>::Dim);
}

impl<K: Container> Direction<K> for Whole {
    type Reduced = Point;
    type Sendable = Self;

    #[inline]
    fn lanes<T: Real>(self, _: &str, x: &K::Ref<T>) -> (AxisLanes, Ix0) {
        (
            AxisLanes {
                outer: 1,
                len: K::len::<T>(x),
                inner: 1,
            },
            Ix0(),
        )
    }
}

impl<K: Container<Dim: RemoveAxis>> Direction<K> for Axis {
    type Reduced = Dense<<K::Dim as Dimension>::Smaller>;
    type Sendable = Self;

    fn lanes<T: Real>(
        self,
        function: &str,
        x: &K::Ref<T>,
    ) -> (AxisLanes, <K::Dim as Dimension>::Smaller) {
        let dim = K::dim::<T>(x);
        let len = axis_len(function, dim.slice(), self);
        let (outer, inner) = (
            dim.slice()[..self.0].iter().product(),
            dim.slice()[self.0 + 1..].iter().product(),
        );
        (AxisLanes { outer, len, inner }, dim.remove_axis(self))
    }
}

/// An array seen as `[outer, len, inner]`, whose lanes run along the middle axis.
#[derive(Clone, Copy, Debug)]
pub struct AxisLanes {
    pub(crate) outer: usize,
    pub(crate) len: usize,
    pub(crate) inner: usize,
}

impl AxisLanes {
    pub(crate) fn count(self) -> usize {
        self.outer * self.inner
    }

    /// Each lane of what [`gather`](Self::gather) gave. Unlike chunks, lanes may be empty.
    pub(crate) fn of<W>(self, gathered: &[W]) -> impl Iterator<Item = &[W]> {
        (0..self.count()).map(move |lane| &gathered[lane * self.len..][..self.len])
    }

    pub(crate) fn of_mut<W>(self, mut gathered: &mut [W]) -> impl Iterator<Item = &mut [W]> {
        (0..self.count()).map_while(move |_| gathered.split_off_mut(..self.len))
    }

    /// The lanes of `x`, one after the other.
    pub(crate) fn gather<T: Real>(self, x: &[T]) -> Elements<'_, T::Wide> {
        if self.inner == 1
            && let Some(wide) = scalars_as(x)
        {
            return Elements::Borrowed(wide);
        }
        let mut gathered = Buffer::blank(x.len(), T::Wide::zero());
        self.for_each_position(|position, place| gathered[place] = x[position].widen());
        Elements::Copied(gathered)
    }

    /// The inverse of [`gather`](Self::gather). It adds to `out` if `add`.
    pub(crate) fn scatter<T: Real>(self, out: &mut [T], add: bool, gathered: &[T::Wide]) {
        self.for_each_position(|position, place| {
            let x = T::narrow(gathered[place]);
            out[position] = if add { out[position] + x } else { x };
        });
    }

    pub(crate) fn scatter_into<V: Differentiable>(
        self,
        sink: Sink<V>,
        gathered: &[<V::Scalar as Level>::Wide],
    ) {
        write_elements(sink, |out, add| self.scatter(out, add, gathered));
    }

    /// Calls `f` with each element's logical position, and its place among the lanes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn for_each_position(self, mut f: impl FnMut(usize, usize)) {
        let Self { outer, len, inner } = self;
        if inner == 1 {
            return (0..outer * len).for_each(|position| f(position, position));
        }
        for block in 0..outer {
            for k in 0..len {
                for j in 0..inner {
                    f((block * len + k) * inner + j, (block * inner + j) * len + k);
                }
            }
        }
    }
}
