//! Triangles and diagonals of matrices.

use std::ops::RangeInclusive;

use chainrules_core::engine::pool;
use chainrules_core::*;
use ndarray::{Array, Array1, Array2, ArrayRef1, ArrayRef2, Ix1, Ix2};

use crate::linear::linear_rule;

/// `x` with zeros above diagonal `k`, where 0 is the main one and 1 the one above it.
#[track_caller]
pub fn tril<A: Argument<Form = Matrix>>(x: A, k: isize) -> At<Matrix, A::Scalar> {
    apply(Band(isize::MIN..=k), (x,))
}

/// `x` with zeros below diagonal `k`, where 0 is the main one and 1 the one above it.
#[track_caller]
pub fn triu<A: Argument<Form = Matrix>>(x: A, k: isize) -> At<Matrix, A::Scalar> {
    apply(Band(k..=isize::MAX), (x,))
}

/// The diagonal matrix that has these elements.
#[track_caller]
pub fn from_diag<A: Argument<Form = Vector>>(x: A) -> At<Matrix, A::Scalar> {
    apply(FromDiag, (x,))
}

/// The rule of [`tril`] and [`triu`], which keeps these diagonals.
#[derive(Clone, Debug)]
pub struct Band(pub RangeInclusive<isize>);

impl Band {
    fn check(&self, _: &[usize]) {}

    fn value<T: Real>(&self, x: &ArrayRef2<T>) -> Array2<T> {
        let mut y = Matrix::map(x, &mut |_: T| T::zero());
        self.adjoint(x, &mut y);
        y
    }

    fn adjoint<T: Real>(&self, dy: &ArrayRef2<T>, dx: &mut Array2<T>) {
        for ((i, j), dx) in dx.indexed_iter_mut() {
            if self.0.contains(&(j as isize - i as isize)) {
                *dx += dy[(i, j)];
            }
        }
    }
}
linear_rule!([] Band: Ix2 => Ix2);

/// The rule of [`from_diag`].
#[derive(Clone, Copy, Debug)]
pub struct FromDiag;

impl FromDiag {
    fn check(&self, _: &[usize]) {}

    fn value<T: Real>(&self, x: &ArrayRef1<T>) -> Array2<T> {
        let mut y = pool::blank(Ix2(x.len(), x.len()));
        y.fill(T::zero());
        y.diag_mut().assign(x);
        y
    }

    fn adjoint<T: Real>(&self, dy: &Array2<T>, dx: &mut Array1<T>) {
        dx.zip_mut_with(&dy.diag(), |dx, &dy| *dx += dy);
    }
}
linear_rule!([] FromDiag: Ix1 => Ix2);
