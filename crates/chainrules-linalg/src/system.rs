//! A square matrix that is ready for solving, whatever the units of its rows and columns.

use chainrules_core::{Breakdown, Error, Real};
use ndarray::{Array2, ArrayRef2, Zip};

use crate::elimination::Eliminated;
use crate::matrices::{build, check_finite, copy, failed, magnitudes, order, product};
use crate::scaling::{Scaling, shifted, shifted_rows};

pub(crate) struct System<T> {
    lu: Eliminated<T>,
    /// If the matrix is badly scaled, `lu` is of this scaled one.
    scaled: Option<(Scaling, Array2<T>)>,
}

impl<T: Real> System<T> {
    pub(crate) fn new(a: Array2<T>) -> Result<Self, Breakdown> {
        check_finite(&a)?;
        let Some(scaling) = Scaling::of(&a) else {
            return Ok(Self {
                lu: Eliminated::new(a)?,
                scaled: None,
            });
        };
        let a = build(a.dim(), |i, j| {
            shifted(a[(i, j)], scaling.rows[i] + scaling.columns[j])
        });
        Ok(Self {
            lu: Eliminated::new(a.clone())?,
            scaled: Some((scaling, a)),
        })
    }

    /// The system of the argument of `function`.
    ///
    /// # Panics
    /// If that is not square.
    #[track_caller]
    pub(crate) fn of(function: &'static str, a: &ArrayRef2<T>) -> Result<Self, Error> {
        order(function, a.shape());
        Self::new(copy(a)).map_err(failed(function))
    }

    /// The order in which the rows were eliminated.
    pub(crate) fn rows(&self) -> &[usize] {
        &self.lu.rows
    }

    /// The pivots of the matrix itself, in that order.
    pub(crate) fn diagonal(&self) -> impl Iterator<Item = T> {
        self.lu.rows.iter().enumerate().map(|(k, &row)| {
            let pivot = self.lu.triangles[(k, k)];
            match &self.scaled {
                Some((scaling, _)) => shifted(pivot, -scaling.rows[row] - scaling.columns[k]),
                None => pivot,
            }
        })
    }

    /// a⁻¹ b.
    pub(crate) fn solve(&self, b: &ArrayRef2<T>) -> Array2<T> {
        let Some((Scaling { rows, columns }, a)) = &self.scaled else {
            return self.lu.solve(b);
        };
        let x = refined(a, &shifted_rows(b, rows), |b| self.lu.solve(b));
        shifted_rows(&x, columns)
    }

    /// a⁻ᵀ b.
    pub(crate) fn solve_transposed(&self, b: &ArrayRef2<T>) -> Array2<T> {
        let Some((Scaling { rows, columns }, a)) = &self.scaled else {
            return self.lu.solve_transposed(b);
        };
        let b = shifted_rows(b, columns);
        shifted_rows(&refined(&a.t(), &b, |b| self.lu.solve_transposed(b)), rows)
    }

    pub(crate) fn inverse(&self) -> Array2<T> {
        self.solve(&Array2::eye(self.lu.rows.len()))
    }

    /// `factor` · a⁻¹, for the very matrix whose determinant the pivots give.
    pub(crate) fn inverse_times(&self, factor: T) -> Array2<T> {
        let n = self.lu.rows.len();
        let Some((Scaling { rows, columns }, _)) = &self.scaled else {
            return self.lu.solve(&Array2::from_diag_elem(n, factor));
        };
        let inverse = self.lu.solve(&Array2::eye(n));
        build((n, n), |i, j| {
            shifted(inverse[(i, j)] * factor, columns[i] + rows[j])
        })
    }
}

/// `solve(b)`, corrected until each equation holds to the rounding of its own terms (Skeel, 1980). No scaling of `a` alone
/// achieves that for every `b`.
fn refined<T: Real>(
    a: &ArrayRef2<T>,
    b: &ArrayRef2<T>,
    solve: impl Fn(&ArrayRef2<T>) -> Array2<T>,
) -> Array2<T> {
    const MOST_STEPS: usize = 3;
    let (mut x, rounding) = (solve(b), 4.0 * a.nrows() as f64 * T::epsilon().plain());
    for _ in 0..MOST_STEPS {
        let (residual, terms) = (b - product(a, &x), product(&magnitudes(a), &magnitudes(&x)));
        let holds = Zip::from(&residual)
            .and(&terms)
            .all(|r, terms| r.plain().abs() <= rounding * terms);
        if holds || check_finite(&residual).is_err() {
            break;
        }
        x += &solve(&residual);
    }
    x
}
