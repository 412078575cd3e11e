//! Each rule against finite differences.

use chainrules_broadcast::complex::{ComplexBroadcast, Conj, Part};
use chainrules_broadcast::{Broadcast, Unbroadcast};
use chainrules_core::num_complex::c64;
use chainrules_core::{Matrix, Vector, functions};
use chainrules_test::test_rule;
use ndarray::{Array1, Array2, Ix1, Ix2, array};
use recursive_arrays::rules::*;
use recursive_arrays::*;

use crate::{Vectors, vectors};

#[test]
fn lists() {
    let (ragged, regular) = (
        vectors![[1, 2], [], [3, 4, 5]],
        vectors![[1, 2], [3, 4], [5, 6]],
    );
    let nested = VectorOfArray::from(vec![regular.clone(), -&regular]);
    test_rule(FromMembers, (&Vec::from(ragged.clone()),));
    test_rule(ToMembers, (&ragged,));
    test_rule(ToDense, (&nested,));
    test_rule(ToDense, (&Vectors::new(),));
    test_rule(FromDense, (&array![[c64(1.0, 2.0)], [c64(3.0, 4.0)]],));
    test_rule(SelectMembers(vec![2, 0, 2, 1]), (&ragged,));
    test_rule(
        TakeElements::<Matrix>::new(Ix2(2, 2), vec![(2, 1), (0, 0), (2, 1), (2, 2)]),
        (&ragged,),
    );
    test_rule(
        TakeElements::<Vector>::new(Ix1(3), vec![(1, 5), (1, 2), (0, 0)]),
        (&nested,),
    );
    test_rule(
        TakeElements::<Vector>::new(Ix1(2), vec![(0, 1), (0, 1)]),
        (&(&ragged * c64(1.0, 2.0)),),
    );
}

#[test]
fn solutions() {
    let (states, times, parameters) = (
        vec![array![1.0, 2.0], array![3.0, 4.0]],
        array![0.0, 1.0],
        array![5.0],
    );
    test_rule(FromTimes, (&states, &times));
    test_rule(FromTimes, (&states, &times, &parameters));
    let solution = diff_eq_array_with_parameters(&states, &times, &parameters).unwrap();
    test_rule(ToStates, (&solution,));
    test_rule(ToDense, (&solution,));
    test_rule(Named(vec!["x".into(), "v".into()]), (&solution,));
    test_rule(SelectMembers(vec![1, 1, 0]), (&solution,));
}

#[test]
fn partitions() {
    let x = ArrayPartition::new((array![[1.0, 2.0], [3.0, 4.0]], 5.0, vectors![[6], [7, 8]]));
    test_rule(FromParts, (&x.parts,));
    test_rule(ToParts, (&x,));
    test_rule(ToFlat, (&x,));
    test_rule(FromFlat::like(&x), (&x.to_flat(),));
}

#[test]
fn broadcasts() {
    let matrices =
        |lens: [usize; 2]| {
            VectorOfArray::from_iter(lens.map(|len| {
                Array2::from_shape_fn((2, len), |(i, j)| ((i + 2 * j + len) as f64).sin())
            }))
        };
    // Long enough to go member by member, in odd layouts too; then short; then stretched.
    for (a, b) in [([40, 26], [40, 26]), ([2, 0], [2, 0]), ([64, 1], [1, 3])] {
        let arguments = (&matrices(a), &matrices(b), &0.7);
        test_rule(Broadcast::new(arguments, |(a, b, c)| a * b + c), arguments);
        test_rule(
            Broadcast::new(arguments, |(a, b, c)| (a * c).exp() * b).summed(),
            arguments,
        );
    }
    let arguments = (&vectors![[1, 2], [3, 4]], &Array1::from(vec![0.5, -1.0]));
    test_rule(Broadcast::new(arguments, |(a, b)| a / b), arguments);
    test_rule(
        Unbroadcast::like::<_, VectorOfArray<Vector>>(&vectors![[0], [0, 0]]),
        (arguments.0,),
    );

    let z = vectors![[1], [2, -1]] * c64(0.3, 0.4);
    test_rule(
        ComplexBroadcast(functions::Div),
        (&vectors![[1, 2], [3]], &z),
    );
    test_rule(Part::Im, (&z,));
    test_rule(Conj, (&z,));
}
