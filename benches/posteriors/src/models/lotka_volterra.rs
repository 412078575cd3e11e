//! A predator and its prey, by the classical Runge–Kutta method.

use std::f64::consts::LN_10;

use autodiff::fit;
use autodiff::measures::constraints::Lower;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::matrix;

struct LotkaVolterra {
    steps: u32,
    /// A row per year, with the hares and the lynxes.
    y: Array2<f64>,
}

impl LotkaVolterra {
    fn year_after<T: Real<Base = f64>>(&self, [mut u, mut v]: [T; 2], rates: [T; 4]) -> [T; 2] {
        let h = f64::from(self.steps).recip();
        for _ in 0..self.steps {
            let k1 = slope(u, v, rates);
            let k2 = slope(u + k1.0 * (h / 2.0), v + k1.1 * (h / 2.0), rates);
            let k3 = slope(u + k2.0 * (h / 2.0), v + k2.1 * (h / 2.0), rates);
            let k4 = slope(u + k3.0 * h, v + k3.1 * h, rates);
            u += (k1.0 + (k2.0 + k3.0) * 2.0 + k4.0) * (h / 6.0);
            v += (k1.1 + (k2.1 + k3.1) * 2.0 + k4.1) * (h / 6.0);
        }
        [u, v]
    }
}

#[inline(always)]
fn slope<T: Real>(u: T, v: T, [alpha, beta, gamma, delta]: [T; 4]) -> (T, T) {
    ((alpha - beta * v) * u, (delta * u - gamma) * v)
}

impl Model for LotkaVolterra {
    fn dim(&self) -> usize {
        8
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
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

        let (first, rates, years) = (
            [z0.at(0), z0.at(1)],
            [alpha, beta, gamma, delta],
            1..self.y.nrows(),
        );
        let z = match spelling {
            Spelling::Tuned => scan(first, rates, years, |z, rates, _| self.year_after(z, rates)),
            Spelling::Plain => {
                let mut z = vec![first];
                for n in years {
                    z.push(self.year_after(z[n - 1], rates));
                }
                Var::from_iter(z.concat()).reshape(self.y.dim())
            }
        };

        Ok(
            Normal::new(&[1.0, 0.05, 1.0, 0.05], &[0.5, 0.05, 0.5, 0.05])?
                .loglikelihood(&[alpha, beta, gamma, delta])
                + LogNormal::new(LN_10, 1.0)?.loglikelihood(z0)
                + LogNormal::new(-1.0, 1.0)?.loglikelihood(sigma)
                + LogNormal::new(z.ln(), sigma)?.loglikelihood(&self.y)
                + p.log_jacobian(),
        )
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let alpha = m.param_in("alpha", Lower::new(0.0)?, Normal::new(1.0, 0.5)?)?;
        let beta = m.param_in("beta", Lower::new(0.0)?, Normal::new(0.05, 0.05)?)?;
        let gamma = m.param_in("gamma", Lower::new(0.0)?, Normal::new(1.0, 0.5)?)?;
        let delta = m.param_in("delta", Lower::new(0.0)?, Normal::new(0.05, 0.05)?)?;
        let z0 = m.params("z0", 2, LogNormal::new(LN_10, 1.0)?)?;
        let sigma = m.params("sigma", 2, LogNormal::new(-1.0, 1.0)?)?;
        let mut z = vec![[z0.at(0), z0.at(1)]];
        for n in 1..self.y.nrows() {
            z.push(self.year_after(z[n - 1], [alpha, beta, gamma, delta]));
        }
        let z = Var::from_iter(z.concat()).reshape(self.y.dim());
        m.observe("y", LogNormal::new(z.ln(), sigma)?, &self.y)
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let rates = [p.positive(), p.positive(), p.positive(), p.positive()];
        let (z0, sigma) = (p.positive_vector(2), p.positive_vector(2));
        let mut lp = p.log_jacobian();
        for k in 0..2 {
            lp += Normal::new(1.0, 0.5)?.logpdf(rates[2 * k]);
            lp += Normal::new(0.05, 0.05)?.logpdf(rates[2 * k + 1]);
            lp += LogNormal::new(LN_10, 1.0)?.logpdf(z0.at(k));
            lp += LogNormal::new(-1.0, 1.0)?.logpdf(sigma.at(k));
        }
        let mut z = [z0.at(0), z0.at(1)];
        for n in 0..self.y.nrows() {
            if n > 0 {
                z = self.year_after(z, rates);
            }
            for k in 0..2 {
                lp += LogNormal::new(z[k].ln(), sigma.at(k))?.logpdf(self.y[[n, k]]);
            }
        }
        Ok(lp)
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
