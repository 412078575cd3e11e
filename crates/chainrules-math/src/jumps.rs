//! Finding a jump whose place moves. The derivative of an integral across one has a term that no slope of the integrand shows.

/// A smooth change shrinks with its interval, so one that outlasts these is a jump.
const HALVINGS: usize = 30;

/// A weight from 1 to 2 for each index. No simple combination of them is 0.
pub fn irregular(index: usize) -> f64 {
    1.0 + (1e3 * (index as f64 + 1.0).sin()).abs().fract()
}

/// The share s of an interval at which `f(s, 0)` jumps by more than `least`, if that place moves. `f(s, ±1)` has what may move it
/// nudged either way. `f` gives `None` where it has no value.
pub fn moving_jump(least: f64, mut f: impl FnMut(f64, f64) -> Option<Vec<f64>>) -> Option<f64> {
    let gap = |a: &[f64], b: &[f64]| {
        a.iter()
            .zip(b)
            .fold(0.0_f64, |gap, (a, b)| gap.max((a - b).abs()))
    };
    let (mut low, mut high) = ((0.0_f64, f(0.0, 0.0)?), (1.0, f(1.0, 0.0)?));
    let least = least.max(0.1 * gap(&low.1, &high.1));
    for _ in 0..HALVINGS {
        if gap(&low.1, &high.1) <= least {
            return None;
        }
        let share = low.0.midpoint(high.0);
        let middle = (share, f(share, 0.0)?);
        match gap(&low.1, &middle.1) > gap(&middle.1, &high.1) {
            true => high = middle,
            false => low = middle,
        }
    }
    // A nudge puts both ends on one side of a jump that moves. On one of the two sides it changes little else.
    let (jump, mut drift) = (gap(&low.1, &high.1), f64::INFINITY);
    for nudge in [-1.0, 1.0] {
        let ends = [f(low.0, nudge)?, f(high.0, nudge)?];
        if gap(&ends[0], &ends[1]) < 0.5 * jump {
            drift = drift.min(gap(&ends[0], &low.1));
        }
    }
    (drift < 0.1 * jump).then_some(high.0)
}

#[test]
fn only_a_jump_that_moves_is_found() {
    let found =
        |f: fn(f64, f64) -> f64| moving_jump(1e-9, |s, nudge| Some(vec![f(s, 0.3 + 1e-6 * nudge)]));
    assert!(found(|s, p| 0.1 * s + f64::from(s > p)).is_some_and(|s| (s - 0.3).abs() < 1e-8));
    assert_eq!(found(|s, p| p * f64::from(s > 0.3)), None);
    assert_eq!(found(|s, p| (s - p).abs()), None);
    assert_eq!(found(|s, p| (1e5 * (s - p)).tanh()), None);
}
