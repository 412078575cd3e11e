//! The multivariate normal distribution.

use chainrules_arrays::{diag, from_diag, reshape, transpose};
use chainrules_broadcast::broadcast_to;
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::{Lifted, assembled};
use chainrules_core::toolkit::len_of;
use measure_base::engine::{plain, scalars};

use chainrules_core::*;
use chainrules_linalg::engine::Triangle;
use chainrules_linalg::{LowerTriangular, Matmul, UpperTriangular};
use chainrules_math::special::LN_SQRT_2PI;
use measure_base::{Measure, Transportable, lift};
use ndarray::{Array1, Axis, Dimension, Ix1};
use rand::Rng;

use super::batch::{ArrayLaw, multivariate, row_sums};
use super::by_row::{Means, by_location, located, residuals};
use super::factor::{CholeskyFactor, noise};
use super::gaussian::Gaussian;
use super::mahalanobis::Mahalanobis;

use crate::family::{FINITE, POSITIVE, Probability};
use crate::{Moments, Normal};

multivariate!(MvNormal of Ix1);
by_location!(MvNormal);

/// The normal distribution of vectors, with mean μ and covariance Σ.
///
/// The constructors whose names begin with `with` also take a scalar mean, or a matrix with the mean of each sample as a row.
/// All rows then share one factorisation.
#[derive(Clone)]
pub struct MvNormal<S: Real> {
    mu: At<Vector, S>,
    spread: Spread<S>,
}

#[derive(Clone)]
enum Spread<S: Real> {
    Full(CholeskyFactor<S>),
    /// The factor of the precision matrix.
    Precision(CholeskyFactor<S>),
    /// The standard deviations.
    Diagonal(At<Vector, S>),
}

pub(super) fn distances<S: Real>(
    factor: &CholeskyFactor<impl Real>,
    mu: &impl Argument<Form = Vector>,
    x: &impl Argument<Form: Container>,
    count: usize,
) -> At<Vector, S> {
    let (l, mu) = (Lifted::<_, S>::new(&factor.l), Lifted::<_, S>::new(mu));
    apply(Mahalanobis(count), (l, mu, Lifted::<_, S>::new(x)))
}

/// The three constructors, which `$wrap` turns from an `MvNormal` into the family.
macro_rules! constructors {
    ($Family:ident, $wrap:expr) => {
        impl<S: Real> $Family<S> {
            /// The distribution with the mean `mu` and the covariance matrix `cov`.
            ///
            /// # Errors
            /// If a parameter is not finite, `cov` is not symmetric and positive definite, or the sizes differ.
            #[track_caller]
            pub fn new<M, C: Argument<Form = Matrix>>(mu: M, cov: C) -> Result<Self, Error>
            where
                M: Argument<Form = Vector, Scalar: Promote<C::Scalar, Output = S>>,
            {
                let factor = CholeskyFactor::of(stringify!($Family), "cov", &cov)?;
                MvNormal::full(stringify!($Family), &mu, factor).map($wrap)
            }

            /// The distribution whose covariance matrix is L Lᵀ, for L = `chol`.
            ///
            /// # Errors
            /// If a parameter is not finite, `chol` is not lower triangular with a positive diagonal, or the
            /// sizes differ.
            #[track_caller]
            pub fn from_cholesky<M, C: Argument<Form = Matrix>>(
                mu: M,
                chol: C,
            ) -> Result<Self, Error>
            where
                M: Argument<Form = Vector, Scalar: Promote<C::Scalar, Output = S>>,
            {
                let factor = CholeskyFactor::given(stringify!($Family), "chol", &chol)?;
                MvNormal::full(stringify!($Family), &mu, factor).map($wrap)
            }

            /// The distribution of independent elements with the standard deviations `sigma`, a scalar or a vector.
            ///
            /// # Errors
            /// If a parameter is not finite, `sigma` is not positive, or the sizes differ.
            #[track_caller]
            pub fn diagonal<M, C: Argument<Form: Container>>(mu: M, sigma: C) -> Result<Self, Error>
            where
                M: Argument<Form = Vector, Scalar: Promote<C::Scalar, Output = S>>,
            {
                MvNormal::uncorrelated(stringify!($Family), &mu, sigma).map($wrap)
            }
        }
    };
}
constructors!(MvNormal, std::convert::identity);
pub(super) use constructors;

