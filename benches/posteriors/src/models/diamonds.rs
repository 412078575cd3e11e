//! A dense linear regression.

use std::f64::consts::LN_2;

use anyhow::Context;
use autodiff::fit;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::{check_lengths, matrix};

struct Diamonds {
    centred: ArcArray2<f64>,
    design: DesignMatrix,
    y: Array1<f64>,
}

impl Model for Diamonds {
    fn dim(&self) -> usize {
        self.centred.ncols() + 2
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (b, a, sigma) = (p.vector(self.centred.ncols()), p.real(), p.positive());
        report("b", b);
        report("a", a);
        report("sigma", sigma);

        let likelihood = match spelling {
            Spelling::Tuned => {
                NormalRegression::new(&self.design, a, b, sigma)?.loglikelihood(&self.y)
            }
            Spelling::Plain => {
                Normal::new(a + self.centred.matmul(b), sigma)?.loglikelihood(&self.y)
            }
        };
        Ok(Normal::new(0.0, 1.0)?.loglikelihood(b)
            + StudentT::new(3.0, 8.0, 10.0)?.logpdf(a)
            + (StudentT::new(3.0, 0.0, 10.0)?.logpdf(sigma) + LN_2)
            + likelihood
            + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let b = m.params("b", self.centred.ncols(), Normal::new(0.0, 1.0)?)?;
        let a = m.param("a", StudentT::new(3.0, 8.0, 10.0)?)?;
        let half_t = StudentT::new(3.0, 0.0, 10.0)?.truncated(0.0, f64::INFINITY)?;
        let sigma = m.param("sigma", half_t)?;
        m.observe(
            "y",
            Normal::new(a + self.centred.matmul(b), sigma)?,
            &self.y,
        )
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let (mut p, (rows, columns)) = (Unconstrained::new(theta), self.centred.dim());
        let (b, a, sigma) = (p.vector(columns), p.real(), p.positive());
        let mut lp = StudentT::new(3.0, 8.0, 10.0)?.logpdf(a)
            + (StudentT::new(3.0, 0.0, 10.0)?.logpdf(sigma) + LN_2);
        for k in 0..columns {
            lp += Normal::new(0.0, 1.0)?.logpdf(b.at(k));
        }
        for n in 0..rows {
            let mut mean = a;
            for k in 0..columns {
                mean += self.centred[[n, k]] * b.at(k);
            }
            lp += Normal::new(mean, sigma)?.logpdf(self.y[n]);
        }
        Ok(lp + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "N")]
        rows: usize,
        #[serde(rename = "K")]
        columns: usize,
        #[serde(rename = "X")]
        x: Vec<Vec<f64>>,
        y: Vec<f64>,
    }
    let Data {
        rows,
        columns,
        x,
        y,
    } = serde_json::from_str(json)?;
    check_lengths("N", rows, &[("y", y.len())])?;
    let x = matrix("X", &x, ("N", rows), ("K", columns))?;
    let centred = &x - x.mean_axis(Axis(0)).context("`N` is 0")?;
    Ok(Box::new(Diamonds {
        design: DesignMatrix::new(&centred)?,
        centred: centred.into(),
        y: y.into(),
    }))
}
