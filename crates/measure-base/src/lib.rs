//! Constraints, and the vector functions that transports are built from.
//!
//! A sampler works on all of ℝⁿ. [`Unconstrained`] reads a model's parameters off such a vector, and
//! keeps the log-Jacobian that the density then needs.
//!
//! ```
//! use measure_base::Unconstrained;
//!
//! let mut p = Unconstrained::new(&[1.5, 0.0, 0.0]);
//! let (mean, scale, weight) = (p.real(), p.positive(), p.interval(0.0, 4.0)?);
//! assert_eq!((mean, scale, weight), (1.5, 1.0, 2.0));
//! assert_eq!(p.log_jacobian(), 0.0);
//! # Ok::<(), chainrules_core::Error>(())
//! ```

mod report;
mod unconstrained;
mod vectors;

pub use report::{Quantity, observe, report};
pub use unconstrained::Unconstrained;
pub use vectors::{RevCumsum, rev_cumsum};
