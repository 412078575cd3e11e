//! The normal and beta distributions of matrices.

use chainrules_arrays::sum;
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::Lifted;
use chainrules_core::toolkit::{allocatable, dim_of};
use chainrules_core::*;
use chainrules_linalg::engine::{Triangle, product};
use chainrules_linalg::{LowerTriangular, cholesky};
use chainrules_math::special::LN_SQRT_2PI;
use measure_base::engine::{Region, plain};
use measure_base::lift;
use ndarray::{Array1, Array2, ArrayView2, Axis, Dimension, Ix2, concatenate};
use rand::Rng;

use super::batch::{ArrayLaw, by_diagonal, each_matrix, matrix, multivariate};
use super::factor::*;
use super::mahalanobis::Mahalanobis;
use super::wishart::bartlett;
use crate::family::FINITE;
use crate::stable::{LARGE, LN_PI};
use crate::{Beta, Moments, Univariate};

multivariate!(MatrixNormal of Ix2, MatrixBeta of Ix2);

/// The normal distribution of matrices in which Xᵢⱼ and Xₖₗ have the covariance Uᵢₖ Vⱼₗ.
#[derive(Clone)]
pub struct MatrixNormal<S: Real> {
    mean: At<Matrix, S>,
    rows: CholeskyFactor<S>,
    columns: CholeskyFactor<S>,
}

impl<S: Real> MatrixNormal<S> {
    /// The distribution with this mean, U = `row_cov` and V = `col_cov`.
    ///
    /// # Errors
    /// If a parameter is not finite, a covariance is not symmetric and positive definite, or the sizes differ.
    #[track_caller]
    pub fn new<M: Argument<Form = Matrix>, U: Argument<Form = Matrix>, V: Argument<Form = Matrix>>(
        mean: M,
        row_cov: U,
        col_cov: V,
    ) -> Result<Self, Error>
    where
        (M, U, V): Arguments<Scalar = S>,
    {
        let dim = FINITE.check("MatrixNormal", "mean", &mean)?;
        let rows = CholeskyFactor::of("MatrixNormal", "row_cov", &row_cov)?;
        let columns = CholeskyFactor::of("MatrixNormal", "col_cov", &col_cov)?;
        let orders = &[rows.order(), columns.order()][..];
        if orders != dim.slice() {
            return Err(Error::shape_mismatch("MatrixNormal", dim.slice(), orders));
        }
        Ok(Self {
            mean: lift::<S, M>(&mean),
            rows,
            columns,
        })
    }
}

impl<T: Real> ArrayLaw<Ix2> for MatrixNormal<T> {
    fn dim(&self) -> Ix2 {
        dim_of(&self.mean)
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let (n, p) = self.dim().into_pattern();
        let [rows, columns] = [n, p].map(|len| T::from_constant(len as f64));
        let constant = lift::<S, T>(
            &(columns * self.rows.ln_det()
                + rows * self.columns.ln_det()
                + rows * columns * T::from_constant(LN_SQRT_2PI)),
        );
        each_matrix::<S, _>(x, count, self.dim(), |x| {
            let residual = (&x, &self.mean).broadcast_as::<Matrix, S, _>(|(x, mean)| x - mean);
            let halfway = LowerTriangular(Lifted::<_, S>::new(&self.rows.l))
                .solve(residual)
                .expect("the factor has a positive diagonal");
            let l = Lifted::<_, S>::new(&self.columns.l);
            let distances = apply(Mahalanobis(n), (l, Array1::<S>::zeros(p), halfway));
            sum(distances) * S::from_constant(-0.5) - constant
        })
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array2<f64> {
        let z = noise(rng, self.dim().into_pattern());
        let (rows, columns) = (plain(&self.rows.l), plain(&self.columns.l));
        plain(&self.mean) + product(&product(&rows, &z), &columns.t())
    }
}

impl<S: Real> Moments for MatrixNormal<S> {
    fn mean(&self) -> At<Matrix, S> {
        self.mean.clone()
    }

