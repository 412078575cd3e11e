//! A determinant by cofactor expansion.

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{at_most, vector};
use crate::timer::Timer;

/// The minor of `rows`, each `width` long, in the columns whose bits are set.
fn minor<T: Real>(rows: &[T], width: usize, columns: u32) -> T {
    let (row, below) = rows.split_at(width);
    if below.is_empty() {
        return row[columns.trailing_zeros() as usize];
    }
    let (mut sum, mut sign, mut left) = (T::zero(), T::one(), columns);
    while left != 0 {
        let j = left.trailing_zeros();
        sum += sign * row[j as usize] * minor(below, width, columns ^ 1 << j);
        (sign, left) = (-sign, left ^ 1 << j);
    }
    sum
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        #[serde(rename = "A")]
        a: Vec<f64>,
        ell: usize,
    }
    let Input { a, ell } = Input::deserialize(input)?;
    ensure!(ell > 0, "`ell` is 0");
    at_most("`ell`", &[ell], 11)?;
    let (a, all) = (vector("A", a, ell * ell)?.to_vec(), (1 << ell) - 1);
    match function {
        "primal" => Ok(json!(timer.time(|| minor(&a, ell, all)))),
        "gradient" => Ok(json!(
            timer.time(|| gradient(|a| minor(&a.to_vec(), ell, all), &a))
        )),
        _ => super::unknown(function),
    }
}
