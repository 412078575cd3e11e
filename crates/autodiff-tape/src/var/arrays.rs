//! The methods of tracked arrays. Most are a function of `chainrules-arrays`, which says when it panics.

use chainrules_arrays::engine::{RankedForm, SealedRanked};
use chainrules_arrays::{self as arrays, PerLane, Ranked};
use chainrules_core::engine::{Engine, assembled, dim_of, len_of, pool, retype};
use chainrules_core::num_traits::Zero;
use chainrules_core::*;
use ndarray::{
    Array, Array1, Array2, ArrayRef, Axis, Dimension, IntoDimension, RemoveAxis, SliceArg,
};

use super::Var;

/// Gives each signature the body that calls the function of its name.
macro_rules! forward {
    ($(#[doc = $doc:literal] fn $name:ident(self $(, $x:ident: $X:ty)*) -> $Y:ty $(where $Subject:ty: $Bound:ident)?;)*) => {$(
        #[doc = concat!($doc, " See [`", stringify!($name), "`](arrays::", stringify!($name), "()).")]
        #[inline]
        #[track_caller]
        pub fn $name(self $(, $x: $X)*) -> $Y $(where $Subject: $Bound)? {
            retype(arrays::$name(self $(, $x)*))
        }
    )*};
}

/// The arrangement `K` of the kind of number in a `V`.
type Like<V, K> = Of<
    <<<V as Differentiable>::Form as Arranged>::Domain as Domain>::Of<K>,
    <V as Differentiable>::Scalar,
>;
type Reduced<V> = PerLane<Var<V>>;
type DimOf<V> = <<V as Differentiable>::Form as Arranged>::Dim;

/// Reductions of real and complex arrays.
impl<V: Differentiable<Form: Numeric>> Var<V> {
    forward! {
        /// The sum of all elements.
        fn sum(self) -> Var<Like<V, Point>>;
        /// The mean of all elements.
        fn mean(self) -> Var<Like<V, Point>>;
        /// The product of all elements.
        fn product(self) -> Var<Like<V, Point>>;
        /// The variance.
        fn var(self, ddof: usize) -> Var<V::Scalar>;
        /// The standard deviation.
        fn std(self, ddof: usize) -> Var<V::Scalar>;
        /// The Euclidean norm.
        fn norm(self) -> Var<V::Scalar>;
        /// The sum of each lane.
        fn sum_axis(self, axis: Axis) -> Var<Like<V, Reduced<V>>> where DimOf<V>: RemoveAxis;
        /// The mean of each lane.
        fn mean_axis(self, axis: Axis) -> Var<Like<V, Reduced<V>>> where DimOf<V>: RemoveAxis;
        /// The product of each lane.
        fn product_axis(self, axis: Axis) -> Var<Like<V, Reduced<V>>> where DimOf<V>: RemoveAxis;
        /// The variance of each lane.
        fn var_axis(self, axis: Axis, ddof: usize) -> Var<Of<Reduced<V>, V::Scalar>> where DimOf<V>: RemoveAxis;
        /// The standard deviation of each lane.
        fn std_axis(self, axis: Axis, ddof: usize) -> Var<Of<Reduced<V>, V::Scalar>> where DimOf<V>: RemoveAxis;
        /// The norm of each lane.
        fn norm_axis(self, axis: Axis) -> Var<Of<Reduced<V>, V::Scalar>> where DimOf<V>: RemoveAxis;
    }

    /// The shape, in the form of ndarray's `dim`.
    #[track_caller]
    pub fn dim(self) -> <DimOf<V> as Dimension>::Pattern {
        dim_of(&self).into_pattern()
    }
}

