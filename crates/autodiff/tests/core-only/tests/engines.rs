//! The rules pass their tests, and serve every engine.

use autodiff::compile::Compiled;
use autodiff::{derivative, gradient, gradient_into, hessian};
use chainrules_core::ndarray::{Array1, array};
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

#[test]
fn a_rule_from_the_toolkit_is_right_compiles_and_reuses_its_memory() -> Result<(), autodiff::Error>
{
    for len in [0, 1, 2, 5] {
        test_rule(NeighbourProducts, (&Array1::linspace(-1.0, 2.0, len),));
    }
    assert_eq!(neighbour_products(&[2.0, 3.0, 4.0]), array![6.0, 12.0]);

    let (x, mut slopes) = (vec![1.5; 10_000], vec![0.0; 10_000]);
    let mut on_tape = || _ = gradient_into(|x| neighbour_products(x).sum(), &x[..], &mut slopes);
    on_tape();
    assert!(allocation_counter::measure(on_tape).bytes_total < 2_000);

    let (mut compiled, mut slopes) = (Compiled::new(|x| Ok(neighbour_products(x).sum())), [0.0; 3]);
    compiled.try_gradient_into(&[1.0, 1.0, 1.0], &mut slopes)?;
    compiled.try_gradient_into(&[2.0, 3.0, 4.0], &mut slopes)?;
    assert!(
        slopes == [3.0, 6.0, 3.0] && compiled.is_compiled(),
        "{}",
        compiled.plan()
    );
    Ok(())
}
