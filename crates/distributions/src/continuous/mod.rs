//! The continuous univariate families.

pub(crate) mod beta;
mod circular;
mod ex_gaussian;
mod extreme_value;
pub(crate) mod gamma;
mod half;
mod inverse_gaussian;
mod kernels;
mod kolmogorov;
pub(crate) mod normal;
mod power_law;
mod skew_normal;
mod student_t;
mod symmetric;
mod truncated_normal;
mod uniform;

pub use beta::{Arcsine, Beta, BetaPrime, BetaProportion, FDist, Kumaraswamy};
pub use circular::VonMises;
pub use ex_gaussian::ExGaussian;
pub use extreme_value::{Frechet, GeneralizedExtremeValue, Gumbel, Rayleigh, Weibull};
pub use gamma::{Chi, ChiSquared, Erlang, Exponential, Gamma, InverseGamma, Levy};
pub use half::{HalfCauchy, HalfNormal, HalfStudentT};
pub use inverse_gaussian::{InverseGaussian, NormalInverseGaussian};
pub use kernels::{Biweight, Cosine, Epanechnikov, Semicircle, Triweight};
pub use kolmogorov::Kolmogorov;
pub use normal::{LogNormal, LogitNormal, Normal, NormalCanon};
pub use power_law::{GeneralizedPareto, Pareto};
pub use skew_normal::SkewNormal;
pub use student_t::{Cauchy, StudentT};
pub use symmetric::{Laplace, Logistic, PGeneralizedGaussian};
pub use truncated_normal::TruncatedNormal;
pub use uniform::{LogUniform, SymTriangular, Triangular, Uniform};
