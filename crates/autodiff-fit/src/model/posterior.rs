//! Running a model.

use std::sync::Arc;

use autodiff_tape::{Var, try_evaluate};
use chainrules_core::Error;
use chainrules_core::num_traits::Zero;
use measure_base::engine::last_violation;
use rand::rngs::StdRng;

use super::map::Flattened;
use super::{Given, Inspection, Model, Origin, Purpose};
use crate::fault::Fault;
use crate::ledger::Ledger;
use crate::record::{CHANGING, Named, Recorder, Role, index_of};
use crate::run::{Gradient, Target};

pub(crate) type Closure<'a> = dyn Fn(&mut Model) -> Result<(), Error> + 'a;
pub(crate) type Shared<'a> = Arc<dyn Fn(&mut Model) -> Result<(), Error> + Send + Sync + 'a>;

/// Where a search for a starting point looks.
#[derive(Clone, Debug)]
pub(crate) struct Starts {
    pub(crate) values: Vec<(Named, Vec<f64>)>,
    pub(crate) radius: f64,
}

impl Default for Starts {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            radius: 2.0,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Posterior<'a> {
    pub(crate) model: Shared<'a>,
    pub(crate) starts: Starts,
}

fn run(
    model: &Closure,
    theta: Flattened,
    has_jacobian: bool,
    inspection: Option<Inspection>,
) -> Result<Var<f64>, Error> {
    let mut m = Model {
        theta,
        read: 0,
        log_density: Var::zero(),
        has_jacobian,
        inspection,
    };
    model(&mut m)?;
    if m.read < theta.len() {
        return Err(Error::other(CHANGING));
    }
    m.inspection.map_or(Ok(()), Inspection::finish)?;
    Ok(m.log_density)
}

/// Runs a model with no derivative, into the recorder of `ledger`. A rejection comes back as a [`Fault`].
pub(crate) fn inspect(
    model: &Closure,
    theta: &[f64],
    (purpose, origin): (Purpose, Origin),
    ledger: &mut Ledger,
) -> Result<(), Error> {
    ledger.recorder.begin();
    let inspected = |theta| {
        let inspection = Inspection {
            purpose,
            origin,
            ledger,
        };
        run(model, theta, true, Some(inspection))
    };
    match last_violation(|| try_evaluate(inspected, theta)) {
        (Err(error), violation) if error.is_rejection() => {
            let mut fault = Fault::of(error, violation)?;
            if let Some(last) = ledger.recorder.last() {
                let context = format!(
                    " (after the statement `{}` at {})",
                    last.named.name, last.location
                );
                fault.reason += &context;
                fault.detail += &context;
            }
            Err(fault.into())
        }
        (outcome, _) => outcome.map(drop),
    }
}

impl<'a> Posterior<'a> {
    /// From a program, if the feature is on.
    pub(crate) fn gradient(&self, has_jacobian: bool) -> Gradient<'a> {
        let model = self.model.clone();
        Gradient::new(move |theta| run(&*model, theta, has_jacobian, None), true)
    }

    /// The statements that the model makes at `theta`.
    pub(crate) fn check(&self, theta: &[f64]) -> Result<Recorder, Error> {
        let (how, mut ledger) = ((Purpose::Check, Origin::Coordinates), Ledger::new(0, 0));
        inspect(&*self.model, theta, how, &mut ledger)?;
        Ok(ledger.recorder)
    }
}

impl Target for Posterior<'_> {
    fn candidate(&self, rng: &mut StdRng) -> Result<Vec<f64>, Error> {
        let mut theta = Vec::new();
        let origin = Origin::Start {
            given: Given::start(&self.starts.values),
            radius: self.starts.radius,
            rng,
            theta: &mut theta,
        };
        let how = (Purpose::Check, origin);
        inspect(&*self.model, &[], how, &mut Ledger::new(0, 0))?;
        match theta.is_empty() {
            true => Err(Error::other(
                "the model has no parameter that is free to vary",
            )),
            false => Ok(theta),
        }
    }

    fn explain(&self, theta: &[f64]) -> Option<Fault> {
        Fault::of(self.check(theta).err()?, None).ok()
    }

    fn owner(&self, theta: &[f64], mut coordinate: usize) -> Option<[String; 2]> {
        let recorder = self.check(theta).ok()?;
        for (earlier, entry) in recorder.entries.iter().enumerate() {
            let (Role::Parameter(dim), Named { name, shape }) = (entry.role, &entry.named) else {
                continue;
            };
            if coordinate < dim {
                let index = match dim == entry.named.len() {
                    true => index_of(shape, coordinate),
                    false => Vec::new(),
                };
                let names = [name.clone(), recorder.element(earlier, name, &index)];
                return Some(names.map(|name| format!("`{name}` ({})", entry.location)));
            }
            coordinate -= dim;
        }
        None
    }

    fn advice(&self) -> &'static str {
        ". If the data and the model are right, give starting values with `Sampler::init`"
    }

    fn record(&self, theta: &[f64], ledger: &mut Ledger) -> Result<(), Error> {
        let how = (Purpose::Record, Origin::Coordinates);
        inspect(&*self.model, theta, how, ledger)
    }
}
