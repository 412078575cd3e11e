//! A distribution whose values beyond two bounds are moved onto them.

use chainrules_arrays::sum;
use chainrules_broadcast::engine::Operands;
use chainrules_core::toolkit::is_plain;
use chainrules_core::*;
use ndarray::Dimension;
use rand::Rng;

use super::{Truncated, With, check_base, require_whole, shape_of_data, summed_tails, wraps};
use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::among::{All, Among, Group};
use crate::family::declare::{Parameters, check_relation};
use crate::family::{Double, NOT_NAN, Probability};
use crate::law::{Kind, Law};
use crate::quadrature::blended_moments;
use crate::query::{Column, LogPdf, amended};
use crate::scores::{Standard, before, ln_tails};

/// The distribution from [`Univariate::censored`], whose values beyond two bounds are moved onto them.
///
/// ```
/// use distributions::*;
///
/// let tobit = Normal::new(0.0, 1.0)?.censored(0.0, f64::INFINITY)?;
/// assert_eq!((tobit.logpdf(0.0), tobit.quantile(0.3)?), (0.5_f64.ln(), 0.0));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Censored<D, L, U> {
    base: D,
    lower: L,
    upper: U,
}

impl<D: Univariate, L: Argument<Form: Container>, U: Argument<Form: Container>> Censored<D, L, U> {
    #[track_caller]
    pub(crate) fn new(base: D, lower: L, upper: U) -> Result<Self, Error> {
        let dims = (
            NOT_NAN.check("censored", "lower", &lower)?,
            NOT_NAN.check("censored", "upper", &upper)?,
        );
        check_base("censored", &base, [dims.0.slice(), dims.1.slice()])?;
        let names = ["censored", "upper", "greater than `lower`"];
        check_relation(names, &upper, [&lower, &upper], |[lower, upper]| {
            lower < upper
        })?;
        if base.on_integers() {
            require_whole(["censored", "lower"], &lower)?;
            require_whole(["censored", "upper"], &upper)?;
        }
        Ok(Self { base, lower, upper })
    }

    /// The log likelihood of data in this shape, each group by its own formula.
    #[track_caller]
    fn by_groups<J: Container, S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        shape: &[usize],
    ) -> Option<S> {
        let Self { base, lower, upper } = self;
        let y = Column::of::<f64, _>(x, shape);
        let low = Column::of::<f64, L>(lower, shape);
        let high = Column::of::<f64, U>(upper, shape);
        let [exact, rest] = Group::parted(shape, |i| {
            (low.get(i) < y.get(i)) & (y.get(i) < high.get(i))
        });
        let [left, rest] = rest.split(|i| y.get(i) == low.get(i));
        let [right, outside] = rest.split(|i| y.get(i) == high.get(i));
        if !outside.is_empty() {
            return None;
        }
        Some(
            base.summed_among::<_, J, S>(&exact, x)
                + summed_tails::<false, J, S, D>(base, &left, lower)
                + summed_tails::<true, J, S, D>(base, &right, &before(upper, base.on_integers())),
        )
    }
}

impl<D: Kind, L, U> Kind for Censored<D, L, U> {
    fn on_integers(&self) -> bool {
        self.base.on_integers()
    }

    fn is_mixed(&self) -> bool {
        !self.on_integers()
    }
}

