//! Factorisations and functions of matrices.

use chainrules_core::functions::{Exp, Ln, Sqrt};
use chainrules_core::{Dual, rrule};
use chainrules_linalg::*;
use chainrules_test::{test_frule, test_rrule, test_rule};
use ndarray::{Array1, Array2, Axis, array};

use crate::{ORDERS, assert_close, definite, general};

const SHAPES: [(usize, usize); 7] = [(0, 0), (0, 2), (2, 0), (1, 1), (3, 3), (5, 3), (2, 4)];

fn is_upper(a: &Array2<f64>) -> bool {
    a.indexed_iter().all(|((i, j), &x)| i <= j || x == 0.0)
}

fn symmetric(n: usize) -> Array2<f64> {
    (definite(n) + definite(n).t()) / 2.0
}

#[test]
fn cholesky_and_lu() {
    for n in ORDERS {
        let l = cholesky(definite(n)).unwrap();
        assert!(is_upper(&l.t().to_owned()));
        assert_close(&l.dot(&l.t()), &symmetric(n));
        test_rule(Cholesky, (&definite(n),));

        let a = general(n, n);
        let (rows, l, u) = lu(&a).unwrap();
        assert!(is_upper(&u) && is_upper(&l.t().to_owned()) && l.diag().iter().all(|&x| x == 1.0));
        assert_close(&l.dot(&u), &a.select(Axis(0), &rows));
        test_rule(Lu, (&a,));
    }
}

/// Ordinary matrices, and those on which a library that reveals the rank could drop a column.
fn awkward() -> impl Iterator<Item = Array2<f64>> {
    let scaled = |factor: f64| general(4, 3) * factor;
    let special = [
        Array2::zeros((3, 2)),
        Array2::ones((4, 3)),
        Array2::eye(3),
        scaled(1e200),
        scaled(1e-200),
        general(4, 3) * array![1.0, 0.0, 1e-30],
    ];
    SHAPES
        .into_iter()
        .chain([(40, 33)])
        .map(|(m, n)| general(m, n))
        .chain(special)
}

#[test]
fn qr_factors() {
    for a in awkward() {
        let (q, r) = qr(&a).unwrap();
        assert!(is_upper(&r) && r.diag().iter().all(|&x| x >= 0.0), "{r}");
        assert_close(&q.t().dot(&q), &Array2::eye(q.ncols()));
        q.dot(&r)
            .columns()
            .into_iter()
            .zip(a.columns())
            .for_each(|(got, want)| assert_close(&got, &want));
    }
    SHAPES
        .into_iter()
        .for_each(|(m, n)| test_rule(Qr, (&general(m, n),)));
}

#[test]
fn singular_values() {
    for a in awkward() {
        let (u, s, v) = svd(&a).unwrap();
        assert!(s.iter().rev().is_sorted());
        assert_close(&u.t().dot(&u), &Array2::eye(s.len()));
        assert_close(&v.t().dot(&v), &Array2::eye(s.len()));
        assert_close(&(u * s).dot(&v.t()), &a);
    }
    SHAPES
        .into_iter()
        .for_each(|(m, n)| test_rule(Svd, (&general(m, n),)));
}

#[test]
fn eigenvalues() {
    for a in ORDERS.map(symmetric).into_iter().chain([
        Array2::zeros((2, 2)),
        Array2::ones((3, 3)),
        symmetric(3) * 1e200,
        symmetric(3) * 1e-200,
    ]) {
        let (values, v) = eigh(&a).unwrap();
        assert!(values.iter().is_sorted());
        assert_close(&v.t().dot(&v), &Array2::eye(a.nrows()));
        assert_close(&(&v * &values).dot(&v.t()), &a);
    }
    [0, 1, 4]
        .into_iter()
        .for_each(|n| test_rule(Eigh, (&definite(n),)));
}