impl<S: Real> MvNormal<S> {
    #[track_caller]
    pub(super) fn full<M: Argument<Form: Means>>(
        function: &'static str,
        mu: &M,
        factor: CholeskyFactor<S>,
    ) -> Result<<M::Form as Means>::Placed<Self>, Error> {
        located(function, (mu, factor.order()), |mu| Self {
            mu,
            spread: Spread::Full(factor),
        })
    }

    #[track_caller]
    pub(super) fn uncorrelated(
        function: &'static str,
        mu: &impl Argument<Form = Vector>,
        sigma: impl Argument<Form: Container>,
    ) -> Result<Self, Error> {
        let len = FINITE.check(function, "mu", mu)?;
        let own = POSITIVE.check(function, "sigma", &sigma)?;
        if own.ndim() > 0 && own.slice() != len.slice() {
            return Err(Error::shape_mismatch(function, len.slice(), own.slice()));
        }
        let sigma = lift::<S, _>(&broadcast_to(sigma, len));
        Ok(Self {
            mu: lift::<S, _>(mu),
            spread: Spread::Diagonal(sigma),
        })
    }

    /// [`new`](Self::new) for a mean that is a scalar, a vector or a matrix.
    ///
    /// # Errors
    /// As for `new`.
    #[track_caller]
    pub fn with_covariance<M, C: Argument<Form = Matrix>>(
        mu: M,
        cov: C,
    ) -> Result<<M::Form as Means>::Placed<Self>, Error>
    where
        M: Argument<Form: Means, Scalar: Promote<C::Scalar, Output = S>>,
    {
        let factor = CholeskyFactor::of("MvNormal", "cov", &cov)?;
        Self::full("MvNormal", &mu, factor)
    }

    /// [`from_cholesky`](Self::from_cholesky) for a mean that is a scalar, a vector or a matrix.
    ///
    /// # Errors
    /// As for `from_cholesky`.
    #[track_caller]
    pub fn with_cholesky<M, C: Argument<Form = Matrix>>(
        mu: M,
        chol: C,
    ) -> Result<<M::Form as Means>::Placed<Self>, Error>
    where
        M: Argument<Form: Means, Scalar: Promote<C::Scalar, Output = S>>,
    {
        let factor = CholeskyFactor::given("MvNormal", "chol", &chol)?;
        Self::full("MvNormal", &mu, factor)
    }

    /// The distribution whose covariance matrix is the inverse of `precision`. The mean is a scalar, a vector or a matrix.
    ///
    /// # Errors
    /// If a parameter is not finite, `precision` is not symmetric and positive definite, or the sizes differ.
    #[track_caller]
    pub fn with_precision<M, C: Argument<Form = Matrix>>(
        mu: M,
        precision: C,
    ) -> Result<<M::Form as Means>::Placed<Self>, Error>
    where
        M: Argument<Form: Means, Scalar: Promote<C::Scalar, Output = S>>,
    {
        let factor = CholeskyFactor::of("MvNormal", "precision", &precision)?;
        located("MvNormal", (&mu, factor.order()), |mu| Self {
            mu,
            spread: Spread::Precision(factor),
        })
    }

    /// The covariance matrix.
    pub fn covariance(&self) -> At<Matrix, S> {
        match &self.spread {
            Spread::Full(factor) => factor.square(),
            Spread::Precision(factor) => factor.inverse_square(),
            Spread::Diagonal(_) => from_diag(self.variance()),
        }
    }

    fn independent<'a>(
        &'a self,
        sigma: &'a At<Vector, S>,
    ) -> Normal<ByRef<'a, At<Vector, S>>, ByRef<'a, At<Vector, S>>> {
        Normal {
            mu: ByRef(&self.mu),
            sigma: ByRef(sigma),
        }
    }
}

impl<S: Real> PartialEq for MvNormal<S> {
    fn eq(&self, other: &Self) -> bool {
        plain(&self.mu) == plain(&other.mu)
            && plain(&self.covariance()) == plain(&other.covariance())
    }
}

