//! The programs of the last release, unchanged, against today's crates.
//!
//! They become the examples of one more package, in a workspace that links to today's folders. To cargo that is this
//! workspace, so it reuses what `test-all` has built.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{Metadata, cargo, root, run};

const COMMIT: &str = "5012920";

const MANIFEST: &str = "
[package]
name = 'released'
edition.workspace = true

[dev-dependencies]
autodiff = { workspace = true, features = ['argmin', 'nuts'] }
";

/// What the programs use beside the facade.
const DEPENDENCIES: &str = "allocation-counter anyhow chainrules-math chainrules-test clap rand rand_distr serde serde_json tempfile";

/// Builds the release's examples and benchmark models, and runs their tests and the example that has none.
pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    let folder = workspace.target_directory.join("released");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let examples = folder.join("released/examples");
    unpack("crates/autodiff/examples", &examples)?;
    unpack("benches/posteriors/src", &examples.join("posteriors"))?;
    unpack("benches/gradbench/src", &examples.join("gradbench"))?;
    for entry in fs::read_dir(&examples)?.collect::<Result<Vec<_>, _>>()? {
        let name = format!("released_{}", entry.file_name().display());
        fs::rename(entry.path(), examples.join(name))?;
    }

    let dependencies = DEPENDENCIES
        .split(' ')
        .map(|name| format!("{name}.workspace = true\n"));
    fs::write(
        folder.join("released/Cargo.toml"),
        MANIFEST.to_owned() + &String::from_iter(dependencies),
    )?;
    let manifest = fs::read_to_string(root().join("Cargo.toml"))?;
    fs::write(
        folder.join("Cargo.toml"),
        manifest.replace("members = [", "members = ['released', "),
    )?;
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let today = ["benches", "crates", "docs", "xtask", "README.md"].map(|name| root().join(name));
    run(Command::new("ln").arg("-s").args(today).arg(&folder))?;

    for step in [
        "test --example released_*",
        "build --example released_eight_schools",
    ] {
        run(cargo(&format!("{step} {}", workspace.everything()))
            .current_dir(&folder)
            .env("CARGO_TARGET_DIR", &workspace.target_directory))?;
    }
    run(&mut Command::new(
        workspace
            .target_directory
            .join("debug/examples/released_eight_schools"),
    ))
}

/// Writes the release's folder `source` to `target`.
fn unpack(source: &str, target: &Path) -> Result<()> {
    fs::create_dir_all(target)?;
    let archive = tempfile::NamedTempFile::new()?;
    let mut git = Command::new("git");
    git.current_dir(root())
        .args(["archive", &format!("{COMMIT}:{source}"), "--output"]);
    run(git.arg(archive.path())).context("the release must be in this clone's history")?;
    run(Command::new("tar")
        .arg("-xf")
        .arg(archive.path())
        .current_dir(target))
}
