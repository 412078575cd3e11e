//! Differentiable, vectorised log densities.
//!
//! Parameters and variates are scalars or arrays, plain or tracked, in any mix, and they broadcast as
//! in NumPy. `logpdf` gives one value per sample, and `loglikelihood` their sum, in one SIMD pass and
//! one node of the tape. Constants are included. Outside the support a density is −∞, with a zero
//! gradient.
//!
//! ```
//! use distributions::Normal;
//! use ndarray::array;
//!
//! let y = array![0.5, 2.5];
//! let log_likelihood = Normal::new(&array![0.5, 0.5], 2.0)?.loglikelihood(&y);
//! assert!((log_likelihood - (-0.5 - (8.0 * std::f64::consts::PI).ln())).abs() < 1e-15);
//!
//! let error = Normal::new(0.0, -1.0).unwrap_err();
//! assert_eq!(error.to_string(), "Normal: sigma must be positive and finite, but is -1.0");
//! # Ok::<(), chainrules_core::Error>(())
//! ```

mod bernoulli_logit;
mod family;
mod location_scale;
mod normal;
mod poisson_log;
mod regression;
mod student_t;

pub use bernoulli_logit::BernoulliLogit;
pub use chainrules_broadcast::DesignMatrix;
pub use normal::Normal;
pub use poisson_log::PoissonLog;
pub use regression::{BernoulliLogitRegression, NormalRegression};
pub use student_t::{Cauchy, StudentT};
