//! Regressions of ordered and unordered categories beside Stan's.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use autodiff::prelude::*;
use rand::SeedableRng;
use rand::distr::Distribution;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use crate::{Likelihood, N, fastest, times};

const PREDICTORS: usize = 5;
const CATEGORIES: usize = 5;

/// The microseconds of Stan's gradient. It must match the reference in `dir` to be timed.
fn time_stan(dir: &Path, model: &str) -> Result<f64> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../peers/peers.py");
    let mut command = Command::new("python3");
    command.arg("-B").args([&script, dir]).args(["stan", model]);
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run python3")?;
    ensure!(output.status.success(), "peers.py failed");
    let report: Value = serde_json::from_slice(&output.stdout)?;
    Ok(report["ns_per_gradient"]
        .as_f64()
        .context("peers.py gave no time")?
        / 1e3)
}

/// Stan counts the categories `y` from 1.
fn print_row(
    model: &str,
    (x, y): (&Array2<f64>, &Array1<f64>),
    likelihood: Likelihood,
    theta: &Array1<f64>,
) -> Result<()> {
    let (logp, grad) = try_value_and_gradient(likelihood, theta)?;
    let rows = Vec::from_iter(x.rows().into_iter().map(|row| row.to_vec()));
    let data = json!({"N": N, "P": PREDICTORS, "K": CATEGORIES, "x": rows, "y": y.mapv(|y| y as u8 + 1).to_vec()});
    let reference =
        json!({"points": [{"theta": theta.to_vec(), "logp": logp, "grad": grad.to_vec()}]});
    let dir = tempfile::tempdir()?;
    let folder = dir.path().join(model);
    fs::create_dir(&folder)?;
    fs::write(folder.join("data.json"), data.to_string())?;
    fs::write(folder.join("reference.json"), reference.to_string())?;

    let best = fastest(|| {
        Ok([
            &times(likelihood, &theta.to_vec())?[..],
            &[time_stan(dir.path(), model)?],
        ]
        .concat())
    })?;
    let (on_tape, compiled, stan) = (best[0], best[1], best[2]);
    println!(
        "| `{model}` | {stan:.1} | {compiled:.1} | {on_tape:.1} | {:.1} | {:.1} |",
        stan / compiled,
        stan / on_tape
    );
    Ok(())
}

pub(crate) fn print() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut noise = |shape: (usize, usize), sigma| {
        Ok::<_, Error>(Normal::new(Array2::<f64>::zeros(shape), sigma)?.sample(&mut rng))
    };
    let (x, all) = (
        noise((N, PREDICTORS), 1.0)?,
        noise((CATEGORIES, PREDICTORS + 1), 0.5)?.into_flat(),
    );
    println!("\n| Model | Stan | compiled | on the tape | Stan ÷ compiled | Stan ÷ tape |");
    println!("| --- |{}", " --: |".repeat(5));

    let ordered = |theta: Var<Array1<f64>>| {
        let mut p = Unconstrained::new(theta);
        let (beta, cutpoints) = (p.vector(PREDICTORS), p.ordered(CATEGORIES - 1));
        Ok::<_, Error>((
            OrderedLogistic::new(x.matmul(beta), cutpoints)?,
            p.log_jacobian(),
        ))
    };
    let mut theta = all.slice(s![..PREDICTORS + CATEGORIES - 1]).to_owned();
    theta[PREDICTORS] = -1.5;
    let y = try_evaluate(
        |theta| Ok(Var::constant(ordered(theta)?.0.sample(&mut rng))),
        &theta,
    )?;
    let likelihood = |theta| {
        ordered(theta).map(|(family, log_jacobian)| family.loglikelihood(&y) + log_jacobian)
    };
    print_row("ordered_logistic", (&x, &y), &likelihood, &theta)?;

    let unordered = |theta: Var<Array1<f64>>| {
        let mut p = Unconstrained::new(theta);
        let (alpha, beta) = (p.vector(CATEGORIES), p.matrix(CATEGORIES, PREDICTORS));
        CategoricalLogit::new(x.matmul(beta.t()) + alpha)
    };
    let y = try_evaluate(
        |theta| Ok(Var::constant(unordered(theta)?.sample(&mut rng))),
        &all,
    )?;
    print_row(
        "categorical_logit",
        (&x, &y),
        &|theta| Ok(unordered(theta)?.loglikelihood(&y)),
        &all,
    )
}
