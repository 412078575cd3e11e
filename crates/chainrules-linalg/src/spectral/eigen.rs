//! The eigendecomposition of a symmetric matrix.

use chainrules_core::toolkit::is_plain;
use chainrules_core::*;
use ndarray::{Array1, Array2, ArrayRef2};

use super::ties::{Decomposes, Decomposition, Gaps, Usage, Watch};
use super::{halves, is_zero, signed, signs};
use crate::backend;
use crate::matrices::*;

/// The eigenvalues of (A + Aᵀ)/2 in ascending order, and the unit eigenvectors as columns. The entry of
/// largest magnitude in each is positive.
///
/// The vectors of a repeated eigenvalue have no derivative, and nor does the decomposition say what a function of vectors
/// and values together does there. So at such a matrix, the identity for one, a gradient is NaN if it uses those vectors,
/// or those values along with any vector. So are second derivatives. Values that agree to about 10⁻¹⁰ count as repeated.
/// For a function V f(Λ) Vᵀ use [`map_eigenvalues`](super::map_eigenvalues), which is right there.
///
/// Small eigenvalues that come from the units of the rows and columns keep all their digits. That takes Jacobi's method,
/// which is many times slower.
///
/// # Errors
/// If `a` is not finite, or the iteration does not converge.
///
/// # Panics
/// If it is not square.
#[track_caller]
pub fn eigh<A: Argument<Form = Matrix>>(
    a: A,
) -> Result<(At<Vector, A::Scalar>, At<Matrix, A::Scalar>), Error> {
    let watch = Watch::default();
    let (values, v) = unbundle(try_apply(watch.over(Eigh), (a,))?);
    Ok((values, watch.vectors::<A::Scalar>(v)))
}

/// The eigenvalues of [`eigh`].
///
/// # Errors
/// As [`eigh`] has.
///
/// # Panics
/// If `a` is not square.
#[track_caller]
pub fn eigvalsh<A: Argument<Form = Matrix>>(a: A) -> Result<At<Vector, A::Scalar>, Error> {
    Ok(unbundle(try_apply(Eigh, (a,))?).0)
}

/// The rule of [`eigh`].
#[derive(Clone, Copy, Debug)]
pub struct Eigh;

pub(super) struct Eigen<T> {
    pub(super) values: Array1<T>,
    pub(super) v: Array2<T>,
    gaps: Gaps,
}

impl<T: Real> Decomposition<T> for Eigen<T> {
    type Factors = (Array1<T>, Array2<T>);

    fn new(usage: Usage, a: &ArrayRef2<T>) -> Result<Self, Error> {
        order("eigh", a.shape());
        let a = symmetric(a);
        let (values, v) = if const { !is_plain::<T>() } {
            one_level_down::<_, (Vector, Matrix), T>(Eigh, &a)?
        } else {
            let (values, v) = check_finite(&a)
                .and_then(|()| backend::lend(&a, backend::eigh))
                .map_err(failed("eigh"))?;
            (values.mapv(T::from_constant), signed(&v, &signs(&v)))
        };
        Ok(Self {
            gaps: Gaps::new(usage, &a, (&v, &values, &v)),
            values,
            v,
        })
    }

    fn value(&self) -> (Array1<T>, Array2<T>) {
        (self.values.clone(), copy(&self.v))
    }

    fn push(&self, da: &Array2<T>) -> (Array1<T>, Array2<T>) {
        let Self { values, v, gaps } = self;
        let m = symmetric(&sandwich(&v.t(), da, &v.t()));
        let turn = build(m.dim(), |i, j| match i == j {
            true => T::zero(),
            false => gaps.divide(m[(i, j)], values[j] - values[i], (i, j)),
        });
        (m.diag().to_owned(), product(v, &turn))
    }

    fn pull(&self, (dvalues, dv): &(Array1<T>, Array2<T>)) -> Array2<T> {
        let Self { values, v, gaps } = self;
        let is_hidden = is_zero(dv);
        if !gaps.vectors_were_used() && is_hidden {
            return symmetric(&diagonal_sandwich(v, dvalues, v));
        }
        let m = product(&v.t(), dv);
        let inner = build(m.dim(), |i, j| {
            let parts = [m[(i, j)], m[(j, i)], dvalues[i], dvalues[j]];
            match i == j {
                true => dvalues[i],
                false if gaps.is_undetermined((i, j), is_hidden, &parts) => T::nan(),
                false => gaps.divide(halves(&m, i, j).1, values[j] - values[i], (i, j)),
            }
        });
        symmetric(&sandwich(v, &inner, v))
    }
}

impl Decomposes for Eigh {
    type At<T: Real> = Eigen<T>;
}

impl<T: Real> Rule1<Array2<T>> for Eigh {
    type Output = (Array1<T>, Array2<T>);
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let at = Eigen::new(Usage::Unseen, &a)?; }
        value: at.value(),
        push: |da| at.push(da),
        pull: |dy, da| da.add(at.pull(dy)),
    }

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }
}
