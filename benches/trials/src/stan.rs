//! Stan's side of a comparison.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

/// A model of `benches/peers/models`, with its data.
pub(crate) struct Stan<'a> {
    model: &'a str,
    dir: TempDir,
}

pub(crate) struct Measured {
    pub(crate) microseconds: f64,
    /// The greatest |got − want| / max(1, |want|) of a value or a slope.
    pub(crate) error: f64,
}

impl<'a> Stan<'a> {
    /// Stan must match the `reference` to be timed.
    pub(crate) fn new(model: &'a str, data: &Value, reference: &Value) -> Result<Self> {
        let dir = tempfile::tempdir()?;
        let folder = dir.path().join(model);
        fs::create_dir(&folder)?;
        fs::write(folder.join("data.json"), data.to_string())?;
        fs::write(folder.join("reference.json"), reference.to_string())?;
        Ok(Self { model, dir })
    }

    pub(crate) fn run(&self) -> Result<Measured> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../peers/peers.py");
        let mut command = Command::new("python3");
        command
            .arg("-B")
            .args([&script, self.dir.path()])
            .args(["stan", self.model]);
        let output = command
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run python3")?;
        ensure!(output.status.success(), "peers.py failed");
        let report: Value = serde_json::from_slice(&output.stdout)?;
        let number = |key| {
            report[key]
                .as_f64()
                .with_context(|| format!("peers.py gave no {key}"))
        };
        Ok(Measured {
            microseconds: number("ns_per_gradient")? / 1e3,
            error: number("max_error")?,
        })
    }
}
