//! A square and its derivative.

use anyhow::Result;
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::timer::Timer;

fn square<T: Real>(x: T) -> T {
    x * x
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    let x = f64::deserialize(input)?;
    match function {
        "square" => Ok(json!(timer.time(|| square(x)))),
        "double" => Ok(json!(timer.time(|| derivative(square, x)))),
        _ => super::unknown(function),
    }
}
