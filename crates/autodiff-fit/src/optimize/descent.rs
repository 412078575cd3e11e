//! L-BFGS (Nocedal, 1980). argmin's line searches cannot back off from a point with no value, and its L-BFGS takes a step
//! that changes little for convergence.

use std::collections::VecDeque;

use chainrules_core::Error;
use ndarray::{Array1, Zip};

use super::NotConverged;

pub(crate) const MOST_ITERATIONS: usize = 10_000;

/// The steps from which the curvature is estimated.
const MEMORY: usize = 20;

/// After this many iterations with no new low of the value or the gradient, both are rounding errors.
const PATIENCE: usize = 10;

pub(crate) struct Point {
    pub(crate) x: Array1<f64>,
    pub(crate) value: f64,
    pub(crate) gradient: Array1<f64>,
}

impl Point {
    fn is_finite(&self) -> bool {
        self.value.is_finite() && self.x.iter().chain(&self.gradient).all(|x| x.is_finite())
    }
}

pub(crate) struct Descent<'a> {
    function: &'a dyn Fn(&Array1<f64>) -> Result<Point, Error>,
    /// That of the function's own arithmetic.
    epsilon: f64,
    here: Point,
    /// The largest size that each coordinate has had.
    sizes: Array1<f64>,
    /// Steps, and what they changed in the gradient, from the latest back.
    history: VecDeque<(Array1<f64>, Array1<f64>)>,
    /// Why the last line search had to back off.
    obstacle: Option<String>,
}

fn largest(x: &Array1<f64>) -> f64 {
    x.fold(0.0, |largest, x| x.abs().max(largest))
}

impl<'a> Descent<'a> {
    pub(crate) fn new(
        function: &'a dyn Fn(&Array1<f64>) -> Result<Point, Error>,
        start: &Array1<f64>,
        epsilon: f64,
    ) -> Result<Self, Error> {
        Ok(Self {
            function,
            epsilon,
            here: function(start)?,
            sizes: start.abs(),
            history: VecDeque::new(),
            obstacle: None,
        })
    }

    /// The minimum, and the iterations that it took.
    pub(crate) fn run(mut self, most: usize) -> Result<(Point, usize), Error> {
        if !self.here.is_finite() {
            return Err(self.give_up("the value or the gradient is not finite at the start".into()));
        }
        let (mut lows, mut idle, mut iterations) = ([f64::INFINITY; 2], 0, 0);
        while iterations < most && idle < PATIENCE && largest(&self.here.gradient) > 0.0 {
            iterations += 1;
            let Some(next) = self.search(&self.direction())? else {
                // The estimate of the curvature may be at fault.
                if self.history.drain(..).count() == 0 {
                    break;
                }
                continue;
            };
            let (step, change) = (&next.x - &self.here.x, &next.gradient - &self.here.gradient);
            self.sizes
                .zip_mut_with(&next.x, |size, x| *size = size.max(x.abs()));
            self.here = next;
            let scales = self.scales(self.sizes.mapv(|size| size.min(1.0) * self.epsilon.cbrt()));
            let is_short = Zip::from(&step)
                .and(&scales)
                .all(|step, scale| step.abs() <= self.epsilon.powf(0.6) * scale);
            if is_short && self.is_stationary(scales * self.epsilon.powf(0.8))? {
                return Ok((self.here, iterations));
            }
            if step.dot(&change).is_normal() && step.dot(&change) > 0.0 {
                self.history.truncate(MEMORY - 1);
                self.history.push_front((step, change));
            }
            let now = [self.here.value, largest(&self.here.gradient)];
            let is_new_low = now[0] < lows[0] || now[1] < lows[1];
            idle = if is_new_low { 0 } else { idle + 1 };
            lows = [lows[0].min(now[0]), lows[1].min(now[1])];
        }
        let floors = self
            .sizes
            .mapv(|size| if size > 0.0 { size.min(1.0) } else { 1.0 });
        if self.is_stationary(self.scales(floors) * self.epsilon.sqrt())? {
            return Ok((self.here, iterations));
        }
        let slope = largest(&self.here.gradient);
        Err(self.give_up(match &self.obstacle {
            _ if iterations == most => format!("a slope is still {slope:.1e} after {most} iterations"),
            Some(obstacle) => format!("a slope is still {slope:.1e}, but further on {obstacle}"),
            None => format!("a slope is still {slope:.1e}, but no step helps, as at a kink or with a wrong gradient"),
        }))
    }

