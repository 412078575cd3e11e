//! The mass between two points of a distribution, with all its digits.

use crate::probability::{Double, Probability};

/// The positive nodes of the Gauss–Legendre rule of 16 points on [−1, 1], with half their weights.
const GAUSS: [(f64, f64); 8] = [
    (0.09501250983763744, 0.09472530522753425),
    (0.2816035507792589, 0.09130170752246179),
    (0.45801677765722737, 0.08457825969750127),
    (0.6178762444026438, 0.07479799440828837),
    (0.755404408355003, 0.06231448562776694),
    (0.8656312023878318, 0.04757925584124639),
    (0.9445750230732326, 0.031126761969323947),
    (0.9894009349916499, 0.013576229705877048),
];

/// The mean over [0, `width`] of a function that varies little there.
pub fn average<T: Double>(width: T, f: impl Fn(T) -> T) -> T {
    GAUSS
        .iter()
        .map(|&(node, weight)| {
            (f(width * (0.5 - 0.5 * node)) + f(width * (0.5 + 0.5 * node))) * weight
        })
        .sum()
}

/// The logarithm of the mass between two positions, in order. A distribution with no atoms also gives the two points, and its
/// log density.
pub fn ln_mass<T: Double>(
    [start, end]: [Probability<T>; 2],
    continuous: Option<([T; 2], &dyn Fn(T) -> T)>,
) -> T {
    let (near, far) = if start.is_high() {
        (start.mirrored(), end.mirrored())
    } else {
        (end, start)
    };
    let ln_near = near.ln_lower();
    if far.plain().ln_lower() == f64::NEG_INFINITY {
        // An empty tail can still have a slope.
        return ln_near - far.lower().strong_mul((-ln_near).exp());
    }
    let gap = far.ln_lower() - ln_near;
    // The difference of two nearly equal tails has few digits, but then the density has little room to vary.
    if let Some(([a, b], ln_density)) = continuous.filter(|_| gap.plain() > -1e-3) {
        let at_a = ln_density(a);
        if (ln_density(b) - at_a).plain().abs() < 0.01 {
            return at_a
                + (b - a).ln()
                + average(b - a, |step| (ln_density(a + step) - at_a).exp_m1()).ln_1p();
        }
    }
    ln_near + gap.log1mexp()
}
