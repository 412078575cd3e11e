//! Several results at once.

use chainrules_broadcast::*;
use chainrules_core::rrule;
use chainrules_math::InstructionSet;
use chainrules_test::test_rule;
use ndarray::{Array1, Array2, array};

#[test]
fn collections_of_tuples() {
    let pairs = array![[(1.0, 2.0), (3.0, 4.0)], [(5.0, 6.0), (7.0, 8.0)]];
    assert_eq!(
        unzip(pairs.clone().reversed_axes()),
        (
            array![[1.0, 5.0], [3.0, 7.0]],
            array![[2.0, 6.0], [4.0, 8.0]]
        )
    );
    assert_eq!(
        unzip(vec![(1, 'a', 0.5), (2, 'b', 1.5)]),
        (vec![1, 2], vec!['a', 'b'], vec![0.5, 1.5])
    );
    test_rule(Unzip, (&pairs,));
    test_rule(Unzip, (&vec![(1.0, array![2.0, 3.0]), (4.0, array![5.0])],));
    test_rule(Unzip, (&((1.0, 2.0), (3.0, 4.0), (5.0, 6.0)),));
}

#[test]
fn an_empty_collection_keeps_its_arity() {
    let none = Array2::from_elem((0, 3), (0.0, 0.0));
    assert_eq!(
        unzip(none.clone()),
        (Array2::zeros((0, 3)), Array2::zeros((0, 3)))
    );
    assert_eq!(unzip(Vec::<(f64, u8)>::new()), (vec![], vec![]));
    test_rule(Unzip, (&none,));
}

#[test]
fn members_need_not_be_plain_data() {
    let words = array![("a".to_owned(),), ("b".to_owned(),)];
    assert_eq!(unzip(words), (array!["a".to_owned(), "b".to_owned()],));
}

#[test]
fn fused_results_cross_tiles() {
    for set in InstructionSet::available() {
        for len in [0, 1, 255, 256, 700, 3] {
            let x = Array1::linspace(-1.0, 2.0, len);
            let got = set.run(|| unzip_broadcast((&x, 0.5), |(x, y)| (x + y, x * y, -x)));
            assert_eq!(got, (&x + 0.5, &x * 0.5, -&x));
            assert_eq!(unzip_map((&x, 0.5), |(x, y)| (x + y, x * y, -x)), got);
        }
    }
    let x = Array1::linspace(-1.0, 2.5, 700);
    let (_, pullback) = rrule(UnzipBroadcast::new((&x,), |(x,)| (x * x, x.abs())), (&x,)).unwrap();
    assert_eq!(
        pullback.call(&(x.clone(), Array1::ones(700))).0,
        2.0 * &x * &x + x.signum()
    );
}

#[test]
fn the_fused_rule() {
    let arguments = (&array![[0.3], [2.0]], &array![1.0, -0.7, 3.0], &1.5);
    test_rule(
        UnzipBroadcast::new(arguments, |(a, b, c)| (a * b, (b - c).exp(), c / a)),
        arguments,
    );
    let arguments = (&(1.0, 2.0), &(0.5, -1.0));
    assert_eq!(
        unzip_broadcast((*arguments.0, *arguments.1), |(a, b)| (a + b, a * b)),
        ((1.5, 1.0), (0.5, -2.0))
    );
    assert_eq!(
        unzip_map((*arguments.0, *arguments.1), |(a, b)| (a + b, a * b)),
        ((1.5, 1.0), (0.5, -2.0))
    );
    test_rule(
        UnzipBroadcast::new(arguments, |(a, b)| (a + b, a * b)),
        arguments,
    );
}

#[test]
fn zero_cotangents_give_each_argument_its_own_zeros() {
    let arguments = (&array![0.0, 2.0], &array![[3.0], [4.0]]);
    let ((y, _), pullback) = rrule(
        UnzipBroadcast::new(arguments, |(a, b)| (a + b, a.ln() * b)),
        arguments,
    )
    .unwrap();
    let zero = y * 0.0;
    assert_eq!(
        pullback.call(&(zero.clone(), zero.clone())),
        (array![0.0, 0.0], array![[0.0], [0.0]])
    );
    assert_eq!(
        pullback.call(&(&zero + 1.0, zero)),
        (array![2.0, 2.0], array![[2.0], [2.0]])
    );
}