impl<T: Real> ArrayLaw<Ix1> for MvNormal<T> {
    fn dim(&self) -> Ix1 {
        Ix1(len_of(&self.mu))
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        match &self.spread {
            Spread::Diagonal(sigma) => self.independent(sigma).log_densities::<S>(x, count),
            Spread::Full(factor) => {
                let constant =
                    -factor.ln_det() - T::from_constant(factor.order() as f64 * LN_SQRT_2PI);
                (&distances::<S>(factor, &self.mu, x, count), &constant)
                    .broadcast_as::<Vector, S, _>(|(q, constant)| constant - q * 0.5)
            }
            Spread::Precision(factor) => {
                let constant =
                    factor.ln_det() - T::from_constant(factor.order() as f64 * LN_SQRT_2PI);
                let residuals =
                    residuals::<S>(&self.mu, &reshape(ByRef(x), (count, factor.order())));
                let z: At<Matrix, S> = residuals.matmul(Lifted::<_, S>::new(&factor.l));
                let terms = (&z,).broadcast_as::<Matrix, S, _>(|(z,)| z * -0.5 * z);
                row_sums::<S>(terms, constant)
            }
        }
    }

    fn ln_likelihood<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> Option<S> {
        let Spread::Full(factor) = &self.spread else {
            return None;
        };
        FINITE.dim_if_met(x).ok()?;
        let power = count as f64;
        let l = Lifted::<_, S>::new(&factor.l);
        let (mu, samples) = (Lifted::<_, S>::new(&self.mu), Lifted::<_, S>::new(x));
        let y = apply(Gaussian { count, power }, (l, mu, samples));
        Some(y - S::from_constant(len_of(x) as f64 * LN_SQRT_2PI))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let z = noise(rng, (self.dim()[0], 1)).remove_axis(Axis(1));
        plain(&self.mu)
            + match &self.spread {
                Spread::Full(factor) => plain(&factor.l).dot(&z),
                Spread::Precision(factor) => {
                    let l = plain(&factor.l);
                    Triangle::Upper
                        .solve(&l.t(), z.insert_axis(Axis(1)))
                        .remove_axis(Axis(1))
                }
                Spread::Diagonal(sigma) => plain(sigma) * z,
            }
    }
}

impl<S: Real> Moments for MvNormal<S> {
    fn mean(&self) -> At<Vector, S> {
        self.mu.clone()
    }

    fn variance(&self) -> At<Vector, S> {
        match &self.spread {
            Spread::Full(factor) => assembled::<Vector, S>(factor.variances()),
            Spread::Precision(_) => diag(self.covariance()),
            Spread::Diagonal(sigma) => self.independent(sigma).variance(),
        }
    }
}

impl<T: Real> Transportable for MvNormal<T> {
    fn origins(&self) -> usize {
        2
    }

    fn positions<S: Real>(
        &self,
        x: &Array1<S>,
        out: &mut Vec<Probability<S::Wide>>,
    ) -> Result<(), Error> {
        let residual = x - scalars::<S, _>(&self.mu);
        let z: At<Vector, S> = match &self.spread {
            Spread::Diagonal(sigma) => return self.independent(sigma).positions::<S>(x, out),
            Spread::Full(factor) => {
                LowerTriangular(Lifted::<_, S>::new(&factor.l)).solve(residual)?
            }
            Spread::Precision(factor) => transpose(Lifted::<_, S>::new(&factor.l)).matmul(residual),
        };
        let position = |z: &S| Probability::from_normal(z.widen());
        out.extend(to_scalars(z).iter().map(position));
        Ok(())
    }

    fn variate_at<S: Real>(&self, positions: &[Probability<S::Wide>]) -> Result<Array1<S>, Error> {
        let z = || Array1::from_iter(positions.iter().map(|p| S::narrow(p.normal())));
        let moved: At<Vector, S> = match &self.spread {
            Spread::Diagonal(sigma) => return self.independent(sigma).variate_at::<S>(positions),
            Spread::Full(factor) => Lifted::<_, S>::new(&factor.l).matmul(z()),
            Spread::Precision(factor) => {
                UpperTriangular(transpose(Lifted::<_, S>::new(&factor.l))).solve(z())?
            }
        };
        Ok(scalars::<S, _>(&self.mu) + to_scalars(moved))
    }
}
