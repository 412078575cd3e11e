//! Sparse matrices, on faer's.

mod cholesky;
mod factors;
mod layout;
mod lu;
mod product;
mod rank;
mod rules;
mod takahashi;

use std::fmt;
use std::ops::{Add, Mul, Sub};

use chainrules_arrays::{flatten, reshape, scatter_add, select};
use chainrules_broadcast::broadcast;
use chainrules_core::engine::{Lifted, assembled};
use chainrules_core::toolkit::{Plain, allocatable, dim_of, elements, len_of};
use chainrules_core::*;
use ndarray::{Array1, Axis, Dimension};

use crate::RightHandSide;
use crate::matrices::check_shapes;
use factors::{Factors, Method};
use layout::{Layout, Place};
use product::Product;
use rules::{InverseDiagonal, LogDet, Solve};

const NO_MEMORY: &str = "there is no memory for the factors of a sparse matrix";

/// A matrix that is 0 but for some *entries*. Their places are fixed, and their values compute in the scalar `S`: `f64` for a plain
/// matrix, and `Var<f64>` for a tracked one.
///
/// ```
/// use chainrules_linalg::SparseMatrix;
/// use ndarray::array;
///
/// let a = SparseMatrix::from_triplets((2, 2), [(0, 0, 1.0), (0, 1, 2.0), (1, 1, 1.0), (0, 0, 3.0)])?;
/// assert_eq!(a.to_dense(), array![[4.0, 2.0], [0.0, 1.0]]);
/// assert_eq!(a.solve(a.matmul(&array![1.0, 2.0]))?, array![1.0, 2.0]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// `a + b`, `a - b` and `a * number` take matrices or references to them. A matrix keeps its factorisations for further solves. The
/// analysis of its places is kept too, for any matrix that this thread builds from the same ones.
///
/// # Panics
/// Each operation panics if the shapes do not fit, or there is no memory for its result.
#[derive(Clone)]
pub struct SparseMatrix<S: Real> {
    factors: Factors,
    values: At<Vector, S>,
}

#[allow(clippy::missing_panics_doc, reason = "the type has them")]
impl<S: Real> SparseMatrix<S> {
    /// The matrix with `dim` rows and columns that has one of `values` at each of `places`, a row and a column. Values in one place add up.
    ///
    /// # Errors
    /// If a place is outside the matrix, or the numbers of places and values differ.
    #[track_caller]
    pub fn new(
        dim: (usize, usize),
        places: &[(usize, usize)],
        values: impl Argument<Form = Vector, Scalar = S>,
    ) -> Result<Self, Error> {
        if len_of(&values) != places.len() {
            return Err(Error::shape_mismatch(
                "SparseMatrix",
                &[places.len()][..],
                dim_of(&values).slice(),
            ));
        }
        let layout = Layout::of(dim, places)?;
        let values = match &layout.given {
            Some((_, entries)) => scattered(values, entries, layout.places.len()),
            None => from_scalars(values),
        };
        Ok(Self {
            factors: Factors::new(layout),
            values,
        })
    }

    /// [`new`](Self::new) from a row, a column and a value for each entry.
    ///
    /// # Errors
    /// If a place is outside the matrix.
    #[track_caller]
    pub fn from_triplets(
        dim: (usize, usize),
        triplets: impl IntoIterator<Item = (usize, usize, S)>,
    ) -> Result<Self, Error> {
        let (places, values): (Vec<_>, Vec<_>) = triplets
            .into_iter()
            .map(|(i, j, value)| ((i, j), value))
            .unzip();
        Self::new(dim, &places, assembled::<Vector, S>(values.into()))
    }

    /// The diagonal matrix of these values.
    #[track_caller]
    pub fn from_diag(values: impl Argument<Form = Vector, Scalar = S>) -> Self {
        let n = len_of(&values);
        Self::within((n, n), (0..n).map(|i| (i, i)), values)
    }

    #[track_caller]
    fn within(
        dim: Place,
        places: impl Iterator<Item = Place>,
        values: impl Argument<Form = Vector, Scalar = S>,
    ) -> Self {
        Self::new(dim, &Vec::from_iter(places), values)
            .expect("there is a value for each place, and those are inside")
    }

