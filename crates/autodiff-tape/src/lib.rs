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

mod forward;
mod gradient;
mod inputs;
mod tape;
mod var;

pub use forward::{derivative, hessian, try_hessian};
pub use gradient::{
    gradient, gradient_into, pullback, try_gradient, try_gradient_into, try_pullback,
    try_value_and_gradient, value_and_gradient,
};
pub use inputs::Inputs;
pub use var::Var;
