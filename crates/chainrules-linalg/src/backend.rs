//! The calls to faer, which computes in double precision. They are not generic, so that faer is
//! compiled here and not in each user's crate. Each names its parallelism, since another crate may turn on faer's threads.

use chainrules_core::toolkit::{elements_mut, scalars_as, scalars_as_mut};
use chainrules_core::{Breakdown, Real};
use faer::diag::{Diag, DiagRef};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::lu::partial_pivoting::factor::{lu_in_place, lu_in_place_scratch};
use faer::linalg::svd::{ComputeSvdVectors, svd_scratch};
use faer::linalg::triangular_solve::*;
use faer::{Mat, MatMut, MatRef, Par};
use ndarray::{Array1, Array2, ArrayRef2};

use crate::elimination::Triangle;
use crate::gemm::{Packed, Stored};
use crate::householder::Qr;
use crate::jacobi;
use crate::matrices::build;

/// Lends a matrix of plain floats, with no copy if it is a contiguous one of `f64`.
pub(crate) fn lend<T: Real, R>(a: &ArrayRef2<T>, f: impl FnOnce(Packed<f64>) -> R) -> R {
    match scalars_as::<f64, T>(&[]).is_some() {
        true => f(Stored::new(a.view()).packed()),
        false => f(Stored::new(a.mapv(|x| -> f64 { x.detach().into() }).view()).packed()),
    }
}

/// Lends the rows of a matrix of plain floats, to be changed.
pub(crate) fn lend_mut<T: Real, R>(a: &mut Array2<T>, f: impl FnOnce(&mut [f64]) -> R) -> R {
    let elements = elements_mut(a);
    if let Some(doubles) = scalars_as_mut(elements) {
        return f(doubles);
    }
    let mut doubles: Vec<f64> = elements.iter().map(|x| x.detach().into()).collect();
    let result = f(&mut doubles);
    for (x, double) in elements.iter_mut().zip(doubles) {
        *x = T::from_constant(double);
    }
    result
}

fn matrix(a: MatRef<f64>) -> Array2<f64> {
    build(a.shape(), |i, j| a[(i, j)])
}

fn vector(d: DiagRef<f64>) -> Array1<f64> {
    d.column_vector().iter().copied().collect()
}

/// Leaves Lᵀ in the upper triangle of the symmetric `a`.
pub(crate) fn cholesky(a: &mut [f64], n: usize) -> Result<(), Breakdown> {
    let scratch = cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    let a = MatMut::from_column_major_slice_mut(a, n, n);
    match cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default()) {
        Ok(_) => Ok(()),
        Err(LltError::NonPositivePivot { index }) => {
            Err(Breakdown::NotPositiveDefinite { pivot: index })
        }
    }
}

/// Leaves L below the diagonal and U above, and returns the order of the rows.
pub(crate) fn lu(a: &mut [f64], n: usize) -> Vec<usize> {
    let (mut rows, mut inverse) = (vec![0_usize; n], vec![0; n]);
    let scratch = lu_in_place_scratch::<usize, f64>(n, n, Par::Seq, Default::default());
    let a = MatMut::from_row_major_slice_mut(a, n, n);
    lu_in_place(
        a,
        &mut rows,
        &mut inverse,
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    );
    rows
}

pub(crate) fn substitute(t: Packed<f64>, triangle: Triangle, b: &mut [f64]) {
    let (columns, t) = (b.len() / t.rows, t.faer());
    let b = MatMut::from_row_major_slice_mut(b, t.nrows(), columns);
    match triangle {
        Triangle::Lower => solve_lower_triangular_in_place(t, b, Par::Seq),
        Triangle::Upper => solve_upper_triangular_in_place(t, b, Par::Seq),
        Triangle::UnitLower => solve_unit_lower_triangular_in_place(t, b, Par::Seq),
        Triangle::UnitUpper => solve_unit_upper_triangular_in_place(t, b, Par::Seq),
    }
}

/// The thin Q and R.
pub(crate) fn qr(a: Packed<f64>) -> (Array2<f64>, Array2<f64>) {
    let Qr { q, r, .. } = Qr::new(a.faer(), false);
    (matrix(q.as_ref()), matrix(r.as_ref()))
}

/// `a` over a power of two near its largest element, and that power. faer's iterations square what they
/// are given.
fn normalized(a: MatRef<f64>) -> (Mat<f64>, f64) {
    let unit = 2.0_f64.powi(a.norm_max().max(f64::MIN_POSITIVE).log2().min(1022.0) as i32);
    let scaled = Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] / unit);
    (scaled, unit)
}

/// The eigenvalues in ascending order, and the eigenvectors as columns.
pub(crate) fn eigh(a: Packed<f64>) -> Result<(Array1<f64>, Array2<f64>), Breakdown> {
    if a.rows == 0 {
        return Ok(Default::default());
    }
    let (scaled, unit) = normalized(a.faer());
    let (mut values, mut vectors) = (Diag::zeros(a.rows), Mat::zeros(a.rows, a.rows));
    let wanted = ComputeEigenvectors::Yes;
    let scratch = self_adjoint_evd_scratch::<f64>(a.rows, wanted, Par::Seq, Default::default());
    self_adjoint_evd(
        scaled.as_ref(),
        values.as_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| Breakdown::NoConvergence)?;
    let values = vector(values.as_ref()) * unit;
    if jacobi::has_small(values.iter().copied()) && jacobi::is_graded(a.faer()) {
        return jacobi::eigh(a.faer()).map(|(values, v)| (values.into(), matrix(v.as_ref())));
    }
    Ok((values, matrix(vectors.as_ref())))
}

/// The thin U, the singular values in descending order, and the thin V.
pub(crate) fn svd(a: Packed<f64>) -> Result<(Array2<f64>, Array1<f64>, Array2<f64>), Breakdown> {
    match a.faer() {
        a if a.nrows() < a.ncols() => tall_svd(a.transpose()).map(|(v, s, u)| (u, s, v)),
        a => tall_svd(a),
    }
}

fn tall_svd(a: MatRef<f64>) -> Result<(Array2<f64>, Array1<f64>, Array2<f64>), Breakdown> {
    // For a tall matrix faer would start with its own QR.
    let (scaled, unit) = normalized(a);
    let qr = (a.nrows() > a.ncols()).then(|| Qr::new(scaled.as_ref(), false));
    let (square, n) = (qr.as_ref().map_or(&scaled, |qr| &qr.r), a.ncols());
    let (mut u, mut s, mut v) = (Mat::zeros(n, n), Diag::zeros(n), Mat::zeros(n, n));
    let thin = ComputeSvdVectors::Thin;
    let scratch = svd_scratch::<f64>(n, n, thin, thin, Par::Seq, Default::default());
    faer::linalg::svd::svd(
        square.as_ref(),
        s.as_mut(),
        Some(u.as_mut()),
        Some(v.as_mut()),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(scratch)),
        Default::default(),
    )
    .map_err(|_| Breakdown::NoConvergence)?;
    let s = vector(s.as_ref()) * unit;
    if jacobi::has_small(s.iter().copied()) && jacobi::is_graded(a) {
        return jacobi::svd(a).map(|(u, s, v)| (matrix(u.as_ref()), s.into(), matrix(v.as_ref())));
    }
    let u = match qr {
        Some(qr) => crate::matrices::product(&matrix(qr.q.as_ref()), &matrix(u.as_ref())),
        None => matrix(u.as_ref()),
    };
    Ok((u, s, matrix(v.as_ref())))
}
