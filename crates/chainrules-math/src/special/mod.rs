//! Special functions. Those that densities call per element are also methods of [`Lanes`].
//!
//! Outside its domain a function is NaN.

mod bessel;
mod error_function;
mod gamma;
mod incomplete;
mod log_scale;
mod polygamma;

use num_traits::{Float, NumOps};
use pulp::Scalar;

use crate::{Element, Lanes};
pub use bessel::{ln_bessel_i0, ln_scaled_bessel_i0, ln_scaled_bessel_k1};
pub use error_function::{
    erf, erf_inv, erfc, erfcx, erfcx_derivative, normal_cdf, normal_logcdf, normal_quantile,
};
pub use gamma::{ln_beta, ln_gamma};
pub use incomplete::{Logged, Tails, beta_tails, gamma_tails, incomplete_beta, incomplete_gamma};
pub use log_scale::{log1mexp, logaddexp, logistic, logit, softplus};
pub use polygamma::polygamma;

/// ½ ln 2π.
pub const LN_SQRT_2PI: f64 = 0.9189385332046728;

/// Keeps [`Plain`] to this project's scalars.
#[doc(hidden)]
pub trait SealedPlain {}

impl<P: Element> SealedPlain for P {}

/// A float, or one with derivatives.
pub trait Plain: SealedPlain {
    /// The value alone, for choosing a branch.
    fn plain(self) -> f64;
}

impl<P: Element> Plain for P {
    #[inline]
    fn plain(self) -> f64 {
        self.into()
    }
}

/// An `f64`, or one with derivatives.
///
/// A function over this trait has no derivative in closed form. Each of its branches is analytic and
/// iterates until the derivatives have converged too, so it is differentiated by running it.
pub trait Smooth: Plain + Float + NumOps<f64> {}

impl<T: Plain + Float + NumOps<f64>> Smooth for T {}

/// Lets one number use a function that is written for lanes.
#[inline(always)]
fn lane(x: f64) -> Lanes<Scalar> {
    Lanes::splat(Scalar, x)
}
