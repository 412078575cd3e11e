//! Differentiable lists of arrays, solutions of differential equations and partitioned states.
//!
//! | Type | Is | Its differentiable methods |
//! | --- | --- | --- |
//! | [`VectorOfArray`] | members of any shapes, seen as one array whose first axis counts them | [`Indexed`] |
//! | [`DiffEqArray`] | such members, each with a time | [`Indexed`], [`Timed`] |
//! | [`ArrayPartition`] | a tuple of arrays, seen as one flat vector | [`Partitioned`] |
//!
//! The methods of those traits take plain and tracked values alike. A gradient has its input's nesting and
//! shapes.
//!
//! ```
//! use ndarray::array;
//! use recursive_arrays::{Indexed, VectorOfArray};
//!
//! let ragged = VectorOfArray::from(vec![array![1.0, 2.0], array![3.0]]);
//! assert_eq!((ragged.member_count(), ragged.scalar_count()), (2, 3));
//! assert_eq!((&ragged * 2.0 + &ragged)[1], array![9.0]);
//! assert_eq!(ragged.series(0), array![1.0, 3.0]);
//! ```
//!
//! # Broadcasting
//!
//! A `VectorOfArray` or an `ArrayPartition` goes wherever an array does in operators, `broadcast`,
//! reductions and densities.
//!
//! | The other operand | The result |
//! | --- | --- |
//! | a scalar or a `bool` | the same container |
//! | the same kind of container | that container, computed member by member; the counts must match |
//! | a dense array, or the other kind | a dense array; a ragged operand panics |
//!
//! A `DiffEqArray` takes part through its [`states`](Timed::states), and so loses its times.
//!
//! # Stored format
//!
//! With the feature `serde` each type is a struct of the fields below, and every later release reads
//! them. Arrays have ndarray's layout, `{"v": 1, "dim": [..], "data": [..]}` in logical order. An unknown
//! field is an error, and so is whatever the constructor would refuse. JSON itself has no infinity or NaN.
//!
//! | Type | Fields |
//! | --- | --- |
//! | `VectorOfArray` | `members`, a list |
//! | `DiffEqArray` | `members`, a list; `times`, an array; `parameters`, an array or none; `names`, a list or none |
//! | `ArrayPartition` | `parts`, a tuple |
//! | a derived tangent | those of its struct that are not `#[no_tangent]`, by name or in order |

#![cfg_attr(docsrs, feature(doc_cfg))]

mod diff_eq_array;
mod flow;
mod forms;
mod indexed;
mod partition;
mod pick;
pub mod rules;
#[cfg(feature = "serde")]
mod stored;
mod timed;
mod vector_of_array;

/// What a solver builds on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::flow::{Derivative, Flow, Solve, Solved, solution};
}
#[doc(no_inline)]
pub use chainrules_core::{Dual, Error, Real};
pub use diff_eq_array::{DiffEqArray, Trajectory, diff_eq_array, diff_eq_array_with_parameters};
pub use indexed::{Collection, Indexed};
pub use partition::{ArrayPartition, Partitioned, array_partition};
pub use pick::Pick;
pub use timed::Timed;
pub use vector_of_array::{VectorOfArray, from_dense, vector_of_array};
