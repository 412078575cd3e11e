//! The Jacobian of an equation at its solution.

use chainrules_core::toolkit::blank;
use chainrules_core::{Error, Real, to_scalars};
use ndarray::{Array1, Array2, Ix2, aview1};

use crate::{Matmul, solve};

pub(super) enum Slopes {
    Dense(Array2<f64>),
    #[cfg(feature = "sparse")]
    Sparse(crate::SparseMatrix<f64>),
}

impl Slopes {
    /// The matrix of order `n` of which `combine(w)` gives the rows' sum with the weights w.
    pub(super) fn new(
        n: usize,
        combine: impl Fn(&[f64]) -> Result<Vec<f64>, Error>,
    ) -> Result<Self, Error> {
        #[cfg(feature = "sparse")]
        if let Some(sparse) = super::probing::sparse(n, &combine)? {
            return Ok(Self::Sparse(sparse));
        }
        let (mut matrix, mut unit) = (blank(Ix2(n, n)), vec![0.0; n]);
        for i in 0..n {
            unit[i] = 1.0;
            matrix.row_mut(i).assign(&aview1(&combine(&unit)?));
            unit[i] = 0.0;
        }
        Ok(Self::Dense(matrix))
    }

    pub(super) fn times(&self, x: &Array1<f64>) -> Array1<f64> {
        match self {
            Self::Dense(matrix) => matrix.matmul(x),
            #[cfg(feature = "sparse")]
            Self::Sparse(matrix) => matrix.matmul(x),
        }
    }

    /// The function that divides a vector by the matrix.
    pub(super) fn solver<S: Real>(
        &self,
    ) -> Box<dyn Fn(Array1<S>) -> Result<Array1<S>, Error> + '_> {
        match self {
            Self::Dense(matrix) => {
                let matrix = matrix.mapv(S::from_constant);
                Box::new(move |b| solve(&matrix, b).map(to_scalars))
            }
            #[cfg(feature = "sparse")]
            Self::Sparse(matrix) => Box::new(|b| {
                Ok(to_scalars(matrix.solve::<_, _, S::Wide>(b.mapv(S::widen))?).mapv(S::narrow))
            }),
        }
    }
}
