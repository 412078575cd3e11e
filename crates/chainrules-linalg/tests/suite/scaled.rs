//! Badly scaled matrices. Each output must be right in its own digits, however small it is.

use chainrules_core::functions::Ln;
use chainrules_core::{Dual, Real, rrule, tangent};
use chainrules_linalg::*;
use ndarray::{Array1, Array2, array};
use serde_json::Value;

#[track_caller]
fn assert_digits(got: f64, want: f64, tolerance: f64) {
    assert!(
        (got - want).abs() <= tolerance * want.abs(),
        "{got:e} is not {want:e}"
    );
}

fn outputs<T: Real<Base = f64>>(function: &str, a: &Array2<T>) -> Vec<T> {
    macro_rules! flat {
        ($($y:expr),*) => { [$(tangent::flatten(&chainrules_core::to_scalars($y))),*].concat() };
    }
    match function {
        "inv" => flat!(inv(a).unwrap()),
        "solve" => flat!(solve(a, right_hand_side(a.nrows())).unwrap()),
        "det" => vec![det(a)],
        "logabsdet" => vec![logabsdet(a).unwrap()],
        "cholesky" => flat!(cholesky(a).unwrap()),
        "expm" => flat!(expm(a)),
        "qr" => qr(a).map(|(q, r)| flat!(q, r)).unwrap(),
        "eigh" => eigh(a).map(|(values, v)| flat!(values, v)).unwrap(),
        "svd" => svd(a).map(|(u, s, v)| flat!(u, s, v)).unwrap(),
        _ => flat!(logm(a).unwrap()),
    }
}

fn right_hand_side(len: usize) -> Array1<f64> {
    Array1::range(1.0, len as f64 + 1.0, 1.0)
}

fn gradient(function: &str, a: &Array2<f64>, weights: &[f64]) -> Array2<f64> {
    macro_rules! pulled {
        ($rule:expr $(, $b:expr)?) => {{
            let (y, pullback) = rrule($rule, (a, $($b)?)).unwrap();
            pullback.call(&tangent::unflatten(&y, weights)).0
        }};
    }
    match function {
        "inv" => pulled!(Inv),
        "solve" => pulled!(Solve(Structure::General), &right_hand_side(a.nrows())),
        "det" => pulled!(Det),
        "logabsdet" => pulled!(LogAbsDet),
        "cholesky" => pulled!(Cholesky),
        "expm" => pulled!(Expm),
        "qr" => pulled!(Qr),
        "eigh" => pulled!(Eigh),
        "svd" => pulled!(Svd),
        _ => pulled!(MapEigenvalues(Ln)),
    }
}

/// The errors of the values, and of the derivatives in both modes. The latter are in the units of the matrix.
fn errors(row: &Value) -> [f64; 3] {
    let [a, units, y, want] = ["a", "units", "y", "gradient"].map(|key| {
        Array1::from_iter(
            row[key]
                .as_array()
                .unwrap()
                .iter()
                .map(|x| x.as_f64().unwrap()),
        )
    });
    let (function, rows) = (
        row["function"].as_str().unwrap(),
        row["rows"].as_u64().unwrap() as usize,
    );
    let shape = (rows, a.len() / rows);
    let weights = Array1::from_shape_fn(y.len(), |k| {
        if y[k] == 0.0 {
            0.0
        } else {
            (k as f64 + 1.0).cos() / y[k].abs()
        }
    });
    let total = |x: Array1<f64>| x.abs().sum();

    let direction = Array1::from_shape_fn(a.len(), |k| (k as f64 + 0.5).sin() * units[k]);
    let duals = outputs(
        function,
        &Array2::from_shape_fn(shape, |(i, j)| {
            Dual::new(a[i * shape.1 + j], [direction[i * shape.1 + j]])
        }),
    );
    let (values, tangents) = (
        Array1::from_iter(duals.iter().map(|y| y.value())),
        Array1::from_iter(duals.iter().map(|y| y.tangents()[0])),
    );
    let got = Array1::from_iter(gradient(
        function,
        &a.into_shape_with_order(shape).unwrap(),
        &weights.to_vec(),
    ));
    let size = total(&want * &units);
    [
        total((values - &y) * &weights),
        (tangents.dot(&weights) - want.dot(&direction)).abs() / size,
        total((got - &want) * &units) / size,
    ]
}

