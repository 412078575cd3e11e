//! Several arrays as one flat vector.

use std::ops::{Index, IndexMut};

use chainrules_core::engine::index_out_of_bounds;
use chainrules_core::toolkit::{dim_of, len_of};
use chainrules_core::*;

use crate::forms::{Parts, RealParts};
use crate::indexed::{apply_once, part};
use crate::rules::{FromFlat, FromParts, ToFlat, ToParts};

/// A tuple of up to six parts, seen as one flat vector. The parts are scalars, arrays of any ranks, or
/// containers themselves, all real or all complex. For parts with names, derive `Differentiable` for a
/// struct, and see [`tangent`].
///
/// Indexing and iterating go over scalars in logical order. [`Partitioned`] has the operations that can be
/// differentiated.
///
/// ```
/// use ndarray::array;
/// use recursive_arrays::{ArrayPartition, Partitioned};
///
/// let mut state = ArrayPartition::new((array![1.0, 2.0], array![[3.0], [4.0]]));
/// state.axpy(10.0, &state.clone());
/// assert_eq!((state[2], state.to_flat()), (33.0, array![11.0, 22.0, 33.0, 44.0]));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct ArrayPartition<P> {
    /// The parts.
    pub parts: P,
}

/// The [`ArrayPartition`] of a tuple of plain or tracked parts.
#[track_caller]
pub fn array_partition<B: Bundle<Form: Parts>>(parts: B) -> At<ArrayPartition<B::Form>, B::Scalar> {
    apply(FromParts, (bundle(parts),))
}

impl<P> ArrayPartition<P> {
    /// The partition of these parts.
    pub const fn new(parts: P) -> Self {
        Self { parts }
    }
}

impl<P: Differentiable> ArrayPartition<P> {
    /// Adds `factor` times `x`, in place.
    ///
    /// # Panics
    /// If the shapes differ.
    #[track_caller]
    pub fn axpy(&mut self, factor: P::Scalar, x: &Tangent<Self>) {
        tangent::axpy(self, factor, x);
    }

    /// Sets every scalar.
    pub fn fill(&mut self, value: P::Scalar) {
        tangent::assign(self, &tangent::map(self, |_| value));
    }

    /// Each scalar in turn.
    pub fn iter(&self) -> std::vec::IntoIter<P::Scalar> {
        tangent::flatten(self).into_iter()
    }
}

/// The scalar at `index`, in time that grows with the number of arrays alone if they are contiguous.
fn scalar<K: Form, T: Real>(x: &K::Ref<T>, index: usize) -> Option<&T> {
    let (mut start, mut found) = (0, None);
    K::runs(x, &mut |run: &[T]| {
        found = found.or(run.get(index.wrapping_sub(start)));
        start += run.len();
    });
    found
}

fn scalar_mut<K: Form, T: Real>(x: &mut Of<K, T>, index: usize) -> Option<&mut T> {
    let (mut start, mut found) = (0, None);
    K::runs_mut(x, &mut |run: &mut [T]| {
        let offset = index.wrapping_sub(start);
        start += run.len();
        found = found.take().or(run.get_mut(offset));
    });
    found
}

#[track_caller]
fn check_index(index: usize, len: usize) {
    if index >= len {
        index_out_of_bounds(&[index], &[len]);
    }
}

const CHECKED: &str = "the index was checked";

impl<P: Differentiable<Form = K, Scalar = T>, K: RealParts<Of<T> = P>, T: Real> Index<usize>
    for ArrayPartition<P>
{
    type Output = T;

    #[track_caller]
    fn index(&self, index: usize) -> &T {
        check_index(index, tangent::len(self));
        scalar::<ArrayPartition<K>, T>(self, index).expect(CHECKED)
    }
}

impl<P: Differentiable<Form = K, Scalar = T>, K: RealParts<Of<T> = P>, T: Real> IndexMut<usize>
    for ArrayPartition<P>
{
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        check_index(index, tangent::len(self));
        scalar_mut::<ArrayPartition<K>, T>(self, index).expect(CHECKED)
    }
}

/// The differentiable ways to read an [`ArrayPartition`] whose parts have the forms `P`, plain or tracked.
/// Each result is a copy.
pub trait Partitioned<P: Parts>: Argument<Form = ArrayPartition<P>> + Sized {
    /// The length of the flat vector.
    #[track_caller]
    fn len(&self) -> usize {
        dim_of(self)[0]
    }

    /// Whether the flat vector is empty.
    #[track_caller]
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The parts.
    #[track_caller]
    fn parts(&self) -> <P as Members>::Each<Self::Scalar>
    where
        P: Members,
    {
        unbundle(apply_once!(P, ToParts, self))
    }

    /// The element at `index` of the flat vector.
    ///
    /// # Panics
    /// If the index is out of bounds.
    #[track_caller]
    fn at(&self, index: usize) -> Self::Scalar
    where
        P: RealParts,
    {
        check_index(index, len_of(self));
        part!(
            Point,
            self,
            move |x| scalar::<ArrayPartition<P>, _>(x, index).expect(CHECKED),
            move |x| scalar_mut::<ArrayPartition<P>, _>(x, index).expect(CHECKED),
        )
    }

    /// The flat vector.
    #[track_caller]
    fn to_flat(&self) -> At<<P::Domain as Domain>::Of<Vector>, Self::Scalar> {
        apply(ToFlat, (ByRef(self),))
    }

    /// The elements of `flat`, in parts of this partition's shapes.
    ///
    /// # Errors
    /// If the lengths differ.
    #[track_caller]
    fn with_flat<A: Argument<Form = <P::Domain as Domain>::Of<Vector>>>(
        &self,
        flat: A,
    ) -> Result<At<ArrayPartition<P>, A::Scalar>, Error> {
        try_apply(FromFlat::like(self), (flat,))
    }

    /// The inner product with a partition of the same shapes.
    ///
    /// # Panics
    /// If the shapes differ.
    #[track_caller]
    fn dot<A: Argument<Form = ArrayPartition<P>>, S: Real>(&self, other: A) -> S
    where
        P: RealParts,
        Self::Scalar: Promote<A::Scalar, Output = S>,
    {
        chainrules_arrays::dot(ByRef(self), other)
    }

    /// The Euclidean norm.
    #[track_caller]
    fn norm(&self) -> Self::Scalar {
        chainrules_arrays::norm(ByRef(self))
    }
}

impl<P: Parts, A: Argument<Form = ArrayPartition<P>>> Partitioned<P> for A {}
