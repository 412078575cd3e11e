//! A family of your own on the real line.
//!
//! [`family!`](crate::family!) declares its type and its checked constructor. Its [`Law`] gives the formulas at scalar
//! parameters, with ordinary branches, and they are differentiated by running them. [`check`] tests them against each
//! other.
//!
//! ```
//! use distributions::family::*;
//! use distributions::{Univariate, family};
//!
//! family! {
//!     /// The distribution on 0 ≤ x ≤ 1 whose distribution function is xᵃ.
//!     continuous Power(a: A is POSITIVE);
//! }
//!
//! impl<T: Double> Law<T> for Power<T> {
//!     fn bounds(&self) -> (T, T) {
//!         (T::zero(), T::one())
//!     }
//!
//!     fn ln_density(&self, x: T) -> T {
//!         self.a.ln() + (self.a - 1.0).xlogy(x)
//!     }
//!
//!     fn tails(&self, x: T) -> Probability<T> {
//!         Probability::from_ln_lower(self.a * x.ln())
//!     }
//!
//!     fn moments(&self) -> (T, T) {
//!         let mean = self.a / (self.a + 1.0);
//!         (mean, mean / ((self.a + 1.0) * (self.a + 2.0)))
//!     }
//! }
//!
//! check(|[a]| Power::new(a), [2.5])?;
//! assert!((Power::new(2.0)?.quantile(0.25)? - 0.5_f64).abs() < 1e-12);
//! # Ok::<(), distributions::Error>(())
//! ```

mod check;
pub(crate) mod declare;

pub use check::check;
#[doc(inline)]
pub use measure_base::engine::{
    ABOVE_MINUS_INFINITY, BELOW_INFINITY, COUNT, Double, FINITE, NOT_NAN, NOT_NEGATIVE, POSITIVE,
    POSITIVE_PROBABILITY, PROBABILITY, Probability, Requirement,
};
#[doc(no_inline)]
pub use rand::{Rng, RngExt};

pub use crate::law::Law;
