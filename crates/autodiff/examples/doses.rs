//! Infers how a drug is absorbed and cleared, from its concentrations in the blood after repeated doses.
//!
//! The liver's enzymes saturate, so the model has no closed form. The data are simulated.

use autodiff::fit::{Fit, Model, Sampler};
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

/// In milligrams, and in hours.
const DOSE: f64 = 100.0;
const DOSE_TIMES: [f64; 3] = [0.0, 12.0, 24.0];
const TIMES: [f64; 16] = [
    0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 12.0, 14.0, 24.0, 25.0, 27.0, 30.0, 36.0, 42.0, 48.0, 54.0,
];

const NAMES: [&str; 4] = ["absorption", "volume", "capacity", "saturation"];
const TRUTH: [f64; 4] = [1.2, 20.0, 0.6, 3.0];

/// The state is the amount in the gut and the concentration in the blood. The result is that at each time after the first.
fn concentrations(parameters: Var<Array1<f64>>) -> Result<Var<Array1<f64>>, Error> {
    let body = Ode::new(|_, u, p| {
        let [absorption, volume, capacity, saturation] = [0, 1, 2, 3].map(|i| p.at(i));
        let (absorbed, c) = (absorption * u.at(0), u.at(1));
        [
            -absorbed,
            absorbed / volume - capacity * c / (saturation + c),
        ]
    });
    let dosed = body.jump_at(DOSE_TIMES, |_, u, _| [u.at(0) + DOSE, u.at(1)]);
    Ok(dosed
        .solve(&[0.0, 0.0], parameters, &TIMES)?
        .series(1)
        .slice(s![1..]))
}

fn fit(sampler: Sampler) -> Result<Fit, Error> {
    let exact = try_evaluate(concentrations, &TRUTH[..])?;
    let measured = StdRng::seed_from_u64(1).sample(LogNormal::new(exact.ln(), 0.1)?);
    sampler.sample(|m: &mut Model| {
        let mut parameters = Vec::new();
        for (name, guess) in NAMES.into_iter().zip([1.0_f64, 25.0, 1.0, 2.0]) {
            parameters.push(m.param(name, LogNormal::new(guess.ln(), 0.5)?)?);
        }
        let sigma = m.param("sigma", HalfNormal::new(0.2)?)?;
        let expected = concentrations(Var::from_iter(parameters))?;
        m.observe("measured", LogNormal::new(expected.ln(), sigma)?, &measured)
    })
}

fn main() -> Result<(), Error> {
    println!(
        "{}\nThe data came from {NAMES:?} = {TRUTH:?}, and sigma = 0.1.",
        fit(Sampler::new())?
    );
    Ok(())
}

#[test]
fn the_parameters_are_recovered() -> Result<(), Error> {
    let fit = fit(Sampler::new().chains(1).warmup(60).draws(30).max_depth(6))?;
    for (row, truth) in fit.summary().iter().zip(TRUTH) {
        assert!(
            (row.mean - truth).abs() < 4.0 * row.sd && row.sd < 0.45 * truth,
            "{row:?}"
        );
    }
    Ok(())
}
