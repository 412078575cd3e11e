//! Whole Jacobians, by rows in reverse mode and by columns in forward mode.

use chainrules_core::engine::{Origin, into_scalars, pool, unit};
use chainrules_core::num_traits::Zero;
use chainrules_core::{Argument, Differentiable, Dual, Error, Form, Of, Real, tangent};
use ndarray::{Array2, Ix2};

use crate::evaluate::evaluate_at;
use crate::forward::perturbing;
use crate::gradient::or_panic;
use crate::tape::spare;
use crate::{Inputs, Var, try_pullback};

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
/// As [`derivative`](crate::derivative) does, where each pass counts as a differentiation of its own. Also if the size of the result changes
/// between calls, or there is no memory for the matrix.
#[track_caller]
pub fn jacobian_forward<
    X: Differentiable,
    Y: Argument<Scalar = Dual<X::Scalar, BATCH>> + 'static,
>(
    mut f: impl FnMut(Of<X::Form, Dual<X::Scalar, BATCH>>) -> Y,
    x: &X,
) -> Array2<X::Scalar> {
    or_panic(try_jacobian_forward(|x| Ok(f(x)), x))
}

/// [`jacobian_forward`] for a function that can fail.
///
/// # Errors
/// That of `f`.
///
/// # Panics
/// As `jacobian_forward` does.
#[track_caller]
pub fn try_jacobian_forward<
    X: Differentiable,
    Y: Argument<Scalar = Dual<X::Scalar, BATCH>> + 'static,
>(
    mut f: impl FnMut(Of<X::Form, Dual<X::Scalar, BATCH>>) -> Result<Y, Error>,
    x: &X,
) -> Result<Array2<X::Scalar>, Error> {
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
        let y = into_scalars(y?);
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
    Ok(jacobian)
}

/// [`jacobian_forward`] for the function that [`gradient`](crate::gradient()) takes, which must be generic over its scalar.
/// It panics as `jacobian_forward` and [`evaluate`](crate::evaluate()) do.
///
/// ```
/// use ndarray::array;
///
/// let jacobian = autodiff_tape::jacobian_by_columns(|x| x * x.at(0), &array![2.0, 3.0]);
/// assert_eq!(jacobian, array![[4.0, 0.0], [3.0, 2.0]]);
/// ```
#[track_caller]
pub fn jacobian_by_columns<X: Inputs, Y: Argument<Scalar = Var<Dual<X::Scalar, BATCH>>>>(
    mut f: impl FnMut(X::TrackedAt<Dual<X::Scalar, BATCH>>) -> Y,
    x: X,
) -> Array2<X::Scalar> {
    or_panic(try_jacobian_by_columns(|x| Ok(f(x)), x))
}

/// [`jacobian_by_columns`] for a function that can fail.
///
/// # Errors
/// That of `f`.
#[track_caller]
pub fn try_jacobian_by_columns<X: Inputs, Y: Argument<Scalar = Var<Dual<X::Scalar, BATCH>>>>(
    mut f: impl FnMut(X::TrackedAt<Dual<X::Scalar, BATCH>>) -> Result<Y, Error>,
    x: X,
) -> Result<Array2<X::Scalar>, Error> {
    try_jacobian_forward(|x| evaluate_at::<X, _, Y>(&mut f, x), &x.values())
}

/// The matrix of [`jacobian_forward`](crate::jacobian_forward), from one recording and a sweep per row, which suits
/// few results. It panics as [`gradient`](crate::gradient()) does.
///
/// ```
/// use ndarray::array;
///
/// let jacobian = autodiff_tape::jacobian_reverse(|x| x * x.at(0), &array![2.0, 3.0]);
/// assert_eq!(jacobian, array![[4.0, 0.0], [3.0, 2.0]]);
/// ```
#[track_caller]
pub fn jacobian_reverse<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Y,
    x: X,
) -> Array2<X::Scalar> {
    value_and_jacobian(f, x).1
}

/// The value of `f` at `x`, and its [`jacobian_reverse`].
#[track_caller]
pub fn value_and_jacobian<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Y,
    x: X,
) -> (Of<Y::Form, X::Scalar>, Array2<X::Scalar>) {
    or_panic(try_value_and_jacobian(|x| Ok(f(x)), x))
}

/// [`jacobian_reverse`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
#[track_caller]
pub fn try_jacobian_reverse<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Result<Y, Error>,
    x: X,
) -> Result<Array2<X::Scalar>, Error> {
    Ok(try_value_and_jacobian(f, x)?.1)
}

/// [`value_and_jacobian`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
#[track_caller]
pub fn try_value_and_jacobian<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Result<Y, Error>,
    x: X,
) -> Result<(Of<Y::Form, X::Scalar>, Array2<X::Scalar>), Error> {
    let (y, pullback) = try_pullback(f, x)?;
    let (rows, mut entries) = (tangent::len(&y), Vec::new());
    if rows == 0 {
        let columns = tangent::len(&pullback.try_call(&y)?);
        return Ok((y, Array2::zeros((0, columns))));
    }
    for i in 0..rows {
        let row = tangent::flatten(&pullback.try_call(&unit(&y, i))?);
        if i == 0 {
            entries.reserve_exact(pool::allocatable::<X::Scalar>(&[rows, row.len()]));
        }
        entries.extend(row);
    }
    Ok((
        y,
        pool::into_array(Ix2(rows, entries.len() / rows), entries),
    ))
}
