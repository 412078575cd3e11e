//! Products: values against ndarray, and derivatives against finite differences.

use chainrules_core::num_complex::Complex;
use chainrules_linalg::*;
use chainrules_math::InstructionSet;
use chainrules_test::test_rule;
use ndarray::{Array1, Array2, Array3, Axis, ShapeBuilder, array};

/// Small whole numbers, so that every order of summation gives the same result.
fn matrix(rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(i, j)| {
        ((7 * i + 3 * j + i * j) % 11) as f64 - 5.0
    })
}

fn vector(len: usize) -> Array1<f64> {
    Array1::from_shape_fn(len, |i| (i % 7) as f64 - 2.0)
}

#[test]
fn every_pair_of_ranks_has_the_right_rules() {
    for set in InstructionSet::available() {
        for (m, k, n) in [
            (3, 2, 4),
            (5, 7, 3),
            (1, 3, 1),
            (2, 1, 3),
            (2, 0, 3),
            (0, 2, 1),
        ] {
            set.run(|| {
                test_rule(MatrixProduct, (&matrix(m, k), &matrix(k, n)));
                test_rule(MatrixProduct, (&matrix(m, k), &vector(k)));
                test_rule(MatrixProduct, (&vector(k), &matrix(k, n)));
                test_rule(MatrixProduct, (&vector(k), &vector(k)));
            });
            assert_eq!(
                matrix(m, k).matmul(&matrix(k, n)),
                matrix(m, k).dot(&matrix(k, n))
            );
        }
    }
}

#[test]
fn the_vector_kernels_are_exact_at_every_width() {
    for set in InstructionSet::available() {
        for columns in (1..=35).chain([47, 48, 49, 63, 64, 65, 130]) {
            for rows in [1, 2, 7, 8, 9, 16, 17, 67] {
                let (by_rows, x, y) = (matrix(rows, columns), vector(columns), vector(rows));
                let mut by_columns = Array2::zeros((rows, columns).f());
                by_columns.assign(&by_rows);
                for a in [&by_rows, &by_columns] {
                    let got = set.run(|| (a.matmul(&x), y.matmul(a)));
                    assert_eq!(
                        got,
                        (a.dot(&x), y.dot(a)),
                        "{rows} by {columns} on {}",
                        set.name()
                    );
                }
                let single = set.run(|| by_rows.mapv(|a| a as f32).matmul(&x.mapv(|x| x as f32)));
                assert_eq!(single.mapv(f64::from), by_rows.dot(&x));
            }
        }
    }
}

#[test]
fn a_nan_stays_in_its_own_row_and_column() {
    for set in InstructionSet::available() {
        for columns in [1, 3, 5, 9, 24] {
            let mut a = matrix(20, columns);
            a[[6, 0]] = f64::NAN;
            let (ax, ya) = set.run(|| (a.matmul(&vector(columns)), vector(20).matmul(&a)));
            assert!(
                ax.indexed_iter().all(|(i, x)| x.is_nan() == (i == 6)),
                "{ax}"
            );
            assert!(
                ya.indexed_iter().all(|(j, x)| x.is_nan() == (j == 0)),
                "{ya}"
            );
        }
    }
}

#[test]
fn stacks_multiply_member_by_member() {
    let stack = |height, rows, columns| -> Array3<f64> {
        matrix(height * rows, columns)
            .into_shape_with_order((height, rows, columns))
            .unwrap()
    };
    for (left, right) in [(3, 3), (1, 2), (2, 1), (0, 1), (0, 0)] {
        let (a, b) = (stack(left, 2, 4), stack(right, 4, 3));
        for (k, product) in a.matmul(&b).outer_iter().enumerate() {
            assert_eq!(
                product,
                a.index_axis(Axis(0), k % left)
                    .dot(&b.index_axis(Axis(0), k % right))
            );
        }
        test_rule(MatrixProduct, (&a, &b));
        test_rule(MatrixProduct, (&a, &matrix(4, 3)));
        test_rule(MatrixProduct, (&matrix(2, 4), &b));
        test_rule(MatrixProduct, (&a, &vector(4)));
        test_rule(MatrixProduct, (&vector(4), &b));
    }
    let a = stack(2, 2, 4);
    assert_eq!(a.matmul(&vector(4)).flatten(), matrix(4, 4).dot(&vector(4)));
    assert_eq!(
        vector(2).matmul(&a).row(1),
        vector(2).dot(&a.index_axis(Axis(0), 1))
    );
}

#[test]
fn complex_factors() {
    let (real, v) = (matrix(3, 3), vector(3).mapv(|x| Complex::new(x, 1.0)));
    let (a, as_complex) = (
        real.mapv(|x| Complex::new(x, x * x)),
        real.mapv(Complex::from),
    );
    assert_eq!((a.matmul(&v), v.matmul(&v)), (a.dot(&v), v.dot(&v)));
    assert_eq!(
        (real.matmul(&a), a.matmul(&real)),
        (as_complex.dot(&a), a.dot(&as_complex))
    );
}

#[test]
fn other_products() {
    let (a, b) = (matrix(2, 3), matrix(3, 2));
    assert_eq!(kron(&a, &b), ndarray::linalg::kron(&a, &b));
    assert_eq!(
        outer(&[1.0, 2.0], &[3.0, 4.0, 5.0]),
        array![[3.0, 4.0, 5.0], [6.0, 8.0, 10.0]]
    );
    assert_eq!(
        (dot(&a, b.t()), trace(a.dot(&b))),
        (a.dot(&b).diag().sum(), (&a * &b.t()).sum())
    );
}

#[test]
fn a_wide_product_takes_a_left_factor_by_columns() {
    let (a, b) = (matrix(70, 67), matrix(70, 130));
    assert_eq!(a.t().matmul(&b), a.t().dot(&b));
}
