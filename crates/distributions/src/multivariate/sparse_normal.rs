//! The normal distribution with a sparse precision matrix.

use chainrules_arrays::{reshape, transpose};
use chainrules_broadcast::broadcast_to;
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::trace::{self, values_if};
use chainrules_core::toolkit::{Plain, elements};
use chainrules_core::*;
use chainrules_linalg::SparseMatrix;
use chainrules_math::special::LN_SQRT_2PI;
use measure_base::engine::{is_negligible, plain, require};
use measure_base::lift;
use ndarray::{Array1, Dimension, Ix1};
use rand::Rng;

use super::batch::{ArrayLaw, multivariate, row_sums};
use super::by_row::residuals;
use super::factor::{SYMMETRIC, noise};
use crate::Moments;
use crate::family::FINITE;

const NAME: &str = "SparseNormal";
const CHECKED: &str = "the precision has been factorised";

multivariate!(SparseNormal of Ix1);

/// The normal distribution of vectors with mean μ and a sparse precision matrix Q, the inverse of the covariance: a Gaussian Markov
/// random field.
///
/// ```
/// use chainrules_linalg::SparseMatrix;
/// use distributions::{Moments, SparseNormal};
///
/// let q = SparseMatrix::from_triplets((2, 2), [(0, 0, 1.0), (0, 1, -1.0), (1, 0, -1.0), (1, 1, 2.0_f64)])?;
/// assert!((SparseNormal::new(0.0, &q)?.variance() - ndarray::array![2.0, 1.0]).abs().sum() < 1e-14);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseNormal<S: Real> {
    mu: At<Vector, S>,
    precision: SparseMatrix<S>,
    ln_det: S,
}

impl<S: Real> SparseNormal<S> {
    /// The distribution with the mean `mu`, a scalar or a vector.
    ///
    /// # Errors
    /// If a parameter is not finite, `precision` is not symmetric and positive definite, or the sizes differ.
    #[track_caller]
    pub fn new<M, T: Real>(mu: M, precision: &SparseMatrix<T>) -> Result<Self, Error>
    where
        M: Argument<Form: Container, Scalar: Promote<T, Output = S>>,
    {
        let ((n, columns), shape) = (precision.dim(), FINITE.check(NAME, "mu", &mu)?);
        if n != columns || (shape.ndim() > 0 && shape.slice() != [n]) {
            return Err(Error::shape_mismatch(
                NAME,
                shape.slice(),
                &[n, columns][..],
            ));
        }
        FINITE.check(NAME, "precision", precision.values())?;
        check_symmetry(precision)?;
        let precision = precision.promoted::<S>();
        Ok(Self {
            mu: lift::<S, _>(&broadcast_to(mu, Ix1(n))),
            ln_det: precision.logdet_for(NAME)?,
            precision,
        })
    }
}

#[track_caller]
fn check_symmetry<T: Real>(precision: &SparseMatrix<T>) -> Result<(), Error> {
    let places = precision.places().to_vec();
    let mirrors = precision.mirrors(NAME)?.to_vec();
    let (n, key) = (precision.dim().0, (places.len(), trace::key(&places)));
    let asymmetry = std::sync::Arc::new(move |q: &[f64]| {
        let mut roots = vec![0.0; n];
        places
            .iter()
            .zip(q)
            .filter(|((i, j), _)| i == j)
            .for_each(|(&(i, _), q)| roots[i] = q.abs().sqrt());
        let gaps = places
            .iter()
            .enumerate()
            .map(|(k, &(i, j))| (q[k] - q[mirrors[k]], roots[i] * roots[j]));
        gaps.filter(|&(gap, scale)| !is_negligible(gap, scale))
            .map(|(gap, _)| gap)
            .next()
    });
    let of_later_calls = asymmetry.clone();
    let values = values_if(precision.values(), key, move |q| {
        of_later_calls(q).is_none()
    });
    let gap = asymmetry(&Vec::from_iter(elements(&values).iter().map(|q| q.plain())));
    match gap {
        Some(gap) => require(false, NAME, "precision", gap, SYMMETRIC),
        None => Ok(()),
    }
}

impl<T: Real> ArrayLaw<Ix1> for SparseNormal<T> {
    fn dim(&self) -> Ix1 {
        Ix1(self.precision.dim().0)
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let n = self.dim()[0];
        let r = residuals::<S>(&self.mu, &reshape(ByRef(x), (count, n)));
        let q = self.precision.promoted::<S>();
        let qr = transpose(q.matmul::<_, _, S>(transpose(ByRef(&r))));
        let constant =
            self.ln_det * T::from_constant(0.5) - T::from_constant(n as f64 * LN_SQRT_2PI);
        let terms = (&r, &qr).broadcast_as::<Matrix, S, _>(|(r, qr)| r * -0.5 * qr);
        row_sums::<S>(terms, constant)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let z = noise(rng, (self.dim()[0], 1)).into_iter().collect();
        plain(&self.mu) + Array1::from(self.precision.correlated(z).expect(CHECKED))
    }
}

impl<S: Real> Moments for SparseNormal<S> {
    fn mean(&self) -> At<Vector, S> {
        self.mu.clone()
    }

    fn variance(&self) -> At<Vector, S> {
        self.precision.inverse_diagonal().expect(CHECKED)
    }
}
