//! The Cholesky, LU and QR factorisations. The derivatives are those of Murray (2016), de Hoog and others
//! (2011) and Seeger and others (2017).

use chainrules_core::toolkit::{Pooled, is_plain};
use chainrules_core::*;
use ndarray::{Array1, Array2, ArrayRef2, Axis, concatenate};

use crate::backend;
use crate::elimination::{self, Eliminated, Triangle};
use crate::matrices::*;
use crate::unrolled::{self, Described, Description};

/// The lower triangular L with L Lᵀ = (A + Aᵀ)/2, so the gradient is symmetric.
///
/// ```
/// use chainrules_linalg::cholesky;
/// use ndarray::array;
///
/// assert_eq!(cholesky(&array![[4.0, 2.0], [2.0, 10.0]])?, array![[2.0, 0.0], [1.0, 3.0]]);
///
/// let error = cholesky(&array![[1.0, 2.0], [2.0, 1.0]]).unwrap_err();
/// assert_eq!(error.to_string(), "cholesky: the matrix is not positive definite: pivot 1 is not positive");
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// If `a` is not positive definite or not finite.
///
/// # Panics
/// If it is not square.
#[track_caller]
pub fn cholesky<A: Argument<Form = Matrix>>(a: A) -> Result<At<Matrix, A::Scalar>, Error> {
    try_apply(Cholesky, (a,))
}

/// `(rows, l, u)` from partial pivoting: the rows `rows` of A are L U, and L has ones on its diagonal.
///
/// # Errors
/// If `a` is singular or not finite.
///
/// # Panics
/// If it is not square.
#[track_caller]
pub fn lu<A: Argument<Form = Matrix>>(
    a: A,
) -> Result<(Vec<usize>, At<Matrix, A::Scalar>, At<Matrix, A::Scalar>), Error> {
    let (rows, l, u) = unbundle(try_apply(Lu, (a,))?);
    Ok((unrolled::pivots(rows), l, u))
}

/// The thin `(q, r)`, where R's diagonal is not negative. The derivatives exist where that has no zero,
/// and are infinite or NaN elsewhere.
///
/// # Errors
/// If `a` is not finite.
#[track_caller]
pub fn qr<A: Argument<Form = Matrix>>(
    a: A,
) -> Result<(At<Matrix, A::Scalar>, At<Matrix, A::Scalar>), Error> {
    Ok(unbundle(try_apply(Qr, (a,))?))
}

/// The rule of [`cholesky`].
#[derive(Clone, Copy, Debug)]
pub struct Cholesky;

/// The lower triangle, with half the diagonal.
fn halved<T: Real>(a: &ArrayRef2<T>) -> Array2<T> {
    let mut lower = masked(a, |i, j| i >= j);
    lower.diag_mut().mapv_inplace(|x| x * T::from_constant(0.5));
    lower
}

impl<T: Real> Rule1<Array2<T>> for Cholesky {
    type Output = Array2<T>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) {
            order("cholesky", a.shape());
            let l = Pooled::<Matrix, T>::new(elimination::cholesky(&a).map_err(failed("cholesky"))?);
        }
        value: copy(&l),
        push: |da| {
            let whitened = Triangle::Upper.solve_on_the_right(&l.t(), &Triangle::Lower.solve(&l, symmetric(da)));
            product(&l, &halved(&whitened))
        },
        pull: |dl, da| da.add(if l.nrows() <= elimination::SMALL {
            elimination::cholesky_backwards(&l, dl)
        } else {
            let inner = halved(&product(&l.t(), &masked(dl, |i, j| i >= j)));
            symmetric(&Triangle::Lower.solve_on_the_right(&l, &Triangle::Upper.solve(&l.t(), inner)))
        }),
    }

    fn describe_to_trace(&self, a: &Described<Array2<T>>) -> Option<Description> {
        unrolled::cholesky(a)
    }
}

/// The rule of [`lu`], in whose result the order of the rows is an array with no derivative.
#[derive(Clone, Copy, Debug)]
pub struct Lu;

type Factors<T> = (Array1<T>, Array2<T>, Array2<T>);

struct LuFactors<T> {
    lu: Eliminated<T>,
    l: Array2<T>,
    u: Array2<T>,
}

impl<T: Real> LuFactors<T> {
    #[track_caller]
    fn new(a: &ArrayRef2<T>) -> Result<Self, Error> {
        order("lu", a.shape());
        let lu = Eliminated::new(copy(a)).map_err(failed("lu"))?;
        let mut l = masked(&lu.triangles, |i, j| i > j);
        let u = masked(&lu.triangles, |i, j| i <= j);
        l.diag_mut().fill(T::one());
        Ok(Self { lu, l, u })
    }

