//! The mass up to a point of the real line.

use std::f64::consts::LN_2;

use chainrules_core::toolkit::Plain;
use chainrules_core::*;

use crate::measure::{ScalarAt, atoms_of};
use crate::probability::{Double, Position, Probability};
use crate::requirement::require;
use crate::*;

/// See [`Cumulative::SEAL`].
pub struct Seal;

/// A measure on the real line that knows the mass of each interval: a distribution with scalar parameters, [`Lebesgue`],
/// [`Counting`], a [`Dirac`], or one of those [`weighted`], folded by [`half`] or mapped by [`pushfwd`].
///
/// ```
/// use measure_base::{Counting, Cumulative, StdExponential, weighted};
///
/// let doubled = weighted(2.0_f64.ln(), StdExponential)?;
/// assert!((doubled.invsmf(1.0)? - 2.0_f64.ln()).abs() < 1e-15);
/// assert_eq!(doubled.ln_mass_between(1000.0, f64::INFINITY), 2.0_f64.ln() - 1000.0);
/// assert_eq!(Counting::INTEGERS.smf(5.5) - Counting::INTEGERS.smf(2.0), 3.0);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
pub trait Cumulative: Measure<Variate = Point> {
    /// Seals the trait, since only the `engine` module names the type.
    #[doc(hidden)]
    const SEAL: Seal;

    /// [`smf`](Self::smf) at a scalar that covers the parameters.
    #[doc(hidden)]
    fn mass_up_to<S: Real>(&self, x: S) -> S;

    /// [`invsmf`](Self::invsmf) of a value that `smf` reaches or passes.
    #[doc(hidden)]
    fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error>;

    /// [`ln_mass_between`](Self::ln_mass_between), where a < b.
    #[doc(hidden)]
    fn ln_mass_within<S: Real>(&self, a: S, b: S) -> S {
        (self.mass_up_to(b) - self.mass_up_to(a)).ln()
    }

    /// The Stieltjes measure function F, for which F(b) − F(a) is the mass of a < x ≤ b. Where the mass below `x` is finite, it
    /// is that mass, so for a distribution it is the distribution function. Otherwise it counts from 0.
    #[track_caller]
    fn smf<X: Argument<Form = Point>>(&self, x: X) -> ScalarAt<Self, X>
    where
        Self::Scalar: Promote<X::Scalar>,
    {
        match lift::<ScalarAt<Self, X>, X>(&x) {
            x if num_traits::Float::is_nan(x) => x,
            x => self.mass_up_to(x),
        }
    }

    /// The least point of the support at which [`smf`](Self::smf) reaches `mass`.
    ///
    /// # Errors
    /// If `mass` is NaN, or outside the range of `smf`.
    #[track_caller]
    fn invsmf<X: Argument<Form = Point>>(&self, mass: X) -> Result<ScalarAt<Self, X>, Error>
    where
        Self::Scalar: Promote<X::Scalar>,
    {
        let mass = lift::<ScalarAt<Self, X>, X>(&mass);
        let at = |x: f64| self.mass_up_to::<ScalarAt<Self, X>>(Real::from_constant(x));
        if !(at(f64::NEG_INFINITY) <= mass && mass <= at(f64::INFINITY)) {
            let requirement = "within the range of `smf`";
            require(false, "invsmf", "mass", mass.plain(), requirement)?;
        }
        self.point_reaching(mass)
    }

    /// The mass of a < x ≤ b, which is 0 unless a < b.
    #[track_caller]
    fn mass_between<A, B, S: Real>(&self, a: A, b: B) -> S
    where
        A: Argument<Form = Point>,
        B: Argument<Form = Point>,
        (Self::Scalar, A, B): Arguments<Scalar = S>,
    {
        mass(self, lift::<S, A>(&a), lift::<S, B>(&b))
    }

