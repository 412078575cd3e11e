//! A regression with an intercept and a slope per county, non-centred.

use std::f64::consts::LN_2;

use anyhow::ensure;
use autodiff::fit;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::check_lengths;

struct Radon {
    counties: usize,
    county: Vec<usize>,
    x: ArcArray1<f64>,
    y: Array1<f64>,
}

impl Model for Radon {
    fn dim(&self) -> usize {
        2 * self.counties + 5
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (sigma_y, sigma_a, sigma_b) = (p.positive(), p.positive(), p.positive());
        let (za, zb) = (p.vector(self.counties), p.vector(self.counties));
        let (mu_a, mu_b) = (p.real(), p.real());
        let (a, b) = (mu_a + sigma_a * za, mu_b + sigma_b * zb);
        for (name, scalar) in [
            ("sigma_y", sigma_y),
            ("sigma_a", sigma_a),
            ("sigma_b", sigma_b),
            ("mu_a", mu_a),
            ("mu_b", mu_b),
        ] {
            report(name, scalar);
        }
        report("a", a);
        report("b", b);

        let standard = Normal::new(0.0, 1.0)?;
        let (a, b) = (
            a.select(Axis(0), &self.county),
            b.select(Axis(0), &self.county),
        );
        let mean = match spelling {
            Spelling::Tuned => broadcast((a, b, &self.x), |(a, b, x)| a + b * x),
            Spelling::Plain => a + b * &self.x,
        };
        Ok(
            (standard.loglikelihood(&[sigma_y, sigma_a, sigma_b]) + 3.0 * LN_2)
                + standard.loglikelihood(za)
                + standard.loglikelihood(zb)
                + Normal::new(0.0, 10.0)?.loglikelihood(&[mu_a, mu_b])
                + Normal::new(mean, sigma_y)?.loglikelihood(&self.y)
                + p.log_jacobian(),
        )
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let half_normal = Normal::new(0.0, 1.0)?.truncated(0.0, f64::INFINITY)?;
        let sigma_y = m.param("sigma_y", half_normal)?;
        let sigma_a = m.param("sigma_a", half_normal)?;
        let sigma_b = m.param("sigma_b", half_normal)?;
        let za = m.params("za", self.counties, Normal::new(0.0, 1.0)?)?;
        let zb = m.params("zb", self.counties, Normal::new(0.0, 1.0)?)?;
        let a = m.param("mu_a", Normal::new(0.0, 10.0)?)? + sigma_a * za;
        let b = m.param("mu_b", Normal::new(0.0, 10.0)?)? + sigma_b * zb;
        let mean = a.select(Axis(0), &self.county) + b.select(Axis(0), &self.county) * &self.x;
        m.observe("y", Normal::new(mean, sigma_y)?, &self.y)
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (sigma_y, sigma_a, sigma_b) = (p.positive(), p.positive(), p.positive());
        let (za, zb) = (p.vector(self.counties), p.vector(self.counties));
        let (mu_a, mu_b) = (p.real(), p.real());
        let mut lp = Normal::new(0.0, 10.0)?.logpdf(mu_a) + Normal::new(0.0, 10.0)?.logpdf(mu_b);
        for sigma in [sigma_y, sigma_a, sigma_b] {
            lp += Normal::new(0.0, 1.0)?.logpdf(sigma) + LN_2;
        }
        let (mut a, mut b) = (Vec::new(), Vec::new());
        for j in 0..self.counties {
            lp += Normal::new(0.0, 1.0)?.logpdf(za.at(j));
            lp += Normal::new(0.0, 1.0)?.logpdf(zb.at(j));
            a.push(mu_a + sigma_a * za.at(j));
            b.push(mu_b + sigma_b * zb.at(j));
        }
        for (n, &j) in self.county.iter().enumerate() {
            lp += Normal::new(a[j] + b[j] * self.x[n], sigma_y)?.logpdf(self.y[n]);
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "N")]
        houses: usize,
        #[serde(rename = "J")]
        counties: u32,
        county: Vec<usize>,
        x: Vec<f64>,
        y: Vec<f64>,
    }
    let Data {
        houses,
        counties,
        mut county,
        x,
        y,
    } = serde_json::from_str(json)?;
    let counties = counties as usize;
    check_lengths(
        "N",
        houses,
        &[("county", county.len()), ("x", x.len()), ("y", y.len())],
    )?;
    for index in &mut county {
        ensure!(
            (1..=counties).contains(index),
            "`county` has {index}, but counts from 1 to {counties}"
        );
        *index -= 1;
    }
    Ok(Box::new(Radon {
        counties,
        county,
        x: x.into(),
        y: y.into(),
    }))
}
