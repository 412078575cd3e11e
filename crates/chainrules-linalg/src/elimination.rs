//! Substitution, LU and Cholesky: by faer for large matrices of floats, and otherwise by plain loops.
//! Those take no shortcut at special values, so they serve higher orders too.

use chainrules_core::toolkit::{elements, elements_mut, floats, floats_mut, is_plain};
use chainrules_core::{Breakdown, Primitive, Real};
use chainrules_math::{Kernel, Lanes, Simd, dispatch};
use ndarray::{Array2, ArrayRef2};

use crate::backend;
use crate::matrices::{build, check_finite, copy, masked, symmetric};

/// Up to this order the loops are done before faer has set itself up.
pub const SMALL: usize = 12;

fn is_for_faer<T: Real>(order: usize) -> bool {
    is_plain::<T>() && order > SMALL
}

/// The part of a square matrix that is read. A unit triangle has ones on its diagonal.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Triangle {
    Lower,
    Upper,
    UnitLower,
    UnitUpper,
}

impl Triangle {
    pub(crate) fn transposed(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
            Self::UnitLower => Self::UnitUpper,
            Self::UnitUpper => Self::UnitLower,
        }
    }

    /// t⁻¹ b.
    pub fn solve<T: Real>(self, t: &ArrayRef2<T>, mut b: Array2<T>) -> Array2<T> {
        let (n, columns) = b.dim();
        if is_for_faer::<T>(n) {
            backend::lend(t, |t| {
                backend::lend_mut(&mut b, |b| backend::substitute(t, self, b))
            });
            return b;
        }
        if const { is_plain::<T>() } && columns > 1 {
            let (t, x) = (elements(t), elements_mut(&mut b));
            dispatch(Substitution::<T::Base> {
                triangle: self,
                n,
                t: floats(&t),
                x: floats_mut(x),
            });
            return b;
        }
        let x = elements_mut(&mut b);
        let downwards = matches!(self, Self::Lower | Self::UnitLower);
        for step in 0..n {
            let (i, solved) = if downwards {
                (step, 0..step)
            } else {
                (n - 1 - step, n - step..n)
            };
            for k in solved {
                subtract_row(x, columns, i, t[(i, k)], k, 0);
            }
            if matches!(self, Self::Lower | Self::Upper) {
                x[i * columns..][..columns]
                    .iter_mut()
                    .for_each(|x| *x /= t[(i, i)]);
            }
        }
        b
    }

    /// b t⁻¹.
    pub(crate) fn solve_on_the_right<T: Real>(
        self,
        t: &ArrayRef2<T>,
        b: &ArrayRef2<T>,
    ) -> Array2<T> {
        self.transposed()
            .solve(&t.t(), copy(&b.t()))
            .reversed_axes()
    }
}

/// A small substitution, in which a register holds some columns of one row.
struct Substitution<'a, P> {
    triangle: Triangle,
    n: usize,
    t: &'a [P],
    x: &'a mut [P],
}

impl<P: Primitive> Kernel for Substitution<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { triangle, n, t, x } = self;
        let (columns, width) = (x.len() / n.max(1), Lanes::<S>::WIDTH);
        let downwards = matches!(triangle, Triangle::Lower | Triangle::UnitLower);
        let mut rows = [Lanes::splat(simd, 0.0); SMALL];
        let rows = &mut rows[..n];
        for start in (0..columns).step_by(width) {
            // Lanes past the end of a row hold the next row's elements, and are not stored.
            for i in 0..n {
                rows[i] = Lanes::load(simd, x, i * columns + start);
            }
            for step in 0..n {
                let (i, unsolved) = if downwards {
                    (step, step + 1..n)
                } else {
                    (n - 1 - step, 0..n - 1 - step)
                };
                let mut solved = rows[i];
                if matches!(triangle, Triangle::Lower | Triangle::Upper) {
                    solved = solved / Into::<f64>::into(t[i * n + i]);
                }
                for k in unsolved {
                    rows[k] = rows[k] - solved * Into::<f64>::into(t[k * n + i]);
                }
                solved.store(&mut x[i * columns..][..columns], start);
            }
        }
    }
}

