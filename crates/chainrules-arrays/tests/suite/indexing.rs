//! Reading, changing and rearranging elements.

use chainrules_arrays::*;
use chainrules_core::num_complex::Complex;
use chainrules_math::InstructionSet;
use chainrules_test::{Checker, FiniteDifferences, test_rule};
use ndarray::{Array1, Array2, Axis, Ix0, Ix1, Ix2, Ix3, NewAxis, array, s};
use rand::{SeedableRng, rngs::StdRng};

use crate::block;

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

#[test]
fn rearrangements() {
    for x in [block(), block().slice_move(s![.., ..0, ..])] {
        assert_eq!(flatten(x.t()), Array1::from_iter(x.t().iter().copied()));
        assert_eq!(
            reshape(&x, (x.len() / 2, 2)),
            x.to_shape((x.len() / 2, 2)).unwrap()
        );
        assert_eq!(transpose(&x), x.t());
        assert_eq!(permute(&x, [1, 2, 0]), x.view().permuted_axes([1, 2, 0]));
        assert_eq!(insert_axis(&x, Axis(3)), x.view().insert_axis(Axis(3)));
        assert_eq!(reverse(&x, Axis(1)), x.slice(s![.., ..;-1, ..]));
        assert_eq!(index_axis(&x, Axis(2), 1), x.slice(s![.., .., 1]));
        test_rule(Reshape(Ix2(x.len() / 2, 2)), (&x,));
        test_rule(Permute(Ix3(1, 2, 0)), (&x,));
        test_rule(Reverse(Axis(1)), (&x,));
        test_rule(IndexAxis(Axis(2), 1), (&x,));
    }
    let nested = (1.0, vec![array![2.0, 3.0], array![4.0]]);
    assert_eq!(unflatten(&nested, flatten(nested.clone())), nested);
    test_rule(Reshape(Ix1(4)), (&nested,));
    test_rule(Unflatten(&nested), (&array![4.0, 3.0, 2.0, 1.0],));
}

#[test]
fn repeats_and_masks() {
    let x = array![[1.0, 2.0], [3.0, 4.0]];
    assert_eq!(
        repeat(&x, Axis(1), 2),
        array![[1.0, 1.0, 2.0, 2.0], [3.0, 3.0, 4.0, 4.0]]
    );
    assert_eq!(
        tile(&x, Axis(1), 2),
        array![[1.0, 2.0, 1.0, 2.0], [3.0, 4.0, 3.0, 4.0]]
    );
    assert_eq!(
        (repeat(&x, Axis(0), 0).dim(), tile(&x, Axis(0), 0).dim()),
        ((0, 2), (0, 2))
    );
    assert_eq!(masked_axis(&x, Axis(0), &[false, true]), array![[3.0, 4.0]]);
    assert_eq!(
        masked(x.t(), &array![[false, true], [true, true]]),
        array![3.0, 2.0, 4.0]
    );
    assert_eq!(gather(&x, [(1, 0), (0, 1), (1, 0)]), array![3.0, 2.0, 3.0]);
    test_rule(Take(array![[5, 0], [5, 23]]), (&block(),));
    test_rule(Take(Array1::zeros(0)), (&block(),));
}

#[test]
fn sorting() {
    let x = array![[3.0, -1.0, 2.0], [0.0, 5.0, -4.0]];
    assert_eq!(
        sort(&x, Axis(0)),
        array![[0.0, -1.0, -4.0], [3.0, 5.0, 2.0]]
    );
    assert_eq!(
        sort(&x, Axis(1)),
        array![[-1.0, 2.0, 3.0], [-4.0, 0.0, 5.0]]
    );
    let sorted = sort(&[-f64::NAN, f64::INFINITY, 1.0], Axis(0));
    assert!(sorted[0] == 1.0 && sorted[1] == f64::INFINITY && sorted[2].is_nan());
}

