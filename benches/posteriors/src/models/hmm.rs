//! A hidden Markov model with two states, by the forward algorithm.

use std::f64::consts::LN_2;

use autodiff::prelude::*;

use super::Model;
use crate::files::series;

struct Hmm {
    y: Vec<f64>,
}

impl Model for Hmm {
    fn dim(&self) -> usize {
        4
    }

    fn log_density(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (p1, p2, mu) = (p.simplex(2), p.simplex(2), p.positive_ordered(2));
        for (name, vector) in [("p1", p1), ("p2", p2), ("mu", mu)] {
            report(name, vector);
        }

        let (from1, from2) = (p1.ln().to_vec(), p2.ln().to_vec());
        let (f1, f2) = (
            Normal::new(mu.at(0), 1.0)?.logpdf(&self.y),
            Normal::new(mu.at(1), 1.0)?.logpdf(&self.y),
        );
        let (mut a1, mut a2) = (f1.at(0) - LN_2, f2.at(0) - LN_2);
        for n in 1..self.y.len() {
            let next = |k: usize| (a1 + from1[k]).logaddexp(a2 + from2[k]);
            (a1, a2) = (next(0) + f1.at(n), next(1) + f2.at(n));
        }
        Ok(Normal::new(&[3.0, 10.0], 1.0)?.loglikelihood(mu) + a1.logaddexp(a2) + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    Ok(Box::new(Hmm {
        y: series(json, "N")?,
    }))
}
