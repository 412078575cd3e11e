//! The programs of the last release, unchanged, against today's crates.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{Metadata, cargo, root, run};

const COMMIT: &str = "5012920";

/// The packages of the release that only use the library.
const PROGRAMS: [&str; 2] = ["benches/posteriors", "benches/gradbench"];

const EXAMPLES: &str = "
[package]
name = 'examples'
edition.workspace = true

[dependencies]
autodiff = { workspace = true, features = ['argmin', 'nuts'] }
chainrules-test.workspace = true
";

/// Builds the release's examples and benchmark models, and runs their tests and the example that has none.
pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    let folder = workspace.target_directory.join("released");
    fs::create_dir_all(&folder)?;
    let archive = folder.join("sources.tar");
    let mut git = Command::new("git");
    git.current_dir(root())
        .args(["archive", "--output"])
        .arg(&archive)
        .arg(COMMIT);
    run(git
        .args(["Cargo.toml", "crates/autodiff/examples"])
        .args(PROGRAMS))
    .context("the release must be in this clone's history")?;
    run(Command::new("tar")
        .arg("-xf")
        .arg(&archive)
        .current_dir(&folder))?;

    let today = format!("path = \"{}/crates/", root().display());
    let members = format!("members = ['crates/autodiff', '{}']", PROGRAMS.join("', '"));
    let manifest =
        fs::read_to_string(folder.join("Cargo.toml"))?.replace("path = \"crates/", &today);
    let lines = manifest.lines().map(|line| {
        if line.starts_with("members") {
            &members
        } else {
            line
        }
    });
    fs::write(folder.join("Cargo.toml"), Vec::from_iter(lines).join("\n"))?;
    fs::write(folder.join("crates/autodiff/Cargo.toml"), EXAMPLES)?;
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;

    let step = |arguments: &str| {
        let outside = workspace.target_directory.join("outside");
        run(cargo(arguments)
            .current_dir(&folder)
            .env("CARGO_TARGET_DIR", outside))
    };
    step("test --quiet --workspace --examples --tests")?;
    step("run --quiet --package examples --example eight_schools")
}
