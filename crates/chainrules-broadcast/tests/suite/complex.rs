//! Complex numbers.

use chainrules_broadcast::complex::*;
use chainrules_broadcast::elementwise;
use chainrules_core::functions::*;
use chainrules_core::num_complex::{Complex, c64};
use chainrules_core::{Dual, rrule};
use chainrules_test::test_rule;
use ndarray::{Array1, array};

/// In each half plane, and on the axes, where num-complex takes shortcuts.
fn points() -> Array1<Complex<f64>> {
    array![c64(0.7, 0.4), c64(-1.2, -0.9), c64(1.1, 0.0), c64(0.0, 0.8)]
}

#[track_caller]
fn assert_close(got: Complex<f64>, want: Complex<f64>) {
    assert!(
        (got - want).norm() <= 1e-14 * want.norm(),
        "{got} is not {want}"
    );
}

#[test]
fn functions_of_one_number() {
    macro_rules! check {
        ($($rule:expr => $want:expr),*) => {$(
            elementwise($rule, (points(),)).into_iter().zip(points().mapv($want)).for_each(|(got, want)| assert_close(got, want));
            test_rule(ComplexBroadcast($rule), (&points(),));
        )*};
    }
    check!(
        Neg => |z| -z, Recip => |z| z.inv(), Sqrt => Complex::sqrt, Exp => Complex::exp, Ln => Complex::ln,
        Sin => Complex::sin, Cos => Complex::cos, Tan => Complex::tan,
        Sinh => Complex::sinh, Cosh => Complex::cosh, Tanh => Complex::tanh,
        Powi(3) => |z| z * z * z, Powi(-2) => |z| (z * z).inv(), Powi(0) => |_| c64(1.0, 0.0)
    );
}

#[test]
fn functions_of_two_numbers() {
    let (w, x) = (c64(0.6, -1.3), array![[1.5], [0.4]]);
    macro_rules! check {
        ($($rule:expr => $want:expr),*) => {$(
            assert_close(elementwise($rule, (points()[0], w)), $want(points()[0], w));
            test_rule(ComplexBroadcast($rule), (&points(), &w));
            test_rule(ComplexBroadcast($rule), (&x, &points()));
        )*};
    }
    check!(
        Add => |a, b| a + b, Sub => |a, b| a - b, Mul => |a, b| a * b, StrongMul => |a, b| a * b,
        Div => |a, b| a / b, Powf => Complex::powc
    );
    assert_eq!(complex(&x, 2.0), array![[c64(1.5, 2.0)], [c64(0.4, 2.0)]]);
    test_rule(ComplexBroadcast(FromParts), (&x, &array![1.0, -2.0, 0.0]));
}

#[test]
fn parts_and_conjugates() {
    let z = points();
    assert_eq!(
        (re(&z), im(&z), conj(&z)),
        (z.mapv(|z| z.re), z.mapv(|z| z.im), z.mapv(|z| z.conj()))
    );
    assert_eq!(
        (abs2(&z), abs(&z), arg(&z)),
        (
            z.mapv(|z| z.norm_sqr()),
            z.mapv(|z| z.norm()),
            z.mapv(|z| z.arg())
        )
    );
    assert_eq!(
        (re(2.0), im(2.0), conj(2.0), abs2(-2.0)),
        (2.0, 0.0, 2.0, 4.0)
    );
    for part in [Part::Re, Part::Im] {
        test_rule(part, (&z,));
        test_rule(part, (&re(&z),));
    }
    test_rule(Conj, (&z,));
    test_rule(Conj, (&z[0],));
    test_rule(Conj, (&2.0,));
}

#[test]
fn a_cotangent_points_uphill() {
    let (_, pullback) = rrule(ComplexBroadcast(Powi(2)), (&c64(1.0, 2.0),)).unwrap();
    assert_eq!(pullback.call(&c64(1.0, 0.0)), (c64(2.0, -4.0),));
    assert_eq!(
        rrule(Part::Im, (&c64(1.0, 2.0),)).unwrap().1.call(&1.0),
        (c64(0.0, 1.0),)
    );
}

#[test]
fn extreme_values_keep_their_digits() {
    assert_close(
        elementwise(Div, (c64(1e300, 1e300), c64(1e300, -1e300))),
        c64(0.0, 1.0),
    );
    assert_close(
        elementwise(Recip, (c64(3e-200, 4e-200),)),
        c64(0.12e200, -0.16e200),
    );
    assert_eq!(elementwise(Tanh, (c64(-800.0, 1.0),)), c64(-1.0, 0.0));
    let slope = elementwise(
        Tanh,
        (Complex::new(Dual::new(20.0, [1.0]), Dual::constant(0.0)),),
    )
    .re
    .tangents()[0];
    assert_close(slope.into(), c64(1.69934170211664e-17, 0.0));
    assert_eq!(elementwise(Sqrt, (complex(-4.0, -0.0),)), c64(0.0, -2.0));
}
