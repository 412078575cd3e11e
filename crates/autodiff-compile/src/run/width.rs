//! How wide a program's registers should be.
//!
//! A few AVX-512 instructions can lower a processor's clock for everything around them. That does not pay where most of the
//! time goes to scalar code.

use chainrules_math::{InstructionSet, Kernel, Lanes, Simd, dispatch};

use crate::flow::{Flow, Op};
use crate::schedule::{Kind, Schedule, Stage};

const WIDEST: usize = 8;

/// On a Skylake the clock falls by a sixth, and an interpreted wide operation costs about two scalar ones.
const BREAK_EVEN: usize = 10;

struct Width;

impl Kernel for Width {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        Lanes::<S>::WIDTH
    }
}

/// AVX2, if this thread would use AVX-512 for a program that is nearly all scalar.
pub(super) fn narrower(flow: &Flow, schedule: &Schedule) -> Option<InstructionSet> {
    let (mut scalar, mut wide) = (0, 0);
    for stage in &schedule.stages {
        match stage {
            Stage::Native(chunk) => scalar += chunk.len(),
            Stage::Lanes(len, body) => {
                let per_element = |&id| match &flow[id].op {
                    Op::Product(matrix) | Op::TransposedProduct(matrix) => matrix.columns,
                    _ => 1,
                };
                wide += len.div_ceil(WIDEST) * body.iter().map(per_element).sum::<usize>();
            }
            Stage::Scan(_) | Stage::Rule(_) => {}
        }
    }
    scalar += flow
        .ids()
        .filter(|id| schedule.kinds[id.index()] == Kind::Carried)
        .map(|id| flow[id].len)
        .sum::<usize>();
    let is_narrowed = scalar > BREAK_EVEN * wide && dispatch(Width) == WIDEST;
    InstructionSet::available()
        .into_iter()
        .find(|set| is_narrowed && set.name() == "avx2")
}