/// Subtracts `factor` times row `source` from row `target`, from the column `start` on.
#[inline(always)]
fn subtract_row<T: Real>(
    x: &mut [T],
    columns: usize,
    target: usize,
    factor: T,
    source: usize,
    start: usize,
) {
    for j in start..columns {
        let term = factor * x[source * columns + j];
        x[target * columns + j] -= term;
    }
}

pub(crate) fn check_pivots<T: Real>(t: &ArrayRef2<T>) -> Result<(), Breakdown> {
    t.diag()
        .iter()
        .position(T::is_zero)
        .map_or(Ok(()), |pivot| Err(Breakdown::Singular { pivot }))
}

/// The rows `rows` of a matrix, as the product of a unit lower and an upper triangle.
pub(crate) struct Eliminated<T> {
    pub(crate) triangles: Array2<T>,
    pub(crate) rows: Vec<usize>,
}

impl<T: Real> Eliminated<T> {
    /// Gaussian elimination of a square matrix, with partial pivoting.
    pub(crate) fn new(mut a: Array2<T>) -> Result<Self, Breakdown> {
        check_finite(&a)?;
        let n = a.nrows();
        let rows = match is_for_faer::<T>(n) {
            true => backend::lend_mut(&mut a, |a| backend::lu(a, n)),
            false => eliminate(elements_mut(&mut a), n),
        };
        check_pivots(&a)?;
        Ok(Self { triangles: a, rows })
    }

    /// P b.
    pub(crate) fn permute(&self, b: &ArrayRef2<T>) -> Array2<T> {
        build(b.dim(), |i, j| b[(self.rows[i], j)])
    }

    /// Pᵀ b.
    pub(crate) fn unpermute(&self, b: &ArrayRef2<T>) -> Array2<T> {
        let mut places = self.rows.clone();
        for (place, &row) in self.rows.iter().enumerate() {
            places[row] = place;
        }
        build(b.dim(), |i, j| b[(places[i], j)])
    }

    /// a⁻¹ b.
    pub(crate) fn solve(&self, b: &ArrayRef2<T>) -> Array2<T> {
        let halfway = Triangle::UnitLower.solve(&self.triangles, self.permute(b));
        Triangle::Upper.solve(&self.triangles, halfway)
    }

    /// a⁻ᵀ b.
    pub(crate) fn solve_transposed(&self, b: &ArrayRef2<T>) -> Array2<T> {
        let transposed = self.triangles.t();
        let halfway = Triangle::Lower.solve(&transposed, copy(b));
        self.unpermute(&Triangle::UnitUpper.solve(&transposed, halfway))
    }
}

fn eliminate<T: Real>(a: &mut [T], n: usize) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..n);
    for k in 0..n {
        let size = |i: usize| -> f64 { a[i * n + k].detach().into().abs() };
        let best = (k + 1..n).fold(k, |best, i| if size(i) > size(best) { i } else { best });
        rows.swap(k, best);
        (0..n).for_each(|j| a.swap(k * n + j, best * n + j));
        for i in k + 1..n {
            let factor = a[i * n + k] / a[k * n + k];
            a[i * n + k] = factor;
            subtract_row(a, n, i, factor, k, k + 1);
        }
    }
    rows
}

/// The lower L with L Lᵀ = (a + aᵀ)/2.
///
/// # Errors
/// Unless that is finite and positive definite.
pub fn cholesky<T: Real>(a: &ArrayRef2<T>) -> Result<Array2<T>, Breakdown> {
    check_finite(a)?;
    let (n, mut factor) = (a.nrows(), symmetric(a));
    if is_for_faer::<T>(n) {
        backend::lend_mut(&mut factor, |a| backend::cholesky(a, n))?;
        return Ok(masked(&factor.t(), |i, j| i >= j));
    }
    let l = elements_mut(&mut factor);
    // Column by column, so that the divisions do not wait for one another.
    for j in 0..n {
        let (above, below) = l.split_at_mut((j + 1) * n);
        let (known, rest) = above[j * n..].split_at_mut(j);
        let reduced = |x: T, row: &[T]| row.iter().zip(&*known).fold(x, |x, (&a, &b)| x - a * b);
        let pivot = match reduced(rest[0], known) {
            square if square > T::zero() => square.sqrt(),
            _ => return Err(Breakdown::NotPositiveDefinite { pivot: j }),
        };
        rest.fill(T::zero());
        rest[0] = pivot;
        for row in below.chunks_exact_mut(n) {
            row[j] = reduced(row[j], row) / pivot;
        }
    }
    Ok(factor)
}

