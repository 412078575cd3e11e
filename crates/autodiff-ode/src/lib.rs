//! Solves ordinary differential equations, and differentiates their solutions.
//!
//! ```
//! use autodiff_ode::Ode;
//! use autodiff_tape::try_gradient;
//! use ndarray::array;
//! use recursive_arrays::Indexed;
//!
//! let decay = Ode::new(|_t, u, p| -p.at(0) * u).rtol(1e-8);
//! let slope = try_gradient(|p| Ok(decay.solve(&[3.0], p, &[0.0, 2.0])?.element(1, 0)), &array![0.5])?;
//! assert!((slope[0] + 6.0 * (-1.0_f64).exp()).abs() < 1e-7);
//! # Ok::<(), chainrules_core::Error>(())
//! ```
//!
//! The feature `compile` runs the closures as programs. Without it they run on the tape, which is many times slower.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod adjoint;
mod closure;
mod derivative;
mod forward;
mod function;
mod history;
mod link;
mod lu;
mod mass;
mod ode;
mod outcome;
mod pace;
mod problem;
mod roots;
mod settings;
mod stepper;
mod switches;

pub use closure::Returned;
pub use ode::Ode;
pub use settings::{Method, Sensitivity};
