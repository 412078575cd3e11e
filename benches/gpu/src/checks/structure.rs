//! Reductions, products, indexing, joins and whole models.

use autodiff::prelude::*;

use super::compare::agree;
use crate::{logistic_regression, network, uniform};

/// Of the whole and along each axis, at shapes that take every way of sharing out the terms.
pub fn reductions(device: &Device) {
    for shape in [(1, 1, 1), (3, 5, 7), (2, 1, 9001), (601, 2, 3), (2, 301, 5)] {
        let x = uniform(shape, 1) + 0.5;
        agree!(device, (x): x.sum(), x.mean(), x.max_element(), x.logsumexp());
        for axis in (0..3).map(Axis) {
            agree!(device, (x): x.sum_axis(axis), x.mean_axis(axis), x.max_axis(axis), x.logsumexp_axis(axis));
        }
    }
}

/// With no elements, ties and infinities.
pub fn reductions_at_the_edges(device: &Device) {
    const INF: f64 = f64::INFINITY;
    let awkward = array![
        [1.0, 1.0, 0.0],
        [-INF, -INF, -INF],
        [-INF, 1000.0, 999.0],
        [INF, 0.0, INF]
    ];
    for x in [uniform((0, 3), 1), uniform((3, 0), 1), awkward] {
        agree!(device, (x): x.sum(), x.max_element(), x.logsumexp(), x.sum_axis(Axis(1)), x.max_axis(Axis(1)),
            x.logsumexp_axis(Axis(1)));
    }
}

/// Every pair of ranks, at sizes that all differ, so that a swapped dimension shows.
pub fn products(device: &Device) {
    for (m, k, n) in [
        (5, 7, 3),
        (1, 300, 2),
        (33, 1, 1),
        (4, 0, 3),
        (0, 2, 3),
        (3, 2, 0),
        (4099, 5, 1),
    ] {
        let (a, b, u, v) = (
            uniform((m, k), 1),
            uniform((k, n), 2),
            uniform(k, 3),
            uniform(k, 4),
        );
        agree!(device, (a, b): a.matmul(b), b.t().matmul(a.t()));
        agree!(device, (a, v): a.matmul(v));
        agree!(device, (u, b): u.matmul(b));
        agree!(device, (u, v): u.matmul(v));
    }
}

/// Slices, selections with repeats, and scatter-add.
pub fn indexing(device: &Device) {
    let x = uniform((6, 41, 5), 1);
    agree!(device, (x):
        x.t(),
        x.slice(s![1..5, ..;3, -2..]),
        x.slice(s![..;-2, 7, NewAxis, 1..;-1]),
        x.slice(s![2..2, .., ..]),
        x.slice(s![1.., .., 0]) * x.slice(s![..-1, .., 0]),
    );
    for indices in [
        vec![],
        vec![4, 0, 4, 2],
        Vec::from_iter((0..301).map(|i| i % 2 * 3)),
    ] {
        let indices = &indices[..];
        for axis in (0..3).map(Axis) {
            let x = uniform((5, 6, 5), 2);
            let values = x.select(axis, indices).sin();
            agree!(device, (x) with indices: x.select(axis, indices));
            agree!(device, (x, values) with indices: x.scatter_add(axis, indices, values));
        }
    }
}

/// Concatenation, with a repeated block and an empty one.
pub fn joins(device: &Device) {
    for width in [0, 1, 67] {
        let (a, b, v) = (uniform((9, width), 1), uniform((9, 4), 2), uniform(9, 3));
        agree!(device, (a, b, v): hcat((a, v, b, a)));
        agree!(device, (a, b): vcat((a.t(), b.t())));
        agree!(device, (v): vcat(vec![v, v * v]), stack(Axis(1), (v, v.exp())));
    }
}

/// The benchmark's models.
pub fn models(device: &Device) {
    let (beta, x, y) = (uniform(32, 1), uniform((301, 32), 2), uniform(301, 3) + 1.0);
    agree!(device, (beta, x, y): logistic_regression!(beta, x, y.floor()));

    let (w1, b1, w2, b2) = (
        uniform((32, 9), 4),
        uniform(9, 5),
        uniform((9, 3), 6),
        uniform(3, 7),
    );
    let y = uniform((301, 3), 8);
    agree!(device, (w1, b1, w2, b2, x, y): network!(w1, b1, w2, b2, x, y));
}
