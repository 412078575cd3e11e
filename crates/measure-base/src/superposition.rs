//! Sums of measures.

use std::cmp::Ordering;
use std::marker::PhantomData;

use chainrules_core::*;
use rand::distr::Distribution;
use rand::{Rng, RngExt};

use crate::measure::concentration;
use crate::requirement::{PROBABILITY, require_shape};
use crate::{Dirac, Mass, Measure, Weighted, lift};

/// The sum of two measures. It is not normalised: a mixture is a sum of [`weighted`](crate::weighted) ones.
/// Where one has an atom and the other is continuous, the density is the mass of the atom.
///
/// # Panics
/// If their variates differ in shape. A draw panics unless both masses are known and finite.
#[track_caller]
pub fn superpose<A, B, S>(a: A, b: B) -> Superposition<A, B, S>
where
    A: Measure<Scalar: Promote<B::Scalar, Output = S>>,
    B: Measure<Variate = A::Variate>,
{
    if let Err(error) = require_shape("superpose", a.shape(), b.shape()) {
        panic!("{error}");
    }
    Superposition(a, b, PhantomData)
}

/// `weight` times `slab`, plus 1 − `weight` at exactly 0. Over a discrete slab this is zero inflation.
///
/// # Errors
/// Unless `weight` is from 0 to 1.
#[track_caller]
pub fn spike_mixture<M, W, S: Real>(slab: M, weight: W) -> Result<SpikeMixture<M, S>, Error>
where
    M: Measure<Variate = Point>,
    W: Argument<Form = Point, Scalar: Promote<M::Scalar, Output = S>>,
{
    PROBABILITY.check("spike_mixture", "weight", &weight)?;
    Ok(SpikeMixture {
        slab,
        weight: lift::<S, W>(&weight),
    })
}

/// The measure from [`superpose`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Superposition<A, B, S>(A, B, PhantomData<S>);

impl<A: Measure, B: Measure<Variate = A::Variate>, T: Real> Measure for Superposition<A, B, T> {
    type Scalar = T;
    type Variate = A::Variate;
    type Base = Superposition<A::Base, B::Base, T>;

    fn base_measure(&self) -> Self::Base {
        Superposition(self.0.base_measure(), self.1.base_measure(), PhantomData)
    }

    fn link<S: Real>(&self, x: &Of<A::Variate, S>) -> S {
        self.chain::<S>(x) - self.base_measure().chain::<S>(x)
    }

    fn contains<S: Real>(&self, x: &Of<A::Variate, S>) -> bool {
        self.0.contains::<S>(x) || self.1.contains::<S>(x)
    }

    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn dof(&self) -> Option<usize> {
        self.0.dof().filter(|&dof| self.1.dof() == Some(dof))
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        self.0.mass_at().plus(self.1.mass_at())
    }

    fn chain<S: Real>(&self, x: &Of<A::Variate, S>) -> S {
        match concentration::<A, B, S>(&self.0, &self.1, x) {
            Some(Ordering::Greater) => self.0.chain::<S>(x),
            Some(Ordering::Less) => self.1.chain::<S>(x),
            _ => self
                .0
                .log_density::<S>(x)
                .logaddexp(self.1.log_density::<S>(x)),
        }
    }

    fn atoms<S: Real>(&self, x: &Of<A::Variate, S>, flags: &mut Vec<bool>) {
        match concentration::<A, B, S>(&self.0, &self.1, x) {
            Some(Ordering::Less) => self.1.atoms::<S>(x, flags),
            _ => self.0.atoms::<S>(x, flags),
        }
    }
}

impl<X, A: Measure + Distribution<X>, B: Measure + Distribution<X>, T: Real> Distribution<X>
    for Superposition<A, B, T>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> X {
        let ln_mass = |mass: Mass<T>| mass.ln().map(T::plain).filter(|&ln| ln < f64::INFINITY);
        let (Some(a), Some(b)) = (ln_mass(self.0.mass_at()), ln_mass(self.1.mass_at())) else {
            panic!("superpose: a draw needs two masses that are known and finite");
        };
        if rng.random::<f64>() < (a - b).logistic() {
            self.0.sample(rng)
        } else {
            self.1.sample(rng)
        }
    }
}

/// The measure from [`spike_mixture`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpikeMixture<M, S> {
    slab: M,
    weight: S,
}

impl<M: Measure<Variate = Point>, T: Real> SpikeMixture<M, T> {
    fn as_sum(&self) -> Superposition<Weighted<M, T>, Weighted<Dirac<f64>, T>, T> {
        let slab = Weighted {
            ln_weight: self.weight.ln(),
            base: self.slab.clone(),
        };
        let spike = Weighted {
            ln_weight: (-self.weight).ln_1p(),
            base: Dirac(0.0),
        };
        Superposition(slab, spike, PhantomData)
    }
}

impl<M: Measure<Variate = Point>, T: Real> Measure for SpikeMixture<M, T> {
    type Scalar = T;
    type Variate = Point;
    type Base = Superposition<M::Base, Dirac<f64>, T>;

    fn base_measure(&self) -> Self::Base {
        Superposition(self.slab.base_measure(), Dirac(0.0), PhantomData)
    }

    fn link<S: Real>(&self, x: &S) -> S {
        self.chain(x) - self.base_measure().chain(x)
    }

    fn contains<S: Real>(&self, x: &S) -> bool {
        x.is_zero() || self.slab.contains(x)
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        self.as_sum().mass_at()
    }

    fn chain<S: Real>(&self, x: &S) -> S {
        let is_shared = x.is_zero()
            && concentration::<M, _, S>(&self.slab, &Dirac(0.0), x) == Some(Ordering::Equal);
        match is_shared {
            // Through the logarithm of a weight of 0 or 1, its slope would be lost.
            true if self.weight.is_zero() || self.weight.is_one() => {
                let weight = lift::<S, T>(&self.weight);
                (weight * self.slab.chain(x).exp() + (S::one() - weight)).ln()
            }
            _ => self.as_sum().chain(x),
        }
    }

    fn atoms<S: Real>(&self, x: &S, flags: &mut Vec<bool>) {
        self.as_sum().atoms(x, flags);
    }
}

impl<M: Measure<Variate = Point> + Distribution<f64>, T: Real> Distribution<f64>
    for SpikeMixture<M, T>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.as_sum().sample(rng)
    }
}
