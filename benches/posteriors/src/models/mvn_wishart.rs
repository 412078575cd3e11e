//! Multivariate normal data, under the conjugate prior.

use autodiff::prelude::*;
use serde::Deserialize;

use super::Model;
use crate::files::matrix;

struct MvnWishart {
    /// A row per observation.
    log_y: Array2<f64>,
    prior: InverseWishart<f64>,
    origin: Array1<f64>,
}

impl Model for MvnWishart {
    fn dim(&self) -> usize {
        self.origin.len() * (self.origin.len() + 3) / 2
    }

    fn log_density(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let (mut p, k) = (Unconstrained::new(theta), self.origin.len());
        let (mu, sigma) = (p.vector(k), p.covariance(k));
        report("mu", mu);
        report("Sigma", sigma);

        let l = cholesky(sigma)?;
        Ok(self.prior.logpdf(sigma)
            + MvNormal::from_cholesky(&self.origin, 10.0 * l)?.logpdf(mu)
            + MvNormal::from_cholesky(mu, l)?.loglikelihood(&self.log_y)
            + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "N")]
        rows: usize,
        #[serde(rename = "K")]
        columns: usize,
        y: Vec<Vec<f64>>,
    }
    let Data { rows, columns, y } = serde_json::from_str(json)?;
    anyhow::ensure!(rows > 0, "`N` is 0");
    let y = matrix("y", &y, ("N", rows), ("K", columns))?;
    anyhow::ensure!(
        y.iter().all(|&y| y > 0.0),
        "`y` has a value that is not positive"
    );
    let prior = InverseWishart::new(columns as f64 + 2.0, Array2::<f64>::eye(columns))?;
    Ok(Box::new(MvnWishart {
        log_y: y.ln(),
        prior,
        origin: Array1::zeros(columns),
    }))
}
