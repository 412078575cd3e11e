//! The multivariate normal distribution, and its relatives.

use chainrules_arrays::{from_diag, reshape};
use chainrules_broadcast::broadcast_to;
use chainrules_broadcast::engine::{Operands, Pointwise};
use chainrules_core::engine::{Level, Lifted, assembled, len_of};
use chainrules_core::num_traits::Float;
use chainrules_core::*;
use chainrules_linalg::{LowerTriangular, Matmul};
use chainrules_math::special::LN_SQRT_2PI;
use measure_base::engine::{Double, FINITE, POSITIVE, Probability, plain, scalars};
use measure_base::{Measure, Transportable, lift};
use ndarray::{Array1, ArrayView1, Dimension, Ix1};
use rand::Rng;

use super::batch::{Formulas, multivariate, row_sums};
use super::factor::{Factor, noise};
use super::gaussian::Gaussian;
use super::mahalanobis::Mahalanobis;
use crate::law::Law;
use crate::stable::ln_1p_over;
use crate::{Gamma, Moments, Normal, StudentT};

multivariate!(MvNormal of Ix1, MvLogNormal of Ix1, MvStudentT of Ix1);

/// The normal distribution of vectors, with mean μ and covariance Σ.
///
/// For a mean that differs between samples, take the density of their residuals under a mean of 0.
#[derive(Clone)]
pub struct MvNormal<S: Real> {
    mu: At<Vector, S>,
    spread: Spread<S>,
}

#[derive(Clone)]
enum Spread<S: Real> {
    Full(Factor<S>),
    /// The standard deviations.
    Diagonal(At<Vector, S>),
}

/// The location `mu` of a distribution whose matrix has this factor.
#[track_caller]
fn location<S: Real>(
    function: &'static str,
    mu: &impl Argument<Form = Vector>,
    factor: &Factor<S>,
) -> Result<At<Vector, S>, Error> {
    match (FINITE.check(function, "mu", mu)?, factor.order()) {
        (len, order) if len[0] != order => Err(Error::shape_mismatch(
            function,
            len.slice(),
            &[order; 2][..],
        )),
        _ => Ok(lift::<S, _>(mu)),
    }
}

fn distances<S: Real>(
    factor: &Factor<impl Real>,
    mu: &impl Argument<Form = Vector>,
    x: &impl Argument<Form: Container>,
    count: usize,
) -> At<Vector, S> {
    apply(
        Mahalanobis(count),
        (
            Lifted::<_, S>::new(&factor.l),
            Lifted::<_, S>::new(mu),
            Lifted::<_, S>::new(x),
        ),
    )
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
                let factor = Factor::of(stringify!($Family), "cov", &cov)?;
                Ok($wrap(MvNormal {
                    mu: location(stringify!($Family), &mu, &factor)?,
                    spread: Spread::Full(factor),
                }))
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
                let factor = Factor::given(stringify!($Family), "chol", &chol)?;
                Ok($wrap(MvNormal {
                    mu: location(stringify!($Family), &mu, &factor)?,
                    spread: Spread::Full(factor),
                }))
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
                let (len, own) = (
                    FINITE.check(stringify!($Family), "mu", &mu)?,
                    POSITIVE.check(stringify!($Family), "sigma", &sigma)?,
                );
                if own.ndim() > 0 && own.slice() != len.slice() {
                    return Err(Error::shape_mismatch(
                        stringify!($Family),
                        len.slice(),
                        own.slice(),
                    ));
                }
                Ok($wrap(MvNormal {
                    mu: lift::<S, M>(&mu),
                    spread: Spread::Diagonal(lift::<S, _>(&broadcast_to(sigma, len))),
                }))
            }
        }
    };
}
constructors!(MvNormal, std::convert::identity);
constructors!(MvLogNormal, MvLogNormal);

