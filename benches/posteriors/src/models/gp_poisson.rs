//! Counts whose log means are a Gaussian process.

use std::f64::consts::LN_2;

use autodiff::fit;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::check_lengths;

struct GpPoisson {
    squared_distance: Array2<f64>,
    jitter: Array2<f64>,
    k: Array1<f64>,
}

impl Model for GpPoisson {
    fn dim(&self) -> usize {
        self.k.len() + 2
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (rho, alpha, z) = (p.positive(), p.positive(), p.vector(self.k.len()));
        let (height, decay) = (alpha * alpha, -0.5 / (rho * rho));
        let covariance = match spelling {
            Spelling::Tuned => broadcast(
                (height, decay, &self.squared_distance, &self.jitter),
                |(height, decay, d2, jitter)| height * (decay * d2).exp() + jitter,
            ),
            Spelling::Plain => height * (decay * &self.squared_distance).exp() + &self.jitter,
        };
        let f = cholesky(covariance)?.matmul(z);
        report("rho", rho);
        report("alpha", alpha);
        report("f", f);

        Ok(Gamma::with_rate(25.0, 4.0)?.logpdf(rho)
            + (Normal::new(0.0, 2.0)?.logpdf(alpha) + LN_2)
            + Normal::new(0.0, 1.0)?.loglikelihood(z)
            + PoissonLog::new(f)?.loglikelihood(&self.k)
            + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let rho = m.param("rho", Gamma::with_rate(25.0, 4.0)?)?;
        let half_normal = Normal::new(0.0, 2.0)?.truncated(0.0, f64::INFINITY)?;
        let alpha = m.param("alpha", half_normal)?;
        let z = m.params("z", self.k.len(), Normal::new(0.0, 1.0)?)?;
        let correlation = (-0.5 / (rho * rho) * &self.squared_distance).exp();
        let f = cholesky(alpha * alpha * correlation + &self.jitter)?.matmul(z);
        m.observe("k", PoissonLog::new(f)?, &self.k)
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let (mut p, n) = (Unconstrained::new(theta), self.k.len());
        let (rho, alpha, z) = (p.positive(), p.positive(), p.vector(n));
        let mut covariance = Vec::new();
        for i in 0..n {
            for j in 0..n {
                let correlation = (-0.5 * self.squared_distance[[i, j]] / (rho * rho)).exp();
                covariance.push(alpha * alpha * correlation + self.jitter[[i, j]]);
            }
        }
        let f = cholesky(Var::from_iter(covariance).reshape((n, n)))?.matmul(z);
        let mut lp = Gamma::with_rate(25.0, 4.0)?.logpdf(rho)
            + (Normal::new(0.0, 2.0)?.logpdf(alpha) + LN_2);
        for i in 0..n {
            lp += Normal::new(0.0, 1.0)?.logpdf(z.at(i));
            lp += PoissonLog::new(f.at(i))?.logpdf(self.k[i]);
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "N")]
        points: usize,
        x: Vec<f64>,
        k: Vec<f64>,
    }
    let Data { points, x, k } = serde_json::from_str(json)?;
    check_lengths("N", points, &[("x", x.len()), ("k", k.len())])?;
    anyhow::ensure!(
        k.iter().all(|&k| k >= 0.0 && k.fract() == 0.0),
        "`k` has a value that is not a count"
    );
    Ok(Box::new(GpPoisson {
        squared_distance: Array2::from_shape_fn((points, points), |(i, j)| (x[i] - x[j]).powi(2)),
        jitter: Array2::eye(points) * 1e-4,
        k: k.into(),
    }))
}
