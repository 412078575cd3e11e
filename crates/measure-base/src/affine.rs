//! A linear map of vectors, and a shift.

use std::fmt;

use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::Lifted;
use chainrules_core::toolkit::len_of;
use chainrules_core::*;
use chainrules_linalg::{Matmul, logabsdet, solve};
use ndarray::Dimension;

use crate::requirement::FINITE;
use crate::{Transform, lift};

/// The map from x to `shift` + `matrix` · x. For a map of each element on its own, see
/// [`OffsetMultiplier`](crate::constraints::OffsetMultiplier).
///
/// ```
/// use measure_base::{AffineMap, Transform};
/// use ndarray::array;
///
/// let map = AffineMap::new(&[1.0, 0.0], &array![[2.0, 0.0], [1.0, -1.0]])?;
/// assert_eq!(map.with_log_jacobian(&[1.0, 3.0])?, (array![3.0, -2.0], 2.0_f64.ln()));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone)]
pub struct AffineMap<S: Real> {
    shift: At<Vector, S>,
    matrix: At<Matrix, S>,
    log_jacobian: S,
}

impl<S: Real> AffineMap<S> {
    /// The map with these parameters, which may be tracked.
    ///
    /// # Errors
    /// If they are not finite, the matrix is singular, or it does not have a row and a column for each element of `shift`.
    #[track_caller]
    pub fn new<B, A: Argument<Form = Matrix>>(shift: B, matrix: A) -> Result<Self, Error>
    where
        B: Argument<Form = Vector, Scalar: Promote<A::Scalar, Output = S>>,
    {
        let len = FINITE.check("AffineMap", "shift", &shift)?;
        let dim = FINITE.check("AffineMap", "matrix", &matrix)?;
        if dim.slice() != [len[0]; 2] {
            return Err(Error::shape_mismatch("AffineMap", len.slice(), dim.slice()));
        }
        let log_jacobian = logabsdet(ByRef(&matrix)).map_err(|error| match error {
            Error::Factorization { cause, .. } => Error::Factorization {
                function: "AffineMap",
                cause,
            },
            error => error,
        })?;
        Ok(Self {
            shift: lift::<S, B>(&shift),
            matrix: lift::<S, A>(&matrix),
            log_jacobian: lift::<S, _>(&log_jacobian),
        })
    }
}

impl<T: Real> Transform for AffineMap<T> {
    type Scalar = T;
    type Input = Vector;
    type Output = Vector;

    fn shapes(&self) -> (Shape, Shape) {
        let shape = [len_of(&self.shift)];
        (shape[..].into(), shape[..].into())
    }

    fn forward<S: Real>(&self, x: At<Vector, S>) -> Result<(At<Vector, S>, S), Error> {
        let moved: At<Vector, S> = Lifted::<_, S>::new(&self.matrix).matmul(x);
        let y = (&self.shift, &moved).broadcast_as::<Vector, S, _>(|(shift, moved)| shift + moved);
        Ok((y, lift::<S, T>(&self.log_jacobian)))
    }

    fn backward<S: Real>(&self, y: At<Vector, S>) -> Result<At<Vector, S>, Error> {
        let moved = (&self.shift, &y).broadcast_as::<Vector, S, _>(|(shift, y)| y - shift);
        solve(Lifted::<_, S>::new(&self.matrix), moved)
    }
}

impl<S: Real> fmt::Debug for AffineMap<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("AffineMap");
        fields
            .field("len", &len_of(&self.shift))
            .finish_non_exhaustive()
    }
}
