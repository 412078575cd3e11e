//! A draw from one of several distributions.

mod components;
pub(crate) mod kernel;
mod law;

use chainrules_arrays::{index_axis, sum};
use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::engine::trace::{self, Traced};
use chainrules_core::toolkit::{dim_of, is_plain};
use chainrules_core::*;
use measure_base::engine::scalars;
use ndarray::{Axis, Dimension, IxDyn};

pub use components::Components;
use law::Blend;

use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::among::{All, Among};
use crate::discrete::rows::{Rows, check_probabilities, extent, split};
use crate::family::{Double, POSITIVE};
use crate::law::Kind;
use crate::opaque::{Scalars, push_row};
use crate::query::meets;
use crate::scores::{Logit, tails_by_scores};
use crate::wrappers::require_unmixed;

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

/// The mixture from [`Mixture::by_row`], which has weights of its own for each observation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MixtureByRow<W, C> {
    weights: W,
    components: C,
}

/// The shapes that broadcast to that of a mixture.
fn shapes(weights: &impl Argument<Form: Rows>, components: &impl Components) -> Vec<IxDyn> {
    let (dim, kinds) = (dim_of(weights), components.kinds());
    let rows = IxDyn(&dim.slice()[..dim.ndim() - 1]);
    kinds.into_iter().map(|kind| kind.0).chain([rows]).collect()
}

#[track_caller]
fn check(weights: &impl Argument<Form: Rows>, components: &impl Components) -> Result<(), Error> {
    let kinds = components.kinds();
    if extent(weights).1 != kinds.len() {
        return Err(Error::shape_mismatch(
            "Mixture",
            dim_of(weights).slice(),
            &[kinds.len()][..],
        ));
    }
    check_probabilities(["Mixture", "weights", "the sum of the weights"], weights)?;
    check_shapes(
        "Mixture",
        &Vec::from_iter(shapes(weights, components).iter().map(IxDyn::slice)),
    )?;
    require_unmixed("Mixture", kinds.iter().any(|kind| kind.2))?;
    match kinds.iter().all(|kind| kind.1 == kinds[0].1) {
        true => Ok(()),
        false => Err(Error::IncompatibleMeasures {
            function: "Mixture",
            reason: "some components are discrete and some are not: add such measures with `superpose`",
        }),
    }
}

impl<W: Argument<Form = Vector>, C: Components> Mixture<W, C> {
    /// The mixture that gives each component its weight. The parameters of the components may be arrays.
    ///
    /// # Errors
    /// Unless the weights are a probability vector with an element per component, the components' shapes
    /// broadcast together, and all or none of them are discrete.
    #[track_caller]
    pub fn new(weights: W, components: C) -> Result<Self, Error> {
        check(&weights, &components)?;
        Ok(Self {
            weights,
            components,
        })
    }
}

impl<W: Argument<Form = Matrix>, C: Components> Mixture<W, C> {
    /// The mixtures whose weights are the rows of a matrix, one for each observation.
    ///
    /// # Errors
    /// As for [`new`](Mixture::new), and if the components' shapes do not broadcast with the number of rows.
    #[track_caller]
    pub fn by_row(weights: W, components: C) -> Result<MixtureByRow<W, C>, Error> {
        check(&weights, &components)?;
        Ok(MixtureByRow {
            weights,
            components,
        })
    }
}

impl<W: Argument<Form = Vector>, C: Components> Mixture<W, C> {
    #[track_caller]
    fn columns(&self) -> Vec<W::Scalar> {
        scalars::<W::Scalar, W>(&self.weights).to_vec()
    }

