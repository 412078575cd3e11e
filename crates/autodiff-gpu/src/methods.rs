//! The methods of plain and tracked device arrays.

use std::marker::PhantomData;

use chainrules_broadcast::elementwise;
use chainrules_core::engine::dim_of;
use chainrules_core::*;
use ndarray::{Axis, Dimension, RemoveAxis, SliceArg};

use crate::rules::apply_on_device;
use crate::rules::fused::Beside;
use crate::rules::joining::{MatrixProduct, Multiplies, ScatterAdd};
use crate::rules::transfer::ToHost;
use crate::rules::unary::{Function, Reduction, Typed};
use crate::{DeviceArray, DeviceIndices, OnDevice};

#[track_caller]
fn call<K: Beside, A: Argument<Form = OnDevice<D>>, D: Dimension + 'static>(
    x: &A,
    function: Function,
) -> At<K, A::Scalar> {
    apply_on_device(Typed::<K>(function, PhantomData), (ByRef(x),))
}

macro_rules! along {
    ($($doc:literal $name:ident $Reduction:ident;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        fn $name(&self, axis: Axis) -> At<OnDevice<D::Smaller>, Self::Scalar>
        where
            D: RemoveAxis,
        {
            call::<OnDevice<D::Smaller>, _, _>(self, Function::Reduce(Reduction::$Reduction, Some(axis)))
        }
    )*};
}

/// The methods of plain and tracked device arrays of dimension `D`. Each means what it does for a tracked
/// array on the host, and panics on the same mistakes. Sums are accumulated in double precision, in an order
/// that is the same on every run.
pub trait DeviceOps<D: Dimension + 'static>: Argument<Form = OnDevice<D>> + Sized {
    /// A copy on the host. Its cotangent goes back to the device.
    #[track_caller]
    fn to_host(&self) -> At<Dense<D>, Self::Scalar> {
        apply_on_device(ToHost, (ByRef(self),))
    }

    /// The shape, in the form of ndarray's `dim`.
    #[track_caller]
    fn dim(&self) -> D::Pattern {
        dim_of(self).into_pattern()
    }

    /// The number of elements.
    #[track_caller]
    fn len(&self) -> usize {
        dim_of(self).size()
    }

    /// Whether there are no elements.
    #[track_caller]
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The sum of all elements.
    #[track_caller]
    fn sum(&self) -> Self::Scalar {
        call::<Point, _, _>(self, Function::Reduce(Reduction::Sum, None))
    }

    /// The mean of all elements.
    #[track_caller]
    fn mean(&self) -> Self::Scalar {
        self.sum() / Self::Scalar::from_constant(self.len() as f64)
    }

    /// The greatest element. Ties share the derivative.
    #[track_caller]
    fn max_element(&self) -> Self::Scalar {
        call::<Point, _, _>(self, Function::Reduce(Reduction::Max, None))
    }

    /// ln Σ eˣ.
    #[track_caller]
    fn logsumexp(&self) -> Self::Scalar {
        call::<Point, _, _>(self, Function::Reduce(Reduction::LogSumExp, None))
    }

    along! {
        "The sum of each lane." sum_axis Sum;
        "The greatest element of each lane." max_axis Max;
        "ln Σ eˣ of each lane." logsumexp_axis LogSumExp;
    }

    /// The mean of each lane.
    #[track_caller]
    fn mean_axis(&self, axis: Axis) -> At<OnDevice<D::Smaller>, Self::Scalar>
    where
        D: RemoveAxis,
    {
        let sums = self.sum_axis(axis);
        engine::retype(elementwise(
            functions::Div,
            (
                sums,
                Self::Scalar::from_constant(dim_of(self)[axis.0] as f64),
            ),
        ))
    }

    /// The product of vectors and matrices, by cuBLAS.
    #[track_caller]
    fn matmul<B: Argument<Form = OnDevice<E>>, E: Dimension + 'static, S: Real>(
        &self,
        other: B,
    ) -> At<D::Product, S>
    where
        D: Multiplies<E>,
        Self::Scalar: Promote<B::Scalar, Output = S>,
    {
        apply_on_device(MatrixProduct, (ByRef(self), other))
    }

    /// The transpose.
    #[track_caller]
    fn t(&self) -> At<OnDevice<D>, Self::Scalar> {
        call::<OnDevice<D>, _, _>(self, Function::Transpose)
    }

    /// The part that `s![..]` describes.
    #[track_caller]
    fn slice<I: SliceArg<D, OutDim: 'static>>(
        &self,
        info: I,
    ) -> At<OnDevice<I::OutDim>, Self::Scalar> {
        call::<OnDevice<I::OutDim>, _, _>(self, Function::Slice(info.as_ref().to_vec()))
    }

    /// The subviews at `indices` along `axis`.
    #[track_caller]
    fn select(&self, axis: Axis, indices: &DeviceIndices) -> At<OnDevice<D>, Self::Scalar> {
        call::<OnDevice<D>, _, _>(self, Function::Select(axis, indices.clone()))
    }

    /// A copy with `values`, which have the shape of the selection, added to the subviews at `indices`.
    #[track_caller]
    fn scatter_add<B: Argument<Form = OnDevice<D>>, S: Real>(
        &self,
        axis: Axis,
        indices: &DeviceIndices,
        values: B,
    ) -> At<OnDevice<D>, S>
    where
        Self::Scalar: Promote<B::Scalar, Output = S>,
    {
        apply_on_device(ScatterAdd(axis, indices.clone()), (ByRef(self), values))
    }
}

impl<A: Argument<Form = OnDevice<D>>, D: Dimension + 'static> DeviceOps<D> for A {}

/// Those of one argument, as ndarray has them for a plain array. `broadcast` has the rest.
macro_rules! functions_of_one {
    ($($doc:literal $name:ident $Rule:ident $others:tt;)*) => {
        $(functions_of_one!(@ $doc $name $Rule $others);)*
    };
    (@ $doc:literal $name:ident $Rule:ident ()) => {
        #[doc = $doc]
        #[track_caller]
        pub fn $name(&self) -> Self {
            engine::retype(elementwise(functions::$Rule, (self,)))
        }
    };
    (@ $($rest:tt)*) => {};
}

impl<T: Real, D: Dimension + 'static> DeviceArray<T, D> {
    __float_functions!(functions_of_one);

    /// x to a whole power.
    #[track_caller]
    pub fn powi(&self, n: i32) -> Self {
        engine::retype(elementwise(functions::Powi(n), (self,)))
    }
}
