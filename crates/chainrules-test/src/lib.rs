//! Checks of differentiation rules against finite differences.
//!
//! ```
//! use chainrules_core::scalar_rule;
//! use chainrules_test::{Checker, test_frule, test_rrule};
//!
//! scalar_rule! {
//!     fn cube(x) -> _ as Cube { value: x * x * x, partials: [x * x * 3.0] }
//!     fn slipped(x) -> _ as Slipped { value: x * x * x, partials: [x * x * 2.0] }
//! }
//!
//! test_rrule(Cube, (&0.7,));
//! test_frule(Cube, (&0.7,));
//! assert!(Checker::new().rrule(Slipped, (&0.7,)).is_err());
//! ```
//!
//! Finite differences show that a derivative matches the rule's own value, so check that value against
//! another source too. Choose a point where the function is smooth.

mod case;
mod checker;
mod differences;
mod layouts;

pub use checker::{Checker, Mismatch, test_frule, test_rrule, test_rule};
pub use differences::FiniteDifferences;