    /// The logarithm of [`mass_between`](Self::mass_between), which keeps its digits far out in a tail.
    #[track_caller]
    fn ln_mass_between<A, B, S: Real>(&self, a: A, b: B) -> S
    where
        A: Argument<Form = Point>,
        B: Argument<Form = Point>,
        (Self::Scalar, A, B): Arguments<Scalar = S>,
    {
        ln_mass(self, lift::<S, A>(&a), lift::<S, B>(&b))
    }
}

fn mass<S: Real>(measure: &impl Cumulative, a: S, b: S) -> S {
    // An empty interval can still have a slope.
    match a == b && a.is_finite() {
        true => measure.mass_up_to(b) - measure.mass_up_to(a),
        false => ln_mass(measure, a, b).exp(),
    }
}

fn ln_mass<S: Real>(measure: &impl Cumulative, a: S, b: S) -> S {
    match a.partial_cmp(&b) {
        Some(std::cmp::Ordering::Less) => measure.ln_mass_within(a, b),
        Some(_) => S::neg_infinity(),
        None => (a + b) * S::nan(),
    }
}

/// `x`, or the bound that it is past.
fn clamped<S: Real>(x: S, lower: f64, upper: f64) -> S {
    match (S::from_constant(lower), S::from_constant(upper)) {
        (lower, _) if x < lower => lower,
        (_, upper) if x > upper => upper,
        _ => x,
    }
}

/// `start`, unless it is infinite.
fn origin<S: Real>(start: f64) -> S {
    S::from_constant(if start.is_finite() { start } else { 0.0 })
}

impl Cumulative for Lebesgue {
    const SEAL: Seal = Seal;

    fn mass_up_to<S: Real>(&self, x: S) -> S {
        clamped(x, self.lower, self.upper) - origin::<S>(self.lower)
    }

    fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error> {
        Ok(mass + origin::<S>(self.lower))
    }

    fn ln_mass_within<S: Real>(&self, a: S, b: S) -> S {
        (clamped(b, self.lower, self.upper) - clamped(a, self.lower, self.upper)).ln()
    }
}

impl Cumulative for Counting {
    const SEAL: Seal = Seal;

    fn mass_up_to<S: Real>(&self, x: S) -> S {
        let before = self.lower.ceil() - 1.0;
        clamped(x, before, self.upper).floor() - origin::<S>(before)
    }

    fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error> {
        let first = self.lower.ceil();
        let point = mass.ceil() + origin::<S>(first - 1.0);
        Ok(clamped(point, first, f64::INFINITY))
    }
}

impl<A: Argument<Form = Point> + Clone> Cumulative for Dirac<A> {
    const SEAL: Seal = Seal;

    fn mass_up_to<S: Real>(&self, x: S) -> S {
        S::from_constant((lift::<S, A>(&self.0) <= x).into())
    }

    fn point_reaching<S: Real>(&self, _: S) -> Result<S, Error> {
        Ok(lift::<S, A>(&self.0))
    }
}

/// The position of any number in a standard measure.
fn position<S: Real>(measure: &impl Transportable<Variate = Point>, x: S) -> Position<S> {
    let mut positions = Vec::new();
    match measure.contains::<S>(&x) && measure.positions::<S>(&x, &mut positions).is_ok() {
        true => positions[0],
        false => Probability::from_lower(Double::of((x > S::zero()).into())),
    }
}

macro_rules! standard {
    ($($Measure:ident),*) => {$(
        impl Cumulative for $Measure {
            const SEAL: Seal = Seal;

            fn mass_up_to<S: Real>(&self, x: S) -> S {
                S::narrow(position(self, x).lower())
            }

            fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error> {
                self.variate_at::<S>(&[Probability::from_lower(mass.widen())])
            }

            fn ln_mass_within<S: Real>(&self, a: S, b: S) -> S {
                let ln_density = |x: S::Wide| self.log_density::<S::Wide>(&x);
                let ends = [a, b].map(|x| position(self, x));
                S::narrow(crate::interval::ln_mass(ends, Some(([a.widen(), b.widen()], &ln_density))))
            }
        }
    )*};
}
standard!(StdUniform, StdExponential, StdLogistic, StdNormal);

