//! One univariate distribution at scalar parameters. A family states its formulas here, and they are
//! differentiated by running them.

use rand::distr::{Distribution, Open01};
use rand::{Rng, RngExt};

use crate::family::{Double, Probability};
use crate::inversion;

/// What a distribution and its laws share. It also seals [`Univariate`](crate::Univariate).
pub trait Kind {
    /// Whether all the mass is on whole numbers.
    fn on_integers(&self) -> bool {
        false
    }

    /// Whether its `logpdf` is a mass at some points and a density at others.
    fn is_mixed(&self) -> bool {
        false
    }
}

/// The formulas of a family at scalar parameters of the type `T`. Only [`family!`](crate::family!) declares such a type.
///
/// They may branch and loop, and are differentiated by running them on numbers that carry derivatives. So use `x.plain()`,
/// the value alone, to choose a branch or to draw, and for nothing that goes into a result. Points outside the bounds,
/// infinities and NaN never reach them.
pub trait Law<T: Double>: Kind {
    /// The least and the greatest point of the support. By default they are infinite.
    fn bounds(&self) -> (T, T) {
        (T::neg_infinity(), T::infinity())
    }

    /// The log density at a finite point within the bounds, which is whole for a discrete law.
    fn ln_density(&self, x: T) -> T;

    /// The mass on each side of a point between the bounds. For a discrete law the point is whole, may be the
    /// lower bound, and counts as below.
    fn tails(&self, x: T) -> Probability<T>;

    /// The inverse of `tails`, where neither side is empty. By default it is searched for.
    fn invert(&self, p: Probability<T>) -> T {
        match self.on_integers() {
            true => inversion::search(self, p),
            false => inversion::differentiate(self, inversion::solve(self, p.plain()), p),
        }
    }

    /// The mean and the variance. One that diverges is infinite, and one that has no value is NaN.
    fn moments(&self) -> (T, T);

    /// The log density at the second point less that at the first, if the family can give that without its normaliser,
    /// whose derivatives would cancel in a thin truncation.
    fn ln_change(&self, _points: [T; 2]) -> Option<T> {
        None
    }

    /// Where a search for a quantile starts. By default that is the mean, which need not be finite.
    fn center(&self) -> f64 {
        self.moments().0.plain()
    }

    /// A draw, if there is a better way than to invert the tails.
    fn draw(&self, _rng: &mut dyn Rng) -> Option<f64> {
        None
    }

    /// Whether `x` is finite and within the bounds, and whole if it has to be.
    #[doc(hidden)]
    fn admits(&self, x: T) -> bool {
        let (low, high) = self.bounds();
        x.is_finite() && low <= x && x <= high && (!self.on_integers() || x.plain().fract() == 0.0)
    }

    /// Whether the log density at `x` is that of a mass.
    #[doc(hidden)]
    fn is_atom(&self, _x: T) -> bool {
        self.on_integers()
    }

    /// What a truncation takes from its base's log density, or NaN if that would cancel.
    #[doc(hidden)]
    fn ln_normaliser(&self) -> T {
        T::zero()
    }

    /// The log density anywhere.
    #[doc(hidden)]
    fn ln_pdf(&self, x: T) -> T {
        if !self.admits(x) {
            return if x.is_nan() {
                x * f64::NAN
            } else {
                T::neg_infinity()
            };
        }
        let (low, high) = self.bounds();
        let y = self.ln_density(if self.on_integers() {
            T::of(x.plain())
        } else {
            x
        });
        let is_impossible = y == T::neg_infinity() && (self.on_integers() || x == low || x == high);
        if is_impossible { T::neg_infinity() } else { y }
    }

