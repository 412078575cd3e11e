//! A shape that is too large is refused before anything is allocated for it.

use allocation_counter::measure;
use autodiff::arrays::{repeat, replicate, reshape, tile};
use autodiff::broadcast::broadcast_to;
use autodiff::linalg::kron;
use autodiff::measures::constraints::Covariance;
use autodiff::prelude::*;

use crate::assert_panics;

const LONG: usize = 1 << 32;

#[track_caller]
fn assert_refused<R>(f: impl FnOnce() -> R) {
    // A backtrace for the panic takes megabytes.
    assert!(measure(|| _ = assert_panics(&["too many elements"], f)).bytes_max < 1 << 30);
}

#[test]
fn a_requested_shape() {
    let wide = &Array2::<f64>::ones((1, 1 << 10));
    assert_refused(|| fill(1.0, (LONG, LONG)));
    assert_refused(|| fill(1.0, usize::MAX / 4));
    assert_refused(|| fill(1.0, (0, LONG, LONG)));
    assert_refused(|| replicate(wide, usize::MAX));
    assert_refused(|| broadcast_to(1.0, (LONG, LONG)));
    assert_refused(|| reshape(&[0.0; 0], (LONG, LONG)));
    assert_refused(|| repeat(wide, Axis(0), 1 << 54));
    assert_refused(|| tile(wide, Axis(0), 1 << 54));
    assert_refused(|| scan([1.0], [1.0], 0..usize::MAX, |x, _, _| x));
    assert_refused(|| filldist(Exponential::new(1.0).unwrap(), (LONG, LONG)));
    assert_refused(|| LKJ::new(LONG, 1.0));
    assert_refused(|| MatrixBeta::new(LONG, 1e10, 1e10));
    assert_refused(|| Covariance(LONG).apply(&[0.0]));
    assert_refused(|| Unconstrained::new(&[0.0]).correlation(LONG));
    assert_panics(&["needs at least"], || {
        Unconstrained::new(&[0.0; 0]).matrix(LONG, LONG)
    });
}

#[test]
fn the_result_of_large_views() {
    let one = array![1.0];
    let long = one.broadcast(LONG).unwrap();
    let (column, row) = (long.insert_axis(Axis(1)), long.insert_axis(Axis(0)));
    assert_refused(|| broadcast((column, row), |(a, b)| a + b));
    assert_refused(|| column.matmul(row));
    assert_refused(|| outer(long, long));
    assert_refused(|| kron(column, row));
    assert_refused(|| from_diag(long));
    assert_refused(|| vcat([Array2::<f64>::zeros((1 << 59, 0)).view(); 64]));
}

#[test]
fn an_array_that_no_memory_holds() {
    assert_panics(&["no memory"], || broadcast_to(1.0, 1_usize << 59));
    assert_eq!(gradient(|x| fill(x, 100_000).sum(), &1.0_f64), 1e5);
}

#[test]
fn a_size_that_is_absurd_but_has_an_address() {
    const ABSURD: usize = 1 << 50;
    let (one, words) = (&array![1.0], &["no memory"]);
    assert_panics(words, || fill(1.0, ABSURD));
    assert_panics(words, || replicate(1.0, ABSURD));
    assert_panics(words, || tile(one, Axis(0), ABSURD));
    assert_panics(words, || repeat(one, Axis(0), ABSURD));
    let long = Array1::<f64>::zeros(1 << 23);
    assert_panics(words, || hessian(|x| x.at(0), &long));
}
