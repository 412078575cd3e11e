//! The distribution of correlation matrices of Lewandowski, Kurowicka and Joe (2009).

use chainrules_core::toolkit::allocatable;
use chainrules_core::*;
use measure_base::constraints::CorrelationCholesky;
use measure_base::engine::{Region, is_correlation_factor, is_one};
use measure_base::{Transform, lift};
use ndarray::{Array1, Array2, ArrayView2, Ix2};
use rand::Rng;

use super::batch::{ArrayLaw, by_diagonal, each_matrix, matrix, multivariate};
use super::factor::{gram, is_positive_definite};
use crate::Moments;
use crate::continuous::beta::LogitBeta;
use crate::family::POSITIVE;
use crate::law::Law;
use crate::stable::LN_PI;

multivariate!(LKJ of Ix2, LKJCholesky of Ix2);

/// The distribution of correlation matrices whose density is proportional to |X|^(η − 1). A sample's diagonal must
/// be within 10⁻⁸ of 1.
///
/// For a parameter, use [`LKJCholesky`] with `Unconstrained::correlation_cholesky`. A matrix that is within about 10⁻¹² of
/// singular has lost the determinant that its factor knew, and its log density here is NaN or −∞.
#[derive(Clone)]
pub struct LKJ<S: Real>(LKJCholesky<S>);

/// The distribution of the lower Cholesky factor of an [`LKJ`] matrix.
#[derive(Clone)]
pub struct LKJCholesky<S: Real> {
    order: usize,
    eta: S,
    constant: S,
}

impl<S: Real> LKJ<S> {
    /// The distribution of matrices of this order, with the shape `eta`. At 1 it is flat.
    ///
    /// # Errors
    /// Unless `eta` is positive and finite.
    #[track_caller]
    pub fn new<E: Argument<Form = Point, Scalar = S>>(order: usize, eta: E) -> Result<Self, Error> {
        LKJCholesky::named("LKJ", order, lift::<S, E>(&eta)).map(Self)
    }
}

impl<S: Real> LKJCholesky<S> {
    /// The distribution of factors of this order, with the shape `eta`.
    ///
    /// # Errors
    /// Unless `eta` is positive and finite.
    #[track_caller]
    pub fn new<E: Argument<Form = Point, Scalar = S>>(order: usize, eta: E) -> Result<Self, Error> {
        Self::named("LKJCholesky", order, lift::<S, E>(&eta))
    }

    #[track_caller]
    fn named(function: &'static str, order: usize, eta: S) -> Result<Self, Error> {
        POSITIVE.check(function, "eta", &eta)?;
        allocatable::<f32>(&[order; 2]);
        let mut lkj = Self {
            order,
            eta,
            constant: S::zero(),
        };
        for (a, b) in Vec::from_iter((1..order).map(|row| lkj.diagonal_shapes(row))) {
            lkj.constant += b.ln_gamma() - a.ln_beta(b) - b * S::from_constant(LN_PI);
        }
        Ok(lkj)
    }

    /// The shapes of the beta distribution that the square of this row's diagonal element has.
    fn diagonal_shapes(&self, row: usize) -> (S, S) {
        (
            self.eta + S::from_constant(0.5 * (self.order - 1 - row) as f64),
            S::from_constant(0.5 * row as f64),
        )
    }

    /// The variance of a correlation, and of an element of the factor below its diagonal.
    fn off_diagonal_variance(&self) -> S {
        (self.eta + self.eta + S::from_constant(self.order as f64 - 1.0)).recip()
    }

    fn diagonal_mean(&self, row: usize) -> S {
        let (a, b) = self.diagonal_shapes(row);
        if row == 0 {
            S::one()
        } else {
            ((a + S::from_constant(0.5)).ln_beta(b) - a.ln_beta(b)).exp()
        }
    }
}

impl<T: Real> ArrayLaw<Ix2> for LKJCholesky<T> {
    fn dim(&self) -> Ix2 {
        Ix2(self.order, self.order)
    }

