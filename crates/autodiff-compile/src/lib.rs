//! Compiles a model that is called many times.
//!
//! [`Compiled`] traces one call of an unchanged closure, and turns it into a program: native code for what is sequential,
//! and SIMD lanes for loops and arrays. It answers as the tape does, and falls back on the tape where it cannot.
//!
//! ```
//! use autodiff_compile::Compiled;
//! use autodiff_tape::Var;
//! use ndarray::Array1;
//!
//! let y = [1.0, 2.0, 6.0];
//! let mut fast = Compiled::new(|theta: Var<Array1<f64>>| Ok(y.iter().map(|&y| (y - theta.at(0)).powi(2)).sum()));
//! let mut slope = [0.0];
//! assert_eq!((fast.try_gradient_into(&[2.0], &mut slope)?, slope), (17.0, [-6.0]));
//! println!("{}", fast.plan());
//! # Ok::<(), chainrules_core::Error>(())
//! ```

#![cfg_attr(docsrs, feature(doc_cfg))]

mod basic;
mod compiled;
mod derive;
mod driver;
mod expand;
mod flow;
mod guards;
mod kernels;
mod plan;
mod regroup;
mod remembered;
mod roll;
mod run;
mod schedule;
mod sparsity;
mod tape;

pub use compiled::{Compiled, CompiledVector, Coordinates};
pub use plan::Plan;
#[cfg(feature = "sparse")]
pub use sparsity::matrices::{SparseHessian, SparseJacobian};

/// What the workspace's own crates build on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::sparsity::jacobian::Entries;
}

/// A stable sort. Each copy of std's routine is slow to build, so the keys are packed into one type and all callers share one.
fn sort_by_key<T, const N: usize>(items: &mut [T], key: impl Fn(&T) -> [u32; N]) {
    const { assert!(N <= 4) };
    let append = |packed: u128, part: u32| (packed << 32) | u128::from(part);
    items.sort_by_cached_key(|item| key(item).into_iter().fold(0, append));
}
