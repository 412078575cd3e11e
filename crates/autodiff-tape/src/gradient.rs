//! Reverse-mode derivatives.

use chainrules_core::engine::{Level, borrow, elements::write_flat};
use chainrules_core::num_traits::One;
use chainrules_core::{Argument, Differentiable, Error, Form, Of, Pullback, tangent};

use crate::inputs::FormOf;
use crate::tape::spare::Owned;
use crate::var::Link;
use crate::{Inputs, Var};

/// The gradient of `f` at `x`, in the shape of `x`. See [`Inputs`] for what `x` can be.
///
/// ```
/// use autodiff_tape::gradient;
/// use ndarray::array;
///
/// assert_eq!(gradient(|x| x * x, &3.0), 6.0);
///
/// let (da, dx) = gradient(|(a, x)| (a * x).sum(), (&2.0, &array![1.0, 2.0]));
/// assert_eq!((da, dx), (3.0, array![2.0, 2.0]));
/// ```
///
/// # Panics
/// If a derivative that is needed is not implemented, or `f` returns a value from another tape.
#[track_caller]
pub fn gradient<X: Inputs>(f: impl FnOnce(X::Tracked) -> Var<X::Scalar>, x: X) -> X::Gradient {
    value_and_gradient(f, x).1
}

/// The value of `f` at `x`, and its [`gradient`].
///
/// # Panics
/// As [`gradient`] does.
#[track_caller]
pub fn value_and_gradient<X: Inputs>(
    f: impl FnOnce(X::Tracked) -> Var<X::Scalar>,
    x: X,
) -> (X::Scalar, X::Gradient) {
    or_panic(try_value_and_gradient(|x| Ok(f(x)), x))
}

/// [`value_and_gradient`] for a function that also returns something else, such as predictions, which comes back
/// between the two. Take that off the tape with [`Var::value`].
///
/// ```
/// use ndarray::array;
///
/// let (loss, residuals, slope) = autodiff_tape::gradient_with_aux(
///     |mean| {
///         let residuals = mean - array![1.0, 3.0];
///         (residuals.powi(2).sum(), residuals.value())
///     },
///     &0.0,
/// );
/// assert_eq!((loss, residuals, slope), (10.0, array![-1.0, -3.0], -8.0));
/// ```
///
/// # Panics
/// As [`gradient`] does.
#[track_caller]
pub fn gradient_with_aux<X: Inputs, Aux>(
    f: impl FnOnce(X::Tracked) -> (Var<X::Scalar>, Aux),
    x: X,
) -> (X::Scalar, Aux, X::Gradient) {
    or_panic(try_gradient_with_aux(|x| Ok(f(x)), x))
}

/// [`gradient_with_aux`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
///
/// # Panics
/// If `f` returns a value from another tape.
#[track_caller]
pub fn try_gradient_with_aux<X: Inputs, Aux>(
    f: impl FnOnce(X::Tracked) -> Result<(Var<X::Scalar>, Aux), Error>,
    x: X,
) -> Result<(X::Scalar, Aux, X::Gradient), Error> {
    let mut aux = None;
    let loss = |x| {
        let (y, other) = f(x)?;
        aux = Some(other);
        Ok(y)
    };
    let (y, gradient) = try_value_and_gradient(loss, x)?;
    Ok((y, aux.expect("the closure has run"), gradient))
}

/// Writes the [`gradient`] into `out`, in logical order, and returns the value. This is the form that
/// a sampler or an optimiser wants: it reuses the buffers of the last call.
///
/// ```
/// let mut out = [0.0; 2];
/// let y = autodiff_tape::gradient_into(|x| (x * x).sum(), &[1.0, 2.0][..], &mut out);
/// assert_eq!((y, out), (5.0, [2.0, 4.0]));
/// ```
///
/// # Panics
/// As `gradient` does, and if `out` does not have one element per scalar of `x`.
#[track_caller]
pub fn gradient_into<X: Inputs>(
    f: impl FnOnce(X::Tracked) -> Var<X::Scalar>,
    x: X,
    out: &mut [X::Scalar],
) -> X::Scalar {
    or_panic(try_gradient_into(|x| Ok(f(x)), x, out))
}

/// [`gradient`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
///
/// # Panics
/// If `f` returns a value from another tape.
#[track_caller]
pub fn try_gradient<X: Inputs>(
    f: impl FnOnce(X::Tracked) -> Result<Var<X::Scalar>, Error>,
    x: X,
) -> Result<X::Gradient, Error> {
    Ok(try_value_and_gradient(f, x)?.1)
}