    /// The log likelihood of an array of data, where the components have one pass for it.
    #[track_caller]
    fn in_one_pass<S: Real, X: Argument<Form: Container>>(&self, x: &X) -> Option<S> {
        if const { !is_plain::<X::Scalar>() || X::Form::IS_SCALAR } || (S::TRACES && trace::is_on())
        {
            return None;
        }
        let weights = scalars::<S, W>(&self.weights);
        let x = X::operand::<S::Base>(x).peek();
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

impl<W: Argument<Form = Matrix>, C: Components> MixtureByRow<W, C> {
    #[track_caller]
    fn columns(&self) -> Vec<At<Vector, W::Scalar>> {
        let mut columns = Vec::new();
        for k in 0..extent(&self.weights).1 {
            columns.push(index_axis(ByRef(&self.weights), Axis(1), k));
        }
        columns
    }

    fn in_one_pass<S, X>(&self, _: &X) -> Option<S> {
        None
    }
}

/// ln Σ weight · exp(term).
#[track_caller]
fn ln_blend<G: Among, J: Container, S: Real, A: Argument<Form: Container>>(
    among: G,
    (weights, has_zero): (&[A], bool),
    terms: &[At<J, S>],
) -> At<J, S> {
    let (mut present, mut ln_weights) = (terms.to_vec(), Vec::new());
    for (weight, y) in weights.iter().zip(&mut present) {
        let weight = among.of(weight);
        ln_weights.push((&weight,).broadcast_as::<G::Form<A::Form>, A::Scalar, _>(|(w,)| w.ln()));
        if has_zero {
            *y = (&weight, &*y)
                .broadcast_as::<J, S, _>(|(w, y)| w.eq(0.0).select(f64::NEG_INFINITY, y));
        }
    }
    let mut total = match (&present[..], &ln_weights[..]) {
        ([a, b, ..], [wa, wb, ..]) => {
            (a, wa, b, wb).broadcast_as::<J, S, _>(|(a, wa, b, wb)| (a + wa).logaddexp(b + wb))
        }
        _ => (&present[0], &ln_weights[0])
            .broadcast_as::<J, S, _>(|(a, wa)| a.eq(f64::NEG_INFINITY).select(a, a + wa)),
    };
    for (y, ln_weight) in present.iter().zip(&ln_weights).skip(2) {
        total = (&total, y, ln_weight).broadcast_as::<J, S, _>(|(a, b, wb)| a.logaddexp(b + wb));
    }
    // The slope in a weight of 0 is not that in its logarithm.
    if const { !is_plain::<A::Scalar>() } && has_zero {
        for (weight, y) in weights.iter().zip(terms) {
            total = (&total, y, &among.of(weight)).broadcast_as::<J, S, _>(|(a, b, w)| {
                (w.eq(0.0) & a.ne(f64::NEG_INFINITY))
                    .select(a + w.strong_mul((b - a).exp()).ln_1p(), a)
            });
        }
    }
    total
}

/// Implements `Univariate` for a mixture whose weights have the form `$Weights`.
macro_rules! mixture {
    ($Mixture:ident by $Weights:ident where [$($bounds:tt)*]: $Variate:ty) => {
        impl<W: Argument<Form = $Weights>, C: Components> Kind for $Mixture<W, C> {
            fn on_integers(&self) -> bool {
                self.components.kinds()[0].1
            }
        }

        impl<W, C: Components> Univariate for $Mixture<W, C>
        where
            W: Argument<Form = $Weights, Scalar: Promote<<C::Like as Argument>::Scalar>> + Clone,
            $($bounds)*
        {
            const NAME: &'static str = "Mixture";
            type Law<T: Double> = Blend<T>;
            type Scale = Logit;
            tails_by_scores!();

            fn dim(&self) -> <Self::Variate as Arranged>::Dim {
                join_axes(Self::NAME, &Vec::from_iter(shapes(&self.weights, &self.components).iter().map(IxDyn::slice)))
            }

            fn laws<S: Real>(&self, shape: &[usize]) -> impl Fn(usize) -> Blend<S::Wide> + use<W, C, S> {
                let (rows, laws) = (split::<S>(&self.weights), self.components.each_law::<S>(shape));
                // The rows lie along the last axis of any shape that they broadcast to.
                let blend = |index: usize| Blend(rows[index % rows.len()].iter().zip(&laws).map(|(&weight, law)| (weight, law(index).into())).collect());
                let blends = Vec::from_iter((0..shape.iter().product()).map(blend));
                move |index| blends[index].clone()
            }

            fn push_scalars(&self, scalars: &mut Vec<Traced>) {
                push_row(scalars, Traced::of(&self.weights));
                self.components.push_each(scalars);
            }

            fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Blend<T> {
                let weights = scalars.row();
                Blend(weights.iter().copied().zip(C::each_from(scalars, weights.len())).collect())
            }

            fn summed_among<G: Among, J: Container, S: Real>(&self, among: G, x: &impl Argument<Form: Container>) -> S {
                if const { G::IS_ALL } && let Some(total) = self.in_one_pass(x) {
                    return total;
                }
                sum(among.taken::<J, S>(self.densities::<J, S>(x)))
            }

            fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
                let (columns, has_zero) = (self.columns(), !meets(&self.weights, POSITIVE));
                ln_blend::<_, J, S, _>(All, (&columns, has_zero), &self.components.each_density::<J, S>(x))
            }

            fn scores<G: Among, J: Container, S: Real>(&self, among: G, x: &impl Argument<Form: Container>) -> At<G::Form<J>, S> {
                let (columns, has_zero) = (self.columns(), !meets(&self.weights, POSITIVE));
                let (below, above): (Vec<_>, Vec<_>) = self.components.each_tails::<G, J, S>(among, x).into_iter().unzip();
                let below = ln_blend::<G, G::Form<J>, S, _>(among, (&columns, has_zero), &below);
                let above = ln_blend::<G, G::Form<J>, S, _>(among, (&columns, has_zero), &above);
                (&below, &above).broadcast_as::<G::Form<J>, S, _>(|(below, above)| below - above)
            }
        }

        as_measure!(
            [W: Argument<Form = $Weights, Scalar: Promote<<C::Like as Argument>::Scalar>> + Clone, C: Components] $Mixture<W, C> where [$($bounds)*]:
            Promoted<(W, C::Like)>, $Variate, origins: 0
        );
    };
}
mixture!(Mixture by Vector where []: <C::Like as Argument>::Form);
mixture!(MixtureByRow by Matrix where [Vector: Join<<C::Like as Argument>::Form>]: <Vector as Join<<C::Like as Argument>::Form>>::Output);
