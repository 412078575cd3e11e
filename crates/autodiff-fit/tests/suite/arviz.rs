//! Files and diagnostics, against ArviZ.

use std::process::{Command, Stdio};

use autodiff::fit::{Fit, Model, Sampler};
use autodiff::prelude::*;
use autodiff::rand::RngExt;
use serde_json::Value;

use crate::{Y, conjugate};

/// It has chains that mix badly, a matrix and whole numbers.
fn model(m: &mut Model) -> Result<(), Error> {
    let scale = m.param("scale", LogNormal::new(0.0, 1.5)?)?;
    m.params("grid", (2, 3), Normal::new(0.0, scale)?)?;
    m.generate("count", |rng| Ok(rng.sample(Poisson::new(3.0)?)))?;
    m.generate("is_wide", |_| Ok(scale > 1.0))?;
    conjugate(m, &Y)
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

fn read_with_arviz(fit: &Fit) -> Outcome<Value> {
    let folder = tempfile::tempdir()?;
    let output = Command::new("python3")
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/suite/read_with_arviz.py"
        ))
        .args(fit.write_csv(folder.path().join("fit"))?)
        .stderr(Stdio::inherit())
        .output()?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

#[test]
#[ignore = "needs a python3 with ArviZ: `cargo xtask check-arviz`"]
fn it_reads_our_files_and_has_our_diagnostics() -> Outcome<()> {
    let fit = Sampler::new()
        .warmup(300)
        .draws(501)
        .target_accept(0.7)
        .sample(model)?;
    let report = read_with_arviz(&fit.log_likelihood(model)?)?;
    let is_equal = |theirs: &Value, ours: f64| (theirs.as_f64().unwrap() / ours - 1.0).abs() < 1e-9;

    assert_eq!(
        report["scalars"].as_object().unwrap().len(),
        fit.summary().len()
    );
    for row in fit.summary() {
        let theirs = &report["scalars"][&row.name];
        let ours = [
            ("mean", row.mean),
            ("r_hat", row.r_hat),
            ("ess", row.ess),
            ("tail_ess", row.tail_ess),
            ("mcse", row.mcse),
        ];
        assert!(
            ours.iter().all(|&(key, ours)| is_equal(&theirs[key], ours)),
            "{theirs} is not {row:?}"
        );
    }
    assert!((0..4).all(|chain| is_equal(&report["bfmi"][chain], fit.bfmi()[chain])));
    assert!(fit.divergences() > 0 && report["divergences"] == fit.divergences());
    Ok(())
}

#[test]
#[ignore = "needs a python3 with ArviZ: `cargo xtask check-arviz`"]
fn its_loo_has_the_closed_form() -> Outcome<()> {
    let model = |m: &mut Model| conjugate(m, &Y);
    let report = read_with_arviz(
        &Sampler::new()
            .draws(4000)
            .sample(model)?
            .log_likelihood(model)?,
    )?;
    let (n, total) = (Y.len() as f64, Y.iter().sum::<f64>());
    let left_out = |y: f64| {
        Normal::new((total - y) / n, (1.0 + 1.0 / n).sqrt())
            .unwrap()
            .logpdf(y)
    };
    let exact: f64 = Y.map(left_out).iter().sum();
    assert!(
        (report["elpd_loo"].as_f64().unwrap() - exact).abs() < 0.15,
        "{} is not {exact}",
        report["elpd_loo"]
    );
    Ok(())
}
