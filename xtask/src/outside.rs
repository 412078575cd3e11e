//! Using the crates as a user does, from a package outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::cargo::{Metadata, Package, cargo, root, run};

/// A package in a temporary folder, with the third-party versions of our own lock file.
struct Project<'a> {
    folder: TempDir,
    workspace: &'a Metadata,
}

impl<'a> Project<'a> {
    fn new(workspace: &'a Metadata, dependencies: &str) -> Result<Self> {
        let folder = TempDir::new()?;
        let manifest = format!(
            "[package]\nname = \"user\"\nedition = \"2024\"\n[workspace]\n[profile.dev]\ndebug = false\n[dependencies]\n{dependencies}\n"
        );
        fs::write(folder.path().join("Cargo.toml"), manifest)?;
        fs::copy(root().join("Cargo.lock"), folder.path().join("Cargo.lock"))?;
        fs::create_dir(folder.path().join("src"))?;
        Ok(Self { folder, workspace })
    }

    fn write_program(&self, source: &str) -> Result<()> {
        let program =
            fs::read(root().join(source)).with_context(|| format!("cannot read {source}"))?;
        Ok(fs::write(self.folder.path().join("src/main.rs"), program)?)
    }

    /// The projects share their build products.
    fn cargo(&self, arguments: &str) -> Command {
        let mut command = cargo(arguments);
        command.current_dir(&self.folder).env(
            "CARGO_TARGET_DIR",
            self.workspace.target_directory.join("outside"),
        );
        command
    }
}

/// Runs the program for the crate `name`, which is its one dependency beside ndarray.
fn install(workspace: &Metadata, name: &str, source: &str) -> Result<()> {
    let project = Project::new(workspace, &format!("ndarray = '*'\n{name} = {source}"))?;
    project.write_program(&format!(
        "xtask/outside/src/bin/with_{}.rs",
        name.replace('-', "_")
    ))?;
    for package in Metadata::resolved(project.folder.path())?.packages {
        check_origin(workspace, name, &package)?;
    }
    run(&mut project.cargo("run --quiet"))?;
    if name == "autodiff" {
        let features = workspace
            .facade()?
            .usable_features()
            .map(|feature| format!("autodiff/{feature}"));
        run(project
            .cargo("check --quiet --features")
            .arg(Vec::from_iter(features).join(",")))?;
    }
    Ok(())
}

pub(crate) fn check_features(workspace: &Metadata) -> Result<()> {
    for feature in [""]
        .into_iter()
        .chain(workspace.facade()?.usable_features())
    {
        eprintln!("the features [{feature}]");
        run(&mut cargo(&format!(
            "clippy --quiet --locked --package autodiff --no-default-features --features={feature} -- --deny warnings"
        )))?;
    }
    let source = path_source(&root().join("crates/autodiff"));
    for choice in [
        "'cuda-12000', 'dynamic-loading'",
        "'cuda-13020', 'dynamic-linking'",
    ] {
        eprintln!("cudarc with [{choice}]");
        let dependencies = format!(
            "autodiff = {{ {source}, default-features = false, features = ['cuda-any'] }}\ncudarc = {{ version = '0.19', default-features = false, features = [{choice}] }}"
        );
        let project = Project::new(workspace, &dependencies)?;
        fs::write(
            project.folder.path().join("src/lib.rs"),
            "pub use autodiff::gpu::Device;",
        )?;
        run(&mut project.cargo("check --quiet"))?;
    }
    Ok(())
}

fn check_origin(
    workspace: &Metadata,
    installed: &str,
    Package { name, source, .. }: &Package,
) -> Result<()> {
    let is_ours = workspace.released().any(|ours| ours.name == *name);
    let is_from_registry = source
        .as_ref()
        .is_some_and(|source| !source.starts_with("git+"));
    ensure!(
        !(is_ours && is_from_registry),
        "{name} resolves to the registry, where it is another project"
    );
    ensure!(
        installed == "autodiff" || name != "autodiff-tape",
        "{installed} pulls in the tape"
    );
    Ok(())
}

