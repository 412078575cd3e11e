//! A polynomial fitted to the sign function by least squares.

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::at_most;
use crate::timer::Timer;

fn loss(x: Var<Array1<f64>>, n: usize) -> Var<f64> {
    let t = Array1::from_shape_fn(n, |i| -1.0 + 2.0 * i as f64 / (n - 1) as f64);
    let mut powers = ArcArray2::ones((x.len(), n));
    powers.assign(&t);
    powers.row_mut(0).fill(1.0);
    powers.accumulate_axis_inplace(Axis(0), |lower, power| *power *= lower);
    let sign = t.mapv(|t| if t == 0.0 { 0.0 } else { t.signum() });
    (x.matmul(powers) - sign).powi(2).sum() / 2.0
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        x: Vec<f64>,
        n: usize,
    }
    let Input { x, n } = Input::deserialize(input)?;
    ensure!(
        n >= 2 && !x.is_empty(),
        "`n` must be at least 2, and `x` not empty"
    );
    at_most("`n` times the length of `x`", &[n, x.len()], 1 << 27)?;
    match function {
        "primal" => Ok(json!(timer.time(|| pullback(|x| loss(x, n), &x[..]).0))),
        "gradient" => Ok(json!(
            timer.time(|| gradient(|x| loss(x, n), &x[..])).to_vec()
        )),
        _ => super::unknown(function),
    }
}
