//! Zero times infinity, ties, kinks and special values, on every route to a derivative.

use crate::prelude::*;
use chainrules_math::InstructionSet;

use crate::assert_close;

/// The slope of `$body` at `$at` as a tracked scalar, a dual number, a tracked array and a fused
/// expression.
macro_rules! assert_slope {
    (|$x:ident| $body:expr, $at:expr => $want:expr) => {
        assert_close(&gradient(|$x| $body, &$at), &$want);
        assert_close(&derivative(|$x| $body, $at), &$want);
        let (at, want) = (Array1::from_elem(19, $at), Array1::from_elem(19, $want));
        for set in InstructionSet::available() {
            set.run(|| {
                assert_close(&gradient(|$x| $body.sum(), &at), &want);
                assert_close(
                    &gradient(|x| broadcast((x,), |($x,)| $body).sum(), &at),
                    &want,
                );
                assert_close(
                    &gradient(|x| broadcast_sum((x,), |($x,)| $body), &at),
                    &want,
                );
            });
        }
    };
}

#[test]
fn an_exact_zero_wins_over_infinity() {
    assert_slope!(|x| x.sqrt() * 0.0, 0.0_f64 => 0.0);
    assert_slope!(|x| x.sqrt().powi(2), 0.0_f64 => 0.0);
    assert_slope!(|x| (x * 0.0).sqrt(), 2.0_f64 => 0.0);
    assert_slope!(|x| x.sqrt().max(x + 3.0), -1.0_f64 => 1.0);
    assert_slope!(|x| x.sqrt(), 0.0_f64 => f64::INFINITY);
}

#[test]
fn a_zero_wins_between_two_tracked_scalars() {
    assert_eq!(
        gradient(|(a, b)| (a.sqrt() + b) * 0.0 + b, (&0.0, &1.0)),
        (0.0, 1.0)
    );
    assert_eq!(
        gradient(|(a, b)| (a * b).sqrt(), (&0.0, &4.0)),
        (f64::INFINITY, 0.0)
    );
    let unused_nan = |(a, b): (Var<f64>, Var<f64>)| {
        let _ = (a.sqrt() * b.ln()).exp() * a;
        a * b
    };
    assert_eq!(gradient(unused_nan, (&-1.0, &-2.0)), (-2.0, -1.0));
}

#[test]
fn a_real_nan_is_not_hidden() {
    assert!(gradient(|x| x.sqrt(), &-1.0_f64).is_nan());
    assert!(
        gradient(|(a, b)| a.sqrt() * b, (&-1.0_f64, &2.0))
            .0
            .is_nan()
    );
    assert!(gradient(|x| x.sqrt().sum(), &array![1.0_f64, -1.0])[1].is_nan());
}

#[test]
fn the_untaken_side_of_a_selection_does_not_leak() {
    for set in InstructionSet::available() {
        let f = |x| broadcast_sum((x,), |(x,)| x.gt(0.0).select(x.sqrt(), 0.0));
        assert_eq!(
            set.run(|| value_and_gradient(f, &array![-1.0, 0.0, 4.0])),
            (2.0, array![0.0, 0.0, 0.25])
        );
    }
}

#[test]
fn ties_share_and_kinks_are_flat() {
    assert_slope!(|x| x.max(x), 3.0_f64 => 1.0);
    assert_slope!(|x| x.min(x * 0.0 + 3.0), 3.0_f64 => 0.5);
    assert_slope!(|x| x.abs(), 0.0_f64 => 0.0);
    assert_slope!(|x| x.hypot(x), 0.0_f64 => 0.0);
}

#[test]
fn powers_are_smooth_at_special_values() {
    assert_slope!(|x| x.powi(0), 0.0_f64 => 0.0);
    assert_eq!(
        value_and_gradient(|(x, p)| x.powf(p), (&0.0, &2.0)),
        (0.0, (0.0, 0.0))
    );
    assert_eq!(value_and_gradient(|x| x.powf(0.0), &0.0), (1.0, 0.0));
    assert_eq!(value_and_gradient(|x| x.powf(2.0), &-2.0), (4.0, -4.0));
}

#[test]
fn slopes_survive_saturation() {
    assert_slope!(|x| x.logistic(), 40.0_f64 => 4.24835425529159e-18);
    assert_slope!(|x| x.logistic(), -40.0_f64 => 4.24835425529159e-18);
    assert_slope!(|x| x.logistic(), -800.0_f64 => 0.0);
    assert_slope!(|x| x.tanh(), 20.0_f64 => 1.69934170211664e-17);
    assert_slope!(|x| x.softplus(), 800.0_f64 => 1.0);
}