    fn free(&self) -> Option<usize> {
        Some(self.order * self.order.saturating_sub(1) / 2)
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::CorrelationCholesky(self.order)
    }

    fn admits(l: ArrayView2<f64>, _: usize) -> bool {
        is_correlation_factor(&l)
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let power = |row: usize| {
            lift::<S, T>(&(self.eta + self.eta + T::from_constant((self.order - row) as f64 - 3.0)))
        };
        each_matrix::<S, _>(x, count, self.dim(), |l| {
            (1..self.order)
                .map(|row| power(row) * S::element(&l, Ix2(row, row)).ln())
                .sum::<S>()
                + lift::<S, T>(&self.constant)
        })
    }

    /// The partial correlations are independent, and beta on (−1, 1).
    fn draw(&self, rng: &mut dyn Rng) -> Array2<f64> {
        let shapes = (0..self.order)
            .flat_map(|row| 0..row)
            .map(|column| self.eta.plain() + 0.5 * (self.order - 2 - column) as f64);
        let coordinates =
            Array1::from_iter(shapes.map(|shape| 0.5 * LogitBeta(shape, shape).variate(rng)));
        CorrelationCholesky(self.order)
            .apply(coordinates)
            .expect("there is a coordinate per correlation")
    }
}

impl<S: Real> Moments for LKJCholesky<S> {
    fn mean(&self) -> At<Matrix, S> {
        by_diagonal(self.order, |i| self.diagonal_mean(i), S::zero)
    }

    fn variance(&self) -> At<Matrix, S> {
        matrix((self.order, self.order), |i, j| match i.cmp(&j) {
            std::cmp::Ordering::Less => S::zero(),
            std::cmp::Ordering::Greater => self.off_diagonal_variance(),
            std::cmp::Ordering::Equal => {
                S::one()
                    - self.off_diagonal_variance() * S::from_constant(i as f64)
                    - self.diagonal_mean(i).powi(2)
            }
        })
    }
}

/// ln |X|, from the distance of each pivot from 1, since a large η multiplies it. It is NaN if a pivot is mostly rounding.
fn ln_det<S: Real>(x: At<Matrix, S>, order: usize) -> S {
    let Ok(l) = chainrules_linalg::cholesky(ByRef(&x)) else {
        return S::neg_infinity();
    };
    let least = S::epsilon().powf(S::from_constant(0.75));
    let ln_pivot = |i: usize| {
        let taken: S = (0..i).map(|j| S::element(&l, Ix2(i, j)).powi(2)).sum();
        let excess = S::element(&x, Ix2(i, i)) - S::one() - taken;
        if excess + S::one() < least {
            excess * S::nan()
        } else {
            excess.ln_1p()
        }
    };
    (0..order).map(ln_pivot).sum()
}

impl<T: Real> ArrayLaw<Ix2> for LKJ<T> {
    fn dim(&self) -> Ix2 {
        self.0.dim()
    }

    fn free(&self) -> Option<usize> {
        self.0.free()
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::Correlation(self.dim()[0])
    }

    fn admits(x: ArrayView2<f64>, _: usize) -> bool {
        x.diag().iter().all(|&x| is_one(x)) && is_positive_definite(&x)
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let power = lift::<S, T>(&self.0.eta) - S::one();
        let constant = lift::<S, T>(&self.0.constant);
        each_matrix::<S, _>(x, count, self.dim(), |x| {
            power.strong_mul(ln_det::<S>(x, self.0.order)) + constant
        })
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array2<f64> {
        let mut x = gram(&self.0.draw(rng));
        x.diag_mut().fill(1.0);
        x
    }
}

impl<S: Real> Moments for LKJ<S> {
    fn mean(&self) -> At<Matrix, S> {
        by_diagonal(self.0.order, |_| S::one(), S::zero)
    }

    fn variance(&self) -> At<Matrix, S> {
        let Self(lkj) = self;
        by_diagonal(lkj.order, |_| S::zero(), || lkj.off_diagonal_variance())
    }
}
