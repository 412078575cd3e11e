//! Reductions and scans.

use chainrules_arrays::*;
use chainrules_core::num_complex::Complex;
use chainrules_core::rrule;
use chainrules_math::InstructionSet;
use chainrules_test::test_rule;
use ndarray::{Array, Array1, Array2, ArrayRef, ArrayView1, Axis, Dimension, array, s};

use crate::block;

#[track_caller]
fn assert_close<D: Dimension>(got: &ArrayRef<f64, D>, want: &ArrayRef<f64, D>) {
    let close = |(got, want): (&f64, &f64)| got == want || (got - want).abs() <= 1e-13 * want.abs();
    assert!(
        got.shape() == want.shape() && got.iter().zip(want).all(close),
        "{got} is not {want}"
    );
}

#[test]
fn sums() {
    let x = block();
    for set in InstructionSet::available() {
        set.run(|| {
            assert_eq!((sum(&x), sum(x.t()), mean(&x)), (3.0, 3.0, 0.125));
            test_rule(Sum, (&x,));
            test_rule(Sum, (&Array1::<f64>::zeros(0),));
            test_rule(Sum, (&1.5,));
        });
    }
    for axis in (0..3).map(Axis) {
        assert_eq!(sum_axis(&x, axis), x.sum_axis(axis));
        assert_eq!(mean_axis(&x, axis), x.mean_axis(axis).unwrap());
        test_rule(SumAxis(axis), (&x,));
        test_rule(SumAxis(axis), (&x.slice(s![.., ..0, ..]).to_owned(),));
    }
}

#[test]
fn reductions() {
    let cases: [(_, fn(ArrayView1<f64>) -> f64); _] = [
        (Reduction::Product, |x| x.product()),
        (Reduction::Max, |x| x.fold(f64::MIN, |a, &b| a.max(b))),
        (Reduction::Min, |x| x.fold(f64::MAX, |a, &b| a.min(b))),
        (Reduction::Variance { ddof: 1 }, |x| x.var(1.0)),
        (Reduction::StandardDeviation { ddof: 0 }, |x| x.std(0.0)),
        (Reduction::Norm, |x| x.dot(&x).sqrt()),
        (Reduction::LogSumExp, |x| x.exp().sum().ln()),
    ];
    let x = block();
    for (reduction, definition) in cases {
        let (whole, _) = rrule(Reduce(reduction, Whole), (&x,)).unwrap();
        assert_close(&array![whole], &array![definition(x.flatten().view())]);
        test_rule(Reduce(reduction, Whole), (&x,));
        for axis in (0..3).map(Axis) {
            assert_close(
                &rrule(Reduce(reduction, axis), (&x,)).unwrap().0,
                &x.map_axis(axis, definition),
            );
            test_rule(Reduce(reduction, axis), (&x,));
        }
        test_rule(Reduce(reduction, Axis(1)), (&Array2::<f64>::zeros((0, 3)),));
    }
    test_rule(
        Reduce(Reduction::Product, Axis(1)),
        (&array![[2.0, 0.0, 3.0], [0.0, 0.0, 3.0]],),
    );
}

#[test]
fn maps_of_lanes() {
    fn running(x: ArrayView1<f64>, total: fn(ArrayView1<f64>) -> f64) -> Array1<f64> {
        Array::from_shape_fn(x.len(), |i| total(x.slice(s![..=i])))
    }
    let cases: [(_, fn(ArrayView1<f64>) -> Array1<f64>); _] = [
        (LaneMap::Softmax, |x| x.exp() / x.exp().sum()),
        (LaneMap::LogSoftmax, |x| &x - x.exp().sum().ln()),
        (LaneMap::Cumsum, |x| running(x, |x| x.sum())),
        (LaneMap::Cumprod, |x| running(x, |x| x.product())),
    ];
    let x = block();
    for (map, definition) in cases {
        assert_close(
            &rrule(Along(map, Whole), (&x,)).unwrap().0.flatten(),
            &definition(x.flatten().view()),
        );
        test_rule(Along(map, Whole), (&x,));
        for axis in (0..3).map(Axis) {
            let (y, _) = rrule(Along(map, axis), (&x,)).unwrap();
            y.lanes(axis)
                .into_iter()
                .zip(x.lanes(axis))
                .for_each(|(y, x)| assert_close(&y, &definition(x)));
            test_rule(Along(map, axis), (&x,));
        }
        test_rule(Along(map, Axis(0)), (&Array2::<f64>::zeros((0, 3)),));
        test_rule(Along(map, Whole), (&array![2.0, 0.0, 2.0, 0.0, 1.0],));
    }
}

