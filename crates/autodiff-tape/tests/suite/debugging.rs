//! Finding a NaN, and checking a gradient.

use crate::prelude::*;

#[cfg(feature = "find-nan")]
fn place(operation: Option<autodiff_tape::Operation>) -> (String, u32) {
    let operation = operation.unwrap();
    assert_eq!(operation.location().file(), file!());
    (operation.name(), operation.location().line())
}

#[test]
#[cfg(feature = "find-nan")]
fn the_first_bad_value_is_named_with_its_line() {
    let (scalars, line) = (|x: Var<f64>| ((x - 2.0).ln() + x).exp(), line!());
    assert_eq!(
        place(find_non_finite(|| gradient(scalars, &1.0)).1.value),
        ("ln".into(), line)
    );

    let (arrays, line) = (|x: Var<Array1<f64>>| (1.0 / x).sin().sum(), line!());
    assert_eq!(
        place(
            find_non_finite(|| gradient(arrays, &array![1.0, 0.0]))
                .1
                .value
        ),
        ("div".into(), line)
    );

    let (fused, line) = (|x: Var<f64>| broadcast_sum((x,), |(x,)| x.ln()), line!());
    assert_eq!(
        place(find_non_finite(|| gradient(fused, &-1.0)).1.value),
        ("broadcast".into(), line)
    );
}

#[test]
#[cfg(feature = "find-nan")]
fn the_first_bad_cotangent_is_named_with_its_line() {
    let (scalars, line) = (|x: Var<f64>| (x.exp() - 1.0).sqrt().sin(), line!());
    let (_, found) = find_non_finite(|| gradient(scalars, &0.0));
    assert_eq!(
        (found.value.is_none(), place(found.cotangent)),
        (true, ("sqrt".into(), line))
    );

    let (arrays, line) = (|x: Var<Array1<f64>>| (x * 2.0).sqrt().sum(), line!());
    let (_, found) = find_non_finite(|| gradient(arrays, &array![1.0, 0.0]));
    assert_eq!(place(found.cotangent), ("sqrt".into(), line));
    assert!(found.to_string().contains("cotangent is from `sqrt` at "));

    let (slope, found) = find_non_finite(|| gradient(|x| x * x * 3.0 + x, &2.0));
    assert_eq!(
        (slope, found.to_string().as_str()),
        (13.0, "every value and cotangent is finite")
    );
}

#[test]
fn right_gradients_pass_at_any_scale() {
    for x in [1e-12, 1e-4, 1.0, 1e9] {
        let check = check_gradient(|x| x.ln() + x.sqrt(), &x);
        assert!(check.agrees() && check.finite_difference > 0.0, "{check}");
    }
    assert!(check_gradient(|x| x.powi(2).sum() + 1e6, &array![0.0, 1e-3]).agrees());
}

#[test]
fn a_slightly_wrong_coordinate_is_named() {
    let check = check_gradient(
        |x| hook(x, |dx| dx * array![1.0, 1.0001, 1.0]).exp().sum(),
        &array![3.0, -2.0, 1.0],
    );
    assert!(
        !check.agrees() && check.coordinate == 1 && (check.error - 1e-4).abs() < 1e-6,
        "{check}"
    );
    assert_eq!(check_gradient(|x| x.sqrt(), &-1.0).error, f64::INFINITY);
}

#[test]
fn a_check_sees_features_of_any_width() {
    for (rate, b) in [(1e8, 1e-8), (1e8, 0.0), (1e12, 1e-12), (1e-8, 1e8)] {
        let check = check_gradient(|b| (b * rate + 1.0).recip(), &b);
        assert!(check.agrees(), "{check}");
        assert!(
            !check_gradient(
                |b| (b * rate + 1.0).recip() + ignore_derivatives(b) * rate * 1e-4,
                &b
            )
            .agrees()
        );
    }
    for x in [1e-12, 1e-9, 1.0] {
        assert!(check_gradient(|x| x.exp() - 1.0, &x).agrees());
    }
}
