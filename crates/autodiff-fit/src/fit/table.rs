//! A fit as text.

use std::fmt::{self, Write};

use chainrules_core::Error;

use super::{Fit, Method, Rejection, Summary};

/// An array with more elements than this shows only those at its `ENDS`.
const LONGEST: usize = 10;
const ENDS: usize = 3;

const MOST_REASONS: usize = 5;
const LINE_WIDTH: usize = 100;

const HEADINGS: [&str; 10] = [
    "", "mean", "sd", "5%", "50%", "95%", "MCSE", "bulk ESS", "tail ESS", "R-hat",
];

/// `x` down to the place of the last of `digits` of `scale`.
fn number(x: f64, scale: f64, digits: i32) -> String {
    let magnitude = |x: f64| {
        if x.is_normal() {
            x.abs().log10().floor() as i32
        } else {
            0
        }
    };
    match (magnitude(scale) - digits + 1, magnitude(x)) {
        _ if x.is_nan() => "-".into(),
        (last @ -8.., ..9) => format!("{x:.*}", (-last).max(0) as usize),
        (last, first) => format!("{x:.*e}", (first - last).clamp(1, 15) as usize),
    }
}

fn cells(row: &Summary) -> Vec<String> {
    let within = |x: f64, spread: f64| match number(x, x, 6) {
        _ if spread.is_normal() => number(x, spread, 3),
        // A constant has no spread to go by.
        text if text.contains('.') && !text.contains('e') => {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        text => text,
    };
    // Under heavy tails the standard deviation would leave no digit of a quantile.
    let [low, _, high] = row.quantiles;
    let bulk = Some(high - low)
        .filter(|&width| width > 0.0)
        .map_or(row.sd, |width| width.min(row.sd));
    let moments = [row.mean, row.sd].map(|x| within(x, row.sd));
    let diagnostics = [
        number(row.mcse, row.mcse, 2),
        number(row.ess, 1.0, 1),
        number(row.tail_ess, 1.0, 1),
        number(row.r_hat, 1.0, 4),
    ];
    let quantiles = row.quantiles.map(|x| within(x, bulk));
    [&[row.name.clone()][..], &moments, &quantiles, &diagnostics].concat()
}

/// The first column to the left, and the others to the right. A row with one cell is a remark, and sets no width.
fn aligned(out: &mut dyn Write, rows: &[Vec<String>]) -> fmt::Result {
    let full = || rows.iter().filter(|row| row.len() > 1);
    let width = |i: usize| full().map(|row| row[i].chars().count()).max().unwrap_or(0);
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    for row in rows {
        let first = if row.len() > 1 { widths[0] } else { 0 };
        write!(out, "{:first$}", row[0])?;
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            write!(out, "  {cell:>width$}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// On a new line, after `label`, and indented as far where it goes on.
fn paragraph(out: &mut dyn Write, label: &str, text: &str) -> fmt::Result {
    write!(out, "\n{label}")?;
    let mut column = label.len();
    for word in text.split(' ') {
        let len = 1 + word.chars().count();
        if column + len > LINE_WIDTH && column > label.len() {
            write!(out, "\n{:1$}", "", label.len())?;
            column = label.len();
        }
        write!(out, " {word}")?;
        column += len;
    }
    Ok(())
}

enum Line {
    Column(usize),
    Remark(String),
}

impl Fit {
    /// What the fit displays as, with a row for each element of these quantities alone. The warnings are still those of all.
    ///
    /// # Errors
    /// If the fit lacks one of the names.
    pub fn table(&self, names: &[&str]) -> Result<String, Error> {
        let (columns, mut text) = (self.quantities.select(names)?, String::new());
        let lines = columns.into_iter().map(Line::Column).collect();
        self.write(&mut text, lines).map_err(Error::other)?;
        Ok(text)
    }

    fn write(&self, out: &mut dyn Write, lines: Vec<Line>) -> fmt::Result {
        let (summary, (chains, draws)) = (self.summary(), self.dim());
        let headings = match self.plan.method {
            Method::Sample => &HEADINGS[..],
            Method::Prior | Method::Laplace => &HEADINGS[..7],
            Method::Mode => &["", "mode"],
        };
        let mut rows = vec![Vec::from_iter(
            headings.iter().map(|&heading| heading.into()),
        )];
        rows.extend(lines.into_iter().map(|line| match line {
            Line::Column(i) => cells(&summary[i])[..headings.len()].into(),
            Line::Remark(remark) => vec![remark],
        }));
        aligned(out, &rows)?;
        let all = chains * draws;
        match self.plan.method {
            Method::Sample => write!(
                out,
                "chains: {chains}, draws per chain: {draws}, divergences: {}",
                self.divergences()
            ),
            Method::Prior => write!(out, "independent draws from the prior: {all}"),
            Method::Laplace => write!(
                out,
                "independent draws from a normal approximation at the mode: {all}"
            ),
            Method::Mode => write!(out, "a local maximum of the density"),
        }?;
        self.write_verdict(out, &summary)
    }

    /// The most common rejections after warm-up, and the warnings, each on a new line.
    pub(crate) fn write_verdict(&self, out: &mut dyn Write, summary: &[Summary]) -> fmt::Result {
        let after_warmup = self.rejections.iter().filter(|each| each.count > 0);
        for Rejection { count, reason, .. } in after_warmup.take(MOST_REASONS) {
            paragraph(out, "rejected:", &format!("{count} × {reason}"))?;
        }
        for warning in self.warnings_from(summary) {
            paragraph(out, "warning:", &warning.to_string())?;
        }
        Ok(())
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = Vec::new();
        for (named, span) in self.quantities.spans() {
            if f.alternate() || span.len() <= LONGEST {
                lines.extend(span.map(Line::Column));
                continue;
            }
            lines.extend(span.clone().take(ENDS).map(Line::Column));
            let (more, name) = (span.len() - 2 * ENDS, &named.name);
            lines.push(Line::Remark(format!("… {more} more of {name}")));
            lines.extend((span.end - ENDS..span.end).map(Line::Column));
        }
        self.write(f, lines)
    }
}
