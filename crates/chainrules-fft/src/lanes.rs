//! The calls to rustfft and realfft, with no factor. They are not generic, so that those are compiled here and not in each user's crate.

use std::cell::RefCell;

use chainrules_core::num_complex::Complex;
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftPlanner};

/// A planner keeps the tables of every length that it has seen, so it is replaced after this many.
const MOST_LENGTHS: usize = 16;

struct Planners {
    complex: FftPlanner<f64>,
    real: RealFftPlanner<f64>,
    lengths: Vec<usize>,
}

fn planned<R>(n: usize, plan: impl FnOnce(&mut Planners) -> R) -> R {
    thread_local!(static PLANNERS: RefCell<Option<Planners>> = const { RefCell::new(None) });
    PLANNERS.with_borrow_mut(|planners| {
        planners.take_if(|old| old.lengths.len() == MOST_LENGTHS && !old.lengths.contains(&n));
        let planners = planners.get_or_insert_with(|| Planners {
            complex: FftPlanner::new(),
            real: RealFftPlanner::new(),
            lengths: Vec::new(),
        });
        if !planners.lengths.contains(&n) {
            planners.lengths.push(n);
        }
        plan(planners)
    })
}

/// Transforms each run of `n` numbers.
pub(crate) fn complex(
    direction: FftDirection,
    n: usize,
    mut z: Vec<Complex<f64>>,
) -> Vec<Complex<f64>> {
    if !z.is_empty() {
        planned(n, |planners| planners.complex.plan_fft(n, direction)).process(&mut z);
    }
    z
}

pub(crate) fn from_reals(n: usize, mut x: Vec<f64>) -> Vec<Complex<f64>> {
    let plan = planned(n, |planners| planners.real.plan_fft_forward(n));
    let mut z = vec![Complex::ZERO; x.len() / n * (n / 2 + 1)];
    let mut scratch = plan.make_scratch_vec();
    for (x, z) in x.chunks_exact_mut(n).zip(z.chunks_exact_mut(n / 2 + 1)) {
        plan.process_with_scratch(x, z, &mut scratch)
            .expect("the lengths fit");
    }
    z
}

pub(crate) fn to_reals(n: usize, mut z: Vec<Complex<f64>>) -> Vec<f64> {
    let plan = planned(n, |planners| planners.real.plan_fft_inverse(n));
    let mut x = vec![0.0; z.len() / (n / 2 + 1) * n];
    let mut scratch = plan.make_scratch_vec();
    for (z, x) in z.chunks_exact_mut(n / 2 + 1).zip(x.chunks_exact_mut(n)) {
        // realfft refuses these parts, which a cotangent has.
        z[0].im = 0.0;
        if n.is_multiple_of(2) {
            z[n / 2].im = 0.0;
        }
        plan.process_with_scratch(z, x, &mut scratch)
            .expect("the lengths fit");
    }
    x
}
