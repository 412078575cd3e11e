//! Outer and Kronecker products, and the trace.

use chainrules_arrays::{diag, insert_axis, reshape, sum};
use chainrules_broadcast::broadcast;
use chainrules_core::toolkit::{checked_size, dim_of};
use chainrules_core::*;
use ndarray::{Axis, Dimension};

use crate::matrices::order;

/// The matrix a bᵀ of two vectors.
#[track_caller]
pub fn outer<A, B>(a: A, b: B) -> At<Matrix, Promoted<(A, B)>>
where
    A: Argument<Form = Vector, Scalar: Promote<B::Scalar>>,
    B: Argument<Form = Vector>,
{
    checked_size(&[dim_of(&a)[0], dim_of(&b)[0]]);
    broadcast((insert_axis(a, Axis(1)), b), |(a, b)| a * b)
}

/// The Kronecker product A ⊗ B.
#[track_caller]
pub fn kron<A, B>(a: A, b: B) -> At<Matrix, Promoted<(A, B)>>
where
    A: Argument<Form = Matrix, Scalar: Promote<B::Scalar>>,
    B: Argument<Form = Matrix>,
{
    let ((m, n), (p, q)) = (dim_of(&a).into_pattern(), dim_of(&b).into_pattern());
    checked_size(&[m, p, n, q]);
    let blocks = broadcast(
        (reshape(a, (m, 1, n, 1)), reshape(b, (1, p, 1, q))),
        |(a, b)| a * b,
    );
    reshape(blocks, (m * p, n * q))
}

/// The sum of the diagonal.
///
/// # Panics
/// If `a` is not square.
#[track_caller]
pub fn trace<A: Argument<Form = Matrix>>(a: A) -> A::Scalar {
    order("trace", dim_of(&a).slice());
    sum(diag(a))
}
