//! One of several categories, which count from 0.

use chainrules_core::engine::{Lifted, is, known_form};
use chainrules_core::toolkit::{dim_of, is_plain};
use std::any::TypeId;
use std::rc::Rc;
use std::sync::Arc;

use chainrules_arrays::{log_softmax, log_softmax_axis, max_element};
use chainrules_broadcast::engine::Operands;
use chainrules_core::*;
use ndarray::{Array1, Axis, Dimension};

use super::chosen::Chosen;
use super::rows::{
    Rows, by_rows, categories, category_moments, check_logits, check_probabilities, extent, pick,
};
use crate::Univariate;
use crate::family::{Double, Probability};
use crate::law::Law;
use crate::lookup::{Lookup, Pick};
use crate::query::{Column, is_finite, joined};

/// The entries that the categories `x` name in a table, and −∞ for what is no category.
#[track_caller]
fn look_up<J: Container, S: Real>(
    distribution: &impl Univariate,
    table: &impl Argument<Form: Rows>,
    x: &impl Argument<Form: Container>,
) -> At<J, S> {
    let (dim, (rows, count)) = (joined::<J, _>(distribution, x), extent(table));
    let x = Column::of::<f64, _>(x, dim.slice());
    let picks = (0..dim.size())
        .map(|i| pick(x.get(i), i % rows * count, count))
        .collect();
    engine::pick_out::<J, _, _>(Lookup::<J>(dim, picks), Lifted::<_, S>::new(table))
}

/// The distribution in which category k has the probability `p[k]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Categorical<P> {
    p: P,
}

impl<P: Argument<Form: Rows>> Categorical<P> {
    /// The distribution with this probability vector, or with a row for each observation.
    ///
    /// # Errors
    /// If a probability is not from 0 to 1, or a sum is not within 10⁻⁸ of 1.
    #[track_caller]
    pub fn new(p: P) -> Result<Self, Error> {
        check_probabilities(["Categorical", "p", "the sum of p"], &p)?;
        Ok(Self { p })
    }
}

by_rows!(
    Categorical.p as Masses,
    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        (&look_up::<J, S>(self, &self.p, x),)
            .broadcast_as::<J, S, _>(|(p,)| p.le(0.0).select(f64::NEG_INFINITY, p.ln()))
    }
);

#[derive(Clone)]
pub struct Masses<T>(Rc<[T]>);

impl<T> Masses<T> {
    fn new(p: Rc<[T]>) -> Self {
        Self(p)
    }
}

impl<T: Double> Law<T> for Masses<T> {
    fn bounds(&self) -> (T, T) {
        categories(self.0.len())
    }

    fn ln_density(&self, k: T) -> T {
        self.0[k.plain() as usize].ln()
    }

    fn tails(&self, k: T) -> Probability<T> {
        let (below, above) = self.0.split_at(k.plain() as usize + 1);
        let (below, above): (T, T) = (below.iter().copied().sum(), above.iter().copied().sum());
        if below < above {
            Probability::from_lower(below)
        } else {
            Probability::from_upper(above)
        }
    }

    fn moments(&self) -> (T, T) {
        category_moments(self.0.iter().copied())
    }

    fn draw(&self, rng: &mut dyn rand::Rng) -> Option<f64> {
        let sampler =
            rand::distr::weighted::WeightedIndex::new(self.0.iter().map(|p| p.plain())).ok()?;
        Some(rand::RngExt::sample(rng, sampler) as f64)
    }
}

/// The [`Categorical`] distribution whose probabilities are the softmax of `logits`.
///
/// In forward mode each call of `logpdf` goes through all the logits, so give it the observations as one array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CategoricalLogit<P> {
    logits: P,
    /// For one vector of plain floats: the greatest logit, and the log probability of its category.
    peak: Option<(f64, f64)>,
}

