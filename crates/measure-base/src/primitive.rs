//! Lebesgue, counting and Dirac measures.

use std::marker::PhantomData;

use chainrules_core::*;
use rand::Rng;
use rand::distr::Distribution;

use crate::probability::Position;
use crate::requirement::{NOT_NAN, require};
use crate::variates::{plain, scalar_shape, scalars, shape_of};
use crate::{Mass, Measure, Transportable};

/// Where every chain of base measures ends: Lebesgue or counting measure on variates of form `K`. It is its
/// own base.
#[derive(Debug)]
pub struct Root<K = Point> {
    shape: Shape,
    dof: Option<usize>,
    form: PhantomData<K>,
}

impl<K: Form> Root<K> {
    /// Lebesgue measure on `dof` scalars of a variate of this shape, which determine the others.
    pub fn lebesgue(shape: Shape, dof: usize) -> Self {
        Self::with_dof(shape, Some(dof))
    }

    /// The root of a measure with this shape and these [degrees of freedom](Measure::dof).
    #[doc(hidden)]
    pub fn with_dof(shape: Shape, dof: Option<usize>) -> Self {
        Self {
            shape,
            dof,
            form: PhantomData,
        }
    }

    /// Counting measure on all variates of this shape.
    pub fn counting(shape: Shape) -> Self {
        Self::with_dof(shape, None)
    }
}

impl<K> Clone for Root<K> {
    fn clone(&self) -> Self {
        Self {
            shape: self.shape.clone(),
            ..*self
        }
    }
}

impl<K: Form> Measure for Root<K> {
    type Scalar = f64;
    type Variate = K;
    type Base = Self;

    fn base_measure(&self) -> Self {
        self.clone()
    }

    fn link<S: Real>(&self, _: &Of<K, S>) -> S {
        S::zero()
    }

    fn contains<S: Real>(&self, x: &Of<K, S>) -> bool {
        tangent::flatten(x)
            .iter()
            .all(|x| x.is_finite() || (self.dof.is_none() && !x.is_nan()))
    }

    fn shape(&self) -> Shape {
        self.shape.clone()
    }

    fn dof(&self) -> Option<usize> {
        self.dof
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        Mass::Ln(if self.shape.size() == 0 {
            S::zero()
        } else {
            S::infinity()
        })
    }

    fn chain<S: Real>(&self, _: &Of<K, S>) -> S {
        S::zero()
    }

    fn atoms<S: Real>(&self, _: &Of<K, S>, flags: &mut Vec<bool>) {
        flags.extend((0..self.shape.size()).map(|i| i >= self.dof.unwrap_or(0)));
    }
}

macro_rules! on_an_interval {
    ($($(#[$doc:meta])* $Measure:ident: $ALL:ident $all:literal, $root:expr, |$x:ident| $is_member:expr, |$lower:ident, $upper:ident| $mass:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $Measure {
            pub(crate) lower: f64,
            pub(crate) upper: f64,
        }

        impl $Measure {
            #[doc = $all]
            pub const $ALL: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY };

            /// The measure from `lower` to `upper`, ends included.
            ///
            /// # Errors
            /// If a bound is NaN, or they are out of order.
            pub fn on(lower: f64, upper: f64) -> Result<Self, Error> {
                NOT_NAN.check(stringify!($Measure), "lower", &lower)?;
                require(lower <= upper, stringify!($Measure), "upper", upper, "at least `lower`")?;
                Ok(Self { lower, upper })
            }
        }

        impl Measure for $Measure {
            type Scalar = f64;
            type Variate = Point;
            type Base = Root;

            fn base_measure(&self) -> Root {
                $root
            }

            fn link<S: Real>(&self, _: &S) -> S {
                S::zero()
            }

            fn contains<S: Real>(&self, x: &S) -> bool {
                let $x = *x;
                is_within($x, self.lower..=self.upper) && $is_member
            }

            fn mass_at<S: Real>(&self) -> Mass<S> {
                let Self { lower: $lower, upper: $upper } = *self;
                Mass::Ln(S::from_constant(f64::max($mass, 0.0).ln()))
            }
        }
    )*};
}

on_an_interval! {
    /// Length, on the real line or an interval of it.
    Lebesgue: REALS "The measure on all of ℝ.", Root::lebesgue(scalar_shape(), 1), |x| x.is_finite(), |lower, upper| upper - lower;
    /// A unit of mass at each integer, or at each of an interval.
    Counting: INTEGERS "The measure on all of ℤ.", Root::counting(scalar_shape()), |x| is_within(x.fract(), 0.0..=0.0), |lower, upper| upper.floor() - lower.ceil() + 1.0;
}

/// `range.contains`, by comparisons that a trace can follow.
pub(crate) fn is_within<S: Real>(x: S, range: std::ops::RangeInclusive<f64>) -> bool {
    let [low, high] = [*range.start(), *range.end()].map(S::Wide::from_constant);
    low <= x.widen() && x.widen() <= high
}

/// A unit of mass at one scalar, array or other value, which may be tracked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dirac<A>(pub A);

impl<A: Argument + Clone> Measure for Dirac<A> {
    type Scalar = A::Scalar;
    type Variate = A::Form;
    type Base = Root<A::Form>;

    fn base_measure(&self) -> Root<A::Form> {
        Root::counting(shape_of(&self.0))
    }

    fn link<S: Real>(&self, _: &Of<A::Form, S>) -> S {
        S::zero()
    }

    fn contains<S: Real>(&self, x: &Of<A::Form, S>) -> bool {
        self.accepts(&plain(x))
    }

    fn dof(&self) -> Option<usize> {
        Some(0)
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        Mass::Ln(S::zero())
    }

    fn accepts(&self, x: &Of<A::Form, f64>) -> bool {
        *x == plain(&self.0)
    }
}

impl<A: Argument + Clone> Transportable for Dirac<A> {
    fn origins(&self) -> usize {
        1
    }

    fn positions<S: Real>(
        &self,
        _: &Of<A::Form, S>,
        _: &mut Vec<Position<S>>,
    ) -> Result<(), Error> {
        Ok(())
    }

    fn variate_at<S: Real>(&self, _: &[Position<S>]) -> Result<Of<A::Form, S>, Error> {
        Ok(scalars::<S, A>(&self.0))
    }
}

impl<A: Argument> Distribution<Of<A::Form, f64>> for Dirac<A> {
    fn sample<R: Rng + ?Sized>(&self, _: &mut R) -> Of<A::Form, f64> {
        plain(&self.0)
    }
}
