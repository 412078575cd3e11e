//! Finding where a condition falls to 0.

use chainrules_core::Error;

use crate::function::Function;
use crate::history::NODES;
use crate::problem::Root;
use crate::stepper::Step;

/// What is known of a condition at the last point that was tested.
#[derive(Clone, Copy, Default)]
pub(crate) struct Watch {
    value: f64,
    /// Whether it is above 0, or is rising from there.
    is_armed: bool,
    has_fallen: bool,
}

fn value(condition: &mut Function, z: &[f64]) -> Result<f64, Error> {
    let mut value = [0.0];
    condition.value(z, &mut value)?;
    match value {
        [value] if value.is_nan() => Err(Error::Integration {
            time: z[0],
            cause: "the condition of an event is NaN",
        }),
        [value] => Ok(value),
    }
}

/// The gradient of a condition in z, and its derivative along a solution with this slope.
pub(crate) fn gradient(
    condition: &mut Function,
    z: &[f64],
    slope: &[f64],
) -> Result<(Vec<f64>, f64), Error> {
    let mut gradient = vec![0.0; z.len()];
    condition.pull(z, &[1.0], &mut [0.0], &mut gradient)?;
    let in_state: f64 = gradient[1..].iter().zip(slope).map(|(a, b)| a * b).sum();
    let pace = gradient[0] + in_state;
    Ok((gradient, pace))
}

impl Watch {
    pub(crate) fn has_fallen(&self) -> bool {
        self.has_fallen
    }

    /// Starts anew at `z`. A condition that has just fallen is a little below 0, and counts as 0 unless a reset has lowered it.
    pub(crate) fn restart(
        &mut self,
        condition: &mut Function,
        z: &[f64],
        slope: &[f64],
    ) -> Result<(), Error> {
        let value = value(condition, z)?;
        let zero = if self.has_fallen { self.value } else { 0.0 };
        let is_armed = value > 0.0 || (value >= zero && gradient(condition, z, slope)?.1 > 0.0);
        *self = Self {
            value,
            is_armed,
            has_fallen: false,
        };
        Ok(())
    }

    fn moved_to(self, value: f64) -> Self {
        let has_fallen = self.is_armed && value <= 0.0 && value < self.value;
        Self {
            value,
            is_armed: value > 0.0 || (self.is_armed && !has_fallen),
            has_fallen,
        }
    }
}

/// The first point of a step at which some condition has fallen. The `watches` are moved there, or else to the step's end.
pub(crate) fn first_fall(
    roots: &mut [Root<Function>],
    watches: &mut Vec<Watch>,
    step: &mut Step,
    (z, n): (&mut [f64], usize),
) -> Result<Option<f64>, Error> {
    let mut test = |step: &mut Step, watches: &[Watch], s: f64| {
        z[0] = step.time(s);
        z[1..=n].copy_from_slice(&step.at(s)[..n]);
        let moved = roots
            .iter_mut()
            .zip(watches)
            .map(|(root, watch)| Ok(watch.moved_to(value(&mut root.condition, z)?)));
        moved.collect::<Result<Vec<_>, Error>>()
    };
    for pair in NODES.windows(2) {
        let [mut before, mut after] = [pair[0], pair[1]].map(|share| step.point(share));
        let mut moved = test(step, watches, after)?;
        if !moved.iter().any(Watch::has_fallen) {
            *watches = moved;
            continue;
        }
        for _ in 0..f64::MANTISSA_DIGITS {
            let middle = before.midpoint(after);
            match test(step, watches, middle)? {
                there if there.iter().any(Watch::has_fallen) => (after, moved) = (middle, there),
                there => (before, *watches) = (middle, there),
            }
        }
        *watches = moved;
        return Ok(Some(after));
    }
    Ok(None)
}
