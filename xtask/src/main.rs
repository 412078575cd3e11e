//! The project's routine commands, run as `cargo xtask <command>`.

mod api;
mod arm;
mod cargo;
mod layers;
mod outside;
mod released;
mod rustdoc;
mod tables;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use cargo::{Metadata, cargo, has_mpi, root, run};

const USAGE: &str = "\
usage: cargo xtask <command>

  test-all                                  layers, format, lints, tests, docs and the API
  api                                       record the public API in api/, and its tables in docs/
  build-times                               time a clean build of the core, and rebuilds of four examples
  check-arm [DIR]                           run the kernels on an emulated ARM; with DIR, its models and random programs too
  check-arviz                               compare exported fits and their diagnostics with python3's ArviZ
  check-compile                             compare 100,000 random compiled programs with the tape
  check-features                            lint each feature alone, and build beside other versions of cudarc
  check-install                             run gradients from outside the checkout, by git URL and archive
  check-memory                              run the tests that stress tapes and programs under valgrind
  check-mpi                                 fit the sharded example under mpirun
  check-python                              call the example library from python3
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
  trials nist DIR                           fit NIST's nonlinear regression problems, whose files are in DIR
  trials ranks                              time a sum over ranks: build `trials` with its feature `mpi`, and start it by mpirun

With AUTODIFF_MPI=1 in the environment, each command covers the feature `mpi` too.";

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
        Some((Some("check-features"), [])) => outside::check_features,
        Some((Some("check-mpi"), [])) => check_mpi,
        Some((Some("check-python"), [])) => check_python,
        Some((Some("check-arm"), dir @ ([] | [_]))) => {
            return arm::check(dir.first()).map(|()| ExitCode::SUCCESS);
        }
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
    let everything = workspace.everything();
    let step = |arguments: &str| {
        eprintln!("cargo {arguments}");
        run(cargo(arguments)
            .env("RUSTDOCFLAGS", "--deny warnings")
            .env("AUTODIFF_SELECTION", &everything))
    };
    workspace.released().try_for_each(layers::check)?;
    step("fmt --all --check")?;
    step(&format!(
        "clippy --locked --all-targets {everything} -- --deny warnings"
    ))?;
    step(&format!(
        "test --locked --lib --bins --tests --examples {everything}"
    ))?;
    step(&format!("test --locked --doc {everything}"))?;
    api::check(workspace)?;
    step("clippy --locked --package autodiff -- --deny warnings")
}

fn check_arviz(workspace: &Metadata) -> Result<()> {
    run(&mut cargo(&format!(
        "test --locked --test suite {} -- --ignored arviz::",
        workspace.everything()
    )))
}

/// Builds an example, and gives the folder that has it.
fn built_example(workspace: &Metadata, name: &str) -> Result<PathBuf> {
    run(&mut cargo(&format!(
        "build --locked --example {name} {}",
        workspace.everything()
    )))?;
    Ok(workspace.target_directory.join("debug/examples"))
}

fn check_mpi(workspace: &Metadata) -> Result<()> {
    ensure!(has_mpi(), "install MPI and set AUTODIFF_MPI=1");
    let example = built_example(workspace, "sharded")?.join("sharded");
    run(Command::new("mpirun")
        .args(["-n", "2"])
        .arg(example)
        .env("MPIEXEC_TIMEOUT", "120"))
}

fn check_python(workspace: &Metadata) -> Result<()> {
    let library = built_example(workspace, "from_python")?
        .join(format!("{DLL_PREFIX}from_python{DLL_SUFFIX}"));
    run(Command::new("python3")
        .arg(root().join("crates/autodiff/examples/from_python.py"))
        .arg(library))
}

fn check_compile(_: &Metadata) -> Result<()> {
    run(cargo("test --locked --release --package autodiff --features compile --test random_programs -- --nocapture")
        .env("AUTODIFF_PROGRAMS", "100000"))
}

/// Escaped handles, panics in mid-sweep, nested tapes, and generated code.
fn check_memory(workspace: &Metadata) -> Result<()> {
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
            "test --locked --test {test} {} --config",
            workspace.everything()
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
