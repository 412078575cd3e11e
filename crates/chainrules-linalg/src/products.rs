//! Inner, outer and Kronecker products, and the trace.

use chainrules_arrays::{diag, insert_axis, reshape, sum};
use chainrules_broadcast::{broadcast, broadcast_sum};
use chainrules_core::engine::{Level, dim_of};
use chainrules_core::*;
use ndarray::{Axis, Dimension};

use crate::matrices::order;

/// Σ aᵢ bᵢ over all elements of two real arrays of one shape.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn dot<A, B>(a: A, b: B) -> Promoted<(A, B)>
where
    A: Argument<Form: Container, Scalar: Promote<B::Scalar>>,
    B: Argument<Form = A::Form>,
{
    fn shape<A: Argument>(x: &A) -> Shape {
        A::Form::shape::<<A::Scalar as Level>::Inner>(&A::operand::<A::Scalar>(x).value)
    }
    if shape(&a) != shape(&b) {
        panic!("{}", Error::shape_mismatch("dot", shape(&a), shape(&b)));
    }
    broadcast_sum((a, b), |(a, b)| a * b)
}

/// The matrix a bᵀ of two vectors.
#[track_caller]
pub fn outer<A, B>(a: A, b: B) -> At<Matrix, Promoted<(A, B)>>
where
    A: Argument<Form = Vector, Scalar: Promote<B::Scalar>>,
    B: Argument<Form = Vector>,
{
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
