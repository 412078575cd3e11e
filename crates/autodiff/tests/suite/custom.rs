//! Hooks, gradients given in place, and implicit solutions.

use std::cell::Cell;
use std::rc::Rc;

use autodiff::chainrules::{CustomGradient, Hook};
use autodiff::prelude::*;
use chainrules_test::{test_frule, test_rrule};

use crate::{assert_close, assert_panics};

#[test]
fn the_rules_pass_their_checks() {
    let x = array![0.5, -1.5];
    let (unchanged, square) = (
        Hook(|dx: Array1<f64>| dx),
        CustomGradient(|x: Array1<f64>| (x.dot(&x), move |dy: &f64| &x * (2.0 * dy))),
    );
    test_rrule(unchanged, (&x,));
    test_frule(unchanged, (&x,));
    test_rrule(square, (&x,));
    test_frule(square, (&x,));
}

#[test]
fn a_hook_sees_the_whole_cotangent_once_and_changes_only_its_own_path() {
    let seen = Rc::new(Cell::new(0.0));
    let log = seen.clone();
    let f = |x| {
        let y = hook(x, move |dy: f64| {
            log.set(log.get() + dy * dy);
            -dy
        });
        2.0 * y + 3.0 * y + x
    };
    assert_eq!((gradient(f, &1.0), seen.get()), (-4.0, 25.0));
    assert_panics(&["[2]", "[1]"], || {
        gradient(|x| hook(x, |_| array![1.0]).sum(), &array![1.0, 2.0])
    });
}

#[test]
fn a_custom_gradient_takes_several_arguments_and_is_differentiated_again() {
    fn product<T: Real>(a: Var<T>, b: Var<T>) -> Var<T> {
        custom_gradient(bundle((a, b)), |(a, b): (T, T)| {
            (a * b, move |&dy: &T| (dy * b, dy * a))
        })
    }
    assert_eq!(gradient(|(a, b)| product(a, b), (&2.0, &3.0)), (3.0, 2.0));
    assert_eq!(hessian(|x| product(x, x.powi(2)), &2.0), array![[12.0]]);
}

#[test]
fn a_root_has_the_derivatives_of_its_closed_form_to_third_order() {
    fn cube_root<T: Real<Base = f64>>(p: T) -> T {
        implicit_root(&p.detach().cbrt(), p, |x: T, p: T| x * x * x - p).unwrap()
    }
    fn second<T: Real<Base = f64>>(p: T) -> T {
        derivative(|p| gradient(cube_root, &p), p)
    }
    assert_eq!(cube_root(8.0), 2.0);
    assert_close(
        &(gradient(cube_root, &8.0), derivative(cube_root, 8.0)),
        &(1.0 / 12.0, 1.0 / 12.0),
    );
    assert_close(&second(8.0), &(-2.0 / 9.0 / 32.0));
    assert_close(
        &(gradient(second, &8.0), derivative(second, 8.0)),
        &(10.0 / 27.0 / 256.0, 10.0 / 27.0 / 256.0),
    );
}

#[test]
fn a_fixed_point_has_the_gradient_of_its_converged_iteration() {
    type Parameters = Var<(Array2<f64>, Array1<f64>)>;
    let map = |x: Var<Array1<f64>>, p: Parameters| (p.split().0.matmul(x) + p.split().1).tanh();
    let iterated = |p| (0..80).fold(Var::constant(array![0.0, 0.0]), |x, _| map(x, p));
    let implicit = |p: Parameters| {
        implicit_fixed_point(&iterated(Var::constant(p.value())).value(), p, map).unwrap()
    };
    let p = (array![[0.3, -0.4], [0.1, 0.2]], array![0.5, -0.7]);
    assert_close(
        &jacobian_reverse(implicit, &p),
        &jacobian_reverse(iterated, &p),
    );
}

#[test]
fn what_is_no_regular_root_is_an_error() {
    let message = |f: fn(Var<f64>) -> Result<Var<f64>, Error>, p: f64| {
        try_gradient(f, &p).unwrap_err().to_string()
    };
    assert!(message(|p| implicit_root(&2.1, p, |x, p| x * x - p), 4.0).contains("Newton step"));
    assert!(
        message(|p| implicit_root(&0.0, p, |x, p| x * x - p), 0.0)
            .contains("implicit_root: the matrix is singular")
    );
    assert!(message(|p| implicit_root(&2.0, p, |x, p| [x, p]), 4.0).contains("shapes"));
    assert!(message(|p| implicit_root(&2.0, p, |x, _| x * x - p), 4.0).contains("captures"));
}

#[test]
fn a_solution_is_judged_by_its_own_size() {
    use autodiff::linalg::implicit_root_within;
    let root =
        |solution: f64, p: f64| try_gradient(|p| implicit_root(&solution, p, |x, p| x * x - p), &p);
    assert!(root(1e-6, 1e-16).is_err() && root(1e-14, 1e-40).is_err() && root(2.001, 4.0).is_err());
    assert_eq!(
        (root(1e-8, 1e-16).unwrap(), root(2.0001, 4.0).unwrap()),
        (5e7, 1.0 / 4.0002)
    );

    let within = |tolerance| {
        try_gradient(
            |p| implicit_root_within(tolerance, &2.001, p, |x, p| x * x - p),
            &4.0,
        )
    };
    assert!(within(1e-3).is_ok() && within(1e-8).is_err());
    assert!(
        within(f64::NAN)
            .unwrap_err()
            .to_string()
            .contains("tolerance")
    );

    // A root of 0 has no size of its own.
    for solution in [0.0_f64, 1e-17, 1e-10] {
        let slope = try_gradient(
            |p| implicit_root(&solution, p, |x, p| x.exp() - p),
            &1.0_f64,
        );
        assert!((slope.unwrap() - 1.0).abs() < 1e-9);
    }
    let pair = |second: f64| {
        try_gradient(
            |p| Ok(implicit_root(&array![1.0, second], p, |x, p| x * x - p)?.sum()),
            &array![1.0, 1e-16],
        )
    };
    assert!(pair(1e-8).is_ok() && pair(1e-6).is_err());
}
