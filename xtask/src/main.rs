//! The project's routine commands, run as `cargo xtask <command>`.

mod api;
mod cargo;
mod layers;
mod outside;
mod released;
mod rustdoc;
mod tables;

use std::ffi::OsString;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result};

use cargo::{Metadata, cargo, root, run};

const USAGE: &str = "\
usage: cargo xtask <command>

  test-all                                  layers, format, lints, tests, docs, the API, each feature alone
  api                                       record the public API in api/, and its tables in docs/
  build-times                               time a clean build of the core, and rebuilds of four examples
  check-arviz                               compare exported fits and their diagnostics with python3's ArviZ
  check-compile                             compare 100,000 random compiled programs with the tape
  check-install                             run gradients from outside the checkout, by git URL and archive
  check-memory                              run the tests that stress tapes and programs under valgrind
  check-released                            run the last release's examples and models on today's crates
  compare DIR [model…]                      time the models in DIR beside Stan and JAX
  compare-fits DIR [model…]                 time whole fits of the models in DIR beside CmdStan
  conformance [DIR]                         check values and derivatives against the reference tables
  gpu-bundle                                build one program that checks and times a GPU
  gradbench                                 answer GradBench's requests on stdin
  posteriors eval|bench|sample DIR [model…] check, time or sample the models in DIR
  posteriors generate DIR [model…]          write simulated data for them
  trials wrappers|categories|odes|sparse    print a table of docs/performance.md
  trials lynx DIR                           sample DIR's lotka_volterra with the adaptive solver
  trials nist DIR                           fit NIST's nonlinear regression problems, whose files are in DIR";

fn main() -> Result<ExitCode> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let task = match arguments
        .split_first()
        .map(|(command, rest)| (command.to_str(), rest))
    {
        Some((Some("test-all"), [])) => test_all,
        Some((Some("api"), [])) => api::update,
        Some((Some("build-times"), [])) => outside::build_times,
        Some((Some("check-arviz"), [])) => check_arviz,
        Some((Some("check-compile"), [])) => check_compile,
        Some((Some("check-install"), [])) => outside::check_install,
        Some((Some("check-memory"), [])) => check_memory,
        Some((Some("check-released"), [])) => released::check,
        Some((Some("gpu-bundle"), [])) => gpu_bundle,
        Some((Some(package @ ("conformance" | "gradbench" | "posteriors" | "trials")), rest)) => {
            return run_in_release(package, rest);
        }
        Some((Some("compare" | "compare-fits"), _)) => {
            return run_in_release("posteriors", &arguments);
        }
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    };
    task(&Metadata::of_workspace()?).map(|()| ExitCode::SUCCESS)
}

fn test_all(workspace: &Metadata) -> Result<()> {
    let step = |arguments: &str| {
        eprintln!("cargo {arguments}");
        run(cargo(arguments).env("RUSTDOCFLAGS", "--deny warnings"))
    };
    workspace.released().try_for_each(layers::check)?;
    step("fmt --all --check")?;
    step("clippy --locked --workspace --all-targets --all-features -- --deny warnings")?;
    step("test --locked --workspace --all-features --lib --bins --tests --examples")?;
    step("test --locked --workspace --all-features --doc")?;
    api::check(workspace)?;

    let facade = workspace
        .released()
        .find(|package| package.name == "autodiff")
        .context("the facade is missing")?;
    for feature in [""]
        .into_iter()
        .chain(facade.features.keys().map(String::as_str))
    {
        step(&format!(
            "clippy --locked --package autodiff --no-default-features --features={feature} -- --deny warnings"
        ))?;
    }
    Ok(())
}

/// The selection of packages is `test-all`'s, to reuse its build.
fn check_arviz(_: &Metadata) -> Result<()> {
    run(&mut cargo(
        "test --locked --workspace --all-features --test suite -- --ignored arviz::",
    ))
}

fn check_compile(_: &Metadata) -> Result<()> {
    run(cargo("test --locked --release --package autodiff --features compile --test random_programs -- --nocapture")
        .env("AUTODIFF_PROGRAMS", "100000"))
}

/// Escaped handles, panics in mid-sweep, nested tapes, and generated code. The selection of packages is `test-all`'s, to
/// reuse its build.
fn check_memory(_: &Metadata) -> Result<()> {
    const RUNNER: &str = "target.'cfg(all())'.runner = 'valgrind --quiet --smc-check=all-non-file --error-exitcode=1 --leak-check=full --errors-for-leak-kinds=definite --show-leak-kinds=definite'";
    let selections = [
        (
            "suite",
            "failures:: nesting:: higher_order_rules:: custom::",
        ),
        (
            "compile",
            "calls::a_pa calls::another calls::memory vectors::a_stencil families::regressions",
        ),
    ];
    selections.into_iter().try_for_each(|(test, filters)| {
        run(cargo(&format!(
            "test --locked --workspace --all-features --test {test} --config"
        ))
        .args([RUNNER, "--"])
        .args(filters.split(' '))
        .env("RUST_BACKTRACE", "0"))
    })
}

fn gpu_bundle(_: &Metadata) -> Result<()> {
    const BUNDLE: &str = "target/gpu-bundle";
    run(&mut cargo(
        "rustc --release --package gpu-bundle --bin gpu-bundle --target-dir target -- --codegen strip=symbols",
    ))?;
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
        .args(arguments)
        .current_dir(env::current_dir()?);
    let code = command.status().context("cannot run cargo")?.code();
    Ok(code
        .and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from))
}
