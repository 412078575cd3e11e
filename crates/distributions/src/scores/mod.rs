//! Tails and the masses of intervals, on whole arrays.
//!
//! A distribution gives each point a *score*, which rises with the point and follows a [`Standard`] distribution: that of a
//! normal is (x − μ)/σ. The tails are then those of the score. These formulas leave out the hard cases, such as a thin interval or
//! the slope at the edge of a support. There the result is not finite, and the caller asks the law.

mod scales;

use chainrules_broadcast::engine::{Formula, Operands};
use chainrules_core::toolkit::{Plain, is_plain};
use chainrules_core::*;
use measure_base::lift;

pub use scales::Logit;
pub(crate) use scales::{Hazard, LnLower, Probit, Standard, TINY, unless_lost};

use crate::Univariate;
use crate::among::{All, Among};
use crate::location_scale::unshared;
use crate::query::{Tail, ask_where, is_finite};

/// The mass above a score or below it, or its logarithm.
#[derive(Clone, Copy, Default)]
pub(crate) struct OneSided<K, const UPPER: bool, const LN: bool = true>(K);

impl<K: Standard, const UPPER: bool, const LN: bool> Formula<1> for OneSided<K, UPPER, LN> {
    const NAME: &'static str = "tail";
    const WHOLE: Option<fn() -> Self> = if LN && K::IS_LN_TAIL[UPPER as usize] {
        None
    } else {
        Some(Self::default)
    };
    unshared!(1);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [u]: [T; 1], _: [bool; 1]) -> (T, [T; 1]) {
        let (y, slope) = if LN {
            K::ln_tail(u, UPPER)
        } else {
            K::tail(u, UPPER)
        };
        (y, [slope])
    }
}

/// The logarithm of the mass between two scores.
#[derive(Clone, Copy, Default)]
pub(crate) struct Between<K>(K);

impl<K: Standard> Formula<2> for Between<K> {
    const NAME: &'static str = "mass";
    const WHOLE: Option<fn() -> Self> = Some(Self::default);
    unshared!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [a, b]: [T; 2], _: [bool; 2]) -> (T, [T; 2]) {
        K::ln_between(a, b)
    }
}

/// A score on the symmetric scale, times the sign of the second argument.
#[derive(Clone, Copy, Default)]
pub(crate) struct Signed<K>(K);

impl<K: Standard> Formula<2> for Signed<K> {
    const NAME: &'static str = "tail";
    unshared!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [u, factor]: [T; 2], _: [bool; 2]) -> (T, [T; 2]) {
        let ((y, slope), sign) = (K::symmetric(u), factor.signum());
        (y * sign, [slope * sign, u.constant(0.0)])
    }
}

/// The logarithm of the mass above each score, or below it.
#[track_caller]
pub(crate) fn ln_tails<K: Standard, const UPPER: bool, J: Container, S: Real>(
    scores: &impl Argument<Form: Container>,
) -> At<J, S> {
    (scores,).map_as::<J, S>(OneSided::<K, UPPER>::default())
}

/// The logarithms of the masses below and above some points.
#[track_caller]
pub(crate) fn both_tails<G: Among, J: Container, S: Real, D: Univariate>(
    distribution: &D,
    among: G,
    x: &impl Argument<Form: Container>,
) -> (At<G::Form<J>, S>, At<G::Form<J>, S>) {
    let scores = distribution.scores::<G, J, S>(among, x);
    (
        ln_tails::<D::Scale, false, G::Form<J>, S>(&scores),
        ln_tails::<D::Scale, true, G::Form<J>, S>(&scores),
    )
}

/// The tails at each point. If some are left to the law, they come back as the error.
#[track_caller]
pub(crate) fn try_tails<const UPPER: bool, const LN: bool, J: Container, S: Real, D: Univariate>(
    distribution: &D,
    x: &impl Argument<Form: Container>,
) -> Result<At<J, S>, At<J, S>> {
    let scores = distribution.scores::<_, J, S>(All, x);
    let tails = (&scores,).map_as::<J, S>(OneSided::<D::Scale, UPPER, LN>::default());
    if is_finite(&tails) {
        Ok(tails)
    } else {
        Err(tails)
    }
}

/// The tails of a distribution that is made from others.
#[track_caller]
pub(crate) fn tails<const UPPER: bool, const LN: bool, J: Container, S: Real, D: Univariate>(
    distribution: &D,
    x: &impl Argument<Form: Container>,
) -> At<J, S> {
    let tail = Tail::new(UPPER, LN);
    if const { J::IS_NESTED } {
        return distribution.answers::<J, S>(tail, x);
    }
    match try_tails::<UPPER, LN, J, S, D>(distribution, x) {
        Ok(tails) => tails,
        Err(known) => ask_where::<J, S, D>(distribution, tail, x, &known),
    }
}

/// Whether `bound` is a constant infinity, and so no bound.
#[inline]
pub(crate) fn is_open<A: Argument>(bound: &A, infinity: f64) -> bool {
    (const { A::Form::IS_SCALAR && is_plain::<A::Scalar>() })
        && crate::family::declare::scalar::<A::Scalar>(bound).plain() == infinity
}

/// The point below which the mass is that strictly below `x`.
#[track_caller]
pub(crate) fn before<A: Argument<Form: Container>>(
    x: &A,
    on_integers: bool,
) -> At<A::Form, A::Scalar> {
    match on_integers {
        true => (x,).broadcast_as::<A::Form, A::Scalar, _>(|(x,)| x.ceil() - 1.0),
        false => lift::<A::Scalar, A>(x),
    }
}

/// The items of `Univariate` for a distribution whose tails come from its scores.
macro_rules! tails_by_scores {
    () => {
        fn tail_masses<const UPPER: bool, const LN: bool, J: Container, S: Real>(
            &self,
            x: &impl Argument<Form: Container>,
        ) -> At<J, S> {
            $crate::scores::tails::<UPPER, LN, J, S, Self>(self, x)
        }
    };
}
pub(crate) use tails_by_scores;
