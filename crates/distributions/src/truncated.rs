//! A distribution, given that it lies in an interval.

use std::f64::consts::LN_2;

use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::engine::trace::{self, Traced};
use chainrules_core::engine::{Level, borrow, dim_of};
use chainrules_core::*;
use measure_base::engine::{Double, NOT_NAN, Probability, require};
use ndarray::Dimension;

use crate::Univariate;
use crate::affine::With;
use crate::as_measure::as_measure;
use crate::family::Parameters;
use crate::law::{Kind, Law};
use crate::opaque::{self, Perturbed, Scalars};
use crate::quadrature::{average, numerical_moments};
use crate::query::{Column, tabulate};

/// The distribution from [`Univariate::truncated`]. Its moments are by quadrature or summation.
///
/// ```
/// use distributions::*;
///
/// let positive_counts = Poisson::new(2.0)?.truncated(1.0, f64::INFINITY)?;
/// assert!((positive_counts.mean() - 2.0 / (1.0 - (-2.0_f64).exp())).abs() < 1e-14);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truncated<D, L, U> {
    base: D,
    lower: L,
    upper: U,
}

impl<D: Univariate, L: Argument<Form: Container>, U: Argument<Form: Container>> Truncated<D, L, U> {
    #[track_caller]
    pub(crate) fn new(base: D, lower: L, upper: U) -> Result<Self, Error> {
        let dims = (
            base.dim(),
            NOT_NAN.check("truncated", "lower", &lower)?,
            NOT_NAN.check("truncated", "upper", &upper)?,
        );
        let shapes = [dims.0.slice(), dims.1.slice(), dims.2.slice()];
        check_shapes("truncated", &shapes)?;
        let (truncated, dim): (_, ndarray::IxDyn) =
            (Self { base, lower, upper }, join_axes("truncated", &shapes));
        let check = || {
            (0..dim.size())
                .map(truncated.each::<f64>(dim.slice()))
                .try_for_each(|law| law.check())
        };
        let traces = const { D::Scalar::TRACES || L::Scalar::TRACES || U::Scalar::TRACES };
        opaque::checked(traces, check, || {
            opaque::require((&truncated.scalars(), dim.slice()), Self::rebuilt, |law| {
                law.check().is_ok()
            });
        })?;
        Ok(truncated)
    }

    fn scalars(&self) -> Vec<Traced> {
        let mut scalars = Vec::new();
        self.base.push_scalars(&mut scalars);
        scalars.extend([Traced::of(&self.lower), Traced::of(&self.upper)]);
        scalars
    }

    fn rebuilt<T: Double>(scalars: &mut Scalars<T>) -> Truncated<D::Law<T>, T, T> {
        Truncated {
            base: D::law_from(scalars),
            lower: scalars.scalar(),
            upper: scalars.scalar(),
        }
    }

    fn each<S: Real>(
        &self,
        shape: &[usize],
    ) -> impl Fn(usize) -> Truncated<D::Law<S::Wide>, S::Wide, S::Wide> + use<D, L, U, S> {
        let (base, lower, upper) = (
            self.base.laws::<S>(shape),
            Column::of::<S, L>(&self.lower, shape),
            Column::of::<S, U>(&self.upper, shape),
        );
        move |index| Truncated {
            base: base(index),
            lower: lower.get(index),
            upper: upper.get(index),
        }
    }
}

impl<D: Kind, L, U> Kind for Truncated<D, L, U> {
    fn on_integers(&self) -> bool {
        self.base.on_integers()
    }
}

impl<D: Univariate, L, U> Univariate for Truncated<D, L, U>
where
    L: Argument<Form: Container> + Clone,
    U: Argument<Form: Container> + Clone,
    With<D, L, U>: Parameters,
{
    const NAME: &'static str = "truncated";
    type Law<T: Double> = Truncated<D::Law<T>, T, T>;

    fn dim(&self) -> <Self::Variate as Arranged>::Dim {
        join_axes(
            Self::NAME,
            &[
                self.base.dim().slice(),
                dim_of(&self.lower).slice(),
                dim_of(&self.upper).slice(),
            ],
        )
    }

    fn laws<S: Real>(
        &self,
        shape: &[usize],
    ) -> impl Fn(usize) -> Self::Law<S::Wide> + use<D, L, U, S> {
        self.each::<S>(shape)
    }

    fn push_scalars(&self, scalars: &mut Vec<Traced>) {
        scalars.extend(self.scalars());
    }

    fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Self::Law<T> {
        Self::rebuilt(scalars)
    }

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        let dim = self.dim();
        let compute = || {
            let laws = self.each::<Self::Scalar>(dim.slice());
            tabulate::<Self::Variate, Self::Scalar>(&dim, |i| Level::narrow(laws(i).ln_mass()))
        };
        let ln_mass = if const { Self::Scalar::TRACES } && trace::is_on() {
            fn ln_mass<L: Law<Perturbed>>(
                law: Truncated<L, Perturbed, Perturbed>,
                _: &mut Scalars<Perturbed>,
            ) -> Perturbed {
                law.ln_mass()
            }
            let elements = opaque::answers(
                Self::NAME,
                (&self.scalars(), dim.slice()),
                Self::rebuilt,
                (0, ln_mass),
            );
            trace::labelled::<Self::Variate, Self::Scalar>(
                borrow::<Self::Variate, _>(&trace::paused(compute)),
                elements,
            )
        } else {
            compute()
        };
        (
            &self.base.densities::<J, S>(x),
            &ln_mass,
            &self.lower,
            &self.upper,
            x,
        )
            .broadcast_as::<J, S, _>(|(y, ln_mass, lower, upper, x)| {
                (x.lt(lower) | x.gt(upper) | y.eq(f64::NEG_INFINITY))
                    .select(f64::NEG_INFINITY, y - ln_mass)
            })
    }
}

