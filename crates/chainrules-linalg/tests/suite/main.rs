//! Each rule's value against its definition, and its derivatives against finite differences.

mod factorizations;
mod matmul;
mod scaled;
mod systems;

use ndarray::{Array2, ArrayRef, Dimension};

/// Orders on both sides of the one at which faer takes over.
const ORDERS: [usize; 4] = [0, 1, 3, 13];

/// Well conditioned, not symmetric, and in need of pivoting.
fn general(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, j)| {
        let peak = if (i + 1) % rows == j % rows {
            2.0 + i as f64 * 0.4
        } else {
            0.0
        };
        ((i * i + 3 * j + 5 * i * j + 1) as f64).sin() * 0.3 + peak
    })
}

/// Its symmetric part is positive definite, with distinct eigenvalues.
fn definite(n: usize) -> Array2<f64> {
    Array2::from_shape_fn((n, n), |(i, j)| {
        ((2 * i + j * j) as f64).cos() * 0.2 + if i == j { 2.0 + i as f64 } else { 0.0 }
    })
}

#[track_caller]
fn assert_close<D: Dimension>(got: &ArrayRef<f64, D>, want: &ArrayRef<f64, D>) {
    let size = want.fold(0.0_f64, |size, x| size.max(x.abs()));
    let close = |(got, want): (&f64, &f64)| (got - want).abs() <= 1e-13 * size;
    assert!(
        got.shape() == want.shape() && got.iter().zip(want).all(close),
        "{got} is not {want}"
    );
}
