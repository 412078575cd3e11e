//! Measures that a closure defines against another.

use std::fmt;
use std::marker::PhantomData;

use chainrules_core::engine::{assembled, retype};
use chainrules_core::*;

use crate::variates::{plain, require_level};
use crate::{Mass, Measure, lift};

/// The measure whose density against `base` is exp(`ln_density`).
///
/// The closure takes a variate at the scalar in which the density is computed, such as a `Var<f64>`, and may
/// capture tracked values. Any other scalar fails to build.
///
/// ```
/// use measure_base::{Measure, StdExponential, with_density};
///
/// assert_eq!(with_density(|x: f64| x * x, StdExponential).logdensityof(3.0), 6.0);
/// ```
pub fn with_density<X, F, M>(ln_density: F, base: M) -> WithDensity<F, X, M>
where
    X: Argument<Form = M::Variate> + 'static,
    F: Fn(X) -> X::Scalar + Clone,
    M: Measure<Scalar: Promote<X::Scalar, Output = X::Scalar>>,
{
    WithDensity {
        ln_density,
        base,
        argument: PhantomData,
    }
}

/// The measure from [`with_density`].
#[derive(Clone, Copy)]
pub struct WithDensity<F, X, M> {
    ln_density: F,
    base: M,
    argument: PhantomData<fn(X)>,
}

/// `x` as the type `X` that a closure takes.
pub(crate) fn as_argument<X: Argument + 'static, S: Real>(x: &Of<X::Form, S>) -> X {
    const { require_level::<X::Scalar, S>() };
    retype(assembled::<X::Form, S>(x.clone()))
}

impl<X, F, M> Measure for WithDensity<F, X, M>
where
    X: Argument<Form = M::Variate> + Clone + 'static,
    F: Fn(X) -> X::Scalar + Clone,
    M: Measure,
{
    type Scalar = X::Scalar;
    type Variate = M::Variate;
    type Base = M;

    fn base_measure(&self) -> M {
        self.base.clone()
    }

    fn link<S: Real>(&self, x: &Of<M::Variate, S>) -> S {
        lift::<S, _>(&(self.ln_density)(as_argument::<X, S>(x)))
    }

    fn contains<S: Real>(&self, x: &Of<M::Variate, S>) -> bool {
        self.base.contains::<S>(x)
    }
}

/// `base` where `keep` holds of the variate's plain value, and nothing elsewhere. It is not renormalised.
pub fn restrict<F: Fn(Of<M::Variate, f64>) -> bool + Clone, M: Measure>(
    keep: F,
    base: M,
) -> Restricted<F, M> {
    Restricted { keep, base }
}

/// The measure from [`restrict`].
#[derive(Clone, Copy)]
pub struct Restricted<F, M> {
    keep: F,
    base: M,
}

impl<F: Fn(Of<M::Variate, f64>) -> bool + Clone, M: Measure> Measure for Restricted<F, M> {
    type Scalar = M::Scalar;
    type Variate = M::Variate;
    type Base = M;

    fn base_measure(&self) -> M {
        self.base.clone()
    }

    fn link<S: Real>(&self, _: &Of<M::Variate, S>) -> S {
        S::zero()
    }

    fn contains<S: Real>(&self, x: &Of<M::Variate, S>) -> bool {
        self.base.contains::<S>(x) && (self.keep)(plain(x))
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        self.base.mass_at().part()
    }
}

/// `Debug` for a type that holds a closure, which shows one other field.
macro_rules! debug {
    ($Type:ident<$($Other:ident),*; $Shown:ident>.$field:ident) => {
        impl<$($Other,)* $Shown: fmt::Debug> fmt::Debug for $Type<$($Other,)* $Shown> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.debug_struct(stringify!($Type)).field(stringify!($field), &self.$field).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use debug;

debug!(WithDensity<F, X; M>.base);
debug!(Restricted<F; M>.base);
