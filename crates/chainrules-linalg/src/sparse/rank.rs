//! Noticing a singular matrix, such as a graph's Laplacian, when rounding has kept its pivots from 0.

use chainrules_core::Breakdown;
use chainrules_math::jumps::irregular;

use super::layout::Layout;
use crate::matrices::largest;

/// A matrix counts as singular if changing its entries by this share of themselves is shown to make it so.
const ROUNDING: f64 = 256.0 * f64::EPSILON;

/// If A is singular, nearly any solution is infinite, or its large part y has |A y| ≤ ε |A| |y| in every row. The latter proves that A is
/// within ε of a singular matrix, whatever its units (Oettli and Prager, 1964).
pub(super) fn check_rank(
    layout: &Layout,
    a: &[f64],
    solve: impl FnOnce(&mut [f64]),
) -> Result<(), Breakdown> {
    let mut y =
        Vec::from_iter((0..layout.dim.0).map(|i| 0.25 * irregular(i) * largest(&a[layout.row(i)])));
    solve(&mut y);
    let is_finite = y.iter().all(|y| y.is_finite());
    let (size, columns) = (largest(&y), layout.transpose.row_idx());
    for y in &mut y {
        *y = if y.abs() > 1e-8 * size {
            *y / size
        } else {
            0.0
        };
    }
    let has_effect = |i: usize| {
        let terms = layout.row(i).map(|k| a[k] * y[columns[k]]);
        terms.clone().sum::<f64>().abs() > ROUNDING * terms.map(f64::abs).sum::<f64>()
    };
    if is_finite && (0..layout.dim.0).any(has_effect) {
        Ok(())
    } else {
        Err(Breakdown::RankDeficient)
    }
}
