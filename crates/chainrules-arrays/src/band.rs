//! Triangles and diagonals of matrices.

use std::ops::RangeInclusive;

use chainrules_core::toolkit::{blank, copy};
use chainrules_core::*;
use ndarray::{Array, Array1, Array2, ArrayRef2, Ix1, Ix2};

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
    fn of<T: Real>(&self, x: &ArrayRef2<T>) -> Array2<T> {
        let mut y = copy(x);
        for ((i, j), y) in y.indexed_iter_mut() {
            if !self.0.contains(&(j as isize - i as isize)) {
                *y = T::zero();
            }
        }
        y
    }
}

impl<T: Real> Rule1<Array<T, Ix2>> for Band {
    type Output = Array<T, Ix2>;
    type Error = Infallible;

    both_modes! {
        fn(self, x: Array2<T>) {}
        linear: |x| self.of(x),
        pull: |dy, dx| dx.add(self.of(dy)),
    }

    __moves_elements!(Rule1(x: Array<T, Ix2>));
}

/// The rule of [`from_diag`].
#[derive(Clone, Copy, Debug)]
pub struct FromDiag;

impl<T: Real> Rule1<Array<T, Ix1>> for FromDiag {
    type Output = Array<T, Ix2>;
    type Error = Infallible;

    both_modes! {
        fn(self, x: Array1<T>) {}
        linear: |x| {
            let mut y = blank(Ix2(x.len(), x.len()));
            y.fill(T::zero());
            y.diag_mut().assign(x);
            y
        },
        pull: |dy, dx| dx.add(dy.diag()),
    }

    __moves_elements!(Rule1(x: Array<T, Ix1>));
}
