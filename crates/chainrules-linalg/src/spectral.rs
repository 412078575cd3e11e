//! Eigenvalues of symmetric matrices, and singular values. The derivatives are those of Giles (2008) and
//! Townsend (2016), and of Daleckii and Krein for functions of a matrix.

use std::sync::Arc;

use chainrules_core::engine::trace::{Described, Description, Template};
use chainrules_core::engine::{Single, apply_scalar_rule};
use chainrules_core::*;
use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use crate::backend;
use crate::factorization::matrix_rule;
use crate::matrices::*;

/// The eigenvalues of (A + Aᵀ)/2 in ascending order, and the unit eigenvectors as columns. The entry of
/// largest magnitude in each is positive.
///
/// The vectors of a repeated eigenvalue have no derivative, so a gradient that depends on them is
/// infinite or NaN, and so are second derivatives at such a matrix. Other gradients are unaffected.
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
    Ok(unbundle(try_apply(Eigh, (a,))?))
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
    Ok(eigh(a)?.0)
}

/// V f(Λ) Vᵀ for the [`eigh`] of `a`, such as its square root or logarithm. The gradient is right at
/// repeated eigenvalues too.
///
/// ```
/// use chainrules_core::functions::Sqrt;
/// use ndarray::array;
///
/// let root = chainrules_linalg::map_eigenvalues(&array![[4.0, 0.0], [0.0, 9.0]], Sqrt)?;
/// assert_eq!(root, array![[2.0, 0.0], [0.0, 3.0]]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// As [`eigh`] has.
///
/// # Panics
/// If `a` is not square.
#[track_caller]
pub fn map_eigenvalues<A: Argument<Form = Matrix>>(
    a: A,
    f: impl ScalarRule<1>,
) -> Result<At<Matrix, A::Scalar>, Error> {
    try_apply(MapEigenvalues(f), (a,))
}

/// The thin `(u, s, v)` with A = U diag(s) Vᵀ and s in descending order. The entry of largest magnitude in
/// each column of U is positive.
///
/// A singular value of 0 has slope 0. Repeated ones are as the repeated eigenvalues of [`eigh`].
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
    Ok(unbundle(try_apply(Svd, (a,))?))
}

/// The singular values of [`svd`].
///
/// # Errors
/// As [`svd`].
#[track_caller]
pub fn svdvals<A: Argument<Form = Matrix>>(a: A) -> Result<At<Vector, A::Scalar>, Error> {
    Ok(svd(a)?.1)
}

/// ±1 per column, which makes its entry of largest magnitude positive.
fn signs(vectors: &ArrayRef2<f64>) -> Vec<f64> {
    let largest = |best: f64, &x: &f64| if x.abs() > best.abs() { x } else { best };
    vectors
        .columns()
        .into_iter()
        .map(|column| column.iter().fold(0.0, largest).signum())
        .collect()
}

fn signed<T: Real>(vectors: &ArrayRef2<f64>, signs: &[f64]) -> Array2<T> {
    build(vectors.dim(), |i, k| {
        T::from_constant(vectors[(i, k)] * signs[k])
    })
}

/// Division by the distance between two of `values`. An exact zero stays zero. A distance that is within
/// rounding counts as none, since the quotient would be noise that looks like a number.
fn over_gap<T: Real>(values: &ArrayRef1<T>) -> impl Fn(T, T) -> T + use<T> {
    let largest = values.fold(0.0_f64, |largest, x| largest.max(x.detach().into().abs()));
    let noise = 4.0 * f64::EPSILON * values.len() as f64 * largest;
    move |x, gap| match (x.is_hard_zero(), gap.detach().into().abs() <= noise) {
        (true, _) => T::zero(),
        (false, true) => x / T::zero(),
        (false, false) => x / gap,
    }
}

fn is_zero<T: Real>(a: &ArrayRef2<T>) -> bool {
    a.iter().all(|x| x.is_hard_zero())
}

/// The halves of `a` that are even and odd under transposition, at one place.
fn halves<T: Real>(a: &ArrayRef2<T>, i: usize, j: usize) -> (T, T) {
    let half = T::from_constant(0.5);
    (
        (a[(i, j)] + a[(j, i)]) * half,
        (a[(i, j)] - a[(j, i)]) * half,
    )
}

/// The rule of [`eigh`].
#[derive(Clone, Copy, Debug)]
pub struct Eigh;

struct Eigen<T> {
    values: Array1<T>,
    v: Array2<T>,
}