    fn variance(&self) -> At<Matrix, S> {
        let (rows, columns) = (self.rows.variances(), self.columns.variances());
        matrix(self.dim().into_pattern(), |i, j| rows[i] * columns[j])
    }
}

/// The distribution of p × p matrices for which X and I − X are positive definite, with a density proportional
/// to |X|^((n₁ − p − 1)/2) |I − X|^((n₂ − p − 1)/2).
#[derive(Clone)]
pub struct MatrixBeta<S: Real> {
    order: usize,
    n1: S,
    n2: S,
}

impl<S: Real> MatrixBeta<S> {
    /// The distribution of matrices of this order.
    ///
    /// # Errors
    /// Unless `n1` and `n2` are finite, and above the order less 1.
    #[track_caller]
    pub fn new<A, B: Argument<Form = Point>>(order: usize, n1: A, n2: B) -> Result<Self, Error>
    where
        A: Argument<Form = Point, Scalar: Promote<B::Scalar, Output = S>>,
    {
        check_df("MatrixBeta", "n1", lift::<S, A>(&n1), order)?;
        check_df("MatrixBeta", "n2", lift::<S, B>(&n2), order)?;
        allocatable::<f32>(&[order; 2]);
        Ok(Self {
            order,
            n1: lift::<S, A>(&n1),
            n2: lift::<S, B>(&n2),
        })
    }
}

/// One row's part of the log density, from the Cholesky factors of X and I − X, each with its n. The large terms are
/// those of a beta density, which keeps its digits.
fn concentrated_row<S: Real>(
    (n1, l): (S, &At<Matrix, S>),
    (n2, m): (S, &At<Matrix, S>),
    i: usize,
) -> S {
    let (number, square) = (S::from_constant, |a, j| S::element(a, Ix2(i, j)).powi(2));
    let lost = number(0.5 * i as f64);
    let later = number(0.5 * (dim_of(l)[0] - 1 - i) as f64);
    let a = n1 * number(0.5) - lost;
    let b = n2 * number(0.5) - lost;
    let u = square(l, i);
    let w = square(m, i);
    // 1 − u − w.
    let missing: S = (0..i).map(|j| square(l, j) + square(m, j)).sum();
    let (alpha, beta, smaller) = if u < w { (a, b, u) } else { (b, a, w) };
    let rise = if i == 0 {
        S::zero()
    } else {
        lost.ln_gamma() - (a + b).ln_beta(lost)
    };
    Beta { alpha, beta }.densities::<Point, S>(&(smaller / (u + w)))
        + (a + b - number(2.0)) * (-missing).ln_1p()
        - later * (u.ln() + w.ln())
        + rise
        - lost * number(LN_PI)
}

impl<T: Real> ArrayLaw<Ix2> for MatrixBeta<T> {
    fn dim(&self) -> Ix2 {
        Ix2(self.order, self.order)
    }

    fn free(&self) -> Option<usize> {
        Some(self.order * (self.order + 1) / 2)
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::Other
    }

    fn admits(x: ArrayView2<f64>, _: usize) -> bool {
        is_positive_definite(&x)
            && chainrules_linalg::engine::cholesky(&(Array2::<f64>::eye(x.nrows()) - x)).is_ok()
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let (p, n1, n2) = (self.order, lift::<S, T>(&self.n1), lift::<S, T>(&self.n2));
        let constant = ln_multigamma(p, n1 + n2) - ln_multigamma(p, n1) - ln_multigamma(p, n2);
        let power = |n: S| (n - S::from_constant(p as f64 + 1.0)) * S::from_constant(0.5);
        let identity = Array2::<S::Base>::eye(p);
        each_matrix::<S, _>(x, count, self.dim(), |x| {
            let rest = (&identity, &x).broadcast_as::<Matrix, S, _>(|(identity, x)| identity - x);
            if n1 + n2 < S::from_constant(LARGE) {
                return power(n1) * ln_det::<S>(x) + power(n2) * ln_det::<S>(rest) + constant;
            }
            match (cholesky(x), cholesky(rest)) {
                (Ok(l), Ok(m)) => (0..p)
                    .map(|row| concentrated_row::<S>((n1, &l), (n2, &m), row))
                    .sum(),
                _ => S::neg_infinity(),
            }
        })
    }

    /// L⁻¹ W₁ L⁻ᵀ, for two Wishart matrices whose sum is L Lᵀ.
    fn draw(&self, rng: &mut dyn Rng) -> Array2<f64> {
        let first = bartlett(self.n1.plain(), self.order, rng);
        let second = bartlett(self.n2.plain(), self.order, rng);
        // QR gives that L with no loss where the sum is nearly singular.
        match chainrules_linalg::qr(concatenate![Axis(0), first.t(), second.t()]) {
            Ok((_, r)) => gram(&Triangle::Lower.solve(&r.t(), first)),
            Err(_) => Array2::from_elem(self.dim(), f64::NAN),
        }
    }
}

impl<S: Real> Moments for MatrixBeta<S> {
    fn mean(&self) -> At<Matrix, S> {
        by_diagonal(self.order, |_| self.n1 / (self.n1 + self.n2), S::zero)
    }

    fn variance(&self) -> At<Matrix, S> {
        let (n, two) = (self.n1 + self.n2, S::from_constant(2.0));
        let shared = self.n1 * self.n2 / (n * (n + two));
        by_diagonal(self.order, |_| shared * two / n, || shared / (n - S::one()))
    }
}
