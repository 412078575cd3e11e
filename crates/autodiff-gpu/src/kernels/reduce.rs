//! Sums and maxima of a formula over some axes, in double precision and in a fixed order.

use super::map::Map;
use super::symbol::{Symbol, trace};
use super::{Launch, declare_operands, locate};
use crate::device::THREADS;
use crate::raw::{Precision, Raw};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Combine {
    Sum,
    /// NaN wins.
    Max,
}

/// How the terms of each result are shared out.
#[derive(Clone, Copy)]
pub(super) enum Team {
    Thread,
    Block,
}

impl Team {
    pub(super) fn size(self) -> usize {
        match self {
            Self::Thread => 1,
            Self::Block => THREADS,
        }
    }

    /// A loop over `items`. For each, `setup` declares `first`, `end` and `step` of its terms, `term` combines
    /// the one at `r` into `total`, and `store` runs in one thread once that is whole.
    pub(super) fn body(self, combine: Combine, [setup, term, store]: [&str; 3]) -> String {
        let (team, is_max) = (self.size(), u8::from(combine == Combine::Max));
        let identity = if is_max == 1 { "-INF" } else { "0" };
        let gather = match self {
            Self::Block => "total = across_block(total, is_max);",
            Self::Thread => "",
        };
        format!(
            "const int is_max = {is_max};
const unsigned lane = threadIdx.x % {team};
for (Word item = ((Word)blockIdx.x * THREADS + threadIdx.x) / {team}; item < items; item += (Word)gridDim.x * (THREADS / {team})) {{
{setup}
double total = {identity};
#pragma unroll 4
for (I r = first + lane; r < end; r += step * {team}) {{
{term}
}}
{gather}
if (lane == 0) {{ {store} }}
}}
"
        )
    }
}

/// A thread should have at least this many terms to be worth a share of a result.
const TERMS_PER_THREAD: usize = 16;

impl Map<'_> {
    /// What `f` gives, combined over the axes at which `kept` has length 1. `kept` has the rank of the shape,
    /// and is the result's.
    #[track_caller]
    pub(crate) fn reduce(
        &self,
        kept: &[usize],
        combine: Combine,
        f: impl FnOnce(&[Symbol]) -> Symbol,
    ) -> Raw {
        self.reduce_to(self.precision, kept, combine, Box::new(f))
    }

    #[track_caller]
    fn reduce_to(
        &self,
        precision: Precision,
        kept: &[usize],
        combine: Combine,
        f: Box<dyn FnOnce(&[Symbol]) -> Symbol + '_>,
    ) -> Raw {
        let (outer, inner): (Vec<_>, Vec<_>) =
            (0..kept.len()).partition(|&axis| kept[axis] == self.shape[axis]);
        let results: usize = kept.iter().product();
        let terms: usize = inner.iter().map(|&axis| self.shape[axis]).product();
        // Neighbouring threads must read neighbouring elements.
        let is_contiguous = inner
            .last()
            .is_some_and(|&last| self.shape[last + 1..].iter().all(|&len| len == 1));
        let team = if is_contiguous && terms >= THREADS / 2 {
            Team::Block
        } else {
            Team::Thread
        };
        // Too few results cannot fill the device, so each is split, and a second pass combines the splits.
        let idle = self.device.driver().limits().blocks * THREADS / (results * team.size()).max(1);
        let splits = idle.min(terms / (TERMS_PER_THREAD * team.size())).max(1);
        let result = match splits {
            1 => Raw::blank(self.device, precision, kept),
            _ => Raw::blank(self.device, Precision::Double, &[splits, results]),
        };

        let mut launch = Launch::new(self.device, self.precision);
        let (code, y) = trace(&mut launch, self.operands.len(), f);
        launch.array("", "result", &result);
        for (name, count) in [
            ("results", results),
            ("items", results * splits),
            ("end", terms),
            ("step", splits),
        ] {
            launch.count(name, count);
        }
        let windows = declare_operands(&mut launch, self.shape, &self.operands);
        let setup = format!(
            "const I o = (I)item % results, first = (I)item / results * {};\n{}",
            team.size(),
            locate(&mut launch, "o", self.shape, &outer, &windows)
        );
        let loads: String = windows
            .iter()
            .map(|(k, _)| format!("const T x{k} = array{k}[(I)(offset{k} + o{k} + r{k})]; "))
            .collect();
        let term = format!(
            "{}{loads}\n{code}total = combine(total, {y}, is_max);",
            locate(&mut launch, "r", self.shape, &inner, &windows)
        );
        let blocks = launch.blocks(results * splits * team.size(), THREADS);
        launch.run(
            blocks,
            &team.body(combine, [&setup, &term, "result[item] = total;"]),
        );
        if splits == 1 {
            return result;
        }
        let second = Map::over(&result, &[&result]);
        second
            .reduce_to(precision, &[1, results], combine, Box::new(|x| x[0]))
            .reshaped(kept)
    }
}

impl Raw {
    /// The sum over the axes along which `shape` would be stretched to this array's.
    #[track_caller]
    pub(crate) fn shrunk(self, shape: &[usize]) -> Self {
        if shape.iter().product::<usize>() == self.len() {
            return self.reshaped(shape);
        }
        let kept = [&vec![1; self.shape().len() - shape.len()], shape].concat();
        Map::over(&self, &[&self])
            .reduce(&kept, Combine::Sum, |x| x[0])
            .reshaped(shape)
    }
}
