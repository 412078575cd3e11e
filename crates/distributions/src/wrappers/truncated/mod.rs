//! A distribution, given that it lies in an interval.

mod law;

use chainrules_arrays::sum;
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::Level;
use chainrules_core::toolkit::{dim_of, is_plain};
use chainrules_core::*;
use measure_base::Measure;
use ndarray::Dimension;

use super::{With, check_base, wraps};
use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::among::{All, Among};
use crate::family::declare::Parameters;
use crate::family::{Double, NOT_NAN, Requirement};
use crate::law::Kind;
use crate::opaque;
use crate::query::{Column, LnNormaliser, LogPdf, amended, ask_where, is_finite, joined, meets};
use crate::scores::{Between, Logit, Standard, before, is_open, ln_tails};

use law::LN_SLIVER;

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
    pub(super) base: D,
    pub(super) lower: L,
    pub(super) upper: U,
}

type Variate<D> = <D as Measure>::Variate;
type Scalar<D> = <D as Measure>::Scalar;

/// The form of what `G` takes from the parameters of `D`, and a value in that form.
type Taken<G, D> = <G as Among>::Form<Variate<D>>;
type Values<G, D> = At<Taken<G, D>, Scalar<D>>;

/// The scores of the two bounds, of which an infinite one may be left out.
enum Ends<A> {
    Lower(A),
    Upper(A),
    Both(A, A),
}

#[track_caller]
fn is_within(x: &impl Argument<Form: Container>, low: f64, high: f64) -> bool {
    meets(x, Requirement::between(low, high, ""))
}

