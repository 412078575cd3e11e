//! What statements do when more is wanted of a model than its density.

use autodiff_tape::Var;
use chainrules_core::Error;
use ndarray::{Array1, Dimension, IxDyn};
use rand::RngExt;
use rand::rngs::StdRng;

use super::Given;
use super::family::Erased;
use super::map::{Flattened, Map};
use crate::fault::Fault;
use crate::ledger::Ledger;
use crate::record::{Role, Site, index_of, indexed};

/// Stan's name for it, which ArviZ and loo look for.
pub(crate) const LOG_LIKELIHOOD: &str = "log_lik";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// To find the first statement whose term is not finite. The statements are recorded, but not their values.
    Check,
    /// To record the parameters, and what is kept or generated.
    Record,
    /// To record those, and a draw for each observation.
    Predict,
    /// To record the log density of each observation, and nothing else.
    Score,
}

/// Where the values of the parameters come from.
pub(crate) enum Origin<'a> {
    Coordinates,
    /// Coordinates are made up, and are added to `theta`.
    Start {
        given: Given<'a>,
        radius: f64,
        rng: &'a mut StdRng,
        theta: &'a mut Vec<f64>,
    },
    Draw(Given<'a>),
    Prior,
}

pub(super) enum Choice {
    /// The next coordinates of the model's own vector.
    Next,
    Coordinates(Flattened),
    Value(Flattened),
}

pub(super) struct Inspection<'a> {
    pub(super) purpose: Purpose,
    pub(super) origin: Origin<'a>,
    pub(super) ledger: &'a mut Ledger,
}

fn constant(x: Vec<f64>) -> Flattened {
    Var::constant(Array1::from(x))
}

/// The coordinates of `x`, if it is strictly inside the image of `map`.
fn coordinates(map: &dyn Map, x: Flattened) -> Option<Vec<f64>> {
    let u = map.backward(x).ok()?.value().to_vec();
    u.iter().all(|u| u.is_finite()).then_some(u)
}

fn no_draws(site: Site) -> Error {
    site.error(format_args!("is `Flat`, which cannot be drawn from"))
}

