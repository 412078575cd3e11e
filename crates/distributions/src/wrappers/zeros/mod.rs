//! A distribution with zeros of its own.

mod law;

use chainrules_arrays::sum;
use chainrules_broadcast::engine::{Operands, join_axes};
use chainrules_core::engine::trace::Traced;
use chainrules_core::*;
use ndarray::Dimension;

use super::{Like, check_base, shape_of_data};
use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::among::{All, Among, Group};
use crate::family::Double;
use crate::family::declare::Parameters;
use crate::law::Kind;
use crate::opaque::Scalars;
use crate::query::{Column, LogPdf, amended};
use crate::scores::{LnLower, Logit, both_tails, ln_tails, tails_by_scores};

use law::Zeros;

/// The distribution from [`Univariate::zero_inflated`] or [`Univariate::hurdle`], which is 0 with a probability of its own.
///
/// For a continuous distribution the two are the same, and the log density at 0 is that of the mass there.
///
/// ```
/// use distributions::*;
///
/// let counts = Poisson::new(2.0_f64.ln())?;
/// assert!(f64::abs(counts.zero_inflated(0.2)?.cdf(0) - 0.6) < 1e-15);
/// assert!(f64::abs(counts.hurdle(0.2)?.cdf(0) - 0.2) < 1e-15);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZeroModified<D, G, const HURDLE: bool> {
    base: D,
    /// Its outcome 1 gives a zero.
    gate: G,
}

impl<D: Univariate, G: Univariate, const HURDLE: bool> ZeroModified<D, G, HURDLE> {
    const FUNCTION: &str = if HURDLE { "hurdle" } else { "zero_inflated" };

    pub(crate) fn new(base: D, gate: G) -> Result<Self, Error> {
        check_base(Self::FUNCTION, &base, [gate.dim().slice(), &[]])?;
        Ok(Self { base, gate })
    }

    /// ln p for the outcome 1, and ln(1 − p) for 0.
    #[track_caller]
    fn ln_gate(&self, outcome: f64) -> At<G::Variate, G::Scalar> {
        self.gate
            .densities::<G::Variate, G::Scalar>(&constant::<G::Scalar>(outcome))
    }

    /// ln f(0).
    #[track_caller]
    fn at_zero(&self) -> At<D::Variate, D::Scalar> {
        self.base
            .densities::<D::Variate, D::Scalar>(&constant::<D::Scalar>(0.0))
    }

    /// ln(1 − f(0)), where a hurdle needs it.
    #[track_caller]
    fn ln_kept<A: Among>(&self, among: A) -> Option<At<A::Form<D::Variate>, D::Scalar>> {
        if !(HURDLE && self.base.on_integers()) {
            return None;
        }
        let at_zero = among.taken::<D::Variate, D::Scalar>(self.at_zero());
        Some(ln_complements::<A::Form<D::Variate>, D::Scalar>(&at_zero))
    }

    /// The logarithm of the mass at 0.
    #[track_caller]
    fn ln_zero<A: Among, J: Container, S: Real>(&self, among: A) -> At<A::Form<J>, S> {
        let ln_p = among.taken::<G::Variate, G::Scalar>(self.ln_gate(1.0));
        if HURDLE || !self.base.on_integers() {
            return (&ln_p,).broadcast_as::<A::Form<J>, S, _>(|(ln_p,)| ln_p);
        }
        let ln_q = among.taken::<G::Variate, G::Scalar>(self.ln_gate(0.0));
        (
            &ln_p,
            &ln_q,
            &among.taken::<D::Variate, D::Scalar>(self.at_zero()),
        )
            .broadcast_as::<A::Form<J>, S, _>(|(ln_p, ln_q, y)| {
                let loss = ln_q.exp() * y.exp_m1();
                let ln_zero = loss.gt(-0.5).select(loss.ln_1p(), ln_p.logaddexp(ln_q + y));
                // The logarithm of 0 has lost the slope in p.
                (ln_p + ln_q)
                    .eq(f64::NEG_INFINITY)
                    .select(f64::NAN, ln_zero)
            })
    }

    /// The logarithm of the factor on the base's density away from 0.
    #[track_caller]
    fn ln_weight<A: Among, J: Container, S: Real>(&self, among: A) -> At<A::Form<J>, S> {
        let ln_q = among.taken::<G::Variate, G::Scalar>(self.ln_gate(0.0));
        match self.ln_kept(among) {
            Some(ln_kept) => {
                (&ln_q, &ln_kept).broadcast_as::<A::Form<J>, S, _>(|(ln_q, ln_kept)| ln_q - ln_kept)
            }
            None => (&ln_q,).broadcast_as::<A::Form<J>, S, _>(|(ln_q,)| ln_q),
        }
    }

