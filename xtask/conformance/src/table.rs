//! The format that the tables share.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) enum Outcome {
    Passed,
    Failed(String),
    /// Some of the row has no implementation.
    Skipped,
}

impl Outcome {
    /// `subject` names the row in a failure.
    pub(crate) fn of(subject: impl FnOnce() -> String, result: Result<(), String>) -> Self {
        result.map_or_else(
            |reason| Self::Failed(format!("{}: {reason}", subject())),
            |()| Self::Passed,
        )
    }
}

pub(crate) fn check_rows<Row: DeserializeOwned>(
    text: &str,
    check: fn(Row) -> Result<Outcome>,
) -> Result<Vec<Outcome>> {
    let rows = (1..).zip(serde_json::Deserializer::from_str(text).into_iter());
    rows.map(|(number, row)| check(row?).with_context(|| format!("row {number}")))
        .collect()
}

/// A JSON number, or one of the strings `"inf"`, `"-inf"` and `"nan"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Spelling")]
pub(crate) struct Number(pub(crate) f64);

#[derive(Deserialize)]
#[serde(untagged)]
enum Spelling {
    Finite(f64),
    Named(String),
}

impl TryFrom<Spelling> for Number {
    type Error = std::num::ParseFloatError;

    fn try_from(spelling: Spelling) -> Result<Self, Self::Error> {
        match spelling {
            Spelling::Finite(x) => Ok(Self(x)),
            Spelling::Named(name) => name.parse().map(Self),
        }
    }
}
