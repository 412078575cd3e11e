//! The rules pass their tests, and serve every engine.

use autodiff_tape::{derivative, gradient, hessian};
use chainrules_core::ndarray::array;
use chainrules_test::{test_frule, test_rrule, test_rule};
use core_only::*;

#[test]
fn one_call_checks_a_rule() {
    test_rrule(Energy, (&0.7, &array![1.0, -2.0, 0.5]));
    test_frule(Energy, (&0.7, &array![1.0, -2.0, 0.5]));
    test_rule(XExp, (&0.7,));
}

#[test]
fn a_function_takes_plain_and_tracked_arguments_alike() {
    let x = array![1.0, 2.0];
    assert_eq!(energy(3.0, &x), 15.0);
    assert_eq!(gradient(|k| energy(k, &x), &3.0), 5.0);
    assert_eq!(gradient(|x| energy(3.0, x), &x), array![6.0, 12.0]);
    assert_eq!(derivative(|k| energy(k, &x), 3.0), 5.0);
    assert_eq!(
        hessian(|x| energy(3.0, x), &x),
        array![[6.0, 0.0], [0.0, 6.0]]
    );
    assert_eq!(gradient(|x| x.apply(XExp).sum(), &array![0.0]), array![1.0]);
    assert_eq!(hessian(x_exp, &0.0), array![[2.0]]);
}

#[test]
fn the_derive_needs_only_the_core() {
    let d = gradient(
        |s| energy(s.k(), s.x()),
        &Spring {
            k: 3.0,
            x: array![1.0, 2.0],
        },
    );
    assert_eq!((d.k, d.x), (5.0, array![6.0, 12.0]));
}
