//! The result of a run.

use std::fmt;

use ndarray::{ArrayView2, ArrayView3};

use crate::fit::{Fit, Summary};

/// Constrained draws from a posterior. It displays as a table of its [`summary`](Self::summary), followed by the warnings of
/// its [`fit`](Self::fit).
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    names: Vec<String>,
    fit: Fit,
}

impl Draws {
    pub(super) fn new(fit: Fit) -> Self {
        let names = fit.quantities.element_names();
        Self { names, fit }
    }

    /// The name of each scalar. Elements of arrays count from 0, as in `effect[0]` and `cov[0, 1]`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The draws, by chain, draw and name.
    pub fn values(&self) -> ArrayView3<'_, f64> {
        self.fit.quantities.values.view()
    }

    /// The draws of one scalar, by chain and draw.
    pub fn get(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        let index = self.names.iter().position(|known| known == name)?;
        Some(self.fit.quantities.column(index))
    }

    /// How many of the kept draws ended their trajectory in a divergence or at an invalid point.
    pub fn divergences(&self) -> usize {
        self.fit.divergences()
    }

    /// Moments and convergence diagnostics, per name.
    pub fn summary(&self) -> Vec<Summary> {
        self.fit.summary()
    }

    /// The same draws with their warnings, statistics, export and plots.
    pub fn fit(&self) -> &Fit {
        &self.fit
    }
}

impl fmt::Display for Draws {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let summary = self.summary();
        let widths = self.names.iter().map(|name| name.chars().count());
        let width = widths.max().unwrap_or(0);
        writeln!(
            f,
            "{:width$} {:>10} {:>10} {:>6} {:>7}",
            "", "mean", "sd", "R-hat", "ESS"
        )?;
        for row @ Summary { name, mean, sd, .. } in &summary {
            let (r_hat, ess) = (row.r_hat, row.ess);
            // Three digits of the sd, and the mean to the same place.
            let decimals = if sd.is_normal() {
                (2.0 - sd.log10().floor()).clamp(0.0, 12.0) as usize
            } else {
                3
            };
            writeln!(
                f,
                "{name:width$} {mean:>10.decimals$} {sd:>10.decimals$} {r_hat:>6.3} {ess:>7.0}"
            )?;
        }
        let (chains, draws, _) = self.values().dim();
        write!(
            f,
            "chains: {chains}, draws per chain: {draws}, divergences: {}",
            self.divergences()
        )?;
        self.fit.write_verdict(f, &summary)
    }
}
