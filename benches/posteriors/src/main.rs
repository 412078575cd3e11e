//! Checks, times, samples and simulates the posteriors in a folder. Run it as `cargo xtask posteriors`.

mod commands;
mod compare;
mod compare_fits;
mod files;
mod generate;
mod models;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Parser, ValueEnum};

use compare::Table;
use files::Posterior;
use models::MODELS;

/// `eval`, `bench`, `sample` and `compare-fits` print one JSON line per model.
#[derive(Parser)]
#[command(name = "cargo xtask posteriors", bin_name = "cargo xtask posteriors")]
struct Arguments {
    command: Command,
    /// A folder with data.json and reference.json in a subfolder per model
    dir: PathBuf,
    /// By default, each known model that the folder has
    #[arg(value_parser = PossibleValuesParser::new(MODELS.map(|model| model.name)))]
    models: Vec<String>,
    /// For `generate`: a factor on the number of observations
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// For `compare`: where to write a chart, in SVG
    #[arg(long)]
    chart: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Command {
    /// The log density and its gradient at each reference point; fails on a mismatch
    Eval,
    /// The time per gradient at the first reference point
    Bench,
    /// The posterior moments from NUTS
    Sample,
    /// Write simulated data, with reference points from this library
    Generate,
    /// Time each model beside Stan and JAX, and print a table
    Compare,
    /// The least effective sample size per second of whole runs, beside CmdStan's
    CompareFits,
}

fn main() -> ExitCode {
    let Arguments {
        command,
        dir,
        models,
        scale,
        chart,
    } = Arguments::parse();
    let chosen: Vec<_> = match models.is_empty() {
        true => MODELS
            .iter()
            .filter(|model| matches!(command, Command::Generate) || dir.join(model.name).is_dir())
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

    let (mut status, mut table) = (ExitCode::SUCCESS, Table::default());
    for model in chosen {
        let read = || Posterior::read(&dir, model);
        let outcome = match command {
            Command::Eval => read().and_then(|posterior| check(&posterior)),
            Command::Bench => read().and_then(|posterior| print(commands::bench(&posterior)?)),
            Command::Sample => read().and_then(|posterior| print(commands::sample(&posterior)?)),
            Command::Generate => generate::write(&dir, model, scale),
            Command::CompareFits => {
                read().and_then(|posterior| print(compare_fits::measure(&dir, model, &posterior)?))
            }
            Command::Compare => read().and_then(|posterior| table.measure(&dir, &posterior)),
        };
        if let Err(error) = outcome {
            eprintln!("error: {}: {error:#}", model.name);
            status = ExitCode::FAILURE;
        }
    }
    if let Err(error) = table.write(chart.as_deref()) {
        eprintln!("error: {error:#}");
        status = ExitCode::FAILURE;
    }
    status
}

fn print(line: String) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

fn check(posterior: &Posterior) -> Result<()> {
    let (line, mismatches) = commands::eval(posterior)?;
    print(line)?;
    ensure!(
        mismatches.is_empty(),
        "differs from {}:\n  {}",
        posterior.reference_path.display(),
        mismatches.join("\n  ")
    );
    Ok(())
}
