//! A chain of integrators, by the classical Runge–Kutta method.

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::at_most;
use crate::timer::Timer;

type State = Var<Array1<f64>>;

fn solution(x: State, steps: usize) -> State {
    let h = 2.0 / steps as f64;
    checkpointed_loop(
        Var::constant(Array1::zeros(x.len())),
        x,
        steps,
        move |y, x, _| {
            let slope = |y: State| x * cat(Axis(0), (&[1.0], y.slice(s![..-1])));
            let k1 = slope(y);
            let k2 = slope(y + h / 2.0 * k1);
            let k3 = slope(y + h / 2.0 * k2);
            let k4 = slope(y + h * k3);
            broadcast((y, k1, k2, k3, k4), |(y, k1, k2, k3, k4)| {
                y + (k1 + (k2 + k3) * 2.0 + k4) * (h / 6.0)
            })
        },
    )
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        x: Vec<f64>,
        s: usize,
    }
    let Input { x, s } = Input::deserialize(input)?;
    ensure!(
        s > 0 && !x.is_empty(),
        "`s` must be positive, and `x` not empty"
    );
    at_most("`s` times the length of `x`", &[s, x.len()], 1 << 27)?;
    match function {
        "primal" => Ok(json!(
            timer
                .time(|| pullback(|x| solution(x, s), &x[..]).0)
                .to_vec()
        )),
        "gradient" => Ok(json!(
            timer
                .time(|| gradient(|x| solution(x, s).at(x.len() - 1), &x[..]))
                .to_vec()
        )),
        _ => super::unknown(function),
    }
}
