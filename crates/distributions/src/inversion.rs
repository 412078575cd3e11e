//! Quantiles that have no closed form.

use crate::family::{Double, Probability};
use crate::law::Law;

/// Halfway in the order of the floats, so that any bracket closes in 64 steps.
fn midpoint(low: f64, high: f64) -> f64 {
    let flip = |bits: i64| if bits < 0 { bits ^ i64::MAX } else { bits };
    f64::from_bits(flip(flip(low.to_bits() as i64).midpoint(flip(high.to_bits() as i64))) as u64)
}

/// How far the logarithm of the nearer tail at `x` is past its target, and the slope of that.
fn excess<T: Double>(law: &(impl Law<T> + ?Sized), x: T, p: Probability<T>) -> (T, T) {
    let ln_tail = law.position(x).mirrored_if(p.is_high()).ln_lower();
    let gap = ln_tail - p.mirrored_if(p.is_high()).ln_lower();
    (
        if p.is_high() { -gap } else { gap },
        (law.ln_pdf(x) - ln_tail).exp(),
    )
}

/// The quantile of a continuous law, by Newton's method within a bracket.
pub(crate) fn solve<T: Double>(law: &(impl Law<T> + ?Sized), p: Probability<f64>) -> f64 {
    let ln_tail = p.mirrored_if(p.is_high()).ln_lower();
    let target = Probability::from_ln_lower(T::of(ln_tail)).mirrored_if(p.is_high());
    newton(outline(law), p, &|x| {
        let (gap, slope) = excess(law, T::of(x), target);
        (gap.plain(), slope.plain())
    })
}

/// The lower bound, the center and the upper bound. The searches need no more of a law's type, so they are compiled once.
fn outline<T: Double>(law: &(impl Law<T> + ?Sized)) -> [f64; 3] {
    let (low, high) = law.bounds();
    [low.plain(), law.center(), high.plain()]
}

fn newton(
    [mut low, mut next, mut high]: [f64; 3],
    p: Probability<f64>,
    excess: &dyn Fn(f64) -> (f64, f64),
) -> f64 {
    let (ln_tail, mut least) = (p.mirrored_if(p.is_high()).ln_lower(), f64::INFINITY);
    // Each step halves either the bracket or the excess.
    loop {
        let x = if low < next && next < high {
            next
        } else {
            midpoint(low, high)
        };
        if x == low || x == high {
            return if p.is_high() { high } else { low };
        }
        let (gap, slope) = excess(x);
        if gap.is_nan() {
            return f64::NAN;
        }
        *(if gap < 0.0 { &mut low } else { &mut high }) = x;
        next = x - gap / slope;
        if gap.abs() <= 1e-9 * ln_tail.abs() || next == x && slope.is_finite() {
            return if low <= next && next <= high { next } else { x };
        } else if gap.abs() > 0.5 * least {
            next = f64::NAN;
        }
        least = least.min(gap.abs());
    }
}

/// The quantile `root`, with its derivatives by the implicit function theorem. Each of Newton's steps leaves
/// the value as it is, and doubles the number of orders that are right.
pub(crate) fn differentiate<T: Double>(
    law: &(impl Law<T> + ?Sized),
    root: f64,
    p: Probability<T>,
) -> T {
    let (low, high) = law.bounds();
    if root <= low.plain() || root >= high.plain() {
        return if root <= low.plain() { low } else { high };
    }
    let steps = usize::BITS - chainrules_core::toolkit::order::<T>().leading_zeros();
    (0..steps).fold(T::of(root), |x, _| {
        let (gap, slope) = excess(law, x, p);
        x - (gap - gap.plain()).strong_mul(slope.recip())
    })
}

/// The least whole number at which a discrete law's distribution function reaches `p`.
pub(crate) fn search<T: Double>(law: &(impl Law<T> + ?Sized), p: Probability<T>) -> T {
    let cdf = |k| law.position(T::of(k)).plain().lower();
    let p = p.plain().lower();
    T::of(bisect(outline(law), p, &cdf))
}

fn bisect([least, center, most]: [f64; 3], p: f64, cdf: &dyn Fn(f64) -> f64) -> f64 {
    let is_undefined = std::cell::Cell::new(false);
    let reaches = |k: f64| {
        let below = cdf(k);
        is_undefined.set(is_undefined.get() || below.is_nan());
        // Rounding must not pass over an atom that ends exactly at p.
        below >= p * (1.0 - 8.0 * f64::EPSILON)
    };
    let start = Some(center.floor())
        .filter(|start| start.is_finite())
        .unwrap_or(0.0)
        .max(least)
        .min(most);
    let (is_past, mut stride) = (reaches(start), 1.0_f64.max(start.abs() * f64::EPSILON));
    let (mut near, mut far) = (start, start);
    while far.is_finite() && !is_undefined.get() && (far == start || reaches(far) == is_past) {
        near = far;
        far = if is_past { far - stride } else { far + stride };
        stride *= 2.0;
    }
    let (mut low, mut high) = if is_past { (far, near) } else { (near, far) };
    while !is_undefined.get() {
        let middle = low.midpoint(high).floor();
        if middle <= low || middle >= high {
            return high;
        }
        *(if reaches(middle) { &mut high } else { &mut low }) = middle;
    }
    f64::NAN
}