impl<D: Univariate, L: Argument<Form: Container>, U: Argument<Form: Container>> Truncated<D, L, U>
where
    Self: Univariate,
{
    #[track_caller]
    pub(crate) fn new(base: D, lower: L, upper: U) -> Result<Self, Error> {
        let dims = (
            NOT_NAN.check("truncated", "lower", &lower)?,
            NOT_NAN.check("truncated", "upper", &upper)?,
        );
        check_base("truncated", &base, [dims.0.slice(), dims.1.slice()])?;
        let truncated = Self { base, lower, upper };
        if const { Variate::<Self>::IS_NESTED } || !truncated.plainly_has_mass() {
            truncated.check_laws()?;
        }
        Ok(truncated)
    }

    #[track_caller]
    fn ends<G: Among>(&self, among: G) -> Ends<Values<G, Self>> {
        let Self { base, lower, upper } = self;
        if is_open(lower, f64::NEG_INFINITY) {
            return Ends::Upper(base.scores::<G, Variate<Self>, Scalar<Self>>(among, upper));
        }
        let start = base
            .scores::<G, Variate<Self>, Scalar<Self>>(among, &before(lower, base.on_integers()));
        match is_open(upper, f64::INFINITY) {
            true => Ends::Lower(start),
            false => Ends::Both(
                start,
                base.scores::<G, Variate<Self>, Scalar<Self>>(among, upper),
            ),
        }
    }

    /// Whether the scores of the bounds show that, which costs less than the mass.
    #[track_caller]
    fn plainly_has_mass(&self) -> bool {
        // Beyond this the logarithm of a normal tail overflows.
        const FAR: f64 = 1e18;
        let [bottom, top] = D::Scale::ENDS;
        let (least, most) = (bottom.next_up().max(-FAR), top.next_down().min(FAR));
        match self.ends(All) {
            Ends::Lower(a) => is_within(&a, bottom, most),
            Ends::Upper(b) => is_within(&b, least, top),
            Ends::Both(a, b) => {
                let gap = (&a, &b).broadcast_as::<Variate<Self>, Scalar<Self>, _>(|(a, b)| b - a);
                is_within(&a, bottom, most)
                    && is_within(&b, least, top)
                    && is_within(&gap, 0.0_f64.next_up(), f64::INFINITY)
            }
        }
    }

    #[track_caller]
    fn check_laws(&self) -> Result<(), Error> {
        fn rebuilt<D: Univariate>(
            scalars: &mut opaque::Scalars<f64>,
        ) -> Truncated<D::Law<f64>, f64, f64> {
            Truncated {
                base: D::law_from(scalars),
                lower: scalars.scalar(),
                upper: scalars.scalar(),
            }
        }
        let shape = self.axes();
        let check = || {
            let base = self.base.laws::<f64>(&shape);
            let lower = Column::of::<f64, L>(&self.lower, &shape);
            let upper = Column::of::<f64, U>(&self.upper, &shape);
            (0..shape.iter().product()).try_for_each(|i| {
                let law = Truncated {
                    base: base(i),
                    lower: lower.get(i),
                    upper: upper.get(i),
                };
                law.check().map_err(|error| error.at_element(&shape, i))
            })
        };
        opaque::checked(Scalar::<Self>::TRACES, check, || {
            let mut scalars = Vec::new();
            self.push_scalars(&mut scalars);
            opaque::require((&scalars, &shape), |scalars| {
                rebuilt::<D>(scalars).check().is_ok()
            });
        })
    }

    /// Below this logarithm of the mass, the law has to say whether derivatives cancel.
    fn ln_sliver(&self) -> f64 {
        let may_cancel = self.base.on_integers() || !is_open(&self.upper, f64::INFINITY);
        if may_cancel && !is_plain::<Scalar<Self>>() {
            LN_SLIVER
        } else {
            f64::NEG_INFINITY
        }
    }

    /// The logarithm of the base's mass between the bounds, if the scores give all of it.
    #[track_caller]
    fn try_ln_masses<G: Among>(&self, among: G) -> Result<Values<G, Self>, Values<G, Self>> {
        let ln_mass = match self.ends(among) {
            Ends::Lower(a) => ln_tails::<D::Scale, true, Taken<G, Self>, Scalar<Self>>(&a),
            Ends::Upper(b) => ln_tails::<D::Scale, false, Taken<G, Self>, Scalar<Self>>(&b),
            Ends::Both(a, b) => {
                (&a, &b).map_as::<Taken<G, Self>, Scalar<Self>>(Between::<D::Scale>::default())
            }
        };
        let least = self.ln_sliver();
        if is_within(&ln_mass, least.max(f64::MIN), f64::MAX) {
            return Ok(ln_mass);
        }
        Err(
            (&ln_mass,).broadcast_as::<Taken<G, Self>, Scalar<Self>, _>(|(y,)| {
                y.lt(least).select(f64::NAN, y)
            }),
        )
    }

    /// The same with the help of the laws. It is NaN where the density is not to be had by subtracting it.
    #[track_caller]
    fn ln_masses(&self) -> At<Variate<Self>, Scalar<Self>> {
        if const { Variate::<Self>::IS_NESTED } {
            return self.summary(LnNormaliser);
        }
        match self.try_ln_masses(All) {
            Ok(ln_mass) => ln_mass,
            Err(known) => {
                amended::<Variate<Self>, Scalar<Self>, Self>(self, LnNormaliser, &0.0, known)
            }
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
    wraps!("truncated": Truncated { lower: L, upper: U });
    type Scale = Logit;

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        let ln_mass = self.ln_masses();
        let y = (
            &self.base.densities::<J, S>(x),
            &ln_mass,
            &self.lower,
            &self.upper,
            x,
        )
            .broadcast_as::<J, S, _>(|(y, ln_mass, lower, upper, x)| {
                (x.lt(lower) | x.gt(upper) | y.eq(f64::NEG_INFINITY))
                    .select(f64::NEG_INFINITY, y - ln_mass)
            });
        match is_finite(&ln_mass) {
            true => y,
            false => ask_where::<J, S, Self>(self, LogPdf, x, &y),
        }
    }

    fn summed_among<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> S {
        let is_array = const { !(J::IS_SCALAR || J::IS_NESTED || Variate::<Self>::IS_NESTED) };
        if is_array
            && joined::<J, _>(self, x).size() == dim_of(x).size()
            && let Ok(ln_mass) = self.try_ln_masses(among)
        {
            let normaliser = (
                &ln_mass,
                &among.of(&self.lower),
                &among.of(&self.upper),
                &among.of(x),
            )
                .broadcast_sum_as::<G::Form<J>, S, _>(|(ln_mass, lower, upper, x)| {
                    (x.lt(lower) | x.gt(upper)).select(f64::NAN, ln_mass)
                });
            let total = self.base.summed_among::<G, J, S>(among, x) - normaliser;
            if total.is_finite() {
                return total;
            }
        }
        sum(among.taken::<J, S>(self.densities::<J, S>(x)))
    }

    fn scores<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> At<G::Form<J>, S> {
        let u = self.base.scores::<G, J, S>(among, x);
        let between = Between::<D::Scale>::default();
        let ends = self.ends(among);
        let below = match &ends {
            Ends::Lower(a) | Ends::Both(a, _) => (a, &u).map_as::<G::Form<J>, S>(between),
            Ends::Upper(_) => ln_tails::<D::Scale, false, G::Form<J>, S>(&u),
        };
        let above = match &ends {
            Ends::Upper(b) | Ends::Both(_, b) => (&u, b).map_as::<G::Form<J>, S>(between),
            Ends::Lower(_) => ln_tails::<D::Scale, true, G::Form<J>, S>(&u),
        };
        let least = self.ln_sliver();
        (&below, &above).broadcast_as::<G::Form<J>, S, _>(|(below, above)| {
            (below.lt(least) & above.lt(least)).select(f64::NAN, below - above)
        })
    }
}

as_measure!(
    [D: Univariate, L: Argument<Form: Container> + Clone, U: Argument<Form: Container> + Clone] Truncated<D, L, U>: With<D, L, U>, origins: 0
);
