//! Ordered categories, which count from 0.

use std::rc::Rc;

use chainrules_broadcast::engine::{Formula, Operands};
use chainrules_core::engine::Lifted;
use chainrules_core::engine::trace::Traced;
use chainrules_core::toolkit::{dim_of, len_of};
use chainrules_core::*;
use measure_base::engine::{plain_if, require};
use measure_base::{StdLogistic, StdNormal};
use ndarray::Dimension;
use rand::{Rng, RngExt};

use super::rows::{categories, category_moments, pick, split};
use crate::__as_measure as as_measure;
use crate::family::{Double, FINITE, Probability};
use crate::law::{Kind, Law, ln_mass};
use crate::location_scale::unshared;
use crate::lookup::{Lookup, Pick};
use crate::opaque::{Scalars, push_row};
use crate::query::{Column, LogPdf, amended, joined};
use crate::scores::{Logit, Probit, Standard};
use crate::{Normal, Univariate};

#[track_caller]
fn check_cutpoints(
    family: &'static str,
    cutpoints: &impl Argument<Form = Vector>,
) -> Result<(), Error> {
    FINITE.check(family, "cutpoints", cutpoints)?;
    let values = plain_if(cutpoints, len_of(cutpoints), |x| {
        x.is_sorted_by(|a, b| a < b)
    });
    match (1..values.len()).find(|&i| values[i - 1] >= values[i]) {
        Some(i) => require(
            false,
            family,
            "each of the cutpoints",
            values[i],
            "greater than the one before",
        )
        .map_err(|error| error.at_element(values.shape(), i)),
        None => Ok(()),
    }
}

/// The cutpoints below and above each category of `x`, in the shape `dim`. An impossible category gets two equal ends.
#[track_caller]
fn ends<J: Container, S: Real, C: Argument<Form = Vector>>(
    cutpoints: &C,
    x: &impl Argument<Form: Container>,
    dim: J::Dim,
) -> (At<J, S>, At<J, S>) {
    let (x, count) = (Column::of::<f64, _>(x, dim.slice()), len_of(cutpoints));
    let end = |is_upper: bool| {
        let pick = |i| match pick(x.get(i), usize::from(is_upper), count + 1) {
            Pick::Entry(0) => Pick::Constant(f64::NEG_INFINITY),
            Pick::Entry(place) if place > count => Pick::Constant(f64::INFINITY),
            Pick::Entry(place) => Pick::Entry(place - 1),
            Pick::Constant(outside) => Pick::Constant(outside.exp()),
        };
        engine::pick_out::<J, _, _>(
            Lookup::<J>(dim.clone(), (0..dim.size()).map(pick).collect()),
            Lifted::<C, S>::new(cutpoints),
        )
    };
    (end(false), end(true))
}

/// The logarithm of the probability that η plus noise on the scale `K` lies between two cutpoints.
#[derive(Clone, Copy)]
struct Category<K>(K);

impl<K: Standard> Formula<3> for Category<K> {
    const NAME: &'static str = "ordered";
    const WHOLE: Option<fn() -> Self> = Some(|| Self(K::default()));
    unshared!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [eta, low, high]: [T; 3], _: [bool; 3]) -> (T, [T; 3]) {
        let (y, [dlow, dhigh]) = K::ln_between(low - eta, high - eta);
        (y, [-(dlow + dhigh), dlow, dhigh])
    }
}

