//! Steps through a stretch of time with no event.
//!
//! A system has a *head* of n components. After it come the rows of k copies, which share the head's mass matrix and Jacobian, as its
//! derivatives do, and then any integrals. So one factorisation of order n serves the whole system.

mod bridge;
mod calls;
mod explicit;
mod implicit;

use chainrules_core::Error;
use diffsol::FaerSparseMat;

use crate::lu::Entry;
use crate::problem::Problem;
use crate::settings::Method;
use bridge::sparse;
use calls::{Calls, Newton};
use explicit::Explicit;
use implicit::Stretch;

pub(crate) trait System {
    /// The right-hand side, for time that runs in the direction of the steps.
    fn rate(&mut self, t: f64, y: &[f64], rate: &mut [f64]) -> Result<(), Error>;

    /// Replaces `entries` by those of the head's Jacobian.
    fn jacobian(&mut self, t: f64, y: &[f64], entries: &mut Vec<Entry>) -> Result<(), Error>;
}

/// Steps count the time since the start of their stretch, so that they can be tiny however late that is.
#[derive(Clone, Copy)]
struct Clock {
    from: f64,
    to: f64,
    /// The least and the greatest time between those.
    inside: [f64; 2],
}

impl Clock {
    fn new([from, to]: [f64; 2]) -> Self {
        Self {
            from,
            to,
            inside: [from.min(to).next_up(), from.max(to).next_down()],
        }
    }

    fn length(self) -> f64 {
        (self.to - self.from).abs()
    }

    fn time(self, elapsed: f64) -> f64 {
        match elapsed < self.length() {
            true if self.from < self.to => (self.from + elapsed).min(self.to),
            true => (self.from - elapsed).max(self.to),
            false => self.to,
        }
    }

    /// The time, but not quite at an end, where the right-hand side may have another branch.
    fn time_inside(self, elapsed: f64) -> f64 {
        let time = self.from + elapsed.copysign(self.to - self.from);
        if time < self.inside[0] {
            self.inside[0]
        } else if time > self.inside[1] {
            self.inside[1]
        } else {
            time
        }
    }
}

struct Tolerances {
    rtol: f64,
    atol: Vec<f64>,
}

impl Tolerances {
    /// The mean square of `x`, in units of the tolerance of a step with these ends.
    #[inline]
    fn square_norm(&self, x: &[f64], [a, b]: [&[f64]; 2]) -> f64 {
        let (a, b, atol) = (&a[..x.len()], &b[..x.len()], &self.atol[..x.len()]);
        let square =
            |i: usize| (x[i] / (atol[i] + self.rtol * 0.5 * (a[i].abs() + b[i].abs()))).powi(2);
        // Two sums fill a register.
        let sums = (0..x.len() / 2).fold([0.0; 2], |[even, odd], k| {
            [even + square(2 * k), odd + square(2 * k + 1)]
        });
        let last = if x.len() % 2 == 1 {
            square(x.len() - 1)
        } else {
            0.0
        };
        (sums[0] + sums[1] + last) * (x.len() as f64).recip()
    }
}

/// Why a method could take no step.
enum Setback {
    Underflow,
    Newton,
    Failure(Error),
}

/// A method on its way through a stretch. Its points are times since the start of that.
trait Scheme {
    /// Takes a step, and gives its end.
    fn step(&mut self) -> Result<f64, Setback>;

    /// y at the end of the step.
    fn end(&self) -> &[f64];

    /// y at a point of the step.
    fn interpolate(&mut self, point: f64) -> &[f64];

    /// The slope there of the first `n` components.
    fn slope(&mut self, point: f64, n: usize) -> Vec<f64>;

    /// Why the system had no rate at this point or after it, if it had none.
    fn fault(&mut self, point: f64) -> Option<Error>;
}

/// A step that has been accepted. Its points are times since the start of the stretch.
pub(crate) struct Step<'a> {
    pub(crate) span: [f64; 2],
    clock: Clock,
    scheme: &'a mut dyn Scheme,
}

impl Step<'_> {
    pub(crate) fn time(&self, point: f64) -> f64 {
        self.clock.time(point)
    }

    /// The point after this share of the step.
    pub(crate) fn point(&self, share: f64) -> f64 {
        (1.0 - share) * self.span[0] + share * self.span[1]
    }

    pub(crate) fn at(&mut self, point: f64) -> &[f64] {
        self.scheme
            .interpolate(point.clamp(self.span[0], self.span[1]))
    }

    /// The slope of the head, which has `n` components.
    pub(crate) fn slope_at(&mut self, point: f64, n: usize) -> Vec<f64> {
        self.scheme
            .slope(point.clamp(self.span[0], self.span[1]), n)
    }

    pub(crate) fn end(&self) -> &[f64] {
        self.scheme.end()
    }
}