impl<T: Real> Eigen<T> {
    #[track_caller]
    fn new(_: Eigh, a: &ArrayRef2<T>) -> Result<Self, Error> {
        order("eigh", a.shape());
        if const { T::DEPTH > 0 } {
            let (values, v) = one_level_down::<_, (Vector, Matrix), T>(Eigh, a)?;
            return Ok(Self { values, v });
        }
        let (values, v) = check_finite(a)
            .and_then(|()| backend::lend(&symmetric(a), backend::eigh))
            .map_err(failed("eigh"))?;
        Ok(Self {
            values: values.mapv(T::from_constant),
            v: signed(&v, &signs(&v)),
        })
    }

    fn value(&self) -> (Array1<T>, Array2<T>) {
        (self.values.clone(), copy(&self.v))
    }

    fn push(&self, da: &Array2<T>) -> (Array1<T>, Array2<T>) {
        let Self { values, v } = self;
        let (m, over_gap) = (symmetric(&sandwich(&v.t(), da, &v.t())), over_gap(values));
        let turn = build(m.dim(), |i, j| {
            if i == j {
                T::zero()
            } else {
                over_gap(m[(i, j)], values[j] - values[i])
            }
        });
        (m.diag().to_owned(), product(v, &turn))
    }

    fn pull(&self, (dvalues, dv): &(Array1<T>, Array2<T>)) -> Array2<T> {
        let Self { values, v } = self;
        if is_zero(dv) {
            return symmetric(&diagonal_sandwich(v, dvalues, v));
        }
        let (m, over_gap) = (product(&v.t(), dv), over_gap(values));
        let inner = build(m.dim(), |i, j| {
            if i == j {
                dvalues[i]
            } else {
                over_gap(halves(&m, i, j).1, values[j] - values[i])
            }
        });
        symmetric(&sandwich(v, &inner, v))
    }
}
matrix_rule!([] Eigh: Eigen => (Array1<T>, Array2<T>));

/// The rule of [`map_eigenvalues`].
#[derive(Clone, Copy, Debug)]
pub struct MapEigenvalues<F>(pub F);

/// The same rule in a form that a compiled model can keep. It serves plain floats.
#[derive(Clone)]
struct KeptMap(Arc<Template>);

/// A function of eigenvalues.
trait Spectral {
    /// The value and the slope.
    fn at<T: Real>(&self, x: T) -> (T, T);

    /// The function of `a`, if that has derivatives of its own.
    #[track_caller]
    fn one_level_down<T: Real>(&self, _a: &ArrayRef2<T>) -> Option<Result<Array2<T>, Error>> {
        None
    }
}

impl<F: ScalarRule<1>> Spectral for MapEigenvalues<F> {
    fn at<T: Real>(&self, x: T) -> (T, T) {
        let y = apply_scalar_rule(self.0, [x]);
        (y, self.0.partials([Single(x)], Single(y))[0].0)
    }

    fn one_level_down<T: Real>(&self, a: &ArrayRef2<T>) -> Option<Result<Array2<T>, Error>> {
        if const { T::DEPTH > 0 } {
            Some(one_level_down::<_, Matrix, T>(*self, a))
        } else {
            None
        }
    }
}

impl Spectral for KeptMap {
    fn at<T: Real>(&self, x: T) -> (T, T) {
        let (y, partials) = self.0.evaluate(&[x.plain()]);
        (T::from_constant(y), T::from_constant(partials[0]))
    }
}

struct Mapped<T> {
    y: Array2<T>,
    v: Array2<T>,
    divided_differences: Array2<T>,
}

/// (f(a) − f(b))/(a − b). Where that cancels, it is the mean slope by Simpson's rule.
fn divided_difference<T: Real>(f: &dyn Fn(T) -> (T, T), a: T, b: T) -> T {
    let (value, slope) = (|x| f(x).0, |x| f(x).1);
    let number = T::from_constant;
    let simpson = (slope(a) + slope((a + b) * number(0.5)) * number(4.0) + slope(b)) / number(6.0);
    let (fa, fb) = (value(a), value(b));
    let (quotient, rounding) = (
        (fa - fb) / (a - b),
        T::epsilon() * (fa.abs() + fb.abs()) / (a - b).abs(),
    );
    if a == b || (simpson - quotient).abs() <= rounding * number(4.0) {
        simpson
    } else {
        quotient
    }
}

