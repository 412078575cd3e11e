//! Fused, vectorised elementwise rules.
//!
//! [`broadcast`] turns a closure over elements into one SIMD pass that yields the value and the
//! partial derivatives, and into one node of the tape. Shapes broadcast as in NumPy.
//!
//! ```
//! use chainrules_broadcast::broadcast;
//! use ndarray::array;
//!
//! let (column, row) = (array![[1.0], [2.0]], array![10.0, 20.0]);
//! let z = broadcast((&column, &row, 0.5), |(a, b, c)| a * b + c);
//! assert_eq!(z, array![[10.5, 20.5], [20.5, 40.5]]);
//! ```
//!
//! | The closure | One result | A tuple of results |
//! | --- | --- | --- |
//! | is a formula (fastest) | [`broadcast`], [`broadcast_sum`] | [`unzip_broadcast()`] |
//! | branches, or calls generic code | [`broadcast_dual`] | [`unzip_map`] |
//! | captures tracked values | [`broadcast_tracked`] | [`unzip_map`] |

mod arguments;
mod closures;
pub mod complex;
mod described;
mod design;
mod elementwise;
mod expression;
mod formula;
mod frame;
mod host;
mod kernel;
mod linearization;
mod operators;
mod packed;
mod regression;
mod rules;
mod scan;
mod shape;
mod short;
mod stretch;
mod unzip;
mod unzip_broadcast;
mod whole;

pub use arguments::{Broadcastable, broadcast, broadcast_sum, if_else, is_less, is_less_or_equal};
pub use closures::{Repeated, broadcast_dual, broadcast_tracked, unzip_map};
pub use design::DesignMatrix;
pub use elementwise::{Elementwise, elementwise};
pub use expression::{Condition, Expr, Expression};
pub use host::OnHost;
pub use rules::{Broadcast, BroadcastSum};
pub use scan::{BroadcastScan, broadcast_scan};
pub use stretch::{BroadcastTo, Unbroadcast, broadcast_to, unbroadcast};
pub use unzip::{Tuples, Unzip, unzip};
pub use unzip_broadcast::{Formulas, UnzipBroadcast, unzip_broadcast};

/// What the workspace's own crates build on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::arguments::Fuse;
    pub use crate::described::stretched;
    pub use crate::elementwise::{Route, arithmetic};
    pub use crate::formula::{Formula, Function, Partial};
    pub use crate::host::{Operands, on_scalars};
    pub use crate::linearization::Pointwise;
    pub use crate::regression::Regression;
    pub use crate::rules::Forms;
    pub use crate::shape::{check_shapes, join_axes, stretch_to};
    pub use crate::short::{part as short_part, sum as short_sum};
}
