//! Multivariate normal data, under the conjugate prior.

use autodiff::fit;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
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

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let (mut p, k) = (Unconstrained::new(theta), self.origin.len());
        let mu = p.vector(k);
        report("mu", mu);
        let density = match spelling {
            Spelling::Tuned => {
                let l = p.covariance_cholesky(k);
                report_with("Sigma", || l.matmul(l.t()));
                self.prior.cholesky_logpdf(l)
                    + MvNormal::from_cholesky(&self.origin, 10.0 * l)?.logpdf(mu)
                    + MvNormal::from_cholesky(mu, l)?.loglikelihood(&self.log_y)
            }
            Spelling::Plain => {
                let sigma = p.covariance(k);
                self.prior.logpdf(sigma)
                    + MvNormal::new(&self.origin, 100.0 * sigma)?.logpdf(mu)
                    + MvNormal::new(mu, sigma)?.loglikelihood(&self.log_y)
            }
        };
        Ok(density + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let sigma = m.param("Sigma", &self.prior)?;
        let mu = m.param("mu", MvNormal::new(&self.origin, 100.0 * sigma)?)?;
        m.observe("log_y", MvNormal::new(mu, sigma)?, &self.log_y)
    }

    fn stated_last(&self) -> usize {
        self.origin.len()
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let (mut p, k) = (Unconstrained::new(theta), self.origin.len());
        let (mu, sigma) = (p.vector(k), p.covariance(k));
        let mut lp =
            self.prior.logpdf(sigma) + MvNormal::new(&self.origin, 100.0 * sigma)?.logpdf(mu);
        for y in self.log_y.rows() {
            lp += MvNormal::new(mu, sigma)?.logpdf(y);
        }
        Ok(lp + p.log_jacobian())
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