impl<T: Real> Mapped<T> {
    #[track_caller]
    fn new(rule: impl Spectral, a: &ArrayRef2<T>) -> Result<Self, Error> {
        let Eigen { values, v } = Eigen::new(Eigh, a)?;
        let y = match rule.one_level_down(a) {
            Some(y) => y?,
            None => symmetric(&diagonal_sandwich(&v, &values.mapv(|x| rule.at(x).0), &v)),
        };
        let divided_differences = build(a.dim(), |i, j| {
            divided_difference(&|x| rule.at(x), values[i], values[j])
        });
        Ok(Self {
            y,
            v,
            divided_differences,
        })
    }

    fn value(&self) -> Array2<T> {
        copy(&self.y)
    }

    fn push(&self, da: &Array2<T>) -> Array2<T> {
        let m = symmetric(&sandwich(&self.v.t(), da, &self.v.t()));
        symmetric(&sandwich(
            &self.v,
            &build(m.dim(), |i, j| {
                m[(i, j)].strong_mul(self.divided_differences[(i, j)])
            }),
            &self.v,
        ))
    }

    /// The derivative is its own adjoint.
    fn pull(&self, dy: &Array2<T>) -> Array2<T> {
        self.push(dy)
    }
}
matrix_rule!([F: ScalarRule<1>] MapEigenvalues<F>: Mapped => Array2<T> {
    fn describe_to_trace(&self, a: &Described<Array2<T>>) -> Option<Description> {
        let template = Some(Template::of_rule(self.0)).filter(Template::is_supported)?;
        Replay::<(Array2<T>,)>::new(KeptMap(Arc::new(template))).described(a)
    }
});
matrix_rule!([] KeptMap: Mapped => Array2<T> {});

/// The rule of [`svd`].
#[derive(Clone, Copy, Debug)]
pub struct Svd;

type Triple<T> = (Array2<T>, Array1<T>, Array2<T>);

struct Singular<T> {
    u: Array2<T>,
    s: Array1<T>,
    v: Array2<T>,
}

impl<T: Real> Singular<T> {
    fn new(_: Svd, a: &ArrayRef2<T>) -> Result<Self, Error> {
        if const { T::DEPTH > 0 } {
            let (u, s, v) = one_level_down::<_, (Matrix, Vector, Matrix), T>(Svd, a)?;
            return Ok(Self { u, s, v });
        }
        let (u, s, v) = check_finite(a)
            .and_then(|()| backend::lend(a, backend::svd))
            .map_err(failed("svd"))?;
        let signs = signs(&u);
        Ok(Self {
            u: signed(&u, &signs),
            s: s.mapv(T::from_constant),
            v: signed(&v, &signs),
        })
    }

    fn value(&self) -> Triple<T> {
        (copy(&self.u), self.s.clone(), copy(&self.v))
    }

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
        if basis.is_square() {
            return Array2::zeros(d.raw_dim());
        }
        let (inside, over_gap) = (product(basis, &product(&basis.t(), d)), over_gap(&self.s));
        build(d.dim(), |i, k| {
            over_gap(d[(i, k)] - inside[(i, k)], self.s[k])
        })
    }

    fn push(&self, da: &Array2<T>) -> Triple<T> {
        let Self { u, s, v } = self;
        let (dav, over_gap) = (product(da, v), over_gap(s));
        let p = product(&u.t(), &dav);
        let turn = |sign: T| {
            build(p.dim(), |i, j| match halves(&p, i, j) {
                _ if i == j => T::zero(),
                (even, odd) => over_gap(even, s[j] - s[i]) + sign * over_gap(odd, s[j] + s[i]),
            })
        };
        let du = product(u, &turn(T::one())) + self.outside(u, &dav);
        let dv = product(v, &turn(-T::one())) + self.outside(v, &product(&da.t(), u));
        (du, self.unless_zero(&p.diag()), dv)
    }

    fn pull(&self, (du, ds, dv): &Triple<T>) -> Array2<T> {
        let (Self { u, s, v }, ds) = (self, self.unless_zero(ds));
        if is_zero(du) && is_zero(dv) {
            return diagonal_sandwich(u, &ds, v);
        }
        let (left, right, over_gap) = (product(&u.t(), du), product(&v.t(), dv), over_gap(s));
        let dp = build(left.dim(), |i, j| {
            match (halves(&left, i, j).1, halves(&right, i, j).1) {
                _ if i == j => ds[i],
                (left, right) => {
                    over_gap(left + right, s[j] - s[i]) + over_gap(left - right, s[j] + s[i])
                }
            }
        });
        product(&(product(u, &dp) + self.outside(u, du)), &v.t())
            + product(u, &self.outside(v, dv).t())
    }
}
matrix_rule!([] Svd: Singular => Triple<T>);
