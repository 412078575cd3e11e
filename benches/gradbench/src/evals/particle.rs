//! Steering a charged particle to the origin, through the gradient of its potential.

use std::array::from_fn;

use anyhow::Result;
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::descent::{Mode, argmin, in_modes};
use crate::timer::Timer;

fn potential<T: Real<Base = f64>>(w: T, [x, y]: [T; 2]) -> T {
    (x - 10.0).hypot(y - 10.0 + w).recip() + (x - 10.0).hypot(y).recip()
}

fn squared_miss<Inner: Mode, T: Real<Base = f64>>(w: T) -> T {
    const STEP: f64 = 0.1;
    const MOST_STEPS: usize = 100_000;
    let (mut x, mut v) = (
        [0.0, 8.0].map(T::from_constant),
        [0.75, 0.0].map(T::from_constant),
    );
    for _ in 0..MOST_STEPS {
        let next: [T; 2] = from_fn(|i| x[i] + v[i] * STEP);
        if next[1] <= T::zero() {
            return (x[0] - v[0] * x[1] / v[1]).powi(2);
        }
        let (_, slope) = Inner::value_and_gradient(&|x| potential(Inner::lift(w), x), x);
        (x, v) = (next, from_fn(|i| v[i] - slope[i] * STEP));
    }
    panic!("the particle does not land in {MOST_STEPS} steps at w = {w}")
}

fn steer<Outer: Mode, Inner: Mode>(w: f64) -> f64 {
    argmin::<Outer, f64>(|[w, _]| squared_miss::<Inner, _>(w), [w, 0.0])[0]
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        w: f64,
    }
    let (Input { w }, steer) = (Input::deserialize(input)?, in_modes!(function, steer));
    Ok(json!(timer.time(|| steer(w))))
}