    /// The numbers of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        self.factors.layout.dim
    }

    /// The row and the column of each entry, sorted. An entry stays one even if its value is 0.
    pub fn places(&self) -> &[(usize, usize)] {
        &self.factors.layout.places
    }

    /// The value at each of the [`places`](Self::places).
    pub fn values(&self) -> &At<Vector, S> {
        &self.values
    }

    /// The matrix with all its zeros.
    #[track_caller]
    pub fn to_dense(&self) -> At<Matrix, S> {
        let (rows, columns) = self.dim();
        let len = allocatable::<S>(&[rows, columns]);
        let positions = Vec::from_iter(self.places().iter().map(|(i, j)| i * columns + j));
        reshape(scattered(ByRef(&self.values), &positions, len), self.dim())
    }

    /// The transpose.
    #[track_caller]
    pub fn t(&self) -> Self {
        let (rows, columns) = self.dim();
        let places = self.places().iter().map(|&(i, j)| (j, i));
        Self::within((columns, rows), places, ByRef(&self.values))
    }

    #[track_caller]
    fn check(&self, function: &'static str, fits: bool, other: &[usize]) {
        check_shapes(function, fits, &self.factors.layout.shape(), other);
    }

    /// The product with a dense vector or matrix.
    #[track_caller]
    pub fn matmul<B: Argument<Form = Dense<D>>, D: RightHandSide, U: Real>(
        &self,
        x: B,
    ) -> At<Dense<D>, U>
    where
        S: Promote<B::Scalar, Output = U>,
    {
        self.check("matmul", self.dim().1 == dim_of(&x)[0], dim_of(&x).slice());
        let rule = Product(self.factors.layout.clone());
        apply(rule, (ByRef(&self.values), x))
    }

    /// The product with another sparse matrix.
    #[track_caller]
    pub fn matmul_sparse<T: Real, U: Real>(&self, other: &SparseMatrix<T>) -> SparseMatrix<U>
    where
        S: Promote<T, Output = U>,
    {
        let shape = other.factors.layout.shape();
        self.check("matmul_sparse", self.dim().1 == shape[0], &shape);
        let partners = |k: usize| other.factors.layout.row(self.places()[k].1);
        allocatable::<[usize; 8]>(&[(0..self.places().len()).map(|k| partners(k).len()).sum()]);
        let (left, right): (Vec<_>, Vec<_>) = (0..self.places().len())
            .flat_map(|k| partners(k).map(move |l| (k, l)))
            .unzip();
        let factors = (
            select(ByRef(&self.values), Axis(0), &left),
            select(ByRef(&other.values), Axis(0), &right),
        );
        let places = left
            .iter()
            .zip(&right)
            .map(|(&k, &l)| (self.places()[k].0, other.places()[l].1));
        let values = broadcast(factors, |(a, b)| a * b);
        SparseMatrix::within((self.dim().0, other.dim().1), places, values)
    }

    #[track_caller]
    fn solve_by<B: Argument<Form = Dense<D>>, D: RightHandSide, U: Real>(
        &self,
        method: Method,
        b: B,
    ) -> Result<At<Dense<D>, U>, Error>
    where
        S: Promote<B::Scalar, Output = U>,
    {
        self.check("solve", self.dim().0 == dim_of(&b)[0], dim_of(&b).slice());
        let rule = Solve {
            factors: self.factors.clone(),
            method,
            transposes: false,
        };
        try_apply(rule, (ByRef(&self.values), b))
    }

    /// A⁻¹ b for a vector or a matrix b, by an LU factorisation with partial pivoting.
    ///
    /// # Errors
    /// If the matrix is not finite, or is found to be singular or within rounding of that.
    #[track_caller]
    pub fn solve<B: Argument<Form = Dense<D>>, D: RightHandSide, U: Real>(
        &self,
        b: B,
    ) -> Result<At<Dense<D>, U>, Error>
    where
        S: Promote<B::Scalar, Output = U>,
    {
        self.solve_by(Method::Lu, b)
    }

    /// The same for a symmetric, positive definite matrix, by its Cholesky factorisation, which is faster. It acts on (A + Aᵀ)/2.
    ///
    /// # Errors
    /// If the matrix is not finite, lacks the mirror image of an entry, is not positive definite, or is within rounding of a singular one.
    #[track_caller]
    pub fn cholesky_solve<B: Argument<Form = Dense<D>>, D: RightHandSide, U: Real>(
        &self,
        b: B,
    ) -> Result<At<Dense<D>, U>, Error>
    where
        S: Promote<B::Scalar, Output = U>,
    {
        self.solve_by(Method::Cholesky, b)
    }

    /// The logarithm of the determinant of a symmetric, positive definite matrix.
    ///
    /// # Errors
    /// As [`cholesky_solve`](Self::cholesky_solve).
    #[track_caller]
    pub fn logdet(&self) -> Result<S, Error> {
        self.logdet_for("logdet")
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn logdet_for(&self, function: &'static str) -> Result<S, Error> {
        let rule = LogDet(self.factors.clone(), function);
        try_apply(rule, (ByRef(&self.values),))
    }

    /// The diagonal of the inverse of a symmetric, positive definite matrix. For a precision matrix those are the variances.
    ///
    /// # Errors
    /// As [`cholesky_solve`](Self::cholesky_solve).
    #[track_caller]
    pub fn inverse_diagonal(&self) -> Result<At<Vector, S>, Error> {
        let rule = InverseDiagonal(self.factors.clone());
        try_apply(rule, (ByRef(&self.values),))
    }

    /// The same matrix and factors, at a scalar that covers its own.
    #[doc(hidden)]
    #[track_caller]
    pub fn promoted<U: Real>(&self) -> SparseMatrix<U> {
        SparseMatrix {
            factors: self.factors.clone(),
            values: from_scalars(Lifted::<_, U>::new(&self.values)),
        }
    }

    /// For each entry of a square matrix, the one across the diagonal.
    #[doc(hidden)]
    pub fn mirrors(&self, function: &'static str) -> Result<&[usize], Error> {
        self.factors.layout.mirrors(function)
    }

    /// Turns independent noise into noise whose precision is the matrix.
    #[doc(hidden)]
    pub fn correlated(&self, noise: Vec<f64>) -> Result<Vec<f64>, Error> {
        let values = detach(ByRef(&self.values)).mapv(Plain::plain);
        self.factors
            .with_cholesky("sample", &elements(&values), |analysis, l| {
                analysis.correlated(l, noise)
            })
    }

    #[track_caller]
    fn plus<T: Real, U: Real>(&self, other: &SparseMatrix<T>) -> SparseMatrix<U> {
        let shape = other.factors.layout.shape();
        self.check("SparseMatrix", self.dim() == other.dim(), &shape);
        let values = flatten(bundle((
            Lifted::<_, U>::new(&self.values),
            Lifted::<_, U>::new(&other.values),
        )));
        let places = self.places().iter().chain(other.places()).copied();
        SparseMatrix::within(self.dim(), places, values)
    }

    #[track_caller]
    fn times<U: Real>(&self, factor: U) -> SparseMatrix<U> {
        let values = Lifted::<_, U>::new(&self.values);
        SparseMatrix {
            factors: Factors::new(self.factors.layout.clone()),
            values: broadcast((values, factor), |(value, factor)| value * factor),
        }
    }
}