#[test]
fn the_vectors_of_a_tie_have_no_derivative() {
    let (q, _) = qr(general(3, 3)).unwrap();
    let (_, pullback) = rrule(Eigh, (&(&q * &array![1.0, 1.0, 3.0]).dot(&q.t()),)).unwrap();
    let through = |column: [f64; 3]| {
        pullback
            .call(&(Array1::zeros(3), general(3, 3) * Array1::from_iter(column)))
            .0
    };
    assert!(
        !through([1.0, 0.0, 0.0]).sum().is_finite() && through([0.0, 0.0, 1.0]).sum().is_finite()
    );
}

#[test]
fn functions_of_eigenvalues() {
    let root = map_eigenvalues(symmetric(4), Sqrt).unwrap();
    assert_close(&root.dot(&root), &symmetric(4));
    assert_close(
        &map_eigenvalues(symmetric(4), Exp).unwrap(),
        &expm(symmetric(4)),
    );
    test_rule(MapEigenvalues(Ln), (&definite(3),));
    for gap in [0.0, 1e-15, 1e-9, 1e-5, 1e-3] {
        let tied = Array2::from_diag(&array![2.0, 2.0 + gap, 3.0]);
        test_rrule(MapEigenvalues(Ln), (&tied,));
        test_frule(MapEigenvalues(Ln), (&tied,));
    }
}

#[test]
fn exponentials() {
    let (sin, cos) = 30.0_f64.sin_cos();
    assert_close(
        &expm(array![[0.0, 30.0], [-30.0, 0.0]]),
        &array![[cos, sin], [-sin, cos]],
    );
    assert_close(
        &expm(general(13, 13)).dot(&expm(general(13, 13))),
        &expm(general(13, 13) * 2.0),
    );
    for a in [
        general(0, 0),
        general(3, 3),
        general(2, 2) * -3.0,
        Array2::zeros((2, 2)),
    ] {
        test_rule(Expm, (&a,));
    }
}

#[test]
fn norms() {
    let a = array![[3.0, 0.0], [-4.0, 5.0]];
    assert_eq!(
        [
            norm_l1(&a),
            norm_max(&a),
            operator_norm_l1(&a),
            operator_norm_max(&a)
        ],
        [12.0, 5.0, 7.0, 9.0]
    );
    let others = [
        spectral_norm(&a),
        nuclear_norm(&a),
        norm_lp(&a, 3.0),
        norm_lp(&a, f64::INFINITY),
    ]
    .map(Result::unwrap);
    assert_close(
        &Array1::from_iter(others),
        &array![45.0_f64.sqrt(), 80.0_f64.sqrt(), 6.0, 5.0],
    );
    assert_close(&array![norm_lp(&a * 1e200, 3.0).unwrap()], &array![6e200]);
    assert_eq!(
        (
            norm_max(general(0, 2)),
            spectral_norm(general(0, 2)).unwrap()
        ),
        (0.0, 0.0)
    );
    assert_eq!(
        norm_lp(&[Dual::new(0.0, [1.0]); 2], 3.0)
            .unwrap()
            .tangents(),
        [0.0]
    );
    assert_close(
        &array![
            norm_lp(a.mapv(|x| Dual::new(x, [x])), 3.0)
                .unwrap()
                .tangents()[0]
        ],
        &array![6.0],
    );
    assert!(
        norm_lp(&a, 0.5)
            .unwrap_err()
            .to_string()
            .contains("p must be at least 1")
    );
}

#[test]
fn single_precision() {
    for n in [3, 13] {
        let (a, single) = (symmetric(n), symmetric(n).mapv(|x| x as f32));
        let pairs = [
            (cholesky(&single).unwrap(), cholesky(&a).unwrap()),
            (inv(&single).unwrap(), inv(&a).unwrap()),
            (qr(&single).unwrap().0, qr(&a).unwrap().0),
            (eigh(&single).unwrap().1, eigh(&a).unwrap().1),
            (expm(-&single), expm(-&a)),
        ];
        assert!(
            pairs
                .iter()
                .all(|(got, want)| norm_max(got.mapv(f64::from) - want) < 1e-5)
        );
    }
}
