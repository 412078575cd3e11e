//! A GARCH(1,1) time series, with flat priors.

use anyhow::ensure;
use autodiff::fit::{self, Flat};
use autodiff::measures::constraints::{Interval, Lower};
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::check_lengths;

struct Garch {
    sigma1: f64,
    y: Vec<f64>,
}

impl Model for Garch {
    fn dim(&self) -> usize {
        4
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (mu, alpha0, alpha1) = (p.real(), p.positive(), p.interval(0.0, 1.0)?);
        let beta1 = p.interval(0.0, 1.0 - alpha1)?;
        for (name, scalar) in [
            ("mu", mu),
            ("alpha0", alpha0),
            ("alpha1", alpha1),
            ("beta1", beta1),
        ] {
            report(name, scalar);
        }

        let (v1, earlier) = (self.sigma1.powi(2), &self.y[..self.y.len() - 1]);
        let v = match spelling {
            Spelling::Tuned => broadcast_scan(
                (v1, alpha0, alpha1, beta1, mu, earlier),
                |(v, a0, a1, b1, mu, y)| a0 + a1 * (y - mu).powi(2) + b1 * v,
            ),
            Spelling::Plain => {
                let mut v = vec![Var::constant(v1)];
                for (t, &y) in earlier.iter().enumerate() {
                    v.push(alpha0 + alpha1 * (y - mu).powi(2) + beta1 * v[t]);
                }
                Var::from_iter(v)
            }
        };
        Ok(Normal::new(mu, v.sqrt())?.loglikelihood(&self.y) + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let mu = m.param("mu", Flat)?;
        let alpha0 = m.param_in("alpha0", Lower::new(0.0)?, Flat)?;
        let alpha1 = m.param_in("alpha1", Interval::new(0.0, 1.0)?, Flat)?;
        let beta1 = m.param_in("beta1", Interval::new(0.0, 1.0 - alpha1)?, Flat)?;
        let mut v = Var::constant(self.sigma1.powi(2));
        for &y in &self.y {
            m.observe("y", Normal::new(mu, v.sqrt())?, y)?;
            v = alpha0 + alpha1 * (y - mu).powi(2) + beta1 * v;
        }
        Ok(())
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (mu, alpha0, alpha1) = (p.real(), p.positive(), p.interval(0.0, 1.0)?);
        let beta1 = p.interval(0.0, 1.0 - alpha1)?;
        let mut v = Var::constant(self.sigma1.powi(2));
        let mut lp = Normal::new(mu, self.sigma1)?.logpdf(self.y[0]);
        for t in 1..self.y.len() {
            v = alpha0 + alpha1 * (self.y[t - 1] - mu).powi(2) + beta1 * v;
            lp += Normal::new(mu, v.sqrt())?.logpdf(self.y[t]);
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "T")]
        steps: usize,
        sigma1: f64,
        y: Vec<f64>,
    }
    let Data { steps, sigma1, y } = serde_json::from_str(json)?;
    check_lengths("T", steps, &[("y", y.len())])?;
    ensure!(steps > 0, "`T` is 0");
    ensure!(sigma1 > 0.0, "`sigma1` is {sigma1}, but must be positive");
    Ok(Box::new(Garch { sigma1, y }))
}
