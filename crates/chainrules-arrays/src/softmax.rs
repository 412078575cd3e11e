//! Exponentials relative to the greatest element of each lane.

use chainrules_core::Real;
use chainrules_core::toolkit::{Buffer, floats_mut, is_plain, strong_dot, sum};
use chainrules_math::slices;

use crate::lanes::AxisLanes;

/// Σ eˣ is e^`height` · (1 + `rest`).
#[derive(Clone, Copy, Default)]
pub(crate) struct Peak<W> {
    pub(crate) height: W,
    pub(crate) rest: W,
}

/// The position of the greatest element, or of a NaN.
fn top<W: Real>(x: &[W]) -> usize {
    (1..x.len()).fold(0, |top, i| {
        if x[i] > x[top] || x[i].is_nan() {
            i
        } else {
            top
        }
    })
}

/// x − `height`, where elements that are +∞ count as equal.
pub(crate) fn below<W: Real>(x: W, height: W) -> W {
    match height.is_infinite() {
        true if x == W::infinity() => W::zero(),
        true => W::neg_infinity(),
        false => x - height,
    }
}

/// Writes exp(x − height) in one vectorised pass, however short the lanes are.
pub(crate) fn exponentiate<W: Real<Base = f64>>(
    lanes: AxisLanes,
    x: &[W],
    e: &mut [W],
) -> Buffer<Peak<W>> {
    let (mut peaks, mut tops) = (
        Buffer::blank(lanes.count(), Peak::default()),
        Buffer::blank(lanes.count(), 0),
    );
    for (lane, (x, e)) in lanes.of(x).zip(lanes.of_mut(e)).enumerate() {
        tops[lane] = top(x);
        let height = x.get(tops[lane]).copied().unwrap_or(W::neg_infinity());
        e.iter_mut()
            .zip(x)
            .for_each(|(e, &x)| *e = below(x, height));
        peaks[lane].height = height;
    }
    if const { is_plain::<W>() } {
        slices::exp(floats_mut(e));
    } else {
        e.iter_mut().for_each(|e| *e = e.exp());
    }
    for ((peak, &top), e) in peaks.iter_mut().zip(&*tops).zip(lanes.of(e)) {
        peak.rest = sum_without(e, top);
    }
    peaks
}

fn sum_without<W: Real>(x: &[W], skipped: usize) -> W {
    sum(&x[..skipped]) + sum(x.get(skipped + 1..).unwrap_or_default())
}

/// d − ⟨p, d⟩, measured from the likeliest element so that a saturated p does not cancel.
pub(crate) fn subtract_mean<W: Real>(p: &[W], d: &mut [W]) {
    let origin = d
        .get(top(p))
        .copied()
        .filter(|origin| origin.is_finite())
        .unwrap_or_default();
    d.iter_mut().for_each(|d| *d -= origin);
    let mean = strong_dot(p, d);
    d.iter_mut().for_each(|d| *d -= mean);
}

/// d − p Σ d, with 1 − p of the likeliest element taken from the others.
pub(crate) fn subtract_shares<W: Real>(p: &[W], d: &mut [W]) {
    let top = top(p);
    let Some(&own) = d.get(top) else { return };
    let others = sum_without(d, top);
    d.iter_mut()
        .zip(p)
        .for_each(|(d, p)| *d -= p.strong_mul(own + others));
    d[top] = own.strong_mul(sum_without(p, top)) - others.strong_mul(p[top]);
}
