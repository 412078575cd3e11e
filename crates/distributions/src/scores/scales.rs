//! The standard distributions of scores, with their tails in lanes. Each result comes with its slope.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
use std::marker::PhantomData;

use chainrules_core::Number;

/// Below this, a mass is about to lose digits to underflow.
pub(crate) const TINY: f64 = 1e-290;

/// A difference that is less than this share of its terms has lost too many digits.
const THIN: f64 = 1e-3;

/// The distribution of a family's scores.
pub trait Standard: Copy + Default + Send + Sync + 'static {
    /// The least and the greatest score.
    const ENDS: [f64; 2];

    /// Whether the score is, but for its sign, the logarithm of the mass below, and of that above.
    const IS_LN_TAIL: [bool; 2] = [false; 2];

    /// A scale on which a mirror only changes the sign.
    type Symmetric: Standard;

    /// The same place on that scale.
    fn symmetric<T: Number>(u: T) -> (T, T);

    /// The mass above `u`, or below it.
    fn tail<T: Number>(u: T, is_upper: bool) -> (T, T);

    /// Its logarithm.
    fn ln_tail<T: Number>(u: T, is_upper: bool) -> (T, T);

    /// The logarithm of the mass between two scores.
    fn ln_between<T: Number>(a: T, b: T) -> (T, [T; 2]);
}

/// `y`, but NaN where it `is_lost`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn unless_lost<T: Number>(is_lost: T::Mask, y: T) -> T {
    T::select(is_lost, y.constant(f64::NAN), y)
}

/// ln `mass`, with the digits that its `complement` has where that `is_small`, and 1/`mass`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn ln_of<T: Number>(mass: T, complement: T, is_small: T::Mask) -> (T, T) {
    let (recip, lost) = (mass.recip(), (-mass + 1.0) - complement);
    (
        mass.ln() + T::select(is_small, lost * recip, mass.constant(0.0)),
        recip,
    )
}

/// A density that is symmetric about 0.
pub trait Bell: Copy + Default + Send + Sync + 'static {
    /// The mass beyond a `distance` from 0, and the density there.
    fn beyond<T: Number>(distance: T) -> (T, T);

    /// The logarithm of the mass below `u`.
    fn ln_lower<T: Number>(u: T) -> (T, T);
}

/// |u| with no kink, and whether u is negative.
#[cfg_attr(not(debug_assertions), inline(always))]
fn fold<T: Number>(u: T) -> (T, T::Mask) {
    let is_low = u.less(u.constant(0.0));
    (T::select(is_low, -u, u), is_low)
}