impl<D: Univariate, L, U> Univariate for Censored<D, L, U>
where
    L: Argument<Form: Container> + Clone,
    U: Argument<Form: Container> + Clone,
    With<D, L, U>: Parameters,
{
    wraps!("censored": Censored { lower: L, upper: U });
    type Scale = D::Scale;

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        if const { J::IS_NESTED } {
            return self.answers::<J, S>(LogPdf, x);
        }
        let Self { base, lower, upper } = self;
        let left = ln_tails::<D::Scale, false, J, S>(&base.scores::<_, J, S>(All, lower));
        let right = ln_tails::<D::Scale, true, J, S>(
            &base.scores::<_, J, S>(All, &before(upper, base.on_integers())),
        );
        let known = (&base.densities::<J, S>(x), &left, &right, lower, upper, x)
            .broadcast_as::<J, S, _>(|(y, left, right, lower, upper, x)| {
                let censored = x
                    .eq(lower)
                    .select(left, x.eq(upper).select(right, f64::NAN));
                (lower.lt(x) & x.lt(upper)).select(y, censored)
            });
        amended::<J, S, Self>(self, LogPdf, x, known)
    }

    fn summed_among<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> S {
        if const { G::IS_ALL && is_plain::<L::Scalar>() && is_plain::<U::Scalar>() && !J::IS_SCALAR }
            && let Some(dim) = shape_of_data::<J, _>(self, x)
            && let Some(total) = self.by_groups::<J, S>(x, dim.slice())
            && total.is_finite()
        {
            return total;
        }
        sum(among.taken::<J, S>(self.densities::<J, S>(x)))
    }

    fn scores<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> At<G::Form<J>, S> {
        let [bottom, top] = D::Scale::ENDS;
        (
            &self.base.scores::<G, J, S>(among, x),
            &among.of(&self.lower),
            &among.of(&self.upper),
            &among.of(x),
        )
            .broadcast_as::<G::Form<J>, S, _>(|(u, lower, upper, x)| {
                x.lt(lower).select(bottom, x.ge(upper).select(top, u))
            })
    }
}

as_measure!(
    [D: Univariate, L: Argument<Form: Container> + Clone, U: Argument<Form: Container> + Clone] Censored<D, L, U>: With<D, L, U>, origins: 0
);

impl<L: Law<T>, T: Double> Censored<L, T, T> {
    fn held(&self, x: T) -> T {
        match x {
            x if x <= self.lower => self.lower,
            x if x >= self.upper => self.upper,
            x => x,
        }
    }

    /// The distance from a bound to the nearest value that is not censored.
    fn step(&self) -> f64 {
        self.on_integers().into()
    }

    /// The mass that is moved to each bound, as the part below.
    fn moved(&self) -> [Probability<T>; 2] {
        [
            self.base.position(self.lower),
            self.base.position(self.upper - self.step()).mirrored(),
        ]
    }

    /// The mass at `x`, if that is a bound which cuts something off.
    fn atom(&self, x: T) -> Option<Probability<T>> {
        let (low, high) = self.base.bounds();
        match x {
            x if x == self.lower && low < x => Some(self.moved()[0]),
            x if x == self.upper && x < high => Some(self.moved()[1]),
            _ => None,
        }
    }
}

impl<L: Law<T> + Clone, T: Double> Law<T> for Censored<L, T, T> {
    fn bounds(&self) -> (T, T) {
        let (low, high) = self.base.bounds();
        (self.held(low), self.held(high))
    }

    fn is_atom(&self, x: T) -> bool {
        self.on_integers() || self.atom(x).is_some()
    }

    fn ln_density(&self, x: T) -> T {
        self.atom(x)
            .map_or_else(|| self.base.ln_pdf(x), Probability::ln_lower)
    }

    fn tails(&self, x: T) -> Probability<T> {
        self.position(x)
    }

    fn position(&self, x: T) -> Probability<T> {
        match x {
            x if x < self.lower => Probability::from_lower(T::zero()),
            x if x >= self.upper => Probability::from_upper(T::zero()),
            x => self.base.position(x),
        }
    }

    fn point_at(&self, p: Probability<T>) -> T {
        self.held(self.base.point_at(p))
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.point_at(p)
    }

    fn moments(&self) -> (T, T) {
        let [left, right] = self.moved().map(Probability::lower);
        let mut parts = vec![
            (left, (self.lower, T::zero())),
            (right, (self.upper, T::zero())),
        ];
        let (lower, upper) = (self.lower + self.step(), self.upper - self.step());
        let inside = Truncated {
            base: self.base.clone(),
            lower,
            upper,
        };
        if lower <= upper && inside.ln_mass().is_finite() {
            parts.push((inside.ln_mass().exp(), inside.moments()));
        }
        blended_moments(&parts)
    }

    fn center(&self) -> f64 {
        self.held(T::of(self.base.center())).plain()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.held(T::of(self.base.variate(rng))).plain())
    }
}
