//! The pass forwards in time: the states, their derivatives in some directions, and the record that an adjoint needs.

use chainrules_core::{Error, Real};

use crate::function::Function;
use crate::history::History;
use crate::link::{Link, Map};
use crate::lu::Entry;
use crate::mass::slope;
use crate::outcome::{Outcome, Record, Tangents};
use crate::pace::{Pace, is_timeless};
use crate::problem::{Functions, Problem};
use crate::roots::{self, Watch};
use crate::stepper::{Step, Stepper, System};
use crate::switches::Switches;

/// The equations of u, and then of the rows of its derivative S: dS/dt = ∂f/∂u S + ∂f/∂p dp.
struct Sensitivities<'a> {
    rate: &'a mut Function,
    n: usize,
    z: Vec<f64>,
    tangents: &'a mut Tangents,
}

impl Sensitivities<'_> {
    fn move_to(&mut self, t: f64, u: &[f64]) {
        self.z[0] = t;
        self.z[1..=self.n].copy_from_slice(u);
    }
}

impl System for Sensitivities<'_> {
    fn rate(&mut self, t: f64, y: &[f64], rate: &mut [f64]) -> Result<(), Error> {
        let ((u, s), (du, ds)) = (y.split_at(self.n), rate.split_at_mut(self.n));
        self.move_to(t, u);
        self.tangents.rows[self.tangents.k..][..s.len()].copy_from_slice(s);
        self.rate
            .push(&self.z, (&self.tangents.rows, self.tangents.k), du, ds)
    }

    fn jacobian(&mut self, t: f64, y: &[f64], entries: &mut Vec<Entry>) -> Result<(), Error> {
        self.move_to(t, &y[..self.n]);
        self.rate.jacobian(&self.z, self.n, entries)
    }
}

struct Pass<'a> {
    problem: &'a Problem,
    functions: &'a mut Functions,
    stepper: Stepper,
    z: Vec<f64>,
    tangents: Tangents,
    times: &'a [f64],
    watches: Vec<Watch>,
    /// There is none if no derivative is wanted, or the rate depends on the time.
    pace: Option<Pace>,
    /// The elements of z that are tracked.
    wanted: &'a [usize],
    is_time_moving: bool,
    keeps_records: bool,
    outcome: Outcome,
}

/// Why a stretch has ended.
enum End {
    Reached,
    Root,
    Quickened,
    /// The time was moving with the solution, and the rate has turned out to depend on it.
    Forced,
}

/// Solves from `z` for the states at `times`, of which the first is that of `z`.
pub(crate) fn solve(
    problem: &Problem,
    functions: &mut Functions,
    (z, times): (&[f64], &[f64]),
    tangents: Tangents,
    keeps_records: bool,
    wanted: &[usize],
) -> Result<Outcome, Error> {
    let k = tangents.k;
    // A derivative is as accurate as the state, for a change of a large number by its size or of a small one by 1.
    let reach = |j: usize| {
        let shares = (0..z.len()).map(|i| tangents.rows[i * k + j].abs() / z[i].abs().max(1.0));
        let reach: f64 = shares.sum();
        if reach > 0.0 { reach } else { 1.0 }
    };
    let reaches = Vec::from_iter((0..k).map(reach));
    let of_row = |&atol: &f64| reaches.iter().map(move |reach| atol * reach);
    let of_tangents = problem.atol.iter().flat_map(of_row);
    let atol = Vec::from_iter(problem.atol.iter().copied().chain(of_tangents));
    let mut may_shift = k > 0 || keeps_records;
    loop {
        let mass = problem.mass().map(|mass| mass.entries.clone());
        let mut pass = Pass {
            stepper: Stepper::new(problem, k, atol.clone(), mass),
            watches: vec![Watch::default(); functions.roots.len()],
            pace: may_shift.then(|| Pace::new(problem, times[0])),
            is_time_moving: wanted.first() == Some(&0),
            wanted,
            z: z.to_vec(),
            outcome: Outcome::default(),
            problem,
            functions,
            tangents: tangents.clone(),
            times,
            keeps_records,
        };
        if pass.run()? {
            return Ok(pass.outcome);
        }
        may_shift = false;
    }
}

