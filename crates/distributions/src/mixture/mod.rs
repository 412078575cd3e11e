//! A draw from one of several distributions.

use chainrules_core::engine::trace;
use chainrules_core::engine::trace::Traced;
use chainrules_core::toolkit::{dim_of, is_plain};
use measure_base::engine::{is_one, plain_if, require, scalars};
pub(crate) mod kernel;

use std::rc::Rc;

use chainrules_arrays::sum;
use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::num_traits::Float;
use chainrules_core::*;
use ndarray::{Dimension, IxDyn};
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::family::declare::Parameters;
use crate::family::{Double, PROBABILITY, Probability};
use crate::law::{Kind, Law};
use crate::opaque::{Rebuild, Scalars, push_row};
use crate::query::Column;

/// A mixture of univariate distributions that are all continuous or all discrete.
///
/// ```
/// use distributions::*;
///
/// let alike = Mixture::new(&[0.25, 0.75], [Normal::new(-2.0, 1.0)?, Normal::new(2.0, 1.0)?])?;
/// assert_eq!((alike.mean(), alike.variance()), (1.0, 4.0));
///
/// let unlike = Mixture::new(&[0.5, 0.5], (Uniform::new(0.0, 1.0)?, Pareto::new(2.0, 1.0)?))?;
/// assert_eq!(unlike.logpdf(0.5), 0.5_f64.ln());
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mixture<W, C> {
    weights: W,
    components: C,
}

type Laws<'a, T> = Box<dyn Fn(usize) -> Box<dyn Law<T>> + 'a>;

mod sealed {
    pub trait Sealed {}
}

/// An array or a `Vec` of univariate distributions, or a tuple of up to six of different types.
pub trait Components: Clone + sealed::Sealed {
    /// An argument with the scalar and the form that all their parameters promote to.
    #[doc(hidden)]
    type Like: Argument<Form: Container>;

    /// The shape of each, and whether it is discrete.
    #[doc(hidden)]
    fn kinds(&self) -> Vec<(IxDyn, bool)>;

    #[doc(hidden)]
    fn each_law<S: Real>(&self, shape: &[usize]) -> Vec<Laws<'_, S::Wide>>;

    #[doc(hidden)]
    #[track_caller]
    fn each_density<J: Container, S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
    ) -> Vec<At<J, S>>;

    #[doc(hidden)]
    fn push_each(&self, scalars: &mut Vec<Traced>);

    #[doc(hidden)]
    fn each_from<T: Double>(scalars: &mut Scalars<T>, count: usize) -> Vec<Rc<dyn Law<T>>>;

    #[doc(hidden)]
    fn mixed_density<S: Real>(&self, weights: &[S], x: &[S::Base]) -> Option<S>;
}

type Like<D> = Of<<D as measure_base::Measure>::Variate, <D as measure_base::Measure>::Scalar>;

fn boxed<'a, D: Univariate + 'a, S: Real>(component: &D, shape: &[usize]) -> Laws<'a, S::Wide> {
    let laws = component.laws::<S>(shape);
    Box::new(move |index| Box::new(laws(index)))
}

/// `$each!(self, |component| value)` gives the `Vec` of the values.
macro_rules! components {
    ([$($generics:tt)*] $Components:ty where [$($bounds:tt)*], $Like:ty, $each:ident $members:tt [$($D:ident)*]) => {
        impl<$($generics)*> sealed::Sealed for $Components {}

        impl<$($generics)*> Components for $Components where $($bounds)* {
            type Like = $Like;

            fn kinds(&self) -> Vec<(IxDyn, bool)> {
                components!(@$each $members self, |d| (d.dim().into_dyn(), d.on_integers()))
            }

            fn each_law<S: Real>(&self, shape: &[usize]) -> Vec<Laws<'_, S::Wide>> {
                components!(@$each $members self, |d| boxed::<_, S>(d, shape))
            }

            fn each_density<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> Vec<At<J, S>> {
                components!(@$each $members self, |d| d.densities::<J, S>(x))
            }

            fn push_each(&self, scalars: &mut Vec<Traced>) {
                let _: Vec<()> = components!(@$each $members self, |d| d.push_scalars(scalars));
            }

            fn each_from<T: Double>(scalars: &mut Scalars<T>, count: usize) -> Vec<Rc<dyn Law<T>>> {
                let kinds: &[Rebuild<Rc<dyn Law<T>>, T>] = &[$(|scalars| Rc::new($D::law_from(scalars))),*];
                kinds.iter().cycle().take(count).map(|rebuild| rebuild(scalars)).collect()
            }

            fn mixed_density<S: Real>(&self, _weights: &[S], _x: &[S::Base]) -> Option<S> {
                components!(@mixed $each self _weights _x)
            }
        }
    };
    (@mixed list $this:ident $weights:ident $x:ident) => { Univariate::mixed_density($this, $weights, $x) };
    (@mixed tuple $($unused:ident)*) => { None };
    (@list [] $this:ident, |$d:ident| $value:expr) => { $this.iter().map(|$d| $value).collect() };
    (@tuple [$($i:tt)*] $this:ident, |$d:ident| $value:expr) => { vec![$({ let $d = &$this.$i; $value }),*] };
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($D:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        components!(
            [$($D: Univariate),*] ($($D,)*) where [($(Like<$D>,)*): Parameters],
            Of<<($(Like<$D>,)*) as Parameters>::Form, <($(Like<$D>,)*) as Parameters>::Scalar>, tuple [$($i)*] [$($D)*]
        );
    };
}
components!([D: Univariate] Vec<D> where [], Like<D>, list [] [D]);
components!([D: Univariate, const N: usize] [D; N] where [], Like<D>, list [] [D]);
__for_each_arity!(components);

