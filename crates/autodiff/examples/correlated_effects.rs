//! A regression with an intercept and a slope per group, whose correlation has an LKJ prior. Some values of the
//! predictor are missing, and are sampled along with the parameters.

use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

const GROUPS: usize = 30;
const ROWS: usize = 300;

struct Data {
    group: Vec<usize>,
    /// Zero where it is missing.
    x: Array1<f64>,
    missing: Vec<usize>,
    y: Array1<f64>,
}

fn log_density(theta: Var<Array1<f64>>, data: &Data) -> Result<Var<f64>, Error> {
    let mut p = Unconstrained::new(theta);
    let (mean, spread, correlation) =
        (p.vector(2), p.positive_vector(2), p.correlation_cholesky(2));
    let (effects, imputed, noise) = (
        p.matrix(GROUPS, 2),
        p.vector(data.missing.len()),
        p.positive(),
    );
    report("mean", mean);
    report("spread", spread);
    report("correlation", correlation.at((1, 0)));
    report("noise", noise);

    let x = Var::constant(data.x.clone()).put(Axis(0), &data.missing, imputed);
    let own = effects.select(Axis(0), &data.group);
    Ok(Normal::new(0.0, 5.0)?.loglikelihood(mean)
        + Exponential::new(1.0)?.loglikelihood(spread)
        + Exponential::new(1.0)?.logpdf(noise)
        + LKJCholesky::new(2, 2.0)?.logpdf(correlation)
        + MvNormal::from_cholesky(mean, spread.insert_axis(Axis(1)) * correlation)?
            .loglikelihood(effects)
        + Normal::new(0.0, 1.0)?.loglikelihood(imputed)
        + Normal::new(own.column(0) + own.column(1) * x, noise)?.loglikelihood(&data.y)
        + p.log_jacobian())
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
    let sampler = Nuts::new(6 + 2 * GROUPS + data.missing.len());
    println!("{}", sampler.sample(|theta| log_density(theta, &data))?);
    Ok(())
}

#[test]
fn the_gradient_is_right() -> Result<(), Error> {
    let data = simulate()?;
    let theta = Array1::linspace(-0.5, 0.5, 6 + 2 * GROUPS + data.missing.len());
    let check = check_gradient(|theta| log_density(theta, &data).unwrap(), &theta);
    assert!(check.agrees(), "{check}");
    Ok(())
}