/// It sees each step, and may give a point of that at which to end.
type Observer<'a> = &'a mut dyn FnMut(&mut Step) -> Result<Option<f64>, Error>;

pub(crate) struct Stepper {
    method: Method,
    tolerances: Tolerances,
    /// That of the whole system.
    mass: Option<FaerSparseMat<f64>>,
    newton: Newton,
    coupled: usize,
    steps_left: usize,
    next_step: f64,
}

impl Stepper {
    /// For a system with `k` copies, a tolerance for each of all its components, and this mass matrix of its head.
    pub(crate) fn new(
        problem: &Problem,
        k: usize,
        atol: Vec<f64>,
        mass: Option<Vec<Entry>>,
    ) -> Self {
        let (n, len) = (problem.n(), atol.len());
        let whole = |head: &Vec<Entry>| {
            let copies = head.iter().flat_map(|&(i, j, value)| {
                (0..k).map(move |c| (n + i * k + c, n + j * k + c, value))
            });
            let integrals = (n + n * k..len).map(|i| (i, i, 1.0));
            sparse(len, head.iter().copied().chain(copies).chain(integrals))
        };
        Self {
            method: problem.method,
            tolerances: Tolerances {
                rtol: problem.rtol,
                atol,
            },
            mass: mass.as_ref().map(whole),
            newton: Newton::new(n, k, mass),
            coupled: n + n * k,
            steps_left: problem.max_steps(),
            next_step: f64::NAN,
        }
    }

    /// Takes `y` from the first time of `span` towards the second, and gives the time that it reaches. A system with a mass matrix needs
    /// its first `slope`.
    pub(crate) fn run(
        &mut self,
        system: &mut dyn System,
        [from, to]: [f64; 2],
        y: &mut [f64],
        slope: Option<Vec<f64>>,
        observer: Observer,
    ) -> Result<f64, Error> {
        if from == to {
            return Ok(to);
        }
        let (clock, first) = (Clock::new([from, to]), y.to_vec());
        let is_explicit = self.method == Method::Explicit;
        let mut calls = Calls::new(system, clock, (!is_explicit).then_some(&mut self.newton));
        let mut run = |scheme: &mut dyn Scheme| {
            let mut step = Step {
                span: [0.0; 2],
                clock,
                scheme,
            };
            loop {
                step.advance(&mut self.steps_left, is_explicit)?;
                if let Some(point) = observer(&mut step)? {
                    y.copy_from_slice(step.at(point));
                    return Ok(clock.time(point));
                }
                if step.span[1] == clock.length() {
                    y.copy_from_slice(step.end());
                    return Ok(to);
                }
            }
        };
        if is_explicit {
            return run(&mut Explicit::new(
                &mut calls,
                &self.tolerances,
                (&first, self.coupled),
                clock.length(),
                &mut self.next_step,
            )?);
        }
        let stretch = Stretch {
            length: clock.length(),
            y: &first,
            mass: self.mass.as_ref().zip(slope),
        };
        implicit::with_scheme(self.method, calls, &self.tolerances, stretch, &mut run)
    }
}

impl Step<'_> {
    /// Becomes the next step.
    fn advance(&mut self, steps_left: &mut usize, is_explicit: bool) -> Result<(), Error> {
        let start = self.span[1];
        let cause = match steps_left.checked_sub(1).map(|_| self.scheme.step()) {
            Some(Ok(end))
                if end == self.clock.length() || end - start > 4.0 * f64::EPSILON * end =>
            {
                (self.span, *steps_left) = ([start, end], *steps_left - 1);
                return Ok(());
            }
            Some(Err(Setback::Failure(error))) => return Err(error),
            Some(Err(Setback::Newton)) => "Newton's method does not converge",
            Some(Ok(_) | Err(Setback::Underflow)) => {
                "the step has shrunk to nothing, as it does where a solution runs off to infinity"
            }
            None if is_explicit => {
                "it has taken `max_steps` steps; if the equation is stiff, use `Method::Bdf`"
            }
            None => "it has taken `max_steps` steps",
        };
        Err(self.scheme.fault(start).unwrap_or(Error::Integration {
            time: self.time(start),
            cause,
        }))
    }
}
