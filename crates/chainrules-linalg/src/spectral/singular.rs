//! The singular value decomposition.

use chainrules_core::toolkit::is_plain;
use chainrules_core::*;
use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use super::ties::{Decomposes, Decomposition, Gaps, Usage, Watch};
use super::{halves, is_zero, signed, signs};
use crate::backend;
use crate::matrices::*;

/// The thin `(u, s, v)` with A = U diag(s) Vᵀ and s in descending order. The entry of largest magnitude in
/// each column of U is positive.
///
/// A singular value of 0 has slope 0, and a gradient that uses it along with any vector is NaN. Repeated values and badly
/// scaled matrices are as in [`eigh`](super::eigh()).
///
/// # Errors
/// If `a` is not finite, or the iteration does not converge.
#[track_caller]
pub fn svd<A: Argument<Form = Matrix>>(
    a: A,
) -> Result<
    (
        At<Matrix, A::Scalar>,
        At<Vector, A::Scalar>,
        At<Matrix, A::Scalar>,
    ),
    Error,
> {
    let watch = Watch::default();
    let (u, s, v) = unbundle(try_apply(watch.over(Svd), (a,))?);
    let u = watch.vectors::<A::Scalar>(u);
    Ok((u, s, watch.vectors::<A::Scalar>(v)))
}

/// The singular values of [`svd`].
///
/// # Errors
/// As [`svd`].
#[track_caller]
pub fn svdvals<A: Argument<Form = Matrix>>(a: A) -> Result<At<Vector, A::Scalar>, Error> {
    Ok(unbundle(try_apply(Svd, (a,))?).1)
}

/// The rule of [`svd`].
#[derive(Clone, Copy, Debug)]
pub struct Svd;

type Triple<T> = (Array2<T>, Array1<T>, Array2<T>);

pub(super) struct Singular<T> {
    u: Array2<T>,
    s: Array1<T>,
    v: Array2<T>,
    gaps: Gaps,
}

impl<T: Real> Singular<T> {
    /// `slopes`, but 0 at the kink where a singular value is 0.
    fn unless_zero(&self, slopes: &ArrayRef1<T>) -> Array1<T> {
        self.s
            .iter()
            .zip(slopes)
            .map(|(s, &slope)| if s.is_zero() { T::zero() } else { slope })
            .collect()
    }

    /// The part of `d` that is orthogonal to the columns of `basis`, over the singular values.
    fn outside(&self, basis: &ArrayRef2<T>, d: &ArrayRef2<T>) -> Array2<T> {
        let rest = outside(basis, d);
        build(d.dim(), |i, k| {
            self.gaps.divide(rest[(i, k)], self.s[k], (k, k))
        })
    }
}

impl<T: Real> Decomposition<T> for Singular<T> {
    type Factors = Triple<T>;

    fn new(usage: Usage, a: &ArrayRef2<T>) -> Result<Self, Error> {
        let (u, s, v) = if const { !is_plain::<T>() } {
            one_level_down::<_, (Matrix, Vector, Matrix), T>(Svd, a)?
        } else {
            let (u, s, v) = check_finite(a)
                .and_then(|()| backend::lend(a, backend::svd))
                .map_err(failed("svd"))?;
            let (signs, s) = (signs(&u), s.mapv(T::from_constant));
            (signed(&u, &signs), s, signed(&v, &signs))
        };
        Ok(Self {
            gaps: Gaps::new(usage, a, (&u, &s, &v)),
            u,
            s,
            v,
        })
    }

    fn value(&self) -> Triple<T> {
        (copy(&self.u), self.s.clone(), copy(&self.v))
    }

    fn push(&self, da: &Array2<T>) -> Triple<T> {
        let Self { u, s, v, gaps } = self;
        let dav = product(da, v);
        let p = product(&u.t(), &dav);
        let turn = |p: &ArrayRef2<T>| {
            build(p.dim(), |i, j| match i == j {
                true => T::zero(),
                false => gaps.turn(s, (i, j), [p[(i, j)], p[(j, i)]]),
            })
        };
        let du = product(u, &turn(&p)) + self.outside(u, &dav);
        let dv = product(v, &turn(&p.t())) + self.outside(v, &product(&da.t(), u));
        (du, self.unless_zero(&p.diag()), dv)
    }

    fn pull(&self, (du, ds, dv): &Triple<T>) -> Array2<T> {
        let Self { u, s, v, gaps } = self;
        let is_hidden = is_zero(du) && is_zero(dv);
        if !gaps.vectors_were_used() && is_hidden {
            return diagonal_sandwich(u, &self.unless_zero(ds), v);
        }
        let (left, right) = (product(&u.t(), du), product(&v.t(), dv));
        let dp = build(left.dim(), |i, j| {
            let parts = [
                left[(i, j)],
                left[(j, i)],
                right[(i, j)],
                right[(j, i)],
                ds[i],
                ds[j],
            ];
            match i == j {
                true if s[i].is_zero() && (is_hidden || !ds[i].is_hard_zero()) => T::nan(),
                true => ds[i],
                false if gaps.is_undetermined((i, j), is_hidden, &parts) => T::nan(),
                false => gaps.turn(
                    s,
                    (i, j),
                    [&left, &right].map(|m| halves(m, i, j).1 * T::from_constant(2.0)),
                ),
            }
        });
        product(&(product(u, &dp) + self.outside(u, du)), &v.t())
            + product(u, &self.outside(v, dv).t())
    }
}

impl Decomposes for Svd {
    type At<T: Real> = Singular<T>;
}

impl<T: Real> Rule1<Array2<T>> for Svd {
    type Output = Triple<T>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let at = Singular::new(Usage::Unseen, &a)?; }
        value: at.value(),
        push: |da| at.push(da),
        pull: |dy, da| da.add(at.pull(dy)),
    }

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }
}

impl Gaps {
    /// (a sⱼ + b sᵢ)/(sⱼ² − sᵢ²). As two quotients by sⱼ ∓ sᵢ it would cancel where the values are far apart.
    fn turn<T: Real>(&self, s: &ArrayRef1<T>, (i, j): (usize, usize), [a, b]: [T; 2]) -> T {
        let sum = s[i] + s[j];
        match self.is_tie((i, j)) {
            true if a.is_hard_zero() && b.is_hard_zero() => T::zero(),
            true => T::nan(),
            false => (a * (s[j] / sum) + b * (s[i] / sum)) / (s[j] - s[i]),
        }
    }
}
