//! The reverse-mode engine: [`Var`], and [`gradient`] with its relatives.
//!
//! Operations on a `Var` run at once and record their pullbacks on this thread's tape. One sweep
//! backwards then gives the derivative with respect to every input.
//!
//! ```
//! use autodiff_tape::value_and_gradient;
//! use ndarray::array;
//!
//! let (y, dx) = value_and_gradient(|x| (x * x).sum() + x.at(0), &array![1.0, 2.0]);
//! assert_eq!((y, dx), (6.0, array![3.0, 4.0]));
//! ```

#![cfg_attr(docsrs, feature(doc_cfg))]

mod aside;
mod check;
mod checkpoint;
mod evaluate;
mod forward;
mod gradient;
mod hessian;
mod inputs;
mod jacobian;
#[cfg(feature = "rayon")]
mod parallel;
mod precompiled;
mod tape;
mod tracing;
mod tracked;
mod var;
mod watch;

pub use check::{GradientCheck, check_gradient, try_check_gradient};
pub use checkpoint::{checkpointed, checkpointed_loop, scan_arrays};
pub use evaluate::{evaluate, try_evaluate};
pub use forward::{derivative, jvp, pushforward, try_derivative, try_jvp, try_pushforward};
pub use gradient::{
    gradient, gradient_into, gradient_with_aux, pullback, try_gradient, try_gradient_into,
    try_gradient_with_aux, try_pullback, try_value_and_gradient, value_and_gradient,
};
pub use hessian::{
    hessian, hessian_diagonal, hvp, try_hessian, try_hessian_diagonal, try_hvp,
    try_value_gradient_hessian, try_value_gradient_hvp, value_gradient_hessian, value_gradient_hvp,
};
pub use inputs::Inputs;
pub use jacobian::*;
#[cfg(feature = "rayon")]
pub use parallel::{parallel_sum, try_parallel_sum};
pub use tracked::Tracked;
pub use var::Var;
#[cfg(feature = "find-nan")]
pub use watch::{NonFinite, Operation, find_non_finite};

/// What the workspace's own crates build on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    /// Whether this process makes its calls of a model in step with others. It must then make them in one order, and so on one thread.
    pub static IS_IN_STEP: std::sync::atomic::AtomicBool =
        std::sync::atomic::AtomicBool::new(false);

    pub use crate::aside::{enter_scalar, pull};
    pub use crate::precompiled::common_operations;
    pub use crate::tracing::{Trace, Tracer, must_use_tape};
    pub use crate::watch::is_on as is_searching;
}
