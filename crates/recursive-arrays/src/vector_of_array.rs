//! A list of arrays.

use std::ops::{Index, IndexMut};
use std::slice::SliceIndex;

use chainrules_core::*;
use ndarray::{Array, ArrayView, ArrayViewMut, Dimension, RemoveAxis, SliceArg};

use crate::rules::{FromDense, FromMembers};

/// Separately stored members, seen as one array whose first axis counts them. They are scalars, arrays of
/// any shapes, or containers themselves. `clone` is a deep copy.
///
/// Indexing and iterating go over members, as in a `Vec`. [`Indexed`](crate::Indexed) has the operations that
/// can be differentiated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(deny_unknown_fields)
)]
pub struct VectorOfArray<V> {
    pub(crate) members: Vec<V>,
}

/// The [`VectorOfArray`] of a list of plain or tracked members.
#[track_caller]
pub fn vector_of_array<B: Bundle<Form = Vec<K>>, K: Form>(
    members: B,
) -> At<VectorOfArray<K>, B::Scalar> {
    apply(FromMembers, (bundle(members),))
}

/// The subviews of a real or complex array along its first axis, as members.
///
/// # Panics
/// If it has no axis.
#[track_caller]
pub fn from_dense<A>(x: A) -> At<VectorOfArray<crate::rules::Subview<A::Form>>, A::Scalar>
where
    A: Argument<Form: Numeric<Dim: RemoveAxis>>,
{
    apply(FromDense, (x,))
}

impl<V> VectorOfArray<V> {
    /// No members.
    pub const fn new() -> Self {
        Self {
            members: Vec::new(),
        }
    }

    /// No members, and room for `capacity` of them.
    pub fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    /// The number of members.
    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    /// The member at `index`, or a slice of members for a range.
    pub fn get<I: SliceIndex<[V]>>(&self, index: I) -> Option<&I::Output> {
        self.members.get(index)
    }

    /// The members.
    pub fn as_slice(&self) -> &[V] {
        &self.members
    }

    /// The members, for whatever else a `Vec` can do: insert, resize, reverse and so on.
    pub fn as_mut_vec(&mut self) -> &mut Vec<V> {
        &mut self.members
    }

    /// Each member in turn.
    pub fn iter(&self) -> std::slice::Iter<'_, V> {
        self.members.iter()
    }

    /// Each member in turn, for writing.
    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, V> {
        self.members.iter_mut()
    }

    /// Adds a member at the end.
    pub fn push(&mut self, member: V) {
        self.members.push(member);
    }

    /// Takes out the last member.
    pub fn pop(&mut self) -> Option<V> {
        self.members.pop()
    }
}

impl<V: Differentiable> VectorOfArray<V> {
    /// Sets every scalar of every member.
    pub fn fill(&mut self, value: V::Scalar) {
        tangent::assign(self, &tangent::map(self, |_| value));
    }
}

/// Views, which copy nothing. [`vector_of_array`] makes an argument of their members.
impl<T, D: Dimension> VectorOfArray<Array<T, D>> {
    /// A view of each member.
    pub fn view(&self) -> VectorOfArray<ArrayView<'_, T, D>> {
        self.iter().map(|member| member.view()).collect()
    }

    /// The part that `s![..]` describes of each member in a range.
    ///
    /// # Panics
    /// If the range or an index is out of bounds.
    #[track_caller]
    pub fn view_of<I: SliceArg<D>>(
        &self,
        members: impl SliceIndex<[Array<T, D>], Output = [Array<T, D>]>,
        info: I,
    ) -> VectorOfArray<ArrayView<'_, T, I::OutDim>> {
        self.members[members]
            .iter()
            .map(|member| member.slice(&info))
            .collect()
    }

    /// [`view_of`](Self::view_of), for writing.
    #[track_caller]
    pub fn view_mut_of<I: SliceArg<D>>(
        &mut self,
        members: impl SliceIndex<[Array<T, D>], Output = [Array<T, D>]>,
        info: I,
    ) -> VectorOfArray<ArrayViewMut<'_, T, I::OutDim>> {
        self.members[members]
            .iter_mut()
            .map(|member| member.slice_mut(&info))
            .collect()
    }
}

impl<V> Default for VectorOfArray<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V> From<Vec<V>> for VectorOfArray<V> {
    fn from(members: Vec<V>) -> Self {
        Self { members }
    }
}

impl<V> From<VectorOfArray<V>> for Vec<V> {
    fn from(list: VectorOfArray<V>) -> Self {
        list.members
    }
}

impl<V> AsRef<[V]> for VectorOfArray<V> {
    fn as_ref(&self) -> &[V] {
        &self.members
    }
}

impl<V, I: SliceIndex<[V]>> Index<I> for VectorOfArray<V> {
    type Output = I::Output;

    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        &self.members[index]
    }
}

impl<V, I: SliceIndex<[V]>> IndexMut<I> for VectorOfArray<V> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        &mut self.members[index]
    }
}

impl<V> FromIterator<V> for VectorOfArray<V> {
    fn from_iter<I: IntoIterator<Item = V>>(members: I) -> Self {
        Vec::from_iter(members).into()
    }
}

impl<V> Extend<V> for VectorOfArray<V> {
    fn extend<I: IntoIterator<Item = V>>(&mut self, members: I) {
        self.members.extend(members);
    }
}

impl<V> IntoIterator for VectorOfArray<V> {
    type Item = V;
    type IntoIter = std::vec::IntoIter<V>;

    fn into_iter(self) -> Self::IntoIter {
        self.members.into_iter()
    }
}

impl<'a, V> IntoIterator for &'a VectorOfArray<V> {
    type Item = &'a V;
    type IntoIter = std::slice::Iter<'a, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, V> IntoIterator for &'a mut VectorOfArray<V> {
    type Item = &'a mut V;
    type IntoIter = std::slice::IterMut<'a, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
