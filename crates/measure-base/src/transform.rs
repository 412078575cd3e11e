//! Invertible maps with their log-Jacobians.

use std::marker::PhantomData;

use chainrules_core::*;

use crate::lift;
use crate::requirement::require_shape;
use crate::variates::shape_of;

/// The scalar of the image of an `X` under `T`.
type ScalarAt<T, X> = <<T as Transform>::Scalar as Promote<<X as Argument>::Scalar>>::Output;

/// An invertible map, differentiable in the point and in its own parameters: one of the
/// [`constraints`](crate::constraints), a [`Transport`](crate::Transport), an [`AffineMap`](crate::AffineMap), a pair of
/// closures from [`transform`](crate::transform()), or a type of your own.
pub trait Transform: Clone {
    /// The scalar that the parameters promote to, and `f64` if there are none.
    type Scalar: Real;

    /// The form of a point.
    type Input: Form;

    /// The form of its image.
    type Output: Form;

    /// Whether sorting takes independent draws from one distribution to their distribution within the image.
    #[doc(hidden)]
    const IS_ORDERING: bool = false;

    /// Whether no two points have one image.
    #[doc(hidden)]
    const IS_ONE_TO_ONE: bool = true;

    /// The shapes of a point and of its image.
    fn shapes(&self) -> (Shape, Shape);

    /// The image of `x`, which has the right shape, and the log-Jacobian. `S` covers both the point and the
    /// parameters, which [`lift`] brings to it.
    ///
    /// # Errors
    /// [`Error::OutsideSupport`], if `x` is outside the domain.
    fn forward<S: Real>(&self, x: At<Self::Input, S>) -> Result<(At<Self::Output, S>, S), Error>;

    /// The point whose image is `y`, which has the right shape.
    ///
    /// # Errors
    /// [`Error::OutsideSupport`], if there is none.
    fn backward<S: Real>(&self, y: At<Self::Output, S>) -> Result<At<Self::Input, S>, Error>;

    /// [`forward`](Self::forward) without the log-Jacobian, for a map in which that costs much.
    #[doc(hidden)]
    fn image<S: Real>(&self, x: At<Self::Input, S>) -> Result<At<Self::Output, S>, Error> {
        Ok(self.forward::<S>(x)?.0)
    }

    /// The image of `x`.
    ///
    /// # Errors
    /// If `x` has the wrong shape, or is outside the domain.
    #[track_caller]
    fn apply<X: Argument<Form = Self::Input>>(
        &self,
        x: X,
    ) -> Result<At<Self::Output, ScalarAt<Self, X>>, Error>
    where
        Self::Scalar: Promote<X::Scalar>,
    {
        self.image::<ScalarAt<Self, X>>(checked::<_, ScalarAt<Self, X>>(self, &x)?)
    }

    /// The image of `x`, and the logarithm of the absolute Jacobian determinant there.
    ///
    /// # Errors
    /// If `x` has the wrong shape, or is outside the domain.
    #[track_caller]
    fn with_log_jacobian<X: Argument<Form = Self::Input>>(
        &self,
        x: X,
    ) -> Result<(At<Self::Output, ScalarAt<Self, X>>, ScalarAt<Self, X>), Error>
    where
        Self::Scalar: Promote<X::Scalar>,
    {
        self.forward(checked::<_, ScalarAt<Self, X>>(self, &x)?)
    }

    /// The inverse map.
    fn inverse(&self) -> Inverse<Self> {
        Inverse(self.clone())
    }

    /// This map, and then `next`.
    ///
    /// # Errors
    /// If the images of this one do not have the shape that `next` takes.
    fn then<N: Transform<Input = Self::Output>, S>(
        &self,
        next: N,
    ) -> Result<Composed<Self, N, S>, Error>
    where
        Self::Scalar: Promote<N::Scalar, Output = S>,
    {
        require_shape("then", self.shapes().1, next.shapes().0)?;
        Ok(Composed(self.clone(), next, PhantomData))
    }
}

#[track_caller]
fn checked<X: Argument, S: Real>(
    transform: &impl Transform,
    x: &X,
) -> Result<At<X::Form, S>, Error> {
    require_shape("transform", transform.shapes().0, shape_of(x))?;
    Ok(lift::<S, X>(x))
}

/// The map from [`Transform::inverse`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inverse<T>(T);

impl<T: Transform> Transform for Inverse<T> {
    type Scalar = T::Scalar;
    type Input = T::Output;
    type Output = T::Input;
    const IS_ONE_TO_ONE: bool = T::IS_ONE_TO_ONE;

    fn shapes(&self) -> (Shape, Shape) {
        let (input, output) = self.0.shapes();
        (output, input)
    }

    fn forward<S: Real>(&self, y: At<T::Output, S>) -> Result<(At<T::Input, S>, S), Error> {
        let x = self.0.backward::<S>(y)?;
        Ok((x.clone(), -self.0.forward::<S>(x)?.1))
    }

    fn backward<S: Real>(&self, x: At<T::Input, S>) -> Result<At<T::Output, S>, Error> {
        self.0.image::<S>(x)
    }

    fn image<S: Real>(&self, y: At<T::Output, S>) -> Result<At<T::Input, S>, Error> {
        self.0.backward::<S>(y)
    }
}

/// The map from [`Transform::then`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Composed<A, B, S>(A, B, PhantomData<S>);

impl<A: Transform, B: Transform<Input = A::Output>, T: Real> Transform for Composed<A, B, T> {
    type Scalar = T;
    type Input = A::Input;
    type Output = B::Output;
    const IS_ONE_TO_ONE: bool = A::IS_ONE_TO_ONE && B::IS_ONE_TO_ONE;

    fn shapes(&self) -> (Shape, Shape) {
        (self.0.shapes().0, self.1.shapes().1)
    }

    fn forward<S: Real>(&self, x: At<A::Input, S>) -> Result<(At<B::Output, S>, S), Error> {
        let (halfway, first) = self.0.forward::<S>(x)?;
        let (y, second) = self.1.forward::<S>(halfway)?;
        Ok((y, first + second))
    }

    fn backward<S: Real>(&self, y: At<B::Output, S>) -> Result<At<A::Input, S>, Error> {
        self.0.backward::<S>(self.1.backward::<S>(y)?)
    }

    fn image<S: Real>(&self, x: At<A::Input, S>) -> Result<At<B::Output, S>, Error> {
        self.1.image::<S>(self.0.image::<S>(x)?)
    }
}
