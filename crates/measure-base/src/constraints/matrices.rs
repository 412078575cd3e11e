//! Covariance and correlation matrices, and their Cholesky factors.

use std::f64::consts::LN_2;

use chainrules_arrays::transpose;
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::{assembled, pool};
use chainrules_core::toolkit::Pooled;
use chainrules_core::*;
use chainrules_linalg::{Matmul, cholesky};
use ndarray::{Array1, Array2, Ix2};

use super::sized;
use crate::requirement::{asymmetry, is_cholesky_factor, is_correlation_factor, is_one};

sized! {
    /// Lower triangular matrices of this order with a positive diagonal. The coordinates fill the triangle
    /// row by row, and those on the diagonal are its logarithms.
    CovarianceCholesky(k): k * (k + 1) / 2 => Matrix [k, k];
    forward |u| { triangle::<S>(u, k, |_| 1) }
    inside |l| is_cholesky_factor(&l);
    backward |l| { triangle_coordinates::<S>(l) }

    /// Symmetric positive definite matrices of this order: L Lᵀ, for the L of [`CovarianceCholesky`].
    Covariance(k): k * (k + 1) / 2 => Matrix [k, k];
    forward |u| {
        let (l, log_jacobian) = triangle::<S>(u, k, |i| k - i + 1);
        (times_transpose::<S>(l), log_jacobian + S::from_constant(k as f64 * LN_2))
    }
    inside |x| asymmetry(&x).is_none();
    backward |x| { triangle_coordinates::<S>(factor::<S>("Covariance", x)?) }

    /// The Cholesky factors of correlation matrices of this order. Row by row below the diagonal, each element
    /// takes the share tanh u of the length that its row has left.
    CorrelationCholesky(k): k * k.saturating_sub(1) / 2 => Matrix [k, k];
    forward |u| { unit_rows::<S>(u, k, by_rows(k), |i, j| i - j + 1) }
    inside |l| is_correlation_factor(&l);
    backward |l| { unit_row_coordinates::<S>(l, by_rows(k)) }

    /// Correlation matrices of this order: L Lᵀ, for an L as in [`CorrelationCholesky`] that is filled column
    /// by column.
    ///
    /// Where coordinates are beyond about ±10 the matrix is singular to rounding, and its determinant is lost. So prefer
    /// the factor.
    Correlation(k): k * k.saturating_sub(1) / 2 => Matrix [k, k];
    forward |u| {
        let (l, log_jacobian) = unit_rows::<S>(u, k, by_columns(k), |_, j| k - j);
        // A large power of the determinant would magnify the rounding of the diagonal.
        let x = (&times_transpose::<S>(l), &Array2::<S::Base>::eye(k)).broadcast_as::<Matrix, S, _>(|(x, one)| one.eq(1.0).select(one, x));
        (x, log_jacobian)
    }
    inside |x| asymmetry(&x).is_none() && x.diag().iter().all(|&x| is_one(x));
    backward |x| { unit_row_coordinates::<S>(factor::<S>("Correlation", x)?, by_columns(k)) }
}

fn times_transpose<S: Real>(l: At<Matrix, S>) -> At<Matrix, S> {
    l.matmul(transpose(ByRef(&l)))
}

fn factor<S: Real>(function: &'static str, x: At<Matrix, S>) -> Result<At<Matrix, S>, Error> {
    cholesky(x).map_err(|_| Error::OutsideSupport { function })
}

fn lower_triangle(k: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..k).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

fn by_rows(k: usize) -> impl Iterator<Item = (usize, usize)> {
    lower_triangle(k).filter(|(i, j)| i != j)
}

fn by_columns(k: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..k).flat_map(move |j| (j + 1..k).map(move |i| (i, j)))
}

/// The factor, and the sum of the logarithms of its diagonal, each `power(row)` times.
fn triangle<S: Real>(
    u: At<Vector, S>,
    k: usize,
    power: impl Fn(usize) -> usize,
) -> (At<Matrix, S>, S) {
    let u = Pooled::<Vector, S>::new(S::unpack::<Vector>(u));
    let (u, mut l, mut log_jacobian) = (Vector::elements(&u), pool::blank(Ix2(k, k)), S::zero());
    let rows = Matrix::elements_mut(&mut l).chunks_exact_mut(k.max(1));
    for (i, row) in rows.enumerate() {
        let u = &u[i * (i + 1) / 2..][..=i];
        row[..i].copy_from_slice(&u[..i]);
        row[i] = u[i].exp();
        row[i + 1..].fill(S::zero());
        log_jacobian += u[i] * S::from_constant(power(i) as f64);
    }
    (assembled::<Matrix, S>(l), log_jacobian)
}

fn triangle_coordinates<S: Real>(l: At<Matrix, S>) -> At<Vector, S> {
    let l = S::unpack::<Matrix>(l);
    let coordinate = |(i, j)| if i == j { l[(i, j)].ln() } else { l[(i, j)] };
    assembled::<Vector, S>(Array1::from_iter(lower_triangle(l.nrows()).map(coordinate)))
}

/// The factor, and the sum of ln sech u, each `power(row, column)` times.
fn unit_rows<S: Real>(
    u: At<Vector, S>,
    k: usize,
    places: impl Iterator<Item = (usize, usize)>,
    power: impl Fn(usize, usize) -> usize,
) -> (At<Matrix, S>, S) {
    // The diagonal holds the length that each row has left.
    let (mut l, mut log_jacobian) = (Array2::<S>::eye(k), S::zero());
    for ((i, j), u) in places.zip(S::unpack::<Vector>(u)) {
        let ln_sech = S::from_constant(LN_2) - u.logaddexp(-u);
        l[(i, j)] = l[(i, i)] * u.tanh();
        l[(i, i)] *= ln_sech.exp();
        log_jacobian += ln_sech * S::from_constant(power(i, j) as f64);
    }
    (assembled::<Matrix, S>(l), log_jacobian)
}

/// sinh u is an element over the length of the rest of its row, in which nothing cancels.
fn unit_row_coordinates<S: Real>(
    l: At<Matrix, S>,
    places: impl Iterator<Item = (usize, usize)>,
) -> At<Vector, S> {
    let mut rest = S::unpack::<Matrix>(l);
    let l = rest.clone();
    for i in 0..l.nrows() {
        for j in (0..i).rev() {
            rest[(i, j)] = l[(i, j)].hypot(rest[(i, j + 1)]);
        }
    }
    let coordinate = |(i, j): (usize, usize)| (l[(i, j)] / rest[(i, j + 1)]).asinh();
    assembled::<Vector, S>(places.map(coordinate).collect())
}
