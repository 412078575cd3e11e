//! A hierarchical normal model, non-centred.

use std::f64::consts::LN_2;

use autodiff::fit;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::check_lengths;

struct EightSchools {
    y: Array1<f64>,
    sigma: Array1<f64>,
}

impl Model for EightSchools {
    fn dim(&self) -> usize {
        self.y.len() + 2
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (z, mu, tau) = (p.vector(self.y.len()), p.real(), p.positive());
        let effect = match spelling {
            Spelling::Tuned => broadcast((mu, tau, z), |(mu, tau, z)| mu + tau * z),
            Spelling::Plain => mu + tau * z,
        };
        report("effect", effect);
        report("mu", mu);
        report("tau", tau);

        Ok(Normal::new(0.0, 1.0)?.loglikelihood(z)
            + Normal::new(0.0, 5.0)?.logpdf(mu)
            + (Cauchy::new(0.0, 5.0)?.logpdf(tau) + LN_2)
            + Normal::new(effect, &self.sigma)?.loglikelihood(&self.y)
            + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let z = m.params("z", self.y.len(), Normal::new(0.0, 1.0)?)?;
        let mu = m.param("mu", Normal::new(0.0, 5.0)?)?;
        let tau = m.param("tau", Cauchy::new(0.0, 5.0)?.truncated(0.0, f64::INFINITY)?)?;
        m.observe("y", Normal::new(mu + tau * z, &self.sigma)?, &self.y)
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (z, mu, tau) = (p.vector(self.y.len()), p.real(), p.positive());
        let mut lp =
            Normal::new(0.0, 5.0)?.logpdf(mu) + (Cauchy::new(0.0, 5.0)?.logpdf(tau) + LN_2);
        for j in 0..self.y.len() {
            lp += Normal::new(0.0, 1.0)?.logpdf(z.at(j));
            lp += Normal::new(mu + tau * z.at(j), self.sigma[j])?.logpdf(self.y[j]);
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "J")]
        schools: usize,
        y: Vec<f64>,
        sigma: Vec<f64>,
    }
    let Data { schools, y, sigma } = serde_json::from_str(json)?;
    check_lengths("J", schools, &[("y", y.len()), ("sigma", sigma.len())])?;
    Ok(Box::new(EightSchools {
        y: y.into(),
        sigma: sigma.into(),
    }))
}
