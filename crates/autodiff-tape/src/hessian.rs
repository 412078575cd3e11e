//! Second derivatives, as gradients over dual numbers.

use chainrules_core::engine::{Origin, pool, unit};
use chainrules_core::{Differentiable, Dual, Error, Of, Tangent, tangent};
use ndarray::{Array2, aview1};

use crate::forward::{perturbed, perturbing};
use crate::gradient::or_panic;
use crate::{Inputs, Var, try_value_and_gradient};

/// The scalar at which a Hessian's function is recorded.
type Perturbed<X> = Dual<<X as Differentiable>::Scalar>;

/// What that function gets.
type Point<X> = Var<<X as Differentiable>::With<Perturbed<X>>>;

/// A value and its gradient.
type FirstOrder<X> = (<X as Differentiable>::Scalar, Tangent<X>);

/// The product of the Hessian of `f` at `x` with `direction`, without forming the Hessian.
///
/// It is one gradient over dual numbers, so a function that `f` calls must be generic over
/// [`Real`](chainrules_core::Real).
///
/// ```
/// use ndarray::array;
///
/// let product = autodiff_tape::hvp(|x| x.powi(3).sum(), &array![1.0, 2.0], &array![1.0, -1.0]);
/// assert_eq!(product, array![6.0, -12.0]);
/// ```
///
/// # Panics
/// As [`gradient`](crate::gradient()) and [`pushforward`](crate::pushforward) do.
#[track_caller]
pub fn hvp<X: Differentiable>(
    f: impl FnOnce(Point<X>) -> Var<Perturbed<X>>,
    x: &X,
    direction: &Tangent<X>,
) -> Tangent<X> {
    or_panic(try_hvp(|x| Ok(f(x)), x, direction))
}

/// [`hvp`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
///
/// # Panics
/// As [`try_gradient`](crate::try_gradient) and [`pushforward`](crate::pushforward) do.
#[track_caller]
pub fn try_hvp<X: Differentiable>(
    f: impl FnOnce(Point<X>) -> Result<Var<Perturbed<X>>, Error>,
    x: &X,
    direction: &Tangent<X>,
) -> Result<Tangent<X>, Error> {
    Ok(along(|x| f(x.retag()), x, direction)?.1)
}

/// The value, the gradient and the [`hvp`] at any point that [`gradient`](crate::gradient()) takes, in the time of that product.
/// It panics as `hvp` does.
///
/// ```
/// let all = autodiff_tape::value_gradient_hvp(|(a, b)| a * b * b, (&2.0, &3.0), &(1.0, -1.0));
/// assert_eq!(all, (18.0, (9.0, 12.0), (-6.0, 2.0)));
/// ```
#[track_caller]
pub fn value_gradient_hvp<X: Inputs>(
    f: impl FnOnce(X::TrackedAt<Dual<X::Scalar>>) -> Var<Dual<X::Scalar>>,
    x: X,
    direction: &X::Gradient,
) -> (X::Scalar, X::Gradient, X::Gradient) {
    or_panic(try_value_gradient_hvp(|x| Ok(f(x)), x, direction))
}

/// [`value_gradient_hvp`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
#[track_caller]
pub fn try_value_gradient_hvp<X: Inputs>(
    f: impl FnOnce(X::TrackedAt<Dual<X::Scalar>>) -> Result<Var<Dual<X::Scalar>>, Error>,
    x: X,
    direction: &X::Gradient,
) -> Result<(X::Scalar, X::Gradient, X::Gradient), Error> {
    let ((y, gradient), product) = along(|x| f(X::parted(x)), &x.values(), direction)?;
    Ok((y, gradient, product))
}

#[track_caller]
fn along<X: Differentiable>(
    f: impl FnOnce(Var<Of<X::Form, Perturbed<X>>>) -> Result<Var<Perturbed<X>>, Error>,
    x: &X,
    direction: &Tangent<X>,
) -> Result<(FirstOrder<X>, Tangent<X>), Error> {
    let (_perturbing, origin) = (perturbing::<Perturbed<X>>(), Origin::fresh());
    let (y, gradient) = try_value_and_gradient(f, &perturbed("hvp", origin, x, direction))?;
    origin.check::<X::Form, X::Scalar, 1>(&gradient);
    let product = tangent::map(&gradient, |dx| dx.tangents()[0]);
    Ok(((y.value(), tangent::map(&gradient, Dual::value)), product))
}

