//! Forward-mode derivatives. The closure gets plain values that hold dual numbers: an array of them for an
//! array, and for a derived struct its tangent struct.

use chainrules_core::engine::{Origin, Perturbing, borrow, into_scalars, pool};
use chainrules_core::num_traits::Zero;
use chainrules_core::{
    Argument, Differentiable, Dual, Error, Form, Of, Real, Tangent, tangent, to_scalars,
};
use ndarray::Array2;

use crate::tape::spare;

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
    let (_perturbing, origin) = (perturbing::<Dual<X::Scalar>>(), Origin::fresh());
    let y = to_scalars(f(perturbed("pushforward", origin, x, direction)));
    origin.check::<Y::Form, X::Scalar, 1>(&y);
    spare::after_forward_pass();
    (
        tangent::map(&y, Dual::value),
        tangent::map(&y, |y| y.tangents()[0]),
    )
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

/// The columns that one pass of [`jacobian_forward`] yields: the `f64`s in the widest register.
const BATCH: usize = 8;

/// The Jacobian of `f` at `x`, with a row per scalar of the result and a column per scalar of `x`, both in
/// logical order.
///
/// `f` runs once per eight columns, so this suits few inputs; for few results see
/// [`jacobian_reverse`](crate::jacobian_reverse).
///
/// ```
/// use ndarray::array;
///
/// let jacobian = autodiff_tape::jacobian_forward(|[a, b]| [a * b, a + b, b], &[2.0, 3.0]);
/// assert_eq!(jacobian, array![[3.0, 2.0], [1.0, 1.0], [0.0, 1.0]]);
/// ```
///
/// # Panics
/// As [`derivative`] does, where each pass counts as a differentiation of its own. Also if the size of the result changes
/// between calls, or there is no memory for the matrix.
#[track_caller]
pub fn jacobian_forward<
    X: Differentiable,
    Y: Argument<Scalar = Dual<X::Scalar, BATCH>> + 'static,
>(
    mut f: impl FnMut(Of<X::Form, Dual<X::Scalar, BATCH>>) -> Y,
    x: &X,
) -> Array2<X::Scalar> {
    let _perturbing = perturbing::<Dual<X::Scalar, BATCH>>();
    let (columns, mut jacobian) = (tangent::len(x), Array2::zeros((0, 0)));
    for first in (0..columns.max(1)).step_by(BATCH) {
        let (mut positions, origin) = (0.., Origin::fresh());
        let y = f(tangent::map(x, |x| {
            let position = positions.next();
            origin.mark(Dual::new(
                x,
                std::array::from_fn(|k| {
                    Real::from_constant(f64::from(position == Some(first + k)))
                }),
            ))
        }));
        let y = into_scalars(y);
        origin.check::<Y::Form, X::Scalar, BATCH>(&y);
        let rows = tangent::len(&y);
        if first == 0 {
            pool::allocatable::<X::Scalar>(&[rows, columns]);
            jacobian = Array2::from_elem((rows, columns), X::Scalar::zero());
        }
        assert!(
            rows == jacobian.nrows(),
            "jacobian_forward: the result had {} scalars, and then {rows}",
            jacobian.nrows()
        );
        let (width, mut start) = (BATCH.min(columns - first), first);
        let entries = jacobian.as_slice_mut().expect("the layout is standard");
        Y::Form::for_each(&*y.hold(), &mut |y: Dual<X::Scalar, BATCH>| {
            entries[start..start + width].copy_from_slice(&y.tangents()[..width]);
            start += columns;
        });
    }
    spare::after_forward_pass();
    jacobian
}
