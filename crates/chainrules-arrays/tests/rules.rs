//! Indexing and sums: values against ndarray, and derivatives against finite differences.

use chainrules_arrays::*;
use chainrules_math::InstructionSet;
use chainrules_test::test_rule;
use ndarray::{Array, Array1, Array3, Axis, NewAxis, s};

fn block() -> Array3<f64> {
    Array::from_shape_fn((2, 4, 3), |(i, j, k)| (12 * i + 3 * j + k) as f64 - 7.5)
}

#[test]
fn sums() {
    for set in InstructionSet::available() {
        set.run(|| {
            assert_eq!((sum(&block()), sum(block().t())), (96.0, 96.0));
            test_rule(Sum, (&block(),));
            test_rule(Sum, (&Array1::<f64>::zeros(0),));
            test_rule(Sum, (&1.5,));
        });
    }
}

#[test]
fn slices() {
    macro_rules! test_slices {
        ($x:ident: $($info:expr),*) => {$(
            assert_eq!(slice(&$x, $info), $x.slice($info));
            test_rule(Slice($info), (&$x,));
        )*};
    }
    let (x, v) = (block(), Array1::linspace(1.0, 2.0, 6));
    test_slices!(x: s![.., 1..3, ..], s![1, ..;-2, 1..], s![-1, 2, 0], s![.., NewAxis, 2..2, -2..;2]);
    test_slices!(v: s![..], s![1..4], s![2..2], s![6..], s![-2..], s![..-1], s![1..;2], s![1..5;-1], s![3]);
    let (start, end) = (4, 2);
    test_slices!(v: s![start..end]);
}

#[test]
fn selections_with_repeats_and_runs() {
    let runs = |lengths: &[usize]| {
        Vec::from_iter(
            lengths
                .iter()
                .enumerate()
                .flat_map(|(i, &len)| std::iter::repeat_n(i % 2, len)),
        )
    };
    let (x, v) = (block(), Array1::linspace(1.0, 2.0, 3));
    for indices in [
        vec![],
        vec![1],
        vec![0, 1, 0],
        runs(&[8]),
        runs(&[37, 1, 2, 16]),
        runs(&[1, 1, 1, 1, 12]),
        runs(&[3, 9, 70]),
    ] {
        for set in InstructionSet::available() {
            set.run(|| {
                assert_eq!(select(&v, Axis(0), &indices), v.select(Axis(0), &indices));
                test_rule(Select(Axis(0), &indices), (&v,));
            });
        }
        for axis in (0..3).map(Axis) {
            assert_eq!(select(&x, axis, &indices), x.select(axis, &indices));
            test_rule(Select(axis, &indices), (&x,));
        }
    }
}

#[test]
#[should_panic(expected = "select: the index 3 is out of bounds for axis 0 of the shape [3]")]
fn a_run_is_checked_too() {
    select(&[1.0, 2.0, 3.0], Axis(0), &[3; 40]);
}
