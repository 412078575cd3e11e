//! The nonlinear regression problems of NIST's Statistical Reference Datasets, against their certified values.

use std::f64::consts::{PI, TAU};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use autodiff::prelude::*;

/// The response, from the parameters and the predictors.
type Curve = fn(&[Var<f64>], &[f64]) -> Var<f64>;

fn polynomial(coefficients: &[Var<f64>], x: f64) -> Var<f64> {
    coefficients
        .iter()
        .rfold(Var::constant(0.0), |sum, &b| sum * x + b)
}

const CURVES: [(&str, Curve); 18] = [
    ("Bennett5", |b, x| b[0] * (b[1] + x[0]).powf(-b[2].recip())),
    ("BoxBOD Misra1a", |b, x| b[0] * (1.0 - (-b[1] * x[0]).exp())),
    ("Chwirut1 Chwirut2", |b, x| {
        (-b[0] * x[0]).exp() / (b[1] + b[2] * x[0])
    }),
    ("DanWood", |b, x| b[0] * (b[1] * x[0].ln()).exp()),
    ("ENSO", |b, x| {
        let wave = |period: Var<f64>, k: usize| {
            b[k] * (TAU * x[0] / period).cos() + b[k + 1] * (TAU * x[0] / period).sin()
        };
        b[0] + wave(Var::constant(12.0), 1) + wave(b[3], 4) + wave(b[6], 7)
    }),
    ("Eckerle4", |b, x| {
        b[0] / b[1] * (-0.5 * ((x[0] - b[2]) / b[1]).powi(2)).exp()
    }),
    ("Gauss1 Gauss2 Gauss3", |b, x| {
        let peak = |k: usize| b[k] * (-((x[0] - b[k + 1]) / b[k + 2]).powi(2)).exp();
        b[0] * (-b[1] * x[0]).exp() + peak(2) + peak(5)
    }),
    ("Hahn1 Kirby2 Thurber", |b, x| {
        let (above, below) = b.split_at(b.len().div_ceil(2));
        polynomial(above, x[0]) / (1.0 + x[0] * polynomial(below, x[0]))
    }),
    ("Lanczos1 Lanczos2 Lanczos3", |b, x| {
        b.chunks(2).map(|b| b[0] * (-b[1] * x[0]).exp()).sum()
    }),
    ("MGH09", |b, x| {
        b[0] * x[0] * (x[0] + b[1]) / (x[0] * (x[0] + b[2]) + b[3])
    }),
    ("MGH10", |b, x| b[0] * (b[1] / (x[0] + b[2])).exp()),
    ("MGH17", |b, x| {
        b[0] + b[1] * (-x[0] * b[3]).exp() + b[2] * (-x[0] * b[4]).exp()
    }),
    ("Misra1b", |b, x| {
        b[0] * (1.0 - (1.0 + b[1] * x[0] / 2.0).powi(-2))
    }),
    ("Misra1c", |b, x| {
        b[0] * (1.0 - (1.0 + 2.0 * b[1] * x[0]).sqrt().recip())
    }),
    ("Misra1d", |b, x| b[0] * b[1] * x[0] / (1.0 + b[1] * x[0])),
    ("Nelson", |b, x| b[0] - b[1] * x[0] * (-b[2] * x[1]).exp()),
    ("Rat42 Rat43", |b, x| {
        b[0] / (1.0 + (b[1] - b[2] * x[0]).exp())
            .powf(b.get(3).map_or(Var::constant(1.0), |b| b.recip()))
    }),
    ("Roszman1", |b, x| {
        b[0] - b[1] * x[0] - (b[2] / (x[0] - b[3])).atan() / PI
    }),
];

struct Problem {
    /// For each parameter: two starts, the certified value and its standard error.
    parameters: Vec<Vec<f64>>,
    /// For each observation: the response, and then the predictors.
    data: Vec<Vec<f64>>,
}

impl Problem {
    fn read(file: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(file)?;
        let numbers = |line: &str| {
            line.split_whitespace()
                .map(str::parse)
                .collect::<Result<Vec<f64>, _>>()
        };
        let (head, table) = text
            .rsplit_once("Data:")
            .context("it has no line that starts with `Data:`")?;
        let is_parameter = |name: &str| {
            name.trim()
                .strip_prefix('b')
                .is_some_and(|k| k.parse::<u8>().is_ok())
        };
        let parameters = head
            .lines()
            .filter_map(|line| line.split_once('='))
            .filter(|(name, _)| is_parameter(name));
        let problem = Self {
            parameters: parameters
                .map(|(_, line)| numbers(line))
                .collect::<Result<_, _>>()?,
            data: table
                .lines()
                .skip(1)
                .filter(|line| !line.trim().is_empty())
                .map(numbers)
                .collect::<Result<_, _>>()?,
        };
        ensure!(
            problem.parameters.len() > 1 && problem.parameters.iter().all(|row| row.len() == 4),
            "its parameters lack starts or certified values"
        );
        ensure!(
            problem.data.iter().all(|row| row.len() > 1),
            "an observation has no predictor"
        );
        Ok(problem)
    }

    /// The fewest correct digits among some values for this column of the parameters. NIST gives eleven.
    fn digits(&self, values: &Array1<f64>, column: usize) -> f64 {
        let digits = self
            .parameters
            .iter()
            .zip(values)
            .map(|(row, got)| -(got / row[column] - 1.0).abs().log10());
        digits.fold(11.0, |least, digits| least.min(digits.max(0.0)))
    }
}

pub(crate) fn check(dir: &Path) -> Result<()> {
    println!(
        "| Problem | start | steps | digits of the parameters | digits of their standard errors |\n| --- | --: | --: | --: | --: |"
    );
    let (mut solved, mut are_errors_right) = ([0; 2], true);
    for (name, curve) in CURVES
        .iter()
        .flat_map(|&(names, curve)| names.split(' ').map(move |name| (name, curve)))
    {
        let file = dir.join(format!("{name}.dat"));
        let problem =
            Problem::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        let response = |y: f64| if name == "Nelson" { y.ln() } else { y };
        let residuals = |b: Var<Array1<f64>>| {
            Ok(Var::from_iter(problem.data.iter().map(|row| {
                curve(&b.to_vec(), &row[1..]) - response(row[0])
            })))
        };
        for start in 0..2 {
            match least_squares(
                residuals,
                &problem.parameters.iter().map(|row| row[start]).collect(),
            ) {
                Ok(fit) => {
                    let digits = [
                        problem.digits(&fit.point, 2),
                        problem.digits(&fit.standard_errors, 3),
                    ];
                    println!(
                        "| {name} | {} | {} | {:.1} | {:.1} |",
                        start + 1,
                        fit.iterations,
                        digits[0],
                        digits[1]
                    );
                    solved[start] += usize::from(digits[0] >= 6.0);
                    // The residuals of Lanczos1 are no larger than the rounding of its data.
                    are_errors_right &= digits[0] < 6.0 || digits[1] >= 4.0 || name == "Lanczos1";
                }
                Err(error) => println!("| {name} | {} | | {error} | |", start + 1),
            }
        }
    }
    println!(
        "\nOf 27 problems, {} have 6 digits from the first start and {} from the second.",
        solved[0], solved[1]
    );
    ensure!(
        solved[0] >= 26 && solved[1] == 27,
        "too few problems are solved"
    );
    ensure!(are_errors_right, "a standard error has fewer than 4 digits");
    Ok(())
}