/// The matrix of second derivatives of `f` at `x`, whose scalars are numbered in logical order. It takes an
/// [`hvp`] per scalar of `x`, and panics as that does, or if there is no memory for the matrix.
///
/// A kink counts as flat, even where a later operation makes it smooth: the Hessian of `norm(x)` squared is 0 at 0. Write
/// `x.powi(2).sum()` for a squared norm.
///
/// ```
/// use ndarray::array;
///
/// let h = autodiff_tape::hessian(|x| x.at(0) * x.at(1).powi(2), &array![2.0, 3.0]);
/// assert_eq!(h, array![[0.0, 6.0], [6.0, 4.0]]);
/// ```
#[track_caller]
pub fn hessian<X: Differentiable>(
    mut f: impl FnMut(Point<X>) -> Var<Perturbed<X>>,
    x: &X,
) -> Array2<X::Scalar> {
    or_panic(try_hessian(|x| Ok(f(x)), x))
}

/// [`hessian`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
///
/// # Panics
/// As [`try_gradient`](crate::try_gradient) and [`pushforward`](crate::pushforward) do.
#[track_caller]
pub fn try_hessian<X: Differentiable>(
    mut f: impl FnMut(Point<X>) -> Result<Var<Perturbed<X>>, Error>,
    x: &X,
) -> Result<Array2<X::Scalar>, Error> {
    Ok(by_rows(|x| f(x.retag()), x)?.1)
}

/// The value with the gradient, unless `x` has no scalars, and the Hessian.
#[track_caller]
fn by_rows<X: Differentiable>(
    mut f: impl FnMut(Var<Of<X::Form, Perturbed<X>>>) -> Result<Var<Perturbed<X>>, Error>,
    x: &X,
) -> Result<(Option<FirstOrder<X>>, Array2<X::Scalar>), Error> {
    let len = tangent::len(x);
    pool::allocatable::<X::Scalar>(&[len, len]);
    let (mut first, mut hessian) = (None, Array2::zeros((len, len)));
    for (i, mut row) in hessian.outer_iter_mut().enumerate() {
        let (at_x, product) = along(&mut f, x, &unit(x, i))?;
        row.assign(&aview1(&tangent::flatten(&product)));
        first = Some(at_x);
    }
    Ok((first, hessian))
}

/// The value, the gradient and the [`hessian`] at any point that [`gradient`](crate::gradient()) takes. It panics as
/// `hessian` does.
///
/// ```
/// use ndarray::array;
///
/// let (y, gradient, h) = autodiff_tape::value_gradient_hessian(|(a, b)| a * b * b, (&2.0, &3.0));
/// assert_eq!((y, gradient, h), (18.0, (9.0, 12.0), array![[0.0, 6.0], [6.0, 4.0]]));
/// ```
#[track_caller]
pub fn value_gradient_hessian<X: Inputs>(
    mut f: impl FnMut(X::TrackedAt<Dual<X::Scalar>>) -> Var<Dual<X::Scalar>>,
    x: X,
) -> (X::Scalar, X::Gradient, Array2<X::Scalar>) {
    or_panic(try_value_gradient_hessian(|x| Ok(f(x)), x))
}

/// [`value_gradient_hessian`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
#[track_caller]
pub fn try_value_gradient_hessian<X: Inputs>(
    mut f: impl FnMut(X::TrackedAt<Dual<X::Scalar>>) -> Result<Var<Dual<X::Scalar>>, Error>,
    x: X,
) -> Result<(X::Scalar, X::Gradient, Array2<X::Scalar>), Error> {
    let (x, mut f) = (x.values(), |x| f(X::parted(x)));
    let (first, hessian) = by_rows(&mut f, &x)?;
    let (y, gradient) = match first {
        Some(first) => first,
        None => along(f, &x, &x)?.0,
    };
    Ok((y, gradient, hessian))
}

/// The diagonal of the [`hessian`], in the shape of `x`. It takes as long as the whole, but not the memory. Where
/// the Hessian is known to be diagonal, one [`hvp`] along ones gives the same.
///
/// # Panics
/// As [`hvp`] does.
#[track_caller]
pub fn hessian_diagonal<X: Differentiable>(
    mut f: impl FnMut(Point<X>) -> Var<Perturbed<X>>,
    x: &X,
) -> Tangent<X> {
    or_panic(try_hessian_diagonal(|x| Ok(f(x)), x))
}

/// [`hessian_diagonal`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
///
/// # Panics
/// As [`try_gradient`](crate::try_gradient) and [`pushforward`](crate::pushforward) do.
#[track_caller]
pub fn try_hessian_diagonal<X: Differentiable>(
    mut f: impl FnMut(Point<X>) -> Result<Var<Perturbed<X>>, Error>,
    x: &X,
) -> Result<Tangent<X>, Error> {
    let mut diagonal = tangent::flatten(x);
    for (i, entry) in diagonal.iter_mut().enumerate() {
        *entry = tangent::flatten(&try_hvp(&mut f, x, &unit(x, i))?)[i];
    }
    Ok(tangent::unflatten(x, &diagonal))
}
