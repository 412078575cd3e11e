//! Univariate families.

use std::collections::HashMap;

use anyhow::{Context, Result};
use autodiff::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::scalar::{Reference, Routes, routes};
use crate::table::{Number, Outcome};
use crate::tolerance::Tag;

#[derive(Deserialize)]
pub(crate) struct Row {
    dist: String,
    tag: Tag,
    params: HashMap<String, Value>,
    x: Number,
    logpdf: Density,
    logcdf: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Density {
    value: Number,
    #[serde(default)]
    grad: HashMap<String, Value>,
}

fn family(name: &str) -> Option<(&'static [&'static str], Routes)> {
    macro_rules! families {
        ($($Family:ident($($parameter:ident),*)),*) => {
            match name {
                $(stringify!($Family) => Some((
                    &[$(stringify!($parameter)),*],
                    routes!(|$($parameter,)* x| $Family::new($($parameter),*)?.logpdf(x)),
                )),)*
                _ => None,
            }
        };
    }
    families!(
        Normal(mu, sigma),
        Cauchy(mu, sigma),
        StudentT(df, loc, scale),
        BernoulliLogit(logit_p),
        PoissonLog(log_lambda)
    )
}

pub(crate) fn check(
    Row {
        dist,
        tag,
        params,
        x,
        logpdf,
        logcdf,
    }: Row,
) -> Result<Outcome> {
    let Some((names, routes)) = family(&dist) else {
        return Ok(Outcome::Skipped);
    };
    let parameter = |name: &&str| {
        Ok(Number::deserialize(
            params
                .get(*name)
                .with_context(|| format!("{dist} needs {name}"))?,
        )?
        .0)
    };
    let point = names
        .iter()
        .map(parameter)
        .chain([Ok(x.0)])
        .collect::<Result<_>>()?;
    let partial = |name: &&str| Option::deserialize(logpdf.grad.get(*name).unwrap_or(&Value::Null));
    let grad = names
        .iter()
        .chain(&["x"])
        .map(partial)
        .collect::<Result<_, _>>()?;

    let want = Reference {
        value: logpdf.value,
        grad,
        hess: Vec::new(),
    };
    Ok(
        match Outcome::of(
            || format!("{dist} at {point:?}"),
            routes.compare(&point, tag, &want),
        ) {
            Outcome::Passed if logcdf.is_some() => Outcome::Skipped,
            outcome => outcome,
        },
    )
}
