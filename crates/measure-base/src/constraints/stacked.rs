//! Matrices whose rows or columns each meet a constraint on vectors.

use chainrules_arrays::{index_axis, reshape, slice, transpose, vcat};
use chainrules_core::toolkit::checked_size;
use chainrules_core::*;
use ndarray::{Array1, Axis, s};

use crate::Transform;

/// Matrices of this many rows, each of which meets a constraint on vectors. `EachRow(Simplex(3), 3)` gives the transition
/// matrices of a Markov chain. The coordinates go row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EachRow<T>(pub T, pub usize);

/// The transposes of the matrices of [`EachRow`], with the same coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EachColumn<T>(pub T, pub usize);

fn joined<S: Real>(pieces: Vec<At<Vector, S>>) -> At<Vector, S> {
    match pieces.is_empty() {
        true => from_scalars(Array1::<S>::zeros(0)),
        false => vcat(pieces),
    }
}

impl<T: Transform<Input = Vector, Output = Vector>> Transform for EachRow<T> {
    type Scalar = T::Scalar;
    type Input = Vector;
    type Output = Matrix;
    const IS_ONE_TO_ONE: bool = T::IS_ONE_TO_ONE;

    #[track_caller]
    fn shapes(&self) -> (Shape, Shape) {
        let (Self(_, rows), (input, output)) = (self, self.0.shapes());
        let shape = [*rows, output.size()];
        checked_size(&shape);
        let coordinates = [checked_size(&[*rows, input.size()])];
        (coordinates[..].into(), shape[..].into())
    }

    fn forward<S: Real>(&self, u: At<Vector, S>) -> Result<(At<Matrix, S>, S), Error> {
        let (Self(map, count), (input, output)) = (self, self.0.shapes());
        let (len, mut rows, mut total) = (input.size(), Vec::new(), S::zero());
        for i in 0..*count {
            let (row, log_jacobian) =
                map.forward::<S>(slice(ByRef(&u), s![i * len..(i + 1) * len]))?;
            rows.push(row);
            total += log_jacobian;
        }
        Ok((reshape(joined::<S>(rows), (*count, output.size())), total))
    }

    fn backward<S: Real>(&self, x: At<Matrix, S>) -> Result<At<Vector, S>, Error> {
        let row = |i| self.0.backward::<S>(index_axis(ByRef(&x), Axis(0), i));
        Ok(joined::<S>((0..self.1).map(row).collect::<Result<_, _>>()?))
    }
}

impl<T: Transform<Input = Vector, Output = Vector>> EachColumn<T> {
    fn as_rows(&self) -> EachRow<T> {
        EachRow(self.0.clone(), self.1)
    }
}

impl<T: Transform<Input = Vector, Output = Vector>> Transform for EachColumn<T> {
    type Scalar = T::Scalar;
    type Input = Vector;
    type Output = Matrix;
    const IS_ONE_TO_ONE: bool = T::IS_ONE_TO_ONE;

    #[track_caller]
    fn shapes(&self) -> (Shape, Shape) {
        let shape = [self.0.shapes().1.size(), self.1];
        (self.as_rows().shapes().0, shape[..].into())
    }

    fn forward<S: Real>(&self, u: At<Vector, S>) -> Result<(At<Matrix, S>, S), Error> {
        let (rows, log_jacobian) = self.as_rows().forward::<S>(u)?;
        Ok((transpose(rows), log_jacobian))
    }

    fn backward<S: Real>(&self, x: At<Matrix, S>) -> Result<At<Vector, S>, Error> {
        self.as_rows().backward::<S>(transpose(x))
    }
}
