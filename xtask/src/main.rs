//! The project's routine commands, run as `cargo xtask <command>`.

mod layers;

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const USAGE: &str = "\
usage: cargo xtask <command>

  test-all                                  layers, format, lints, tests, doc tests and docs
  compare DIR [model…]                      time the models in DIR beside Stan and JAX
  conformance [DIR]                         check values and derivatives against the reference tables
  gpu-bundle                                build one program that checks and times a GPU
  gradbench                                 answer GradBench's requests on stdin
  posteriors eval|bench|sample DIR [model…] check, time or sample the models in DIR
  posteriors generate DIR [model…]          write simulated data for them";

fn main() -> Result<ExitCode> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    match arguments
        .split_first()
        .map(|(command, rest)| (command.to_str(), rest))
    {
        Some((Some("test-all"), [])) => test_all().map(|()| ExitCode::SUCCESS),
        Some((Some("gpu-bundle"), [])) => gpu_bundle().map(|()| ExitCode::SUCCESS),
        Some((Some(package @ ("conformance" | "gradbench" | "posteriors")), rest)) => {
            run_in_release(package, rest)
        }
        Some((Some("compare"), _)) => run_in_release("posteriors", &arguments),
        _ => {
            eprintln!("{USAGE}");
            Ok(ExitCode::from(2))
        }
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is inside the workspace")
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(arguments.split(' '));
    command
}

fn test_all() -> Result<()> {
    let metadata = cargo("metadata --format-version 1 --no-deps")
        .current_dir(root())
        .output()
        .context("cannot run cargo")?;
    ensure!(
        metadata.status.success(),
        "cargo metadata failed: {}",
        String::from_utf8_lossy(&metadata.stderr)
    );
    layers::check(&serde_json::from_slice(&metadata.stdout)?)?;

    for step in [
        "fmt --all --check",
        "clippy --locked --workspace --all-targets --all-features -- --deny warnings",
        "test --locked --workspace --all-features --lib --bins --tests --examples",
        "test --locked --workspace --all-features --doc",
        "doc --locked --workspace --all-features --no-deps",
    ] {
        eprintln!("cargo {step}");
        let status = cargo(step)
            .current_dir(root())
            .env("RUSTDOCFLAGS", "--deny warnings")
            .status()?;
        ensure!(status.success(), "`cargo {step}` failed");
    }
    Ok(())
}

fn gpu_bundle() -> Result<()> {
    const BUNDLE: &str = "target/gpu-bundle";
    let status = cargo("rustc --release --package gpu-bundle --bin gpu-bundle --target-dir target")
        .args(["--", "--codegen", "strip=symbols"])
        .current_dir(root())
        .status()?;
    ensure!(status.success(), "the bundle did not build");
    let built = root().join("target/release/gpu-bundle");
    let bytes = fs::copy(built, root().join(BUNDLE)).context("cannot copy the bundle")?;
    println!("{BUNDLE} ({:.1} MiB)", bytes as f64 / f64::from(1 << 20));
    Ok(())
}

/// Stays in the caller's folder, so that relative paths mean what they say.
fn run_in_release(package: &str, arguments: &[OsString]) -> Result<ExitCode> {
    let mut command = cargo("run --release --package");
    command
        .arg(package)
        .arg("--manifest-path")
        .arg(root().join("Cargo.toml"))
        .arg("--")
        .args(arguments);
    let code = command.status().context("cannot run cargo")?.code();
    Ok(code
        .and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from))
}
