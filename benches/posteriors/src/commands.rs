//! The commands that give a JSON line per model.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use autodiff::prelude::*;
use serde::Serialize;

use crate::files::Posterior;
use crate::models::Spelling;

/// A result agrees if it is within this, times the larger of 1 and the reference.
const TOLERANCE: f64 = 1e-9;

fn line(model: &str, fields: impl Serialize) -> Result<String> {
    #[derive(Serialize)]
    struct Line<'a, F> {
        model: &'a str,
        #[serde(flatten)]
        fields: F,
    }
    Ok(serde_json::to_string(&Line { model, fields })?)
}

/// Also returns where either spelling differs from the reference.
pub(crate) fn eval(
    Posterior {
        name,
        model,
        points,
        ..
    }: &Posterior,
) -> Result<(String, Vec<String>)> {
    let (mut results, mut mismatches) = (Vec::new(), Vec::new());
    for ((i, point), spelling) in points
        .iter()
        .enumerate()
        .flat_map(|point| [(point, Spelling::Tuned), (point, Spelling::Plain)])
    {
        let mut grad = vec![0.0; model.dim()];
        let logp = model
            .gradient(&point.theta, &mut grad, spelling)
            .with_context(|| format!("at point {i}"))?;
        let slopes = grad.iter().zip(point.grad.iter().flatten()).enumerate();
        let slopes = slopes.map(|(k, (&got, &want))| (format!("grad[{k}]"), got, want));
        for (what, got, want) in point
            .logp
            .map(|want| ("logp".into(), logp, want))
            .into_iter()
            .chain(slopes)
        {
            let agrees = (got - want).abs() <= TOLERANCE * want.abs().max(1.0);
            if !agrees {
                mismatches.push(format!(
                    "{what} of point {i} is {got:?}, not {want:?} ({spelling:?})"
                ));
            }
        }
        if let Spelling::Tuned = spelling {
            results.push(serde_json::json!({ "logp": logp, "grad": grad }));
        }
    }
    Ok((
        line(name, serde_json::json!({ "points": results }))?,
        mismatches,
    ))
}

pub(crate) fn bench(posterior: &Posterior) -> Result<String> {
    let (tuned, plain) = (
        nanoseconds(posterior, Spelling::Tuned)?,
        nanoseconds(posterior, Spelling::Plain)?,
    );
    line(
        posterior.name,
        serde_json::json!({ "ns_per_gradient": tuned, "ns_plain": plain }),
    )
}

/// The time per gradient in the fastest of at least five batches of 2 ms or more, over half a second.
pub(crate) fn nanoseconds(
    Posterior { model, points, .. }: &Posterior,
    spelling: Spelling,
) -> Result<f64> {
    let mut grad = vec![0.0; model.dim()];
    let mut batch = |calls: u32| -> Result<Duration> {
        let start = Instant::now();
        for _ in 0..calls {
            black_box(model.gradient(
                black_box(&points[0].theta),
                black_box(&mut grad),
                spelling,
            )?);
        }
        Ok(start.elapsed())
    };
    let mut calls = 1;
    while batch(calls)?.min(batch(calls)?) < Duration::from_millis(2) {
        calls *= 2;
    }
    let (mut best, mut spent, mut batches) = (Duration::MAX, Duration::ZERO, 0);
    while spent < Duration::from_millis(500) || batches < 5 {
        let took = batch(calls)?;
        (best, spent, batches) = (best.min(took), spent + took, batches + 1);
    }
    let tenths = (best.as_secs_f64() * 1e10 / f64::from(calls)).round();
    Ok(tenths / 10.0)
}

pub(crate) fn sample(Posterior { name, model, .. }: &Posterior) -> Result<String> {
    #[derive(Serialize)]
    struct Moments {
        names: Vec<String>,
        mean: Vec<f64>,
        sd: Vec<f64>,
        divergences: usize,
    }
    let draws = Nuts::new(model.dim())
        .seed(1)
        .sample(|theta| model.log_density(theta, Spelling::Tuned))?;
    let summary = draws.summary();
    let moments = Moments {
        names: draws
            .names()
            .iter()
            .map(|name| counted_from_one(name))
            .collect::<Result<_>>()?,
        mean: summary.iter().map(|row| row.mean).collect(),
        sd: summary.iter().map(|row| row.sd).collect(),
        divergences: draws.divergences(),
    };
    line(name, moments)
}

/// `b[0]` as the references name it: `b[1]`.
fn counted_from_one(name: &str) -> Result<String> {
    let Some((base, indices)) = name.strip_suffix(']').and_then(|name| name.split_once('[')) else {
        return Ok(name.into());
    };
    let indices = indices
        .split(", ")
        .map(|index| Ok((index.parse::<usize>()? + 1).to_string()));
    Ok(format!(
        "{base}[{}]",
        indices.collect::<Result<Vec<_>>>()?.join(",")
    ))
}
