//! The pass backwards in time, which gives the cotangent of the first time, the first state and the parameters.

use chainrules_core::Error;

use crate::function::Function;
use crate::history::History;
use crate::link::{add_scaled, dot};
use crate::lu::Entry;
use crate::mass::transposed;
use crate::outcome::{Outcome, Record};
use crate::problem::{Functions, Problem};
use crate::stepper::{Stepper, System};

/// As time runs backwards, Mᵀλ grows at the rate (∂f/∂u)ᵀλ, and the cotangent of p, if it follows λ in y, at (∂f/∂p)ᵀλ.
struct Adjoint<'a> {
    rate: &'a mut Function,
    /// The solution, from this time on.
    history: (&'a History, f64),
    z: &'a mut [f64],
    value: Vec<f64>,
    pulled: Vec<f64>,
}

impl Adjoint<'_> {
    fn move_to(&mut self, t: f64) {
        self.z[0] = t;
        let (history, start) = self.history;
        history.state_at(t - start, &mut self.z[1..=self.value.len()]);
    }

    /// Takes the cotangent `y` of the state, and perhaps the parameters, from the first time of `span` back to the second.
    fn pull(
        &mut self,
        problem: &Problem,
        stepper: &mut Stepper,
        span: [f64; 2],
        y: &mut [f64],
    ) -> Result<(), Error> {
        let n = problem.n();
        if span[0] == span[1] || y[..n].iter().all(|&x| x == 0.0) {
            return Ok(());
        }
        let Some(mass) = problem.mass() else {
            stepper.run(self, span, y, None, &mut |_| Ok(None))?;
            return Ok(());
        };
        // The part of the cotangent that falls on the constraints goes straight to the parameters.
        self.move_to(span[0]);
        let (divide, mut slope) = (mass.divider(self.rate, self.z, true)?, y.to_vec());
        divide(&mut y[..n])?;
        let mut on_constraints = y[..n].to_vec();
        mass.clear_rows(&mut on_constraints, false);
        self.rate(span[0], &on_constraints, &mut slope)?;
        add_scaled(&mut y[n..], -1.0, &slope[n..]);

        // One more solve gives the slopes of the rest of λ, and minus the elements that the adjoint's own constraints set.
        mass.clear_rows(&mut y[..n], true);
        self.rate(span[0], y, &mut slope)?;
        let mut free = slope[..n].to_vec();
        divide(&mut free)?;
        on_constraints.copy_from_slice(&free);
        mass.clear_rows(&mut on_constraints, false);
        add_scaled(y, -1.0, &on_constraints);
        mass.clear_rows(&mut free, true);
        self.rate(span[0], y, &mut slope)?;
        slope[..n].copy_from_slice(&free);

        stepper.run(self, span, y, Some(slope), &mut |_| Ok(None))?;
        let lambda = y[..n].to_vec();
        y[..n].fill(0.0);
        for &(i, j, value) in &mass.entries {
            y[j] += value * lambda[i];
        }
        Ok(())
    }
}

impl System for Adjoint<'_> {
    fn rate(&mut self, t: f64, y: &[f64], rate: &mut [f64]) -> Result<(), Error> {
        if t != self.z[0] {
            self.move_to(t);
        }
        let lambda = &y[..self.value.len()];
        self.rate
            .pull(self.z, lambda, &mut self.value, &mut self.pulled)?;
        rate.copy_from_slice(&self.pulled[1..=rate.len()]);
        Ok(())
    }

    fn jacobian(&mut self, t: f64, _: &[f64], entries: &mut Vec<Entry>) -> Result<(), Error> {
        self.move_to(t);
        self.rate.jacobian(self.z, self.value.len(), entries)?;
        for entry in entries {
            *entry = transposed(*entry);
        }
        Ok(())
    }
}

/// The cotangent of the first `len` elements of `z`, from those of the `states` and of the time of a stop.
pub(crate) fn pull(
    problem: &Problem,
    functions: &mut Functions,
    (z, outcome): (&[f64], &Outcome),
    (states, stop_time): (&[f64], f64),
    len: usize,
) -> Result<Vec<f64>, Error> {
    let n = problem.n();
    if !states.iter().chain([&stop_time]).all(|x| x.is_finite()) {
        return Ok(vec![f64::NAN; z.len()]);
    }
    // As in the forward pass, a cotangent times the size of its number, or 1, is as accurate as the states make the result.
    let mut sizes = Vec::from_iter(z[1..len].iter().map(|x| x.abs().max(1.0)));
    for record in &outcome.records {
        if let Record::Stretch { history, .. } = record {
            history.widen(&mut sizes[..n]);
        }
    }
    let pairs = states.iter().zip(problem.atol.iter().cycle());
    let errors = pairs.map(|(du, atol)| du.abs() * atol);
    let of_stop = stop_time.abs() * problem.atol.iter().copied().fold(f64::MAX, f64::min);
    let error = errors.fold(of_stop, f64::max).max(1e-290);
    let atol = sizes.iter().map(|size| error / size).collect();
    let mass = problem
        .mass()
        .map(|mass| mass.entries.iter().copied().map(transposed).collect());
    let mut stepper = Stepper::new(problem, 0, atol, mass);

    let (mut z, mut dz) = (z.to_vec(), vec![0.0; z.len()]);
    if outcome.has_stopped {
        dz[0] = stop_time;
        dz[1..=n].copy_from_slice(&states[states.len() - n..]);
    }
    for record in outcome.records.iter().rev() {
        let (&[from, mut t], history, outputs) = match record {
            Record::Link(link) => {
                link.pull(functions, n, &mut dz)?;
                continue;
            }
            Record::Stretch {
                span,
                history,
                outputs,
            } => (span, history, outputs.clone()),
        };
        z[0] = f64::NAN;
        let mut adjoint = Adjoint {
            rate: &mut functions.rate,
            history: (history, from),
            value: vec![0.0; n],
            pulled: dz.clone(),
            z: &mut z,
        };
        for i in outputs.rev() {
            let (time, du) = (outcome.times[i], &states[i * n..][..n]);
            if du.iter().any(|&du| du != 0.0) {
                adjoint.pull(problem, &mut stepper, [t, time], &mut dz[1..len])?;
                add_scaled(&mut dz[1..=n], 1.0, du);
                dz[0] -= dot(outcome.slopes.get(i * n..).unwrap_or_default(), du);
                t = time;
            }
        }
        adjoint.pull(problem, &mut stepper, [t, from], &mut dz[1..len])?;
    }
    Ok(dz)
}
