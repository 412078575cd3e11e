//! A logistic regression with an interaction, and flat priors.

use anyhow::{Context, ensure};
use autodiff::fit::{self, Flat};
use autodiff::ndarray::stack;
use autodiff::prelude::*;
use serde::Deserialize;

use super::{Model, Spelling};
use crate::files::check_lengths;

struct Wells {
    x: ArcArray2<f64>,
    design: DesignMatrix,
    switched: Array1<f64>,
}

impl Model for Wells {
    fn dim(&self) -> usize {
        1 + self.x.ncols()
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (a, b) = (p.real(), p.vector(self.x.ncols()));
        report("a", a);
        report("b", b);

        let likelihood = match spelling {
            Spelling::Tuned => {
                BernoulliLogitRegression::new(&self.design, a, b)?.loglikelihood(&self.switched)
            }
            Spelling::Plain => {
                BernoulliLogit::new(a + self.x.clone().matmul(b))?.loglikelihood(&self.switched)
            }
        };
        Ok(likelihood + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let a = m.param("a", Flat)?;
        let b = m.params("b", self.x.ncols(), Flat)?;
        let eta = a + self.x.matmul(b);
        m.observe("switched", BernoulliLogit::new(eta)?, &self.switched)
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let (mut p, (rows, columns)) = (Unconstrained::new(theta), self.x.dim());
        let (a, b) = (p.real(), p.vector(columns));
        let mut lp = p.log_jacobian();
        for n in 0..rows {
            let mut eta = a;
            for k in 0..columns {
                eta += self.x[[n, k]] * b.at(k);
            }
            lp += BernoulliLogit::new(eta)?.logpdf(self.switched[n]);
        }
        Ok(lp)
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    #[derive(Deserialize)]
    struct Data {
        #[serde(rename = "N")]
        households: usize,
        dist: Vec<f64>,
        arsenic: Vec<f64>,
        assoc: Vec<f64>,
        educ: Vec<f64>,
        switched: Vec<f64>,
    }
    let Data {
        households,
        dist,
        arsenic,
        assoc,
        educ,
        switched,
    } = serde_json::from_str(json)?;
    let lists = [
        ("dist", &dist),
        ("arsenic", &arsenic),
        ("assoc", &assoc),
        ("educ", &educ),
        ("switched", &switched),
    ];
    check_lengths(
        "N",
        households,
        &lists.map(|(name, list)| (name, list.len())),
    )?;
    ensure!(
        switched.iter().all(|&k| k == 0.0 || k == 1.0),
        "`switched` has a value other than 0 and 1"
    );

    let [dist, arsenic, assoc, educ] = [dist, arsenic, assoc, educ].map(Array1::from);
    let centred = |x: &Array1<f64>| x.mean().map(|mean| x - mean).context("`N` is 0");
    let (d, r) = (centred(&dist)? / 100.0, centred(&arsenic)?);
    let x = stack![Axis(1), d, r, &d * &r, assoc, educ / 4.0];
    Ok(Box::new(Wells {
        design: DesignMatrix::new(&x)?,
        x: x.into(),
        switched: switched.into(),
    }))
}
