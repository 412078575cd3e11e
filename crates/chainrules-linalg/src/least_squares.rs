//! Linear least squares.

use chainrules_arrays::transpose;
use chainrules_core::engine::trace::values_if;
use chainrules_core::engine::{Lifted, known_form};
use chainrules_core::num_traits::Float;
use chainrules_core::toolkit::{Plain, dim_of, elements};
use chainrules_core::*;
use ndarray::{Dimension, Ix2};

use crate::matrices::{check_shapes, failed, failed_within};
use crate::{LowerTriangular, MatrixProduct, Multiplies, RightHandSide, UpperTriangular, qr};

/// The x that makes ‖A x − b‖ least, for a vector or a matrix b. If A has fewer rows than columns, it is the shortest solution.
///
/// ```
/// use ndarray::array;
///
/// let line = chainrules_linalg::lstsq(&array![[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]], &array![1.0, 4.0, 4.0])?;
/// assert!((line - array![1.5_f64, 1.5]).abs().sum() < 1e-14);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// If `a` is not finite, or within rounding of a matrix that does not have full rank.
///
/// # Panics
/// If `b` has another number of rows.
#[track_caller]
pub fn lstsq<A, B, D: RightHandSide, S: Real>(a: A, b: B) -> Result<At<Dense<D>, S>, Error>
where
    A: Argument<Form = Matrix, Scalar: Promote<B::Scalar, Output = S>>,
    B: Argument<Form = Dense<D>>,
    Ix2: Multiplies<D, Product = Dense<D>>,
{
    let ((rows, columns), shape) = (dim_of(&a).into_pattern(), dim_of(&b));
    check_shapes("lstsq", rows == shape[0], &[rows, columns], shape.slice());
    let (a, b) = (Lifted::<A, S>::new(&a), Lifted::<B, S>::new(&b));
    if rows >= columns {
        let (q, r) = of_full_rank::<S>(a)?;
        let projected = apply(MatrixProduct, (transpose(q), b));
        UpperTriangular(r).solve(known_form::<Dense<D>, _>(projected))
    } else {
        let (q, r) = of_full_rank::<S>(transpose(a))?;
        let weights = LowerTriangular(transpose(r)).solve(b)?;
        Ok(apply(MatrixProduct, (q, weights)))
    }
}

/// The QR factorisation of a tall matrix, of which no column is within rounding of the span of those before it.
#[track_caller]
fn of_full_rank<S: Real>(
    a: impl Argument<Form = Matrix, Scalar = S>,
) -> Result<(At<Matrix, S>, At<Matrix, S>), Error> {
    let (rows, n) = dim_of(&a).into_pattern();
    let (q, r) = qr(a).map_err(failed_within("lstsq"))?;
    let rounding = 8.0 * (rows as f64).sqrt() * <S::Base as Float>::epsilon().plain();
    let is_regular = move |r: &[f64]| {
        (0..n).all(|j| (0..=j).all(|i| r[j * n + j].abs() > rounding * r[i * n + j].abs()))
    };
    let values = values_if(&r, (n * n, rows as u64), is_regular);
    match is_regular(&Vec::from_iter(elements(&values).iter().map(|x| x.plain()))) {
        true => Ok((q, r.clone())),
        false => Err(failed("lstsq")(Breakdown::RankDeficient)),
    }
}
