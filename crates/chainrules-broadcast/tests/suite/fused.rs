//! Fused broadcast, on every instruction set.

use chainrules_broadcast::engine::Function;
use chainrules_broadcast::{Broadcast, BroadcastSum, broadcast, broadcast_scan, broadcast_sum};
use chainrules_core::{ScalarRule, functions::*, rrule};
use chainrules_math::InstructionSet;
use chainrules_test::test_rule;
use ndarray::{Array, Array1, ArrayD, Dimension, IntoDimension, array};

fn on_every_set(test: impl Fn()) {
    InstructionSet::available()
        .into_iter()
        .for_each(|set| set.run(&test));
}

/// Distinct values between 0.5 and 1.5.
fn filled<D: Dimension>(shape: impl IntoDimension<Dim = D>) -> Array<f64, D> {
    let mut x = 0.0;
    Array::from_shape_simple_fn(shape.into_dimension(), || {
        x = (x + 0.618_034) % 1.0;
        x + 0.5
    })
}

macro_rules! test_fused {
    ($arguments:expr, $f:expr) => {
        let rule = Broadcast::new($arguments, $f);
        test_rule(rule, $arguments);
        test_rule(rule.summed(), $arguments);
    };
}

#[test]
fn an_expression_has_the_right_rules() {
    on_every_set(|| {
        let (a, b) = (filled(11), 1.7 - filled(11).powi(2));
        test_fused!((&a, &b), |(a, b)| ((a * b).exp() + 1.0).ln() * a);
        test_fused!((&a, &b), |(a, b)| (a.gt(1.0) & !b.le(0.1) | b.lt(-0.3))
            .select(a / b, 2.0 - b.powi(3)));
        test_fused!((&0.3, &a, &b, &1.2, &a, &-0.4), |(a, b, c, d, e, f)| (a
            + b * c)
            .tanh()
            * d
            - e * f);
    });
}

#[test]
fn shapes_broadcast_as_in_numpy() {
    let shapes: [(&[usize], &[usize], &[usize]); 8] = [
        (&[2, 1], &[3], &[2, 3]),
        (&[3], &[2, 3], &[2, 3]),
        (&[2, 1, 3], &[1, 2, 1], &[2, 2, 3]),
        (&[2, 1, 1, 2], &[3, 1], &[2, 1, 3, 2]),
        (&[], &[2], &[2]),
        (&[1, 1], &[1], &[1, 1]),
        (&[1], &[0], &[0]),
        (&[2, 0], &[2, 1], &[2, 0]),
    ];
    for (left, right, joined) in shapes {
        let (a, b): (ArrayD<f64>, ArrayD<f64>) = (filled(left), filled(right) + 1.0);
        let want = (&a / &b).into_shape_with_order(joined).unwrap();
        assert_eq!(broadcast((&a, &b), |(a, b)| a / b), want);
        test_fused!((&a, &b), |(a, b)| a / b);
        test_rule(Broadcast(Function(Mul)), (&a, &b));
        test_rule(Broadcast(Function(Sub)), (&a, &b));
    }
}

#[test]
fn operators_have_the_right_rules_in_every_order() {
    macro_rules! test_operators {
        ($($rule:expr),*) => {$(
            let (a, b) = (filled(9), filled(9) * 0.37 + 0.01);
            test_rule(Broadcast(Function($rule)), (&a, &b));
            test_rule(Broadcast(Function($rule)), (&0.3, &b));
            test_rule(Broadcast(Function($rule)), (&a, &0.3));
            test_rule(BroadcastSum(Function($rule)), (&a, &0.3));
        )*};
    }
    on_every_set(|| {
        test_operators!(Add, Sub, Mul, Div);
        test_rule(Broadcast(Function(Neg)), (&filled(9),));
    });
}

