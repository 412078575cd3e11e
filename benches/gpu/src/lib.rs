//! What runs both on a real device and on the tests' emulator.

#[expect(clippy::missing_panics_doc, reason = "a check fails by a panic")]
pub mod checks;
pub mod workloads;

use autodiff::ndarray::ShapeBuilder;
use autodiff::prelude::*;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

/// Numbers that are uniform on [−1, 1), and the same on every run.
pub fn uniform<S: ShapeBuilder>(shape: S, seed: u64) -> Array<f64, S::Dim> {
    let mut rng = SmallRng::seed_from_u64(seed);
    Array::from_shape_simple_fn(shape, || rng.random_range(-1.0..1.0))
}