impl<S: Real> MvNormal<S> {
    /// The covariance matrix.
    pub fn covariance(&self) -> At<Matrix, S> {
        match &self.spread {
            Spread::Full(factor) => factor.square(),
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

impl<T: Real> Formulas<Ix1> for MvNormal<T> {
    fn dim(&self) -> Ix1 {
        Ix1(len_of(&self.mu))
    }

    fn free(&self) -> Option<usize> {
        Some(self.dim()[0])
    }

    fn admits(_: ArrayView1<f64>, _: usize) -> bool {
        true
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
        FINITE.check("", "", x).ok()?;
        let arguments = (
            Lifted::<_, S>::new(&factor.l),
            Lifted::<_, S>::new(&self.mu),
            Lifted::<_, S>::new(x),
        );
        Some(
            apply(
                Gaussian {
                    count,
                    power: count as f64,
                },
                arguments,
            ) - S::from_constant(len_of(x) as f64 * LN_SQRT_2PI),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let z = noise(rng, (self.dim()[0], 1)).remove_axis(ndarray::Axis(1));
        plain(&self.mu)
            + match &self.spread {
                Spread::Full(factor) => plain(&factor.l).dot(&z),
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
        let factor = match &self.spread {
            Spread::Diagonal(sigma) => return self.independent(sigma).positions::<S>(x, out),
            Spread::Full(factor) => factor,
        };
        let z =
            LowerTriangular(Lifted::<_, S>::new(&factor.l)).solve(x - scalars::<S, _>(&self.mu))?;
        out.extend(
            to_scalars(z)
                .iter()
                .map(|z| Probability::from_normal(z.widen())),
        );
        Ok(())
    }

    fn variate_at<S: Real>(&self, positions: &[Probability<S::Wide>]) -> Result<Array1<S>, Error> {
        let factor = match &self.spread {
            Spread::Diagonal(sigma) => return self.independent(sigma).variate_at::<S>(positions),
            Spread::Full(factor) => factor,
        };
        let z = Array1::from_iter(positions.iter().map(|p| S::narrow(p.normal())));
        let moved: At<Vector, S> = Lifted::<_, S>::new(&factor.l).matmul(z);
        Ok(scalars::<S, _>(&self.mu) + to_scalars(moved))
    }
}

/// The distribution of positive vectors whose logarithms are [`MvNormal`]. The parameters are those of the
/// logarithms.
#[derive(Clone, PartialEq)]
pub struct MvLogNormal<S: Real>(MvNormal<S>);

impl<T: Real> Formulas<Ix1> for MvLogNormal<T> {
    fn dim(&self) -> Ix1 {
        self.0.dim()
    }

    fn free(&self) -> Option<usize> {
        self.0.free()
    }

    fn admits(x: ArrayView1<f64>, _: usize) -> bool {
        x.iter().all(|&x| x > 0.0)
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let logs = (&reshape(ByRef(x), (count, self.dim()[0])),)
            .broadcast_as::<Matrix, S, _>(|(x,)| x.ln());
        let of_logs = self.0.ln_densities::<S>(&logs, count);
        (&of_logs, &row_sums::<S>(logs, 0.0))
            .broadcast_as::<Vector, S, _>(|(y, jacobian)| y - jacobian)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        self.0.draw(rng).exp()
    }
}

impl<S: Real> Moments for MvLogNormal<S> {
    fn mean(&self) -> At<Vector, S> {
        (&self.0.mu, &self.0.variance())
            .broadcast_as::<Vector, S, _>(|(mu, variance)| (mu + variance * 0.5).exp())
    }

    fn variance(&self) -> At<Vector, S> {
        (&self.mean(), &self.0.variance())
            .broadcast_as::<Vector, S, _>(|(mean, variance)| mean * variance.exp_m1() * mean)
    }
}

impl<T: Real> Transportable for MvLogNormal<T> {
    fn origins(&self) -> usize {
        1 + self.0.origins()
    }

    fn positions<S: Real>(
        &self,
        x: &Array1<S>,
        out: &mut Vec<Probability<S::Wide>>,
    ) -> Result<(), Error> {
        self.0.positions::<S>(&x.mapv(S::ln), out)
    }

    fn variate_at<S: Real>(&self, positions: &[Probability<S::Wide>]) -> Result<Array1<S>, Error> {
        Ok(self.0.variate_at::<S>(positions)?.mapv_into(S::exp))
    }
}

/// Student's t distribution of vectors: μ + z √(ν/w), where z is normal with the covariance `scale` and w is χ²
/// with ν degrees of freedom.
#[derive(Clone)]
pub struct MvStudentT<S: Real> {
    df: S,
    mu: At<Vector, S>,
    factor: Factor<S>,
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
        POSITIVE.check("MvStudentT", "df", &df)?;
        let factor = Factor::of("MvStudentT", "scale", &scale)?;
        Ok(Self {
            df: lift::<S, N>(&df),
            mu: location("MvStudentT", &mu, &factor)?,
            factor,
        })
    }

    /// The covariance matrix, which is not finite unless there are more than 2 degrees of freedom.
    pub fn covariance(&self) -> At<Matrix, S> {
        (&self.factor.square(), &self.standard().variance())
            .broadcast_as::<Matrix, S, _>(|(scale, factor)| scale * factor)
    }

    fn standard(&self) -> StudentT<S, S, S> {
        StudentT {
            df: self.df,
            loc: S::zero(),
            scale: S::one(),
        }
    }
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

impl<T: Real> Formulas<Ix1> for MvStudentT<T> {
    fn dim(&self) -> Ix1 {
        Ix1(self.factor.order())
    }

    fn free(&self) -> Option<usize> {
        Some(self.factor.order())
    }

    fn admits(_: ArrayView1<f64>, _: usize) -> bool {
        true
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        // The constant is a product of the peaks of univariate densities, which keep their digits at any ν.
        let (df, p, zero) = (self.df.widen(), self.factor.order(), T::zero().widen());
        let peak = |j: f64| {
            StudentT {
                df: df + j,
                loc: zero,
                scale: zero + 1.0,
            }
            .ln_density(zero)
                + ((zero + j) / df).ln_1p() * 0.5
        };
        let constant = T::narrow((0..p).map(|j| peak(j as f64)).sum()) - self.factor.ln_det();
        let at = &student_density::<S::Inner>(p);
        (
            &self.df,
            &distances::<S>(&self.factor, &self.mu, x, count),
            &constant,
        )
            .map_as::<Vector, S>(Pointwise {
                name: "MvStudentT",
                at,
                key: p as u64,
            })
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        let half = 0.5 * self.df.plain();
        let stretch = match crate::continuous::gamma::ln_tiny_gamma_draw(half, rng) {
            Some(ln_draw) => (0.5 * (half.ln() - ln_draw)).exp(),
            None => (half
                / Gamma {
                    alpha: half,
                    theta: 1.0,
                }
                .variate(rng))
            .sqrt(),
        };
        plain(&self.mu)
            + plain(&self.factor.l).dot(&noise(rng, (self.factor.order(), 1)).column(0)) * stretch
    }
}

impl<S: Real> Moments for MvStudentT<S> {
    fn mean(&self) -> At<Vector, S> {
        (&self.mu, &self.standard().mean())
            .broadcast_as::<Vector, S, _>(|(mu, zero_or_nan)| mu + zero_or_nan)
    }

    fn variance(&self) -> At<Vector, S> {
        let factor = self.standard().variance();
        assembled::<Vector, S>(self.factor.variances().mapv_into(|scale| scale * factor))
    }
}
