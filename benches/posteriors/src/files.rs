//! Reading a model's data and reference points.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::models::{Known, Model};

pub(crate) struct Posterior {
    pub(crate) name: &'static str,
    pub(crate) model: Box<dyn Model>,
    pub(crate) points: Vec<Point>,
    pub(crate) reference_path: PathBuf,
}

#[derive(Deserialize)]
struct Reference {
    points: Vec<Point>,
}

#[derive(Deserialize)]
pub(crate) struct Point {
    pub(crate) theta: Vec<f64>,
    pub(crate) logp: Option<f64>,
    pub(crate) grad: Option<Vec<f64>>,
}

impl Posterior {
    pub(crate) fn read(dir: &Path, known: &Known) -> Result<Self> {
        let reference_path = dir.join(known.name).join("reference.json");
        let model = parse(&dir.join(known.name).join("data.json"), known.load)?;
        let points = parse(&reference_path, |text| {
            let Reference { points } = serde_json::from_str(text)?;
            ensure!(!points.is_empty(), "there are no points");
            for (i, point) in points.iter().enumerate() {
                for (field, values) in
                    [("theta", Some(&point.theta)), ("grad", point.grad.as_ref())]
                {
                    let len = values.map_or(model.dim(), Vec::len);
                    ensure!(
                        len == model.dim(),
                        "`{field}` of point {i} has {len} elements, but the model has {} coordinates",
                        model.dim()
                    );
                }
            }
            Ok(points)
        })?;
        Ok(Self {
            name: known.name,
            model,
            points,
            reference_path,
        })
    }
}

fn parse<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&text).with_context(|| format!("{} is malformed", path.display()))
}

/// Checks each list against the length that the field `count` declares.
pub(crate) fn check_lengths(count: &str, expected: usize, lists: &[(&str, usize)]) -> Result<()> {
    for &(name, len) in lists {
        ensure!(
            len == expected,
            "`{name}` has {len} elements, but `{count}` is {expected}"
        );
    }
    Ok(())
}