impl<B: Bell> Standard for B {
    const ENDS: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
    type Symmetric = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn symmetric<T: Number>(u: T) -> (T, T) {
        (u, u.constant(1.0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<T: Number>(u: T, is_upper: bool) -> (T, T) {
        let (distance, is_low) = fold(if is_upper { -u } else { u });
        let (tail, density) = B::beyond(distance);
        let is_lost =
            is_low & tail.less(u.constant(TINY)) & distance.less(u.constant(f64::INFINITY));
        let y = unless_lost(is_lost, T::select(is_low, tail, -tail + 1.0));
        (y, if is_upper { -density } else { density })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_tail<T: Number>(u: T, is_upper: bool) -> (T, T) {
        let (y, slope) = B::ln_lower(if is_upper { -u } else { u });
        (y, if is_upper { -slope } else { slope })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_between<T: Number>(a: T, b: T) -> (T, [T; 2]) {
        let ((to_a, is_a_low), (to_b, is_b_low)) = (fold(a), fold(b));
        let ((past_a, at_a), (past_b, at_b)) = (B::beyond(to_a), B::beyond(to_b));
        let (straddles, outside) = (is_a_low & !is_b_low, past_a + past_b);
        let aside = T::select(is_a_low, past_b - past_a, past_a - past_b);
        let mass = T::select(straddles, -outside + 1.0, aside);
        let (y, recip) = ln_of(mass, outside, straddles);
        let is_lost = mass.less(outside * THIN + TINY) | b.less(a);
        (unless_lost(is_lost, y), [-at_a * recip, at_b * recip])
    }
}

/// The score is Φ⁻¹ of the mass below.
#[derive(Clone, Copy, Default)]
pub struct Probit;

/// 1/√(2π).
const NORMAL_PEAK: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0;

/// Φ(−`distance`) as two factors, of which the second is the bell.
#[cfg_attr(not(debug_assertions), inline(always))]
fn normal_tail<T: Number>(distance: T) -> (T, T) {
    (
        (distance * FRAC_1_SQRT_2).erfcx() * 0.5,
        (distance * -0.5 * distance).exp(),
    )
}

impl Bell for Probit {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn beyond<T: Number>(distance: T) -> (T, T) {
        let (ratio, bell) = normal_tail(distance);
        (ratio * bell, bell * NORMAL_PEAK)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_lower<T: Number>(u: T) -> (T, T) {
        let (distance, is_low) = fold(u);
        let (ratio, bell) = normal_tail(distance);
        let (y, recip) = ln_of(
            T::select(is_low, ratio, -(ratio * bell) + 1.0),
            ratio * bell,
            !is_low,
        );
        (
            T::select(is_low, y + u * -0.5 * u, y),
            T::select(is_low, recip, bell * recip) * NORMAL_PEAK,
        )
    }
}

/// The score is the log odds of the mass below. Any distribution can be put on this scale.
#[derive(Clone, Copy, Default)]
pub struct Logit;

impl Bell for Logit {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn beyond<T: Number>(distance: T) -> (T, T) {
        let tail = (-distance).logistic();
        (tail, tail * (-tail + 1.0))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_lower<T: Number>(u: T) -> (T, T) {
        (-(-u).softplus(), (-u).logistic())
    }
}

/// The score is −ln of the mass above, the cumulative hazard.
#[derive(Clone, Copy, Default)]
pub struct Hazard;

/// 1 − `above`, where that is exp(−`u`). For a small u, a series is cheaper than a second exponential.
#[cfg_attr(not(debug_assertions), inline(always))]
fn complement<T: Number>(u: T, above: T) -> T {
    const FACTORIALS: [f64; 9] = [362880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let mut series = u.constant(0.0);
    for factorial in FACTORIALS {
        series = -series * u + factorial.recip();
    }
    T::select(u.less(u.constant(1.0 / 16.0)), series * u, -above + 1.0)
}

impl Standard for Hazard {
    const ENDS: [f64; 2] = [0.0, f64::INFINITY];
    const IS_LN_TAIL: [bool; 2] = [false, true];
    type Symmetric = Logit;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn symmetric<T: Number>(u: T) -> (T, T) {
        let (ln_lower, slope) = Self::ln_tail(u, false);
        (ln_lower + u, slope + 1.0)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<T: Number>(u: T, is_upper: bool) -> (T, T) {
        let above = (-u).exp();
        let is_lost = above.less(u.constant(TINY)) & u.less(u.constant(f64::INFINITY));
        match is_upper {
            true => (unless_lost(is_lost, above), -above),
            false => (unless_lost(is_lost, complement(u, above)), above),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_tail<T: Number>(u: T, is_upper: bool) -> (T, T) {
        if is_upper {
            return (-u, u.constant(-1.0));
        }
        let above = (-u).exp();
        let (y, recip) = ln_of(complement(u, above), above, u.constant(1.0).less(u));
        (unless_lost(u.less(u.constant(TINY)), y), above * recip)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_between<T: Number>(a: T, b: T) -> (T, [T; 2]) {
        let (y, slope) = Self::ln_tail(b - a, false);
        (
            unless_lost((b - a).less(a * THIN), y - a),
            [-slope - 1.0, slope],
        )
    }
}

/// The scores of `K` in a mirror.
#[derive(Clone, Copy, Default)]
pub struct Mirrored<K>(PhantomData<K>);

/// The score is the logarithm of the mass below.
pub(crate) type LnLower = Mirrored<Hazard>;

impl<K: Standard> Standard for Mirrored<K> {
    const ENDS: [f64; 2] = [-K::ENDS[1], -K::ENDS[0]];
    const IS_LN_TAIL: [bool; 2] = [K::IS_LN_TAIL[1], K::IS_LN_TAIL[0]];
    type Symmetric = K::Symmetric;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn symmetric<T: Number>(u: T) -> (T, T) {
        let (y, slope) = K::symmetric(-u);
        (-y, slope)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tail<T: Number>(u: T, is_upper: bool) -> (T, T) {
        let (y, slope) = K::tail(-u, !is_upper);
        (y, -slope)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_tail<T: Number>(u: T, is_upper: bool) -> (T, T) {
        let (y, slope) = K::ln_tail(-u, !is_upper);
        (y, -slope)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln_between<T: Number>(a: T, b: T) -> (T, [T; 2]) {
        let (y, [db, da]) = K::ln_between(-b, -a);
        (y, [-da, -db])
    }
}