    fn give_up(&self, reason: String) -> Error {
        Error::other(NotConverged {
            scalars: self.here.x.to_vec(),
            value: self.here.value,
            function: "minimize",
            reason,
        })
    }

    /// The size of each coordinate, or its floor, for one that tends to 0.
    fn scales(&self, floors: Array1<f64>) -> Array1<f64> {
        Zip::from(&self.here.x)
            .and(&floors)
            .map_collect(|x, floor| x.abs().max(*floor))
    }

    /// The function at `x`, unless it has no finite value and gradient there.
    fn try_at(&mut self, x: &Array1<f64>) -> Result<Option<Point>, Error> {
        self.obstacle = Some(match (self.function)(x) {
            Ok(point) if point.is_finite() => return Ok(Some(point)),
            Ok(_) => "the function is not finite".into(),
            Err(error) if error.is_rejection() => format!("it fails: {error}"),
            Err(error) => return Err(error),
        });
        Ok(None)
    }

    /// Whether moving the coordinates by up to `moves` could account for every slope. The probe goes further, so that the
    /// jump at a kink counts for little.
    fn is_stationary(&mut self, moves: Array1<f64>) -> Result<bool, Error> {
        const REACH: f64 = 100.0;
        let mut changes = Array1::<f64>::zeros(moves.len());
        // In a single direction the changes in one slope could cancel.
        for pace in [1.0, 2.0] {
            let weights = Array1::from_shape_fn(moves.len(), |i| (pace * (i + 1) as f64).cos());
            if let Some(probe) = self.try_at(&(&self.here.x + weights * &moves * REACH))? {
                changes += &(probe.gradient - &self.here.gradient).abs();
            }
        }
        Ok(Zip::from(&self.here.gradient)
            .and(&changes)
            .all(|slope, change| slope.abs() * REACH <= *change))
    }

    /// −H⁻¹ g by the two loops. With no history it moves the steepest coordinate by 1.
    fn direction(&self) -> Array1<f64> {
        let mut direction = -&self.here.gradient;
        let Some((step, change)) = self.history.front() else {
            return direction / largest(&self.here.gradient);
        };
        let mut shares = Vec::new();
        for (step, change) in &self.history {
            shares.push(step.dot(&direction) / step.dot(change));
            direction.scaled_add(-shares[shares.len() - 1], change);
        }
        let unit_change = change / largest(change);
        direction *= step.dot(&unit_change) / change.dot(&unit_change);
        for ((step, change), share) in self.history.iter().zip(shares).rev() {
            let correction = share - change.dot(&direction) / step.dot(change);
            direction.scaled_add(correction, step);
        }
        direction
    }

    /// A point along `direction` that is lower and much flatter, or failing that the furthest lower one. Where values differ by
    /// rounding alone, the slope decides (Hager and Zhang, 2005).
    fn search(&mut self, direction: &Array1<f64>) -> Result<Option<Point>, Error> {
        const MOST_TRIALS: usize = 200;
        let (value, slope) = (self.here.value, self.here.gradient.dot(direction));
        let (mut short, mut long, mut length, mut lower) = (0.0, f64::INFINITY, 1.0, None);
        let ceiling = value + self.epsilon.powf(0.75) * value.abs();
        self.obstacle = None;
        for _ in (0..MOST_TRIALS).take_while(|_| slope < 0.0) {
            let x = &self.here.x + direction * length;
            let point = self.try_at(&x)?.filter(|point| point.value <= ceiling);
            match point.map(|point| (point.gradient.dot(direction) / slope, point)) {
                Some((-0.9..=0.9, point)) => return Ok(Some(point)),
                Some((0.9.., point)) => (short, lower) = (length, Some(point)),
                _ => long = length,
            }
            length = match (short, long) {
                (_, f64::INFINITY) => 4.0 * short,
                (0.0, _) => 0.25 * long,
                _ if long - short <= self.epsilon.sqrt() * long => break,
                _ => short.midpoint(long),
            };
        }
        if lower.is_some() && long == f64::INFINITY {
            return Err(self.give_up("the function falls without end".into()));
        }
        Ok(lower.filter(|point| point.value < value))
    }
}
