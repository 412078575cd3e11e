//! Stretching, selection and ordinary closures.

use chainrules_broadcast::*;
use chainrules_core::num_traits::Float;
use chainrules_core::{Dual, Matrix, Point, Vector, functions};
use chainrules_test::{test_frule, test_rrule, test_rule};
use ndarray::{Array, Array2, Axis, Ix2, Ix3, array};

#[test]
fn stretching_and_its_adjoint() {
    let (column, wide) = (
        array![[1.0], [2.0]],
        Array::from_shape_fn((3, 2, 4), |(i, j, k)| (i * j + k) as f64),
    );
    assert_eq!(
        broadcast_to(&column, (3, 2, 4)),
        column.broadcast((3, 2, 4)).unwrap()
    );
    assert_eq!(
        unbroadcast(&column, &wide),
        wide.sum_axis(Axis(2))
            .sum_axis(Axis(0))
            .insert_axis(Axis(1))
    );
    test_rule(BroadcastTo(Ix3(3, 2, 4)), (&column,));
    test_rule(BroadcastTo(Ix2(2, 0)), (&column,));
    test_rule(BroadcastTo(Ix2(2, 2)), (&0.5,));
    test_rule(
        Unbroadcast::like::<_, chainrules_core::Dense<Ix3>>(&column),
        (&wide,),
    );
    test_rule(Unbroadcast::like::<_, Matrix>(&0.0), (&column,));
    test_rule(
        Unbroadcast::like::<_, Vector>(&[0.0; 2]),
        (&array![1.0, 2.0],),
    );
    test_rule(Unbroadcast::like::<_, Point>(&0.0), (&2.0,));
}

#[test]
fn unbroadcast_goes_by_shape() {
    assert_eq!(
        unbroadcast(Array2::<f64>::zeros((0, 1)), Array2::<f64>::zeros((0, 3))).dim(),
        (0, 1)
    );
    assert_eq!(
        unbroadcast(&[5.0], Array2::<f64>::zeros((2, 0))),
        array![0.0]
    );
}

#[test]
#[should_panic(expected = "unbroadcast: the shapes [2, 1] and [1, 2] do not match")]
fn equal_lengths_are_not_enough() {
    unbroadcast(array![[0.0], [0.0]], array![[1.0, 2.0]]);
}

#[test]
fn a_closure_on_dual_numbers() {
    fn piecewise<T: Float>(a: T, b: T) -> T {
        if a > b { (a * b).sin() } else { a.exp() / b }
    }
    let (a, b, shift) = (array![[0.3], [2.0]], array![1.0, -0.7, 3.0], 0.25);
    let want = Array2::from_shape_fn((2, 3), |(i, j)| piecewise(a[(i, 0)], b[j]) * 2.0 + shift);
    assert_eq!(
        broadcast_dual((&a, &b, 2.0), |(a, b, c)| piecewise(a, b) * c + shift),
        want
    );
    assert_eq!(
        broadcast_tracked((&a, &b, 2.0), |(a, b, c)| piecewise(a, b) * c + shift),
        want
    );

    let rule =
        Broadcast::on_duals(|(a, b, c): Repeated<Dual<f64, 3>, 3>| piecewise(a, b) * c + shift);
    test_rrule(rule, (&a, &b, &2.0));
    test_frule(rule, (&a, &b, &2.0));
}

#[test]
#[should_panic(expected = "the closure captures a derivative")]
fn a_captured_dual_number_is_refused() {
    let c = Dual::new(2.0, [1.0]);
    broadcast_dual((&[Dual::new(3.0, [1.0])],), |(x,)| c * x);
}

#[test]
fn tuples_and_lists_are_vectors() {
    assert_eq!(
        broadcast(((1.0, 2.0, 3.0), 2.0), |(a, b)| a * b),
        (2.0, 4.0, 6.0)
    );
    assert_eq!(
        elementwise(functions::Add, ((1.0, 2.0), array![[10.0], [20.0]])),
        array![[11.0, 12.0], [21.0, 22.0]]
    );
    let arguments = (&(0.5, 2.0), &array![[1.5], [-1.0]], &vec![0.3, 0.7]);
    test_rule(
        Broadcast::new(arguments, |(a, b, c)| a * b * c.exp()),
        arguments,
    );
}