/// [`value_and_gradient`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
///
/// # Panics
/// If `f` returns a value from another tape.
#[track_caller]
pub fn try_value_and_gradient<X: Inputs>(
    f: impl FnOnce(X::Tracked) -> Result<Var<X::Scalar>, Error>,
    x: X,
) -> Result<(X::Scalar, X::Gradient), Error> {
    let tape = Owned::new();
    let (y, inputs) = differentiate(&tape, f, x)?;
    Ok((y, X::take_gradient(&inputs, &tape)))
}

/// [`gradient_into`] for a function that can fail. After an error `out` is unchanged.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
///
/// # Panics
/// If `f` returns a value from another tape, or `out` does not have one element per scalar of `x`.
#[track_caller]
pub fn try_gradient_into<X: Inputs>(
    f: impl FnOnce(X::Tracked) -> Result<Var<X::Scalar>, Error>,
    x: X,
    out: &mut [X::Scalar],
) -> Result<X::Scalar, Error> {
    const { chainrules_core::engine::require_host::<FormOf<X>>() };
    // The gradient's buffers must be back in the pool before the tape's end trims it.
    let tape = Owned::new();
    let (y, inputs) = differentiate(&tape, f, x)?;
    if X::write_gradient(&inputs, &tape, out) {
        return Ok(y);
    }
    let gradient = X::take_gradient(&inputs, &tape);
    let len = tangent::len(&gradient);
    assert!(
        out.len() == len,
        "gradient_into: the gradient has {len} elements, but `out` has {}",
        out.len()
    );
    write_flat::<FormOf<X>, X::Scalar>(out, borrow::<FormOf<X>, X::Scalar>(&gradient));
    FormOf::<X>::recycle::<X::Scalar>(gradient);
    Ok(y)
}

#[inline]
#[track_caller]
fn differentiate<X: Inputs>(
    tape: &Owned<<X::Scalar as Level>::Wide>,
    f: impl FnOnce(X::Tracked) -> Result<Var<X::Scalar>, Error>,
    x: X,
) -> Result<(X::Scalar, X::Links), Error> {
    let recording = tape.record();
    let (x, inputs) = x.track(tape);
    let (y, output) = Link::output(tape, f(x)?);
    drop(recording);
    tape.sweep_all(|| {
        output
            .iter()
            .for_each(|link| link.add_cotangent(tape, X::Scalar::one()))
    })?;
    Ok((y, inputs))
}

/// The value of `f` at `x`, which need not be a scalar, and its pullback.
///
/// The pullback owns the tape, and can be called any number of times.
///
/// ```
/// use ndarray::array;
///
/// let (y, back) = autodiff_tape::pullback(|x| x * x.at(0), &array![2.0, 3.0]);
/// assert_eq!(y, array![4.0, 6.0]);
/// assert_eq!(back.call(&array![0.0, 1.0]), array![3.0, 2.0]);
/// ```
///
/// # Panics
/// If `f` returns a value from another tape.
#[track_caller]
pub fn pullback<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Y,
    x: X,
) -> (
    Of<Y::Form, X::Scalar>,
    Pullback<Of<Y::Form, X::Scalar>, X::Gradient>,
) {
    or_panic(try_pullback(|x| Ok(f(x)), x))
}

/// [`pullback`] for a function that can fail.
///
/// # Errors
/// That of `f`.
///
/// # Panics
/// If `f` returns a value from another tape.
#[track_caller]
pub fn try_pullback<X: Inputs, Y: Argument<Scalar = Var<X::Scalar>>>(
    f: impl FnOnce(X::Tracked) -> Result<Y, Error>,
    x: X,
) -> Result<
    (
        Of<Y::Form, X::Scalar>,
        Pullback<Of<Y::Form, X::Scalar>, X::Gradient>,
    ),
    Error,
> {
    let tape = Owned::new();
    let recording = tape.record();
    let (x, inputs) = x.track(&tape);
    let (y, output) = Link::output(&tape, f(x)?);
    drop(recording);
    let take_gradient: fn(&X::Links, &_) -> X::Gradient = X::take_gradient;
    let pullback = Pullback::from_fn(&y, move |dy: &Of<Y::Form, X::Scalar>| {
        tape.sweep_all(|| {
            output
                .iter()
                .for_each(|link| link.add_cotangent(&tape, dy.to_tangent()))
        })?;
        Ok(take_gradient(&inputs, &tape))
    });
    Ok((y, pullback))
}

#[track_caller]
pub(crate) fn or_panic<R>(result: Result<R, Error>) -> R {
    match result {
        Ok(result) => result,
        Err(error) => panic!("{error}"),
    }
}
