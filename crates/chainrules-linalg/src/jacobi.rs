//! Eigenvalues and singular values of graded matrices, whose rows or columns differ widely in size.
//!
//! faer's errors are in proportion to the largest value. Jacobi's rotations are much slower, but find the small ones to
//! full precision too (Demmel and Veselić, 1992).

use chainrules_core::Breakdown;
use faer::{Mat, MatMut, MatRef, unzip, zip};

use crate::householder::Qr;
use crate::matrices::extremes;

const MOST_SWEEPS: usize = 100;

/// The factor by which faer's errors may exceed rounding.
const TOLERATED: f64 = 1e6;

fn spread(sizes: impl Iterator<Item = f64>) -> f64 {
    let (low, high) = extremes(sizes);
    high / low
}

/// Whether some of `values` are far below the largest, so that [`is_graded`] is worth asking.
pub(crate) fn has_small(values: impl Iterator<Item = f64>) -> bool {
    spread(values.map(f64::abs)) > TOLERATED
}

/// Whether the scales of the rows and the columns could account for that.
pub(crate) fn is_graded(a: MatRef<f64>) -> bool {
    let of_columns = |a: MatRef<f64>| {
        let sizes = a.col_iter().map(|column| column.norm_max());
        spread(sizes.filter(|&size| size > 0.0))
    };
    of_columns(a) * of_columns(a.transpose()) > TOLERATED
}

/// Replaces the columns (x, y) at `p` and `q` by c (x − s y, y + t x).
fn rotate(a: MatMut<f64>, (p, q): (usize, usize), c: f64, (s, t): (f64, f64)) {
    let (x, y) = a.two_cols_mut(p, q);
    zip!(x, y).for_each(|unzip!(x, y)| (*x, *y) = (c * (*x - s * *y), c * (*y + t * *x)));
}

/// Lets `improve` rotate every pair of `n`, until it has found them all in order twice. Those last rotations settle the
/// tiny entries of the vectors.
fn sweep(n: usize, mut improve: impl FnMut(usize, usize) -> bool) -> Result<(), Breakdown> {
    let pairs = || (0..n).flat_map(|p| (p + 1..n).map(move |q| (p, q)));
    let mut quiet =
        (0..MOST_SWEEPS).filter(|_| pairs().filter(|&(p, q)| improve(p, q)).count() == 0);
    quiet.nth(1).map(drop).ok_or(Breakdown::NoConvergence)
}

fn ascending(n: usize, key: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut order = Vec::from_iter(0..n);
    order.sort_by(|&i, &j| key(i).total_cmp(&key(j)));
    order
}

fn select(a: MatRef<f64>, columns: &[usize]) -> Mat<f64> {
    Mat::from_fn(a.nrows(), columns.len(), |i, k| a[(i, columns[k])])
}

/// The eigenvalues in ascending order, and the eigenvectors as columns.
pub(crate) fn eigh(a: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>), Breakdown> {
    let n = a.nrows();
    // With the large rows first, a rotation by a large angle never mixes a small row into a large one.
    let order = ascending(n, |j| -a.col(j).norm_max());
    let mut a = Mat::from_fn(n, n, |i, j| a[(order[i], order[j])]);
    let mut v = select(Mat::identity(n, n).as_ref(), &order);
    sweep(n, |p, q| {
        let (first, second, between) = (a[(p, p)], a[(q, q)], a[(p, q)]);
        if between == 0.0 {
            return false;
        }
        let half_gap = 0.5 * second - 0.5 * first;
        let t = between / (half_gap + half_gap.hypot(between).copysign(half_gap));
        let c = t.hypot(1.0).recip();
        rotate(v.as_mut(), (p, q), c, (t, t));
        rotate(a.as_mut(), (p, q), c, (t, t));
        (a[(p, p)], a[(q, q)], a[(p, q)], a[(q, p)]) =
            (first - t * between, second + t * between, 0.0, 0.0);
        for k in 0..n {
            (a[(p, k)], a[(q, k)]) = (a[(k, p)], a[(k, q)]);
        }
        between.abs() > f64::EPSILON * first.abs().sqrt() * second.abs().sqrt()
    })?;
    let order = ascending(n, |k| a[(k, k)]);
    let values = order.iter().map(|&k| a[(k, k)]).collect();
    Ok((values, select(v.as_ref(), &order)))
}

/// The thin U, the singular values in descending order, and V, of a matrix that is not wide.
pub(crate) fn svd(a: MatRef<f64>) -> Result<(Mat<f64>, Vec<f64>, Mat<f64>), Breakdown> {
    // The rotations make the columns of Rᵀ orthogonal. Each is kept as a length and a direction, so that nothing overflows.
    let Qr {
        q: mut u,
        r,
        columns,
    } = Qr::new(a, true);
    let (n, mut x) = (r.nrows(), r.transpose().to_owned());
    let normalize = |x: &mut Mat<f64>, k: usize| {
        let length = x.col(k).norm_l2();
        x.col_mut(k)
            .iter_mut()
            .for_each(|x| *x /= length.max(f64::MIN_POSITIVE));
        length
    };
    let mut s = Vec::from_iter((0..n).map(|k| normalize(&mut x, k)));
    sweep(n, |p, q| {
        let (long, short) = if s[p] < s[q] { (q, p) } else { (p, q) };
        let cosine: f64 = x.col(p).transpose() * x.col(q);
        if s[short] == 0.0 || cosine == 0.0 {
            return false;
        }
        let ratio = s[short] / s[long];
        let gap = (1.0 - ratio) * (1.0 + ratio);
        let t_over_ratio = -2.0 * cosine / (gap + gap.hypot(2.0 * cosine * ratio));
        let t = t_over_ratio * ratio;
        let c = t.hypot(1.0).recip();
        rotate(u.as_mut(), (long, short), c, (t, t));
        rotate(x.as_mut(), (long, short), c, (t * ratio, t_over_ratio));
        (s[p], s[q]) = (s[p] * normalize(&mut x, p), s[q] * normalize(&mut x, q));
        cosine.abs() > 4.0 * f64::EPSILON * (n as f64).sqrt()
    })?;
    let order = ascending(n, |k| -s[k]);
    let s = Vec::from_iter(order.iter().map(|&k| s[k]));
    let x = select(x.as_ref(), &order);
    // A singular value of 0 has left no direction.
    let completed = Qr::new(x.as_ref(), false).q;
    let places = ascending(n, |j| columns[j] as f64);
    let v = Mat::from_fn(n, n, |i, k| if s[k] < f64::MIN_POSITIVE { &completed } else { &x }[(places[i], k)]);
    Ok((select(u.as_ref(), &order), s, v))
}
