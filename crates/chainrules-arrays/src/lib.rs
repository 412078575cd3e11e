//! Rules for indexing and reducing arrays.
//!
//! Each function takes plain and tracked arrays alike, and a tracked array also has them as methods.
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

mod reduce;
mod select;
mod slice;

pub use reduce::{Sum, sum};
pub use select::{Select, select};
pub use slice::{Slice, slice};
