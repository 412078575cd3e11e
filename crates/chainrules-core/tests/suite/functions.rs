//! Every scalar rule, in both modes and to second order.

use chainrules_core::functions::*;
use chainrules_core::num_traits::Float;
use chainrules_core::{Dual, ScalarRule};
use chainrules_test::test_rule;

macro_rules! test_at {
    ($points:expr => $($rule:expr),*) => {
        for x in $points {
            $(test_rule($rule, (&x,));)*
        }
    };
}

macro_rules! test_at_pairs {
    ($points:expr => $($rule:expr),*) => {
        for (a, b) in $points {
            $(test_rule($rule, (&a, &b));)*
        }
    };
}

#[test]
fn functions_of_one_number() {
    test_at!([-2.3, 0.0, 0.4] => Neg, Exp, Exp2, ExpM1, Sin, Cos, Tan, Atan, Sinh, Cosh, Tanh, Asinh, Logistic, Softplus);
    test_at!([-2.3, 0.0, 0.4] => Powi(0), Powi(1), Powi(2), Powi(5));
    test_at!([-2.3, 0.4] => Recip, Abs, Signum, Floor, Ceil, Round, Trunc, Fract, Cbrt, Powi(-3), LnGamma, Digamma, Polygamma(2));
    test_at!([0.4, 17.0] => Sqrt, Ln, Log2, Log10, Ln1p);
    test_at!([-0.7, 0.0, 0.4] => Asin, Acos, Atanh);
    test_at!([1.3, 17.0] => Acosh);
}

#[test]
fn functions_of_several_numbers() {
    test_at_pairs!([(2.3, 0.7), (-0.4, 1.9), (3.1, -1.2)] => Add, Sub, Mul, Div, Rem, StrongMul, Copysign, Max, Min, Hypot, Atan2);
    test_at_pairs!([(0.0, 0.7), (2.3, 0.0), (0.0, 0.0)] => Mul, StrongMul);
    test_at_pairs!([(2.3, 0.7), (0.4, -1.9), (0.6, 0.0), (0.6, 1.0), (1.0, 2.0)] => Powf);
    test_rule(MulAdd, (&2.3, &0.7, &-1.1));
}

#[test]
fn special_functions() {
    test_at!([-7.0, -2.3, 0.0, 0.4, 2.5] => Erf, Erfc, NormalCdf, NormalLogcdf, LnBesselI0);
    test_at!([-1.2, 0.0, 2.0, 31.0] => Erfcx, LnBesselI0);
    test_at!([0.1, 0.25, 0.5, 0.8] => Logit, ErfInv, NormalQuantile, Trigamma);
    test_at!([-0.3, -4.0] => Log1mexp);
    test_at_pairs!([(2.3, 0.7), (0.0, 1.9), (-1.2, 0.6), (0.6, 0.6)] => Logaddexp, Xlogy);
    test_at_pairs!([(2.3, 0.7), (0.6, 90.0), (40.0, 12.0), (1.0, 1.0)] => LnBeta);
    // Whole shapes end an expansion early, and the branches meet at a = 1, x = 2 and x = a.
    test_at_pairs!([(0.4, 0.7), (0.5, 2.0), (1.0, 3.0), (2.0, 5.0), (3.0, 3.0), (4.0, 1.0), (30.0, 26.0)] => GammaP, GammaQ);
    for (a, b, x) in [
        (0.4, 2.0, 0.2),
        (0.6, 0.7, 0.8),
        (1.0, 1.0, 0.5),
        (2.0, 3.0, 0.3),
        (3.0, 2.0, 0.8),
        (20.0, 30.0, 0.45),
    ] {
        test_rule(BetaInc, (&a, &b, &x));
    }
}

