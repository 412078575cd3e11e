//! Forward-mode derivatives. The closure gets plain values that hold dual numbers: an array of them for an
//! array, and for a derived struct its tangent struct.

use chainrules_core::engine::{Origin, Perturbing, borrow};

use chainrules_core::{
    Argument, Differentiable, Dual, Error, Form, Of, Real, Tangent, tangent, to_scalars,
};

use crate::evaluate::evaluate_at;
use crate::gradient::or_panic;
use crate::tape::spare;
use crate::{Inputs, Var};

/// The derivative of a function of one scalar, whose result may be a scalar, an array or a struct.
///
/// Derivatives nest when the inner one is taken at a dual number, and outer values are lifted:
///
/// ```
/// use autodiff_tape::derivative;
/// use chainrules_core::Dual;
///
/// let inner = |x: Dual<f64>| derivative(|y| Dual::constant(x) * y, Dual::constant(1.0));
/// assert_eq!(derivative(|x| x * inner(x), 4.0), 8.0);
/// ```
///
/// # Panics
/// Inside another forward differentiation in the same type of dual number, since the two could not tell their
/// perturbations apart. That test is left out on rayon's threads, where a call that waits may take up unrelated work.
///
/// With debug assertions it also panics, on any thread, if the result depends on a dual number from another
/// differentiation, be that an enclosing one, an earlier one, or one on another thread.
#[track_caller]
pub fn derivative<T: Real, Y: Argument<Scalar = Dual<T>>>(
    f: impl FnOnce(Dual<T>) -> Y,
    x: T,
) -> Of<Y::Form, T> {
    pushforward::<T, Y>(f, &x, &T::one()).1
}

/// The value of `f` at `x`, and its derivative along `direction`: the Jacobian–vector product.
///
/// ```
/// use ndarray::array;
///
/// let (y, dy) = autodiff_tape::pushforward(|x| &x * &x, &array![1.0, 3.0], &array![1.0, 0.5]);
/// assert_eq!((y, dy), (array![1.0, 9.0], array![2.0, 3.0]));
/// ```
///
/// # Panics
/// As [`derivative`] does, and if `direction` does not have the shape of `x`.
#[track_caller]
pub fn pushforward<X: Differentiable, Y: Argument<Scalar = Dual<X::Scalar>>>(
    f: impl FnOnce(Of<X::Form, Dual<X::Scalar>>) -> Y,
    x: &X,
    direction: &Tangent<X>,
) -> (Of<Y::Form, X::Scalar>, Of<Y::Form, X::Scalar>) {
    or_panic(try_pushforward(|x| Ok(f(x)), x, direction))
}

/// [`derivative`] for a function that can fail.
///
/// # Errors
/// That of `f`.
#[track_caller]
pub fn try_derivative<T: Real, Y: Argument<Scalar = Dual<T>>>(
    f: impl FnOnce(Dual<T>) -> Result<Y, Error>,
    x: T,
) -> Result<Of<Y::Form, T>, Error> {
    Ok(try_pushforward::<T, Y>(f, &x, &T::one())?.1)
}

/// [`pushforward`] for a function that can fail.
///
/// # Errors
/// That of `f`.
#[track_caller]
pub fn try_pushforward<X: Differentiable, Y: Argument<Scalar = Dual<X::Scalar>>>(
    f: impl FnOnce(Of<X::Form, Dual<X::Scalar>>) -> Result<Y, Error>,
    x: &X,
    direction: &Tangent<X>,
) -> Result<(Of<Y::Form, X::Scalar>, Of<Y::Form, X::Scalar>), Error> {
    let (_perturbing, origin) = (perturbing::<Dual<X::Scalar>>(), Origin::fresh());
    let y = to_scalars(f(perturbed("pushforward", origin, x, direction))?);
    origin.check::<Y::Form, X::Scalar, 1>(&y);
    spare::after_forward_pass();
    Ok((
        tangent::map(&y, Dual::value),
        tangent::map(&y, |y| y.tangents()[0]),
    ))
}

/// [`pushforward`] for the function that [`gradient`](crate::gradient()) takes, which must be generic over its scalar.
///
/// ```
/// use autodiff_tape::{Var, jvp};
/// use chainrules_core::Real;
/// use ndarray::{Array1, array};
///
/// fn scaled<T: Real>((a, x): (Var<T>, Var<Array1<T>>)) -> Var<Array1<T>> {
///     a * x
/// }
///
/// let (y, dy) = jvp(scaled, (&2.0, &array![1.0, 3.0]), &(1.0, array![0.0, 0.5]));
/// assert_eq!((y, dy), (array![2.0, 6.0], array![1.0, 4.0]));
/// ```
///
/// # Panics
/// As `pushforward` and [`evaluate`](crate::evaluate()) do.
#[track_caller]
pub fn jvp<X: Inputs, Y: Argument<Scalar = Var<Dual<X::Scalar>>>>(
    f: impl FnOnce(X::TrackedAt<Dual<X::Scalar>>) -> Y,
    x: X,
    direction: &X::Gradient,
) -> (Of<Y::Form, X::Scalar>, Of<Y::Form, X::Scalar>) {
    or_panic(try_jvp(|x| Ok(f(x)), x, direction))
}

/// [`jvp`] for a function that can fail.
///
/// # Errors
/// That of `f`.
#[track_caller]
pub fn try_jvp<X: Inputs, Y: Argument<Scalar = Var<Dual<X::Scalar>>>>(
    f: impl FnOnce(X::TrackedAt<Dual<X::Scalar>>) -> Result<Y, Error>,
    x: X,
    direction: &X::Gradient,
) -> Result<(Of<Y::Form, X::Scalar>, Of<Y::Form, X::Scalar>), Error> {
    try_pushforward(|x| evaluate_at::<X, _, Y>(f, x), &x.values(), direction)
}

/// Starts a differentiation in the dual number `D`.
#[track_caller]
pub(crate) fn perturbing<D: Real>() -> Perturbing {
    if Perturbing::is_running::<D>() && rayon_core::current_thread_index().is_some() {
        Perturbing::shared::<D>()
    } else {
        Perturbing::alone::<D>()
    }
}

#[track_caller]
pub(crate) fn perturbed<X: Differentiable>(
    function: &'static str,
    origin: Origin,
    x: &X,
    direction: &Tangent<X>,
) -> Of<X::Form, Dual<X::Scalar>> {
    let (mut duals, along) = (
        tangent::map(x, Dual::constant),
        borrow::<X::Form, X::Scalar>(direction),
    );
    if !X::Form::same_shape::<X::Scalar, X::Scalar>(&x.hold(), along) {
        panic!(
            "{}",
            Error::shape_mismatch(function, tangent::shape(x), tangent::shape(direction))
        );
    }
    X::Form::zip(
        &mut duals,
        along,
        &mut |x: &mut Dual<X::Scalar>, dx: X::Scalar| *x = origin.mark(Dual::new(x.value(), [dx])),
    );
    duals
}
