//! Each univariate distribution as a measure, and as a sampler.

use chainrules_arrays::{Reshape, flatten, reshape, sum_axis};
use chainrules_core::engine::{Level, Lifted, is, trace};
use chainrules_core::toolkit::is_plain;
use chainrules_core::*;
use measure_base::engine::{Region, shape_of};
use measure_base::{Measure, Root};
use ndarray::{Axis, Dimension};
use rand::Rng;

use crate::Univariate;
use crate::family::Probability;
use crate::law::{Law, ln_mass};
use crate::query::{Quantile, tabulate, with_elements};

pub fn root<D: Univariate>(distribution: &D) -> Root<D::Variate> {
    let dim = distribution.dim();
    let shape = match D::Variate::IS_NESTED {
        true => shape_of(&tabulate::<D::Variate, f64>(&dim, |_| 0.0)),
        false => dim.slice().into(),
    };
    let is_continuous = !(distribution.on_integers() || distribution.is_mixed());
    Root::with_dof(shape, is_continuous.then(|| dim.size()))
}

pub fn atoms<D: Univariate, S: Real>(
    distribution: &D,
    x: &Of<D::Variate, S>,
    flags: &mut Vec<bool>,
) {
    match distribution.is_mixed() {
        true => flags.extend(
            with_elements::<D, f64, S>(distribution, x).map(|(law, x)| law.is_atom(x.plain())),
        ),
        false => root(distribution).atoms::<S>(x, flags),
    }
}

pub fn contains<D: Univariate, S: Real>(distribution: &D, x: &Of<D::Variate, S>) -> bool {
    // A trace cannot follow `admits`, but a finite density says as much.
    let is_traced =
        S::TRACES && (is_plain::<D::Scalar>() || is::<D::Scalar, S>()) && trace::is_on();
    (is_traced && distribution.summed_density::<D::Variate, S>(x).is_finite())
        || with_elements::<D, f64, S>(distribution, x).all(|(law, x)| law.admits(x.plain()))
}

/// The laws run on `S` itself, so that a trace sees which bounds are constants.
pub fn region<D: Univariate, S: Real>(distribution: &D, shape: &[usize]) -> Region<S> {
    if distribution.on_integers() {
        return Region::Discrete;
    } else if distribution.is_mixed() {
        return Region::Other;
    }
    let shape = if D::Variate::IS_SCALAR { &[] } else { shape };
    let laws = (0..shape.iter().product()).map(distribution.laws::<S>(shape));
    let narrow = |(low, high)| (S::narrow(low), S::narrow(high));
    Region::Bounded(laws.map(|law| narrow(law.bounds())).collect())
}

/// The terms of `count` variates, with an axis for the variates.
fn terms<D: Univariate, S: Real>(
    distribution: &D,
    x: &impl Argument<Form: Container>,
    count: usize,
) -> At<Matrix, S> {
    type Stacked<K> = Dense<<<K as Arranged>::Dim as Dimension>::Larger>;
    let dim = distribution.dim();
    let mut stacked = dim.insert_axis(Axis(0));
    stacked[0] = count;
    let x = apply(Reshape(stacked), (ByRef(x),));
    reshape(
        distribution.densities::<Stacked<D::Variate>, S>(&x),
        (count, dim.size()),
    )
}

pub fn log_densities<D: Univariate, S: Real, X: Argument<Form: Container>>(
    distribution: &D,
    x: &X,
    count: usize,
) -> At<Vector, S> {
    if const { !D::Variate::IS_SCALAR } {
        sum_axis(terms::<D, S>(distribution, x, count), Axis(1))
    } else if is::<X::Form, Vector>() {
        engine::known_form::<Vector, _>(distribution.densities::<X::Form, S>(x))
    } else {
        distribution.densities::<Vector, S>(&flatten(ByRef(x)))
    }
}