#[test]
fn incomplete_functions_at_the_edges_of_their_domains() {
    let at = |a: f64, x: f64| {
        let (y, pullback) = chainrules_core::rrule(GammaP, (&a, &x)).unwrap();
        (y, pullback.call(&1.0))
    };
    assert_eq!(at(0.5, 0.0), (0.0, (0.0, f64::INFINITY)));
    assert_eq!(at(3.0, 0.0), (0.0, (0.0, 0.0)));
    assert_eq!(at(3.0, f64::INFINITY), (1.0, (0.0, 0.0)));
    assert!((at(1.0, 0.0).1.1 - 1.0).abs() < 1e-14);
    for (a, x) in [
        (0.0, 1.0),
        (-1.0, 1.0),
        (1.0, -1.0),
        (f64::NAN, 1.0),
        (1.0, f64::NAN),
    ] {
        let (y, (da, _)) = at(a, x);
        assert!(y.is_nan() && da.is_nan(), "P({a}, {x})");
    }
    // P(a, a) = ½ + 1/(3√(2πa)) + O(1/a^1.5).
    assert!((GammaP.value([1e14, 1e14]) - (0.5 + 1.329807601338e-8)).abs() < 1e-11);
    // These are integrals of the densities, by mpmath at 60 digits.
    for (got, want) in [
        (GammaP.value([1e16, 1e16 - 2.9e8]), 0.0018658131533564897),
        (GammaP.value([1e16, 1e16 + 5e7]), 0.6914624621541764),
        (
            BetaInc.value([2f64.powi(50) + 2f64.powi(26), 3.0 * 2f64.powi(50), 0.25]),
            0.04163226075687813,
        ),
    ] {
        assert!((got / want - 1.0).abs() < 1e-11, "{got} is not {want}");
    }
    // At the mean, both slopes are the normal density 1/√(2πa).
    let (half, (da, dx)) = at(1e30, 1e30);
    let density = (std::f64::consts::TAU * 1e30).sqrt().recip();
    assert!(
        (half - 0.5).abs() < 1e-15
            && (dx / density - 1.0).abs() < 1e-12
            && (da / density + 1.0).abs() < 1e-12
    );
    assert_eq!([0.0, 1.0].map(|x| BetaInc.value([2.0, 3.0, x])), [0.0, 1.0]);
    assert!(BetaInc.value([2.0, 3.0, 1.5]).is_nan() && LnBeta.value([-1.0, 2.0]).is_nan());
}

#[test]
fn values_are_those_of_the_standard_library() {
    macro_rules! same {
        ($($method:ident($($other:expr)?)),*) => {
            for x in [-2.5, -0.4, 0.6, 3.0] {$(
                let (got, want) = (Dual::new(x, [1.0]).$method($(Dual::constant($other))?).value(), f64::$method(x $(, $other)?));
                assert!(got == want || (got - want).abs() < 1e-14 || (got.is_nan() && want.is_nan()), "{}({x})", stringify!($method));
            )*}
        };
    }
    same!(
        abs(),
        signum(),
        floor(),
        ceil(),
        round(),
        trunc(),
        fract(),
        recip(),
        exp2(),
        log2(),
        log10(),
        to_degrees(),
        to_radians()
    );
    same!(max(0.5), min(0.5), max(f64::NAN), copysign(-1.0), log(3.0));
    assert_eq!(
        (
            Rem.value([-7.5, 2.0]),
            MulAdd.value([2.0, 3.0, 5.0]),
            Powi(-2).value([4.0])
        ),
        (-1.5, 11.0, 0.0625)
    );
}

#[test]
fn a_clamp_is_a_minimum_of_a_maximum() {
    let slope = |x: f64| {
        Float::clamp(
            Dual::new(x, [1.0]),
            Dual::constant(0.0),
            Dual::constant(1.0),
        )
        .tangents()[0]
    };
    assert_eq!(
        [-1.0, 0.0, 0.5, 1.0, 2.0].map(slope),
        [0.0, 0.5, 1.0, 0.5, 0.0]
    );
}
