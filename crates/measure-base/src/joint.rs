//! Products of measures of different types.

use std::marker::PhantomData;

use chainrules_core::*;
use rand::Rng;
use rand::distr::Distribution;

use crate::probability::Position;
use crate::{Mass, Measure, Transportable};

/// The product of a tuple of up to six measures. Its variates are tuples, and a tracked one comes from
/// [`bundle`].
///
/// ```
/// use measure_base::{Measure, StdExponential, StdUniform, joint};
///
/// assert_eq!(joint((StdUniform, StdExponential)).logdensityof((0.5, 3.0)), -3.0);
/// ```
pub fn joint<M: Marginals>(marginals: M) -> Joint<M, M::Scalar> {
    Joint(marginals, PhantomData)
}

/// The measure from [`joint`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Joint<M, S>(M, PhantomData<S>);

mod sealed {
    pub trait Sealed {}
}

/// A tuple of one to six measures whose scalars promote to one.
pub trait Marginals: sealed::Sealed {
    /// That scalar.
    type Scalar: Real;
}

macro_rules! joint {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($M:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        impl<$($M: Measure),*> sealed::Sealed for ($($M,)*) {}

        impl<$($M: Measure),*> Marginals for ($($M,)*)
        where
            ($($M::Scalar,)*): Arguments,
        {
            type Scalar = Promoted<($($M::Scalar,)*)>;
        }

        impl<$($M: Measure,)* T: Real> Measure for Joint<($($M,)*), T> {
            type Scalar = T;
            type Variate = ($($M::Variate,)*);
            type Base = Joint<($($M::Base,)*), T>;

            fn base_measure(&self) -> Self::Base {
                Joint(($(self.0.$i.base_measure(),)*), PhantomData)
            }

            fn link<S: Real>(&self, x: &Of<Self::Variate, S>) -> S {
                S::zero() $(+ self.0.$i.link::<S>(&x.$i))*
            }

            fn contains<S: Real>(&self, x: &Of<Self::Variate, S>) -> bool {
                $(self.0.$i.contains::<S>(&x.$i))&&*
            }

            fn shape(&self) -> Shape {
                Shape::Parts(vec![$(self.0.$i.shape()),*])
            }

            fn dof(&self) -> Option<usize> {
                [$(self.0.$i.dof()),*].into_iter().sum()
            }

            fn mass_at<S: Real>(&self) -> Mass<S> {
                Mass::Ln(S::zero())$(.times(self.0.$i.mass_at()))*
            }

            fn chain<S: Real>(&self, x: &Of<Self::Variate, S>) -> S {
                S::zero() $(+ self.0.$i.chain::<S>(&x.$i))*
            }

            fn atoms<S: Real>(&self, x: &Of<Self::Variate, S>, flags: &mut Vec<bool>) {
                $(self.0.$i.atoms::<S>(&x.$i, flags);)*
            }
        }

        impl<$($M: Transportable,)* T: Real> Transportable for Joint<($($M,)*), T> {
            fn origins(&self) -> usize {
                1 + 0$(.max(self.0.$i.origins()))*
            }

            fn positions<S: Real>(&self, x: &Of<Self::Variate, S>, out: &mut Vec<Position<S>>) -> Result<(), Error> {
                $(self.0.$i.positions::<S>(&x.$i, out)?;)*
                Ok(())
            }

            fn variate_at<S: Real>(&self, mut positions: &[Position<S>]) -> Result<Of<Self::Variate, S>, Error> {
                Ok(($(crate::transport::next_variate::<$M, S>(&self.0.$i, &mut positions)?,)*))
            }
        }

        impl<$($M: Measure + Distribution<Of<$M::Variate, f64>>,)* T> Distribution<($(Of<$M::Variate, f64>,)*)> for Joint<($($M,)*), T> {
            fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> ($(Of<$M::Variate, f64>,)*) {
                ($(self.0.$i.sample(rng),)*)
            }
        }
    };
}
__for_each_arity!(joint);