#[test]
fn every_length_fills_the_lanes_rightly() {
    on_every_set(|| {
        for len in 0..70 {
            let x = Array1::from_iter((1..=len).map(f64::from));
            let rule = Broadcast::new((&x, &2.0), |(x, s)| x * x * s);
            let (sum, pullback) = rrule(rule.summed(), (&x, &2.0)).unwrap();
            assert_eq!(
                (sum, pullback.call(&1.0)),
                (2.0 * x.dot(&x), (4.0 * &x, x.dot(&x)))
            );
            let (y, pullback) = rrule(rule, (&x, &2.0)).unwrap();
            assert_eq!(
                (y, pullback.call(&x)),
                (2.0 * &x * &x, (4.0 * &x * &x, x.powi(3).sum()))
            );
        }
    });
}

#[test]
fn lanes_agree_with_scalars_at_special_values() {
    let special = [
        f64::NEG_INFINITY,
        -800.0,
        -2.5,
        -1.0,
        -0.0,
        0.0,
        1e-310,
        0.3,
        1.0,
        40.0,
        1e200,
        f64::INFINITY,
        f64::NAN,
    ];
    let agree = |rule: &str, x: &[f64], got: f64, want: f64| {
        let same = got == want
            || (got - want).abs() <= 1e-14 * want.abs() + 1e-320
            || (got.is_nan() && want.is_nan());
        assert!(same, "{rule} at {x:?}: {got:?} is not {want:?}");
    };
    // One point per call, since a NaN in any lane would send them all to the scalar path.
    macro_rules! compare {
        ($x:ident: $($rule:expr),*) => {$(
            let (y, pullback) = rrule(Broadcast(Function($rule)), (&array![$x],)).unwrap();
            agree(stringify!($rule), &[$x], y[0], $rule.value([$x]));
            let want = rrule($rule, (&$x,)).unwrap().1.call(&1.0).0;
            agree(concat!("the slope of ", stringify!($rule)), &[$x], pullback.call(&array![1.0]).0[0], want);
        )*};
        ($a:ident, $b:ident: $($rule:expr),*) => {$(
            let (y, pullback) = rrule(Broadcast(Function($rule)), (&array![$a], &$b)).unwrap();
            agree(stringify!($rule), &[$a, $b], y[0], $rule.value([$a, $b]));
            let (got, want) = (pullback.call(&array![1.0]), rrule($rule, (&$a, &$b)).unwrap().1.call(&1.0));
            agree(concat!("the first slope of ", stringify!($rule)), &[$a, $b], got.0[0], want.0);
            agree(concat!("the second slope of ", stringify!($rule)), &[$a, $b], got.1, want.1);
        )*};
    }
    on_every_set(|| {
        for a in special {
            compare!(a: Recip, Abs, Signum, Sqrt, Exp, ExpM1, Ln, Ln1p, Tanh, Logistic, Softplus, Asin, Sin, Powi(3), Powi(-2));
            for b in special {
                compare!(a, b: Mul, Div, StrongMul, Copysign, Max, Min, Powf, Hypot);
            }
        }
    });
}

#[test]
fn single_precision_is_rounded_once() {
    let x = array![0.1_f32, 3.0, 80.0];
    on_every_set(|| {
        assert_eq!(
            broadcast((&x,), |(x,)| x.exp()),
            x.mapv(|x| f64::from(x).exp() as f32)
        );
        assert_eq!(
            broadcast_sum((&array![16_777_216.0_f32, 1.0, 1.0],), |(x,)| x),
            16_777_218.0
        );
    });
}

#[test]
fn a_recurrence_is_its_loop() {
    for len in [0, 1, 11] {
        let x = Array1::from_shape_fn(len, |i| (i as f64).cos());
        let arguments = (&0.3, &0.8, &x, &array![0.5]);
        let mut want = vec![0.3];
        for x in &x {
            let state: f64 = want[want.len() - 1];
            want.push((0.8 * state + x).sin() * 0.5);
        }
        let got = broadcast_scan((0.3, 0.8, &x, &[0.5]), |(state, a, x, b)| {
            (a * state + x).sin() * b
        });
        assert_eq!(got, Array1::from(want));
        for set in InstructionSet::available() {
            set.run(|| {
                test_rule(
                    Broadcast::new(arguments, |(state, a, x, b)| (a * state + x).sin() * b)
                        .scanned(),
                    arguments,
                );
                test_rule(
                    Broadcast::new(arguments, |(state, a, x, _)| a * state + x).scanned(),
                    arguments,
                );
            });
        }
    }
}
