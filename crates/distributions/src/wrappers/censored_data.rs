//! The likelihood of observations of which some are known only to lie in an interval.

use chainrules_arrays::sum;
use chainrules_broadcast::engine::Operands;
use chainrules_core::num_traits::Zero;
use chainrules_core::toolkit::{dim_of, is_plain};
use chainrules_core::*;
use measure_base::engine::{plain, require_each};
use ndarray::Dimension;
use rand::Rng;

use super::{Like, check_base, shape_of_data, summed_tails, wraps};
use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::among::{All, Among, Group};
use crate::family::declare::Parameters;
use crate::family::{ABOVE_MINUS_INFINITY, Double, Probability};
use crate::law::{Kind, Law, flat_if_impossible, ln_mass};
use crate::query::{Column, LogPdf, amended};
use crate::scores::Between;

/// The likelihood from [`Univariate::right_censored`], [`left_censored`](Univariate::left_censored) or
/// [`interval_censored`](Univariate::interval_censored).
///
/// Only the log density knows of the censoring. Tails, moments and draws are those of the value that was not seen.
///
/// ```
/// use distributions::*;
///
/// let (times, is_censored) = ([1.0, 4.0], [false, true]);
/// let survival = Exponential::new(2.0)?.right_censored(&is_censored)?;
/// assert_eq!(survival.logpdf(&times), ndarray::array![-0.5 - 2.0_f64.ln(), -2.0]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CensoredData<D, E> {
    base: D,
    /// The other end of each observation's interval. NaN, or the observation itself, makes it exact.
    end: E,
}

impl<D: Univariate> CensoredData<D, ()> {
    /// The observations with a flag reach to `end`.
    #[track_caller]
    pub(crate) fn flagged<F: Argument<Form: Container>>(
        function: &'static str,
        base: D,
        is_censored: &F,
        end: f64,
    ) -> Result<CensoredData<D, At<F::Form, F::Scalar>>, Error> {
        let dim = dim_of(is_censored);
        let doubt = (is_censored,)
            .broadcast_sum_as::<F::Form, F::Scalar, _>(|(flag,)| (flag * (1.0 - flag)).abs());
        if !doubt.is_zero() {
            let flags = tangent::flatten(&plain(is_censored));
            require_each(
                [function, "is_censored", "0 or 1"],
                (&flags, dim.slice()),
                |x| x == 0.0 || x == 1.0,
            )?;
        }
        check_base(function, &base, [dim.slice(), &[]])?;
        let end = (is_censored,)
            .broadcast_as::<F::Form, F::Scalar, _>(|(flag,)| flag.eq(1.0).select(end, f64::NAN));
        Ok(CensoredData { base, end })
    }
}

impl<D: Univariate, E: Argument<Form: Container>> CensoredData<D, E> {
    #[track_caller]
    pub(crate) fn up_to(base: D, upper: E) -> Result<Self, Error> {
        let dim = ABOVE_MINUS_INFINITY.check("interval_censored", "upper", &upper)?;
        check_base("interval_censored", &base, [dim.slice(), &[]])?;
        Ok(Self { base, end: upper })
    }

    /// The log likelihood of data in this shape, each group by its own formula.
    #[track_caller]
    fn by_groups<J: Container, S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        shape: &[usize],
    ) -> S {
        let Self { base, end } = self;
        let y = Column::of::<f64, _>(x, shape);
        let ends = Column::of::<f64, E>(end, shape);
        let [exact, rest] =
            Group::parted(shape, |i| ends.get(i).is_nan() | (ends.get(i) == y.get(i)));
        let [right, rest] = rest.split(|i| ends.get(i) == f64::INFINITY);
        let [left, between] = rest.split(|i| ends.get(i) == f64::NEG_INFINITY);
        let mut total = base.summed_among::<_, J, S>(&exact, x)
            + summed_tails::<true, J, S, D>(base, &right, x)
            + summed_tails::<false, J, S, D>(base, &left, x);
        if !between.is_empty() {
            total += (
                &base.scores::<_, J, S>(&between, x),
                &base.scores::<_, J, S>(&between, end),
            )
                .sum_as::<Vector, S>(Between::<D::Scale>::default());
        }
        total
    }
}

