//! The densities that nearly every model has, compiled once here. The tape's module of this name says how that works.

use crate::prelude::*;

/// Nothing calls it.
#[doc(hidden)]
pub fn common_densities(x: Var<Array1<f64>>, y: &Array1<f64>) -> Result<Var<f64>, Error> {
    let scale = Unconstrained::new(x).positive_vector(1).at(0);
    Ok(Normal::new(0.0, 1.0)?.loglikelihood(x) + Normal::new(x, scale)?.loglikelihood(y))
}
