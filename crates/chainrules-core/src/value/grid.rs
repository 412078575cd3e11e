//! ndarray arrays of complex numbers and of tuples of scalars.

use std::marker::PhantomData;

use ndarray::{Array, ArrayRef, ArrayView, Dimension};
use num_complex::Complex;

use crate::engine::{Held, Operand, operand_of, pool};
use crate::{Argument, Dense, Differentiable, Form, Of, Point, Real, Shape, tangent};

/// The form of an ndarray array with dimension `D` whose elements have the form `K`, which is
/// `Complex<Point>` or a tuple of [`Point`]s.
#[derive(Clone, Copy, Debug)]
pub struct Grid<K, D>(PhantomData<(K, D)>);

/// The form of an element of a differentiable ndarray array: a scalar, a complex number, or a tuple
/// of scalars.
pub trait Cell: Form {
    /// The form of an array of them.
    type Array<D: Dimension + 'static>: Form;

    /// The scalars in one.
    #[doc(hidden)]
    const WIDTH: usize;

    #[doc(hidden)]
    fn array<T: Real, D: Dimension + 'static>(dim: D, scalars: Vec<T>) -> Of<Self::Array<D>, T>;
}

impl Cell for Point {
    type Array<D: Dimension + 'static> = Dense<D>;
    const WIDTH: usize = 1;

    fn array<T: Real, D: Dimension + 'static>(dim: D, scalars: Vec<T>) -> Array<T, D> {
        pool::into_array(dim, scalars)
    }
}

/// `$Value<T>` is a cell of `$WIDTH` scalars, which `$cell` builds from a slice.
macro_rules! grid {
    ($K:ty, $Value:ident, $WIDTH:expr, |$scalars:ident| $cell:expr) => {
        impl Cell for $K {
            type Array<D: Dimension + 'static> = Grid<Self, D>;
            const WIDTH: usize = $WIDTH;

            fn array<T: Real, D: Dimension + 'static>(dim: D, scalars: Vec<T>) -> Array<$Value<T>, D> {
                let cells = scalars.chunks_exact($WIDTH).map(|$scalars| $cell).collect();
                pool::give(scalars);
                pool::into_array(dim, cells)
            }
        }

        impl<D: Dimension + 'static> Form for Grid<$K, D> {
            type Of<T: Real> = Array<$Value<T>, D>;
            type At<S: Real> = S::Compound<Self>;
            type Ref<T: Real> = ArrayRef<$Value<T>, D>;
            type View<'a, T: Real> = ArrayView<'a, $Value<T>, D>;

            fn view<T: Real>(x: &Self::Ref<T>) -> Self::View<'_, T> {
                x.view()
            }

            fn shape<T: Real>(x: &Self::Ref<T>) -> Shape {
                x.shape().into()
            }

            fn len<T: Real>(x: &Self::Ref<T>) -> usize {
                x.len() * $WIDTH
            }

            fn runs<'a, T: Real>(x: &'a Self::Ref<T>, f: &mut impl FnMut(&'a [T])) {
                x.iter().for_each(|x| <$K>::runs(x, f));
            }

            fn runs_mut<'a, T: Real>(x: &'a mut Self::Of<T>, f: &mut impl FnMut(&'a mut [T])) {
                x.iter_mut().for_each(|x| <$K>::runs_mut(x, f));
            }

            fn map<T: Real, U: Real>(x: &Self::Ref<T>, f: &mut impl FnMut(T) -> U) -> Self::Of<U> {
                pool::into_array(x.raw_dim(), x.iter().map(|x| <$K as Form>::map(x, f)).collect())
            }

            fn zip<T: Real, U: Real>(x: &mut Self::Of<T>, y: &Self::Ref<U>, f: &mut impl FnMut(&mut T, U)) {
                x.iter_mut().zip(y).for_each(|(x, y)| <$K as Form>::zip(x, y, f));
            }

            fn hold_flat<'a, T: Real>(shape: &Shape, scalars: &'a [T]) -> Option<Held<'a, Self, T>> {
                let Shape::Axes(axes) = shape else { return None };
                Some(Held::owned(<$K as Cell>::array(D::from_dimension(axes)?, scalars.to_vec())))
            }

            fn for_each_array<T: Real>(x: &mut Self::Of<T>, visitor: &mut impl crate::engine::ArrayVisitor) {
                let $scalars = [T::nan(); $WIDTH];
                visitor.visit(x, $cell);
            }
        }

        impl<T: Real, D: Dimension + 'static> Differentiable for Array<$Value<T>, D> {
            type Scalar = T;
            type Form = Grid<$K, D>;
            type With<S: Real> = Array<$Value<S>, D>;

            fn to_tangent(&self) -> Self {
                self.as_standard_layout().into_owned()
            }

            fn update(&mut self, tangent: &Self, update: crate::engine::Update<T>) {
                tangent::assert_same_shape::<Grid<$K, D>, T, T>("a value and its tangent", self, tangent);
                Grid::<$K, D>::zip(self, tangent, &mut |x, y| update.apply(x, y));
            }

            fn into_tangent(self) -> Self {
                self
            }

            fn hold(&self) -> Held<'_, Grid<$K, D>, T> {
                Held::Borrowed(self.view())
            }
        }

        grid!(@arguments $K: Array<$Value<T>, D>, &Array<$Value<T>, D>, &ArrayRef<$Value<T>, D>, ArrayView<'_, $Value<T>, D>);
    };
    (@arguments $K:ty: $($Array:ty),*) => {$(
        impl<T: Real, D: Dimension + 'static> Argument for $Array {
            type Scalar = T;
            type Form = Grid<$K, D>;

            fn operand<S: Real>(this: &Self) -> Operand<'_, Grid<$K, D>, S> {
                operand_of(Held::<Grid<$K, D>, T>::Borrowed(ArrayRef::view(this)))
            }
        }
    )*};
}
grid!(Complex<Point>, Complex, 2, |z| Complex::new(z[0], z[1]));

macro_rules! tuple {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        const _: () = {
            type Tuple<T> = ($(crate::__repeat!($A T),)*);
            grid!(Tuple<Point>, Tuple, [$($i),*].len(), |scalars| ($(scalars[$i],)*));
        };
    };
}
crate::__for_each_arity!(tuple);
