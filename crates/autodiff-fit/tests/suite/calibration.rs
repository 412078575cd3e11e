//! Simulation-based calibration (Talts et al., 2018): given data that were drawn from the model, the rank of each true
//! parameter among the posterior draws is uniform.

use autodiff::fit::{Model, Sampler};
use autodiff::prelude::*;

const REPLICATIONS: usize = 200;
const BINS: usize = 8;
const DRAWS: usize = 4 * BINS - 1;
const NAMES: [&str; 4] = ["mu", "tau", "effect[0]", "noise"];

fn hierarchy(m: &mut Model, y: ArrayView2<f64>, slope: f64) -> Result<(), Error> {
    let mu = m.param("mu", Normal::new(0.0, 1.0)?)?;
    let tau = m.param("tau", Normal::new(0.0, 1.0)?.truncated(0.0, f64::INFINITY)?)?;
    m.add_term(slope * tau.ln())?;
    let z = m.params("z", 3, Normal::new(0.0, 1.0)?)?;
    let effect = m.keep("effect", mu + tau * z);
    let noise = m.param("noise", Gamma::new(4.0, 0.25)?)?;
    m.observe("y", Normal::new(effect, noise)?, y)
}

/// The probability of a χ² as large as that of these ranks.
fn p_value(counts: [f64; BINS]) -> f64 {
    let expected = counts.iter().sum::<f64>() / BINS as f64;
    let statistic: f64 = counts
        .iter()
        .map(|count| (count - expected).powi(2) / expected)
        .sum();
    1.0 - Gamma::new((BINS - 1) as f64 / 2.0, 2.0)
        .unwrap()
        .cdf(statistic)
}

/// The least p-value when the fitted model has `slope` · ln τ more in its log density than the true one.
fn calibrate(slope: f64, replications: usize) -> Result<f64, Error> {
    let blank = Array2::zeros((2, 3));
    let truths = Sampler::new()
        .chains(1)
        .draws(replications)
        .prior(|m| hierarchy(m, blank.view(), 0.0))?;
    let (data, mut counts) = (truths.get("y")?, [[0.0; BINS]; NAMES.len()]);
    for replication in 0..replications {
        let sampler = Sampler::new()
            .seed(replication as u64)
            .chains(1)
            .warmup(80)
            .draws(DRAWS)
            .thin(3);
        let fit =
            sampler.sample(|m| hierarchy(m, data.slice(s![0, replication, .., ..]), slope))?;
        for (name, counts) in NAMES.iter().zip(&mut counts) {
            let truth = truths.get(name)?[[0, replication]];
            counts[fit.get(name)?.iter().filter(|&&x| x < truth).count() / 4] += 1.0;
        }
    }
    Ok(counts.map(p_value).into_iter().fold(1.0, f64::min))
}

#[test]
fn the_ranks_are_uniform() -> Result<(), Error> {
    let p = calibrate(0.0, REPLICATIONS)?;
    assert!(p > 0.01 / NAMES.len() as f64, "{p}");
    Ok(())
}

#[test]
fn a_wrong_jacobian_would_show() -> Result<(), Error> {
    let p = calibrate(3.0, REPLICATIONS / 5)?;
    assert!(p < 0.01 / NAMES.len() as f64, "{p}");
    Ok(())
}
