//! Functions with a vector result.

use std::cell::Cell;

use autodiff::prelude::*;

use crate::{Vector, WARM_UP, points};

/// Asserts that programs give the value and both products of the tape's Jacobian, and returns the pattern.
#[track_caller]
fn check(dim: usize, f: &dyn Fn(Vector) -> Result<Vector, Error>) -> Vec<(usize, usize)> {
    let calls = Cell::new(0);
    let mut fast = CompiledVector::new(|x| {
        calls.set(calls.get() + 1);
        f(x)
    });
    let points = points(dim, 1.0);
    let pattern = fast.jacobian_pattern(&points[0]).unwrap();
    for (call, x) in std::iter::repeat_n(&points[0], WARM_UP)
        .chain(&points)
        .enumerate()
    {
        let (y, jacobian) = (
            try_pullback(f, &x[..]).unwrap().0,
            jacobian_reverse(|x| f(x).unwrap(), &x[..]),
        );
        let (dx, dy) = (
            Array1::from_shape_fn(dim, |i| (i as f64).cos()),
            Array1::from_shape_fn(y.len(), |i| (i as f64).sin() + 0.5),
        );
        let ([mut y0, mut y1, mut y2, mut forward], mut reverse) =
            ([(); 4].map(|()| vec![0.0; y.len()]), vec![0.0; dim]);
        let before = calls.get();
        fast.try_value_into(x, &mut y0).unwrap();
        fast.try_pushforward_into(x, &dx, &mut y1, &mut forward)
            .unwrap();
        fast.try_pullback_into(x, &dy, &mut y2, &mut reverse)
            .unwrap();
        assert!(call < WARM_UP || calls.get() == before, "{}", fast.plan());
        for (got, expected) in [
            (y0, &y),
            (y1, &y),
            (y2, &y),
            (forward, &jacobian.dot(&dx)),
            (reverse, &dy.dot(&jacobian)),
        ] {
            assert!(
                (expected - &aview1(&got))
                    .iter()
                    .all(|gap| gap.abs() < 1e-11),
                "{got:?}, not {expected}"
            );
        }
        assert!(
            jacobian
                .indexed_iter()
                .all(|(entry, &slope)| slope == 0.0 || pattern.binary_search(&entry).is_ok())
        );
    }
    assert!(fast.is_compiled());
    pattern
}

#[test]
fn a_stencil_is_tridiagonal_as_a_loop_and_on_arrays() {
    for n in [4, 30, 100] {
        let band = Vec::from_iter((0..n - 2).flat_map(|i| [(i, i), (i, i + 1), (i, i + 2)]));
        let as_loop = |u: Vector| {
            Ok((1..n - 1)
                .map(|i| u.at(i - 1) - 2.0 * u.at(i).exp() + u.at(i + 1))
                .collect())
        };
        let on_arrays = |u: Vector| {
            Ok(u.slice(s![..-2]) - 2.0 * u.slice(s![1..n - 1]).exp() + u.slice(s![2..]))
        };
        assert_eq!(
            (check(n, &as_loop), check(n, &on_arrays)),
            (band.clone(), band)
        );
    }
}

#[test]
fn a_pattern_does_not_depend_on_values_that_are_zero() {
    let fast = CompiledVector::new(|x: Vector| {
        Ok(Var::from_iter([
            x.at(0) * x.at(1),
            x.at(1).max(x.at(2) - 1.0),
            Var::constant(1.0),
        ]))
    });
    assert_eq!(
        fast.jacobian_pattern(&[0.0; 3]).unwrap(),
        [(0, 0), (0, 1), (1, 1), (1, 2)]
    );
    let peeking = CompiledVector::new(|x: Vector| Ok(x * x.at(0).value()));
    assert!(
        peeking
            .jacobian_pattern(&[1.0])
            .unwrap_err()
            .to_string()
            .contains("vectors.rs")
    );
}

#[test]
fn sums_scans_products_and_rules_have_both_products() {
    for n in [1, 3, 70] {
        let matrix = Array2::from_shape_fn((n + 2, n), |(i, j)| ((2 * i + j) as f64).sin());
        let places = Vec::from_iter((0..n).map(|i| i * i % n));
        assert_eq!(check(n, &|x| Ok(x.sin().cumsum())).len(), n * (n + 1) / 2);
        assert_eq!(check(n, &Ok).len(), n);
        check(n, &|x| Ok(x.softmax() * x.exp().sum()));
        check(n, &|x| Ok(matrix.matmul(x).tanh()));
        check(n, &|x| Ok(fill(x.at(0), 80)));
        check(n, &|x| {
            Ok(x.scatter_add(Axis(0), &places, x.exp())
                .select(Axis(0), &places))
        });
        check(n, &|x| {
            Ok(broadcast_scan((x.at(0), x), |(state, x)| (state * x).cos()))
        });
        check(n, &|x| solve(outer(x, x) + Array2::<f64>::eye(n), x.exp()));
        check(n, &|x| Ok(Gamma::new(x.exp(), 2.0)?.logcdf(1.5)));
    }
}

#[test]
#[should_panic(expected = "result has 2 elements, but its buffer has 3")]
fn a_buffer_of_the_wrong_length_panics() {
    _ = CompiledVector::new(|x: Vector| Ok(x.exp())).try_value_into(&[1.0, 2.0], &mut [0.0; 3]);
}