impl Pass<'_> {
    /// Gives false if the pass must be made again, with no shifts in time.
    fn run(&mut self) -> Result<bool, Error> {
        let (problem, times, end) = (self.problem, self.times, self.times[self.times.len() - 1]);
        let is_due = |jump: &&(f64, usize)| (times[0]..end).contains(&jump.0);
        let mut jumps = problem.jumps.iter().filter(is_due).peekable();
        self.leave_event()?;
        while self.outcome.times.len() < times.len() && !self.outcome.has_stopped {
            let to = jumps.peek().map_or(end, |jump| jump.0);
            match self.advance(to)? {
                (End::Forced, _) => return Ok(false),
                (End::Root, slope) => self.meet_root(slope)?,
                (End::Quickened, slope) => self.shift(slope)?,
                (End::Reached, _) if to == end => {}
                (End::Reached, slope) => {
                    self.fix_time(slope)?;
                    while let Some(&(_, number)) = jumps.next_if(|jump| jump.0 == to) {
                        self.replace(Map::Jump(number))?;
                    }
                    self.leave_event()?;
                }
            }
        }
        let mut numbers = self.outcome.states.iter().chain(&self.outcome.tangents);
        let is_finite = numbers.all(|x| x.is_finite());
        is_finite.then_some(true).ok_or(Error::Integration {
            time: self.z[0],
            cause: "the state or its derivative is not finite",
        })
    }

    fn slope(&mut self) -> Result<Vec<f64>, Error> {
        slope(self.problem, &mut self.functions.rate, &self.z)
    }

    /// The state, and then its derivatives.
    fn y(&self) -> Vec<f64> {
        let (n, Tangents { k, rows }) = (self.problem.n(), &self.tangents);
        [&self.z[1..=n], &rows[*k..][..n * k]].concat()
    }

    fn link(&mut self, link: Link) -> Result<(), Error> {
        if self.tangents.k > 0 {
            link.push(self.functions, self.problem.n(), &mut self.tangents)?;
        }
        if self.keeps_records {
            self.outcome.records.push(Record::Link(link));
        }
        Ok(())
    }

    fn replace(&mut self, map: Map) -> Result<(), Error> {
        let (z, n) = (self.z.clone(), self.problem.n());
        map.of(self.functions).value(&z, &mut self.z[1..=n])?;
        if !self.z[1..=n].iter().all(|u| u.is_finite()) {
            return Err(Error::Integration {
                time: z[0],
                cause: "the state after an event is not finite",
            });
        }
        self.link(Link::Replace { map, z })
    }

    fn settle(&mut self) -> Result<(), Error> {
        let Some(mass) = self.problem.constraints() else {
            return Ok(());
        };
        mass.settle(self.problem, &mut self.functions.rate, &mut self.z)?;
        self.link(Link::Settle { z: self.z.clone() })
    }

    fn fix_time(&mut self, slope: Vec<f64>) -> Result<(), Error> {
        if std::mem::take(&mut self.is_time_moving) {
            self.link(Link::Fix { slope })
        } else {
            Ok(())
        }
    }

    /// Prepares to leave the first time or an event.
    fn leave_event(&mut self) -> Result<(), Error> {
        self.settle()?;
        if !self.is_time_moving && self.watches.is_empty() {
            return Ok(());
        }
        let slope = self.slope()?;
        for (watch, root) in self.watches.iter_mut().zip(&mut self.functions.roots) {
            watch.restart(&mut root.condition, &self.z, &slope)?;
        }
        self.fix_time(slope)
    }

    /// Lets the time move with a solution that has sped up.
    fn shift(&mut self, slope: Vec<f64>) -> Result<(), Error> {
        let rate = &mut self.functions.rate;
        if !is_timeless(rate, self.z.clone(), slope.len(), self.times[0]) {
            self.pace = None;
        }
        let pace = self.pace.as_ref();
        let Some(gradient) = pace.and_then(|pace| pace.shift(self.z.len(), &slope)) else {
            return Ok(());
        };
        self.is_time_moving = true;
        self.link(Link::Follow { gradient, slope })?;
        self.settle()
    }

    /// Carries out the events whose conditions have just fallen. The first of them sets the time.
    fn meet_root(&mut self, slope: Vec<f64>) -> Result<(), Error> {
        let has_fallen = |&number: &usize| self.watches[number].has_fallen();
        let fallen = Vec::from_iter((0..self.watches.len()).filter(has_fallen));
        self.is_time_moving = true;
        let condition = &mut self.functions.roots[fallen[0]].condition;
        let (mut gradient, pace) = roots::gradient(condition, &self.z, &slope)?;
        if pace > 0.0 {
            return Err(Error::Integration {
                time: self.z[0],
                cause: "events come ever faster, or a condition only touches 0",
            });
        }
        for x in &mut gradient {
            *x = x.strong_mul(-pace.recip());
        }
        self.link(Link::Follow { gradient, slope })?;
        let is_stop = |&number: &usize| self.functions.roots[number].reset.is_none();
        if fallen.iter().any(is_stop) {
            self.outcome.put(self.z[0], &self.y(), self.problem.n());
            self.outcome.tangents.extend(self.tangents.of_time());
            self.outcome.has_stopped = true;
            return Ok(());
        }
        fallen
            .into_iter()
            .try_for_each(|number| self.replace(Map::Reset(number)))?;
        self.leave_event()
    }

    /// Goes towards the time `to`, and puts out the states on the way. It gives the slope where it ends, if a derivative may need that.
    fn advance(&mut self, to: f64) -> Result<(End, Vec<f64>), Error> {
        let (n, from, mut y) = (self.problem.n(), self.z[0], self.y());
        let first_output = self.outcome.times.len();
        let needs_slopes = self.wanted.first() == Some(&0) || self.is_time_moving;
        let shifts = self.tangents.of_time().to_vec();
        let mut slopes = Vec::new();
        while self.times.get(self.outcome.times.len()) == Some(&from) {
            self.outcome.put(from, &y, n);
            if needs_slopes {
                slopes.push(self.slope()?);
            }
        }
        self.pace.iter_mut().for_each(|pace| pace.restart(&y[..n]));
        let mut initial_slope = self.problem.mass().map(|_| self.slope()).transpose()?;
        let Functions { rate, roots, .. } = self.functions;
        let (outcome, z) = (&mut self.outcome, &mut self.z);
        let mut system = Sensitivities {
            rate,
            n,
            z: z.clone(),
            tangents: &mut self.tangents,
        };
        if let (Some(mass), Some(slope)) = (self.problem.mass(), &mut initial_slope) {
            let mut rates = y.clone();
            system.rate(from, &y, &mut rates)?;
            mass.clear_rows(&mut rates[n..], true);
            mass.divider(system.rate, z, false)?(&mut rates[n..])?;
            slope.extend(&rates[n..]);
        }

        let (mut history, mut reached) = (History::default(), (End::Reached, Vec::new()));
        let (mut visited, mut switches) = (Vec::new(), Switches::default());
        let mut observe = |step: &mut Step| {
            let root = if roots.is_empty() {
                None
            } else {
                roots::first_fall(roots, &mut self.watches, step, (z, n))?
            };
            if self.keeps_records {
                history.push(step, n);
            }
            if root.is_none() && !self.wanted.is_empty() {
                switches.see(step, n);
            }
            let last = step.time(root.unwrap_or(step.span[1]));
            while let Some(&time) = self.times.get(outcome.times.len())
                && time <= last
            {
                outcome.put(time, step.at(time - from), n);
                if needs_slopes {
                    slopes.push(step.slope_at(time - from, n));
                }
            }
            let [start, end] = step.span;
            if self.is_time_moving {
                visited.push(step.time(start.midpoint(end)));
                visited.extend_from_slice(&step.end()[..n]);
            }
            let has_quickened = |pace: &mut Pace| pace.has_quickened(last, end - start, step.end());
            let (why, point) = match root {
                Some(point) => (End::Root, point),
                None if last == to && needs_slopes => (End::Reached, end),
                None if last < to && self.pace.as_mut().is_some_and(has_quickened) => {
                    (End::Quickened, end)
                }
                None => return Ok(None),
            };
            reached = (why, step.slope_at(point, n));
            Ok(Some(point))
        };
        z[0] = self
            .stepper
            .run(&mut system, [from, to], &mut y, initial_slope, &mut observe)?;
        let moving = 1 + self.wanted.last().map_or(n, |&last| last.max(n));
        switches.refuse(self.problem, rate, z, moving)?;
        z[1..=n].copy_from_slice(&y[..n]);
        self.tangents.rows[self.tangents.k..][..y.len() - n].copy_from_slice(&y[n..]);
        if self.keeps_records {
            outcome.records.push(Record::Stretch {
                span: [from, z[0]],
                history,
                outputs: first_output..outcome.times.len(),
            });
        }
        let constraints = self.problem.constraints();
        for (i, mut slope) in (first_output..).zip(slopes) {
            if let Some(mass) = constraints {
                let (time, state) = (&outcome.times[i..=i], &outcome.states[i * n..][..n]);
                mass.settle_slope(rate, &[time, state, &z[n + 1..]].concat(), &mut slope)?;
            }
            outcome.put_slope(i, &slope, &shifts);
        }
        if let Some(mass) = constraints.filter(|_| !reached.1.is_empty()) {
            mass.settle_slope(rate, z, &mut reached.1)?;
        }
        let is_free =
            |point: &[f64]| is_timeless(rate, [point, &z[n + 1..]].concat(), n, self.times[0]);
        Ok(if visited.chunks_exact(n + 1).all(is_free) {
            reached
        } else {
            (End::Forced, Vec::new())
        })
    }
}
