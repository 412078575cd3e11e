//! Noticing a rate that jumps at a place which moves, as `if u > level` does. The derivative of the solution would miss that movement.
//!
//! A method crosses a jump only with a step that is far shorter than those before it, so only such steps are searched.

use chainrules_core::Error;
use chainrules_math::jumps::{irregular, moving_jump};

use crate::function::Function;
use crate::problem::Problem;
use crate::stepper::Step;

/// A step is searched if it is shorter than this share of the longest so far, whose length fades by this factor in each step.
const SHORT: f64 = 0.125;
const FADING: f64 = 0.95;

/// A jump is ignored if it changes a step by less than this share of the tolerance.
const NEGLIGIBLE: f64 = 1e-3;

/// The relative change of the state and the parameters that shows whether a jump moves.
const NUDGE: f64 = 1e-7;

#[derive(Default)]
pub(crate) struct Switches {
    longest: f64,
    /// The time and the state at both ends of each short step.
    suspects: Vec<[Vec<f64>; 2]>,
}

impl Switches {
    #[inline]
    pub(crate) fn see(&mut self, step: &mut Step, n: usize) {
        let span = step.span;
        let length = span[1] - span[0];
        if length < SHORT * self.longest {
            let at = |point| [&[step.time(point)], &step.at(point)[..n]].concat();
            self.suspects.push(span.map(at));
        }
        self.longest = length.max(FADING * self.longest);
    }

    /// `z` has the parameters, and only its first `moving` elements can change.
    pub(crate) fn refuse(
        self,
        problem: &Problem,
        rate: &mut Function,
        z: &[f64],
        moving: usize,
    ) -> Result<(), Error> {
        for [start, end] in self.suspects {
            let tolerance = |i: usize| problem.atol[i] + problem.rtol * start[1 + i].abs();
            let change = |share: f64, nudge: f64| {
                let (mut z, mut rates) = (z.to_vec(), vec![0.0; problem.n()]);
                (0..start.len()).for_each(|i| z[i] = start[i] + share * (end[i] - start[i]));
                (1..moving).for_each(|i| {
                    z[i] += nudge * NUDGE * irregular(i) * size(z[i], start.get(i), end.get(i))
                });
                rate.value(&z, &mut rates).ok()?;
                let scaled = |i: usize| rates[i] * (end[0] - start[0]) / tolerance(i);
                Some((0..rates.len()).map(scaled).collect())
            };
            if moving_jump(NEGLIGIBLE, change).is_some() {
                return Err(Error::other(format!(
                    "Ode: the rate jumps near t = {:.6e}, at a place that moves with the state or the parameters, so its derivative needs an event there: see `reset_when`",
                    end[0]
                )));
            }
        }
        Ok(())
    }
}

/// That of a component over a step, or of a parameter, for which 0 counts as 1.
fn size(x: f64, start: Option<&f64>, end: Option<&f64>) -> f64 {
    match start.zip(end) {
        Some((start, end)) => start.abs().max(end.abs()),
        None if x == 0.0 => 1.0,
        None => x.abs(),
    }
}
