//! Each operation has the value and the gradient that it has on the flattened array.

use autodiff_tape::{Var, value_and_gradient};
use chainrules_arrays::{flatten, reshape, vcat};
use chainrules_broadcast::{
    broadcast, broadcast_dual, broadcast_sum, broadcast_tracked, unzip_broadcast,
};
use chainrules_core::num_complex::c64;
use chainrules_core::num_traits::Float;
use chainrules_core::{Argument, Differentiable, tangent};
use ndarray::{Array1, Array2, Axis, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use recursive_arrays::*;

use crate::Vectors;

/// Depends on each scalar of `y` in another way.
fn weighted(y: impl Argument<Scalar = Var<f64>>) -> Var<f64> {
    let y = flatten(y);
    (y * Array1::from_shape_fn(y.len(), |i| (1.0 + i as f64).sin())).sum()
}

#[track_caller]
fn assert_same<X: Differentiable<Scalar = f64>>(
    x: &X,
    nested: impl FnOnce(Var<X>) -> Var<f64>,
    flat: impl FnOnce(Var<Array1<f64>>) -> Var<f64>,
) {
    let (got, want) = (
        value_and_gradient(nested, x),
        value_and_gradient(flat, &tangent::flatten(x)[..]),
    );
    assert_eq!(tangent::shape(&got.1), tangent::shape(x));
    let (got, want) = (tangent::flatten(&got), tangent::flatten(&want));
    let close = |(got, want): (&f64, &f64)| (got - want).abs() <= 1e-11 * (1.0 + want.abs());
    assert!(got.iter().zip(&want).all(close), "{got:?} is not {want:?}");
}

/// The same body on the container and on its flat vector.
macro_rules! assert_elementwise {
    ($at:expr, |$x:ident| $($body:expr),*) => {$(
        assert_same($at, |$x| weighted($body), |$x| weighted($body));
    )*};
}

macro_rules! assert_all_elementwise {
    ($at:expr) => {
        assert_elementwise!(
            $at,
            |x| x * x - 2.0 / (x + 3.0),
            -x.tanh().exp(),
            x * true + false * x,
            x * x.mean(),
            broadcast((x, x.sum(), x), |(a, s, b)| a * b + (a * s * 0.01).sin()),
            broadcast_sum((x, x.mean()), |(x, mean)| (x - mean).powi(3)),
            broadcast_dual((x, 0.5), |(x, k)| if x > k { x.sqrt() } else { x * k }),
            broadcast_tracked((x,), |(element,)| element * element),
            unzip_broadcast((x, 2.0), |(x, k)| (x + k, x * x)).1,
            (x * c64(1.0, 2.0) + x).exp().conj(),
            (x + c64(0.0, 1.0)).abs(),
            (x * c64(1.0, 2.0)).sum(),
            x.sum(),
            x.var(0),
            x.norm(),
            x.max_element(),
            x.logsumexp(),
            x.product(),
            x.softmax(),
            x.cumsum()
        );
    };
}

/// Short members are copied into one slice, and long ones are not.
fn member() -> impl Strategy<Value = Array1<f64>> {
    prop_oneof![0..4_usize, 150..160_usize]
        .prop_flat_map(|len| prop::collection::vec(-1.0..1.0, len))
        .prop_map(Array1::from)
}

fn ragged() -> impl Strategy<Value = Vectors> {
    let some_elements =
        |members: &Vec<Array1<f64>>| members.iter().any(|member| !member.is_empty());
    prop::collection::vec(member(), 1..4)
        .prop_filter("a mean needs an element", some_elements)
        .prop_map(Vectors::from)
}

fn regular() -> impl Strategy<Value = Array2<f64>> {
    (2..5_usize, 1..4_usize).prop_flat_map(|dim| {
        prop::collection::vec(-1.0..1.0, dim.0 * dim.1)
            .prop_map(move |x| Array2::from_shape_vec(dim, x).unwrap())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn elementwise_operations_and_reductions(x in ragged()) {
        assert_all_elementwise!(&x);
    }

    #[test]
    fn the_same_on_a_nested_partition(x in ragged(), y in regular(), z in -1.0..1.0_f64) {
        let partition = ArrayPartition::new((x, ArrayPartition::new((y, z))));
        assert_all_elementwise!(&partition);
        let (last, dense) = (partition.len() - 1, Array1::linspace(1.0, 2.0, partition.len()));
        assert_elementwise!(&partition, |x| x.at(last) * x.at(0), x * &dense, &dense.mapv(|x| x > 1.5) * x);
        assert_same(&partition, |x| x.dot(x.with_flat(x.to_flat().exp()).unwrap()), |x| (x * x.exp()).sum());
        assert_same(&partition, |x| x.parts().1.parts().1, |x| x.at(last));
    }

    #[test]
    fn selections_of_ragged_members(x in ragged(), picks in prop::collection::vec(0..12_usize, 1..5)) {
        let picks = Vec::from_iter(picks.iter().map(|pick| pick % x.member_count()));
        let start = |k: usize| x[..k].iter().map(Array1::len).sum::<usize>();
        let member = |flat: Var<Array1<f64>>, k: usize| flat.slice(s![start(k)..start(k + 1)]);
        let chosen = |flat| weighted(vcat(Vec::from_iter(picks.iter().map(|&k| member(flat, k)))));
        assert_same(&x, |x| weighted(x.select_members(&picks)), chosen);
        assert_same(&x, |x| weighted(vector_of_array(Vec::from_iter(picks.iter().map(|&k| x.member(k))))), chosen);
        assert_same(&x, |x| weighted(x.members()[picks[0]]), |flat| weighted(member(flat, picks[0])));
    }

    #[test]
    fn operations_on_regular_members(dense in regular(), mask in prop::collection::vec(any::<bool>(), 4)) {
        let (x, dim, mask) = (from_dense(&dense), dense.dim(), &mask[..dense.nrows()]);
        let (row, last) = (Array1::linspace(1.0, 2.0, dim.1), dim.1 - 1);
        macro_rules! assert_dense {
            ($(|$x:ident| $nested:expr, |$a:ident| $flat:expr;)*) => {$(
                assert_same(&x, |$x| weighted($nested), |flat| { let $a = reshape(flat, dim); weighted($flat) });
            )*};
        }
        assert_dense! {
            |x| x.to_dense().unwrap().t(), |a| a.t();
            |x| from_dense(x.to_dense().unwrap().t()), |a| a.t();
            |x| x * &row + x.member(1), |a| a * &row + a.row(1);
            |x| x * vector_of_array(x.series(0).to_vec()), |a| a * a.slice(s![.., ..1]);
            |x| x.select_members(mask), |a| a.masked_axis(Axis(0), mask);
            |x| x.select_members(1..), |a| a.slice(s![1.., ..]);
            |x| x.series(last), |a| a.column(last);
            |x| x.element(1, last), |a| a.at((1, last));
            |x| x.pick(&[mask.into(), [last, 0, last].into()]), |a| a.masked_axis(Axis(0), mask).select(Axis(1), &[last, 0, last]);
            |x| x.mean_axis(Axis(0)), |a| a.mean_axis(Axis(0));
            |x| x.logsumexp_axis(Axis(1)), |a| a.logsumexp_axis(Axis(1));
            |x| x.softmax_axis(Axis(0)), |a| a.softmax_axis(Axis(0));
        }
    }

    #[test]
    fn interpolation(dense in regular(), share in 0.0..1.0_f64) {
        let (rows, columns) = dense.dim();
        let times = Array1::from_shape_fn(rows, |k| (k * k) as f64);
        let time = share * times[rows - 1];
        let k = time.sqrt() as usize;
        let point = (DiffEqArray::new(from_dense(&dense), times).unwrap(), time);
        let nested = |x: Var<(DiffEqArray<Array1<f64>>, f64)>| {
            let (solution, time) = x.split();
            weighted(solution.select_members(k..).interpolate(time).unwrap())
        };
        assert_same(&point, nested, |flat| {
            let (u, t) = (reshape(flat.slice(s![..rows * columns]), (rows, columns)), flat.slice(s![rows * columns..]));
            weighted(u.row(k) + (u.row(k + 1) - u.row(k)) * ((t.at(rows) - t.at(k)) / (t.at(k + 1) - t.at(k))))
        });
    }
}
