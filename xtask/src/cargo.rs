//! Running cargo, and what it knows of a workspace.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is inside the workspace")
}

pub(crate) const MPI_CRATE: &str = "autodiff-mpi";

/// Whether to build what needs MPI and libclang too.
pub(crate) fn has_mpi() -> bool {
    env::var_os("AUTODIFF_MPI").is_some()
}

/// Runs in the workspace's root, unless it is told otherwise.
pub(crate) fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command
        .args(arguments.split_whitespace())
        .current_dir(root());
    command
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

#[derive(Deserialize)]
pub(crate) struct Metadata {
    pub(crate) packages: Vec<Package>,
    pub(crate) target_directory: PathBuf,
}

#[derive(Default, Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    /// `None` for a path.
    pub(crate) source: Option<String>,
    /// The registries that may have it, and `None` for all.
    pub(crate) publish: Option<Vec<String>>,
    pub(crate) features: BTreeMap<String, Vec<String>>,
    pub(crate) dependencies: Vec<Dependency>,
}

impl Package {
    pub(crate) fn usable_features(&self) -> impl Iterator<Item = &str> {
        self.features
            .keys()
            .map(String::as_str)
            .filter(|&feature| feature != "mpi" || has_mpi())
    }
}

#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) kind: Option<String>,
    pub(crate) req: String,
}

impl Metadata {
    pub(crate) fn of_workspace() -> Result<Self> {
        Self::read(&mut cargo("metadata --format-version 1 --no-deps"))
    }

    /// The package in `folder`, with everything that it depends on.
    pub(crate) fn resolved(folder: &Path) -> Result<Self> {
        Self::read(cargo("metadata --quiet --format-version 1").current_dir(folder))
    }

    fn read(command: &mut Command) -> Result<Self> {
        let output = command
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo")?;
        ensure!(output.status.success(), "{command:?} failed");
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// The arguments that select every package and feature, but for MPI's unless [`has_mpi`]. Commands that share them share a build.
    pub(crate) fn everything(&self) -> String {
        if has_mpi() {
            return "--workspace --all-features".into();
        }
        let features = self.packages.iter().flat_map(|package| {
            package
                .usable_features()
                .map(|feature| format!("{}/{feature}", package.name))
        });
        format!(
            "--workspace --exclude {MPI_CRATE} --features {}",
            Vec::from_iter(features).join(",")
        )
    }

    pub(crate) fn facade(&self) -> Result<&Package> {
        self.released()
            .find(|package| package.name == "autodiff")
            .context("the facade is missing")
    }

    /// The packages that users get.
    pub(crate) fn released(&self) -> impl Iterator<Item = &Package> {
        self.packages
            .iter()
            .filter(|package| package.publish.is_none())
    }
}
