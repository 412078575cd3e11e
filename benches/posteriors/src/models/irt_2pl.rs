//! An item response model, with a difficulty and a discrimination per item.

use std::f64::consts::LN_2;

use autodiff::fit;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::matrix;

struct Irt {
    /// A row per item, and a column per person.
    y: Array2<f64>,
}

impl Model for Irt {
    fn dim(&self) -> usize {
        2 * self.y.nrows() + self.y.ncols() + 4
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let (mut p, (items, people)) = (Unconstrained::new(theta), self.y.dim());
        let (sigma_t, t) = (p.positive(), p.vector(people));
        let (sigma_a, a) = (p.positive(), p.positive_vector(items));
        let (mu_b, sigma_b, b) = (p.real(), p.positive(), p.vector(items));
        for (name, scalar) in [
            ("sigma_t", sigma_t),
            ("sigma_a", sigma_a),
            ("mu_b", mu_b),
            ("sigma_b", sigma_b),
        ] {
            report(name, scalar);
        }
        for (name, vector) in [("t", t), ("a", a), ("b", b)] {
            report(name, vector);
        }

        let (slope, difficulty) = (a.insert_axis(Axis(1)), b.insert_axis(Axis(1)));
        let eta = match spelling {
            Spelling::Tuned => broadcast((slope, t, difficulty), |(a, t, b)| a * (t - b)),
            Spelling::Plain => slope * (t - difficulty),
        };
        Ok(
            (Cauchy::new(0.0, 2.0)?.loglikelihood(&[sigma_t, sigma_a, sigma_b]) + 3.0 * LN_2)
                + Normal::new(0.0, 5.0)?.logpdf(mu_b)
                + Normal::new(0.0, sigma_t)?.loglikelihood(t)
                + LogNormal::new(0.0, sigma_a)?.loglikelihood(a)
                + Normal::new(mu_b, sigma_b)?.loglikelihood(b)
                + BernoulliLogit::new(eta)?.loglikelihood(&self.y)
                + p.log_jacobian(),
        )
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let (items, people) = self.y.dim();
        let half_cauchy = Cauchy::new(0.0, 2.0)?.truncated(0.0, f64::INFINITY)?;
        let sigma_t = m.param("sigma_t", half_cauchy)?;
        let t = m.params("t", people, Normal::new(0.0, sigma_t)?)?;
        let sigma_a = m.param("sigma_a", half_cauchy)?;
        let a = m.params("a", items, LogNormal::new(0.0, sigma_a)?)?;
        let mu_b = m.param("mu_b", Normal::new(0.0, 5.0)?)?;
        let sigma_b = m.param("sigma_b", half_cauchy)?;
        let b = m.params("b", items, Normal::new(mu_b, sigma_b)?)?;
        let eta = a.insert_axis(Axis(1)) * (t - b.insert_axis(Axis(1)));
        m.observe("y", BernoulliLogit::new(eta)?, &self.y)
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let (mut p, (items, people)) = (Unconstrained::new(theta), self.y.dim());
        let (sigma_t, t) = (p.positive(), p.vector(people));
        let (sigma_a, a) = (p.positive(), p.positive_vector(items));
        let (mu_b, sigma_b, b) = (p.real(), p.positive(), p.vector(items));
        let mut lp = Normal::new(0.0, 5.0)?.logpdf(mu_b);
        for sigma in [sigma_t, sigma_a, sigma_b] {
            lp += Cauchy::new(0.0, 2.0)?.logpdf(sigma) + LN_2;
        }
        for j in 0..people {
            lp += Normal::new(0.0, sigma_t)?.logpdf(t.at(j));
        }
        for i in 0..items {
            lp += LogNormal::new(0.0, sigma_a)?.logpdf(a.at(i));
            lp += Normal::new(mu_b, sigma_b)?.logpdf(b.at(i));
            for j in 0..people {
                lp += BernoulliLogit::new(a.at(i) * (t.at(j) - b.at(i)))?.logpdf(self.y[[i, j]]);
            }
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "I")]
        items: usize,
        #[serde(rename = "J")]
        people: usize,
        y: Vec<Vec<f64>>,
    }
    let Data { items, people, y } = serde_json::from_str(json)?;
    let y = matrix("y", &y, ("I", items), ("J", people))?;
    anyhow::ensure!(
        y.iter().all(|&k| k == 0.0 || k == 1.0),
        "`y` has a value other than 0 and 1"
    );
    Ok(Box::new(Irt { y }))
}
