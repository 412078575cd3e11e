//! Norms other than the Euclidean one. Each has slope 0 at 0, and ties share the derivative.

use chainrules_arrays::{max_element, sum, sum_axis};
use chainrules_broadcast::{broadcast, broadcast_sum};
use chainrules_core::num_traits::{Float, Zero};
use chainrules_core::*;
use ndarray::Axis;

use crate::svdvals;

/// The greatest of `sizes`, and 0 if there are none.
#[track_caller]
fn greatest<A: Argument<Form: Container>>(sizes: A) -> A::Scalar {
    match max_element(sizes) {
        size if size < A::Scalar::zero() => A::Scalar::zero(),
        size => size,
    }
}

/// Σ |xᵢ| over all elements.
#[track_caller]
pub fn norm_l1<A: Argument<Form: Container>>(x: A) -> A::Scalar {
    broadcast_sum((x,), |(x,)| x.abs())
}

/// max |xᵢ| over all elements.
#[track_caller]
pub fn norm_max<A: Argument<Form: Container>>(x: A) -> A::Scalar {
    greatest(broadcast((x,), |(x,)| x.abs()))
}

/// (Σ |xᵢ|ᵖ)^(1/p) over all elements, with no overflow or underflow on the way.
///
/// # Errors
/// If `p` is less than 1 or NaN.
#[track_caller]
pub fn norm_lp<A: Argument<Form: Container>>(x: A, p: f64) -> Result<A::Scalar, Error> {
    if p.is_nan() || p < 1.0 {
        return Err(Error::InvalidParameter {
            function: "norm_lp",
            parameter: "p",
            value: p,
            requirement: "at least 1",
        });
    }
    if p == 2.0 {
        return Ok(chainrules_arrays::norm(x));
    }
    let largest = norm_max(ByRef(&x));
    if p == f64::INFINITY || largest.is_zero() || !largest.is_finite() {
        return Ok(largest);
    }
    let unit = ignore_derivatives(largest);
    let total = broadcast_sum((x, unit), |(x, unit)| (x / unit).abs().powf(p));
    Ok(total.powf(A::Scalar::from_constant(p.recip())) * unit)
}

/// The operator norm that goes with [`norm_l1`]: the largest absolute column sum.
#[track_caller]
pub fn operator_norm_l1<A: Argument<Form = Matrix>>(a: A) -> A::Scalar {
    greatest(sum_axis(broadcast((a,), |(a,)| a.abs()), Axis(0)))
}

/// The operator norm that goes with [`norm_max`]: the largest absolute row sum.
#[track_caller]
pub fn operator_norm_max<A: Argument<Form = Matrix>>(a: A) -> A::Scalar {
    greatest(sum_axis(broadcast((a,), |(a,)| a.abs()), Axis(1)))
}

/// The largest singular value.
///
/// # Errors
/// Those of [`svd`](crate::svd()).
#[track_caller]
pub fn spectral_norm<A: Argument<Form = Matrix>>(a: A) -> Result<A::Scalar, Error> {
    Ok(greatest(svdvals(a)?))
}

/// The sum of the singular values.
///
/// # Errors
/// Those of [`svd`](crate::svd()).
#[track_caller]
pub fn nuclear_norm<A: Argument<Form = Matrix>>(a: A) -> Result<A::Scalar, Error> {
    Ok(sum(svdvals(a)?))
}
