//! The settings of a fit, and sampling with them.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use chainrules_core::toolkit::dim_of;
use chainrules_core::{Error, Term};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use measure_base::engine::NOT_NEGATIVE;
use ndarray::Dimension;
use rand::{SeedableRng, rngs::StdRng};

use crate::fit::{Fit, Method, Statistic, check_name, paths_for};
use crate::ledger::Ledger;
use crate::model::posterior::{Posterior, Shared, Starts, inspect};
use crate::model::{Model, Origin, Purpose, Values, values};
use crate::record::{Named, Role};
use crate::run::{Gradient, Metric, Run, Settings, starting_point, until_accepted};

/// A draw from the prior is tried this often, before the model is taken to reject them all.
const PRIOR_TRIES: usize = 100_000;

/// More bars would not fit a terminal, so further chains share them.
const MOST_BARS: usize = 16;

/// The settings of a fit, and the ways to make one from a [`Model`].
#[derive(Clone, Debug)]
#[must_use = "settings do nothing until a method such as `sample` is called"]
pub struct Sampler<'a> {
    pub(crate) settings: Settings,
    starts: Starts,
    shows_progress: bool,
    pub(crate) stop: Option<&'a AtomicBool>,
    csv: Option<PathBuf>,
}

impl Default for Sampler<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Sampler<'a> {
    /// 4 chains of 1,000 draws, each after 1,000 iterations of warm-up.
    pub fn new() -> Self {
        Self {
            settings: Settings::default(),
            starts: Starts::default(),
            shows_progress: true,
            stop: None,
            csv: None,
        }
    }

    /// The number of chains, up to 32,768. Each runs on a thread of its own, with the stack size of the main thread.
    pub fn chains(mut self, chains: usize) -> Self {
        self.settings.chains = chains;
        self
    }

    /// The iterations per chain that tune the step size and the metric, and are not kept.
    pub fn warmup(mut self, warmup: usize) -> Self {
        self.settings.warmup = warmup;
        self
    }

    /// The draws to keep per chain.
    pub fn draws(mut self, draws: usize) -> Self {
        self.settings.draws = draws;
        self
    }

    /// The iterations for each draw that is kept, 1 by default.
    pub fn thin(mut self, thin: usize) -> Self {
        self.settings.thin = thin;
        self
    }

    /// The same seed gives the same fit from the same build on the same machine. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// The mean acceptance probability that warm-up aims for, 0.9 by default, which is about what Stan reaches with its
    /// own default. A higher one takes smaller steps, with fewer divergences.
    pub fn target_accept(mut self, target_accept: f64) -> Self {
        self.settings.target_accept = target_accept;
        self
    }

    /// How often a trajectory may be doubled: 10 by default, and at most 30.
    pub fn max_depth(mut self, max_depth: usize) -> Self {
        self.settings.max_depth = max_depth;
        self
    }

    /// The default is [`Metric::Diagonal`].
    pub fn metric(mut self, metric: Metric) -> Self {
        self.settings.metric = metric;
        self
    }

    /// The value from which each chain starts a parameter. One number serves for a whole array.
    #[track_caller]
    pub fn init(mut self, name: &str, value: impl Values) -> Self {
        let value = Term::numbers(value);
        let named = Named {
            name: name.into(),
            shape: dim_of(&value).slice().into(),
        };
        self.starts.values.push((named, values(&value)));
        self
    }

    /// The other parameters start from unconstrained coordinates that are uniform within this radius of 0. The default is 2.
    pub fn init_radius(mut self, radius: f64) -> Self {
        self.starts.radius = radius;
        self
    }

    /// Whether each chain has a progress bar when stderr is a terminal, as it does by default.
    pub fn progress(mut self, shows_progress: bool) -> Self {
        self.shows_progress = shows_progress;
        self
    }

    /// Once the flag is set, as by a handler of Ctrl-C, the run ends and gives the draws so far, with the warning
    /// [`Unfinished`](crate::Warning::Unfinished). Chains with no draws are left out, and the others are cut to the shortest.
    pub fn stop_flag(mut self, flag: &'a AtomicBool) -> Self {
        self.stop = Some(flag);
        self
    }

    /// Writes the files of [`Fit::write_csv`]. [`sample`](Self::sample) writes each draw as it is made, so a killed run keeps
    /// its draws.
    pub fn csv(mut self, path: impl Into<PathBuf>) -> Self {
        self.csv = Some(path.into());
        self
    }

    /// Draws from the posterior by the No-U-Turn sampler of nuts-rs. A point with no finite density or gradient counts as a
    /// divergence, and among the fit's [rejections](Fit::rejections).
    ///
    /// # Errors
    /// If a setting is invalid, no starting point is found, a file cannot be written, or the model has an error that is not a
    /// [rejection](Error::is_rejection).
    ///
    /// # Panics
    /// If the model does.
    pub fn sample(
        &self,
        model: impl Fn(&mut Model) -> Result<(), Error> + Sync,
    ) -> Result<Fit, Error> {
        self.run(&self.posterior(Arc::new(&model))?)
    }

    fn run(&self, posterior: &Posterior) -> Result<Fit, Error> {
        let (gradient, _) = self.start(posterior, true)?;
        let Settings { chains, warmup, .. } = self.settings;
        let bars = self.bars();
        let progress = |chain: usize| {
            if !bars.is_empty() {
                let bar = &bars[chain % bars.len()];
                bar.inc(1);
                if bar.position() == warmup as u64 && chains == bars.len() {
                    bar.set_message("sampling");
                }
            }
        };
        let files = self.csv.as_ref().map(|path| paths_for(path, chains));
        let run = Run {
            settings: self.settings,
            target: posterior,
            progress: &progress,
            stop: self.stop,
            files: &files.unwrap_or_default(),
        };
        run.sample(&gradient)
    }

    fn bars(&self) -> Vec<ProgressBar> {
        if !self.shows_progress || !std::io::stderr().is_terminal() {
            return Vec::new();
        }
        let (all, chains) = (MultiProgress::new(), self.settings.chains);
        let style = ProgressStyle::with_template(
            "{prefix:9} {bar:40} {pos}/{len} {msg:8} {elapsed}, {eta} to go",
        );
        let style = style.expect("the template is well formed");
        let bar = |first: usize| {
            let sharing = (chains - first).div_ceil(MOST_BARS);
            let bar = ProgressBar::new((sharing * self.settings.iterations()) as u64)
                .with_style(style.clone());
            let phase = if chains > MOST_BARS { "" } else { "warm-up" };
            all.add(
                bar.with_prefix(format!("chain {}", first + 1))
                    .with_message(phase)
                    .with_finish(ProgressFinish::AndClear),
            )
        };
        (0..chains.min(MOST_BARS)).map(bar).collect()
    }

    /// Independent draws from the prior, with a draw for each observation under its name: the prior predictive distribution.
    /// There are as many as [`sample`](Self::sample) would make. A draw that the model rejects, or that is outside a
    /// constraint, is made again.
    ///
    /// # Errors
    /// If a setting is invalid, a prior is [`Flat`](crate::Flat), 100,000 draws in a row are rejected, or the model has any other
    /// error.
    pub fn prior(&self, model: impl Fn(&mut Model) -> Result<(), Error>) -> Result<Fit, Error> {
        self.settings.validate("Sampler")?;
        self.independent(Method::Prior, PRIOR_TRIES, [], &mut |ledger| {
            inspect(&model, &[], (Purpose::Predict, Origin::Prior), ledger).map(|()| [])
        })
    }

    /// A fit of independent draws, each of which is the first of `tries` attempts that is not rejected.
    pub(crate) fn independent<const N: usize>(
        &self,
        method: Method,
        tries: usize,
        statistics: [Statistic; N],
        attempt: &mut dyn FnMut(&mut Ledger) -> Result<[f64; N], Error>,
    ) -> Result<Fit, Error> {
        let how = (self.settings.plan(method), self.settings.seed, self.stop);
        self.written(Fit::tabulate(how, statistics, &mut |_, _, ledger| {
            until_accepted(tries, ledger, attempt)
        })?)
    }

    pub(crate) fn posterior<'m>(&self, model: Shared<'m>) -> Result<Posterior<'m>, Error> {
        self.settings.validate("Sampler")?;
        NOT_NEGATIVE.check("Sampler", "init_radius", &self.starts.radius)?;
        Ok(Posterior {
            model,
            starts: self.starts.clone(),
        })
    }

    /// A starting point and the gradient. That is compiled here, so that the draws do not depend on which thread is first.
    pub(crate) fn start<'m>(
        &self,
        posterior: &Posterior<'m>,
        has_jacobian: bool,
    ) -> Result<(Gradient<'m>, Vec<f64>), Error> {
        let mut gradient = posterior.gradient(has_jacobian);
        let mut rng = StdRng::seed_from_u64(self.settings.seed);
        let theta = starting_point(posterior, &mut gradient, &mut rng)?;
        if self.csv.is_some() {
            for entry in posterior.check(&theta)?.entries {
                if entry.role != Role::Observation {
                    check_name(&entry.named.name)?;
                }
            }
        }
        Ok((gradient, theta))
    }

    pub(crate) fn written(&self, fit: Fit) -> Result<Fit, Error> {
        if let Some(path) = &self.csv {
            fit.write_csv(path)?;
        }
        Ok(fit)
    }
}
