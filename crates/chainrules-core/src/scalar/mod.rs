//! Scalars, and the derivative of each scalar function.

pub(crate) mod dual;
#[cfg(feature = "nalgebra")]
mod field;
pub(crate) mod float;
pub mod functions;
pub(crate) mod methods;
mod more_traits;
pub(crate) mod number;
pub(crate) mod origin;
pub(crate) mod real;
pub(crate) mod rule;
