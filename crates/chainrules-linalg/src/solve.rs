//! Linear systems and inverses.

use chainrules_arrays::transpose;
use chainrules_core::engine::pool;
use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::*;
use ndarray::{Array, Array2, ArrayRef, ArrayRef2, Dimension, Ix1, Ix2};

use crate::elimination::{Triangle, check_pivots};
use crate::matrices::{check_finite, copy, failed, order, product, sandwich};
use crate::system::System;
use crate::unrolled::{Lower, is_small};
use crate::{LowerTriangular, Structure, UpperTriangular};

/// A⁻¹ b for a vector or a matrix b, by elimination with partial pivoting. A badly scaled matrix is scaled first,
/// and the solution refined. For a triangular matrix there is [`LowerTriangular::solve`].
///
/// ```
/// use ndarray::array;
///
/// assert_eq!(chainrules_linalg::solve(&array![[0.0, 2.0], [4.0, 0.0]], &array![2.0, 2.0])?, array![0.5, 1.0]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// If `a` is singular or not finite.
///
/// # Panics
/// If `a` is not square, or `b` has another number of rows.
#[track_caller]
pub fn solve<A, B, D: RightHandSide>(a: A, b: B) -> Result<At<Dense<D>, Promoted<(A, B)>>, Error>
where
    A: Argument<Form = Matrix, Scalar: Promote<B::Scalar>>,
    B: Argument<Form = Dense<D>>,
{
    try_apply(Solve(Structure::General), (a, b))
}

/// (L Lᵀ)⁻¹ b, where `l` is from [`cholesky`](crate::cholesky()).
///
/// # Errors
/// As [`solve`], whose panics it shares too.
#[track_caller]
pub fn cholesky_solve<A, B, D: RightHandSide>(
    l: A,
    b: B,
) -> Result<At<Dense<D>, Promoted<(A, B)>>, Error>
where
    A: Argument<Form = Matrix, Scalar: Promote<B::Scalar>>,
    B: Argument<Form = Dense<D>>,
{
    let halfway = LowerTriangular(ByRef(&l)).solve(b)?;
    UpperTriangular(transpose(A::promote::<Promoted<(A, B)>>(&l))).solve(halfway)
}

/// The inverse.
///
/// # Errors
/// If `a` is singular or not finite.
///
/// # Panics
/// If it is not square.
#[track_caller]
pub fn inv<A: Argument<Form = Matrix>>(a: A) -> Result<At<Matrix, A::Scalar>, Error> {
    try_apply(Inv, (a,))
}

/// The dimension of a vector or a matrix.
#[diagnostic::on_unimplemented(
    message = "the right-hand side of a linear system is a vector or a matrix"
)]
pub trait RightHandSide: Dimension + 'static {}

impl RightHandSide for Ix1 {}
impl RightHandSide for Ix2 {}

/// The rule of [`solve`] for a matrix that is read as having this structure.
#[derive(Clone, Copy, Debug)]
pub struct Solve(pub Structure);

enum Solver<T> {
    General(System<T>),
    Triangular(Triangle, Array2<T>),
}

impl<T: Real> Solver<T> {
    #[track_caller]
    fn new(structure: Structure, a: &ArrayRef2<T>, b: &[usize]) -> Result<Self, Error> {
        if order("solve", a.shape()) != b[0] {
            panic!("{}", Error::shape_mismatch("solve", a.shape(), b));
        }
        let a = structure.project(a);
        let triangle = match structure {
            Structure::General | Structure::Symmetric => {
                return System::new(a).map(Self::General).map_err(failed("solve"));
            }
            Structure::UpperTriangular => Triangle::Upper,
            Structure::LowerTriangular | Structure::Diagonal => Triangle::Lower,
        };
        check_finite(&a)
            .and_then(|()| check_pivots(&a))
            .map_err(failed("solve"))?;
        Ok(Self::Triangular(triangle, a))
    }

    fn solve(&self, b: Array2<T>) -> Array2<T> {
        match self {
            Self::General(a) => a.solve(&b),
            Self::Triangular(triangle, a) => triangle.solve(a, b),
        }
    }

    fn solve_transposed(&self, b: Array2<T>) -> Array2<T> {
        match self {
            Self::General(a) => a.solve_transposed(&b),
            Self::Triangular(triangle, a) => triangle.transposed().solve(&a.t(), b),
        }
    }
}

fn as_columns<T: Real, D: RightHandSide>(b: &ArrayRef<T, D>) -> Array2<T> {
    let dim = Ix2(b.shape()[0], b.shape().get(1).copied().unwrap_or(1));
    pool::into_array(dim, Dense::elements(b).into_vec())
}

