//! The multivariate Student's t distribution.

use chainrules_broadcast::engine::{Operands, Pointwise};
use chainrules_core::engine::{Level, assembled};
use chainrules_core::num_traits::Float;
use chainrules_core::*;
use measure_base::engine::plain;
use measure_base::{Measure, lift};
use ndarray::{Array1, Ix1};
use rand::Rng;

use super::batch::{ArrayLaw, multivariate};
use super::by_row::{Means, by_location, located};
use super::factor::{CholeskyFactor, noise};
use super::normal::distances;
use crate::continuous::gamma::{gamma_draw, ln_tiny_gamma_draw};
use crate::family::{Double, POSITIVE};
use crate::law::Law;
use crate::stable::ln_1p_over;
use crate::{Moments, StudentT};

multivariate!(MvStudentT of Ix1);
by_location!(MvStudentT);

/// Student's t distribution of vectors: μ + z √(ν/w), where z is normal with the covariance `scale` and w is χ²
/// with ν degrees of freedom.
#[derive(Clone)]
pub struct MvStudentT<S: Real> {
    df: S,
    mu: At<Vector, S>,
    factor: CholeskyFactor<S>,
}

impl<S: Real> MvStudentT<S> {
    /// The distribution with `df` degrees of freedom, the location `mu` and the matrix `scale`.
    ///
    /// # Errors
    /// If a parameter is not finite, `df` is not positive, `scale` is not symmetric and positive definite, or the
    /// sizes differ.
    #[track_caller]
    pub fn new<N: Argument<Form = Point>, M: Argument<Form = Vector>, C: Argument<Form = Matrix>>(
        df: N,
        mu: M,
        scale: C,
    ) -> Result<Self, Error>
    where
        (N, M, C): Arguments<Scalar = S>,
    {
        Self::with_scale(df, mu, scale)
    }

    /// [`new`](Self::new) for a location that is a scalar, a vector, or a matrix with a row for each sample. All rows share one
    /// factorisation.
    ///
    /// # Errors
    /// As for `new`.
    #[track_caller]
    pub fn with_scale<
        N: Argument<Form = Point>,
        M: Argument<Form: Means>,
        C: Argument<Form = Matrix>,
    >(
        df: N,
        mu: M,
        scale: C,
    ) -> Result<<M::Form as Means>::Placed<Self>, Error>
    where
        (N, M, C): Arguments<Scalar = S>,
    {
        let df = checked_df(&df)?;
        Self::with_factor(df, &mu, CholeskyFactor::of("MvStudentT", "scale", &scale)?)
    }

    /// [`with_scale`](Self::with_scale) for the matrix L Lᵀ, with L = `chol`.
    ///
    /// # Errors
    /// If a parameter is not finite, `df` is not positive, `chol` is not lower triangular with a positive diagonal, or the
    /// sizes differ.
    #[track_caller]
    pub fn from_cholesky<
        N: Argument<Form = Point>,
        M: Argument<Form: Means>,
        C: Argument<Form = Matrix>,
    >(
        df: N,
        mu: M,
        chol: C,
    ) -> Result<<M::Form as Means>::Placed<Self>, Error>
    where
        (N, M, C): Arguments<Scalar = S>,
    {
        let df = checked_df(&df)?;
        Self::with_factor(df, &mu, CholeskyFactor::given("MvStudentT", "chol", &chol)?)
    }

    #[track_caller]
    fn with_factor<M: Argument<Form: Means>>(
        df: S,
        mu: &M,
        factor: CholeskyFactor<S>,
    ) -> Result<<M::Form as Means>::Placed<Self>, Error> {
        located("MvStudentT", (mu, factor.order()), |mu| Self {
            df,
            mu,
            factor,
        })
    }

    /// The covariance matrix, which is not finite unless there are more than 2 degrees of freedom.
    pub fn covariance(&self) -> At<Matrix, S> {
        (&self.factor.square(), &standard(self.df).variance())
            .broadcast_as::<Matrix, S, _>(|(scale, factor)| scale * factor)
    }
}

fn standard<S: Real>(df: S) -> StudentT<S, S, S> {
    StudentT {
        df,
        loc: S::zero(),
        scale: S::one(),
    }
}

#[track_caller]
fn checked_df<S: Real, N: Argument<Form = Point>>(df: &N) -> Result<S, Error> {
    POSITIVE.check("MvStudentT", "df", df)?;
    Ok(lift::<S, N>(df))
}

/// −(ν + p)/2 · ln(1 + q/ν), in a form whose slope in a large ν does not cancel.
fn student_kernel<T: Double>(df: T, q: T, p: f64) -> T {
    if df > q {
        ln_1p_over(df.recip(), q) * (df.recip() * p + 1.0) * -0.5
    } else {
        (df + p) * (q / df).ln_1p() * -0.5
    }
}

/// The log density in `p` dimensions and its partials, from ν, q and the constant.
fn student_density<T: Real>(p: usize) -> impl Fn([T; 3], [bool; 3]) -> (T, [T; 3]) + Copy {
    move |point, _| {
        let [df, q, constant] = Dual::variables(point.map(Level::widen));
        let y = student_kernel(df, q, p as f64) + constant;
        (Level::narrow(y.value()), y.tangents().map(Level::narrow))
    }
}

impl<T: Real> ArrayLaw<Ix1> for MvStudentT<T> {
    fn dim(&self) -> Ix1 {
        Ix1(self.factor.order())
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        // The constant is a product of the peaks of univariate densities, which keep their digits at any ν.
        let (df, p, zero) = (self.df.widen(), self.factor.order(), T::zero().widen());
        let peak = |j: f64| standard(df + j).ln_density(zero) + ((zero + j) / df).ln_1p() * 0.5;
        let constant = T::narrow((0..p).map(|j| peak(j as f64)).sum()) - self.factor.ln_det();
        let q = distances::<S>(&self.factor, &self.mu, x, count);
        (&self.df, &q, &constant).map_as::<Vector, S>(Pointwise {
            name: "MvStudentT",
            at: &student_density::<S::Inner>(p),
            key: p as u64,
        })
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let half = 0.5 * self.df.plain();
        let stretch = match ln_tiny_gamma_draw(half, rng) {
            Some(ln_draw) => (0.5 * (half.ln() - ln_draw)).exp(),
            None => (half / gamma_draw(half, rng)).sqrt(),
        };
        plain(&self.mu)
            + plain(&self.factor.l).dot(&noise(rng, (self.factor.order(), 1)).column(0)) * stretch
    }
}

impl<S: Real> Moments for MvStudentT<S> {
    fn mean(&self) -> At<Vector, S> {
        (&self.mu, &standard(self.df).mean())
            .broadcast_as::<Vector, S, _>(|(mu, zero_or_nan)| mu + zero_or_nan)
    }

    fn variance(&self) -> At<Vector, S> {
        let factor = standard(self.df).variance();
        assembled::<Vector, S>(self.factor.variances().mapv_into(|scale| scale * factor))
    }
}