#[test]
fn triangles_and_diagonals() {
    let x = array![[1.0, 2.0, 3.0], [4.0, 5.0, f64::NAN]];
    assert_eq!(tril(&x, 0), array![[1.0, 0.0, 0.0], [4.0, 5.0, 0.0]]);
    assert_eq!(triu(&x, 2), array![[0.0, 0.0, 3.0], [0.0, 0.0, 0.0]]);
    assert_eq!(
        (diag(&x), diag(x.t())),
        (array![1.0, 5.0], array![1.0, 5.0])
    );
    assert_eq!(from_diag(&[1.0, 2.0]), Array2::from_diag(&array![1.0, 2.0]));
    test_rule(Band(-1..=0), (&index_axis(&block(), Axis(0), 0),));
    test_rule(FromDiag, (&array![1.0, -2.0, 0.5],));
}

#[test]
fn updates() {
    let (x, v) = (array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], array![10.0, 20.0]);
    assert_eq!(
        assign(&x, s![.., ..;-2], &v),
        array![[20.0, 2.0, 10.0], [20.0, 5.0, 10.0]]
    );
    assert_eq!(
        put(&x, Axis(1), &[1, 1], &v),
        array![[1.0, 20.0, 3.0], [4.0, 20.0, 6.0]]
    );
    assert_eq!(
        scatter_add(&x, Axis(1), &[1, 1], &v),
        array![[1.0, 32.0, 3.0], [4.0, 35.0, 6.0]]
    );
    test_rule(Assign(s![1, ..;-2]), (&x, &v));
    test_rule(Assign(s![1, 1]), (&x, &ndarray::arr0(2.0)));
    for indices in [&[][..], &[1, 0, 1], &[1; 9]] {
        for axis in (0..3).map(Axis) {
            let values = select(&block(), axis, indices) * 0.5;
            test_rule(Put(axis, indices), (&block(), &values));
            test_rule(ScatterAdd(axis, indices), (&block(), &values));
        }
    }
}

#[test]
fn copies() {
    assert_eq!(fill(1.5, (2, 3)), Array2::from_elem((2, 3), 1.5));
    assert_eq!(fill((1.0, 2.0), 2), array![(1.0, 2.0), (1.0, 2.0)]);
    assert_eq!(replicate(&[1.0, 2.0], 2), vec![array![1.0, 2.0]; 2]);
    test_rule(Fill(Ix2(2, 3)), (&1.5,));
    test_rule(Fill(Ix1(0)), (&1.5,));
    test_rule(Fill(Ix0()), (&(1.5, 2.0),));
    test_rule(Fill(Ix1(3)), (&Complex::new(1.5, 2.0),));
    test_rule(Replicate(3), (&(1.5, array![1.0, 2.0]),));
    test_rule(Replicate(2), (&Array1::<f64>::zeros(0),));
}

#[test]
fn dropout_keeps_the_mean() {
    let rng = &mut StdRng::seed_from_u64(1);
    let y = dropout(Array1::<f64>::ones(10_000), 0.25, rng).unwrap();
    assert!(y.iter().all(|&y| y == 0.0 || y == 4.0 / 3.0) && (mean(&y) - 1.0).abs() < 0.02);
    test_rule(Dropout::new(0.4, rng).unwrap(), (&block(),));
    test_rule(
        Dropout::new(0.4, rng).unwrap(),
        (&block().mapv(|x| Complex::new(x, 1.0)),),
    );
}

#[test]
fn closures_through_a_config() {
    let x = array![[0.5, -1.0], [2.0, 0.25]];
    assert_eq!(map(&x, f64::sin), x.sin());
    assert_eq!(fold(x.t(), 0.0, |state, x| 10.0 * state + x), 690.25);
    let (mapped, folded) = (
        Map(FiniteDifferences, f64::sin),
        Fold(FiniteDifferences, |state: f64, x: f64| state.sin() * x),
    );
    let checker = Checker::new();
    checker
        .rrule(mapped, (&x,))
        .and(checker.frule(mapped, (&x,)))
        .unwrap();
    checker
        .rrule(folded, (&0.7, &x))
        .and(checker.frule(folded, (&0.7, &x)))
        .unwrap();
}