/// The inverse of [`as_columns`].
fn shaped<T: Real, D: RightHandSide>(dim: D, x: &ArrayRef2<T>) -> Array<T, D> {
    pool::into_array(dim, Matrix::elements(x).into_vec())
}

impl<T: Real, D: RightHandSide> Rule2<Array2<T>, Array<T, D>> for Solve {
    type Output = Array<T, D>;
    type Error = Error;

    fn describe_to_trace(
        &self,
        a: &Described<Array2<T>>,
        b: &Described<Array<T, D>>,
    ) -> Option<Description> {
        let (order, len) = (a.input.nrows(), b.input.len());
        let is_lower = self.0 == Structure::LowerTriangular;
        let fits = a.input.is_square() && b.input.shape()[0] == order && len > 0;
        if !(fits && is_small(order) && (is_lower || self.0 == Structure::UpperTriangular)) {
            return Replay::<(Array2<T>, Array<T, D>)>::new(*self).described(a, b);
        }
        // An upper triangle is a lower one when everything is read backwards.
        let turned = |x: Seq| {
            if is_lower {
                x
            } else {
                x.pick((0..x.len()).rev())
            }
        };
        let (l, b, width) = (
            Lower::of(turned(a.elements()), order),
            turned(b.elements()),
            len / order,
        );
        l.require_regular();
        let rows = Vec::from_iter((0..order).map(|i| b.pick(i * width..(i + 1) * width)));
        Some(turned(Seq::join(&l.solve(&rows))).into())
    }

    fn rrule(
        self,
        a: Input<Array2<T>>,
        b: Input<Array<T, D>>,
    ) -> Result<
        (
            Array<T, D>,
            impl Pullback2<Array<T, D>, Array2<T>, Array<T, D>>,
        ),
        Error,
    > {
        let solver = Solver::new(self.0, &a, b.shape())?;
        let x = solver.solve(as_columns(&b));
        Ok((
            shaped(b.raw_dim(), &x),
            move |dx: &Array<T, D>, da: Sink<Array2<T>>, db: Sink<Array<T, D>>| {
                let back = solver.solve_transposed(as_columns(dx));
                db.add(Thunk(|| shaped(dx.raw_dim(), &back)));
                da.add(Thunk(|| self.0.project(&product(&-back, &x.t()))));
            },
        ))
    }

    fn frule(
        self,
        a: Input<Array2<T>>,
        b: Input<Array<T, D>>,
    ) -> Result<
        (
            Array<T, D>,
            impl Pushforward2<Array<T, D>, Array2<T>, Array<T, D>>,
        ),
        Error,
    > {
        let solver = Solver::new(self.0, &a, b.shape())?;
        let x = solver.solve(as_columns(&b));
        Ok((
            shaped(b.raw_dim(), &x),
            move |da: Option<&Array2<T>>, db: Option<&Array<T, D>>| {
                let mut residual =
                    db.map_or_else(|| Array2::zeros(x.raw_dim()), |db| as_columns(db));
                if let Some(da) = da {
                    residual = residual - product(&self.0.project(da), &x);
                }
                shaped(b.raw_dim(), &solver.solve(residual))
            },
        ))
    }
}

/// The rule of [`inv`].
#[derive(Clone, Copy, Debug)]
pub struct Inv;

#[track_caller]
fn inverse<T: Real>(a: &ArrayRef2<T>) -> Result<Array2<T>, Error> {
    order("inv", a.shape());
    Ok(System::new(copy(a)).map_err(failed("inv"))?.inverse())
}

impl<T: Real> Rule1<Array2<T>> for Inv {
    type Output = Array2<T>;
    type Error = Error;

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }

    fn rrule(
        self,
        a: Input<Array2<T>>,
    ) -> Result<(Array2<T>, impl Pullback1<Array2<T>, Array2<T>>), Error> {
        let y = inverse(&a)?;
        Ok((copy(&y), move |dy: &Array2<T>, da: Sink<Array2<T>>| {
            da.add(-sandwich(&y.t(), dy, &y))
        }))
    }

    fn frule(
        self,
        a: Input<Array2<T>>,
    ) -> Result<(Array2<T>, impl Pushforward1<Array2<T>, Array2<T>>), Error> {
        let y = inverse(&a)?;
        Ok((copy(&y), move |da: Option<&Array2<T>>| {
            da.map_or_else(|| tangent::zero(&y), |da| -sandwich(&y, da, &y.t()))
        }))
    }
}
