//! A Gaussian mixture with a Wishart prior.

use std::f64::consts::{PI, SQRT_2, TAU};

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{Rows, matrix, rows, vector};
use crate::timer::Timer;

struct Data {
    /// A column per point.
    x: ArcArray2<f64>,
    m: f64,
    gamma: f64,
}

type Matrix = Var<Array2<f64>>;

fn log_posterior(
    Data { x, m, gamma }: &Data,
    (alpha, mu, q, l): (Var<Array1<f64>>, Matrix, Matrix, Matrix),
) -> Var<f64> {
    let ((d, n), k) = (x.dim(), alpha.len());
    // A row holds a factor's diagonal, what is below it column by column, and a zero for what is above.
    let entries = cat(Axis(1), (q.exp(), l, Array2::<f64>::zeros((k, 1))));
    let position = |(i, j): (usize, usize)| match i {
        _ if i == j => i,
        _ if i > j => d + j * (2 * d - j - 1) / 2 + i - j - 1,
        _ => d * (d + 1) / 2,
    };
    let positions = Vec::from_iter(autodiff::ndarray::indices((d, d)).into_iter().map(position));
    let squared_distance = |c| {
        let factor = entries.row(c).select(Axis(0), &positions).reshape((d, d));
        let (images, centre) = (
            factor.matmul(x),
            factor.matmul(mu.row(c)).insert_axis(Axis(1)),
        );
        (images - centre).powi(2).sum_axis(Axis(0))
    };
    let beta = (alpha + q.sum_axis(Axis(1))).insert_axis(Axis(1))
        - 0.5 * stack(Axis(0), Vec::from_iter((0..k).map(squared_distance)));

    let (nu, dimension) = (d as f64 + m + 1.0, d as f64);
    let ln_multigamma = dimension * (dimension - 1.0) / 4.0 * PI.ln()
        + (0..d)
            .map(|j| Real::ln_gamma((nu - j as f64) / 2.0))
            .sum::<f64>();
    beta.logsumexp_axis(Axis(0)).sum() - n as f64 * (alpha.logsumexp() + dimension / 2.0 * TAU.ln())
        + k as f64 * (nu * dimension * (gamma / SQRT_2).ln() - ln_multigamma)
        + *m * q.sum()
        - gamma * gamma / 2.0 * entries.powi(2).sum()
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        d: usize,
        k: usize,
        n: usize,
        x: Rows,
        m: f64,
        gamma: f64,
        alpha: Vec<f64>,
        mu: Rows,
        q: Rows,
        l: Rows,
    }
    let Input {
        d,
        k,
        n,
        x,
        m,
        gamma,
        alpha,
        mu,
        q,
        l,
    } = Input::deserialize(input)?;
    ensure!(d > 0 && k > 0, "`d` and `k` must be positive");
    let (alpha, mu, q) = (
        vector("alpha", alpha, k)?,
        matrix("mu", &mu, (k, d))?,
        matrix("q", &q, (k, d))?,
    );
    let l = matrix("l", &l, (k, d * (d - 1) / 2))?;
    let data = Data {
        x: matrix("x", &x, (n, d))?.reversed_axes().into(),
        m,
        gamma,
    };
    let (objective, point) = (
        |parameters| log_posterior(&data, parameters),
        (&alpha, &mu, &q, &l),
    );
    match function {
        "objective" => Ok(json!(timer.time(|| pullback(objective, point).0))),
        "jacobian" => {
            let (alpha, mu, q, l) = timer.time(|| gradient(objective, point));
            Ok(json!({ "alpha": alpha.to_vec(), "mu": rows(&mu), "q": rows(&q), "l": rows(&l) }))
        }
        _ => super::unknown(function),
    }
}
