//! An equation for a state of a known size, as the flow of a solution.

use std::collections::HashMap;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::ThreadId;

use chainrules_core::Error;
use recursive_arrays::engine::{Flow, Solved};

use crate::derivative::Linearized;
use crate::forward;
use crate::function::{Flat, Function, unobserved};
use crate::mass::Mass;
use crate::outcome::Tangents;
use crate::settings::{Method, Sensitivity, Settings, require};

/// An event at which `condition` falls to 0. With no reset, it ends the solution.
pub(crate) struct Root<F> {
    pub(crate) condition: F,
    pub(crate) reset: Option<F>,
}

/// What the user has said, with each closure as an `F`.
pub(crate) struct Equation<F> {
    pub(crate) rate: F,
    pub(crate) jumps: Vec<(Arc<[f64]>, F)>,
    pub(crate) roots: Vec<Root<F>>,
    pub(crate) mass: Option<Arc<Mass>>,
    pub(crate) settings: Settings,
}

impl<F> Equation<F> {
    pub(crate) fn map<G>(&self, f: impl Fn(&F) -> G) -> Equation<G> {
        let root = |root: &Root<F>| Root {
            condition: f(&root.condition),
            reset: root.reset.as_ref().map(&f),
        };
        let jump = |(times, jump): &(Arc<[f64]>, F)| (times.clone(), f(jump));
        Equation {
            rate: f(&self.rate),
            jumps: self.jumps.iter().map(jump).collect(),
            roots: self.roots.iter().map(root).collect(),
            mass: self.mass.clone(),
            settings: self.settings.clone(),
        }
    }
}

/// The closures with their programs and buffers, for one solve at a time.
pub(crate) type Functions = Equation<Function>;

pub(crate) struct Problem {
    equation: Equation<Flat>,
    pub(crate) method: Method,
    pub(crate) rtol: f64,
    /// One for each component of the state.
    pub(crate) atol: Vec<f64>,
    /// The time and the number of each jump, in order.
    pub(crate) jumps: Vec<(f64, usize)>,
    /// Their past decides when they run on the tape, which rounds otherwise. So each thread has its own, and a seeded chain repeats.
    idle: Mutex<HashMap<ThreadId, Functions>>,
}

// The closures are pure, and a panic drops the functions that were in use.
impl RefUnwindSafe for Problem {}

impl Problem {
    pub(crate) fn new(equation: Equation<Flat>, n: usize) -> Result<Self, Error> {
        require("the number of states", "at least 1", &[n as f64], |_, n| {
            n > 0.0
        })?;
        let Equation { mass, settings, .. } = &equation;
        let method = settings.method.unwrap_or(match mass {
            Some(_) => Method::Bdf,
            None => Method::Explicit,
        });
        if let Some(mass) = mass {
            mass.check(n)?;
            if method == Method::Explicit {
                return Err(Error::other(
                    "Ode: a mass matrix needs `Method::Bdf` or `Method::Sdirk`",
                ));
            }
        }
        let mut jumps = Vec::new();
        for (number, (times, _)) in equation.jumps.iter().enumerate() {
            require("the time of a jump", "finite", times, |_, t| t.is_finite())?;
            // Adding 0 turns −0 into it.
            jumps.extend(times.iter().map(|&t| (t + 0.0, number)));
        }
        jumps.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(Self {
            method,
            rtol: settings.rtol,
            atol: settings.checked_atol(n)?,
            jumps,
            equation,
            idle: Mutex::default(),
        })
    }

    /// The number of components of the state.
    pub(crate) fn n(&self) -> usize {
        self.atol.len()
    }

    pub(crate) fn mass(&self) -> Option<&Mass> {
        self.equation.mass.as_deref()
    }

    /// The mass matrix, if it makes any constraints.
    pub(crate) fn constraints(&self) -> Option<&Mass> {
        self.mass().filter(|mass| mass.has_constraints())
    }

    pub(crate) fn max_steps(&self) -> usize {
        self.equation.settings.max_steps
    }

    pub(crate) fn with_functions<R: Send>(
        &self,
        work: impl FnOnce(&mut Functions) -> R + Send,
    ) -> R {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let thread = std::thread::current().id();
        let spare = idle().remove(&thread);
        let mut functions = spare.unwrap_or_else(|| self.equation.map(Function::new));
        let result = unobserved(|| work(&mut functions));
        idle().insert(thread, functions);
        result
    }

    /// The cheaper way to differentiate in so many numbers, unless the user has chosen.
    fn sensitivity(&self, tracked: usize, times: usize) -> Sensitivity {
        // On the tape, a product with the Jacobian takes a sweep for each state.
        let products = if cfg!(feature = "compile") {
            tracked
        } else {
            tracked.max(self.n())
        };
        // An adjoint costs about as much as eight of those. It also restarts at each time, which is dear for an implicit method.
        let restarts = match self.method {
            Method::Explicit => times / 4,
            _ => times,
        };
        let cheaper = if products <= 8 + restarts {
            Sensitivity::Forward
        } else {
            Sensitivity::Adjoint
        };
        self.equation.settings.sensitivity.unwrap_or(cheaper)
    }
}

impl Flow for Problem {
    fn solve(
        self: Arc<Self>,
        [first, parameters, times]: [&[f64]; 3],
        tracked: [bool; 3],
    ) -> Result<Solved, Error> {
        let count = [times.len() as f64];
        require("the number of times", "at least 1", &count, |_, len| {
            len > 0.0
        })?;
        require("times", "finite and ascending", times, |i, t| {
            (t - times[0]).is_finite() && t >= times[i.max(1) - 1]
        })?;
        require("the first state", "finite", first, |_, u| u.is_finite())?;

        let (z, n) = ([&times[..1], first, parameters].concat(), self.n());
        let parts = [
            (0..1, tracked[2]),
            (1..n + 1, tracked[0]),
            (n + 1..z.len(), tracked[1]),
        ];
        let parts = parts.into_iter().filter(|part| part.1);
        let wanted = Vec::from_iter(parts.flat_map(|part| part.0));
        let is_adjoint = !wanted.is_empty()
            && self.sensitivity(wanted.len(), times.len()) == Sensitivity::Adjoint;
        let seeds = Tangents::units(z.len(), if is_adjoint { &[] } else { &wanted });
        let outcome = self.with_functions(|functions| {
            forward::solve(&self, functions, (&z, times), seeds, is_adjoint, &wanted)
        })?;
        Ok(Solved {
            values: [&outcome.states[..], &outcome.times].concat(),
            derivative: Box::new(Linearized {
                problem: self,
                z,
                times: times.to_vec(),
                wanted,
                outcome,
            }),
        })
    }
}