/// `len` sums, to one of which each of the `values` is added.
#[track_caller]
fn scattered<S: Real>(
    values: impl Argument<Form = Vector, Scalar = S>,
    positions: &[usize],
    len: usize,
) -> At<Vector, S> {
    let zeros = Array1::<S::Base>::zeros(len);
    scatter_add(Lifted::<_, S>::new(&zeros), Axis(0), positions, values)
}

macro_rules! operators {
    ($($Left:ty),*) => {$(
        operators!(@ $Left, SparseMatrix<T>);
        operators!(@ $Left, &SparseMatrix<T>);

        impl<S: Real + Promote<T>, T: Real> Mul<T> for $Left {
            type Output = SparseMatrix<<S as Promote<T>>::Output>;

            #[track_caller]
            fn mul(self, factor: T) -> Self::Output {
                self.times(engine::promote_scalar(factor))
            }
        }
    )*};
    (@ $Left:ty, $Right:ty) => {
        operators!(@ $Left, $Right, Add add, |other| &other);
        operators!(@ $Left, $Right, Sub sub, |other| &other.times(-T::one()));
    };
    (@ $Left:ty, $Right:ty, $Op:ident $op:ident, |$other:ident| $term:expr) => {
        impl<S: Real + Promote<T>, T: Real> $Op<$Right> for $Left {
            type Output = SparseMatrix<<S as Promote<T>>::Output>;

            #[track_caller]
            fn $op(self, $other: $Right) -> Self::Output {
                self.plus::<T, _>($term)
            }
        }
    };
}
operators!(SparseMatrix<S>, &SparseMatrix<S>);

impl<S: Real> fmt::Debug for SparseMatrix<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SparseMatrix")
            .field("dim", &self.dim())
            .field("entries", &self.places().len())
            .finish_non_exhaustive()
    }
}
