//! One chain. Only this file knows nuts-rs.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use chainrules_core::engine::pool::has_room;
use measure_base::{Quantity, observe, report};
use ndarray::{Array1, Dimension};
use nuts_rs::{
    Chain as _, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings,
};
use rand::{Rng, RngExt, SeedableRng, rngs::StdRng};

use super::Nuts;
use crate::{Error, Var, try_gradient, try_gradient_into};

type Model<'a> = &'a (dyn Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error> + Sync);

pub(super) struct Shared<'a> {
    pub(super) settings: &'a Nuts<'a>,
    pub(super) model: Model<'a>,
    pub(super) done: AtomicUsize,
    /// Set when a chain fails, so that the others do not run on.
    pub(super) stopped: AtomicBool,
}

#[derive(Default)]
pub(super) struct Chain {
    pub(super) names: Vec<String>,
    /// One row of `names.len()` values per draw.
    pub(super) values: Vec<f64>,
    pub(super) divergences: usize,
}

/// Where a chain gets its gradients.
#[derive(Clone)]
pub(super) enum Gradient<'a> {
    Tape(Model<'a>),
    #[cfg(feature = "compile")]
    Program(Box<crate::compile::Compiled<Model<'a>>>),
}

impl Gradient<'_> {
    fn at(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        match self {
            Self::Tape(model) => try_gradient_into(*model, theta, gradient),
            #[cfg(feature = "compile")]
            Self::Program(program) => program.try_gradient_into(theta, gradient),
        }
    }
}

/// What each chain starts with a clone of. A model is compiled here, so that the draws do not depend on which thread is first.
pub(super) fn prepare<'a>(shared: &Shared<'a>) -> Gradient<'a> {
    #[cfg(feature = "compile")]
    if shared.settings.compile {
        let mut density = Density {
            gradient: Gradient::Program(Box::new(crate::compile::Compiled::new(shared.model))),
            dim: shared.settings.dim,
            fatal: &Cell::new(None),
            least_slope: &Cell::new(0.0),
        };
        // The chains search too, and report a failure.
        _ = density.starting_point(&mut StdRng::seed_from_u64(shared.settings.seed));
        return density.gradient;
    }
    Gradient::Tape(shared.model)
}

pub(super) fn run(shared: &Shared, gradient: Gradient, index: usize) -> Result<Chain, Error> {
    struct StopOthers<'a>(&'a AtomicBool);
    impl Drop for StopOthers<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let unless_finished = StopOthers(&shared.stopped);
    let chain = sample(shared, gradient, index)?;
    std::mem::forget(unless_finished);
    Ok(chain)
}

fn sample(shared: &Shared, gradient: Gradient, index: usize) -> Result<Chain, Error> {
    let Nuts {
        dim,
        chains,
        warmup,
        draws,
        seed,
        target_accept,
        progress,
        ..
    } = *shared.settings;
    let mut settings = DiagNutsSettings {
        num_tune: warmup as u64,
        num_draws: draws as u64,
        seed,
        ..Default::default()
    };
    settings.adapt_options.step_size_settings.target_accept = target_accept;

    let mut seeds = StdRng::seed_from_u64(seed);
    let mut rng = std::iter::repeat_with(|| StdRng::from_rng(&mut seeds))
        .nth(index)
        .expect("the seeds never end");
    let (fatal, least_slope) = (Cell::new(None), Cell::new(0.0));
    let mut density = Density {
        gradient,
        dim,
        fatal: &fatal,
        least_slope: &least_slope,
    };
    let start = density.starting_point(&mut rng)?;
    // nuts-rs keeps only the text of an error, so the model's own is passed around it.
    let failure = |error| fatal.take().unwrap_or_else(|| Error::other(error));
    let mut sampler = settings
        .new_chain(index as u64, CpuMath::new(density), &mut rng)
        .map_err(failure)?;
    // The first metric is the reciprocal of the slope.
    least_slope.set(1.0);
    sampler.set_position(&start).map_err(failure)?;
    least_slope.set(1e-100);

    let (mut chain, mut layout) = (Chain::default(), None);
    for iteration in (0..warmup + draws).take_while(|_| !shared.stopped.load(Relaxed)) {
        let (theta, info) = sampler.draw().map_err(failure)?;
        if iteration >= warmup {
            let quantities = quantities(shared.model, &theta)?;
            let shapes: Vec<_> = quantities
                .iter()
                .map(|q| (q.name.clone(), q.value.raw_dim()))
                .collect();
            if layout.is_none() {
                chain.names = quantities.iter().flat_map(element_names).collect();
                let width = chain.names.len();
                if !has_room::<f64>(width.saturating_mul(draws * chains)) {
                    return Err(Error::other(format!(
                        "Nuts: there is no memory for {} draws of {width} numbers",
                        draws * chains
                    )));
                }
            }
            if *layout.get_or_insert_with(|| shapes.clone()) != shapes {
                return Err(Error::other(super::draws::CHANGING_QUANTITIES));
            }
            chain
                .values
                .extend(quantities.iter().flat_map(|quantity| &quantity.value));
            chain.divergences += usize::from(info.diverging);
        }
        if let Some(progress) = progress {
            progress(
                shared.done.fetch_add(1, Relaxed) + 1,
                chains * (warmup + draws),
            );
        }
    }
    Ok(chain)
}

