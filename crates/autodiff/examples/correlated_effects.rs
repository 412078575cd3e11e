//! A regression with an intercept and a slope per group, whose correlation has an LKJ prior. Some values of the
//! predictor are missing, and are sampled along with the parameters. Ctrl-C ends the run early, with the draws so far.

use std::sync::atomic::{AtomicBool, Ordering};

use autodiff::fit::{Model, Sampler};
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

const GROUPS: usize = 30;
const ROWS: usize = 300;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

struct Data {
    group: Vec<usize>,
    /// Zero where it is missing.
    x: Array1<f64>,
    missing: Vec<usize>,
    y: Array1<f64>,
}

fn model(m: &mut Model, data: &Data) -> Result<(), Error> {
    let mean = m.params("mean", 2, Normal::new(0.0, 5.0)?)?;
    let spread = m.params("spread", 2, Exponential::new(1.0)?)?;
    let factor = m.param("factor", LKJCholesky::new(2, 2.0)?)?;
    m.keep("correlation", factor.at((1, 0)));
    let population = MvNormal::from_cholesky(mean, spread.insert_axis(Axis(1)) * factor)?;
    let effects = m.params("effects", GROUPS, population)?;

    let imputed = m.params("imputed", data.missing.len(), Normal::new(0.0, 1.0)?)?;
    let x = Var::constant(data.x.clone()).put(Axis(0), &data.missing, imputed);
    let own = effects.select(Axis(0), &data.group);
    let noise = m.param("noise", Exponential::new(1.0)?)?;
    m.observe(
        "y",
        Normal::new(own.column(0) + own.column(1) * x, noise)?,
        &data.y,
    )
}

/// The means are 1 and −2, the spreads 1 and 0.5, the correlation 0.6 and the noise 0.5.
fn simulate() -> Result<Data, Error> {
    let (mut rng, standard) = (StdRng::seed_from_u64(1), Normal::new(0.0, 1.0)?);
    let population = MvNormal::new(array![1.0, -2.0], array![[1.0, 0.3], [0.3, 0.25]])?;
    let effects: Vec<Array1<f64>> = (0..GROUPS).map(|_| rng.sample(&population)).collect();
    let (group, missing) = (
        Vec::from_iter((0..ROWS).map(|i| i % GROUPS)),
        Vec::from_iter((0..ROWS).step_by(13)),
    );
    let mut x = Array1::from_shape_fn(ROWS, |_| rng.sample(standard));
    let y = Array1::from_shape_fn(ROWS, |i| {
        effects[group[i]][0] + effects[group[i]][1] * x[i] + 0.5 * rng.sample(standard)
    });
    missing.iter().for_each(|&i| x[i] = 0.0);
    Ok(Data {
        group,
        x,
        missing,
        y,
    })
}

fn main() -> Result<(), Error> {
    let data = simulate()?;
    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed)).map_err(Error::other)?;
    let fit = Sampler::new()
        .stop_flag(&INTERRUPTED)
        .sample(|m| model(m, &data))?;
    println!("{fit}");
    Ok(())
}

#[test]
fn the_gradient_is_right() -> Result<(), Error> {
    let data = simulate()?;
    let mut density = Sampler::new().density(|m| model(m, &data))?;
    assert_eq!(density.dim(), 6 + 2 * GROUPS + data.missing.len());
    let theta = Array1::linspace(-0.5, 0.5, density.dim());
    let (direction, mut slopes) = (theta.mapv(|x: f64| (40.0 * x).cos()), theta.to_vec());
    let mut at =
        |step: f64| density.try_gradient_into(&(&theta + step * &direction).to_vec(), &mut slopes);
    let difference = (at(1e-5)? - at(-1e-5)?) / 2e-5;
    at(0.0)?;
    assert!((aview1(&slopes).dot(&direction) / difference - 1.0).abs() < 1e-7);
    Ok(())
}