    /// The log likelihood of data in this shape, the zeros apart from the others.
    #[track_caller]
    fn by_groups<J: Container, S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        shape: &[usize],
    ) -> S {
        let y = Column::of::<f64, _>(x, shape);
        let [zeros, others] = Group::parted(shape, |i| y.get(i) == 0.0);
        let mut total = self.base.summed_among::<_, J, S>(&others, x);
        if !others.is_empty() {
            let terms = self.ln_weight::<_, J, S>(&others);
            total += others.total(&terms, sum(ByRef(&terms)));
        }
        if !zeros.is_empty() {
            let terms = self.ln_zero::<_, J, S>(&zeros);
            total += zeros.total(&terms, sum(ByRef(&terms)));
        }
        total
    }
}

/// ln(1 − eˣ).
#[track_caller]
fn ln_complements<J: Container, S: Real>(x: &impl Argument<Form: Container>) -> At<J, S> {
    ln_tails::<LnLower, true, J, S>(x)
}

fn constant<S: Real>(x: f64) -> S::Base {
    Real::from_constant(x)
}

impl<D: Kind, G, const HURDLE: bool> Kind for ZeroModified<D, G, HURDLE> {
    fn on_integers(&self) -> bool {
        self.base.on_integers()
    }

    fn is_mixed(&self) -> bool {
        !self.on_integers()
    }
}

impl<D: Univariate, G: Univariate, const HURDLE: bool> Univariate for ZeroModified<D, G, HURDLE>
where
    (Like<D>, Like<G>): Parameters,
{
    const NAME: &'static str = Self::FUNCTION;
    type Law<T: Double> = Zeros<D::Law<T>, T>;
    type Scale = Logit;
    tails_by_scores!();

    fn dim(&self) -> <Self::Variate as Arranged>::Dim {
        join_axes(
            Self::NAME,
            &[self.base.dim().slice(), self.gate.dim().slice()],
        )
    }

    fn laws<S: Real>(
        &self,
        shape: &[usize],
    ) -> impl Fn(usize) -> Self::Law<S::Wide> + use<D, G, HURDLE, S> {
        let (base, gate) = (self.base.laws::<S>(shape), self.gate.laws::<S>(shape));
        move |index| Zeros::new(base(index), gate(index), HURDLE)
    }

    fn push_scalars(&self, scalars: &mut Vec<Traced>) {
        self.base.push_scalars(scalars);
        self.gate.push_scalars(scalars);
    }

    fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Self::Law<T> {
        Zeros::new(D::law_from(scalars), G::law_from(scalars), HURDLE)
    }

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        if const { J::IS_NESTED } {
            return self.answers::<J, S>(LogPdf, x);
        }
        let (ln_zero, ln_weight) = (self.ln_zero::<_, J, S>(All), self.ln_weight::<_, J, S>(All));
        let known = (&self.base.densities::<J, S>(x), &ln_zero, &ln_weight, x)
            .broadcast_as::<J, S, _>(|(y, ln_zero, ln_weight, x)| {
                x.eq(0.0).select(ln_zero, ln_weight + y)
            });
        amended::<J, S, Self>(self, LogPdf, x, known)
    }

    fn summed_among<A: Among, J: Container, S: Real>(
        &self,
        among: A,
        x: &impl Argument<Form: Container>,
    ) -> S {
        if const { A::IS_ALL && !J::IS_SCALAR }
            && let Some(dim) = shape_of_data::<J, _>(self, x)
            && let total = self.by_groups::<J, S>(x, dim.slice())
            && total.is_finite()
        {
            return total;
        }
        sum(among.taken::<J, S>(self.densities::<J, S>(x)))
    }

    fn scores<A: Among, J: Container, S: Real>(
        &self,
        among: A,
        x: &impl Argument<Form: Container>,
    ) -> At<A::Form<J>, S> {
        let (below, above) = both_tails::<A, J, S, D>(&self.base, among, x);
        let x = among.of(x);
        let ln_tail = (&below, &above, &self.ln_weight::<A, J, S>(among), &x)
            .broadcast_as::<A::Form<J>, S, _>(|(below, above, ln_weight, x)| {
                ln_weight + x.lt(0.0).select(below, above)
            });
        (&ln_tail, &ln_complements::<A::Form<J>, S>(&ln_tail), &x).broadcast_as::<A::Form<J>, S, _>(
            |(ln_tail, ln_rest, x)| {
                let odds = ln_tail - ln_rest;
                // An infinite score would lose the slope in p.
                (odds.abs().lt(f64::INFINITY) & ln_tail.lt(law::NEARLY_ALL))
                    .select(x.lt(0.0).select(odds, -odds), f64::NAN)
            },
        )
    }
}

as_measure!(
    [D: Univariate, G: Univariate, const HURDLE: bool] ZeroModified<D, G, HURDLE>: (Like<D>, Like<G>), origins: 0
);
