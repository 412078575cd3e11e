//! Trains a small network with dropout to tell three spiral arms apart.

use autodiff::prelude::*;
use autodiff::rand::{Rng, RngExt, SeedableRng, rngs::StdRng};

const ARMS: usize = 3;
const POINTS: usize = 150;
const HIDDEN: usize = 32;

#[derive(Differentiable)]
struct Layer {
    weight: Array2<f64>,
    bias: Array1<f64>,
}

#[derive(Differentiable)]
struct Network {
    hidden: Layer,
    output: Layer,
}

impl Layer {
    fn random(inputs: usize, outputs: usize, scale: f64, rng: &mut impl Rng) -> Self {
        Self {
            weight: Array2::from_shape_simple_fn((inputs, outputs), || {
                rng.random_range(-scale..scale)
            }),
            bias: Array1::from_shape_simple_fn(outputs, || rng.random_range(-scale..scale)),
        }
    }
}

/// The mean cross entropy, where point i lies on arm i mod 3.
fn loss(
    network: Var<Network>,
    points: &Array2<f64>,
    dropped: f64,
    rng: &mut impl Rng,
) -> Result<Var<f64>, Error> {
    let (hidden, output) = (network.hidden(), network.output());
    let features = (points.matmul(hidden.weight()) + hidden.bias()).tanh();
    let logits = dropout(features, dropped, rng)?.matmul(output.weight()) + output.bias();
    let log_probabilities = logits.log_softmax_axis(Axis(1));
    Ok(-log_probabilities
        .gather((0..POINTS).map(|i| (i, i % ARMS)))
        .mean())
}

/// The loss without dropout, before training and after each hundred steps.
fn train(hundreds: usize) -> Result<Vec<f64>, Error> {
    let rng = &mut StdRng::seed_from_u64(1);
    let points = Array2::from_shape_fn((POINTS, 2), |(i, coordinate)| {
        let radius = 0.1 + i as f64 / POINTS as f64;
        let angle = 4.0 * radius + std::f64::consts::TAU * (i % ARMS) as f64 / ARMS as f64;
        radius * [angle.cos(), angle.sin()][coordinate]
    });
    let mut network = Network {
        hidden: Layer::random(2, HIDDEN, 3.0, rng),
        output: Layer::random(HIDDEN, ARMS, 0.1, rng),
    };

    let mut losses = Vec::new();
    for step in 0..=100 * hundreds {
        if step % 100 == 0 {
            losses.push(
                try_value_and_gradient(|network| loss(network, &points, 0.0, rng), &network)?.0,
            );
        }
        let gradient = try_gradient(|network| loss(network, &points, 0.1, rng), &network)?;
        network.add_tangent(&(gradient * -0.5));
    }
    Ok(losses)
}

fn main() -> Result<(), Error> {
    for (hundreds, loss) in train(10)?.into_iter().enumerate() {
        println!("step {:4}  loss {loss:.3}", 100 * hundreds);
    }
    Ok(())
}

#[test]
fn the_loss_falls() -> Result<(), Error> {
    let losses = train(2)?;
    assert!(
        losses[1] < losses[0] / 2.0 && losses[2] < losses[1],
        "{losses:?}"
    );
    Ok(())
}