    fn value(&self) -> Factors<T> {
        let rows = self.lu.rows.iter().map(|&row| T::from_constant(row as f64));
        (rows.collect(), copy(&self.l), copy(&self.u))
    }

    fn push(&self, da: &Array2<T>) -> Factors<T> {
        let Self { lu, l, u } = self;
        let f =
            Triangle::Upper.solve_on_the_right(u, &Triangle::UnitLower.solve(l, lu.permute(da)));
        (
            Array1::zeros(l.nrows()),
            product(l, &masked(&f, |i, j| i > j)),
            product(&masked(&f, |i, j| i <= j), u),
        )
    }

    fn pull(&self, (_, dl, du): &Factors<T>) -> Array2<T> {
        let Self { lu, l, u } = self;
        let below = product(&l.t(), &masked(dl, |i, j| i > j));
        let above = product(&masked(du, |i, j| i <= j), &u.t());
        let df = build(
            l.dim(),
            |i, j| if i > j { below[(i, j)] } else { above[(i, j)] },
        );
        let halfway = Triangle::UnitUpper.solve(&l.t(), df);
        lu.unpermute(&Triangle::Lower.solve_on_the_right(&u.t(), &halfway))
    }
}

impl<T: Real> Rule1<Array2<T>> for Lu {
    type Output = Factors<T>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let at = LuFactors::new(&a)?; }
        value: at.value(),
        push: |da| at.push(da),
        pull: |dy, da| da.add(at.pull(dy)),
    }

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }
}

/// The rule of [`qr`].
#[derive(Clone, Copy, Debug)]
pub struct Qr;

/// A wide matrix is [X Y] = Q [U V] with X and U square. Otherwise Y and V have no columns.
struct QrFactors<T> {
    q: Array2<T>,
    r: Array2<T>,
}

impl<T: Real> QrFactors<T> {
    fn new(a: &ArrayRef2<T>) -> Result<Self, Error> {
        if const { !is_plain::<T>() } {
            let (q, r) = one_level_down::<_, (Matrix, Matrix), T>(Qr, a)?;
            return Ok(Self { q, r });
        }
        check_finite(a).map_err(failed("qr"))?;
        let (q, r) = backend::lend(a, backend::qr);
        let signed = |k: usize, x: f64| T::from_constant(if r[(k, k)] < 0.0 { 0.0 - x } else { x });
        Ok(Self {
            q: build(q.dim(), |i, k| signed(k, q[(i, k)])),
            r: build(r.dim(), |k, j| signed(k, r[(k, j)])),
        })
    }

    fn value(&self) -> (Array2<T>, Array2<T>) {
        (copy(&self.q), copy(&self.r))
    }

    fn push(&self, da: &Array2<T>) -> (Array2<T>, Array2<T>) {
        let (q, k) = (&self.q, self.q.ncols());
        let (u, v) = self.r.view().split_at(Axis(1), k);
        let (dx, dy) = da.view().split_at(Axis(1), k);
        let over_u = |a: &ArrayRef2<T>| Triangle::Upper.solve_on_the_right(&u, a);
        let inside = product(&q.t(), &dx);
        let below = masked(&over_u(&inside), |i, j| i > j);
        let turn = &below - &below.t();
        let dq = product(q, &turn) + over_u(&outside(q, &dx));
        let du = masked(&(inside - product(&turn, &u)), |i, j| i <= j);
        let dv = product(&q.t(), &dy) - product(&turn, &v);
        (dq, concatenate![Axis(1), du, dv])
    }

    fn pull(&self, (dq, dr): &(Array2<T>, Array2<T>)) -> Array2<T> {
        let (q, k, dr) = (&self.q, self.q.ncols(), masked(dr, |i, j| i <= j));
        let (u, _) = self.r.view().split_at(Axis(1), k);
        let (du, dv) = dr.view().split_at(Axis(1), k);
        // Nothing that cancels is divided by U, whose rows may be tiny.
        let m = product(&q.t(), dq) + product(&self.r, &dr.t());
        let over_u = |a: &ArrayRef2<T>| Triangle::Lower.solve_on_the_right(&u.t(), a);
        let dx = product(q, &(over_u(&masked(&(&m - &m.t()), |i, j| i > j)) + du))
            + over_u(&outside(q, dq));
        concatenate![Axis(1), dx, product(q, &dv)]
    }
}

impl<T: Real> Rule1<Array2<T>> for Qr {
    type Output = (Array2<T>, Array2<T>);
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let at = QrFactors::new(&a)?; }
        value: at.value(),
        push: |da| at.push(da),
        pull: |dy, da| da.add(at.pull(dy)),
    }

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }
}
