//! Rules for linear algebra, on faer.
//!
//! Each function takes plain and tracked arrays alike. The types with a function's name are its rule.
//!
//! ```
//! use chainrules_core::rrule;
//! use chainrules_linalg::{Det, Matmul};
//! use ndarray::array;
//!
//! let a = array![[1.0, 2.0], [3.0, 6.0]];
//! assert_eq!(a.matmul(&array![1.0, -1.0]), array![-1.0, -3.0]);
//!
//! let (det, pullback) = rrule(Det, (&a,))?;
//! assert_eq!((det, pullback.call(&1.0).0.round()), (0.0, array![[6.0, -3.0], [-2.0, 1.0]]));
//! # Ok::<(), chainrules_core::Error>(())
//! ```
//!
//! A function of a symmetric matrix acts on (A + Aᵀ)/2, so its gradient is symmetric. Matrix products,
//! which the other rules use too, keep IEEE arithmetic: 0 · ∞ is NaN in them.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod backend;
mod det;
mod elimination;
mod expm;
mod factorization;
mod gemm;
mod gemv;
mod householder;
mod implicit;
mod jacobi;
mod least_squares;
mod matmul;
mod matrices;
mod norms;
mod products;
mod scaling;
mod solve;
#[cfg(feature = "sparse")]
mod sparse;
mod spectral;
mod structure;
mod system;
mod unrolled;

pub use chainrules_arrays::{dot, norm};
pub use det::*;
pub use expm::*;
pub use factorization::*;
pub use implicit::*;
pub use least_squares::*;
pub use matmul::*;
pub use norms::*;
pub use products::*;
pub use solve::*;
#[cfg(feature = "sparse")]
pub use sparse::SparseMatrix;
pub use spectral::*;
pub use structure::*;

/// What the workspace's own crates build on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::elimination::{SMALL, Triangle, cholesky};
    pub use crate::matrices::{build, copy, product, symmetric};
    pub use crate::unrolled::{Lower, is_small};
}