impl<W: Argument<Form = Vector>, C: Components> Mixture<W, C> {
    /// The mixture that gives each component its weight. The parameters of the components may be arrays.
    ///
    /// # Errors
    /// Unless the weights are a probability vector with an element per component, the components' shapes
    /// broadcast together, and all or none of them are discrete.
    #[track_caller]
    pub fn new(weights: W, components: C) -> Result<Self, Error> {
        let (count, kinds) = (
            PROBABILITY.check("Mixture", "weights", &weights)?,
            components.kinds(),
        );
        if count[0] != kinds.len() {
            return Err(Error::shape_mismatch(
                "Mixture",
                count.slice(),
                &[kinds.len()][..],
            ));
        }
        let sum = plain_if(&weights, count[0], |weights| is_one(weights.iter().sum()))
            .iter()
            .sum();
        require(is_one(sum), "Mixture", "the sum of the weights", sum, "1")?;
        check_shapes(
            "Mixture",
            &Vec::from_iter(kinds.iter().map(|(dim, _)| dim.slice())),
        )?;
        match kinds.iter().all(|kind| kind.1 == kinds[0].1) {
            true => Ok(Self {
                weights,
                components,
            }),
            false => Err(Error::IncompatibleMeasures {
                function: "Mixture",
                reason: "some components are discrete and some are not: add such measures with `superpose`",
            }),
        }
    }
}

impl<W: Argument<Form = Vector>, C: Components> Mixture<W, C> {
    /// The log likelihood of an array of data, where the components have one pass for it.
    #[track_caller]
    fn in_one_pass<S: Real, X: Argument<Form: Container>>(&self, x: &X) -> Option<S> {
        if const { !is_plain::<X::Scalar>() || X::Form::IS_SCALAR } || (S::TRACES && trace::is_on())
        {
            return None;
        }
        let (weights, x) = (
            scalars::<S, W>(&self.weights),
            X::operand::<S::Base>(x).peek(),
        );
        // The slope in a weight of 0 is not that in its logarithm.
        if weights.iter().any(S::is_zero) {
            return None;
        }
        self.components.mixed_density(
            &Vector::elements(&weights),
            &X::Form::elements::<S::Base>(&x),
        )
    }
}

/// Each weight with its term. Those of weight 0 come last, so that their slopes have a total to be measured by.
fn by_weight<T: Real, X>(weights: impl IntoIterator<Item = T>, terms: Vec<X>) -> [Vec<(T, X)>; 2] {
    weights
        .into_iter()
        .zip(terms)
        .partition(|(weight, _)| !weight.is_zero())
        .into()
}

impl<W: Argument<Form = Vector>, C: Components> Kind for Mixture<W, C> {
    fn on_integers(&self) -> bool {
        self.components.kinds()[0].1
    }
}

