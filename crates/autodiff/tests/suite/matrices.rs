//! Linear algebra at the points where other libraries go wrong.

use autodiff::arrays::{diag, index_axis, sum};
use autodiff::linalg::{eigh, eigvalsh, nuclear_norm};
use autodiff::prelude::*;

use crate::{assert_close, assert_gradient};

#[test]
fn special_values_take_no_shortcut() {
    assert_gradient!(a = array![[1.0, 2.0], [3.0, 6.0]] => det(a) => 0.0, array![[6.0, -3.0], [-2.0, 1.0]]);
    assert_gradient!(a = Array2::<f64>::eye(2) => sum(solve(a, &[1.0, 3.0]).unwrap()) => 4.0, array![[-1.0, -3.0], [-1.0, -3.0]]);
    let want = array![
        [0.0, 0.0, 0.0, 1.0],
        [0.0, 0.0, -1.0, 0.0],
        [0.0, -1.0, 0.0, 0.0],
        [1.0, 0.0, 0.0, 0.0]
    ];
    assert_eq!(hessian(det, &Array2::<f64>::zeros((2, 2))), want);
}

#[test]
fn a_symmetric_argument_gets_a_symmetric_gradient() {
    let (a, want) = (
        || array![[4.0, 1.0], [1.0, 3.0]],
        || array![[3.0, -1.0], [-1.0, 4.0]] / 11.0,
    );
    assert_gradient!(a = a() => broadcast_sum((diag(cholesky(a).unwrap()),), |(l,)| 2.0 * l.ln()) => 11.0_f64.ln(), want());
    assert_gradient!(a = a() => logabsdet(a).unwrap() => 11.0_f64.ln(), want());
}

#[test]
fn wrappers_project_the_gradient() {
    let (a, weights) = (
        || Array2::<f64>::ones((2, 2)),
        &array![[1.0, 2.0], [4.0, 8.0]],
    );
    assert_gradient!(a = a() => dot(Symmetric(a), weights) => 15.0, array![[1.0, 3.0], [3.0, 8.0]]);
    assert_gradient!(a = a() => dot(Diagonal(a), weights) => 9.0, array![[1.0, 0.0], [0.0, 8.0]]);
    assert_gradient!(a = a() => sum(UpperTriangular(a).matmul(&[1.0, 2.0])) => 5.0, array![[1.0, 2.0], [0.0, 2.0]]);
    assert_gradient!(a = a() => sum(LowerTriangular(a).solve(&[1.0, 3.0]).unwrap()) => 3.0, array![[0.0, 0.0], [-1.0, -2.0]]);
}

#[test]
fn a_repeated_value_spoils_only_its_own_vectors() {
    let diagonal = |last| Array2::from_diag(&array![1.0, 1.0, last]);
    assert_gradient!(a = diagonal(2.0) => broadcast_sum((eigvalsh(a).unwrap(),), |(x,)| x * x) => 6.0, diagonal(2.0) * 2.0);
    assert_gradient!(a = Array2::<f64>::eye(2) => nuclear_norm(a).unwrap() => 2.0, Array2::eye(2));
    assert_gradient!(a = diagonal(3.0) => dot(&[1.0, 2.0, 3.0], index_axis(eigh(a).unwrap().1, Axis(1), 2)).powi(2)
        => 9.0, array![[0.0, 0.0, 1.5], [0.0, 0.0, 3.0], [1.5, 3.0, 0.0]]);
    assert_gradient!(a = Array2::<f64>::zeros((2, 3)) => nuclear_norm(a).unwrap() => 0.0, Array2::zeros((2, 3)));
}

#[test]
fn the_rules_nest_in_reverse_mode() {
    // ln det (t A) = 2 ln t + ln det A.
    let a = array![[4.0, 1.0], [1.0, 3.0]];
    macro_rules! assert_curvature {
        ($(|$a:ident| $ln_det:expr),*) => {$(
            let slope = |t: Var<f64>| gradient(|t| { let $a = t * &a; $ln_det }, &t);
            assert_close(&gradient(slope, &2.0), &-0.5);
        )*};
    }
    assert_curvature!(
        |a| det(a).ln(),
        |a| -logabsdet(inv(a).unwrap()).unwrap(),
        |a| 2.0 * cholesky(a).unwrap().diag().ln().sum(),
        |a| eigvalsh(a).unwrap().ln().sum()
    );
}

#[test]
fn a_failed_factorization_is_an_error_that_the_next_gradient_survives() {
    let ln_det = |a: Var<Array2<f64>>| Ok(cholesky(a)?.diag().ln().sum());
    assert!(matches!(
        try_gradient(ln_det, &array![[-1.0]]),
        Err(Error::Factorization {
            function: "cholesky",
            ..
        })
    ));
    assert_eq!(
        try_gradient(ln_det, &array![[4.0]]).unwrap(),
        array![[0.125]]
    );
}
