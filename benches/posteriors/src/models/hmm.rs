//! A hidden Markov model with two states, by the forward algorithm.

use std::f64::consts::LN_2;

use autodiff::fit::{self, Flat};
use autodiff::measures::constraints::{PositiveOrdered, Simplex};
use autodiff::prelude::*;

use super::{Model, Spelling};
use crate::files::series;

struct Hmm {
    y: Vec<f64>,
}

impl Model for Hmm {
    fn dim(&self) -> usize {
        4
    }

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (p1, p2, mu) = (p.simplex(2), p.simplex(2), p.positive_ordered(2));
        for (name, vector) in [("p1", p1), ("p2", p2), ("mu", mu)] {
            report(name, vector);
        }

        let (f1, f2) = (
            Normal::new(mu.at(0), 1.0)?.logpdf(&self.y),
            Normal::new(mu.at(1), 1.0)?.logpdf(&self.y),
        );
        let likelihood = match spelling {
            Spelling::Tuned => {
                // q is the chance of the first state given the past, and w its share of the two densities.
                let w = broadcast((f1, f2), |(f1, f2)| (f1 - f2).logistic());
                let q = broadcast_scan(
                    (0.5, p1.at(0), p2.at(0), w.slice(s![..-1])),
                    |(q, stay, switch, w)| {
                        let (first, second) = (q * w, (1.0 - q) * (1.0 - w));
                        (first * stay + second * switch) / (first + second)
                    },
                );
                broadcast_sum((q, f1, f2), |(q, f1, f2)| {
                    (q.ln() + f1).logaddexp((1.0 - q).ln() + f2)
                })
            }
            Spelling::Plain => {
                let (from1, from2) = (p1.ln().to_vec(), p2.ln().to_vec());
                let (mut a1, mut a2) = (f1.at(0) - LN_2, f2.at(0) - LN_2);
                for n in 1..self.y.len() {
                    let next = |k: usize| (a1 + from1[k]).logaddexp(a2 + from2[k]);
                    (a1, a2) = (next(0) + f1.at(n), next(1) + f2.at(n));
                }
                a1.logaddexp(a2)
            }
        };
        Ok(Normal::new(&[3.0, 10.0], 1.0)?.loglikelihood(mu) + likelihood + p.log_jacobian())
    }

    fn stated(&self, m: &mut fit::Model) -> Result<(), Error> {
        let from1 = m.param_in("p1", Simplex(2), Flat)?.ln();
        let from2 = m.param_in("p2", Simplex(2), Flat)?.ln();
        let mu = m.param_in("mu", PositiveOrdered(2), Normal::new(&[3.0, 10.0], 1.0)?)?;
        let f1 = Normal::new(mu.at(0), 1.0)?.logpdf(&self.y);
        let f2 = Normal::new(mu.at(1), 1.0)?.logpdf(&self.y);
        let (mut a1, mut a2) = (f1.at(0) - LN_2, f2.at(0) - LN_2);
        for n in 1..self.y.len() {
            let next = |k: usize| (a1 + from1.at(k)).logaddexp(a2 + from2.at(k));
            (a1, a2) = (next(0) + f1.at(n), next(1) + f2.at(n));
        }
        m.add_term(a1.logaddexp(a2))
    }

    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        let mut p = Unconstrained::new(theta);
        let (p1, p2, mu) = (p.simplex(2), p.simplex(2), p.positive_ordered(2));
        let emission = |k: usize, y: f64| Ok::<_, Error>(Normal::new(mu.at(k), 1.0)?.logpdf(y));
        let mut a = [
            emission(0, self.y[0])? - LN_2,
            emission(1, self.y[0])? - LN_2,
        ];
        for &y in &self.y[1..] {
            let before = a;
            for k in 0..2 {
                a[k] = (before[0] + p1.at(k).ln()).logaddexp(before[1] + p2.at(k).ln())
                    + emission(k, y)?;
            }
        }
        Ok(Normal::new(3.0, 1.0)?.logpdf(mu.at(0))
            + Normal::new(10.0, 1.0)?.logpdf(mu.at(1))
            + a[0].logaddexp(a[1])
            + p.log_jacobian())
    }
}

pub(super) fn load(json: &str) -> anyhow::Result<Box<dyn Model>> {
    Ok(Box::new(Hmm {
        y: series(json, "N")?,
    }))
}
