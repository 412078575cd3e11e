//! Prints tables of times and of checks in Markdown. Run it as `cargo xtask trials TABLE`.

mod categories;
#[path = "../../../crates/autodiff-ode/tests/suite/equations.rs"]
mod equations;
mod lynx;
mod nist;
mod odes;
#[cfg(feature = "mpi")]
mod ranks;
mod sparse;
mod stan;
mod wrappers;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use autodiff::prelude::*;

/// The number of observations.
const N: usize = 1000;

/// A shared machine slows down for seconds at a time, so the rivals take turns and each keeps its best.
const ROUNDS: usize = 5;

type Likelihood<'a> = &'a dyn Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error>;

/// The microseconds of a call in the fastest of some batches.
fn microseconds(mut call: impl FnMut() -> Result<f64, Error>) -> Result<f64> {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    call()?;
    let calls = if start.elapsed() < Duration::from_millis(1) {
        20
    } else {
        1
    };
    while best == Duration::MAX || start.elapsed() < Duration::from_millis(30) {
        let batch = Instant::now();
        for _ in 0..calls {
            ensure!(black_box(call()?).is_finite(), "a likelihood is not finite");
        }
        best = best.min(batch.elapsed());
    }
    Ok(best.as_secs_f64() * 1e6 / f64::from(calls))
}

/// The microseconds of a value and gradient, on the tape and compiled.
fn times(likelihood: Likelihood, theta: &[f64]) -> Result<[f64; 2]> {
    let (mut fast, mut slopes) = (Compiled::new(likelihood), vec![0.0; theta.len()]);
    // The first calls are checked against the tape.
    (0..5).try_for_each(|_| fast.try_gradient_into(theta, &mut slopes).map(drop))?;
    let on_tape = microseconds(|| try_gradient_into(likelihood, black_box(theta), &mut slopes))?;
    let compiled = microseconds(|| fast.try_gradient_into(black_box(theta), &mut slopes))?;
    ensure!(fast.is_compiled(), "{}", fast.plan());
    Ok([on_tape, compiled])
}

/// The least of each time over the rounds.
fn fastest(mut round: impl FnMut() -> Result<Vec<f64>>) -> Result<Vec<f64>> {
    (1..ROUNDS).try_fold(round()?, |best, _| {
        Ok(best.iter().zip(round()?).map(|(a, b)| a.min(b)).collect())
    })
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["wrappers"] => wrappers::print(),
        ["categories"] => categories::print(),
        ["odes"] => odes::print(),
        ["sparse"] => sparse::print(),
        #[cfg(feature = "mpi")]
        ["ranks"] => ranks::print(),
        ["nist", dir] => nist::check(dir.as_ref()),
        ["lynx", dir] => lynx::check(dir.as_ref()),
        _ => bail!("usage: cargo xtask trials wrappers|categories|odes|sparse|lynx DIR|nist DIR"),
    }
}
