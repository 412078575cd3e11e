//! Plain matrices of any scalar, in which the rules do their own arithmetic.

pub use chainrules_core::toolkit::copy;
use chainrules_core::toolkit::{blank, elements_mut, into_scalars};
use chainrules_core::*;
use ndarray::{Array2, ArrayRef1, ArrayRef2, Ix2};

use crate::gemm::multiply;

/// a b.
pub fn product<T: Real>(a: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Array2<T> {
    let mut y = blank(Ix2(a.nrows(), b.ncols()));
    multiply(elements_mut(&mut y), false, a.view(), b.view());
    y
}

/// u m vᵀ.
pub(crate) fn sandwich<T: Real>(u: &ArrayRef2<T>, m: &ArrayRef2<T>, v: &ArrayRef2<T>) -> Array2<T> {
    product(&product(u, m), &v.t())
}

/// u diag(d) vᵀ.
pub(crate) fn diagonal_sandwich<T: Real>(
    u: &ArrayRef2<T>,
    d: &ArrayRef1<T>,
    v: &ArrayRef2<T>,
) -> Array2<T> {
    product(&build(u.dim(), |i, j| u[(i, j)] * d[j]), &v.t())
}

/// The part of `d` that is orthogonal to the orthonormal columns of `basis`. Each further projection removes the rounding
/// errors of the last, which would swamp the tiny elements of a badly scaled matrix.
pub(crate) fn outside<T: Real>(basis: &ArrayRef2<T>, d: &ArrayRef2<T>) -> Array2<T> {
    const MOST_PROJECTIONS: usize = 8;
    if basis.is_square() {
        return Array2::zeros(d.raw_dim());
    }
    let mut rest = copy(d);
    for _ in 0..MOST_PROJECTIONS {
        let inside = product(basis, &product(&basis.t(), &rest));
        rest -= &inside;
        let mut pairs = inside.iter().zip(&rest);
        if !pairs.any(|(inside, rest)| inside.plain().abs() > rest.plain().abs()) {
            break;
        }
    }
    rest
}

/// A matrix in standard layout, with storage from the pool.
#[inline]
pub fn build<T: Real>(
    (rows, columns): (usize, usize),
    mut element: impl FnMut(usize, usize) -> T,
) -> Array2<T> {
    let mut y = blank(Ix2(rows, columns));
    let lines = elements_mut(&mut y).chunks_exact_mut(columns.max(1));
    for (i, row) in lines.enumerate() {
        row.iter_mut()
            .enumerate()
            .for_each(|(j, y)| *y = element(i, j));
    }
    y
}

/// `a` with zeros wherever `keep(row, column)` fails.
pub(crate) fn masked<T: Real>(a: &ArrayRef2<T>, keep: impl Fn(usize, usize) -> bool) -> Array2<T> {
    build(
        a.dim(),
        |i, j| if keep(i, j) { a[(i, j)] } else { T::zero() },
    )
}

/// (a + aᵀ)/2, which is exact for a symmetric matrix.
pub fn symmetric<T: Real>(a: &ArrayRef2<T>) -> Array2<T> {
    let (half, n, mut y) = (T::from_constant(0.5), a.nrows(), copy(a));
    let x = elements_mut(&mut y);
    for i in 0..n {
        for j in 0..i {
            let (below, above) = (x[i * n + j], x[j * n + i]);
            x[i * n + j] = match below + above {
                sum if sum.is_infinite() => below * half + above * half,
                sum => sum * half,
            };
            x[j * n + i] = x[i * n + j];
        }
    }
    y
}

/// The absolute values, with no derivatives.
pub(crate) fn magnitudes<T: Real>(a: &ArrayRef2<T>) -> Array2<f64> {
    a.mapv(|x| x.plain().abs())
}

/// The largest absolute value that is not NaN, or else 0.
pub(crate) fn largest<'a>(x: impl IntoIterator<Item = &'a f64>) -> f64 {
    x.into_iter().fold(0.0, |largest, x| largest.max(x.abs()))
}

/// The least and the greatest of some `sizes`, which are not negative.
pub(crate) fn extremes(sizes: impl Iterator<Item = f64>) -> (f64, f64) {
    sizes.fold((f64::INFINITY, 0.0), |(low, high), x| {
        (low.min(x), high.max(x))
    })
}

/// Panics with both shapes, unless one `fits` the other.
#[inline]
#[track_caller]
pub(crate) fn check_shapes(function: &'static str, fits: bool, left: &[usize], right: &[usize]) {
    assert!(fits, "{}", Error::shape_mismatch(function, left, right));
}

/// The number of rows and columns.
///
/// # Panics
/// If they differ; `function` is named as the cause.
#[track_caller]
pub(crate) fn order(function: &str, shape: &[usize]) -> usize {
    assert!(
        shape[0] == shape[1],
        "{function}: a matrix of shape {shape:?} is not square"
    );
    shape[0]
}

pub(crate) fn check_finite<T: Real>(a: &ArrayRef2<T>) -> Result<(), Breakdown> {
    a.fold(true, |finite, x| finite & x.is_finite())
        .then_some(())
        .ok_or(Breakdown::NotFinite)
}

pub(crate) fn failed(function: &'static str) -> impl Fn(Breakdown) -> Error {
    move |cause| Error::Factorization { function, cause }
}

/// Names `function` in the error of a factorisation that it called.
pub(crate) fn failed_within(function: &'static str) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Factorization { cause, .. } => Error::Factorization { function, cause },
        error => error,
    }
}

/// The result of a rule at a matrix that carries derivatives of its own, by the same rule one level down.
pub(crate) fn one_level_down<R, K: Form, T: Real>(
    rule: R,
    a: &ArrayRef2<T>,
) -> Result<Of<K, T>, Error>
where
    for<'a> (&'a ArrayRef2<T>,): Apply<R, Output = At<K, T>, Error = Error>,
{
    try_apply(rule, (a,)).map(into_scalars)
}
