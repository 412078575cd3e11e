//! A mixture of two normal distributions, with ordered means.

use std::f64::consts::LN_2;

use autodiff::fit;
use autodiff::measures::constraints::Ordered;
use autodiff::prelude::*;

use super::{Model, Spelling};
use crate::files::series;

struct GaussMix {
    y: Vec<f64>,
}

impl Model for GaussMix {
    fn dim(&self) -> usize {
        5
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (mu, sigma, w) = (p.ordered(2), p.positive_vector(2), p.interval(0.0, 1.0)?);
        report("mu", mu);
        report("sigma", sigma);
        report("w", w);

        let component = |k| Normal::new(mu.at(k), sigma.at(k));
        let likelihood = match spelling {
            Spelling::Tuned => {
                Mixture::new(&[w, 1.0 - w], [component(0)?, component(1)?])?.loglikelihood(&self.y)
            }
            Spelling::Plain => (w.ln() + component(0)?.logpdf(&self.y))
                .logaddexp((1.0 - w).ln() + component(1)?.logpdf(&self.y))
                .sum(),
        };
        Ok(Normal::new(0.0, 2.0)?.loglikelihood(mu)
            + (Normal::new(0.0, 2.0)?.loglikelihood(sigma) + 2.0 * LN_2)
            + Beta::new(5.0, 5.0)?.logpdf(w)
            + likelihood
            + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let mu = m.param_in("mu", Ordered(2), Normal::new(0.0, 2.0)?)?;
        let half_normal = Normal::new(0.0, 2.0)?.truncated(0.0, f64::INFINITY)?;
        let sigma = m.params("sigma", 2, half_normal)?;
        let w = m.param("w", Beta::new(5.0, 5.0)?)?;
        let component = |k| Normal::new(mu.at(k), sigma.at(k));
        let weights = [w, 1.0 - w];
        let mixture = Mixture::new(&weights, [component(0)?, component(1)?])?;
        m.observe("y", mixture, &self.y)
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (mu, sigma, w) = (p.ordered(2), p.positive_vector(2), p.interval(0.0, 1.0)?);
        let mut lp = Beta::new(5.0, 5.0)?.logpdf(w);
        for k in 0..2 {
            lp += Normal::new(0.0, 2.0)?.logpdf(mu.at(k));
            lp += Normal::new(0.0, 2.0)?.logpdf(sigma.at(k)) + LN_2;
        }
        for &y in &self.y {
            let first = w.ln() + Normal::new(mu.at(0), sigma.at(0))?.logpdf(y);
            let second = (1.0 - w).ln() + Normal::new(mu.at(1), sigma.at(1))?.logpdf(y);
            lp += first.logaddexp(second);
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    Ok(Box::new(GaussMix {
        y: series(json, "N")?,
    }))
}
