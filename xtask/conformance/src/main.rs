//! Runs the reference tables through the public API, in both modes. Run it as
//! `cargo xtask conformance [DIR]`.

mod linalg;
mod multivariate;
mod scalar;
mod table;
mod tolerance;
mod univariate;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use table::{Outcome, check_rows};

const OWN_TABLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/reference");

const TABLES: [(&str, fn(&str) -> Result<Vec<Outcome>>); 4] = [
    ("scalar", |text| check_rows(text, scalar::check)),
    ("univariate", |text| check_rows(text, univariate::check)),
    ("multivariate", |text| check_rows(text, multivariate::check)),
    ("linalg", |text| check_rows(text, linalg::check)),
];

/// The extreme rows that miss their tolerance. docs/accuracy.md says by how much, and why.
const EXCEPTIONS: [(&str, usize); 15] = [
    ("univariate", 419),
    ("univariate", 443),
    ("univariate", 444),
    ("univariate", 678),
    ("univariate", 705),
    ("univariate", 822),
    ("univariate", 1020),
    ("univariate", 1421),
    ("univariate", 1423),
    ("univariate", 1424),
    ("univariate", 1509),
    ("univariate", 1627),
    ("univariate", 1680),
    ("multivariate", 113),
    ("multivariate", 194),
];

fn main() -> ExitCode {
    let dir = env::args_os()
        .nth(1)
        .map_or(OWN_TABLES.into(), PathBuf::from);
    match run(&dir, &mut io::stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(dir: &Path, out: &mut impl Write) -> Result<()> {
    let (mut summaries, mut unexpected) = (Vec::new(), 0);
    for (name, check) in TABLES {
        let path = dir.join(format!("{name}.jsonl"));
        let text = std::fs::read_to_string(&path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let outcomes = check(&text).with_context(|| format!("{} is malformed", path.display()))?;
        let (mut passed, mut failed, mut skipped) = (0, 0, 0);
        for (row, outcome) in (1..).zip(outcomes) {
            match outcome {
                Outcome::Passed => passed += 1,
                Outcome::Skipped => skipped += 1,
                Outcome::Failed(reason) => {
                    let is_known = EXCEPTIONS.contains(&(name, row));
                    writeln!(
                        out,
                        "{name} row {row}{}: {reason}",
                        if is_known { " (a known exception)" } else { "" }
                    )?;
                    failed += 1;
                    unexpected += usize::from(!is_known);
                }
            }
        }
        summaries.push(format!(
            "{name}: {passed} passed, {failed} failed, {skipped} skipped"
        ));
    }
    writeln!(out, "{}", summaries.join("\n"))?;
    ensure!(
        unexpected == 0,
        "{unexpected} rows failed that are not known exceptions"
    );
    Ok(())
}

#[test]
fn the_tables_pass_on_every_instruction_set() {
    for set in chainrules_math::InstructionSet::available() {
        let mut report = Vec::new();
        let result = set.run(|| run(OWN_TABLES.as_ref(), &mut report));
        assert!(
            result.is_ok(),
            "on {}:\n{}",
            set.name(),
            String::from_utf8_lossy(&report)
        );
    }
}

#[test]
fn a_wrong_or_malformed_row_is_reported() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let with_scalar_rows = |rows: &str| {
        for (name, _) in TABLES {
            std::fs::write(
                dir.path().join(format!("{name}.jsonl")),
                if name == "scalar" { rows } else { "" },
            )
            .unwrap();
        }
        let mut report = Vec::new();
        let error = run(dir.path(), &mut report).unwrap_err();
        format!("{}{error:#}", String::from_utf8_lossy(&report))
    };
    let report = with_scalar_rows(
        r#"{"fn":"exp","tag":"ordinary","args":[0],"value":1,"grad":[1]}
           {"fn":"exp","tag":"ordinary","args":[0],"value":1,"grad":[1.000001]}
           {"fn":"unknown","tag":"ordinary","args":[0],"value":1}"#,
    );
    assert!(
        report.starts_with("scalar row 2: exp")
            && report.contains("scalar: 1 passed, 1 failed, 1 skipped")
    );
    assert!(with_scalar_rows("{\"fn\":").contains("scalar.jsonl is malformed"));
    Ok(())
}
