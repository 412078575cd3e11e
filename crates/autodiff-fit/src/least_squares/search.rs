//! The iteration, with a trust region. It goes on until rounding stops it, and then judges the point.

use chainrules_arrays::norm;
use chainrules_core::Error;
use ndarray::{Array1, Array2, Axis, Zip};

use super::subproblem::{Linear, Subproblem, unit};
use super::{LeastSquares, Loss, NotConverged, NotIdentified, Solution};

/// A point is a minimum if the next step would be below this many standard errors, or this share of the parameters.
const STANDARD_ERRORS: f64 = 1e-2;
const LAST_DIGITS: f64 = 1e-10;

/// A relative change of the cost below this may be noise, so the step is judged by the slopes after it.
const NOISE: f64 = 1e-6;

/// After this many failed steps from a minimum, no better point is sought.
const PATIENCE: usize = 3;

struct Point {
    x: Array1<f64>,
    residuals: Array1<f64>,
    /// The root of the cost, which does not overflow.
    size: f64,
}

/// A point with its linear model.
struct Station {
    point: Point,
    linear: Linear,
    subproblem: Subproblem,
}

pub(super) struct Search<'a> {
    residuals: &'a dyn Fn(&[f64]) -> Result<Array1<f64>, Error>,
    jacobian: &'a dyn Fn(&[f64]) -> Result<Array2<f64>, Error>,
    start: Array1<f64>,
    bounds: [Array1<f64>; 2],
    loss: Loss,
    /// The number of the residuals, those whose weights are not 0, and the roots of those weights.
    len: usize,
    kept: Vec<usize>,
    roots: Array1<f64>,
}

fn invalid(parameter: &'static str, requirement: &'static str, value: f64) -> Error {
    Error::InvalidParameter {
        function: "least_squares",
        parameter,
        value,
        requirement,
    }
}

fn require(
    parameter: &'static str,
    requirement: &'static str,
    x: &Array1<f64>,
    len: usize,
    holds: impl Fn(usize, f64) -> bool,
) -> Result<(), Error> {
    if x.len() != len {
        return Err(Error::other(format!(
            "least_squares: {parameter} must have {len} elements, but has {}",
            x.len()
        )));
    }
    match (0..len).find(|&k| !holds(k, x[k])) {
        Some(k) => Err(invalid(parameter, requirement, x[k]).at_element(&[len], k)),
        None => Ok(()),
    }
}

