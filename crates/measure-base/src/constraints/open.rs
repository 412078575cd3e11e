//! Bounds of which some are infinite, and so no bounds. Each element takes the map that its finite bounds call for.

use chainrules_broadcast::engine::{Operands, Pointwise};
use chainrules_core::*;

use crate::requirement::NOT_NAN;

#[derive(Clone, Copy)]
enum Step {
    Forward,
    LogJacobian,
    Backward,
}

impl Step {
    /// `v` is the coordinate, or going backwards the value.
    fn of<T: Real>(self, [lower, upper, v]: [T; 3]) -> T {
        match (self, lower.is_finite(), upper.is_finite()) {
            (Self::Forward | Self::Backward, false, false) => v,
            (Self::Forward, true, false) => lower + v.exp(),
            (Self::Forward, false, true) => upper - v.exp(),
            (Self::Forward, true, true) if v > T::zero() => {
                upper - (upper - lower) * (-v).logistic()
            }
            (Self::Forward, true, true) => lower + (upper - lower) * v.logistic(),
            (Self::LogJacobian, false, false) => T::zero(),
            (Self::LogJacobian, true, true) => {
                (upper - lower).ln() - (v.softplus() + (-v).softplus())
            }
            (Self::LogJacobian, _, _) => v,
            (Self::Backward, true, false) => (v - lower).ln(),
            (Self::Backward, false, true) => (upper - v).ln(),
            (Self::Backward, true, true) => (v - lower).ln() - (upper - v).ln(),
        }
    }

    fn each<K: Container, S: Real>(
        self,
        lower: &impl Argument<Form: Container>,
        upper: &impl Argument<Form: Container>,
        v: &At<K, S>,
    ) -> At<K, S> {
        let at = &self.linearized::<S::Inner>();
        (lower, upper, v).map_as::<K, S>(Pointwise {
            name: "Interval",
            at,
            key: self as u64,
        })
    }

    fn linearized<T: Real>(
        self,
    ) -> impl Fn([T; 3], [bool; 3]) -> (T, [T; 3]) + Copy + Send + Sync + 'static {
        move |x, _| {
            let y = self.of(Dual::variables(x));
            (y.value(), y.tangents())
        }
    }
}

pub(super) fn forward<K: Container, S: Real>(
    lower: &impl Argument<Form: Container>,
    upper: &impl Argument<Form: Container>,
    u: &At<K, S>,
) -> (At<K, S>, S) {
    let x = Step::Forward.each::<K, S>(lower, upper, u);
    let terms = Step::LogJacobian.each::<K, S>(lower, upper, u);
    (x, chainrules_arrays::sum(terms))
}

pub(super) fn backward<K: Container, S: Real>(
    function: &'static str,
    lower: &impl Argument<Form: Container>,
    upper: &impl Argument<Form: Container>,
    x: &At<K, S>,
) -> Result<At<K, S>, Error> {
    let u = Step::Backward.each::<K, S>(lower, upper, x);
    NOT_NAN.inside(function, &u)?;
    Ok(u)
}
