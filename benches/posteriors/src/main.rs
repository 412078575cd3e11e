//! Checks, times and samples the posteriors in a folder. Run it as `cargo xtask posteriors`.

mod commands;
mod files;
mod models;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum};

use files::Posterior;
use models::MODELS;

/// Prints one JSON line per model.
#[derive(Parser)]
#[command(name = "cargo xtask posteriors", bin_name = "cargo xtask posteriors")]
struct Arguments {
    command: Command,
    /// A folder with data.json and reference.json in a subfolder per model
    dir: PathBuf,
    /// By default, each known model that the folder has
    #[arg(value_parser = PossibleValuesParser::new(MODELS.map(|model| model.name)))]
    models: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Command {
    /// The log density and its gradient at each reference point; fails on a mismatch
    Eval,
    /// The time per gradient at the first reference point
    Bench,
    /// The posterior moments from NUTS
    Sample,
}

fn main() -> ExitCode {
    let Arguments {
        command,
        dir,
        models,
    } = Arguments::parse();
    let chosen: Vec<_> = match models.is_empty() {
        true => MODELS
            .iter()
            .filter(|model| dir.join(model.name).is_dir())
            .collect(),
        false => models
            .iter()
            .flat_map(|name| MODELS.iter().find(|model| model.name == name))
            .collect(),
    };
    if chosen.is_empty() {
        let known = MODELS.map(|model| model.name).join(", ");
        eprintln!(
            "error: {} is not a folder with any of the models {known}",
            dir.display()
        );
        return ExitCode::FAILURE;
    }

    let mut status = ExitCode::SUCCESS;
    for model in chosen {
        if let Err(error) =
            Posterior::read(&dir, model).and_then(|posterior| run(command, &posterior))
        {
            eprintln!("error: {}: {error:#}", model.name);
            status = ExitCode::FAILURE;
        }
    }
    status
}

fn run(command: Command, posterior: &Posterior) -> Result<()> {
    let (line, mismatches) = match command {
        Command::Eval => commands::eval(posterior)?,
        Command::Bench => (commands::bench(posterior)?, Vec::new()),
        Command::Sample => (commands::sample(posterior)?, Vec::new()),
    };
    writeln!(std::io::stdout(), "{line}")?;
    ensure!(
        mismatches.is_empty(),
        "differs from {}:\n  {}",
        posterior.reference_path.display(),
        mismatches.join("\n  ")
    );
    Ok(())
}
