//! A map that is given by two closures.

use std::fmt;
use std::marker::PhantomData;

use chainrules_core::engine::retype;
use chainrules_core::*;
use ndarray::{Dimension, IntoDimension};

use crate::requirement::{NOT_NAN, require_shape};
use crate::variates::{require_level, shape_of};
use crate::{Transform, lift};

/// The map between scalars, or arrays of one `shape`, that a pair of closures gives. `forward` returns the image of a point and
/// the log-Jacobian there. `backward` returns the point that has a given image, and NaN if there is none.
///
/// The closures take the scalar in which the map is computed, such as a `Var<f64>`, and may capture tracked values. Any other
/// scalar fails to build. Nothing checks that they agree with each other.
///
/// ```
/// use measure_base::{Measure, StdNormal, pushfwd, transform};
///
/// let sinh = transform((), |x: f64| (x.sinh(), x.cosh().ln()), |y: f64| y.asinh());
/// let heavy = pushfwd(sinh, StdNormal)?;
/// assert_eq!(heavy.logdensityof(0.0), StdNormal.logdensityof(0.0));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
pub fn transform<X, F, B>(
    shape: impl IntoDimension<Dim = <X::Form as Arranged>::Dim>,
    forward: F,
    backward: B,
) -> FromClosures<F, B, X>
where
    X: Argument<Form: Container> + 'static,
    F: Fn(X) -> (X, X::Scalar) + Clone,
    B: Fn(X) -> X + Clone,
{
    FromClosures {
        forward,
        backward,
        shape: shape.into_dimension().slice().into(),
        point: PhantomData,
    }
}

/// The map from [`transform`].
#[derive(Clone)]
pub struct FromClosures<F, B, X> {
    forward: F,
    backward: B,
    shape: Shape,
    point: PhantomData<fn(X)>,
}

impl<F, B, X: Argument<Form: Container> + 'static> FromClosures<F, B, X> {
    fn argument<S: Real>(x: At<X::Form, S>) -> X {
        const { require_level::<X::Scalar, S>() };
        retype(x)
    }

    fn result<S: Real>(&self, x: &X) -> Result<At<X::Form, S>, Error> {
        require_shape("transform", self.shape.clone(), shape_of(x))?;
        NOT_NAN.inside("transform", x)?;
        Ok(lift::<S, X>(x))
    }
}

impl<F, B, X> Transform for FromClosures<F, B, X>
where
    X: Argument<Form: Container> + Clone + 'static,
    F: Fn(X) -> (X, X::Scalar) + Clone,
    B: Fn(X) -> X + Clone,
{
    type Scalar = X::Scalar;
    type Input = X::Form;
    type Output = X::Form;

    fn shapes(&self) -> (Shape, Shape) {
        (self.shape.clone(), self.shape.clone())
    }

    fn forward<S: Real>(&self, x: At<X::Form, S>) -> Result<(At<X::Form, S>, S), Error> {
        let (y, log_jacobian) = (self.forward)(Self::argument::<S>(x));
        Ok((self.result::<S>(&y)?, lift::<S, _>(&log_jacobian)))
    }

    fn backward<S: Real>(&self, y: At<X::Form, S>) -> Result<At<X::Form, S>, Error> {
        self.result::<S>(&(self.backward)(Self::argument::<S>(y)))
    }
}

impl<F, B, X> fmt::Debug for FromClosures<F, B, X> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("FromClosures");
        fields.field("shape", &self.shape).finish_non_exhaustive()
    }
}
