//! Whole runs of this library and of CmdStan, side by side, each with its default settings.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use autodiff::fit::{Fit, Sampler, Statistic, Summary};
use serde::{Deserialize, Serialize};

use crate::commands::{eval, line, nanoseconds};
use crate::compare::run_script;
use crate::files::Posterior;
use crate::models::{Known, Variant};

const SEEDS: [u64; 5] = [1, 2, 3, 4, 5];

struct Run {
    seconds: f64,
    summary: Vec<Summary>,
    divergences: usize,
    gradients: f64,
}

impl Run {
    fn new(seconds: f64, fit: &Fit) -> Self {
        Self {
            seconds,
            summary: fit.summary(),
            divergences: fit.divergences(),
            gradients: fit
                .statistic(Statistic::Steps)
                .map_or(f64::NAN, |steps| steps.sum()),
        }
    }

    /// The least of any parameter. Constants, such as the zeros of a Cholesky factor, have none.
    fn ess(&self) -> f64 {
        self.summary
            .iter()
            .map(|row| row.ess)
            .fold(f64::NAN, f64::min)
    }

    /// The largest difference of two means of one name, in standard errors of that difference.
    fn distance(&self, other: &Self) -> f64 {
        let gap = |row: &Summary| {
            let twin = other.summary.iter().find(|twin| twin.name == row.name)?;
            Some((row.mean - twin.mean).abs() / row.mcse.hypot(twin.mcse))
        };
        self.summary.iter().filter_map(gap).fold(0.0, f64::max)
    }
}

/// Like CmdStan's, the time covers reading the data and writing the draws. It also covers compiling the model.
fn ours(dir: &Path, known: &Known, seed: u64, out: &Path) -> Result<Run> {
    let start = Instant::now();
    let model = Posterior::read(dir, known)?.model;
    let sampler = Sampler::new()
        .seed(seed)
        .progress(false)
        .csv(out.join("ours"));
    let fit = sampler.sample(|m| model.stated(m))?;
    Ok(Run::new(start.elapsed().as_secs_f64(), &fit))
}

/// Also gives the seconds that compiling took.
fn stan(dir: &Path, model: &str, seed: u64, out: &Path) -> Result<(Run, f64)> {
    #[derive(Deserialize)]
    struct Report {
        seconds: f64,
        compile_seconds: f64,
        files: Vec<PathBuf>,
    }
    let seed = seed.to_string();
    let report: Report = run_script(
        "cmdstan.py",
        &[dir.as_ref(), model.as_ref(), seed.as_ref(), out.as_ref()],
    )?;
    Ok((
        Run::new(report.seconds, &Fit::read_csv(report.files)?),
        report.compile_seconds,
    ))
}

fn median(runs: &[Run], of: impl Fn(&Run) -> f64) -> f64 {
    let mut values = Vec::from_iter(runs.iter().map(of));
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The two take turns, seed by seed. Figures are medians over the seeds, but divergences are totals.
pub(crate) fn measure(dir: &Path, known: &Known, posterior: &Posterior) -> Result<String> {
    #[derive(Serialize)]
    struct Line {
        ess_per_second: f64,
        stan_ess_per_second: f64,
        divergences: usize,
        stan_divergences: usize,
        seconds: f64,
        stan_seconds: f64,
        ess: f64,
        stan_ess: f64,
        gradients: f64,
        stan_gradients: f64,
        stan_compile_seconds: f64,
        /// See [`Run::distance`].
        distance_of_means: f64,
        /// The time of the statements' gradient over that of the plain spelling, both compiled.
        stated_over_plain: f64,
    }
    let mismatches = eval(posterior)?.1;
    ensure!(
        mismatches.is_empty(),
        "differs from the reference: {}",
        mismatches.join("; ")
    );
    let (out, mut own, mut peer) = (tempfile::tempdir()?, Vec::new(), Vec::new());
    let (mut stan_compile_seconds, mut best) = (0.0, [f64::INFINITY; 2]);
    for seed in SEEDS {
        let run;
        (run, stan_compile_seconds) = stan(dir, known.name, seed, out.path())?;
        peer.push(run);
        own.push(ours(dir, known, seed, out.path())?);
        for (best, variant) in best.iter_mut().zip([Variant::Stated, Variant::Compiled]) {
            *best = best.min(nanoseconds(posterior, variant)?);
        }
    }
    let both = |of: fn(&Run) -> f64| (median(&own, of), median(&peer, of));
    let (ess_per_second, stan_ess_per_second) = both(|run| run.ess() / run.seconds);
    let ((seconds, stan_seconds), (ess, stan_ess)) = (both(|run| run.seconds), both(Run::ess));
    let (gradients, stan_gradients) = both(|run| run.gradients);
    let [divergences, stan_divergences] =
        [&own, &peer].map(|runs| runs.iter().map(|run| run.divergences).sum());
    let distances = own.iter().zip(&peer).map(|(own, peer)| own.distance(peer));
    line(
        known.name,
        Line {
            ess_per_second,
            stan_ess_per_second,
            divergences,
            stan_divergences,
            seconds,
            stan_seconds,
            ess,
            stan_ess,
            gradients,
            stan_gradients,
            stan_compile_seconds,
            distance_of_means: distances.fold(0.0, f64::max),
            stated_over_plain: best[0] / best[1],
        },
    )
}
