//! When a result agrees with its reference.

use serde::Deserialize;

use crate::table::Number;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tag {
    Ordinary,
    OutOfSupport,
    #[serde(other)]
    Hard,
}

impl Tag {
    /// `size` is |want|, or for an array that of its largest entry. `allowance` is from [`allowance`].
    pub(crate) fn compare(
        self,
        what: &str,
        got: f64,
        want: f64,
        size: f64,
        allowance: f64,
    ) -> Result<(), String> {
        let tolerance = match self {
            Self::Ordinary => 1e-10 * size.max(1.0),
            Self::OutOfSupport => 0.0,
            Self::Hard if size == 0.0 => 1e-12,
            Self::Hard => (1e-8 * size).max(1e-300).max(16.0 * allowance),
        };
        let agrees = match want.is_finite() {
            true => (got - want).abs() <= tolerance,
            false => got == want || (got.is_nan() && want.is_nan()),
        };
        agrees
            .then_some(())
            .ok_or_else(|| format!("{what} is {got:?}, not {want:?}"))
    }

    /// Compares one scalar whose own partials at `x` are `slopes`, as far as the row has them.
    pub(crate) fn compare_scalar(
        self,
        what: &str,
        got: f64,
        want: Option<Number>,
        x: &[f64],
        slopes: &[Option<Number>],
    ) -> Result<(), String> {
        want.map_or(Ok(()), |Number(want)| {
            self.compare(what, got, want, want.abs(), allowance(want, x, slopes))
        })
    }
}

/// ε (|f| + Σ |xᵢ ∂f/∂xᵢ|), the effect of rounding the inputs. Terms that are not finite are left out.
fn allowance(f: f64, x: &[f64], slopes: &[Option<Number>]) -> f64 {
    let terms = x
        .iter()
        .zip(slopes)
        .filter_map(|(x, slope)| Some(f64::EPSILON * x * slope.as_ref()?.0));
    terms
        .chain([f64::EPSILON * f])
        .filter(|term| term.is_finite())
        .map(f64::abs)
        .sum()
}
