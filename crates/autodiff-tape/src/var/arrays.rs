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

/// `"doc" method = function [generics] (arguments) -> Value [bounds];` per method.
macro_rules! forward {
    ($($doc:literal $name:ident = $function:ident [$($generics:tt)*] ($($x:ident: $X:ty),*) -> $Y:ty [$($bounds:tt)*];)*) => {$(
        #[doc = concat!($doc, " See [`", stringify!($function), "`](arrays::", stringify!($function), "()).")]
        #[inline]
        #[track_caller]
        pub fn $name<$($generics)*>(self $(, $x: $X)*) -> Var<$Y>
        where
            $($bounds)*
        {
            retype(arrays::$function(self $(, $x)*))
        }
    )*};
}

/// The arrangement `K` of the kind of number in a `V`.
type Like<V, K> = Of<
    <<<V as Differentiable>::Form as Arranged>::Domain as Domain>::Of<K>,
    <V as Differentiable>::Scalar,
>;
type Lanes<V> = PerLane<Var<V>>;
type DimOf<V> = <<V as Differentiable>::Form as Arranged>::Dim;

/// Reductions of real and complex arrays.
impl<V: Differentiable<Form: Numeric>> Var<V> {
    forward! {
        "The sum of all elements." sum = sum [] () -> Like<V, Point> [];
        "The mean of all elements." mean = mean [] () -> Like<V, Point> [];
        "The product of all elements." product = product [] () -> Like<V, Point> [];
        "The variance." var = var [] (ddof: usize) -> V::Scalar [];
        "The standard deviation." std = std [] (ddof: usize) -> V::Scalar [];
        "The Euclidean norm." norm = norm [] () -> V::Scalar [];
        "The sum of each lane." sum_axis = sum_axis [] (axis: Axis) -> Like<V, Lanes<V>> [DimOf<V>: RemoveAxis];
        "The mean of each lane." mean_axis = mean_axis [] (axis: Axis) -> Like<V, Lanes<V>> [DimOf<V>: RemoveAxis];
        "The product of each lane." product_axis = product_axis [] (axis: Axis) -> Like<V, Lanes<V>> [DimOf<V>: RemoveAxis];
        "The variance of each lane." var_axis = var_axis [] (axis: Axis, ddof: usize) -> Of<Lanes<V>, V::Scalar> [DimOf<V>: RemoveAxis];
        "The standard deviation of each lane." std_axis = std_axis [] (axis: Axis, ddof: usize) -> Of<Lanes<V>, V::Scalar> [DimOf<V>: RemoveAxis];
        "The norm of each lane." norm_axis = norm_axis [] (axis: Axis) -> Of<Lanes<V>, V::Scalar> [DimOf<V>: RemoveAxis];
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
        "The greatest element." max_element = max_element [] () -> V::Scalar [];
        "The least element." min_element = min_element [] () -> V::Scalar [];
        "ln Σ eˣ." logsumexp = logsumexp [] () -> V::Scalar [];
        "eˣ/Σ eˣ." softmax = softmax [] () -> Tangent<V> [];
        "x − ln Σ eˣ." log_softmax = log_softmax [] () -> Tangent<V> [];
        "The running sums." cumsum = cumsum [] () -> Tangent<V> [];
        "The running products." cumprod = cumprod [] () -> Tangent<V> [];
        "The greatest element of each lane." max_axis = max_axis [] (axis: Axis) -> Of<Lanes<V>, V::Scalar> [DimOf<V>: RemoveAxis];
        "The least element of each lane." min_axis = min_axis [] (axis: Axis) -> Of<Lanes<V>, V::Scalar> [DimOf<V>: RemoveAxis];
        "ln Σ eˣ of each lane." logsumexp_axis = logsumexp_axis [] (axis: Axis) -> Of<Lanes<V>, V::Scalar> [DimOf<V>: RemoveAxis];
        "The softmax of each lane." softmax_axis = softmax_axis [] (axis: Axis) -> Tangent<V> [DimOf<V>: RemoveAxis];
        "The log softmax of each lane." log_softmax_axis = log_softmax_axis [] (axis: Axis) -> Tangent<V> [DimOf<V>: RemoveAxis];
        "The running sums of each lane." cumsum_axis = cumsum_axis [] (axis: Axis) -> Tangent<V> [DimOf<V>: RemoveAxis];
        "The running products of each lane." cumprod_axis = cumprod_axis [] (axis: Axis) -> Tangent<V> [DimOf<V>: RemoveAxis];
        "The elements in logical order." flatten = flatten [] () -> Array1<V::Scalar> [];
        "The elements in another shape." reshape = reshape [E: IntoDimension<Dim: 'static>] (shape: E) -> Array<V::Scalar, E::Dim> [];
        "`f` of each element." map = map [] (f: impl FnMut(Var<V::Scalar>) -> Var<V::Scalar>) -> Tangent<V> [];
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
        "The main diagonal." diag = diag [] () -> Array1<T> [];
        "The lower triangle." tril = tril [] (k: isize) -> Array2<T> [];
        "The upper triangle." triu = triu [] (k: isize) -> Array2<T> [];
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
    forward! {
        "The part that `s![..]` describes." slice = slice [I: SliceArg<D> + 'static] (info: I) -> Array<T, I::OutDim> [];
        "The subviews at `indices`." select = select [] (axis: Axis, indices: &[usize]) -> Array<T, D> [];
        "The subview at `index`." index_axis = index_axis [] (axis: Axis, index: usize) -> Array<T, D::Smaller> [D: RemoveAxis];
        "The elements at `indices`." gather = gather [] (indices: impl IntoIterator<Item: IntoDimension<Dim = D>>) -> Array1<T> [];
        "The elements at which `mask` holds." masked = masked [] (mask: &ArrayRef<bool, D>) -> Array1<T> [];
        "The subviews at which `mask` holds." masked_axis = masked_axis [] (axis: Axis, mask: &[bool]) -> Array<T, D> [];
        "The transpose." t = transpose [] () -> Array<T, D> [];
        "The axes in another order." permute = permute [] (axes: impl IntoDimension<Dim = D>) -> Array<T, D> [];
        "A new axis of length 1." insert_axis = insert_axis [] (axis: Axis) -> Array<T, D::Larger> [];
        "The array backwards." reverse = reverse [] (axis: Axis) -> Array<T, D> [];
        "Each subview several times." repeat = repeat [] (axis: Axis, count: usize) -> Array<T, D> [];
        "The whole several times." tile = tile [] (axis: Axis, count: usize) -> Array<T, D> [];
        "Each lane in ascending order." sort = sort [] (axis: Axis) -> Array<T, D> [];
        "A copy with a part replaced." assign = assign [B: Argument<Form: Container>] (info: impl SliceArg<D> + 'static, values: B) -> Array<T, D> [Var<T>: Promote<B::Scalar>];
        "A copy with some subviews replaced." put = put [B: Argument<Form: Container>] (axis: Axis, indices: &[usize], values: B) -> Array<T, D> [Var<T>: Promote<B::Scalar>];
        "A copy with values added to some subviews." scatter_add = scatter_add [B: Argument<Form: Container>] (axis: Axis, indices: &[usize], values: B) -> Array<T, D> [Var<T>: Promote<B::Scalar>];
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
