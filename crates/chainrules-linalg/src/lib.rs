//! Rules for linear algebra.
//!
//! ```
//! use chainrules_linalg::Matmul;
//! use ndarray::array;
//!
//! let a = array![[1.0, 2.0], [3.0, 4.0]];
//! assert_eq!(a.matmul(&array![1.0, -1.0]), array![-1.0, -1.0]);
//! ```

mod gemm;
mod gemv;
mod matmul;

pub use matmul::{Matmul, MatrixProduct, Multiplies};
