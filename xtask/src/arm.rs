//! Running the NEON kernels and the programs for AArch64 under QEMU.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{cargo, run};

const NEEDS: &str = "this needs `rustup target add aarch64-unknown-linux-gnu`, and Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross";

/// An emulator is too slow for a debug build.
fn on_arm(arguments: &str) -> Command {
    let mut command = cargo(arguments);
    command.envs([
        ("CARGO_BUILD_TARGET", "aarch64-unknown-linux-gnu"),
        (
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER",
            "aarch64-linux-gnu-gcc",
        ),
        (
            "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER",
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
        ),
    ]);
    command
}

/// The kernels' tests. With the folder of some `posteriors`, also their references on the tape and compiled, and random programs.
pub(crate) fn check(posteriors: Option<&OsString>) -> Result<()> {
    run(&mut on_arm(
        "test --locked --release --package chainrules-math --lib --tests",
    ))
    .context(NEEDS)?;
    let Some(dir) = posteriors else { return Ok(()) };
    run(on_arm("test --locked --release --package autodiff --features compile,nuts --test random_programs -- --nocapture").env("AUTODIFF_PROGRAMS", "3000"))?;
    run(
        on_arm("run --locked --release --package posteriors -- eval")
            .arg(std::path::absolute(dir)?)
            .stdout(std::process::Stdio::null()),
    )?;
    println!("the posteriors match their references");
    Ok(())
}
