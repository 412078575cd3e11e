//! The promises of the tape and its drivers, with no linear algebra and no distributions.

mod assertions;
mod debugging;
mod drivers;
mod failures;
mod higher_order_rules;
mod jacobians;
mod loops;
mod nesting;
#[cfg(feature = "rayon")]
mod parallel;
mod programs;
mod routes;
mod zeros;

use assertions::*;

/// What the facade's prelude has of these crates.
mod prelude {
    pub(crate) use autodiff_tape::*;
    pub(crate) use chainrules_arrays::scan;
    pub(crate) use chainrules_broadcast::*;
    pub(crate) use chainrules_core::num_traits::{Float, Zero};
    pub(crate) use chainrules_core::{Differentiable, Dual, Error, Real, hook, ignore_derivatives};
    pub(crate) use ndarray::prelude::*;
}
