//! Random programs that mix scalars and arrays: the tape must agree with dual numbers, which share
//! none of its bookkeeping.

use crate::prelude::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

const LEN: usize = 5;

/// An operation, and which of the earlier scalars or arrays it reads.
type Step = (u8, [usize; 2]);

fn pick<V: Clone>(values: &[V], index: usize) -> V {
    values[index % values.len()].clone()
}

fn on_the_tape<T: Real<Base = f64>>(program: &[Step], x: Var<Array1<T>>) -> Var<T> {
    let (mut scalars, mut arrays) = (vec![x.at(0), Var::from_constant(0.5)], vec![x]);
    for &(operation, [i, j]) in program {
        let (s, t, u, v) = (
            pick(&scalars, i),
            pick(&scalars, j),
            pick(&arrays, i),
            pick(&arrays, j),
        );
        match operation {
            0 => scalars.push((s * t).sin()),
            1 => scalars.push(s - t * 0.5),
            2 => scalars.push(u.at(j % LEN)),
            3 => scalars.push(u.sum().tanh()),
            4 => scalars.push(chainrules_arrays::dot(u, v).atan()),
            5 => arrays.push((u * v).tanh()),
            6 => arrays.push(s * u - v),
            7 => arrays.push(u.slice(s![..;-1]) + t),
            8 => arrays.push(u.select(Axis(0), &[j % LEN, 1, 1, 0, i % LEN])),
            _ => arrays.push((0..LEN).map(|k| pick(&scalars, i + k)).collect()),
        }
    }
    scalars[scalars.len() - 1] * arrays[arrays.len() - 1].sum() + scalars[scalars.len() / 2]
}

fn on_scalars<T: Real<Base = f64>>(program: &[Step], x: Array1<T>) -> T {
    let (mut scalars, mut arrays) = (vec![x[0], T::from_constant(0.5)], vec![x]);
    for &(operation, [i, j]) in program {
        let (s, t, u, v) = (
            pick(&scalars, i),
            pick(&scalars, j),
            pick(&arrays, i),
            pick(&arrays, j),
        );
        match operation {
            0 => scalars.push((s * t).sin()),
            1 => scalars.push(s - t * 0.5),
            2 => scalars.push(u[j % LEN]),
            3 => scalars.push(u.sum().tanh()),
            4 => scalars.push((u * v).sum().atan()),
            5 => arrays.push((u * v).mapv(T::tanh)),
            6 => arrays.push(u.mapv(|u| s * u) - v),
            7 => arrays.push(u.slice(s![..;-1]).mapv(|u| u + t)),
            8 => arrays.push(u.select(Axis(0), &[j % LEN, 1, 1, 0, i % LEN])),
            _ => arrays.push((0..LEN).map(|k| pick(&scalars, i + k)).collect()),
        }
    }
    scalars[scalars.len() - 1] * arrays[arrays.len() - 1].sum() + scalars[scalars.len() / 2]
}

#[test]
fn the_tape_agrees_with_dual_numbers_to_second_order() {
    let mut rng = StdRng::seed_from_u64(0);
    for _ in 0..300 {
        let step = |_| {
            (
                rng.random_range(0..10),
                [rng.random_range(0..60), rng.random_range(0..60)],
            )
        };
        let program = Vec::<Step>::from_iter((0..24).map(step));
        let x = Array1::from_shape_fn(LEN, |_| rng.random_range(-1.0..1.0));

        let unit = |i: usize| -> [f64; LEN] { std::array::from_fn(|k| f64::from(k == i)) };
        let seeded = |i: usize| Dual::new(Dual::new(x[i], unit(i)), unit(i).map(Dual::constant));
        let want = on_scalars(&program, Array1::from_shape_fn(LEN, seeded));

        let (y, dx) = value_and_gradient(|x| on_the_tape(&program, x), &x);
        let h = hessian(|x| on_the_tape(&program, x), &x);
        let got = [y].into_iter().chain(dx).chain(h);
        let second = want.tangents().into_iter().flat_map(Dual::tangents);
        for (got, want) in got.zip(
            [want.value().value()]
                .into_iter()
                .chain(want.value().tangents())
                .chain(second),
        ) {
            assert!(
                (got - want).abs() <= 1e-11 * want.abs().max(1.0),
                "{got} is not {want} in {program:?}"
            );
        }
    }
}
