//! A log likelihood and its gradient as a C function, which `from_python.py` calls through ctypes. In a crate of your own, set
//! `crate-type = ["cdylib"]` under `[lib]`.

#![allow(unsafe_code, reason = "this is the boundary to C")]

use autodiff::prelude::*;

/// The log likelihood of the `len` lifetimes at `y`, under the Weibull distribution whose shape and scale have the logarithms `theta`.
/// It writes the `gradient`, or gives NaN if a parameter is invalid.
///
/// # Safety
/// `y` points to `len` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weibull_loglikelihood(
    theta: &[f64; 2],
    y: *const f64,
    len: usize,
    gradient: &mut [f64; 2],
) -> f64 {
    // SAFETY: The caller's.
    let y = unsafe { std::slice::from_raw_parts(y, len) };
    let loglikelihood = |theta: Var<Array1<f64>>| {
        Ok(Weibull::new(theta.at(0).exp(), theta.at(1).exp())?.loglikelihood(y))
    };
    try_gradient_into(loglikelihood, &theta[..], gradient).unwrap_or(f64::NAN)
}
