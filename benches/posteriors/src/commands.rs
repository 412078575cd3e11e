//! The commands that give a JSON line per model.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use autodiff::prelude::*;
use serde::Serialize;

use crate::files::Posterior;
use crate::models::{Spelling, Variant};

/// A result agrees if it is within this, times the larger of 1 and the reference.
const TOLERANCE: f64 = 1e-9;

/// The first five calls of a compiled model are answered by the tape, and so are a few later ones. After this many at one
/// point, the program gives the answer.
pub(crate) const CALLS_TO_WARM_UP: usize = 6;

pub(crate) fn line(model: &str, fields: impl Serialize) -> Result<String> {
    #[derive(Serialize)]
    struct Line<'a, F> {
        model: &'a str,
        #[serde(flatten)]
        fields: F,
    }
    Ok(serde_json::to_string(&Line { model, fields })?)
}

/// Also returns where any variant differs from the reference.
pub(crate) fn eval(
    Posterior {
        name,
        model,
        points,
        ..
    }: &Posterior,
) -> Result<(String, Vec<String>)> {
    let (mut results, mut mismatches) = (Vec::new(), Vec::new());
    let mut gradients = Variant::ALL.map(|variant| model.gradient(variant));
    for ((i, point), variant) in points
        .iter()
        .enumerate()
        .flat_map(|point| Variant::ALL.map(|variant| (point, variant)))
    {
        let (mut grad, mut logp) = (vec![0.0; model.dim()], 0.0);
        for _ in 0..CALLS_TO_WARM_UP {
            logp = gradients[variant as usize](&point.theta, &mut grad)
                .with_context(|| format!("at point {i} ({variant:?})"))?;
        }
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
                    "{what} of point {i} is {got:?}, not {want:?} ({variant:?})"
                ));
            }
        }
        if variant == Variant::Tuned {
            results.push(serde_json::json!({ "logp": logp, "grad": grad }));
        }
    }
    Ok((
        line(name, serde_json::json!({ "points": results }))?,
        mismatches,
    ))
}

pub(crate) fn bench(posterior: &Posterior) -> Result<String> {
    let times = serde_json::json!({
        "ns_per_gradient": nanoseconds(posterior, Variant::Tuned)?,
        "ns_plain": nanoseconds(posterior, Variant::Plain)?,
        "ns_compiled": nanoseconds(posterior, Variant::Compiled)?,
        "ns_loops": nanoseconds(posterior, Variant::Loops)?,
        "ns_loops_compiled": nanoseconds(posterior, Variant::LoopsCompiled)?,
        "ns_stated": nanoseconds(posterior, Variant::Stated)?,
        "ms_compile": milliseconds_to_compile(posterior)?,
    });
    line(posterior.name, times)
}

/// The time of the first call, which traces and compiles, for the slower of the two compiled spellings.
pub(crate) fn milliseconds_to_compile(Posterior { model, points, .. }: &Posterior) -> Result<f64> {
    let (mut grad, mut longest) = (vec![0.0; model.dim()], Duration::ZERO);
    for variant in [Variant::Compiled, Variant::LoopsCompiled] {
        let (mut gradient, start) = (model.gradient(variant), Instant::now());
        gradient(&points[0].theta, &mut grad)?;
        longest = longest.max(start.elapsed());
    }
    Ok(longest.as_micros() as f64 / 1e3)
}

/// The time per gradient in the fastest of at least five batches of 2 ms or more, over half a second.
pub(crate) fn nanoseconds(
    Posterior { model, points, .. }: &Posterior,
    variant: Variant,
) -> Result<f64> {
    let (mut gradient, mut grad) = (model.gradient(variant), vec![0.0; model.dim()]);
    let mut batch = |calls: u32| -> Result<Duration> {
        let start = Instant::now();
        for _ in 0..calls {
            black_box(gradient(black_box(&points[0].theta), black_box(&mut grad))?);
        }
        Ok(start.elapsed())
    };
    batch(CALLS_TO_WARM_UP as u32)?;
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
        .compile(true)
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
