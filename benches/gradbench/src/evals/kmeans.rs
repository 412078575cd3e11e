//! A Newton step for k-means.

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{Rows, matrix, rows};
use crate::timer::Timer;

/// Which centroid is nearest has no derivative, so plain values decide it.
fn nearest(points: &Array2<f64>, centroids: &Array2<f64>) -> Vec<usize> {
    const BLOCK: usize = 256;
    let half_norms = centroids.powi(2).sum_axis(Axis(1)) / 2.0;
    let least = |products: ArrayView1<f64>| {
        let excesses = half_norms
            .iter()
            .zip(products)
            .map(|(half_norm, product)| half_norm - product);
        excesses
            .enumerate()
            .fold((0, f64::INFINITY), |best, next| {
                if next.1 < best.1 { next } else { best }
            })
            .0
    };
    let mut nearest = Vec::with_capacity(points.nrows());
    for block in points.axis_chunks_iter(Axis(0), BLOCK) {
        nearest.extend(block.matmul(centroids.t()).outer_iter().map(least));
    }
    nearest
}

fn cost<T: Real<Base = f64>>(points: &Array2<f64>, centroids: Var<Array2<T>>) -> Var<T> {
    let assigned = centroids.select(
        Axis(0),
        &nearest(points, &centroids.value().mapv(T::detach)),
    );
    broadcast_sum((assigned, points), |(centroid, point)| {
        (point - centroid).powi(2)
    })
}

/// The Hessian is diagonal, so its product with ones is that diagonal.
fn direction(points: &Array2<f64>, centroids: &Array2<f64>) -> Array2<f64> {
    let slopes = gradient(
        |centroids| cost(points, centroids),
        &centroids.mapv(|c| Dual::new(c, [1.0])),
    );
    slopes.mapv(|slope| slope.value() / slope.tangents()[0])
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        points: Rows,
        centroids: Rows,
    }
    let Input { points, centroids } = Input::deserialize(input)?;
    ensure!(!centroids.is_empty(), "`centroids` is empty");
    let d = centroids[0].len();
    let (points, centroids) = (
        matrix("points", &points, (points.len(), d))?,
        matrix("centroids", &centroids, (centroids.len(), d))?,
    );
    match function {
        "cost" => Ok(json!(timer.time(|| {
            pullback(|centroids| cost(&points, centroids), &centroids).0
        }))),
        "dir" => Ok(json!(rows(&timer.time(|| direction(&points, &centroids))))),
        _ => super::unknown(function),
    }
}