/// Declares the family whose noise is `$Noise` on `$Scale`, with the tails `$position`. `$ln_mass` is that between two cutpoints.
macro_rules! ordered {
    ($(#[$doc:meta])* $Family:ident: $Noise:ident on $Scale:ident, $position:ident, |$eta:ident, $low:ident, $high:ident| $ln_mass:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $Family<E, C> {
            eta: E,
            cutpoints: C,
        }

        impl<E: Argument<Form: Container>, C: Argument<Form = Vector>> $Family<E, C> {
            /// The distribution on one category more than there are cutpoints. `eta` is a scalar or an array.
            ///
            /// # Errors
            /// If a parameter is not finite, or the cutpoints do not increase.
            #[track_caller]
            pub fn new(eta: E, cutpoints: C) -> Result<Self, Error> {
                FINITE.check(stringify!($Family), "eta", &eta)?;
                check_cutpoints(stringify!($Family), &cutpoints)?;
                Ok(Self { eta, cutpoints })
            }
        }

        impl<E, C> Kind for $Family<E, C> {
            fn on_integers(&self) -> bool {
                true
            }
        }

        impl<E, C> Univariate for $Family<E, C>
        where
            E: Argument<Form: Container, Scalar: Promote<C::Scalar>> + Clone,
            C: Argument<Form = Vector> + Clone,
        {
            const NAME: &'static str = stringify!($Family);
            type Law<T: Double> = $Family<T, Rc<[T]>>;
            type Scale = Logit;

            fn dim(&self) -> <E::Form as Arranged>::Dim {
                dim_of(&self.eta)
            }

            fn laws<S: Real>(&self, shape: &[usize]) -> impl Fn(usize) -> Self::Law<S::Wide> + use<E, C, S> {
                let (eta, cutpoints) = (Column::of::<S, E>(&self.eta, shape), split::<S>(&self.cutpoints).remove(0));
                move |index| $Family { eta: eta.get(index), cutpoints: cutpoints.clone() }
            }

            fn push_scalars(&self, scalars: &mut Vec<Traced>) {
                scalars.push(Traced::of(&self.eta));
                push_row(scalars, Traced::of(&self.cutpoints));
            }

            fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Self::Law<T> {
                $Family { eta: scalars.scalar(), cutpoints: scalars.row() }
            }

            fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
                let (low, high) = ends::<J, S, C>(&self.cutpoints, x, joined::<J, _>(self, x));
                let known = (&self.eta, &low, &high).map_as::<J, S>(Category($Scale));
                amended::<J, S, Self>(self, LogPdf, x, known)
            }
        }

        as_measure!(
            [E: Argument<Form: Container, Scalar: Promote<C::Scalar>> + Clone, C: Argument<Form = Vector> + Clone] $Family<E, C> where []:
            Promoted<(E, C)>, E::Form, origins: 0
        );

        impl<T: Double> Law<T> for $Family<T, Rc<[T]>> {
            fn bounds(&self) -> (T, T) {
                categories(self.cutpoints.len() + 1)
            }

            fn ln_density(&self, k: T) -> T {
                let (k, $eta) = (k.plain() as usize, self.eta);
                let $low = k.checked_sub(1).map_or(T::neg_infinity(), |before| self.cutpoints[before]);
                let $high = self.cutpoints.get(k).copied().unwrap_or(T::infinity());
                $ln_mass
            }

            fn tails(&self, k: T) -> Probability<T> {
                Probability::$position(self.cutpoints[k.plain() as usize] - self.eta)
            }

            fn moments(&self) -> (T, T) {
                category_moments((0..=self.cutpoints.len()).map(|k| self.ln_density(T::of(k as f64)).exp()))
            }

            fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
                let latent = self.eta + rng.sample::<f64, _>($Noise);
                Some(self.cutpoints.partition_point(|&cut| cut < latent) as f64)
            }
        }
    };
}

ordered! {
    /// The number of `cutpoints` that lie below `eta` plus logistic noise: P(X ≤ k) = logistic(cₖ − η).
    OrderedLogistic: StdLogistic on Logit, from_logit, |eta, low, high| (low - high).log1mexp() - (eta - high).softplus() - (low - eta).softplus()
}

ordered! {
    /// The number of `cutpoints` that lie below `eta` plus standard normal noise: P(X ≤ k) = Φ(cₖ − η).
    OrderedProbit: StdNormal on Probit, from_normal, |eta, low, high| ln_mass(&Normal { mu: eta, sigma: T::one() }, low, high)
}