impl<W, C: Components> Univariate for Mixture<W, C>
where
    W: Argument<Form = Vector, Scalar: Promote<<C::Like as Argument>::Scalar>> + Clone,
{
    const NAME: &'static str = "Mixture";
    type Law<T: Double> = Blend<T>;

    fn dim(&self) -> <Self::Variate as Arranged>::Dim {
        join_axes(
            Self::NAME,
            &Vec::from_iter(self.components.kinds().iter().map(|(dim, _)| dim.slice())),
        )
    }

    fn laws<S: Real>(&self, shape: &[usize]) -> impl Fn(usize) -> Blend<S::Wide> + use<W, C, S> {
        let (weights, len) = (
            Column::of::<S, W>(&self.weights, dim_of(&self.weights).slice()),
            shape.iter().product(),
        );
        let laws = self.components.each_law::<S>(shape);
        let blend = |index| {
            Blend(
                laws.iter()
                    .enumerate()
                    .map(|(k, law)| (weights.get(k), law(index).into()))
                    .collect(),
            )
        };
        let blends = Vec::from_iter((0..len).map(blend));
        move |index| blends[index].clone()
    }

    fn push_scalars(&self, scalars: &mut Vec<Traced>) {
        push_row(scalars, Traced::of(&self.weights));
        self.components.push_each(scalars);
    }

    fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Blend<T> {
        let weights = scalars.row();
        Blend(
            weights
                .iter()
                .copied()
                .zip(C::each_from(scalars, weights.len()))
                .collect(),
        )
    }

    fn summed_density<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> S {
        self.in_one_pass(x)
            .unwrap_or_else(|| sum(self.densities::<J, S>(x)))
    }

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        let [present, absent] = by_weight(
            scalars::<W::Scalar, W>(&self.weights),
            self.components.each_density::<J, S>(x),
        );
        let mut terms = present.into_iter().map(|(weight, y)| (y, weight.ln()));
        let (mut total, mut offset) = terms.next().expect("the weights sum to 1");
        for (y, ln_weight) in terms {
            total = (&total, &offset, &y, &ln_weight)
                .broadcast_as::<J, S, _>(|(a, wa, b, wb)| (a + wa).logaddexp(b + wb));
            offset = Default::default();
        }
        if !offset.is_hard_zero() {
            total = (&total, &offset)
                .broadcast_as::<J, S, _>(|(a, wa)| a.eq(f64::NEG_INFINITY).select(a, a + wa));
        }
        absent.into_iter().fold(total, |total, (weight, y)| {
            (&total, &y, &weight).broadcast_as::<J, S, _>(|(a, b, w)| {
                a.eq(f64::NEG_INFINITY)
                    .select(a, a + w.strong_mul((b - a).exp()).ln_1p())
            })
        })
    }
}

as_measure!(
    [W: Argument<Form = Vector, Scalar: Promote<<C::Like as Argument>::Scalar>> + Clone, C: Components] Mixture<W, C> where []:
    Promoted<(W, C::Like)>, <C::Like as Argument>::Form, origins: |_| 0
);

/// The law of a mixture.
#[derive(Clone)]
pub struct Blend<T>(Vec<(T, Rc<dyn Law<T>>)>);

impl<T: Double> Blend<T> {
    /// ln Σ weight · exp(`ln_term`).
    fn ln_mean(&self, ln_term: impl Fn(&dyn Law<T>) -> T) -> T {
        let [present, absent] = by_weight(
            self.0.iter().map(|part| part.0),
            self.0.iter().map(|part| ln_term(&*part.1)).collect(),
        );
        match present
            .into_iter()
            .fold(T::neg_infinity(), |total, (weight, y)| {
                total.logaddexp(y + weight.ln())
            }) {
            total if total.is_infinite() => total,
            total => {
                total
                    + absent
                        .into_iter()
                        .map(|(weight, y)| weight.strong_mul((y - total).exp()))
                        .sum::<T>()
                        .ln_1p()
            }
        }
    }

    fn present(&self) -> impl Iterator<Item = &dyn Law<T>> {
        self.0
            .iter()
            .filter(|part| !part.0.is_zero())
            .map(|part| &*part.1)
    }
}

impl<T: Double> Kind for Blend<T> {
    fn on_integers(&self) -> bool {
        self.0[0].1.on_integers()
    }
}

impl<T: Double> Law<T> for Blend<T> {
    fn bounds(&self) -> (T, T) {
        self.present()
            .map(Law::bounds)
            .fold((T::infinity(), T::neg_infinity()), |(a, b), (low, high)| {
                (a.min(low), b.max(high))
            })
    }

    fn admits(&self, x: T) -> bool {
        self.present().any(|law| law.admits(x))
    }

    fn ln_density(&self, x: T) -> T {
        self.ln_mean(|law| law.ln_pdf(x))
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_logit(
            self.ln_mean(|law| law.position(x).ln_lower())
                - self.ln_mean(|law| law.position(x).ln_upper()),
        )
    }

    fn moments(&self) -> (T, T) {
        let parts = Vec::from_iter(self.0.iter().map(|(weight, law)| (*weight, law.moments())));
        let mean: T = parts
            .iter()
            .map(|&(weight, (mean, _))| weight.strong_mul(mean))
            .sum();
        let spread = |&(weight, (own, variance)): &(T, (T, T))| {
            weight.strong_mul(variance + (own - mean).powi(2))
        };
        (
            mean,
            if mean.is_infinite() {
                mean.abs()
            } else {
                parts.iter().map(spread).sum()
            },
        )
    }

    fn center(&self) -> f64 {
        self.0
            .iter()
            .map(|(weight, law)| weight.plain().strong_mul(law.center()))
            .sum()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let chosen = rng.sample(WeightedIndex::new(self.0.iter().map(|part| part.0.plain())).ok()?);
        Some(self.0[chosen].1.variate(rng))
    }
}