fn quantities(model: Model, theta: &[f64]) -> Result<Vec<Quantity>, Error> {
    let (result, quantities) = observe(|| try_gradient(model, theta));
    result?;
    Ok(if quantities.is_empty() {
        observe(|| report("theta", theta)).1
    } else {
        quantities
    })
}

fn element_names(Quantity { name, value, .. }: &Quantity) -> impl Iterator<Item = String> {
    value
        .indexed_iter()
        .map(move |(index, _)| match index.slice() {
            [] => name.clone(),
            index => format!("{name}{index:?}"),
        })
}

struct Density<'a, 'b> {
    gradient: Gradient<'a>,
    dim: usize,
    fatal: &'b Cell<Option<Error>>,
    /// Stands in for a slope of 0, which nuts-rs refuses. The slopes only steer: the density decides what is accepted.
    least_slope: &'b Cell<f64>,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Invalid(Error),
    #[error("the log density or its gradient is not finite")]
    NotFinite,
    #[error("the model failed")]
    Fatal,
}

impl LogpError for Refusal {
    fn is_recoverable(&self) -> bool {
        !matches!(self, Self::Fatal)
    }
}

impl Density<'_, '_> {
    /// Uniform on (−2, 2) in each coordinate, as in Stan. A point with no zero slope gives a better first metric.
    fn starting_point(&mut self, rng: &mut StdRng) -> Result<Vec<f64>, Error> {
        const TRIES: usize = 100;
        let (mut gradient, mut reason, mut on_a_plateau) =
            (vec![0.0; self.dim], String::new(), None);
        for _ in 0..TRIES {
            let theta: Vec<f64> = (0..self.dim).map(|_| rng.random_range(-2.0..2.0)).collect();
            match self.logp(&theta, &mut gradient) {
                Err(refusal) => reason = self.fatal.take().map_or(Ok(refusal.to_string()), Err)?,
                Ok(logp) if gradient.contains(&0.0) => {
                    on_a_plateau = Some((theta, logp, gradient.clone()))
                }
                Ok(_) => return Ok(theta),
            }
        }
        let Some((theta, logp, slopes)) = on_a_plateau else {
            return Err(Error::other(format!(
                "Nuts: none of {TRIES} starting points could be used; at the last, {reason}"
            )));
        };
        match (0..self.dim).find(|&i| slopes[i] == 0.0 && self.is_endless(&theta, logp, i)) {
            Some(i) => Err(Error::other(format!(
                "Nuts: the density is flat in coordinate {i} without end, so it is improper"
            ))),
            None => Ok(theta),
        }
    }

    /// Whether the log density is still `logp` very far along a coordinate.
    fn is_endless(&mut self, theta: &[f64], logp: f64, coordinate: usize) -> bool {
        let (mut far, mut gradient) = (theta.to_vec(), theta.to_vec());
        [-1e100, 1e100].into_iter().any(|end| {
            far[coordinate] = end;
            self.gradient
                .at(&far, &mut gradient)
                .is_ok_and(|there| (there - logp).abs() <= 1e-12 * logp.abs())
        })
    }
}

impl HasDims for Density<'_, '_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.dim as u64)])
    }
}

impl CpuLogpFunc for Density<'_, '_> {
    type LogpError = Refusal;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.dim
    }

    fn logp(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64, Refusal> {
        match self.gradient.at(theta, gradient) {
            Ok(logp) if logp.is_finite() && gradient.iter().all(|slope| slope.is_finite()) => {
                gradient
                    .iter_mut()
                    .filter(|slope| **slope == 0.0)
                    .for_each(|slope| *slope = self.least_slope.get());
                Ok(logp)
            }
            Ok(_) => Err(Refusal::NotFinite),
            Err(error) if error.is_rejection() => Err(Refusal::Invalid(error)),
            Err(error) => {
                self.fatal.set(Some(error));
                Err(Refusal::Fatal)
            }
        }
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        theta: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(theta.to_vec())
    }
}
