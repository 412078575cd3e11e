//! The algebra of tangents.

use chainrules_core::ndarray::{Array1, array};
use chainrules_core::tangent::{accumulate, dot, flatten, len, unflatten, zero};
use chainrules_core::*;

fn never() -> f64 {
    panic!("the thunk ran")
}

#[test]
fn sums_follow_the_table() {
    let missing = NotImplemented::new("missing");
    assert_eq!(
        (
            NoTangent + NoTangent,
            NoTangent + ZeroTangent,
            ZeroTangent + NoTangent
        ),
        Default::default()
    );
    assert_eq!(ZeroTangent + ZeroTangent, ZeroTangent);
    assert_eq!(
        [
            NoTangent + 2.0,
            2.0_f64 + NoTangent,
            ZeroTangent + 2.0,
            2.0_f64 - ZeroTangent,
            ZeroTangent - -2.0
        ],
        [2.0; 5]
    );
    assert_eq!(
        [
            missing + NoTangent,
            ZeroTangent + missing,
            missing + 2.0,
            2.0_f64 + missing,
            -missing
        ],
        [missing; 5]
    );
    assert_eq!(array![1.0] + ZeroTangent, array![1.0]);
}

#[test]
fn products_follow_the_table() {
    let missing = NotImplemented::new("missing");
    let zeros = [
        NoTangent * ZeroTangent,
        missing * ZeroTangent,
        ZeroTangent * f64::NAN,
        f64::INFINITY * ZeroTangent,
        ZeroTangent / 0.0,
    ];
    assert_eq!(zeros, [ZeroTangent; 5]);
    assert_eq!(
        [
            NoTangent * missing,
            NoTangent * f64::NAN,
            array![1.0] * NoTangent
        ],
        [NoTangent; 3]
    );
    assert_eq!(
        [missing * 2.0, 2.0_f64 * missing, missing * missing],
        [missing; 3]
    );
}

#[test]
fn a_thunk_runs_only_when_it_is_needed() {
    assert_eq!(
        (ZeroTangent * Thunk(never), Thunk(never) * NoTangent),
        (ZeroTangent, NoTangent)
    );
    let _still_lazy: Thunk<_> = Thunk(never) + ZeroTangent;
    assert_eq!((Thunk(|| 2.0) + 3.0, Thunk(|| 2.0) * 3.0), (5.0, 6.0));
}

#[test]
fn an_inplace_thunk_adds_without_its_value() {
    let thunk = InplaceThunk {
        value: || -> Array1<f64> { panic!("the value was built") },
        add: |total: &mut Array1<f64>| total[1] += 5.0,
    };
    assert_eq!(thunk + array![1.0, 2.0], array![1.0, 7.0]);
    assert_eq!(
        accumulate::<Array1<f64>>(array![1.0, 2.0], thunk),
        array![1.0, 7.0]
    );
}

#[test]
#[should_panic(expected = "not implemented: in the shape")]
fn a_missing_derivative_cannot_be_consumed() {
    accumulate::<f64>(1.0, NotImplemented::new("in the shape"));
}

#[test]
fn nested_values_are_vectors() {
    let x = (
        1.0,
        vec![array![[2.0, 3.0], [4.0, 5.0]].reversed_axes()],
        [Some(6.0), None],
        Box::new(7.0),
    );
    assert_eq!(
        (len(&x), flatten(&x)),
        (7, vec![1.0, 2.0, 4.0, 3.0, 5.0, 6.0, 7.0])
    );
    assert_eq!(unflatten(&x, &flatten(&x)), x.to_tangent());
    assert_eq!((dot(&x, &x), flatten(&zero(&x))), (140.0, vec![0.0; 7]));
}

#[test]
#[should_panic(expected = "a value and its tangent: the shapes [2] and [1] do not match")]
fn a_tangent_does_not_broadcast() {
    array![1.0, 2.0].add_tangent(&array![1.0]);
}