impl<M: Cumulative, T: Real> Cumulative for Weighted<M, T> {
    const SEAL: Seal = Seal;

    fn mass_up_to<S: Real>(&self, x: S) -> S {
        (lift::<S, T>(&self.ln_weight).exp()).strong_mul(self.base.mass_up_to(x))
    }

    fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error> {
        let share = mass.strong_mul((-lift::<S, T>(&self.ln_weight)).exp());
        // Rounding must not take it past the whole.
        let whole = self.base.mass_up_to(S::infinity());
        (self.base).point_reaching(if share > whole { whole } else { share })
    }

    fn ln_mass_within<S: Real>(&self, a: S, b: S) -> S {
        let of_base = Mass::Ln(self.base.ln_mass_within(a, b));
        let product = of_base.times(Mass::Ln(lift::<S, T>(&self.ln_weight)));
        product.ln().unwrap_or(S::nan())
    }
}

impl<M: Cumulative> Cumulative for Half<M> {
    const SEAL: Seal = Seal;

    fn mass_up_to<S: Real>(&self, x: S) -> S {
        mass(&self.0, S::zero(), clamped(x, 0.0, f64::INFINITY)) * S::from_constant(2.0)
    }

    fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error> {
        (self.0).point_reaching(self.0.mass_up_to(S::zero()) + mass * S::from_constant(0.5))
    }

    fn ln_mass_within<S: Real>(&self, a: S, b: S) -> S {
        ln_mass(&self.0, clamped(a, 0.0, f64::INFINITY), b) + S::from_constant(LN_2)
    }
}

/// The origin must be a distribution, up to its weight, and the map monotone.
impl<F, M, T: Real> Cumulative for Pushforward<F, M, T>
where
    F: Transform<Input = Point, Output = Point>,
    M: Cumulative + Transportable,
{
    const SEAL: Seal = Seal;

    fn mass_up_to<S: Real>(&self, y: S) -> S {
        match self.cut(y) {
            Ok((x, true)) => self.origin.mass_up_to(x),
            Ok((x, false)) => ln_mass(&self.origin, x, S::infinity()).exp(),
            Err(_) => S::nan(),
        }
    }

    fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error> {
        let share = (mass / self.origin.mass_up_to(S::infinity())).widen();
        let (_, rises) = self.reference::<S>()?;
        let position = Probability::from_lower(share).mirrored_if(!rises);
        let x = self.origin.variate_at::<S>(&[position])?;
        self.map.image::<S>(x)
    }

    fn ln_mass_within<S: Real>(&self, a: S, b: S) -> S {
        match (self.cut(a), self.cut(b)) {
            (Ok((a, true)), Ok((b, _))) | (Ok((b, false)), Ok((a, _))) => {
                ln_mass(&self.origin, a, b)
            }
            _ => S::nan(),
        }
    }
}

impl<F, M, T: Real> Pushforward<F, M, T>
where
    F: Transform<Input = Point, Output = Point>,
    M: Cumulative + Transportable,
{
    /// A point of the image, and whether the map rises.
    fn reference<S: Real>(&self) -> Result<(S, bool), Error> {
        let image = |z: f64| {
            let position = Probability::from_normal(S::Wide::of(z));
            self.map
                .image::<S>(self.origin.variate_at::<S>(&[position])?)
        };
        let (low, high) = (image(-5.0)?, image(5.0)?);
        Ok((low, low <= high))
    }

    /// The x that parts the origin as `y` does the image, with an atom at x on the left, and whether the map rises.
    fn cut<S: Real>(&self, y: S) -> Result<(S, bool), Error> {
        let (inside, rises) = self.reference::<S>()?;
        let x = match self.map.backward::<S>(y) {
            Ok(x) if x.is_finite() && !rises && atoms_of::<M, S>(&self.origin, &x)[0] => {
                x - (x.abs() * S::epsilon()).max(S::min_positive_value())
            }
            Ok(x) if x.is_finite() => x,
            _ if (y > inside) == rises => S::infinity(),
            _ => S::neg_infinity(),
        };
        Ok((x, rises))
    }
}
