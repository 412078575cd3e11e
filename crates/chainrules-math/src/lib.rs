//! Run-time SIMD dispatch, and the elementary and special functions that rules are built from.
//!
//! Each kernel is compiled once per instruction set, and the best one that the processor has is run. Their last bits
//! differ, so [`InstructionSet`] can hold a computation to one that every machine has. The rest of this crate serves the
//! project's others, and is not a stable interface: the functions are methods of `chainrules_core::Real`.
//!
//! ```
//! use chainrules_math::InstructionSet;
//!
//! let portable = InstructionSet::available()[0];
//! assert_eq!((portable.name(), portable.run(|| "any computation")), ("portable", "any computation"));
//! ```

#[doc(hidden)]
pub mod colouring;
mod dispatch;
mod elementary;
#[doc(hidden)]
pub mod jumps;
mod lanes;
mod registers;
#[doc(hidden)]
pub mod runs;
#[doc(hidden)]
pub mod slices;
#[doc(hidden)]
pub mod special;

pub use dispatch::InstructionSet;
#[doc(hidden)]
pub use {
    dispatch::{Kernel, dispatch},
    lanes::{Element, Lanes, Mask},
    registers::Simd,
};
