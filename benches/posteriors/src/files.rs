//! Reading a model's data and reference points.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use autodiff::ndarray::Array2;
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

/// The matrix `name` from its rows, checked against the fields that declare its shape.
pub(crate) fn matrix(
    name: &str,
    rows: &[Vec<f64>],
    height: (&str, usize),
    width: (&str, usize),
) -> Result<Array2<f64>> {
    check_lengths(height.0, height.1, &[(name, rows.len())])?;
    for (i, row) in rows.iter().enumerate() {
        check_lengths(width.0, width.1, &[(&format!("{name}[{i}]"), row.len())])?;
    }
    Ok(Array2::from_shape_vec((height.1, width.1), rows.concat())?)
}

/// The list `y` of a data set, which is not empty and has the length that the field `count` declares.
pub(crate) fn series(json: &str, count: &str) -> Result<Vec<f64>> {
    #[derive(Deserialize)]
    struct Data {
        y: Vec<f64>,
        #[serde(flatten)]
        others: serde_json::Value,
    }
    let Data { y, others } = serde_json::from_str(json)?;
    let len = usize::deserialize(&others[count])
        .with_context(|| format!("`{count}` is missing, or is not a count"))?;
    check_lengths(count, len, &[("y", y.len())])?;
    ensure!(len > 0, "`{count}` is 0");
    Ok(y)
}