impl<D: Kind, E> Kind for CensoredData<D, E> {
    fn on_integers(&self) -> bool {
        self.base.on_integers()
    }

    fn is_mixed(&self) -> bool {
        true
    }
}

impl<D: Univariate, E: Argument<Form: Container> + Clone> Univariate for CensoredData<D, E>
where
    (Like<D>, E): Parameters,
{
    wraps!("censored": CensoredData { end: E });
    type Scale = D::Scale;

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        if const { J::IS_NESTED } {
            return self.answers::<J, S>(LogPdf, x);
        }
        let Self { base, end } = self;
        // An exact observation gets the whole line, which costs least.
        let low = (x, end).broadcast_as::<J, S, _>(|(x, end)| {
            (end.gt(f64::NEG_INFINITY) & end.ne(x)).select(x, f64::NEG_INFINITY)
        });
        let high = (x, end).broadcast_as::<J, S, _>(|(x, end)| {
            end.eq(f64::NEG_INFINITY)
                .select(x, (end.ne(end) | end.eq(x)).select(f64::INFINITY, end))
        });
        let mass = (
            &base.scores::<_, J, S>(All, &low),
            &base.scores::<_, J, S>(All, &high),
        )
            .map_as::<J, S>(Between::<D::Scale>::default());
        let known = (&base.densities::<J, S>(x), &mass, x, end)
            .broadcast_as::<J, S, _>(|(y, mass, x, end)| (end.ne(end) | end.eq(x)).select(y, mass));
        amended::<J, S, Self>(self, LogPdf, x, known)
    }

    fn summed_among<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> S {
        if const { G::IS_ALL && is_plain::<E::Scalar>() && !J::IS_SCALAR }
            && let Some(dim) = shape_of_data::<J, _>(self, x)
            && let total = self.by_groups::<J, S>(x, dim.slice())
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
        // `end` gives it the shape.
        (&self.base.scores::<G, J, S>(among, x), &among.of(&self.end))
            .broadcast_as::<G::Form<J>, S, _>(|(u, _)| u)
    }
}

as_measure!(
    [D: Univariate, E: Argument<Form: Container> + Clone] CensoredData<D, E>: (Like<D>, E), origins: 0
);

impl<L: Law<T>, T: Double> CensoredData<L, T> {
    fn is_exact(&self, x: T) -> bool {
        self.end.is_nan() || self.end == x
    }
}

impl<L: Law<T>, T: Double> Law<T> for CensoredData<L, T> {
    fn bounds(&self) -> (T, T) {
        self.base.bounds()
    }

    fn admits(&self, x: T) -> bool {
        self.ln_pdf(x) > T::neg_infinity()
    }

    fn is_atom(&self, x: T) -> bool {
        self.on_integers() || !self.is_exact(x)
    }

    fn ln_density(&self, x: T) -> T {
        self.ln_pdf(x)
    }

    fn ln_pdf(&self, x: T) -> T {
        let y = match self.end {
            _ if self.is_exact(x) || x.is_nan() => return self.base.ln_pdf(x),
            end if end == T::neg_infinity() => self.base.position(x).ln_lower(),
            end if x < end => ln_mass(&self.base, x, end),
            _ => T::neg_infinity(),
        };
        flat_if_impossible(y)
    }

    fn tails(&self, x: T) -> Probability<T> {
        self.base.position(x)
    }

    fn position(&self, x: T) -> Probability<T> {
        self.base.position(x)
    }

    fn point_at(&self, p: Probability<T>) -> T {
        self.base.point_at(p)
    }

    fn moments(&self) -> (T, T) {
        self.base.moments()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.base.variate(rng))
    }
}
