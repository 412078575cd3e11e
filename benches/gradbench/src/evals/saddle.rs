//! A saddle point, by one descent inside another.

use anyhow::Result;
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::descent::{Mode, argmin, in_modes};
use crate::timer::Timer;

fn payoff<T: Real>(x: [T; 2], y: [T; 2]) -> T {
    x[0] * x[0] + x[1] * x[1] - (y[0] * y[0] + y[1] * y[1])
}

fn best_reply<M: Mode, T: Real<Base = f64>>(x: [T; 2], start: [f64; 2]) -> [T; 2] {
    argmin::<M, T>(|y| -payoff(x.map(M::lift), y), start.map(T::from_constant))
}

fn saddle<Outer: Mode, Inner: Mode>(start: [f64; 2]) -> [[f64; 2]; 2] {
    let x = argmin::<Outer, f64>(|x| payoff(x, best_reply::<Inner, _>(x, start)), start);
    [x, best_reply::<Outer, f64>(x, start)]
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        start: [f64; 2],
    }
    let (Input { start }, saddle) = (Input::deserialize(input)?, in_modes!(function, saddle));
    Ok(json!(timer.time(|| saddle(start)).as_flattened()))
}
