//! A recurrent network with diagonal weights that predicts the bits of a text.

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{Rows, matrix};
use crate::timer::Timer;

/// `parameters` holds the weights and biases of each layer, and then the three extra rows.
fn loss<T: Real<Base = f64>>(parameters: &[T], state: &Array2<f64>, sequence: &Array2<f64>) -> T {
    let (len, b) = sequence.dim();
    let (layers, extra) = parameters.split_at(parameters.len() - 3 * b);
    let (mut state, mut total) = (
        Vec::from_iter(state.iter().map(|&x| T::from_constant(x))),
        T::zero(),
    );
    let mut y = vec![T::zero(); b];
    for t in 0..len - 1 {
        for k in 0..b {
            y[k] = extra[k] * sequence[[t, k]];
        }
        for (layer, state) in layers.chunks(8 * b).zip(state.chunks_mut(2 * b)) {
            let (hidden, cell) = state.split_at_mut(b);
            for k in 0..b {
                let gate =
                    |block: usize, x: T| x * layer[block * b + k] + layer[(4 + block) * b + k];
                let (u, h) = (y[k], hidden[k]);
                cell[k] =
                    cell[k] * gate(0, u).logistic() + gate(1, h).logistic() * gate(3, h).tanh();
                hidden[k] = gate(2, u).logistic() * cell[k].tanh();
                y[k] = hidden[k];
            }
        }
        for k in 0..b {
            y[k] = y[k] * extra[b + k] + extra[2 * b + k];
        }
        let normaliser = (y.iter().map(|y| y.exp()).sum::<T>() + 2.0).ln();
        total += (0..b)
            .map(|k| (y[k] - normaliser) * sequence[[t + 1, k]])
            .sum();
    }
    -total / (b * (len - 1)) as f64
}

pub(super) fn run(function: &str, input: &Value, timer: &mut Timer) -> Result<Value> {
    #[derive(Deserialize)]
    struct Input {
        main_params: Rows,
        extra_params: Rows,
        state: Rows,
        sequence: Rows,
    }
    let Input {
        main_params,
        extra_params,
        state,
        sequence,
    } = Input::deserialize(input)?;
    ensure!(
        sequence.len() >= 2 && !sequence[0].is_empty(),
        "`sequence` needs two rows that are not empty"
    );
    let (b, rows) = (sequence[0].len(), main_params.len().next_multiple_of(2));
    let (layers, extra) = (
        matrix("main_params", &main_params, (rows, 4 * b))?,
        matrix("extra_params", &extra_params, (3, b))?,
    );
    let (state, sequence) = (
        matrix("state", &state, (rows, b))?,
        matrix("sequence", &sequence, (sequence.len(), b))?,
    );
    let parameters = Vec::from_iter(layers.into_iter().chain(extra));
    match function {
        "objective" => Ok(json!(timer.time(|| loss(&parameters, &state, &sequence)))),
        "jacobian" => Ok(json!(timer.time(|| gradient(
            |p| loss(&p.to_vec(), &state, &sequence),
            &parameters
        )))),
        _ => super::unknown(function),
    }
}
