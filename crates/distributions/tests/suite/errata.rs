//! Faults of the Julia originals, with the right values.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicUsize, Ordering};

use autodiff_tape::{Var, gradient, try_gradient};
use chainrules_core::Error;
use distributions::*;
use measure_base::checked_arg;
use ndarray::{Array2, array};

use crate::edges::expect;

const OUTSIDE: f64 = f64::NEG_INFINITY;

#[test]
fn d1_tracked_parameters_are_checked_too() {
    let tracked = try_gradient(|(a, b)| Ok(Uniform::new(a, b)?.logpdf(1.0)), (&1.0, &1.0));
    assert_eq!(
        tracked.unwrap_err().to_string(),
        Uniform::new(1.0, 1.0).unwrap_err().to_string()
    );
}

#[test]
fn d2_a_uniform_has_no_gradient_off_its_support() {
    expect(
        [0.0, 2.0],
        |[a, b]| Ok(Uniform::new(a, b)?.logpdf(3.0)),
        &[OUTSIDE, 0.0, 0.0],
    );
    expect(
        [0.0, 2.0],
        |[a, b]| Ok(Uniform::new(a, b)?.logpdf(2.0)),
        &[0.5_f64.ln(), 0.5, -0.5],
    );
}

#[test]
fn d3_d5_a_singular_wishart_is_differentiable_but_not_in_its_rank() {
    struct Counter(AtomicUsize);
    impl log::Log for Counter {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.fetch_add(
                record
                    .args()
                    .to_string()
                    .contains("singular matrices of order 2")
                    .into(),
                Ordering::Relaxed,
            );
        }
        fn flush(&self) {}
    }
    static WARNINGS: Counter = Counter(AtomicUsize::new(0));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);

    let (ones, identity) = (Array2::<f64>::ones((2, 2)), Array2::<f64>::eye(2));
    let singular = |[df, s]: [Var<f64>; 2]| Ok(Wishart::new(df, s * &identity)?.logpdf(&ones));
    expect([1.0, 2.0], singular, &[-0.5 - (8.0 * PI).ln(), 0.0, -0.25]);
    expect(
        [1.0],
        |[s]| Ok(Wishart::with_rank(1, s * &identity)?.logpdf(&ones)),
        &[-1.0 - (4.0 * PI).ln(), 0.0],
    );
    assert_eq!(WARNINGS.0.load(Ordering::Relaxed), 1);
}

#[test]
fn d4_the_support_of_a_wishart_is_tested() -> Result<(), Error> {
    let (identity, indefinite) = (Array2::<f64>::eye(2), array![[1.0, 0.0], [0.0, -1.0]]);
    assert_eq!(Wishart::new(3.0, &identity)?.logpdf(&indefinite), OUTSIDE);
    assert_eq!(
        InverseWishart::new(3.0, &identity)?.logpdf(&indefinite),
        OUTSIDE
    );
    assert_eq!(Wishart::with_rank(1, &identity)?.logpdf(&identity), OUTSIDE);
    assert_eq!(
        Wishart::new(3.0, &identity)?.logpdf(&array![[1.0, 0.1], [0.0, 1.0]]),
        OUTSIDE
    );
    Ok(())
}

#[test]
fn d6_copies_in_any_shape_sum_their_cotangents() {
    assert_eq!(
        gradient(|x: Var<f64>| chainrules_arrays::fill(x, (2, 3)).sum(), &1.0),
        6.0
    );
    let zeros = Array2::<f64>::zeros((2, 3));
    expect(
        [1.0],
        |[theta]| Ok(filldist(Exponential::new(theta)?, (2, 3)).logpdf(&zeros)),
        &[0.0, -6.0],
    );
}

#[test]
#[should_panic(expected = "Product: the shapes [3] and [2] do not match")]
fn d7_a_product_checks_the_length_of_its_variate() {
    let three = filldist(Exponential::new(1.0).unwrap(), 3);
    assert!(matches!(
        checked_arg(&three, &[1.0, 1.0]),
        Err(Error::ShapeMismatch { .. })
    ));
    three.logpdf(&[1.0, 1.0]);
}
