//! The draws of one chain, as they are collected.

use std::collections::BTreeMap;

use chainrules_core::Error;
use chainrules_core::engine::pool::has_room;
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::fault::Fault;
use crate::fit::{Caveats, Plan};
use crate::record::{Named, Recorder};

pub(crate) struct Ledger {
    pub(crate) recorder: Recorder,
    /// For generated quantities and predictions. The sampler has another, so that those do not change its draws.
    pub(crate) rng: StdRng,
    /// A row per draw.
    pub(crate) statistics: Vec<f64>,
    pub(crate) values: Vec<f64>,
    pub(crate) len: usize,
    /// By reason: those in warm-up, and those after.
    pub(crate) rejections: BTreeMap<String, [usize; 2]>,
    pub(crate) caveats: Caveats,
}

impl Ledger {
    pub(crate) fn new(seed: u64, chain: usize) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&(chain as u64).to_le_bytes());
        Self {
            recorder: Recorder::default(),
            rng: StdRng::from_seed(key),
            statistics: Vec::new(),
            values: Vec::new(),
            len: 0,
            rejections: BTreeMap::new(),
            caveats: Caveats::default(),
        }
    }

    pub(crate) fn quantities(&self) -> &[Named] {
        self.recorder.quantities.as_deref().unwrap_or(&[])
    }

    pub(crate) fn reject(&mut self, fault: Fault, is_warmup: bool) {
        self.rejections.entry(fault.reason).or_default()[usize::from(!is_warmup)] += 1;
    }

    /// Keeps the run that the recorder has finished as the next draw, and gives its values.
    pub(crate) fn commit(&mut self, statistics: &[f64], plan: &Plan) -> Result<&[f64], Error> {
        let start = self.values.len();
        self.values.extend(self.recorder.row());
        if self.len == 0 {
            let (width, draws) = (self.values.len(), plan.chains * plan.draws);
            if !has_room::<f64>(width.saturating_mul(draws)) {
                return Err(Error::other(format!(
                    "there is no memory for {draws} draws of {width} numbers"
                )));
            }
            self.values.reserve_exact(width * (plan.draws - 1));
        }
        self.statistics.extend(statistics);
        self.len += 1;
        Ok(&self.values[start..])
    }
}
