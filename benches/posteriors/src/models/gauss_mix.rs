//! A mixture of two normal distributions, with ordered means.

use std::f64::consts::LN_2;

use autodiff::prelude::*;

use super::Model;
use crate::files::series;

struct GaussMix {
    y: Vec<f64>,
}

impl Model for GaussMix {
    fn dim(&self) -> usize {
        5
    }

    fn log_density(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (mu, sigma, w) = (p.ordered(2), p.positive_vector(2), p.interval(0.0, 1.0)?);
        report("mu", mu);
        report("sigma", sigma);
        report("w", w);

        let component = |k| Normal::new(mu.at(k), sigma.at(k));
        Ok(Normal::new(0.0, 2.0)?.loglikelihood(mu)
            + (Normal::new(0.0, 2.0)?.loglikelihood(sigma) + 2.0 * LN_2)
            + Beta::new(5.0, 5.0)?.logpdf(w)
            + Mixture::new(&[w, 1.0 - w], [component(0)?, component(1)?])?.loglikelihood(&self.y)
            + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    Ok(Box::new(GaussMix {
        y: series(json, "N")?,
    }))
}