impl<P: Argument<Form: Rows>> CategoricalLogit<P> {
    /// The distribution with this vector of logits, or with a row for each observation. A logit of −∞ rules its
    /// category out.
    ///
    /// # Errors
    /// If a logit is +∞ or NaN, or a row has no finite one.
    #[track_caller]
    pub fn new(logits: P) -> Result<Self, Error> {
        check_logits("CategoricalLogit", &logits)?;
        let mut peak = None;
        if const { is_plain::<P::Scalar>() } && extent(&logits).0 == 1 {
            let row = Array1::from_iter(
                tangent::flatten(&detach(ByRef(&logits)))
                    .into_iter()
                    .map(Into::<f64>::into),
            );
            peak = Some((max_element(&row), max_element(log_softmax(&row))));
        }
        Ok(Self { logits, peak })
    }

    /// The log masses of possible categories, if there is one for each row.
    #[track_caller]
    fn one_per_row<J: Container, S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
    ) -> Option<At<J, S>> {
        let (rows, count) = extent(&self.logits);
        if const { <P::Form as Rows>::Each::IS_SCALAR }
            || !is::<J, Vector>()
            || dim_of(x).slice() != [rows]
        {
            return None;
        }
        let x = Column::of::<f64, _>(x, &[rows]);
        let column = |i| match pick(x.get(i), 0, count) {
            Pick::Entry(k) => k,
            Pick::Constant(_) => count,
        };
        let chosen: Arc<[usize]> = (0..rows).map(column).collect();
        if chosen.contains(&count) {
            return None;
        }
        let y: At<Vector, S> = apply(Chosen(chosen), (Lifted::<P, S>::new(&self.logits),));
        is_finite(&y).then(|| known_form::<J, _>(y))
    }
}

by_rows!(
    CategoricalLogit.logits as Logits,
    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        if const { is_plain::<P::Scalar>() }
            && let Some((top, ln_peak)) = self.peak
        {
            return (&look_up::<J, S>(self, &self.logits, x),)
                .broadcast_as::<J, S, _>(|(logit,)| logit - top + ln_peak);
        }
        if let Some(y) = self.one_per_row::<J, S>(x) {
            return y;
        }
        // A tape keeps one table, however many observations ask for it.
        let key = || (TypeId::of::<Logits<()>>(), 0);
        let table = P::recall::<P::Form>(&self.logits, key).unwrap_or_else(|| {
            let last = Axis(dim_of(&self.logits).ndim() - 1);
            let table = log_softmax_axis(ByRef(&self.logits), last);
            P::remember::<P::Form>(&self.logits, key, &table);
            table
        });
        look_up::<J, S>(self, &table, x)
    }
);

/// Log masses.
#[derive(Clone)]
pub struct Logits<T>(Rc<[T]>);

fn logsumexp<T: Double>(x: &[T]) -> T {
    x.iter().copied().fold(T::neg_infinity(), T::logaddexp)
}

impl<T: Double> Logits<T> {
    fn new(logits: Rc<[T]>) -> Self {
        let top = logits
            .iter()
            .fold(f64::NEG_INFINITY, |top, x| top.max(x.plain()));
        let shifted = Vec::from_iter(logits.iter().map(|&x| x - top));
        let total = logsumexp(&shifted);
        Self(shifted.into_iter().map(|x| x - total).collect())
    }
}

impl<T: Double> Law<T> for Logits<T> {
    fn bounds(&self) -> (T, T) {
        categories(self.0.len())
    }

    fn ln_density(&self, k: T) -> T {
        self.0[k.plain() as usize]
    }

    fn tails(&self, k: T) -> Probability<T> {
        let (below, above) = self.0.split_at(k.plain() as usize + 1);
        Probability::from_logit(logsumexp(below) - logsumexp(above))
    }

    fn moments(&self) -> (T, T) {
        category_moments(self.0.iter().map(|x| x.exp()))
    }

    fn draw(&self, rng: &mut dyn rand::Rng) -> Option<f64> {
        Masses(self.0.iter().map(|x| x.plain().exp()).collect()).draw(rng)
    }
}