pub fn summed_log_density<D: Univariate, S: Real, X: Argument<Form: Container>>(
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

pub fn positions<D: Univariate, S: Real>(
    distribution: &D,
    x: &Of<D::Variate, S>,
    out: &mut Vec<Probability<S::Wide>>,
) {
    require_cover::<D, S>();
    out.extend(with_elements::<D, S, S>(distribution, x).map(|(law, x)| law.position(x.widen())));
}

pub fn variate_at<D: Univariate, S: Real>(
    distribution: &D,
    positions: &[Probability<S::Wide>],
) -> Of<D::Variate, S> {
    require_cover::<D, S>();
    let dim = distribution.dim();
    let laws = distribution.laws::<S>(dim.slice());
    tabulate::<D::Variate, S>(&dim, |i| S::narrow(laws(i).point_at(positions[i])))
}

pub fn point_reaching<D: Univariate, S: Real>(distribution: &D, mass: S) -> S {
    distribution.answers::<Point, S>(Quantile, &mass)
}

pub fn ln_mass_within<D: Univariate, S: Real>(distribution: &D, a: S, b: S) -> S {
    require_cover::<D, S>();
    S::narrow(ln_mass(
        &distribution.laws::<S>(&[])(0),
        a.widen(),
        b.widen(),
    ))
}

pub fn sample<D: Univariate>(
    distribution: &D,
    rng: &mut dyn Rng,
) -> Of<D::Variate, <D::Scalar as Level>::Base> {
    let dim = distribution.dim();
    let laws = distribution.laws::<f64>(dim.slice());
    let draw = |i| <D::Scalar as Level>::Base::from_constant(laws(i).variate(rng));
    tabulate::<D::Variate, _>(&dim, draw)
}

/// Implements everything that follows from `Univariate`.
#[doc(hidden)]
#[macro_export]
macro_rules! __as_measure {
    // Its scalar and its form are those that a tuple of parameters promotes to.
    ([$($generics:tt)*] $Type:ty: $Tuple:ty, origins: $origins:expr) => {
        $crate::__as_measure!(
            [$($generics)*] $Type where [$Tuple: Parameters]: <$Tuple as Parameters>::Scalar, <$Tuple as Parameters>::Form, origins: $origins
        );
    };
    ([$($generics:tt)*] $Type:ty where [$($bounds:tt)*]: $Scalar:ty, $Form:ty, origins: $origins:expr) => {
        const _: () = {
            use ::std::result::Result;
            use $crate::Univariate;
            use $crate::__private::{as_measure as shared, *};

            impl<$($generics)*> Measure for $Type where $($bounds)* {
                type Scalar = $Scalar;
                type Variate = $Form;
                type Base = Root<$Form>;

                fn base_measure(&self) -> Root<$Form> {
                    shared::root(self)
                }

                fn link<Nest: Real>(&self, x: &Of<$Form, Nest>) -> Nest {
                    self.summed_density::<$Form, Nest>(x)
                }

                fn contains<Nest: Real>(&self, x: &Of<$Form, Nest>) -> bool {
                    shared::contains::<Self, Nest>(self, x)
                }

                fn mass_at<Nest: Real>(&self) -> Mass<Nest> {
                    Mass::Ln(Nest::zero())
                }

                fn chain<Nest: Real>(&self, x: &Of<$Form, Nest>) -> Nest {
                    self.link::<Nest>(x)
                }

                fn atoms<Nest: Real>(&self, x: &Of<$Form, Nest>, flags: &mut Vec<bool>) {
                    shared::atoms::<Self, Nest>(self, x, flags);
                }

                fn region<Nest: Real>(&self, shape: &[usize]) -> Region<Nest> {
                    shared::region(self, shape)
                }

                fn log_densities<Nest: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> At<Vector, Nest> {
                    shared::log_densities::<Self, Nest, _>(self, x, count)
                }

                fn summed_log_density<Nest: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> Nest {
                    shared::summed_log_density(self, x, count)
                }
            }

            impl<$($generics)*> Transportable for $Type where $($bounds)* {
                fn origins(&self) -> usize {
                    $origins
                }

                fn positions<Nest: Real>(&self, x: &Of<$Form, Nest>, out: &mut Vec<Probability<Nest::Wide>>) -> Result<(), Error> {
                    shared::positions::<Self, Nest>(self, x, out);
                    Ok(())
                }

                fn variate_at<Nest: Real>(&self, positions: &[Probability<Nest::Wide>]) -> Result<Of<$Form, Nest>, Error> {
                    Ok(shared::variate_at::<Self, Nest>(self, positions))
                }
            }

            impl<$($generics)*> Cumulative for $Type where Self: Univariate<Variate = Point> {
                const SEAL: Seal = Seal;

                fn mass_up_to<Nest: Real>(&self, x: Nest) -> Nest {
                    self.tail_masses::<false, false, Point, Nest>(&x)
                }

                fn point_reaching<Nest: Real>(&self, mass: Nest) -> Result<Nest, Error> {
                    Ok(shared::point_reaching(self, mass))
                }

                fn ln_mass_within<Nest: Real>(&self, a: Nest, b: Nest) -> Nest {
                    shared::ln_mass_within(self, a, b)
                }
            }

            impl<$($generics)*> $crate::Moments for $Type where $($bounds)* {
                fn mean(&self) -> At<$Form, $Scalar> {
                    self.summary(Mean)
                }

                fn variance(&self) -> At<$Form, $Scalar> {
                    self.summary(Variance)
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
