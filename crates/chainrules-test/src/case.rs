//! One rule at one point, seen as a map between flat vectors.

use chainrules_core::engine::Tuple;
use chainrules_core::{Differentiable, Error, Pullback, Rule, Tangent, tangent};

use crate::differences::directional;

/// Which arguments are tracked, a bit each.
pub(crate) type Tracked = u32;

/// A tuple that is its own tangent.
pub trait Point: Tuple<Form: chainrules_core::Form<Of<Self::Scalar> = Self>> {}

impl<X: Tuple<Form: chainrules_core::Form<Of<X::Scalar> = X>>> Point for X {}

pub(crate) struct Case<R, X> {
    pub(crate) rule: R,
    pub(crate) x: X,
}

impl<R: Rule<X> + Clone, X: Point> Case<R, X> {
    pub(crate) fn rrule(
        &self,
        x: &X,
        tracked: Tracked,
    ) -> Result<(R::Output, Pullback<R::Output, X>), Error> {
        self.rule
            .clone()
            .rrule_tracking(x.refs(), &|i| tracked >> i & 1 == 1)
    }

    pub(crate) fn frule(
        &self,
        dx: &X,
        x: &X,
        tracked: Tracked,
    ) -> Result<(R::Output, Tangent<R::Output>), Error> {
        self.rule
            .clone()
            .frule_tracking(X::tangent_refs(dx), x.refs(), &|i| tracked >> i & 1 == 1)
    }

    /// `flat`, with zeros for the arguments that are not tracked.
    pub(crate) fn masked(&self, flat: &[f64], tracked: Tracked) -> Vec<f64> {
        let lens = self.x.lens().into_iter().enumerate();
        let kept = lens.flat_map(|(i, len)| std::iter::repeat_n(tracked >> i & 1 == 1, len));
        flat.iter()
            .zip(kept)
            .map(|(&x, kept)| if kept { x } else { 0.0 })
            .collect()
    }
}

impl<R: Rule<X, Output: Differentiable<Scalar = f64>> + Clone, X: Point<Scalar = f64>> Case<R, X> {
    /// The numerical derivative of the result, which has `len` scalars.
    pub(crate) fn derivative(&self, len: usize, direction: &[f64]) -> Vec<f64> {
        directional(len, &tangent::flatten(&self.x), direction, |point| {
            let (y, _) = self.rrule(&tangent::unflatten(&self.x, point), 0).ok()?;
            Some(tangent::flatten(&y))
        })
    }
}
