//! The evals, each written as a user would write it.

mod ba;
mod descent;
mod det;
mod gmm;
mod hello;
mod ht;
mod kmeans;
mod llsq;
mod lse;
mod lstm;
mod ode;
mod particle;
mod rotation;
mod saddle;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use crate::timer::Timer;

/// Runs the named function on an input.
type Eval = fn(&str, &Value, &mut Timer) -> Result<Value>;

pub(crate) fn find(module: &str) -> Result<Eval> {
    Ok(match module {
        "ba" => ba::run,
        "det" => det::run,
        "gmm" => gmm::run,
        "hello" => hello::run,
        "ht" => ht::run,
        "kmeans" => kmeans::run,
        "llsq" => llsq::run,
        "lse" => lse::run,
        "lstm" => lstm::run,
        "ode" => ode::run,
        "particle" => particle::run,
        "saddle" => saddle::run,
        _ => bail!("there is no eval `{module}`"),
    })
}

fn unknown(function: &str) -> Result<Value> {
    Err(anyhow!("the eval has no function `{function}`"))
}
