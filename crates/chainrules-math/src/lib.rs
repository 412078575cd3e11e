//! Run-time SIMD dispatch, and the elementary and special functions that rules are built from.
//!
//! A [`Kernel`] is compiled once per instruction set, and [`dispatch`] runs the best one that the
//! processor has, so a plain `--release` build gets the speed.
//!
//! ```
//! use chainrules_math::{Kernel, Lanes, Simd, dispatch};
//!
//! struct Softplus<'a>(&'a mut [f64]);
//!
//! impl Kernel for Softplus<'_> {
//!     type Output = ();
//!
//!     #[inline(always)]
//!     fn with_simd<S: Simd>(self, simd: S) {
//!         for i in (0..self.0.len()).step_by(Lanes::<S>::WIDTH) {
//!             Lanes::load(simd, self.0, i).softplus().store(self.0, i);
//!         }
//!     }
//! }
//!
//! let mut x = [-800.0, 0.0, 800.0];
//! dispatch(Softplus(&mut x));
//! assert_eq!(x, [0.0, std::f64::consts::LN_2, 800.0]);
//! ```

mod dispatch;
mod elementary;
mod lanes;
mod registers;
pub mod runs;
pub mod slices;
pub mod special;

pub use dispatch::{InstructionSet, Kernel, dispatch};
pub use lanes::{Element, Lanes, Mask};
pub use registers::Simd;