/// Reductions and scans of real arrays.
impl<V: Differentiable<Form: Container>> Var<V> {
    forward! {
        /// The greatest element.
        fn max_element(self) -> Var<V::Scalar>;
        /// The least element.
        fn min_element(self) -> Var<V::Scalar>;
        /// ln Σ eˣ.
        fn logsumexp(self) -> Var<V::Scalar>;
        /// eˣ/Σ eˣ.
        fn softmax(self) -> Var<Tangent<V>>;
        /// x − ln Σ eˣ.
        fn log_softmax(self) -> Var<Tangent<V>>;
        /// The running sums.
        fn cumsum(self) -> Var<Tangent<V>>;
        /// The running products.
        fn cumprod(self) -> Var<Tangent<V>>;
        /// The greatest element of each lane.
        fn max_axis(self, axis: Axis) -> Var<Of<Reduced<V>, V::Scalar>> where DimOf<V>: RemoveAxis;
        /// The least element of each lane.
        fn min_axis(self, axis: Axis) -> Var<Of<Reduced<V>, V::Scalar>> where DimOf<V>: RemoveAxis;
        /// ln Σ eˣ of each lane.
        fn logsumexp_axis(self, axis: Axis) -> Var<Of<Reduced<V>, V::Scalar>> where DimOf<V>: RemoveAxis;
        /// The softmax of each lane.
        fn softmax_axis(self, axis: Axis) -> Var<Tangent<V>> where DimOf<V>: RemoveAxis;
        /// The log softmax of each lane.
        fn log_softmax_axis(self, axis: Axis) -> Var<Tangent<V>> where DimOf<V>: RemoveAxis;
        /// The running sums of each lane.
        fn cumsum_axis(self, axis: Axis) -> Var<Tangent<V>> where DimOf<V>: RemoveAxis;
        /// The running products of each lane.
        fn cumprod_axis(self, axis: Axis) -> Var<Tangent<V>> where DimOf<V>: RemoveAxis;
        /// The elements in logical order.
        fn flatten(self) -> Var<Array1<V::Scalar>>;
    }

    /// The elements in another shape. See [`reshape`](arrays::reshape()).
    #[inline]
    #[track_caller]
    pub fn reshape<E: IntoDimension<Dim: 'static>>(
        self,
        shape: E,
    ) -> Var<Array<V::Scalar, E::Dim>> {
        retype(arrays::reshape(self, shape))
    }

    forward! {
        /// `f` of each element.
        fn map(self, f: impl FnMut(Var<V::Scalar>) -> Var<V::Scalar>) -> Var<Tangent<V>>;
    }

    /// `f` of the state so far and each element in logical order.
    #[track_caller]
    pub fn fold<State>(self, first: State, f: impl FnMut(State, Var<V::Scalar>) -> State) -> State {
        arrays::fold(self, first, f)
    }
}

/// Matrices.
impl<T: Real> Var<Array2<T>> {
    forward! {
        /// The main diagonal.
        fn diag(self) -> Var<Array1<T>>;
        /// The lower triangle.
        fn tril(self, k: isize) -> Var<Array2<T>>;
        /// The upper triangle.
        fn triu(self, k: isize) -> Var<Array2<T>>;
    }

    /// The number of rows.
    #[track_caller]
    pub fn nrows(self) -> usize {
        self.dim().0
    }

    /// The number of columns.
    #[track_caller]
    pub fn ncols(self) -> usize {
        self.dim().1
    }

    /// The row at `index`.
    ///
    /// # Panics
    /// If there is no such row.
    #[track_caller]
    pub fn row(self, index: usize) -> Var<Array1<T>> {
        self.index_axis(Axis(0), index)
    }

    /// The column at `index`.
    ///
    /// # Panics
    /// If there is no such column.
    #[track_caller]
    pub fn column(self, index: usize) -> Var<Array1<T>> {
        self.index_axis(Axis(1), index)
    }
}

impl<V: Differentiable> SealedRanked for Var<V> {}

impl<V: Differentiable<Form: RankedForm>> Ranked for Var<V> {
    type WithDim<D: Dimension + 'static> = Var<Of<<V::Form as RankedForm>::WithDim<D>, V::Scalar>>;
}

