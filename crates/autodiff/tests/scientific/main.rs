//! Sparse matrices, least squares, transforms, integrals and other people's generic code, through every engine.

mod generic;
mod integrals;
mod least_squares;
mod patterns;
mod sparse;

use autodiff::prelude::*;

type Vector = Var<Array1<f64>>;
type Model<'a> = &'a dyn Fn(Vector) -> Result<Var<f64>, Error>;

#[track_caller]
fn assert_near<'a>(
    got: impl IntoIterator<Item = &'a f64>,
    want: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (got, want) = (Vec::from_iter(got), Vec::from_iter(want));
    let size = want.iter().fold(0.0, |size, x| x.abs().max(size));
    let is_near = got.len() == want.len()
        && got
            .iter()
            .zip(&want)
            .all(|(a, b)| (*a - *b).abs() <= tolerance * size);
    assert!(is_near, "{got:?} is not {want:?}");
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, Error>, message: &str) -> Error {
    let error = outcome.unwrap_err();
    assert!(error.to_string().contains(message), "{error}");
    error
}

fn waves(len: usize) -> Array1<f64> {
    Array1::from_shape_fn(len, |i| ((i * i + 1) as f64).sin())
}

/// Asserts that the gradient matches finite differences, and that a program gives it at other points with no call of the model.
#[track_caller]
fn differentiates_and_compiles(len: usize, model: Model) {
    let check = try_check_gradient(model, &waves(len)).unwrap();
    assert!(check.agrees(), "{check}");
    let calls = std::cell::Cell::new(0);
    let mut fast = Compiled::new(|x| {
        calls.set(calls.get() + 1);
        model(x)
    });
    for round in 0..7 {
        let (x, mut got, before) = (
            waves(len) * (1.0 - 0.1 * f64::from(round)),
            vec![0.0; len],
            calls.get(),
        );
        let value = fast.try_gradient_into(&x, &mut got).unwrap();
        let (expected, want) = try_value_and_gradient(model, &x).unwrap();
        assert_near(
            got.iter().chain([&value]),
            want.iter().chain([&expected]),
            1e-11,
        );
        assert!(round < 5 || calls.get() == before, "{}", fast.plan());
    }
}
