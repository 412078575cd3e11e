//! Noticing that a solution speeds up, as before the jump of a relaxation oscillator.
//!
//! A derivative S at a fixed time is then nearly all a shift in time, which grows with the speed. Errors that are small beside it
//! remain when it has shrunk again, and can swamp the result. So the shift τ is split off, and the steps follow only S + τ du/dt.
//!
//! That needs a rate which does not depend on the time. A branch on the time has no slope to tell of it, so the rate is compared.

use crate::function::Function;
use crate::problem::Problem;

/// The speed must have grown by this factor, and be this many times that of one change over all the time so far.
const GROWTH: f64 = 4.0;
const LEAST_CHANGES: f64 = 16.0;

pub(crate) struct Pace {
    first_time: f64,
    /// The greatest size so far of each component.
    sizes: Vec<f64>,
    last: Vec<f64>,
    least_speed: f64,
}

impl Pace {
    pub(crate) fn new(problem: &Problem, first_time: f64) -> Self {
        let sizes = problem.atol.iter().map(|atol| atol / problem.rtol);
        Self {
            first_time,
            sizes: sizes.collect(),
            last: Vec::new(),
            least_speed: f64::INFINITY,
        }
    }

    pub(crate) fn restart(&mut self, u: &[f64]) {
        u.clone_into(&mut self.last);
        self.least_speed = f64::INFINITY;
    }

    /// Takes a step of this length, to the state `u` at `time`.
    pub(crate) fn has_quickened(&mut self, time: f64, length: f64, u: &[f64]) -> bool {
        let mut change = 0.0_f64;
        for ((size, last), &u) in self.sizes.iter_mut().zip(&mut self.last).zip(u) {
            *size = size.max(u.abs()).max(last.abs());
            change = change.max((u - *last).abs() / *size);
            *last = u;
        }
        let speed = change / length;
        self.least_speed = self.least_speed.min(speed);
        speed > GROWTH * self.least_speed && speed * (time - self.first_time) > LEAST_CHANGES
    }

    /// The gradient, in a z of this length, of the shift that leaves the least of a derivative.
    pub(crate) fn shift(&self, len: usize, slope: &[f64]) -> Option<Vec<f64>> {
        let (pairs, mut gradient) = (slope.iter().zip(&self.sizes), vec![0.0; len]);
        let squares = pairs.clone().map(|(slope, size)| (slope / size).powi(2));
        let speed_squared: f64 = squares.sum();
        for (i, (slope, size)) in pairs.enumerate() {
            gradient[1 + i] = -slope / size / size / speed_squared;
        }
        speed_squared.is_normal().then_some(gradient)
    }
}

/// Whether the `n` rates at `z` are the same at the time `other`.
pub(crate) fn is_timeless(rate: &mut Function, mut z: Vec<f64>, n: usize, other: f64) -> bool {
    let times = [z[0], other];
    let mut at = |time: f64| {
        let mut rates = vec![0.0; n];
        z[0] = time;
        rate.value(&z, &mut rates).ok().map(|()| rates)
    };
    // Now and then a call runs on the tape, which rounds otherwise.
    (0..3).any(|_| matches!(times.map(&mut at), [Some(a), Some(b)] if a == b))
}
