//! An ARMA(1,1) time series.

use std::f64::consts::LN_2;

use autodiff::fit;
use autodiff::prelude::*;

use super::{Model, Spelling};
use crate::files::series;

struct Arma {
    y: Vec<f64>,
}

impl Model for Arma {
    fn dim(&self) -> usize {
        4
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (mu, phi, psi, sigma) = (p.real(), p.real(), p.real(), p.positive());
        for (name, scalar) in [("mu", mu), ("phi", phi), ("psi", psi), ("sigma", sigma)] {
            report(name, scalar);
        }

        let (first, earlier, later) = (
            self.y[0] - mu - phi * mu,
            &self.y[..self.y.len() - 1],
            &self.y[1..],
        );
        let e = match spelling {
            Spelling::Tuned => broadcast_scan(
                (first, mu, phi, psi, earlier, later),
                |(e, mu, phi, psi, before, y)| y - mu - phi * before - psi * e,
            ),
            Spelling::Plain => {
                let mut e = vec![first];
                for t in 0..later.len() {
                    e.push(later[t] - mu - phi * earlier[t] - psi * e[t]);
                }
                Var::from_iter(e)
            }
        };
        Ok(Normal::new(0.0, 10.0)?.logpdf(mu)
            + Normal::new(0.0, 2.0)?.logpdf(phi)
            + Normal::new(0.0, 2.0)?.logpdf(psi)
            + (Cauchy::new(0.0, 2.5)?.logpdf(sigma) + LN_2)
            + Normal::new(0.0, sigma)?.loglikelihood(e)
            + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let mu = m.param("mu", Normal::new(0.0, 10.0)?)?;
        let phi = m.param("phi", Normal::new(0.0, 2.0)?)?;
        let psi = m.param("psi", Normal::new(0.0, 2.0)?)?;
        let half_cauchy = Cauchy::new(0.0, 2.5)?.truncated(0.0, f64::INFINITY)?;
        let sigma = m.param("sigma", half_cauchy)?;
        let mut mean = mu + phi * mu;
        for &y in &self.y {
            m.observe("y", Normal::new(mean, sigma)?, y)?;
            mean = mu + phi * y + psi * (y - mean);
        }
        Ok(())
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (mu, phi, psi, sigma) = (p.real(), p.real(), p.real(), p.positive());
        let mut lp = Normal::new(0.0, 10.0)?.logpdf(mu)
            + Normal::new(0.0, 2.0)?.logpdf(phi)
            + Normal::new(0.0, 2.0)?.logpdf(psi)
            + (Cauchy::new(0.0, 2.5)?.logpdf(sigma) + LN_2);
        let mut e = self.y[0] - mu - phi * mu;
        lp += Normal::new(0.0, sigma)?.logpdf(e);
        for t in 1..self.y.len() {
            e = self.y[t] - (mu + phi * self.y[t - 1] + psi * e);
            lp += Normal::new(0.0, sigma)?.logpdf(e);
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    Ok(Box::new(Arma {
        y: series(json, "T")?,
    }))
}
