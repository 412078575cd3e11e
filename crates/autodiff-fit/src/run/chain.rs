//! One chain. Only this file knows nuts-rs.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use chainrules_core::Error;
use nuts_rs::{
    Chain as _, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError,
    LowRankNutsSettings, NutsSettings, Settings as _,
};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{Gradient, Metric, Run, Settings, Target, accepted, starting_point};
use crate::fault::Fault;
use crate::fit::{Method, Statistic, Writer};
use crate::ledger::Ledger;

struct Transition {
    theta: Box<[f64]>,
    log_density: f64,
    acceptance: f64,
    /// That of the next transition.
    step_size: f64,
    depth: u64,
    steps: u64,
    is_divergent: bool,
    energy: f64,
}

type Advance<'a> = Box<dyn FnMut() -> Result<Transition, Error> + 'a>;

pub(super) fn sample(
    run: &Run,
    mut gradient: Gradient,
    index: usize,
    is_over: &dyn Fn() -> bool,
) -> Result<Ledger, Error> {
    let (settings, target) = (&run.settings, run.target);
    let plan = settings.plan(Method::Sample);
    let mut seeds = StdRng::seed_from_u64(settings.seed);
    let mut rng = std::iter::repeat_with(|| StdRng::from_rng(&mut seeds))
        .nth(index)
        .expect("the seeds never end");
    let start = starting_point(target, &mut gradient, &mut rng)?;
    let create = |path| Writer::create(path, &plan, Default::default());
    let mut writer = run.files.get(index).map(|path| create(path)).transpose()?;

    let shared = Shared::default();
    let density = Density {
        target,
        gradient,
        dim: start.len(),
        shared: &shared,
    };
    let mut advance = begin(settings, density, &start, index, &mut rng)?;
    let (mut ledger, mut step_size) = (Ledger::new(settings.seed, index), f64::NAN);
    // What goes wrong in an iteration that is thinned out still shows.
    let (mut depth, mut steps, mut is_divergent) = (0, 0, false);
    for iteration in (0..settings.iterations()).take_while(|_| !is_over()) {
        let next = advance()?;
        for fault in shared.faults.take() {
            ledger.reject(fault, iteration < settings.warmup);
        }
        if let Some(count) = iteration.checked_sub(settings.warmup) {
            (depth, steps) = (next.depth.max(depth), steps + next.steps);
            is_divergent |= next.is_divergent;
            if (count + 1).is_multiple_of(settings.thin) {
                let statistics = Statistic::OF_NUTS.map(|statistic| match statistic {
                    Statistic::Acceptance => next.acceptance,
                    Statistic::StepSize => step_size,
                    Statistic::Depth => depth as f64,
                    Statistic::Steps => steps as f64,
                    Statistic::Divergent => is_divergent.into(),
                    Statistic::Energy => next.energy,
                    _ => next.log_density,
                });
                (depth, steps, is_divergent) = (0, 0, false);
                target.record(&next.theta, &mut ledger)?;
                if let (Some(writer), 0) = (&mut writer, ledger.len) {
                    let named = Statistic::OF_NUTS.each_ref().map(Statistic::named);
                    writer.headings(&named, ledger.quantities())?;
                }
                let values = ledger.commit(&statistics, &plan)?;
                if let Some(writer) = &mut writer {
                    writer.row(&statistics, values)?;
                }
            }
        }
        step_size = next.step_size;
        (run.progress)(index);
    }
    Ok(ledger)
}

fn begin<'a, 'g: 'a>(
    settings: &Settings,
    density: Density<'a, 'g>,
    start: &[f64],
    index: usize,
    rng: &mut StdRng,
) -> Result<Advance<'a>, Error> {
    let shared = density.shared;
    // nuts-rs keeps only the text of an error, so the model's own is passed around it.
    let failure = |error| shared.fatal.take().unwrap_or_else(|| Error::other(error));
    // The types of a chain and of its statistics have no public names.
    macro_rules! chain {
        ($defaults:expr) => {{
            let mut own = NutsSettings {
                num_tune: settings.warmup as u64,
                num_draws: (settings.draws * settings.thin) as u64,
                maxdepth: settings.max_depth as u64,
                seed: settings.seed,
                ..$defaults
            };
            own.adapt_options.step_size_settings.target_accept = settings.target_accept;
            let mut chain = own
                .new_chain(index as u64, CpuMath::new(density), rng)
                .map_err(failure)?;
            // The first metric is the reciprocal of the slope.
            shared.least_slope.set(1.0);
            chain.set_position(start).map_err(failure)?;
            shared.least_slope.set(1e-100);
            Box::new(move || {
                let (theta, _, statistics, progress) = chain.expanded_draw().map_err(failure)?;
                Ok(Transition {
                    theta,
                    log_density: statistics.point.logp,
                    acceptance: statistics.adapt.step_size.mean_tree_accept,
                    step_size: progress.step_size,
                    depth: statistics.depth,
                    steps: progress.num_steps,
                    is_divergent: progress.diverging,
                    energy: statistics.point.kinetic_energy - statistics.point.logp,
                })
            })
        }};
    }
    let mut diagonal = DiagNutsSettings::default();
    let options = &mut diagonal.adapt_options.mass_matrix_options;
    options.use_grad_based_estimate = settings.scales_by_slopes;
    Ok(match settings.metric {
        Metric::Diagonal => chain!(diagonal),
        Metric::LowRank => chain!(LowRankNutsSettings::default()),
    })
}

/// What passes between the density, which nuts-rs owns, and the loop.
#[derive(Default)]
struct Shared {
    fatal: Cell<Option<Error>>,
    faults: RefCell<Vec<Fault>>,
    /// Stands in for a slope of 0, which nuts-rs refuses. The slopes only steer: the density decides what is accepted.
    least_slope: Cell<f64>,
}

struct Density<'a, 'g> {
    target: &'a dyn Target,
    gradient: Gradient<'g>,
    dim: usize,
    shared: &'a Shared,
}

#[derive(Debug, thiserror::Error)]
#[error("the model has no density at this point")]
struct Refusal {
    is_rejection: bool,
}

impl LogpError for Refusal {
    fn is_recoverable(&self) -> bool {
        self.is_rejection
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

    fn logp(&mut self, theta: &[f64], slopes: &mut [f64]) -> Result<f64, Refusal> {
        let logp = accepted(self.target, &mut self.gradient, theta, slopes).map_err(|error| {
            let outcome = Fault::of(error, None);
            let is_rejection = outcome.is_ok();
            match outcome {
                Ok(fault) => self.shared.faults.borrow_mut().push(fault),
                Err(error) => self.shared.fatal.set(Some(error)),
            }
            Refusal { is_rejection }
        })?;
        let least = self.shared.least_slope.get();
        for slope in slopes {
            *slope = if *slope == 0.0 { least } else { *slope };
        }
        Ok(logp)
    }

    fn expand_vector<R: Rng + ?Sized>(
        &mut self,
        _: &mut R,
        _: &[f64],
    ) -> Result<Vec<f64>, CpuMathError> {
        Ok(Vec::new())
    }
}