/// The git dependencies get the last commit, and the archives the files as they are.
pub(crate) fn check_install(workspace: &Metadata) -> Result<()> {
    let git = format!("{{ git = 'file://{}' }}", root().display());
    for name in [
        "autodiff",
        "chainrules-core",
        "distributions",
        "recursive-arrays",
    ] {
        eprintln!("{name} by git URL");
        install(workspace, name, &git)?;
    }

    eprintln!("autodiff from the archives");
    let mut package = cargo("package --quiet --locked --workspace --no-verify --allow-dirty");
    run(&mut package)?;
    let (unpacked, mut patches, mut facade) = (TempDir::new()?, String::new(), String::new());
    for Package { name, version, .. } in workspace.released() {
        let archive = workspace
            .target_directory
            .join(format!("package/{name}-{version}.crate"));
        run(Command::new("tar")
            .arg("-xzf")
            .arg(archive)
            .current_dir(&unpacked))?;
        let source = path_source(&unpacked.path().join(format!("{name}-{version}")));
        match name.as_str() {
            "autodiff" => facade = format!("{{ {source} }}"),
            _ => patches += &format!("{name} = {{ {source} }}\n"),
        }
    }
    install(
        workspace,
        "autodiff",
        &format!("{facade}\n[patch.crates-io]\n{patches}"),
    )
}

fn path_source(folder: &Path) -> String {
    format!("path = '{}'", folder.display())
}

fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    run(command)?;
    Ok(start.elapsed().as_secs_f64())
}

pub(crate) fn build_times(workspace: &Metadata) -> Result<()> {
    const ROUNDS: usize = 3;
    run(&mut cargo("fetch --locked"))?;
    for profile in ["dev", "release"] {
        let empty = TempDir::new()?;
        let mut build = cargo("build --quiet --package chainrules-core --profile");
        let clean = seconds(build.arg(profile).env("CARGO_TARGET_DIR", empty.path()))?;
        println!("chainrules-core and its dependencies, {profile}: {clean:.1} s");
    }
    let source = path_source(&root().join("crates/autodiff"));
    let project = Project::new(
        workspace,
        &format!(
            "autodiff = {{ {source}, features = ['argmin', 'nuts'] }}\nctrlc = '3'\n[features]\ncompile = ['autodiff/compile']\nplot = ['autodiff/plot']"
        ),
    )?;
    for profile in ["dev", "release"] {
        for example in ["black_box", "eight_schools", "kalman", "correlated_effects"] {
            // The first build of all makes the dependencies too, and so is never the best.
            let mut best = [f64::INFINITY; 2];
            for _ in 0..ROUNDS {
                for (features, best) in ["", "compile"].iter().zip(&mut best) {
                    project.write_program(&format!("crates/autodiff/examples/{example}.rs"))?;
                    let mut build = project.cargo(&format!(
                        "build --quiet --profile {profile} --features={features}"
                    ));
                    *best = best.min(seconds(build.env("CARGO_INCREMENTAL", "0"))?);
                }
            }
            let [without, with] = best;
            println!("{example} alone, {profile}: {without:.1} s, with `compile` {with:.1} s");
        }
    }
    Ok(())
}

#[test]
fn a_namesake_from_the_registry_and_a_needless_tape_are_noticed() -> Result<()> {
    let workspace = Metadata::of_workspace()?;
    let allows = |installed, name: &str, source: &str| {
        let package = Package {
            name: name.into(),
            source: Some(source.into()),
            ..Package::default()
        };
        check_origin(&workspace, installed, &package).is_ok()
    };
    assert!(
        allows("autodiff", "autodiff-tape", "git+file:///autodiff")
            && allows("autodiff", "ndarray", "registry+")
    );
    assert!(!allows("autodiff", "chainrules-core", "registry+"));
    assert!(!allows(
        "distributions",
        "autodiff-tape",
        "git+file:///autodiff"
    ));
    Ok(())
}