/// `None` for a rejection.
fn tried<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Err(error) if error.is_rejection() => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl<'a> Search<'a> {
    pub(super) fn run(
        options: &LeastSquares,
        residuals: &'a dyn Fn(&[f64]) -> Result<Array1<f64>, Error>,
        jacobian: &'a dyn Fn(&[f64]) -> Result<Array2<f64>, Error>,
        start: Array1<f64>,
    ) -> Result<Solution<Array1<f64>>, Error> {
        let (n, loss) = (start.len(), options.loss);
        let [low, high] = options
            .bounds
            .clone()
            .unwrap_or([f64::NEG_INFINITY, f64::INFINITY].map(|end| Array1::from_elem(n, end)));
        require("the lower bound", "a number", &low, n, |_, low| {
            !low.is_nan()
        })?;
        require(
            "the upper bound",
            "at least the lower one",
            &high,
            n,
            |j, high| high >= low[j],
        )?;
        require(
            "the start",
            "finite and within the bounds",
            &start,
            n,
            |j, x| x.is_finite() && (low[j]..=high[j]).contains(&x),
        )?;
        let scale = loss.scale();
        if !(scale > 0.0 && scale.is_finite()) {
            let error = invalid("the scale of the loss", "positive and finite", scale);
            return Err(error.at_element(&[1], 0));
        }
        let len = residuals(&start.to_vec())?.len();
        let weights = options.weights.clone().unwrap_or_else(|| Array1::ones(len));
        require(
            "weights",
            "finite and not negative",
            &weights,
            len,
            |_, w| w >= 0.0 && w.is_finite(),
        )?;
        let kept = Vec::from_iter((0..len).filter(|&i| weights[i] > 0.0));
        let roots = weights.select(Axis(0), &kept).sqrt();
        Self {
            residuals,
            jacobian,
            start,
            bounds: [low, high],
            loss,
            len,
            kept,
            roots,
        }
        .descend(options.max_iterations)
    }

    fn weighted(&self, residuals: &Array1<f64>) -> Array1<f64> {
        residuals.select(Axis(0), &self.kept) * &self.roots
    }

    fn point(&self, x: Array1<f64>) -> Result<Point, Error> {
        let residuals = (self.residuals)(&x.to_vec())?;
        let counts = |i: usize| self.kept.binary_search(&i).is_ok();
        require("the residuals", "finite", &residuals, self.len, |i, r| {
            r.is_finite() || !counts(i)
        })?;
        Ok(Point {
            size: norm(&self.weighted(&residuals).mapv(|r| self.loss.at(r)[0])),
            x,
            residuals,
        })
    }

    /// The model at `point`. For a robust loss, each residual is weighed again so that the model has the cost's gradient.
    fn linear(&self, point: &Point, loss: Loss) -> Result<Linear, Error> {
        let residuals = self.weighted(&point.residuals);
        let factors = residuals.mapv(|r| loss.at(r)[1].sqrt());
        let mut jacobian = (self.jacobian)(&point.x.to_vec())?.select(Axis(0), &self.kept)
            * (&factors * &self.roots).insert_axis(Axis(1));
        for (j, mut column) in jacobian.columns_mut().into_iter().enumerate() {
            if self.bounds[0][j] == self.bounds[1][j] {
                column.fill(0.0);
            }
        }
        let mut slopes = jacobian.indexed_iter();
        if let Some(((i, j), &slope)) = slopes.find(|(_, slope)| !slope.is_finite()) {
            let (n, error) = (point.x.len(), invalid("the Jacobian", "finite", slope));
            return Err(error.at_element(&[self.len, n], self.kept[i] * n + j));
        }
        Linear::new(&jacobian, &(residuals * factors))
    }

    /// Those of the parameters `among` which would not pass a bound at once, if they moved in this direction.
    fn free(
        &self,
        among: impl IntoIterator<Item = usize>,
        x: &Array1<f64>,
        direction: &Array1<f64>,
    ) -> Vec<usize> {
        let [low, high] = &self.bounds;
        let is_held = |j: usize| {
            low[j] == high[j]
                || (x[j] == low[j] && direction[j] < 0.0)
                || (x[j] == high[j] && direction[j] > 0.0)
        };
        among.into_iter().filter(|&j| !is_held(j)).collect()
    }

    fn station(&self, point: Point) -> Result<Station, Error> {
        let linear = self.linear(&point, self.loss)?;
        let subproblem =
            linear.restricted(self.free(0..point.x.len(), &point.x, &-linear.uphill()))?;
        Ok(Station {
            point,
            linear,
            subproblem,
        })
    }

    fn is_minimum(&self, here: &Station) -> bool {
        let sizes = Zip::from(&here.point.x)
            .and(&self.start)
            .map_collect(|x, start| x.abs().max(1e-4 * start.abs()));
        let effects = (here.linear.lengths() * sizes).select(Axis(0), &here.subproblem.free);
        let residuals = self.weighted(&here.point.residuals);
        let reweighted = residuals.mapv(|r| r * self.loss.at(r)[1].sqrt());
        let spread = norm(&reweighted) / (self.kept.len().max(1) as f64).sqrt();
        here.subproblem.offset() <= (STANDARD_ERRORS * spread).max(LAST_DIGITS * norm(&effects))
    }

    /// Where a step ends. One that would pass a bound is bent along it or cut short at it, whichever promises more.
    fn destination(
        &self,
        here: &Station,
        scales: &Array1<f64>,
        radius: f64,
    ) -> Result<Array1<f64>, Error> {
        let (linear, subproblem) = (&here.linear, &here.subproblem);
        let (x, [low, high]) = (&here.point.x, &self.bounds);
        let (mut step, mut free) = (subproblem.step(scales, radius)?, subproblem.free.clone());
        while let fewer = self.free(free.iter().copied(), x, &step)
            && fewer.len() < free.len()
        {
            step = linear.restricted(fewer.clone())?.step(scales, radius)?;
            free = fewer;
        }
        let ahead = |j: usize| if step[j] < 0.0 { low[j] } else { high[j] };
        let room = |j: usize| {
            if step[j] == 0.0 {
                f64::INFINITY
            } else {
                (ahead(j) - x[j]) / step[j]
            }
        };
        let after = |share: f64| {
            Array1::from_shape_fn(x.len(), |j| {
                if room(j) <= share {
                    ahead(j)
                } else {
                    (x[j] + share * step[j]).clamp(low[j], high[j])
                }
            })
        };
        let [bent, cut] = [1.0, (0..x.len()).map(room).fold(1.0, f64::min)].map(after);
        let gain = |end: &Array1<f64>| linear.gain(&(end - x), here.point.size);
        Ok(if gain(&bent) >= gain(&cut) { bent } else { cut })
    }

    fn descend(&self, max_iterations: usize) -> Result<Solution<Array1<f64>>, Error> {
        let mut here = self.station(self.point(self.start.clone())?)?;
        let mut scales = here.linear.lengths().mapv(unit);
        let mut radius = norm(&(&scales * &self.start)).max(1e-3 * here.point.size);
        let (mut least_size, mut least_offset) = (here.point.size, here.subproblem.offset());
        let (mut iterations, mut failures) = (0, 0);
        while here.subproblem.offset() > 1e-12 * here.point.size
            && !(failures >= PATIENCE && self.is_minimum(&here))
        {
            if iterations == max_iterations {
                return Err(self.gave_up(&here.point, format!("it has taken {iterations} steps")));
            }
            let x = self.destination(&here, &scales, radius)?;
            let (step, size) = (&x - &here.point.x, here.point.size);
            let (length, promised) = (norm(&(&scales * &step)), here.linear.gain(&step, size));
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            let trial = tried(self.point(x))?;
            let gained = trial
                .as_ref()
                .map_or(f64::NEG_INFINITY, |trial| 1.0 - (trial.size / size).powi(2));
            let is_lower = promised > 0.0
                && gained > 1e-4 * promised
                && trial.as_ref().is_some_and(|trial| trial.size < least_size);
            let is_level = failures < PATIENCE && promised < NOISE && gained > -NOISE;
            let next = match trial {
                Some(trial) if is_lower || is_level => tried(self.station(trial))?,
                _ => None,
            };
            let Some(next) =
                next.filter(|next| is_lower || next.subproblem.offset() < 0.99 * least_offset)
            else {
                (radius, failures) = (0.25 * length.min(radius), failures + 1);
                continue;
            };
            if gained > 0.75 * promised || is_level {
                radius = radius.max(2.0 * length);
            } else if gained < 0.25 * promised {
                radius = 0.5 * length;
            }
            least_offset = next.subproblem.offset().min(if is_level {
                least_offset
            } else {
                f64::INFINITY
            });
            (least_size, iterations, failures) =
                (least_size.min(next.point.size), iterations + 1, 0);
            scales.zip_mut_with(&next.linear.lengths(), |scale, length| {
                *scale = scale.max(*length)
            });
            here = next;
        }
        match self.is_minimum(&here) {
            true => self.solution(here, iterations),
            false => Err(self.gave_up(&here.point, "no step lowers the cost, though its slopes promise one, as on a plateau, at a kink or where a parameter runs off".into())),
        }
    }

    fn gave_up(&self, point: &Point, reason: String) -> Error {
        Error::other(NotConverged {
            scalars: point.x.to_vec(),
            value: point.size.powi(2),
            function: "least_squares",
            reason,
        })
    }

    fn solution(
        &self,
        Station { point, linear, .. }: Station,
        iterations: usize,
    ) -> Result<Solution<Array1<f64>>, Error> {
        let linear = if self.loss == Loss::Squares {
            linear
        } else {
            self.linear(&point, Loss::Squares)?
        };
        let is_inside = |&j: &usize| self.bounds.iter().all(|bound| bound[j] != point.x[j]);
        let subproblem = linear.restricted((0..point.x.len()).filter(is_inside).collect())?;
        let parameters = subproblem.unidentified();
        if !parameters.is_empty() {
            return Err(Error::other(NotIdentified {
                parameters,
                scalars: point.x.to_vec(),
            }));
        }
        let residual_sd = self
            .loss
            .spread(&self.weighted(&point.residuals), subproblem.free.len());
        let covariance = subproblem.covariance(residual_sd);
        let Point { x, residuals, size } = point;
        Ok(Solution {
            point: x,
            standard_errors: covariance.diag().sqrt(),
            covariance,
            residuals,
            cost: size * size,
            residual_sd,
            iterations,
        })
    }
}
