//! The result of a run.

use std::fmt;

use ndarray::{Array3, ArrayView2, ArrayView3, Axis};

use super::chain::Chain;
use super::diagnostics::{bulk_ess, r_hat};
use crate::Error;

pub(super) const CHANGING_QUANTITIES: &str =
    "Nuts: the model must report the same names and shapes at every point";

/// Constrained draws from a posterior. It displays as a table of its [`summary`](Self::summary).
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    names: Vec<String>,
    values: Array3<f64>,
    divergences: usize,
}

/// The posterior of one scalar.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// As in [`Draws::names`].
    pub name: String,
    /// The mean over all chains.
    pub mean: f64,
    /// The standard deviation over all chains.
    pub sd: f64,
    /// The rank-normalised split R-hat. Above about 1.01 the chains have not mixed. It is NaN for a
    /// constant, and for chains of fewer than 8 draws.
    pub r_hat: f64,
    /// The bulk effective sample size, and NaN where `r_hat` is.
    pub ess: f64,
}

impl Draws {
    pub(super) fn from_chains(chains: Vec<Chain>) -> Result<Self, Error> {
        let names = chains[0].names.clone();
        if chains.iter().any(|chain| chain.names != names) {
            return Err(Error::other(CHANGING_QUANTITIES));
        }
        let dim = (
            chains.len(),
            chains[0].values.len() / names.len().max(1),
            names.len(),
        );
        let values = chains
            .iter()
            .flat_map(|chain| chain.values.iter().copied())
            .collect();
        let values = Array3::from_shape_vec(dim, values).expect("every chain ran to its end");
        Ok(Self {
            names,
            values,
            divergences: chains.iter().map(|chain| chain.divergences).sum(),
        })
    }

    /// The name of each scalar. Elements of arrays count from 0, as in `effect[0]` and `cov[0, 1]`.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The draws, by chain, draw and name.
    pub fn values(&self) -> ArrayView3<'_, f64> {
        self.values.view()
    }

    /// The draws of one scalar, by chain and draw.
    pub fn get(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        Some(
            self.values
                .index_axis(Axis(2), self.names.iter().position(|known| known == name)?),
        )
    }

    /// How many of the kept draws ended their trajectory in a divergence or at an invalid point.
    pub fn divergences(&self) -> usize {
        self.divergences
    }

    /// Moments and convergence diagnostics, per name.
    pub fn summary(&self) -> Vec<Summary> {
        let summarise = |(name, draws): (&String, ArrayView2<f64>)| Summary {
            name: name.clone(),
            mean: draws.mean().unwrap_or(f64::NAN),
            sd: draws.std(1.0),
            r_hat: r_hat(draws),
            ess: bulk_ess(draws),
        };
        self.names
            .iter()
            .zip(self.values.axis_iter(Axis(2)))
            .map(summarise)
            .collect()
    }
}

impl fmt::Display for Draws {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = self
            .names
            .iter()
            .map(|name| name.chars().count())
            .max()
            .unwrap_or(0);
        writeln!(
            f,
            "{:width$} {:>10} {:>10} {:>6} {:>7}",
            "", "mean", "sd", "R-hat", "ESS"
        )?;
        for Summary {
            name,
            mean,
            sd,
            r_hat,
            ess,
        } in self.summary()
        {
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
        let (chains, draws, _) = self.values.dim();
        write!(
            f,
            "chains: {chains}, draws per chain: {draws}, divergences: {}",
            self.divergences
        )
    }
}
