//! What the vectorised densities share.

use chainrules_broadcast::engine::Formula;
use chainrules_core::Number;

use crate::scores::unless_lost;

/// The terms that depend on a scale alone.
#[derive(Clone, Copy)]
pub struct Scale<T> {
    scale: T,
    pub(crate) recip: T,
    pub(crate) ln: T,
}

impl<T: Number> Scale<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(scale: T) -> Self {
        Self {
            scale,
            recip: scale.recip(),
            ln: scale.ln(),
        }
    }

    /// x/scale, by a multiplication unless the reciprocal has overflowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn divide(self, x: T) -> T {
        if T::any(is_infinite(self.recip)) {
            x / self.scale
        } else {
            x * self.recip
        }
    }

    /// x/scale rounded once, and its logarithm, which is right even where the quotient is out of range.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn divide_and_ln(self, x: T) -> (T, T) {
        let z = x / self.scale;
        let is_lost = z.less(z.constant(f64::MIN_POSITIVE)) | is_infinite(z);
        match T::any(is_lost) {
            true => (z, T::select(is_lost, x.ln() - self.ln, z.ln())),
            false => (z, z.ln()),
        }
    }

    /// The log density f((x − location)/scale)/scale and its partials in the location, the scale and x, from
    /// ln f and its slope at z.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn density(self, x: T, z: T, ln_f: T, slope: T) -> (T, [T; 3]) {
        let dx = self.divide(slope);
        unless_outside(
            is_infinite(x),
            (ln_f - self.ln, [-dx, self.divide(-(z * slope) - 1.0), dx]),
        )
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_infinite<T: Number>(x: T) -> T::Mask {
    x.abs().equal(x.constant(f64::INFINITY))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_zero<T: Number>(x: T) -> T::Mask {
    x.equal(x.constant(0.0))
}

/// Where `x` is outside [0, ∞). A NaN is not, so that it stays NaN.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_off_half_line<T: Number>(x: T) -> T::Mask {
    x.less(x.constant(0.0)) | is_infinite(x)
}

/// Where `k` is a number but not a count.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_no_count<T: Number>(k: T) -> T::Mask {
    is_off_half_line(k) | k.floor().less(k)
}

/// Where a log density is −∞.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_impossible<T: Number>(y: T) -> T::Mask {
    y.equal(y.constant(f64::NEG_INFINITY))
}

/// a/b, and 0 if a is 0.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn strong_div<T: Number>(a: T, b: T) -> T {
    if T::any(is_zero(b)) {
        T::select(is_zero(b), a.strong_mul((b + 0.0).recip()), a / b)
    } else {
        a / b
    }
}

/// `density` with its partials, but −∞ with zero partials where the variate is `outside` the support.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn unless_outside<T: Number, const N: usize>(
    outside: T::Mask,
    density: (T, [T; N]),
) -> (T, [T; N]) {
    let (y, mut partials) = density;
    if !T::any(outside) {
        return density;
    }
    for i in 0..N {
        partials[i] = T::select(outside, y.constant(0.0), partials[i]);
    }
    (
        T::select(outside, y.constant(f64::NEG_INFINITY), y),
        partials,
    )
}

/// `score` with its partials, but `low` or `high` with zero partials where the point is below or above the support.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn at_ends<T: Number, const N: usize>(
    [(is_below, low), (is_above, high)]: [(T::Mask, f64); 2],
    (score, mut partials): (T, [T; N]),
) -> (T, [T; N]) {
    for i in 0..N {
        partials[i] = T::select(is_below | is_above, score.constant(0.0), partials[i]);
    }
    let score = T::select(is_above, score.constant(high), score);
    (T::select(is_below, score.constant(low), score), partials)
}

/// Where `x` is ∞.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_top<T: Number>(x: T) -> T::Mask {
    x.equal(x.constant(f64::INFINITY))
}

/// The items of a `Formula` that has no shared terms.
macro_rules! unshared {
    ($N:literal) => {
        type Shared<T: Number> = [bool; $N];

        /// Which partials are wanted.
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn shared<T: Number>(self, _: [T; $N], wanted: [bool; $N]) -> [bool; $N] {
            wanted
        }
    };
}
pub(crate) use unshared;

/// The items of a `Formula` whose last two arguments are a scale and a point, that share the [`Scale`].
macro_rules! shared_scale {
    ($N:literal) => {
        const SHARED_READS: [bool; $N] = {
            let mut reads = [false; $N];
            reads[$N - 2] = true;
            reads
        };
        type Shared<T: Number> = Scale<T>;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn shared<T: Number>(self, [.., scale, _]: [T; $N], _: [bool; $N]) -> Scale<T> {
            Scale::new(scale)
        }
    };
}
pub(crate) use shared_scale;

/// The score (x − location)/scale.
#[derive(Clone, Copy)]
pub(crate) struct Standardised;

impl Formula<3> for Standardised {
    const NAME: &'static str = "score";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [location, _, x]: [T; 3], scale: Scale<T>) -> (T, [T; 3]) {
        let z = scale.divide(x - location);
        let finite = T::select(is_infinite(z), z.constant(0.0), z);
        // The slopes would overflow, though their products with those of a tail need not.
        let (dscale, dx) = (-scale.divide(finite), scale.recip);
        (
            unless_lost(is_infinite(dscale) | is_infinite(dx), z),
            [-dx, dscale, dx],
        )
    }
}
