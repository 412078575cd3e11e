//! Forms that elementwise rules work on.

use ndarray::{
    Array, ArrayRef, ArrayView, ArrayView0, ArrayView1, DimMax, Dimension, Ix0, Ix1, aview0,
};

use crate::engine::pool;
use crate::{Dense, Form, Point, Real};

/// A form that is a regular arrangement of scalars, so that elementwise rules apply to it.
#[diagnostic::on_unimplemented(
    message = "there is no elementwise rule for a value of form `{Self}`",
    note = "elementwise operations take scalars and arrays: read a struct's fields first"
)]
pub trait Container: Form + Join<Point, Output = Self> + Join<Self, Output = Self> {
    /// The ndarray dimension of the arrangement.
    type Dim: Dimension + 'static;

    #[doc(hidden)]
    fn array<T: Real>(x: &Self::Ref<T>) -> ArrayView<'_, T, Self::Dim>;

    /// The scalars in logical order, after moving them into that order if need be.
    #[doc(hidden)]
    fn elements_mut<T: Real>(x: &mut Self::Of<T>) -> &mut [T];

    /// A value whose scalars are arbitrary, for the caller to overwrite.
    #[doc(hidden)]
    fn blank<T: Real>(dim: Self::Dim) -> Self::Of<T>;
}

/// The form that results from broadcasting two containers together.
#[diagnostic::on_unimplemented(
    message = "the forms `{Self}` and `{Other}` do not broadcast together"
)]
pub trait Join<Other> {
    /// The one of higher rank.
    type Output: Container;
}

impl Container for Point {
    type Dim = Ix0;

    #[inline]
    fn array<T: Real>(x: &T) -> ArrayView0<'_, T> {
        aview0(x)
    }

    #[inline]
    fn elements_mut<T: Real>(x: &mut T) -> &mut [T] {
        std::slice::from_mut(x)
    }

    #[inline]
    fn blank<T: Real>(_: Ix0) -> T {
        T::zero()
    }
}

impl<D: Dimension + 'static> Container for Dense<D> {
    type Dim = D;

    #[inline]
    fn array<T: Real>(x: &ArrayRef<T, D>) -> ArrayView<'_, T, D> {
        x.view()
    }

    #[inline(always)]
    fn elements_mut<T: Real>(x: &mut Array<T, D>) -> &mut [T] {
        #[cold]
        fn standardise<T: Real, D: Dimension + 'static>(x: &mut Array<T, D>) {
            *x = Dense::map(x, &mut |x: T| x);
        }
        if !x.is_standard_layout() {
            standardise(x);
        }
        x.as_slice_mut().expect("the layout is standard")
    }

    #[inline(always)]
    #[track_caller]
    fn blank<T: Real>(dim: D) -> Array<T, D> {
        let Some(len) = dim.size_checked() else {
            panic!("an array of shape {:?} has too many elements", dim.slice());
        };
        pool::into_array(dim, pool::take(len, T::zero()))
    }
}

impl<K: Container> Join<K> for Point {
    type Output = K;
}

impl<D: Dimension + 'static> Join<Point> for Dense<D> {
    type Output = Self;
}

impl<D: DimMax<E> + 'static, E: Dimension + 'static> Join<Dense<E>> for Dense<D> {
    type Output = Dense<D::Output>;
}

/// A list of scalars acts as a vector.
macro_rules! list {
    ([$($generics:tt)*] $List:ty, |$len:ident| $blank:expr) => {
        impl<$($generics)*> Container for $List {
            type Dim = Ix1;

            #[inline]
            fn array<T: Real>(x: &Self::Of<T>) -> ArrayView1<'_, T> {
                ArrayView1::from(&x[..])
            }

            #[inline]
            fn elements_mut<T: Real>(x: &mut Self::Of<T>) -> &mut [T] {
                x
            }

            fn blank<T: Real>($len: Ix1) -> Self::Of<T> {
                $blank
            }
        }

        impl<$($generics)*> Join<Point> for $List {
            type Output = Self;
        }

        impl<$($generics)*> Join<Self> for $List {
            type Output = Self;
        }

        impl<D: Dimension + 'static, $($generics)*> Join<Dense<D>> for $List where Ix1: DimMax<D> {
            type Output = Dense<<Ix1 as DimMax<D>>::Output>;
        }

        impl<D: DimMax<Ix1> + 'static, $($generics)*> Join<$List> for Dense<D> {
            type Output = Dense<D::Output>;
        }
    };
}
list!([] Vec<Point>, |len| vec![T::zero(); len[0]]);
list!([const N: usize] [Point; N], |_len| [T::zero(); N]);
