//! Linear systems and inverses.

use chainrules_arrays::{hcat, reshape, select, transpose, vcat};
use chainrules_broadcast::broadcast;
use chainrules_broadcast::complex::{complex, im, re};
use chainrules_core::engine::Lifted;
use chainrules_core::num_complex::Complex;
use chainrules_core::toolkit::{dim_of, elements, into_array};
use chainrules_core::*;
use ndarray::{Array, Array2, ArrayRef, ArrayRef2, Axis, Dimension, Ix1, Ix2, RemoveAxis};

use crate::elimination::{Triangle, check_pivots};
use crate::matrices::{
    check_finite, check_shapes, copy, failed, failed_within, order, product, sandwich,
};
use crate::system::System;
use crate::unrolled::{self, Described, Description};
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

/// [`solve`] where either argument may be complex, and the result is. It solves the real system of twice the order.
///
/// ```
/// use chainrules_core::num_complex::Complex;
/// use ndarray::array;
///
/// let x = chainrules_linalg::solve_complex(&array![[Complex::new(0.0, 2.0)]], &array![4.0])?;
/// assert_eq!(x, array![Complex::new(0.0, -2.0)]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// As `solve`, whose panics it shares too.
#[track_caller]
#[allow(clippy::missing_panics_doc, reason = "they are those of `solve`")]
pub fn solve_complex<A, B, D, S: Real>(a: A, b: B) -> Result<At<Grid<Complex<Point>, D>, S>, Error>
where
    A: Argument<Form: Numeric<Parts = Matrix>, Scalar: Promote<B::Scalar, Output = S>>,
    B: Argument<Form: Numeric<Parts = Dense<D>, Dim = D>>,
    D: RightHandSide + RemoveAxis,
{
    let (n, shape) = (order("solve_complex", dim_of(&a).slice()), dim_of(&b));
    check_shapes("solve_complex", n == shape[0], &[n, n], shape.slice());
    let (a, b) = (Lifted::<A, S>::new(&a), Lifted::<B, S>::new(&b));
    let (x, y) = (re(ByRef(&a)), im(a));
    let minus_y = broadcast((ByRef(&y),), |(y,)| -y);
    let doubled: At<Matrix, S> = vcat([hcat([x.clone(), minus_y]), hcat([y, x])]);
    let mut twice = shape;
    twice[0] = 2 * n;
    let parts = reshape(bundle([re(ByRef(&b)), im(b)]), twice);
    let parts = solve(doubled, parts).map_err(|error| match error {
        Error::Factorization {
            cause: Breakdown::Singular { pivot },
            ..
        } => failed("solve_complex")(Breakdown::Singular { pivot: pivot % n }),
        error => failed_within("solve_complex")(error),
    })?;
    let half = |k: usize| select(ByRef(&parts), Axis(0), &Vec::from_iter(k * n..(k + 1) * n));
    Ok(complex(half(0), half(1)))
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
        check_shapes("solve", order("solve", a.shape()) == b[0], a.shape(), b);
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

/// The number of columns, which is 1 for a vector.
pub(crate) fn width<T, D: Dimension>(x: &ArrayRef<T, D>) -> usize {
    x.shape().get(1).copied().unwrap_or(1)
}

fn as_columns<T: Real, D: RightHandSide>(b: &ArrayRef<T, D>) -> Array2<T> {
    let dim = Ix2(b.shape()[0], width(b));
    into_array(dim, elements(b).into_vec())
}

/// The inverse of [`as_columns`].
fn shaped<T: Real, D: RightHandSide>(dim: &D, x: &ArrayRef2<T>) -> Array<T, D> {
    into_array(dim.clone(), elements(x).into_vec())
}

impl<T: Real, D: RightHandSide> Rule2<Array2<T>, Array<T, D>> for Solve {
    type Output = Array<T, D>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>, b: Array<T, D>) {
            let solver = Solver::new(self.0, &a, b.shape())?;
            let (x, dim) = (solver.solve(as_columns(&b)), b.raw_dim());
        }
        value: shaped(&dim, &x),
        push: |da, db| {
            let db = db.map_or_else(|| Array2::zeros(x.raw_dim()), |db| as_columns(db));
            shaped(&dim, &solver.solve(da.iter().fold(db, |db, da| db - product(&self.0.project(da), &x))))
        },
        pull: |dx, da, db| {
            let back = solver.solve_transposed(as_columns(dx));
            db.add(Thunk(|| shaped(&dim, &back)));
            da.add(Thunk(|| self.0.project(&product(&-back, &x.t()))));
        },
    }

    fn describe_to_trace(
        &self,
        a: &Described<Array2<T>>,
        b: &Described<Array<T, D>>,
    ) -> Option<Description> {
        unrolled::solve(*self, a, b)
    }
}

/// The rule of [`inv`].
#[derive(Clone, Copy, Debug)]
pub struct Inv;

impl<T: Real> Rule1<Array2<T>> for Inv {
    type Output = Array2<T>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let y = System::of("inv", &a)?.inverse(); }
        value: copy(&y),
        push: |da| -sandwich(&y, da, &y.t()),
        pull: |dy, da| da.add(-sandwich(&y.t(), dy, &y)),
    }

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }
}
