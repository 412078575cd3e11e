//! The search for a point that the model accepts.

use std::collections::BTreeMap;

use chainrules_core::Error;
use rand::rngs::StdRng;

use super::{Gradient, Target, accepted};
use crate::fault::Fault;
use crate::ledger::Ledger;

const TRIES: usize = 100;

/// The faults of several tries. The most common is likely the one that the user has to mend.
#[derive(Default)]
struct Tally(BTreeMap<String, (usize, String)>);

impl Tally {
    fn add(&mut self, Fault { reason, detail }: Fault) {
        self.0.entry(reason).or_insert((0, detail)).0 += 1;
    }

    fn most_common(self) -> String {
        self.0.into_values().max().unwrap_or_default().1
    }
}

/// The result of the first of `tries` attempts that is not rejected. The others count among the rejections of `ledger`.
pub(crate) fn until_accepted<T>(
    tries: usize,
    ledger: &mut Ledger,
    attempt: &mut dyn FnMut(&mut Ledger) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut faults = Tally::default();
    for _ in 0..tries {
        let fault = match attempt(ledger) {
            Ok(result) => return Ok(result),
            Err(error) => Fault::of(error, None)?,
        };
        ledger.reject(fault.clone(), false);
        faults.add(fault);
    }
    Err(Error::other(format!(
        "{tries} draws in a row were rejected: {}",
        faults.most_common()
    )))
}

/// A candidate with a finite density and gradient. One with no zero slope gives a better first metric.
pub(crate) fn starting_point(
    target: &dyn Target,
    gradient: &mut Gradient,
    rng: &mut StdRng,
) -> Result<Vec<f64>, Error> {
    let (mut faults, mut on_a_plateau) = (Tally::default(), None);
    for _ in 0..TRIES {
        let outcome = target.candidate(rng).and_then(|theta| {
            let mut slopes = theta.clone();
            let logp = accepted(target, gradient, &theta, &mut slopes)?;
            Ok((theta, logp, slopes))
        });
        match outcome {
            Err(error) => faults.add(Fault::of(error, None)?),
            Ok(point) if point.2.contains(&0.0) => on_a_plateau = Some(point),
            Ok((theta, ..)) => return Ok(theta),
        }
    }
    let Some((theta, logp, slopes)) = on_a_plateau else {
        return Err(Error::other(format!(
            "none of {TRIES} starting points could be used: {}{}",
            faults.most_common(),
            target.advice()
        )));
    };
    match (0..theta.len()).find(|&i| slopes[i] == 0.0 && is_endless(gradient, &theta, logp, i)) {
        Some(i) => {
            let [_, element] = target.coordinate(&theta, i);
            Err(Error::other(format!(
                "the density is flat in {element} without end, so it is improper"
            )))
        }
        None => Ok(theta),
    }
}

/// Whether the log density is still `logp` very far along a coordinate.
fn is_endless(gradient: &mut Gradient, theta: &[f64], logp: f64, coordinate: usize) -> bool {
    let (mut far, mut slopes) = (theta.to_vec(), theta.to_vec());
    [-1e100, 1e100].into_iter().any(|end| {
        far[coordinate] = end;
        let there = gradient.at(&far, &mut slopes);
        there.is_ok_and(|there| (there - logp).abs() <= 1e-12 * logp.abs())
    })
}
