//! Ordered categories, which count from 0.

use std::rc::Rc;

use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::Lifted;
use chainrules_core::engine::trace::Traced;
use chainrules_core::toolkit::{dim_of, len_of};
use chainrules_core::*;
use measure_base::engine::{plain_if, require};
use ndarray::Dimension;

use super::rows::{categories, category_moments, pick, split};
use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::family::{Double, FINITE, Probability};
use crate::law::{Kind, Law};
use crate::lookup::{Lookup, Pick};
use crate::opaque::{Scalars, push_row};
use crate::query::{Column, joined};

/// The number of `cutpoints` that lie below `eta` plus logistic noise: P(X ≤ k) = logistic(cₖ − η).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OrderedLogistic<E, C> {
    eta: E,
    cutpoints: C,
}

impl<E: Argument<Form: Container>, C: Argument<Form = Vector>> OrderedLogistic<E, C> {
    /// The distribution on one category more than there are cutpoints. `eta` is a scalar or an array.
    ///
    /// # Errors
    /// If a parameter is not finite, or the cutpoints do not increase.
    #[track_caller]
    pub fn new(eta: E, cutpoints: C) -> Result<Self, Error> {
        FINITE.check("OrderedLogistic", "eta", &eta)?;
        FINITE.check("OrderedLogistic", "cutpoints", &cutpoints)?;
        let values = plain_if(&cutpoints, len_of(&cutpoints), |x| {
            x.is_sorted_by(|a, b| a < b)
        });
        for pair in values.windows(2) {
            require(
                pair[0] < pair[1],
                "OrderedLogistic",
                "each of the cutpoints",
                pair[1],
                "greater than the one before",
            )?;
        }
        Ok(Self { eta, cutpoints })
    }
}

impl<E, C> Kind for OrderedLogistic<E, C> {
    fn on_integers(&self) -> bool {
        true
    }
}

impl<E, C> Univariate for OrderedLogistic<E, C>
where
    E: Argument<Form: Container, Scalar: Promote<C::Scalar>> + Clone,
    C: Argument<Form = Vector> + Clone,
{
    const NAME: &'static str = "OrderedLogistic";
    type Law<T: Double> = OrderedLogistic<T, Rc<[T]>>;

    fn dim(&self) -> <E::Form as Arranged>::Dim {
        dim_of(&self.eta)
    }

    fn laws<S: Real>(
        &self,
        shape: &[usize],
    ) -> impl Fn(usize) -> Self::Law<S::Wide> + use<E, C, S> {
        let (eta, cutpoints) = (
            Column::of::<S, E>(&self.eta, shape),
            split::<S>(&self.cutpoints).remove(0),
        );
        move |index| OrderedLogistic {
            eta: eta.get(index),
            cutpoints: cutpoints.clone(),
        }
    }

    fn push_scalars(&self, scalars: &mut Vec<Traced>) {
        scalars.push(Traced::of(&self.eta));
        push_row(scalars, Traced::of(&self.cutpoints));
    }

    fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Self::Law<T> {
        OrderedLogistic {
            eta: scalars.scalar(),
            cutpoints: scalars.row(),
        }
    }

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        let (dim, count) = (joined::<J, _>(self, x), len_of(&self.cutpoints));
        let x = Column::of::<f64, _>(x, dim.slice());
        // An impossible category gets two equal ends.
        let end = |is_upper: bool| {
            let pick = |i| match pick(x.get(i), usize::from(is_upper), count + 1) {
                Pick::Entry(0) => Pick::Constant(f64::NEG_INFINITY),
                Pick::Entry(place) if place > count => Pick::Constant(f64::INFINITY),
                Pick::Entry(place) => Pick::Entry(place - 1),
                Pick::Constant(outside) => Pick::Constant(outside.exp()),
            };
            engine::pick_out::<J, _, _>(
                Lookup::<J>(dim.clone(), (0..dim.size()).map(pick).collect()),
                Lifted::<C, S>::new(&self.cutpoints),
            )
        };
        (&self.eta, &end(false), &end(true)).broadcast_as::<J, S, _>(|(eta, low, high)| {
            let inside = (low - high).log1mexp() - (eta - high).softplus() - (low - eta).softplus();
            low.eq(high).select(f64::NEG_INFINITY, inside)
        })
    }
}

as_measure!(
    [E: Argument<Form: Container, Scalar: Promote<C::Scalar>> + Clone, C: Argument<Form = Vector> + Clone] OrderedLogistic<E, C> where []:
    Promoted<(E, C)>, E::Form, origins: |_| 0
);

impl<T: Double> Law<T> for OrderedLogistic<T, Rc<[T]>> {
    fn bounds(&self) -> (T, T) {
        categories(self.cutpoints.len() + 1)
    }

    fn ln_density(&self, k: T) -> T {
        let k = k.plain() as usize;
        let low = k
            .checked_sub(1)
            .map_or(T::neg_infinity(), |before| self.cutpoints[before]);
        let high = self.cutpoints.get(k).copied().unwrap_or(T::infinity());
        (low - high).log1mexp() - (self.eta - high).softplus() - (low - self.eta).softplus()
    }

    fn tails(&self, k: T) -> Probability<T> {
        Probability::from_logit(self.cutpoints[k.plain() as usize] - self.eta)
    }

    fn moments(&self) -> (T, T) {
        category_moments((0..=self.cutpoints.len()).map(|k| self.ln_density(T::of(k as f64)).exp()))
    }

    fn draw(&self, rng: &mut dyn rand::Rng) -> Option<f64> {
        let latent = self.eta + rand::RngExt::sample(rng, measure_base::StdLogistic);
        Some(self.cutpoints.partition_point(|&cut| cut < latent) as f64)
    }
}
