//! The vectors and matrices of nalgebra.

use std::marker::PhantomData;
use std::slice;

use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, OMatrix};

use crate::engine::Update;
use crate::{Argument, Differentiable, Form, Real, Shape, tangent};

/// The form of a vector or a matrix of nalgebra, with `R` rows and `C` columns. Its logical order is by rows, as an array's is.
#[derive(Clone, Copy, Debug)]
pub struct Nalgebra<R, C>(PhantomData<(R, C)>);

/// Where each element is stored, in logical order.
fn positions((rows, columns): (usize, usize)) -> impl Iterator<Item = usize> {
    (0..rows).flat_map(move |i| (0..columns).map(move |j| j * rows + i))
}

impl<R: Dim, C: Dim> Form for Nalgebra<R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    type Of<T: Real> = OMatrix<T, R, C>;
    type At<S: Real> = S::Compound<Self>;
    crate::__borrowed_whole!();

    fn shape<T: Real>(x: &Self::Of<T>) -> Shape {
        [x.nrows(), x.ncols()][..].into()
    }

    fn runs<'a, T: Real>(x: &'a Self::Of<T>, f: &mut impl FnMut(&'a [T])) {
        positions(x.shape()).for_each(|k| f(slice::from_ref(&x.as_slice()[k])));
    }

    fn runs_mut<'a, T: Real>(x: &'a mut Self::Of<T>, f: &mut impl FnMut(&'a mut [T])) {
        let rows = x.nrows();
        let mut columns = Vec::from_iter(x.as_mut_slice().chunks_exact_mut(rows.max(1)));
        for _ in 0..rows {
            columns
                .iter_mut()
                .flat_map(|rest| rest.split_off_mut(..1))
                .for_each(&mut *f);
        }
    }

    fn map<T: Real, U: Real>(x: &Self::Of<T>, f: &mut impl FnMut(T) -> U) -> Self::Of<U> {
        let mut y = x.map(|_| U::zero());
        positions(x.shape()).for_each(|k| y[k] = f(x[k]));
        y
    }

    fn zip<T: Real, U: Real>(x: &mut Self::Of<T>, y: &Self::Of<U>, f: &mut impl FnMut(&mut T, U)) {
        positions(y.shape()).for_each(|k| f(&mut x[k], y[k]));
    }
}

impl<T: Real, R: Dim, C: Dim> Differentiable for OMatrix<T, R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    type Scalar = T;
    type Form = Nalgebra<R, C>;
    type With<S: Real> = OMatrix<S, R, C>;

    fn to_tangent(&self) -> Self {
        self.clone()
    }

    fn update(&mut self, tangent: &Self, update: Update<T>) {
        tangent::assert_same_shape::<Self::Form, T, T>("a value and its tangent", self, tangent);
        Self::Form::zip(self, tangent, &mut |x, y| update.apply(x, y));
    }
}

impl<T: Real, R: Dim, C: Dim> Argument for OMatrix<T, R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    crate::__plain_argument!(Self);
}

impl<T: Real, R: Dim, C: Dim> Argument for &OMatrix<T, R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    crate::__plain_argument!(OMatrix<T, R, C>);
}