impl Inspection<'_> {
    pub(super) fn checks(&self) -> bool {
        self.purpose == Purpose::Check
    }

    pub(super) fn record(&mut self, site: Site, role: Role, values: Vec<f64>) {
        if self.purpose != Purpose::Score {
            self.ledger.recorder.push(site, role, values);
        }
    }

    /// `map` comes with whether the user chose it.
    pub(super) fn choose(
        &mut self,
        site: Site,
        (map, is_explicit): (&dyn Map, bool),
        prior: &dyn Erased,
    ) -> Result<Choice, Error> {
        let outside = |what| {
            let reason = format!("{what} of `{}` is not inside its constraint", site.name);
            Fault::new(&reason).at(site.location)
        };
        match &mut self.origin {
            Origin::Coordinates => Ok(Choice::Next),
            Origin::Start {
                given,
                radius,
                rng,
                theta,
            } => {
                let u = match given.take(site)? {
                    Some(x) => coordinates(map, constant(x))
                        .ok_or_else(|| outside("the starting value"))?,
                    None => Vec::from_iter(
                        (0..map.dim()).map(|_| *radius * rng.random_range(-1.0..1.0)),
                    ),
                };
                theta.extend(&u);
                Ok(Choice::Coordinates(constant(u)))
            }
            Origin::Draw(given) => match given.take(site)? {
                Some(x) => Ok(Choice::Value(constant(x))),
                None => Err(site.error(format_args!("is not in the fit"))),
            },
            Origin::Prior => {
                let draw = prior.draw(site.shape, &mut self.ledger.rng);
                let mut x = draw.ok_or_else(|| no_draws(site))?;
                if map.is_ordering() && prior.shape().ndim() == 0 {
                    x.sort_unstable_by(f64::total_cmp);
                }
                let x = constant(x);
                match is_explicit && coordinates(map, x).is_none() {
                    true => Err(outside("a draw").into()),
                    false => Ok(Choice::Value(x)),
                }
            }
        }
    }

    pub(super) fn observe(
        &mut self,
        site: Site,
        law: &dyn Erased,
        y: &dyn Fn() -> Vec<f64>,
    ) -> Result<(), Error> {
        let Ledger { recorder, rng, .. } = self.ledger;
        match self.purpose {
            Purpose::Check => recorder.push(site, Role::Observation, []),
            Purpose::Record => {}
            Purpose::Predict => {
                let draw = law.draw(site.shape, rng).ok_or_else(|| no_draws(site))?;
                recorder.push(site, Role::Observation, draw);
            }
            Purpose::Score => {
                let terms = Site {
                    name: LOG_LIKELIHOOD,
                    shape: &site.shape[..site.shape.len() - law.event().ndim()],
                    ..site
                };
                recorder.push(terms, Role::Observation, law.terms(site.shape, &y()));
            }
        }
        Ok(())
    }

    pub(super) fn add_term(&mut self, site: Site, terms: &[f64]) -> Result<(), Error> {
        let is_left_out = matches!(self.origin, Origin::Prior) || self.purpose == Purpose::Score;
        self.ledger.caveats.has_ignored_terms |= is_left_out;
        match terms.iter().position(|term| !term.is_finite()) {
            Some(i) if self.checks() => {
                let element = indexed("term", &index_of(site.shape, i));
                let fault = Fault {
                    reason: "add_term: the term is not finite".into(),
                    detail: format!("add_term: {element} is {:?}", terms[i]),
                };
                Err(fault.at(site.location).into())
            }
            _ => Ok(()),
        }
    }

    /// The shape of `site` is that of an empty array.
    pub(super) fn generate(
        &mut self,
        site: Site,
        quantity: impl FnOnce(&mut StdRng) -> Result<(IxDyn, Vec<f64>), Error>,
    ) -> Result<(), Error> {
        let (shape, values) = match self.purpose {
            Purpose::Check | Purpose::Score => (IxDyn(site.shape), Vec::new()),
            Purpose::Record | Purpose::Predict => {
                quantity(&mut self.ledger.rng).or_else(|error| self.stand_in(site, error))?
            }
        };
        let shape = shape.slice();
        self.record(Site { shape, ..site }, Role::Generated, values);
        Ok(())
    }

    /// NaN for a generated quantity that was rejected, so that a long run does not end there.
    fn stand_in(&mut self, site: Site, error: Error) -> Result<(IxDyn, Vec<f64>), Error> {
        let expected = self.ledger.recorder.expected();
        let Some(shape) = expected.map(|named| IxDyn(&named.shape)) else {
            return Err(error);
        };
        let place = format!("{}: `{}` is left NaN", site.location, site.name);
        self.ledger.reject(Fault::of(error, None)?.at(place), false);
        Ok((shape.clone(), vec![f64::NAN; shape.size()]))
    }

    /// Why the term of the statement that was last recorded, whose value is `x`, is not finite.
    pub(super) fn blame(&self, site: Site, law: &dyn Erased, x: &[f64]) -> Error {
        let Site { name, shape, .. } = site;
        let (family, recorder) = (law.name(), &self.ledger.recorder);
        let element = |shape: &[usize], position| {
            recorder.element(recorder.entries.len() - 1, name, &index_of(shape, position))
        };
        let terms = law.terms(shape, x);
        let fault = if let Some(i) = x.iter().position(|x| !x.is_finite()) {
            Fault {
                reason: format!("`{name}` is not finite"),
                detail: format!("`{}` is {:?}", element(shape, i), x[i]),
            }
        } else if let Some(i) = terms.iter().position(|term| !term.is_finite()) {
            let event = law.event();
            let element = element(&shape[..shape.len() - event.ndim()], i);
            let (value, support) = match law.bounds(shape, i) {
                Some(bounds) => (format!("{:?}", x[i]), support(law, bounds, x[i])),
                None => {
                    let sample = &x[i * event.size()..][..event.size()];
                    (ndarray::aview1(sample).to_string(), String::new())
                }
            };
            Fault {
                reason: format!("`{name}` has no finite log density under {family}"),
                detail: format!(
                    "`{element}` is {value}, where {family} has the log density {}{support}",
                    terms[i]
                ),
            }
        } else {
            Fault::new(&format!("the log density of `{name}` overflows"))
        };
        fault.at(site.location).into()
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        if let Origin::Start { given, .. } | Origin::Draw(given) = &self.origin {
            given.finish()?;
        }
        self.ledger.recorder.finish()
    }
}

fn support(law: &dyn Erased, (low, high): (f64, f64), x: f64) -> String {
    if !law.is_discrete() {
        return format!("; its support runs from {low:?} to {high:?}");
    }
    let hint = match low == 0.0 && x == high + 1.0 {
        true => " (categories count from 0)",
        false => "",
    };
    format!("; its support is the whole numbers from {low} to {high}{hint}")
}