/// Indexing and rearranging.
impl<T: Real, D: Dimension + 'static> Var<Array<T, D>> {
    /// The part that `s![..]` describes. See [`slice`](arrays::slice()).
    #[inline]
    #[track_caller]
    pub fn slice<I: SliceArg<D> + 'static>(self, info: I) -> Var<Array<T, I::OutDim>> {
        retype(arrays::slice(self, info))
    }

    forward! {
        /// The subviews at `indices`.
        fn select(self, axis: Axis, indices: &[usize]) -> Var<Array<T, D>>;
        /// The subview at `index`.
        fn index_axis(self, axis: Axis, index: usize) -> Var<Array<T, D::Smaller>> where D: RemoveAxis;
        /// The elements at `indices`.
        fn gather(self, indices: impl IntoIterator<Item: IntoDimension<Dim = D>>) -> Var<Array1<T>>;
        /// The elements at which `mask` holds.
        fn masked(self, mask: &ArrayRef<bool, D>) -> Var<Array1<T>>;
        /// The subviews at which `mask` holds.
        fn masked_axis(self, axis: Axis, mask: &[bool]) -> Var<Array<T, D>>;
    }

    /// The transpose. See [`transpose`](arrays::transpose()).
    #[inline]
    #[track_caller]
    pub fn t(self) -> Var<Array<T, D>> {
        retype(arrays::transpose(self))
    }

    forward! {
        /// The axes in another order.
        fn permute(self, axes: impl IntoDimension<Dim = D>) -> Var<Array<T, D>>;
        /// A new axis of length 1.
        fn insert_axis(self, axis: Axis) -> Var<Array<T, D::Larger>>;
        /// The array backwards.
        fn reverse(self, axis: Axis) -> Var<Array<T, D>>;
        /// Each subview several times.
        fn repeat(self, axis: Axis, count: usize) -> Var<Array<T, D>>;
        /// The whole several times.
        fn tile(self, axis: Axis, count: usize) -> Var<Array<T, D>>;
        /// Each lane in ascending order.
        fn sort(self, axis: Axis) -> Var<Array<T, D>>;
    }

    /// A copy with a part replaced. See [`assign`](arrays::assign()).
    #[inline]
    #[track_caller]
    pub fn assign<B: Argument<Form: Container>>(
        self,
        info: impl SliceArg<D> + 'static,
        values: B,
    ) -> Var<Array<T, D>>
    where
        Var<T>: Promote<B::Scalar>,
    {
        retype(arrays::assign(self, info, values))
    }

    /// A copy with some subviews replaced. See [`put`](arrays::put()).
    #[inline]
    #[track_caller]
    pub fn put<B: Argument<Form: Container>>(
        self,
        axis: Axis,
        indices: &[usize],
        values: B,
    ) -> Var<Array<T, D>>
    where
        Var<T>: Promote<B::Scalar>,
    {
        retype(arrays::put(self, axis, indices, values))
    }

    /// A copy with values added to some subviews. See [`scatter_add`](arrays::scatter_add()).
    #[inline]
    #[track_caller]
    pub fn scatter_add<B: Argument<Form: Container>>(
        self,
        axis: Axis,
        indices: &[usize],
        values: B,
    ) -> Var<Array<T, D>>
    where
        Var<T>: Promote<B::Scalar>,
    {
        retype(arrays::scatter_add(self, axis, indices, values))
    }

    /// The number of elements.
    #[track_caller]
    pub fn len(self) -> usize {
        len_of(&self)
    }

    /// Whether there are no elements.
    #[track_caller]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element at `index`, such as `2` or `(0, 1)`, in constant time.
    ///
    /// # Panics
    /// If the index is out of bounds.
    #[inline]
    #[track_caller]
    pub fn at(self, index: impl IntoDimension<Dim = D>) -> Var<T> {
        self.element_at(index.into_dimension())
    }

    /// An array of tracked scalars, for code that changes elements. `Var::from` converts back.
    #[track_caller]
    pub fn to_array(self) -> Array<Var<T>, D> {
        Var::<T>::unpack::<Dense<D>>(self)
    }

    /// The elements in logical order, as tracked scalars.
    #[track_caller]
    pub fn to_vec(self) -> Vec<Var<T>> {
        self.to_array().into_raw_vec_and_offset().0
    }

    /// The same as an iterator.
    #[track_caller]
    pub fn iter(self) -> std::vec::IntoIter<Var<T>> {
        self.to_vec().into_iter()
    }
}

impl<T: Real, D: Dimension + 'static> IntoIterator for Var<Array<T, D>> {
    type Item = Var<T>;
    type IntoIter = std::vec::IntoIter<Var<T>>;

    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[diagnostic::on_unimplemented(
    message = "a tracked array has no `[]`, which would have to return a reference",
    label = "write `.at(index)`, or index the result of `.to_array()`"
)]
pub trait NoIndex {}

/// Never applies. It is here so that `x[i]` gets an error that says what to write.
#[doc(hidden)]
impl<V: Differentiable, I: NoIndex> std::ops::Index<I> for Var<V> {
    type Output = ();

    fn index(&self, _: I) -> &() {
        &()
    }
}

/// Joins tracked scalars into one tracked array.
impl<T: Real, D: Dimension + 'static> From<Array<Var<T>, D>> for Var<Array<T, D>> {
    #[track_caller]
    fn from(scalars: Array<Var<T>, D>) -> Self {
        assembled::<Dense<D>, _>(scalars)
    }
}

impl<T: Real> FromIterator<Var<T>> for Var<Array1<T>> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = Var<T>>>(scalars: I) -> Self {
        let scalars = scalars.into_iter();
        let mut buffer = pool::take(scalars.size_hint().0, Var::zero());
        buffer.clear();
        buffer.extend(scalars);
        Array1::from(buffer).into()
    }
}
