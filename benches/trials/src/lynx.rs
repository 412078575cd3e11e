//! The posterior of posteriordb's `lotka_volterra` with the adaptive solver, beside its reference moments.

use std::f64::consts::LN_10;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use autodiff::fit::{Model, Sampler};
use autodiff::measures::constraints::Lower;
use autodiff::prelude::*;
use serde_json::{Value, from_value};

use crate::equations::lotka_volterra;

pub(crate) fn check(dir: &Path) -> Result<()> {
    let read = |name| -> Result<Value> {
        let path = dir.join("lotka_volterra").join(name);
        Ok(serde_json::from_slice(
            &std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
        )?)
    };
    let y = Array2::from(from_value::<Vec<[f64; 2]>>(read("data.json")?["y"].take())?);
    let years = Array1::range(0.0, y.nrows() as f64, 1.0);
    let fit = Sampler::new().sample(|m: &mut Model| {
        let priors = Normal::new(&[1.0, 0.05, 1.0, 0.05], &[0.5, 0.05, 0.5, 0.05])?;
        let rates = m.param_in("rates", Lower::new(&[0.0; 4])?, priors)?;
        let first = m.params("first", 2, LogNormal::new(LN_10, 1.0)?)?;
        let sigma = m.params("sigma", 2, LogNormal::new(-1.0, 1.0)?)?;
        let z = lotka_volterra().solve(first, rates, &years)?.to_dense()?;
        m.observe("y", LogNormal::new(z.ln(), sigma)?, &y)
    })?;
    println!("{fit}");
    let reference = read("reference.json")?;
    let [means, sds] =
        ["mean", "sd"].map(|key| from_value::<[f64; 8]>(reference["posterior"][key].clone()));
    for (row, (mean, sd)) in fit.summary().iter().zip(means?.into_iter().zip(sds?)) {
        let (shift, ratio) = ((row.mean - mean) / sd, row.sd / sd);
        println!(
            "{}: the mean is off by {shift:.3} standard deviations, and their ratio is {ratio:.3}",
            row.name
        );
        ensure!(
            shift.abs() < 0.2 && (ratio - 1.0).abs() < 0.15,
            "{} is off",
            row.name
        );
    }
    Ok(())
}
