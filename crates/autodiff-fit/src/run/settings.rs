//! The settings of the chains.

use chainrules_core::Error;
use chainrules_core::engine::pool::has_room;

use crate::fit::{Method, Plan};

/// Each takes a thread, and a process seldom gets more.
const MOST_CHAINS: usize = 1 << 15;

/// A trajectory of 2³⁰ steps takes hours.
const MOST_DEPTH: usize = 30;

/// The linear map that warm-up learns, to make the posterior look round to the sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// A scale for each coordinate.
    Diagonal,
    /// Those, and a correction for the directions in which coordinates are strongly correlated. It can save nearly all the steps.
    /// But its warm-up is slow beyond about a hundred coordinates, and more often leaves a chain in a minor mode.
    LowRank,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) chains: usize,
    pub(crate) warmup: usize,
    pub(crate) draws: usize,
    pub(crate) thin: usize,
    pub(crate) seed: u64,
    pub(crate) target_accept: f64,
    pub(crate) max_depth: usize,
    pub(crate) metric: Metric,
    /// Whether a diagonal metric comes from the slopes as well as from the draws. Draws alone give longer trajectories, with
    /// more effective draws for their cost.
    pub(crate) scales_by_slopes: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            chains: 4,
            warmup: 1000,
            draws: 1000,
            thin: 1,
            seed: 0,
            // nuts-rs ends near its target, and Stan well above its own 0.8.
            target_accept: 0.9,
            max_depth: 10,
            metric: Metric::Diagonal,
            scales_by_slopes: false,
        }
    }
}

/// An error of `function` about a setting, unless it `holds` to the requirement.
pub(crate) fn require(
    function: &'static str,
    (parameter, value): (&'static str, usize),
    holds: bool,
    requirement: &'static str,
) -> Result<(), Error> {
    measure_base::engine::require(holds, function, parameter, value as f64, requirement)
}

impl Settings {
    /// The iterations of each chain.
    pub(crate) fn iterations(&self) -> usize {
        self.warmup
            .saturating_add(self.draws.saturating_mul(self.thin))
    }

    pub(crate) fn plan(&self, method: Method) -> Plan {
        let is_markov = method == Method::Sample;
        Plan {
            method,
            chains: self.chains,
            draws: self.draws,
            thin: if is_markov { self.thin } else { 1 },
            max_depth: is_markov.then_some(self.max_depth),
        }
    }

    pub(crate) fn validate(&self, function: &'static str) -> Result<(), Error> {
        let counts @ [chains, warmup, draws, thin, depth] = [
            ("chains", self.chains),
            ("warmup", self.warmup),
            ("draws", self.draws),
            ("thin", self.thin),
            ("max_depth", self.max_depth),
        ];
        let require = |setting, holds, requirement| require(function, setting, holds, requirement);
        for count in counts {
            require(count, count.1 > 0, "at least 1")?;
        }
        require(chains, self.chains <= MOST_CHAINS, "at most 32768")?;
        require(depth, self.max_depth <= MOST_DEPTH, "at most 30")?;
        let has_memory = has_room::<f64>(self.draws.saturating_mul(self.chains));
        require(draws, has_memory, "small enough for the memory")?;
        let longest = if warmup.1 >= thin.1 { warmup } else { thin };
        let total = self.iterations().saturating_mul(self.chains);
        require(longest, total < usize::MAX, "small enough to count")?;
        let is_probability = self.target_accept > 0.0 && self.target_accept < 1.0;
        measure_base::engine::require(
            is_probability,
            function,
            "target_accept",
            self.target_accept,
            "between 0 and 1",
        )
    }
}
