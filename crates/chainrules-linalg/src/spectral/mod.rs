//! Eigenvalues of symmetric matrices, and singular values. The derivatives are those of Giles (2008) and
//! Townsend (2016), and of Daleckii and Krein for functions of a matrix.

mod eigen;
mod functions;
mod singular;
mod ties;

use chainrules_core::Real;
use ndarray::{Array2, ArrayRef2};

use crate::matrices::build;
pub use eigen::{Eigh, eigh, eigvalsh};
pub use functions::{MapEigenvalues, logm, map_eigenvalues, sqrtm};
pub use singular::{Svd, svd, svdvals};

/// ±1 per column, which makes its entry of largest magnitude positive.
fn signs(vectors: &ArrayRef2<f64>) -> Vec<f64> {
    let largest = |best: f64, &x: &f64| if x.abs() > best.abs() { x } else { best };
    vectors
        .columns()
        .into_iter()
        .map(|column| column.iter().fold(0.0, largest).signum())
        .collect()
}

fn signed<T: Real>(vectors: &ArrayRef2<f64>, signs: &[f64]) -> Array2<T> {
    build(vectors.dim(), |i, k| {
        T::from_constant(vectors[(i, k)] * signs[k])
    })
}

fn is_zero<T: Real>(a: &ArrayRef2<T>) -> bool {
    a.iter().all(|x| x.is_hard_zero())
}

/// The halves of `a` that are even and odd under transposition, at one place.
fn halves<T: Real>(a: &ArrayRef2<T>, i: usize, j: usize) -> (T, T) {
    let half = T::from_constant(0.5);
    (
        (a[(i, j)] + a[(j, i)]) * half,
        (a[(i, j)] - a[(j, i)]) * half,
    )
}
