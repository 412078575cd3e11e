//! Measures, transports and constraints, all differentiable.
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
//!
//! A [`Measure`] is a distribution whose mass need not be 1. The combinators build one from others, and
//! [`transport_to`] maps one onto another.
//!
//! ```
//! use measure_base::*;
//!
//! let sum = superpose(StdUniform, StdExponential);
//! assert_eq!((sum.logdensityof(2.0), sum.mass().value()), (-2.0, Some(2.0)));
//!
//! let far_out = transport_to(StdExponential, StdNormal)?.apply(9.0_f64)?;
//! assert!((far_out - 43.62814911).abs() < 1e-8);
//! # Ok::<(), chainrules_core::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | start from a simple measure | [`Lebesgue`], [`Counting`], [`Dirac`], [`StdNormal`] and its kin |
//! | change the mass | [`weighted`], [`with_density`], [`restrict`], [`half`] |
//! | combine measures | [`Product`], [`power`], [`joint`], [`superpose`], [`spike_mixture`], [`bind`] |
//! | condition on data | [`likelihood()`], [`posterior`] |
//! | get the mass of an interval | [`Cumulative`] |
//! | map the variates | [`Transform`], [`constraints`], [`AffineMap`], [`transform()`], [`transport_to`], [`pushfwd`] |
//! | compute in `f32` | [`single_precision`] |

mod affine;
mod checks;
mod closures;
pub mod constraints;
mod cumulative;
mod density;
mod interval;
mod joint;
mod likelihood;
mod measure;
mod primitive;
mod probability;
mod product;
mod pushforward;
mod region;
mod report;
mod requirement;
mod single;
mod standard;
mod superposition;
mod transform;
mod transport;
mod unconstrained;
mod variates;
mod vectors;
mod violation;
mod weighted;

pub use affine::AffineMap;
pub use checks::*;
pub use closures::{FromClosures, transform};
pub use cumulative::Cumulative;
pub use density::*;
pub use joint::*;
pub use likelihood::*;
pub use measure::{Mass, Measure};
pub use primitive::*;
pub use product::*;
pub use pushforward::*;
pub use report::{Quantity, observe, report, report_with};
pub use single::{SinglePrecision, single_precision};
pub use standard::*;
pub use superposition::*;
pub use transform::{Composed, Inverse, Transform};
pub use transport::*;
pub use unconstrained::{Bound, Unconstrained};
pub use variates::lift;
pub use vectors::*;
pub use weighted::*;

/// What the workspace's own crates build on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::cumulative::Seal;
    pub use crate::interval::{average, ln_mass};
    pub use crate::probability::{Double, Probability};
    pub use crate::region::Region;
    pub use crate::report::has_unread_jacobian;
    pub use crate::requirement::*;
    pub use crate::variates::{dim_of_shape, from_flat, plain, plain_if, scalars, shape_of};
    pub use crate::violation::last_violation;
}
#[doc(no_inline)]
pub use chainrules_core::{Dual, Error, Real};