#[test]
fn an_empty_reduction_gives_its_identity() {
    let (none, infinity) = (&Array1::<f64>::zeros(0), f64::INFINITY);
    assert_eq!([sum(none), product(none), norm(none)], [0.0, 1.0, 0.0]);
    assert_eq!(
        [max_element(none), min_element(none), logsumexp(none)],
        [-infinity, infinity, -infinity]
    );
    assert!(
        [mean(none), var(none, 0), std(none, 0), var(&[1.0], 1)]
            .iter()
            .all(|x| x.is_nan())
    );
}

#[test]
fn a_nan_is_never_skipped() {
    for x in [
        [f64::NAN, 1.0, f64::INFINITY],
        [1.0, f64::NAN, 2.0],
        [f64::INFINITY, 2.0, f64::NAN],
    ] {
        let results = [
            max_element(&x),
            min_element(&x),
            norm(&x),
            logsumexp(&x),
            var(&x, 0),
            softmax(&x)[0],
            log_softmax(&x)[2],
        ];
        assert!(results.iter().all(|y| y.is_nan()), "{results:?} at {x:?}");
    }
}

#[test]
fn extreme_values_keep_their_digits() {
    let tiny = (-40.0_f64).exp();
    assert_close(
        &array![logsumexp(&[0.0, -40.0]), logsumexp(&[1e300, 1e300])],
        &array![tiny, 1e300],
    );
    assert_close(
        &log_softmax(&[0.0, -40.0, -800.0]),
        &array![-tiny, -40.0, -800.0],
    );
    assert_eq!(softmax(&[1e300, 1e300]), array![0.5, 0.5]);
    assert_eq!(
        softmax(&[f64::INFINITY, 1.0, f64::NEG_INFINITY]),
        array![1.0, 0.0, 0.0]
    );
    assert_eq!(
        (
            norm(&[f64::INFINITY, 1.0]),
            norm(&[3.0 * 5e-324, 4.0 * 5e-324])
        ),
        (f64::INFINITY, 5.0 * 5e-324)
    );
    assert_eq!(
        (var(&[1e15 + 1.0, 1e15 + 3.0], 0), std(&[0.1; 7], 1)),
        (1.0, 0.0)
    );
    assert_close(&array![std(&[1e200, -1e200], 0)], &array![1e200]);
    for map in [LaneMap::Softmax, LaneMap::LogSoftmax] {
        let (_, pullback) = rrule(Along(map, Whole), (&array![0.0, -40.0],)).unwrap();
        assert_close(&pullback.call(&array![1.0, 0.0]).0, &array![tiny, -tiny]);
    }
}

#[test]
fn complex_reductions() {
    let z = array![
        [Complex::new(1.0, 2.0), Complex::new(0.0, -2.0)],
        [Complex::new(3.0, 0.0), Complex::new(4.0, 4.0)]
    ];
    assert_eq!(
        (sum(&z), mean(&z), product(&z)),
        (z.sum(), z.sum() / 4.0, z.product())
    );
    assert_eq!(sum_axis(&z, Axis(0)), z.sum_axis(Axis(0)));
    assert_eq!(mean_axis(&z, Axis(1)), z.sum_axis(Axis(1)) / 2.0);
    assert_eq!(product_axis(&z, Axis(0)), z.product_axis(Axis(0)));
    assert_close(
        &array![norm(&z), var(&z, 0), std(&z, 0)],
        &array![50.0_f64.sqrt(), 7.5, 7.5_f64.sqrt()],
    );
    assert_close(&norm_axis(&z, Axis(1)), &array![3.0, 41.0_f64.sqrt()]);
}