    /// `tails` anywhere.
    #[doc(hidden)]
    fn position(&self, x: T) -> Probability<T> {
        let (low, high) = self.bounds();
        let x = if self.on_integers() && !x.is_nan() {
            T::of(x.plain().floor())
        } else {
            x
        };
        // Nothing lies between `x` and the bound, but that has the slope of the density.
        let sliver = |width: T, bound: T| match !self.on_integers() && x == bound && x.is_finite() {
            true => width.strong_mul(self.ln_pdf(x + (bound - x) * 0.5).exp()),
            false => T::zero(),
        };
        if x.is_nan() {
            Probability::from_lower(x * f64::NAN)
        } else if x >= high {
            Probability::from_upper(sliver(high - x, high))
        } else if x < low || (x == low && !(self.on_integers() && x.is_finite())) {
            Probability::from_lower(sliver(x - low, low))
        } else {
            self.tails(x).unless_above_one()
        }
    }

    /// `invert` anywhere.
    #[doc(hidden)]
    fn point_at(&self, p: Probability<T>) -> T {
        let (low, high) = self.bounds();
        let (bound, inwards, tail) = if p.is_high() {
            (high, -1.0, p.mirrored())
        } else {
            (low, 1.0, p)
        };
        if tail.plain().ln_lower() != f64::NEG_INFINITY {
            self.invert(p)
        } else if self.on_integers() || bound.is_infinite() {
            bound
        } else {
            bound + tail.lower().strong_mul((-self.ln_pdf(bound)).exp()) * inwards
        }
    }

    /// A draw.
    #[doc(hidden)]
    fn variate(&self, rng: &mut dyn Rng) -> f64 {
        self.draw(rng).unwrap_or_else(|| {
            // From a random side, so that both tails are resolved equally well.
            let p = Probability::from_lower(T::of(0.5 * rng.sample::<f64, _>(Open01)));
            self.point_at(p.mirrored_if(rng.random())).plain()
        })
    }
}

/// The logarithm of the mass of a < x ≤ b.
pub(crate) fn ln_mass<T: Double>(law: &impl Law<T>, a: T, b: T) -> T {
    let ln_density: &dyn Fn(T) -> T = &|x| law.ln_pdf(x);
    let has_no_atoms = !(law.on_integers() || law.is_mixed());
    let ends = [law.position(a), law.position(b)];
    measure_base::engine::ln_mass(ends, has_no_atoms.then_some(([a, b], ln_density)))
}

/// A draw from a sampler of rand_distr, unless that refuses the parameters.
pub(crate) fn from_sampler<D: Distribution<f64>, E>(
    rng: &mut dyn Rng,
    sampler: Result<D, E>,
) -> Option<f64> {
    sampler.ok().map(|sampler| sampler.sample(rng))
}

/// The bounds of a law on the numbers from 0.
pub(crate) fn from_zero<T: Double>() -> (T, T) {
    (T::zero(), T::infinity())
}

/// `value` if the moment `exists`, and otherwise ∞.
pub(crate) fn finite_if<T: Double>(exists: bool, value: T) -> T {
    if exists { value } else { T::infinity() }
}

/// A log density, with no derivative where it is −∞.
pub(crate) fn flat_if_impossible<T: Double>(y: T) -> T {
    let impossible = T::neg_infinity();
    if y == impossible { impossible } else { y }
}

/// Implements `Law` for a family that is another one under new parameters.
macro_rules! same_as {
    ($($Law:ty: |$this:ident| $other:expr;)*) => {$(
        impl<T: Double> Law<T> for $Law {
            $crate::law::same_as!(@ $this, $other;
                bounds() -> (T, T); ln_density(x: T) -> T; tails(x: T) -> Probability<T>; invert(p: Probability<T>) -> T;
                moments() -> (T, T); ln_change(points: [T; 2]) -> Option<T>; center() -> f64; draw(rng: &mut dyn Rng) -> Option<f64>;);
        }
    )*};
    (@ $this:ident, $other:expr; $($method:ident($($x:ident: $X:ty)?) -> $Y:ty;)*) => {$(
        fn $method(&self $(, $x: $X)?) -> $Y {
            let $this = *self;
            Law::<T>::$method(&$other $(, $x)?)
        }
    )*};
}
pub(crate) use same_as;
