//! ln Σ eˣ, spelled out.

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::timer::Timer;

fn log_sum_exp(x: Var<Array1<f64>>) -> Var<f64> {
    let greatest = x.max_element();
    greatest + broadcast_sum((x, greatest), |(x, greatest)| (x - greatest).exp()).ln()
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        x: Vec<f64>,
    }
    let x = Array1::from(Input::deserialize(input)?.x);
    ensure!(!x.is_empty(), "`x` is empty");
    match function {
        "primal" => Ok(json!(timer.time(|| pullback(log_sum_exp, &x).0))),
        "gradient" => Ok(json!(timer.time(|| gradient(log_sum_exp, &x)).to_vec())),
        _ => super::unknown(function),
    }
}
