//! Solves, inverses, determinants and structures.

use chainrules_core::{Breakdown, Error, project, rrule};
use chainrules_linalg::*;
use chainrules_test::test_rule;
use ndarray::{Array1, Array2, array};

use crate::{ORDERS, assert_close, definite, general};

const STRUCTURES: [Structure; 5] = [
    Structure::General,
    Structure::Diagonal,
    Structure::LowerTriangular,
    Structure::UpperTriangular,
    Structure::Symmetric,
];

#[test]
fn solves() {
    for n in ORDERS {
        let (b, v) = (general(n, 2), Array1::linspace(1.0, 2.0, n));
        for structure in STRUCTURES {
            let a = if structure == Structure::General {
                general(n, n)
            } else {
                definite(n)
            };
            let (projected, _) = rrule(structure, (&a,)).unwrap();
            assert_close(
                &projected.dot(&rrule(Solve(structure), (&a, &b)).unwrap().0),
                &b,
            );
            if n < 13 || matches!(structure, Structure::General | Structure::UpperTriangular) {
                test_rule(Solve(structure), (&a, &v));
            }
        }
        test_rule(
            Solve(Structure::General),
            (&general(n.min(3), n.min(3)), &general(n.min(3), 2)),
        );
        let a = definite(n) + definite(n).t();
        assert_close(
            &a.dot(&cholesky_solve(cholesky(&a).unwrap(), &v).unwrap()),
            &v,
        );
        assert_eq!(
            solve(&a, Array2::<f64>::zeros((n, 0))).unwrap().dim(),
            (n, 0)
        );
    }
}

#[test]
fn inverses_and_determinants() {
    for n in ORDERS {
        let a = general(n, n);
        assert_close(&a.dot(&inv(&a).unwrap()), &Array2::eye(n));
        assert_close(
            &array![det(&a).abs()],
            &array![logabsdet(&a).unwrap().exp()],
        );
        assert_close(
            &array![det(&a).abs()],
            &array![svdvals(&a).unwrap().product()],
        );
        test_rule(Inv, (&a,));
        test_rule(LogAbsDet, (&a,));
        test_rule(Det, (&(a / 4.0),));
    }
    for n in [2, 13, 14] {
        let shift = Array2::from_shape_fn((n, n), |(i, j)| f64::from((i + 1) % n == j));
        assert_eq!(det(&shift), if n % 2 == 0 { -1.0 } else { 1.0 });
    }
    assert_close(
        &array![det(Array2::from_diag(&array![
            1e200, 1e200, 1e-200, 1e-200
        ]))],
        &array![1.0],
    );
}

#[test]
fn singular_matrices_have_first_and_second_derivatives() {
    let of_rank = |n, rank| general(n, rank).dot(&general(n, rank).mapv(f64::cos).t());
    for (n, rank) in [
        (1, 0),
        (2, 0),
        (2, 1),
        (3, 0),
        (3, 1),
        (3, 2),
        (4, 2),
        (4, 3),
        (5, 2),
    ] {
        test_rule(Det, (&of_rank(n, rank),));
        test_rule(Det, (&of_rank(n, rank).mapv(|x| x + 1e-7 * x * x),));
    }
    test_rule(
        Det,
        (&array![
            [1.0, 2.0, 3.0],
            [2.0, 4.0, 6.0],
            [-1.0, -2.0, -3.0]
        ],),
    );
    test_rule(
        Det,
        (&array![[0.0, 0.0, 0.0], [0.0, 0.0, 2.0], [3.0, 0.0, 0.0]],),
    );

    let mut diagonal = Array1::from_elem(14, 2.0);
    diagonal[5] = 0.0;
    let (y, pullback) = rrule(Det, (&Array2::from_diag(&diagonal),)).unwrap();
    assert_eq!(
        (y, pullback.call(&1.0).0),
        (
            0.0,
            Array2::from_diag(&diagonal.mapv(|x| 4096.0 * (2.0 - x)))
        )
    );
    let (_, pullback) = rrule(Det, (&(Array2::<f64>::eye(2) * 1e-200),)).unwrap();
    assert_eq!(pullback.call(&1.0).0, Array2::<f64>::eye(2) * 1e-200);
}

#[test]
fn structures_project() {
    let (a, d) = (general(2, 2), array![[1.0, 2.0], [4.0, 8.0]]);
    assert_eq!(
        project(&Diagonal(a.clone()), d.clone()).unwrap(),
        array![[1.0, 0.0], [0.0, 8.0]]
    );
    assert_eq!(
        project(&Symmetric(a.clone()), d.clone()).unwrap(),
        array![[1.0, 3.0], [3.0, 8.0]]
    );
    assert!(project(&LowerTriangular(general(2, 3)), d.clone()).is_err());
    assert_eq!(LowerTriangular(&d).matmul(&[1.0, 1.0]), array![1.0, 12.0]);
    assert_eq!(
        UpperTriangular(array![[1.0, 2.0], [f64::NAN, 8.0]])
            .solve(&[3.0, 8.0])
            .unwrap(),
        array![1.0, 1.0]
    );
    STRUCTURES
        .into_iter()
        .for_each(|structure| test_rule(structure, (&a,)));
}

#[test]
fn a_failure_names_its_cause() {
    #[track_caller]
    fn cause<R>(result: Result<R, Error>) -> (&'static str, Breakdown) {
        let Err(Error::Factorization { function, cause }) = result else {
            panic!("there was no breakdown")
        };
        (function, cause)
    }
    for n in [3, 13, 40] {
        let (mut a, b) = (Array2::<f64>::eye(n), Array1::<f64>::ones(n));
        a[(n - 2, n - 2)] = 0.0;
        let singular = Breakdown::Singular { pivot: n - 2 };
        assert_eq!(cause(solve(&a, &b)), ("solve", singular));
        assert_eq!(cause(LowerTriangular(&a).solve(&b)), ("solve", singular));
        assert_eq!(
            [cause(inv(&a)), cause(logabsdet(&a)), cause(lu(&a))],
            [("inv", singular), ("logabsdet", singular), ("lu", singular)]
        );
        assert_eq!(
            cause(cholesky(&a)),
            ("cholesky", Breakdown::NotPositiveDefinite { pivot: n - 2 })
        );

        a[(0, 1)] = f64::NAN;
        let causes = [
            cause(inv(&a)),
            cause(cholesky(&a)),
            cause(qr(&a)),
            cause(eigh(&a)),
            cause(svd(&a)),
        ];
        assert!(causes.iter().all(|cause| cause.1 == Breakdown::NotFinite));
        assert!(det(&a).is_nan() && expm(&a)[(0, 1)].is_nan());
    }
}
