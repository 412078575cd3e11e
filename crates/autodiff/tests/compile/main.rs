//! Compiled models, with the tape as their reference.

mod answers;
mod calls;
mod escapes;
mod families;
mod operations;
mod vectors;

use std::cell::Cell;

use autodiff::prelude::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use answers::*;

/// What became of a model.
struct Outcome {
    /// The number of the points at which a program answered, with no call of the model.
    by_program: usize,
    plan: String,
}

/// Compiles `model` at the first point, and asserts that it answers as the tape does at each.
#[track_caller]
fn compare(model: Model, points: &[Vec<f64>]) -> Outcome {
    let (calls, mut by_program) = (Cell::new(0), 0);
    let mut fast = Compiled::new(|x| {
        calls.set(calls.get() + 1);
        model(x)
    });
    for (i, x) in std::iter::repeat_n(&points[0], WARM_UP - 1)
        .chain(points)
        .enumerate()
    {
        let (before, got) = (calls.get(), answer(x, |out| fast.try_gradient_into(x, out)));
        let expected = on_tape(model, x);
        assert!(
            distance(&expected, &got) < 1e-11,
            "call {i}: {got:?}, not {expected:?}\n{}",
            fast.plan()
        );
        by_program += usize::from(calls.get() == before);
    }
    let plan = fast.plan().to_string();
    assert!(!plan.contains("disagree"), "{plan}");
    Outcome { by_program, plan }
}

/// Four points whose coordinates are between −`radius` and `radius`.
fn points(dim: usize, radius: f64) -> Vec<Vec<f64>> {
    let mut rng = StdRng::seed_from_u64(dim as u64);
    let point = |_| {
        (0..dim)
            .map(|_| rng.random_range(-radius..radius))
            .collect()
    };
    (0..4).map(point).collect()
}

/// Asserts that one program answers at unrelated points, as the tape does.
#[track_caller]
fn compiles(dim: usize, model: Model) {
    let points = points(dim, 1.0);
    let Outcome { by_program, plan } = compare(model, &points);
    assert_eq!(by_program, points.len(), "{plan}");
}

/// A number to which each element contributes in its own way.
fn weighed(x: Vector) -> Scalar {
    (x * Array1::from_shape_fn(x.len(), |i| (i as f64 + 1.0).sin())).sum()
}
