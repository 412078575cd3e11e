//! A predator and its prey, by the classical Runge–Kutta method.

use std::f64::consts::LN_10;

use autodiff::prelude::*;
use serde::Deserialize;

use super::Model;
use crate::files::matrix;

struct LotkaVolterra {
    steps: u32,
    /// A row per year, with the hares and the lynxes.
    y: Array2<f64>,
}

impl Model for LotkaVolterra {
    fn dim(&self) -> usize {
        8
    }

    fn log_density(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (alpha, beta, gamma, delta) = (p.positive(), p.positive(), p.positive(), p.positive());
        let (z0, sigma) = (p.positive_vector(2), p.positive_vector(2));
        for (name, scalar) in [
            ("alpha", alpha),
            ("beta", beta),
            ("gamma", gamma),
            ("delta", delta),
        ] {
            report(name, scalar);
        }
        report("z0", z0);
        report("sigma", sigma);

        let h = f64::from(self.steps).recip();
        let z = scan(
            [z0.at(0), z0.at(1)],
            [alpha, beta, gamma, delta],
            1..self.y.nrows(),
            |[mut u, mut v], [alpha, beta, gamma, delta], _| {
                let slope = |u: Dual<f64, 6>, v: Dual<f64, 6>| {
                    ((alpha - beta * v) * u, (delta * u - gamma) * v)
                };
                for _ in 0..self.steps {
                    let k1 = slope(u, v);
                    let k2 = slope(u + h / 2.0 * k1.0, v + h / 2.0 * k1.1);
                    let k3 = slope(u + h / 2.0 * k2.0, v + h / 2.0 * k2.1);
                    let k4 = slope(u + h * k3.0, v + h * k3.1);
                    u += h / 6.0 * (k1.0 + 2.0 * (k2.0 + k3.0) + k4.0);
                    v += h / 6.0 * (k1.1 + 2.0 * (k2.1 + k3.1) + k4.1);
                }
                [u, v]
            },
        );

        Ok(
            Normal::new(&[1.0, 0.05, 1.0, 0.05], &[0.5, 0.05, 0.5, 0.05])?
                .loglikelihood(&[alpha, beta, gamma, delta])
                + LogNormal::new(LN_10, 1.0)?.loglikelihood(z0)
                + LogNormal::new(-1.0, 1.0)?.loglikelihood(sigma)
                + LogNormal::new(z.ln(), sigma)?.loglikelihood(&self.y)
                + p.log_jacobian(),
        )
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "N")]
        years: usize,
        steps: std::num::NonZeroU32,
        y: Vec<Vec<f64>>,
    }
    let Data { years, steps, y } = serde_json::from_str(json)?;
    let y = matrix("y", &y, ("N + 1", years.saturating_add(1)), ("species", 2))?;
    anyhow::ensure!(
        y.iter().all(|&y| y > 0.0),
        "`y` has a value that is not positive"
    );
    Ok(Box::new(LotkaVolterra {
        steps: steps.get(),
        y,
    }))
}
