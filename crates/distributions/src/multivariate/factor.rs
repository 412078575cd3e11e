//! Positive definite parameters, and their factors.

use chainrules_arrays::transpose;
use chainrules_core::engine::trace::values_if;
use chainrules_core::num_traits::Zero;
use chainrules_core::toolkit::{Plain, dim_of};
use chainrules_core::*;
use chainrules_linalg::{LowerTriangular, Matmul, cholesky, engine as dense};
use measure_base::engine::{asymmetry, is_cholesky_factor, plain, plain_if, require, square};
use measure_base::lift;
use ndarray::{Array2, ArrayRef2, Dimension, Ix2};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::family::FINITE;
use crate::stable::LN_PI;

pub(super) const SYMMETRIC: &str = "symmetric, with a difference of 0 from its transpose";

/// The order of a square matrix of finite numbers.
#[track_caller]
fn order(
    function: &'static str,
    parameter: &'static str,
    a: &impl Argument<Form = Matrix>,
) -> Result<usize, Error> {
    match FINITE.check(function, parameter, a)?.into_pattern() {
        (rows, columns) if rows == columns => Ok(rows),
        (rows, columns) => Err(Error::shape_mismatch(
            function,
            &[rows, columns][..],
            &[rows, rows][..],
        )),
    }
}

/// A lower triangular matrix with a positive diagonal.
#[derive(Clone)]
pub(super) struct CholeskyFactor<S: Real> {
    pub(super) l: At<Matrix, S>,
}

/// Σ ln Lᵢᵢ.
pub(super) fn ln_diagonal<S: Real>(l: &At<Matrix, S>) -> S {
    (0..dim_of(l)[0])
        .map(|i| S::element(l, Ix2(i, i)).ln())
        .sum()
}

impl<S: Real> CholeskyFactor<S> {
    /// Half the log determinant of L Lᵀ.
    pub(super) fn ln_det(&self) -> S {
        ln_diagonal::<S>(&self.l)
    }

    /// The Cholesky factor of a parameter that must be symmetric and positive definite.
    #[track_caller]
    pub(super) fn of<A: Argument<Form = Matrix>>(
        function: &'static str,
        parameter: &'static str,
        a: &A,
    ) -> Result<Self, Error> {
        let len = order(function, parameter, a)?.pow(2);
        if let Some(gap) = asymmetry(&plain_if(a, len, |a| asymmetry(&square(a)).is_none())) {
            require(false, function, parameter, gap, SYMMETRIC)?;
        }
        let Ok(l) = cholesky(ByRef(a)) else {
            let value = least_eigenvalue(plain(a))?;
            return Err(Error::InvalidParameter {
                function,
                parameter,
                value,
                requirement: "positive definite, with a least eigenvalue above 0",
            });
        };
        Ok(Self {
            l: lift::<S, _>(&l),
        })
    }

    /// A parameter that must be such a factor itself.
    #[track_caller]
    pub(super) fn given<A: Argument<Form = Matrix>>(
        function: &'static str,
        parameter: &'static str,
        l: &A,
    ) -> Result<Self, Error> {
        let p = order(function, parameter, l)?;
        let whole = values_if(l, (p * p, 0), |l| is_cholesky_factor(&square(l)));
        for (i, row) in Matrix::elements(&whole).chunks_exact(p.max(1)).enumerate() {
            let (diagonal, above) = (row[i].plain(), row[i + 1..].iter().find(|x| !x.is_zero()));
            let requirement = "positive on its diagonal";
            require(diagonal > 0.0, function, parameter, diagonal, requirement)?;
            if let Some(x) = above {
                let requirement = "0 above its diagonal";
                require(false, function, parameter, x.plain(), requirement)?;
            }
        }
        Ok(Self { l: lift::<S, A>(l) })
    }

    pub(super) fn order(&self) -> usize {
        dim_of(&self.l)[0]
    }

    /// L Lᵀ.
    pub(super) fn square(&self) -> At<Matrix, S> {
        self.l.matmul(transpose(ByRef(&self.l)))
    }

    /// The inverse of L Lᵀ.
    pub(super) fn inverse_square(&self) -> At<Matrix, S> {
        let identity = Array2::<S::Base>::eye(self.order());
        let inverse: At<Matrix, S> = LowerTriangular(ByRef(&self.l))
            .solve(identity)
            .expect("the diagonal is positive");
        transpose(ByRef(&inverse)).matmul(ByRef(&inverse))
    }

    /// The diagonal of L Lᵀ.
    pub(super) fn variances(&self) -> ndarray::Array1<S> {
        to_scalars(ByRef(&self.l))
            .rows()
            .into_iter()
            .map(|row| row.iter().map(|&x| x * x).sum())
            .collect()
    }
}

/// Not generic, so that no user's crate compiles a decomposition for the sake of an error message.
fn least_eigenvalue(a: Array2<f64>) -> Result<f64, Error> {
    Ok(chainrules_linalg::eigvalsh(a)?[0])
}

pub(super) fn is_positive_definite(x: &ArrayRef2<f64>) -> bool {
    asymmetry(x).is_none() && dense::cholesky(x).is_ok()
}

/// The log determinant of a matrix that has passed that test.
pub(super) fn ln_det<S: Real>(x: At<Matrix, S>) -> S {
    cholesky(x).map_or(S::neg_infinity(), |l| {
        ln_diagonal::<S>(&l) * S::from_constant(2.0)
    })
}

/// ln Γₚ(df/2).
pub(super) fn ln_multigamma<S: Real>(p: usize, df: S) -> S {
    let terms =
        (0..p).map(|j| ((df - S::from_constant(j as f64)) * S::from_constant(0.5)).ln_gamma());
    terms.sum::<S>() + S::from_constant((p * p.saturating_sub(1)) as f64 / 4.0 * LN_PI)
}

/// Checks degrees of freedom that must exceed the order less 1.
#[track_caller]
pub(super) fn check_df<S: Real>(
    function: &'static str,
    parameter: &'static str,
    df: S,
    order: usize,
) -> Result<(), Error> {
    if df.is_finite() && df > S::from_constant((order as f64 - 1.0).max(0.0)) {
        return Ok(());
    }
    let requirement = "finite, and above the order of the matrix less 1";
    require(false, function, parameter, df.plain(), requirement)
}

pub(super) fn noise(rng: &mut dyn Rng, dim: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(dim, || rng.sample(StandardNormal))
}

/// a aᵀ, exactly symmetric.
pub(super) fn gram(a: &ArrayRef2<f64>) -> Array2<f64> {
    dense::symmetric(&dense::product(a, &a.t()))
}
