//! Each univariate distribution as a measure, and as a sampler.

use chainrules_arrays::{flatten, reshape, sum_axis};
use chainrules_core::engine::{Level, Lifted, is, trace};
use chainrules_core::*;
use measure_base::Root;
use measure_base::engine::{Probability, shape_of};
use ndarray::{Axis, Dimension, IxDyn};
use rand::Rng;

use crate::Univariate;
use crate::law::Law;
use crate::query::{tabulate, with_elements};

pub(crate) fn root<D: Univariate>(distribution: &D) -> Root<D::Variate> {
    let dim = distribution.dim();
    let shape = match D::Variate::IS_NESTED {
        true => shape_of(&tabulate::<D::Variate, f64>(&dim, |_| 0.0)),
        false => dim.slice().into(),
    };
    if distribution.on_integers() {
        Root::counting(shape)
    } else {
        Root::lebesgue(shape, dim.size())
    }
}

pub(crate) fn contains<D: Univariate, S: Real>(distribution: &D, x: &Of<D::Variate, S>) -> bool {
    // A trace cannot follow `admits`, but a finite density says as much.
    let is_traced = S::TRACES && (D::Scalar::DEPTH == 0 || is::<D::Scalar, S>()) && trace::is_on();
    (is_traced && distribution.summed_density::<D::Variate, S>(x).is_finite())
        || with_elements::<D, f64, S>(distribution, x).all(|(law, x)| law.admits(x.plain()))
}

/// The terms of `count` variates, with an axis for the variates.
fn terms<D: Univariate, S: Real>(
    distribution: &D,
    x: &impl Argument<Form: Container>,
    count: usize,
) -> At<Matrix, S> {
    let dim = distribution.dim();
    let x = reshape(ByRef(x), IxDyn(&[&[count], dim.slice()].concat()));
    reshape(
        distribution.densities::<Dense<IxDyn>, S>(&x),
        (count, dim.size()),
    )
}

pub(crate) fn log_densities<D: Univariate, S: Real, X: Argument<Form: Container>>(
    distribution: &D,
    x: &X,
    count: usize,
) -> At<Vector, S> {
    if const { !D::Variate::IS_SCALAR } {
        sum_axis(terms::<D, S>(distribution, x, count), Axis(1))
    } else if is::<X::Form, Vector>() {
        engine::retype(distribution.densities::<X::Form, S>(x))
    } else {
        distribution.densities::<Vector, S>(&flatten(ByRef(x)))
    }
}

pub(crate) fn summed_log_density<D: Univariate, S: Real, X: Argument<Form: Container>>(
    distribution: &D,
    x: &X,
    count: usize,
) -> S {
    if const { D::Variate::IS_SCALAR } {
        distribution.summed_density::<X::Form, S>(x)
    } else {
        chainrules_arrays::sum(terms::<D, S>(distribution, x, count))
    }
}

/// Panics unless `S` can hold the derivatives of the parameters, which `laws` would leave behind.
fn require_cover<D: Univariate, S: Real>() {
    Lifted::<D::Scalar, S>::new(&Default::default());
}

pub(crate) fn positions<D: Univariate, S: Real>(
    distribution: &D,
    x: &Of<D::Variate, S>,
    out: &mut Vec<Probability<S::Wide>>,
) {
    require_cover::<D, S>();
    out.extend(with_elements::<D, S, S>(distribution, x).map(|(law, x)| law.position(x.widen())));
}

pub(crate) fn variate_at<D: Univariate, S: Real>(
    distribution: &D,
    positions: &[Probability<S::Wide>],
) -> Of<D::Variate, S> {
    require_cover::<D, S>();
    let dim = distribution.dim();
    let laws = distribution.laws::<S>(dim.slice());
    tabulate::<D::Variate, S>(&dim, |i| S::narrow(laws(i).point_at(positions[i])))
}

pub(crate) fn sample<D: Univariate>(
    distribution: &D,
    rng: &mut dyn Rng,
) -> Of<D::Variate, <D::Scalar as Level>::Base> {
    let dim = distribution.dim();
    let laws = distribution.laws::<f64>(dim.slice());
    let mut draw = |i| <D::Scalar as Level>::Base::from_constant(laws(i).variate(rng));
    if const { D::Variate::IS_SCALAR } {
        engine::retype(draw(0))
    } else {
        tabulate::<D::Variate, _>(&dim, draw)
    }
}

/// Implements everything that follows from `Univariate`.
macro_rules! as_measure {
    ([$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Scalar:ty, $Form:ty, origins: |$this:pat_param| $origins:expr) => {
        const _: () = {
            use chainrules_core::engine::Level;
            use chainrules_core::*;
            use measure_base::engine::Probability;
            use measure_base::{Mass, Measure, Root, Transportable};
            use $crate::{Univariate, as_measure as shared};

            impl<$($generics)*> Measure for $Type where $($bounds)* {
                type Scalar = $Scalar;
                type Variate = $Form;
                type Base = Root<$Form>;

                fn base_measure(&self) -> Root<$Form> {
                    shared::root(self)
                }

                fn link<Z: Real>(&self, x: &Of<$Form, Z>) -> Z {
                    self.summed_density::<$Form, Z>(x)
                }

                fn contains<Z: Real>(&self, x: &Of<$Form, Z>) -> bool {
                    shared::contains::<Self, Z>(self, x)
                }

                fn mass_at<Z: Real>(&self) -> Mass<Z> {
                    Mass::Ln(Z::zero())
                }

                fn chain<Z: Real>(&self, x: &Of<$Form, Z>) -> Z {
                    self.link::<Z>(x)
                }

                fn log_densities<Z: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> At<Vector, Z> {
                    shared::log_densities::<Self, Z, _>(self, x, count)
                }

                fn summed_log_density<Z: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> Z {
                    shared::summed_log_density(self, x, count)
                }
            }

            impl<$($generics)*> Transportable for $Type where $($bounds)* {
                fn origins(&self) -> usize {
                    let $this = self;
                    $origins
                }

                fn positions<Z: Real>(&self, x: &Of<$Form, Z>, out: &mut Vec<Probability<Z::Wide>>) -> Result<(), Error> {
                    shared::positions::<Self, Z>(self, x, out);
                    Ok(())
                }

                fn variate_at<Z: Real>(&self, positions: &[Probability<Z::Wide>]) -> Result<Of<$Form, Z>, Error> {
                    Ok(shared::variate_at::<Self, Z>(self, positions))
                }
            }

            impl<$($generics)*> $crate::Moments for $Type where $($bounds)* {
                fn mean(&self) -> At<$Form, $Scalar> {
                    self.summary($crate::query::Mean)
                }

                fn variance(&self) -> At<$Form, $Scalar> {
                    self.summary($crate::query::Variance)
                }
            }

            impl<$($generics)*> rand::distr::Distribution<Of<$Form, <$Scalar as Level>::Base>> for $Type where $($bounds)* {
                fn sample<Generator: rand::Rng + ?Sized>(&self, mut rng: &mut Generator) -> Of<$Form, <$Scalar as Level>::Base> {
                    shared::sample(self, &mut rng)
                }
            }
        };
    };
}
pub(crate) use as_measure;