as_measure!(
    [D: Univariate, L: Argument<Form: Container> + Clone, U: Argument<Form: Container> + Clone] Truncated<D, L, U> where [With<D, L, U>: Parameters]:
    <With<D, L, U> as Parameters>::Scalar, <With<D, L, U> as Parameters>::Form, origins: |_| 0
);

impl<L: Law<f64>> Truncated<L, f64, f64> {
    fn check(&self) -> Result<(), Error> {
        require(
            self.lower <= self.upper,
            "truncated",
            "upper",
            self.upper,
            "at least `lower`",
        )?;
        let ln_mass = self.ln_mass();
        require(
            ln_mass.is_finite(),
            "truncated",
            "the mass from lower to upper",
            ln_mass.exp(),
            "positive",
        )
    }
}

impl<L: Law<T>, T: Double> Truncated<L, T, T> {
    /// The logarithm of the base's mass from a to b, ends included.
    fn ln_between(&self, a: T, b: T) -> T {
        let start = self.base.position(if self.on_integers() {
            a.ceil() - 1.0
        } else {
            a
        });
        let end = self.base.position(b);
        let (near, far) = if start.is_high() {
            (start.mirrored(), end.mirrored())
        } else {
            (end, start)
        };
        let ln_near = near.ln_lower();
        if far.plain().ln_lower() == f64::NEG_INFINITY {
            // An empty tail can still have a slope.
            return ln_near - far.lower().strong_mul((-ln_near).exp());
        }
        let gap = far.ln_lower() - ln_near;
        // The difference of two nearly equal tails has few digits, but then the density has little room to vary.
        if !self.on_integers() && gap.plain() > -1e-3 {
            let at_a = self.base.ln_pdf(a);
            if (self.base.ln_pdf(b) - at_a).plain().abs() < 0.01 {
                return at_a
                    + (b - a).ln()
                    + average(b - a, |step| (self.base.ln_pdf(a + step) - at_a).exp_m1()).ln_1p();
            }
        }
        ln_near + gap.log1mexp()
    }

    fn ln_mass(&self) -> T {
        self.ln_between(self.lower, self.upper)
    }
}

impl<L: Law<T>, T: Double> Law<T> for Truncated<L, T, T> {
    fn bounds(&self) -> (T, T) {
        let (low, high) = self.base.bounds();
        let (lower, upper) = if self.on_integers() {
            (self.lower.ceil(), self.upper.floor())
        } else {
            (self.lower, self.upper)
        };
        (
            if lower >= low { lower } else { low },
            if upper <= high { upper } else { high },
        )
    }

    fn ln_density(&self, x: T) -> T {
        self.base.ln_pdf(x) - self.ln_mass()
    }

    fn tails(&self, x: T) -> Probability<T> {
        let next = if self.on_integers() { x + 1.0 } else { x };
        Probability::from_logit(self.ln_between(self.lower, x) - self.ln_between(next, self.upper))
    }

    fn invert(&self, p: Probability<T>) -> T {
        if self.on_integers() {
            return T::of(crate::inversion::search(self, p.plain().lower()));
        }
        let ln_mass = self.ln_mass();
        let beyond = |cut_off: Probability<T>, ln_share: T| match cut_off.plain().ln_lower()
            == f64::NEG_INFINITY
        {
            true => ln_share + ln_mass + cut_off.lower().strong_mul((-ln_share - ln_mass).exp()),
            false => cut_off.ln_lower().logaddexp(ln_share + ln_mass),
        };
        let position = match beyond(self.base.position(self.lower), p.ln_lower()) {
            ln_below if ln_below.plain() < -LN_2 => Probability::from_ln_lower(ln_below),
            _ => Probability::from_ln_upper(beyond(
                self.base.position(self.upper).mirrored(),
                p.ln_upper(),
            )),
        };
        // Rounding must not take it out of the interval.
        match (self.base.point_at(position), self.bounds()) {
            (x, (low, _)) if x < low => low,
            (x, (_, high)) if x > high => high,
            (x, _) => x,
        }
    }

    fn moments(&self) -> (T, T) {
        let ((low, high), (mean, variance)) = (self.bounds(), self.base.moments());
        let ends = T::of(f64::from(high.is_infinite()) - f64::from(low.is_infinite()));
        if (low.is_finite() && high.is_finite()) || variance.is_finite() {
            numerical_moments(self)
        } else if mean.is_finite() {
            (numerical_moments(self).0, T::infinity())
        } else {
            (ends * f64::INFINITY, ends.abs() * f64::INFINITY)
        }
    }

    fn center(&self) -> f64 {
        let (low, high) = self.bounds();
        self.base.center().max(low.plain()).min(high.plain())
    }
}
