//! Compiled models, with the tape as their reference.

mod calls;
mod escapes;
mod families;
mod operations;
mod programs;
mod vectors;

use std::cell::Cell;

use autodiff::prelude::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

type Scalar = Var<f64>;
type Vector = Var<Array1<f64>>;
type Matrix = Var<Array2<f64>>;
type Model<'a> = &'a dyn Fn(Vector) -> Result<Scalar, Error>;

/// The first calls of a compiled model are answered by the tape.
const WARM_UP: usize = 6;

/// The value and then the gradient, or the text of the error.
type Answer = Result<Vec<f64>, String>;

fn answer(x: &[f64], gradient: impl FnOnce(&mut [f64]) -> Result<f64, Error>) -> Answer {
    let mut numbers = vec![7.0; 1 + x.len()];
    let value = gradient(&mut numbers[1..]);
    assert!(value.is_ok() || numbers.iter().all(|&x| x == 7.0));
    numbers[0] = value.map_err(|error| error.to_string())?;
    Ok(numbers)
}

fn on_tape(model: Model, x: &[f64]) -> Answer {
    answer(x, |out| try_gradient_into(model, x, out))
}

/// The greatest difference, relative to the greatest size or to 1. Errors and what is not finite must be the same.
fn distance(a: &Answer, b: &Answer) -> f64 {
    let (Ok(a), Ok(b)) = (a, b) else {
        return if a == b { 0.0 } else { f64::INFINITY };
    };
    let part = |a: &[f64], b: &[f64]| {
        let size = a
            .iter()
            .filter(|x| x.is_finite())
            .fold(1.0, |size, x| x.abs().max(size));
        let gap = |(a, b): (&f64, &f64)| match (a - b).abs() / size {
            _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
            gap if gap.is_nan() => f64::INFINITY,
            gap => gap,
        };
        a.iter().zip(b).map(gap).fold(0.0, f64::max)
    };
    part(&a[..1], &b[..1]).max(part(&a[1..], &b[1..]))
}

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
