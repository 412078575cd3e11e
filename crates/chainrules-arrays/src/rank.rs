//! The same kind of array at another rank.

use chainrules_core::{Dense, Form};
use ndarray::{ArrayBase, Dimension, Ix1, Ix2, Ix3, RawData};

/// An array type, plain or tracked, that exists at every rank.
pub trait Ranked: Sealed {
    /// The array of dimension `D` with the same scalar and storage.
    type WithDim<D: Dimension + 'static>;
}

/// Keeps [`Ranked`] to this workspace.
pub trait Sealed {}

impl<S: RawData, E> Sealed for ArrayBase<S, E> {}

/// The form of a [`Ranked`] array.
pub trait RankedForm: Form {
    /// The same at the dimension `D`.
    type WithDim<D: Dimension + 'static>: Form;
}

impl<E: Dimension + 'static> RankedForm for Dense<E> {
    type WithDim<D: Dimension + 'static> = Dense<D>;
}

impl<S: RawData, E> Ranked for ArrayBase<S, E> {
    type WithDim<D: Dimension + 'static> = ArrayBase<S, D>;
}

/// The vector with the scalar and the storage of `A`.
///
/// ```
/// use ndarray::{ArcArray1, ArcArray2};
///
/// let vector: chainrules_arrays::VectorOf<ArcArray2<f32>> = ArcArray1::<f32>::zeros(3);
/// assert_eq!(vector.len(), 3);
/// ```
pub type VectorOf<A> = <A as Ranked>::WithDim<Ix1>;

/// The matrix with the scalar and the storage of `A`.
pub type MatrixOf<A> = <A as Ranked>::WithDim<Ix2>;

/// The array of rank 3 with the scalar and the storage of `A`.
pub type Tensor3Of<A> = <A as Ranked>::WithDim<Ix3>;