/// The cotangent of the matrix whose factor `l` has the cotangent `dl`, by the loops of [`cholesky`] in reverse.
pub(crate) fn cholesky_backwards<T: Real>(l: &ArrayRef2<T>, dl: &ArrayRef2<T>) -> Array2<T> {
    let (n, half, l, mut da) = (l.nrows(), T::from_constant(0.5), elements(l), copy(dl));
    let x = elements_mut(&mut da);
    if const { is_plain::<T>() } {
        dispatch(CholeskyBackwards::<T::Base> {
            n,
            l: floats(&l),
            x: floats_mut(x),
        });
        return da;
    }
    for j in (0..n).rev() {
        let (above, below) = x.split_at_mut((j + 1) * n);
        let ((own, mirrored), known) = (above[j * n..].split_at_mut(j + 1), &l[j * n..][..=j]);
        let lower_rows = below
            .chunks_exact_mut(n)
            .zip(l[(j + 1) * n..].chunks_exact(n));
        for ((row, factors), mirrored) in lower_rows.zip(mirrored) {
            let (share, row, factors) = (row[j] / known[j], &mut row[..=j], &factors[..=j]);
            for k in 0..j + 1 {
                row[k] -= share * known[k];
                own[k] -= share * factors[k];
            }
            (row[j], *mirrored) = (share * half, share * half);
        }
        let share = own[j] / known[j];
        own.iter_mut()
            .zip(known)
            .for_each(|(own, &known)| *own -= share * known);
        own[j] = share * half;
    }
    da
}

/// The same on rows of one length, which fill whole registers. What lands above the diagonal is never read.
struct CholeskyBackwards<'a, P> {
    n: usize,
    l: &'a [P],
    x: &'a mut [P],
}

impl<P: Primitive> Kernel for CholeskyBackwards<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        const PADDED: usize = SMALL.next_power_of_two();
        #[repr(align(64))]
        struct Rows([[f64; PADDED]; SMALL]);
        let (Self { n, l, x }, width) = (self, Lanes::<S>::WIDTH);
        let (mut factors, mut rows) = (Rows([[0.0; PADDED]; SMALL]), Rows([[0.0; PADDED]; SMALL]));
        let (factors, rows) = (&mut factors.0[..n], &mut rows.0[..n]);
        for i in 0..n {
            for start in (0..i + 1).step_by(width) {
                Lanes::load(simd, l, i * n + start).store(&mut factors[i], start);
                Lanes::load(simd, x, i * n + start).store(&mut rows[i], start);
            }
        }
        for j in (0..n).rev() {
            let (pivot, mut shares) = (factors[j][j], [0.0; SMALL]);
            for i in j + 1..n {
                shares[i] = rows[i][j] / pivot;
            }
            // The register with the diagonal goes first, since the others need its share.
            for start in (0..j / width + 1).rev().map(|register| register * width) {
                let known = Lanes::load(simd, &factors[j], start);
                let mut own = Lanes::load(simd, &rows[j], start);
                for i in j + 1..n {
                    known
                        .mul_add(-shares[i], Lanes::load(simd, &rows[i], start))
                        .store(&mut rows[i], start);
                    own = Lanes::load(simd, &factors[i], start).mul_add(-shares[i], own);
                }
                if j - start < width {
                    shares[j] = own.as_slice()[j - start] / pivot;
                }
                known.mul_add(-shares[j], own).store(&mut rows[j], start);
            }
            for i in j..n {
                x[i * n + j] = P::nearest(0.5 * shares[i]);
                x[j * n + i] = x[i * n + j];
            }
        }
    }
}
