//! Matrix operations.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use autodiff::chainrules::tangent::{dot, flatten, len, unflatten};
use autodiff::chainrules::{Argument, Of};
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::table::{Number, Outcome};
use crate::tolerance::Tag;

#[derive(Deserialize)]
pub(crate) struct Row {
    op: String,
    tag: Tag,
    inputs: BTreeMap<String, Value>,
    output: Value,
    output_cotangent: Value,
    input_cotangents: BTreeMap<String, Value>,
}

/// The numbers in a nest of lists, in order.
fn scalars(value: &Value) -> Result<Vec<f64>> {
    match value {
        Value::Array(items) => Ok(items
            .iter()
            .map(scalars)
            .collect::<Result<Vec<_>>>()?
            .concat()),
        number => Ok(vec![Number::deserialize(number)?.0]),
    }
}

impl Row {
    fn input<D: Dimension>(&self, name: &str) -> Result<Array<f64, D>> {
        let value = self
            .inputs
            .get(name)
            .with_context(|| format!("{} needs the input {name}", self.op))?;
        let lists = std::iter::successors(value.as_array(), |list| list.first()?.as_array());
        Ok(
            ArrayD::from_shape_vec(Vec::from_iter(lists.map(Vec::len)), scalars(value)?)?
                .into_dimensionality()?,
        )
    }

    /// Forward mode gives each input cotangent's entries one by one, as ⟨ȳ, ẏ⟩.
    fn compare<X, Y: Argument<Scalar = Var<f64>>, Z: Differentiable<Scalar = Dual<f64>>>(
        &self,
        x: &X,
        reverse: impl Fn(Var<X>) -> Result<Y, Error>,
        forward: impl Fn(Of<X::Form, Dual<f64>>) -> Result<Z, Error>,
    ) -> Result<Outcome>
    where
        X: Differentiable<Scalar = f64>,
    {
        let (want, dy) = (scalars(&self.output)?, scalars(&self.output_cotangent)?);
        let cotangents = self
            .input_cotangents
            .values()
            .map(scalars)
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            dy.len() == want.len() && cotangents.concat().len() == len(x),
            "a cotangent has the wrong size"
        );

        let run = || {
            let (y, back) = try_pullback(&reverse, x).map_err(|error| error.to_string())?;
            self.compare_array("the reverse value", &flatten(&y), &want)?;
            let pulled = flatten(&back.call(&unflatten(&y, &dy)));

            let mut pushed = Vec::new();
            for i in 0..len(x) {
                let seeded = flatten(x)
                    .into_iter()
                    .enumerate()
                    .map(|(j, x)| Dual::new(x, [f64::from(i == j)]));
                let y = forward(unflatten(x, &Vec::from_iter(seeded)))
                    .map_err(|error| error.to_string())?;
                let y = flatten(&y);
                self.compare_array(
                    "the forward value",
                    &Vec::from_iter(y.iter().map(|y| y.value())),
                    &want,
                )?;
                pushed.push(dot(&Vec::from_iter(y.iter().map(|y| y.tangents()[0])), &dy));
            }
            for (mode, got) in [("reverse", pulled), ("forward", pushed)] {
                let mut rest = &got[..];
                for (name, want) in self.input_cotangents.keys().zip(&cotangents) {
                    let got = rest
                        .split_off(..want.len())
                        .expect("the sizes were checked");
                    self.compare_array(&format!("the {mode} cotangent of {name}"), got, want)?;
                }
            }
            Ok(())
        };
        Ok(Outcome::of(|| self.op.clone(), run()))
    }

    fn compare_array(&self, what: &str, got: &[f64], want: &[f64]) -> Result<(), String> {
        if got.len() != want.len() {
            return Err(format!(
                "{what} has {} entries, not {}",
                got.len(),
                want.len()
            ));
        }
        let size = want
            .iter()
            .filter(|x| x.is_finite())
            .fold(0.0_f64, |size, x| size.max(x.abs()));
        (0..got.len()).try_for_each(|i| {
            self.tag
                .compare(&format!("entry {i} of {what}"), got[i], want[i], size, 0.0)
        })
    }
}

pub(crate) fn check(row: Row) -> Result<Outcome> {
    macro_rules! compare {
        (|$($x:ident: $D:ty),*| $body:expr) => {
            row.compare(
                &($(row.input::<$D>(stringify!($x))?,)*),
                |inputs| {
                    let ($($x,)*) = inputs.split();
                    Ok($body)
                },
                |inputs| {
                    let ($($x,)*) = &inputs;
                    Ok($body)
                },
            )
        };
    }
    let b_is_vector = row.input::<Ix1>("b").is_ok();
    match &*row.op {
        "matmul" if b_is_vector => compare!(|a: Ix2, b: Ix1| a.matmul(b)),
        "matmul" => compare!(|a: Ix2, b: Ix2| a.matmul(b)),
        _ => Ok(Outcome::Skipped),
    }
}
