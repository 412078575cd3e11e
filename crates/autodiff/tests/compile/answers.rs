//! What a model answers, and how far two answers are apart.

use autodiff::prelude::*;

pub(crate) type Scalar = Var<f64>;
pub(crate) type Vector = Var<Array1<f64>>;
pub(crate) type Matrix = Var<Array2<f64>>;
pub(crate) type Model<'a> = &'a dyn Fn(Vector) -> Result<Scalar, Error>;

/// The first calls of a compiled model are answered by the tape.
pub(crate) const WARM_UP: usize = 6;

/// The value and then the gradient, or the text of the error.
pub(crate) type Answer = Result<Vec<f64>, String>;

pub(crate) fn answer(x: &[f64], gradient: impl FnOnce(&mut [f64]) -> Result<f64, Error>) -> Answer {
    let mut numbers = vec![7.0; 1 + x.len()];
    let value = gradient(&mut numbers[1..]);
    assert!(value.is_ok() || numbers.iter().all(|&x| x == 7.0));
    numbers[0] = value.map_err(|error| error.to_string())?;
    Ok(numbers)
}

pub(crate) fn on_tape(model: Model, x: &[f64]) -> Answer {
    answer(x, |out| try_gradient_into(model, x, out))
}

/// The greatest difference, relative to the greatest size or to 1. Errors and what is not finite must be the same.
pub(crate) fn distance(a: &Answer, b: &Answer) -> f64 {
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
