//! The calls of a [`System`] for a method, which cannot fail, and the linear algebra of an implicit one.

use chainrules_core::Error;

use super::{Clock, System};
use crate::lu::{Entry, Lu};

/// What stands for a rate that is not finite. diffsol's BDF would accept a step with a NaN, but this fails its error test.
const ABSURD: f64 = 1e50;

#[inline]
fn are_finite(x: &[f64]) -> bool {
    // A product with 0 is ±0 or NaN, and this form has no branch.
    x.iter().fold(0, |any, x| any | (x * 0.0).to_bits()) << 1 == 0
}

/// The matrix M − cJ of the head, for Newton's method.
pub(super) struct Newton {
    n: usize,
    k: usize,
    mass: Vec<Entry>,
    jacobian: Vec<Entry>,
    c: f64,
    lu: Lu,
    /// The last point, y and rate that were computed, and room for another y and rate.
    last: (f64, [Vec<f64>; 4]),
}

impl Newton {
    pub(super) fn new(n: usize, k: usize, mass: Option<Vec<Entry>>) -> Self {
        let mass = mass.unwrap_or_else(|| (0..n).map(|i| (i, i, 1.0)).collect());
        Self {
            n,
            k,
            mass,
            jacobian: Vec::new(),
            c: 0.0,
            lu: Lu::default(),
            last: Default::default(),
        }
    }
}

pub(super) struct Calls<'a> {
    system: &'a mut dyn System,
    clock: Clock,
    /// The end of the last step that was accepted, and y there. Only an implicit method keeps those up.
    pub(super) accepted: (f64, Vec<f64>),
    newton: Option<&'a mut Newton>,
    /// The last point that had no rate, and why. A shorter step may avoid it.
    fault: Option<(f64, Error)>,
    has_new_fault: bool,
    /// An error that no step avoids.
    failure: Option<Error>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(
        system: &'a mut dyn System,
        clock: Clock,
        newton: Option<&'a mut Newton>,
    ) -> Self {
        Self {
            system,
            clock,
            accepted: Default::default(),
            newton,
            fault: None,
            has_new_fault: false,
            failure: None,
        }
    }

    /// What went wrong at this point or after it.
    pub(super) fn take_fault(&mut self, point: f64) -> Option<Error> {
        self.failure.take().or_else(|| {
            let (at, error) = self.fault.take()?;
            (at >= point).then_some(error)
        })
    }

    pub(super) fn accept(&mut self, point: f64, y: &[f64]) {
        self.accepted.0 = point;
        y.clone_into(&mut self.accepted.1);
    }

    /// Whether the system has had a rate at each point since the last check.
    pub(super) fn check(&mut self) -> Result<bool, Error> {
        self.failure
            .take()
            .map_or(Ok(!std::mem::take(&mut self.has_new_fault)), Err)
    }

    #[cold]
    fn note(&mut self, point: f64, error: Error) {
        match error.is_rejection() {
            true => (self.fault, self.has_new_fault) = (Some((point, error)), true),
            false => self.failure = Some(error),
        }
    }

    #[inline(always)]
    pub(super) fn rate(&mut self, point: f64, y: &[f64], rate: &mut [f64]) {
        if self.failure.is_some() {
            return rate.fill(ABSURD);
        }
        let outcome = self.system.rate(self.clock.time_inside(point), y, rate);
        if outcome.is_err() || !are_finite(rate) {
            let cause = "the right-hand side or its derivative is NaN or infinite";
            let time = self.clock.time(point);
            let error = outcome.err().unwrap_or(Error::Integration { time, cause });
            self.note(point, error);
            rate.fill(ABSURD);
        }
        if let Some(newton) = &mut self.newton
            && y.len() > newton.n
        {
            let (last_point, [last_y, last_rate, ..]) = &mut newton.last;
            *last_point = point;
            y.clone_into(last_y);
            (*rate).clone_into(last_rate);
        }
    }

    pub(super) fn linearize(&mut self) {
        let (Some(newton), (point, y)) = (&mut self.newton, &self.accepted) else {
            return;
        };
        let time = self.clock.time_inside(*point);
        let outcome = self.system.jacobian(time, y, &mut newton.jacobian);
        // Newton's method can do without an entry, and the error test still holds.
        for (_, _, slope) in &mut newton.jacobian {
            if !slope.is_finite() {
                *slope = 0.0;
            }
        }
        if let Err(error) = outcome {
            self.note(self.accepted.0, error);
        }
    }

    pub(super) fn factorize(&mut self, c: f64) {
        if let Some(newton) = &mut self.newton {
            let scaled = |&(i, j, slope): &Entry| (i, j, -c * slope);
            let slopes = newton.jacobian.iter().map(scaled);
            let entries = newton.mass.iter().copied().chain(slopes);
            newton.lu.factorize(newton.n, entries);
            newton.c = c;
        }
    }

    /// Corrects the `slope` of the head at `y`, which is an interpolant's. The rate is more accurate, except in stiff directions, where it
    /// magnifies the error of y. Newton's matrix tells those apart.
    pub(super) fn correct(&mut self, point: f64, y: &[f64], slope: &mut [f64]) {
        let (time, mut gap) = (self.clock.time_inside(point), y.to_vec());
        if self.system.rate(time, y, &mut gap).is_err() {
            return;
        }
        gap.truncate(slope.len());
        if let Some(Newton { mass, lu, .. }) = &self.newton {
            mass.iter()
                .for_each(|&(i, j, value)| gap[i] -= value * slope[j]);
            lu.solve(&mut gap);
        }
        if are_finite(&gap) {
            for (slope, gap) in slope.iter_mut().zip(gap) {
                *slope += gap;
            }
        }
    }

    /// The whole system's matrix is block triangular. Its product below the diagonal is a difference of rates.
    pub(super) fn solve(&mut self, b: &mut [f64]) {
        let Some(newton) = &mut self.newton else {
            return;
        };
        let Newton { n, k, c, lu, .. } = newton;
        let (point, [y, rate, moved, moved_rate]) = &mut newton.last;
        let (head, rest) = b.split_at_mut(*n);
        lu.solve(head);
        if !rest.is_empty() && are_finite(head) {
            moved.clone_from(y);
            for (y, step) in moved.iter_mut().zip(&*head) {
                *y -= step;
            }
            moved_rate.resize(y.len(), 0.0);
            let time = self.clock.time_inside(*point);
            if self.system.rate(time, moved, moved_rate).is_ok() && are_finite(moved_rate) {
                rest.iter_mut()
                    .zip(moved_rate[*n..].iter().zip(&rate[*n..]))
                    .for_each(|(b, (moved, rate))| *b -= *c * (moved - rate));
            }
            lu.solve(&mut rest[..*n * *k]);
        }
        if !are_finite(b) {
            b.fill(ABSURD);
        }
    }
}
