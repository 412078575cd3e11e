//! Rules for indexing, rearranging, joining and reducing arrays.
//!
//! Each function takes plain and tracked arrays alike, and a tracked array also has them as methods.
//! Each result is a copy. The types are the rules themselves, which need no engine.
//!
//! ```
//! use chainrules_arrays::Select;
//! use chainrules_core::rrule;
//! use ndarray::{Axis, array};
//!
//! let x = array![10.0, 20.0, 30.0];
//! let (y, pullback) = rrule(Select(Axis(0), &[0, 2, 0]), (&x,))?;
//! assert_eq!(y, array![10.0, 30.0, 10.0]);
//! assert_eq!(pullback.call(&array![1.0, 2.0, 3.0]), (array![4.0, 0.0, 2.0],));
//! # Ok::<(), chainrules_core::Error>(())
//! ```

mod along;
mod band;
mod cat;
mod checks;
mod described;
mod dropout;
mod fill;
mod iterate;
mod lanes;
mod parts;
mod rank;
mod rearrange;
mod recurrence;
mod reduce;
mod select;
mod slice;
mod softmax;
mod sum;
mod take;
mod update;

pub use along::*;
pub use band::*;
pub use cat::{Blocks, Cat, cat, hcat, stack, vcat};
pub use dropout::*;
pub use fill::*;
pub use iterate::*;
pub use lanes::{Direction, Whole};
pub use parts::Like;
pub use rank::{MatrixOf, Ranked, Tensor3Of, VectorOf};
pub use rearrange::*;
pub use recurrence::{Scan, scan};
pub use reduce::*;
pub use select::*;
pub use slice::{Slice, slice};
pub use sum::*;
pub use take::*;
pub use update::*;

/// What the workspace's own crates build on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::cat::{Block, Joins, Layout};
    pub use crate::checks::{axis_len, check_indices};
    pub use crate::rank::{RankedForm, Sealed as SealedRanked};
    pub use crate::slice::check_bounds;
}