#[test]
fn against_arbitrary_precision() {
    let mut misses = Vec::new();
    for (number, line) in include_str!("scaled_table.jsonl").lines().enumerate() {
        let row: Value = serde_json::from_str(line).unwrap();
        let errors = errors(&row);
        if !errors.iter().all(|&error| error < 1e-8) {
            misses.push(format!(
                "line {}, {}: {errors:?}",
                number + 1,
                row["function"]
            ));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn exponentials_in_any_units() {
    // The angle is 10⁶, which amplifies rounding that much.
    assert_digits(
        expm(array![[0.0, 1.0], [-1e12, -1.0]])[(0, 0)],
        0.5681687532237,
        1e-8,
    );
    for b in [1.0, 1e3, 1e5, 1e8, 1e9, 1e12, 1e100] {
        let (y, pullback) = rrule(Expm, (&array![[1.0, b], [0.0, -1.0]],)).unwrap();
        assert_digits(y[(0, 1)], b * 1.0_f64.sinh(), 1e-13);
        assert_digits(
            pullback.call(&array![[0.0, 1.0], [0.0, 0.0]]).0[(0, 1)],
            1.0_f64.sinh(),
            1e-11,
        );
    }
    assert_digits(
        expm(array![[-1e200, 0.0], [0.0, -1.0]])[(1, 1)],
        (-1.0_f64).exp(),
        1e-13,
    );
}

#[test]
fn an_exponential_that_rounding_decides_is_nan() {
    for size in [1e14, 1e17, 1e200] {
        assert!(
            expm(array![[0.0_f64, size], [-size, 0.0]])
                .iter()
                .all(|x| x.is_nan())
        );
    }
    for size in [1e10, 1e13, 1e15, 1e18] {
        let stationary = expm(array![[-1.0_f64, 1.0], [3.0, -3.0]] * size)[(0, 0)];
        assert!(
            stationary.is_nan() || (stationary - 0.75).abs() < 1e-3,
            "{stationary} at {size:e}"
        );
    }
}

#[test]
fn a_column_that_nearly_repeats_is_kept() {
    let a = Array2::from_shape_fn((1000, 3), |(i, j)| {
        [
            1.0,
            1.0 + 1e-12 * (-1.0_f64).powi(i as i32),
            (i % 5) as f64 - 2.0,
        ][j]
    });
    let ((_, r), pullback) = rrule(Qr, (&a,)).unwrap();
    assert_digits(r[(2, 2)], 2000.0_f64.sqrt(), 1e-6);
    let slopes = pullback
        .call(&(
            Array2::zeros((1000, 3)),
            Array2::from_diag(&array![0.0, 0.0, 1.0]),
        ))
        .0;
    assert_digits(slopes[(0, 2)], -2.0 / 2000.0_f64.sqrt(), 1e-3);
    assert_digits(svdvals(&a).unwrap()[2], 1e-12 * 500.0_f64.sqrt(), 1e-2);
}

#[test]
fn a_large_row_does_not_choose_the_pivot() {
    for size in [1e8, 1e12, 1e24] {
        let x = solve(
            array![[size, size * size], [1.0, 1.0]],
            array![size * size, 2.0],
        )
        .unwrap();
        assert_digits(x[0], size / (size - 1.0), 1e-14);
    }
}

#[test]
fn graded_matrices_that_are_singular() {
    let column = array![1e9, 0.0, -1.0, 1e-9];
    for a in [
        outer(&column, &column),
        Array2::from_diag(&column),
        outer(&column, array![1.0, 2.0, 0.0]),
    ] {
        let (u, s, v) = svd(&a).unwrap();
        crate::assert_close(&v.t().dot(&v), &Array2::eye(s.len()));
        crate::assert_close(&(u * s).dot(&v.t()), &a);
        let square = a.dot(&a.t());
        let (values, v) = eigh(&square).unwrap();
        crate::assert_close(&(&v * &values).dot(&v.t()), &square);
    }
}
