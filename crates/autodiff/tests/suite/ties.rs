//! Repeated eigenvalues and singular values: a gradient is right, or it is NaN.

use autodiff::linalg::{eigh, eigvalsh, logm, sqrtm, svd};
use autodiff::prelude::*;

use crate::assert_close;

type Matrix = Var<Array2<f64>>;
type Vector = Var<Array1<f64>>;

fn by_eigh(a: Matrix, f: fn(Vector) -> Vector) -> Matrix {
    let (values, v) = eigh(a).unwrap();
    (v * f(values)).matmul(v.t())
}

fn by_svd(a: Matrix, f: fn(Vector) -> Vector) -> Matrix {
    let (u, s, v) = svd(a).unwrap();
    (u * f(s)).matmul(v.t())
}

#[test]
fn a_matrix_that_is_put_together_again() {
    let weights = [
        array![[1.0, 2.0], [2.0, 5.0]],
        array![[0.0, 1.0], [1.0, 0.0]],
    ];
    let cases: [(f64, fn(Vector) -> Vector); 3] = [(1.0, |x| x), (0.0, |x| x), (1.0, |x| x.ln())];
    for route in [by_eigh, by_svd] {
        for c in &weights {
            for (value, f) in cases {
                for gap in [0.0, 1e-14 * value] {
                    let a = Array2::from_diag(&array![value, value + gap]);
                    let slopes = gradient(|a| (route(a, f) * c).sum(), &a);
                    assert!(slopes[(0, 1)].is_nan(), "{slopes} at {a}");
                }
            }
            assert_close(
                &gradient(
                    |a| (route(a, |x| x) * c).sum(),
                    &array![[1.0, 0.0], [0.0, 2.0]],
                ),
                c,
            );
        }
    }
    let thin = array![[1.0, 0.0], [0.0, 0.0], [0.0, 0.0]];
    assert!(gradient(|a| by_svd(a, |s| s).sum(), &thin).sum().is_nan());
}

#[test]
fn values_alone_and_other_vectors_are_unaffected() {
    let a = Array2::from_diag(&array![1.0, 1.0, 3.0]);
    assert_close(
        &gradient(|a| eigh(a).unwrap().0.powi(2).sum(), &a),
        &(&a * 2.0),
    );
    assert_close(
        &gradient(|a| eigvalsh(a).unwrap().sum(), &a),
        &Array2::eye(3),
    );
    assert_close(&gradient(|a| svd(a).unwrap().1.sum(), &a), &Array2::eye(3));
    let slopes = gradient(|a| eigh(a).unwrap().1.column(2).sum(), &a);
    assert_close(&slopes.column(2).to_owned(), &array![0.25, 0.25, 0.0]);
}

#[test]
fn functions_of_a_matrix_are_right() {
    let (identity, c) = (Array2::<f64>::eye(2), array![[1.0, 2.0], [2.0, 5.0]]);
    assert_close(&gradient(|a| (logm(a).unwrap() * &c).sum(), &identity), &c);
    assert_close(
        &gradient(|a| (sqrtm(a).unwrap() * &c).sum(), &identity),
        &(&c / 2.0),
    );
    assert_eq!(
        sqrtm(-identity).unwrap_err().to_string(),
        "sqrtm: the least eigenvalue must be at least 0, but is -1.0"
    );
}
