//! Functions of a symmetric matrix.

use std::sync::Arc;

use chainrules_core::engine::trace::{Described, Description, Template};
use chainrules_core::toolkit::{is_plain, linearize};
use chainrules_core::*;
use ndarray::{Array2, ArrayRef2};

use super::eigen::{Eigen, eigvalsh};
use super::ties::{Decomposition, Usage};
use crate::matrices::*;

/// V f(Λ) Vᵀ for the [`eigh`](super::eigh()) of `a`, such as its square root or logarithm. The gradient is right at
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
/// As [`eigh`](super::eigh()) has.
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

/// The symmetric square root of (A + Aᵀ)/2, by [`map_eigenvalues`].
///
/// ```
/// let root = chainrules_linalg::sqrtm(&ndarray::array![[5.0, 4.0], [4.0, 5.0]])?;
/// assert!((root[(0, 1)] - 1.0_f64).abs() < 1e-14);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// If an eigenvalue is negative, and as `map_eigenvalues` has.
///
/// # Panics
/// If `a` is not square.
#[track_caller]
pub fn sqrtm<A: Argument<Form = Matrix>>(a: A) -> Result<At<Matrix, A::Scalar>, Error> {
    map_within("sqrtm", "at least 0", a, functions::Sqrt)
}

/// The symmetric logarithm of (A + Aᵀ)/2, by [`map_eigenvalues`].
///
/// # Errors
/// If an eigenvalue is not positive, and as `map_eigenvalues` has.
///
/// # Panics
/// If `a` is not square.
#[track_caller]
pub fn logm<A: Argument<Form = Matrix>>(a: A) -> Result<At<Matrix, A::Scalar>, Error> {
    map_within("logm", "positive", a, functions::Ln)
}

#[track_caller]
fn map_within<A: Argument<Form = Matrix>>(
    function: &'static str,
    requirement: &'static str,
    a: A,
    f: impl ScalarRule<1>,
) -> Result<At<Matrix, A::Scalar>, Error> {
    let y = map_eigenvalues(ByRef(&a), f)?;
    if engine::dim_if_within(&y, f64::MIN, f64::MAX).is_ok() {
        return Ok(y);
    }
    let value = eigvalsh(detach(a).mapv(Into::<f64>::into))?[0];
    Err(Error::InvalidParameter {
        function,
        parameter: "the least eigenvalue",
        value,
        requirement,
    })
}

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
        let (y, [slope]) = linearize(self.0, [x]);
        (y, slope)
    }

    fn one_level_down<T: Real>(&self, a: &ArrayRef2<T>) -> Option<Result<Array2<T>, Error>> {
        if const { !is_plain::<T>() } {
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
    let quotient = (fa - fb) / (a - b);
    let rounding = T::epsilon() * (fa.abs() + fb.abs()) / (a - b).abs();
    if a == b || (simpson - quotient).abs() <= rounding * number(4.0) {
        simpson
    } else {
        quotient
    }
}

impl<T: Real> Mapped<T> {
    #[track_caller]
    fn new(rule: impl Spectral, a: &ArrayRef2<T>) -> Result<Self, Error> {
        let Eigen { values, v, .. } = Eigen::new(Usage::Unseen, a)?;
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

    /// It is its own adjoint.
    fn derivative(&self, da: &Array2<T>) -> Array2<T> {
        let m = symmetric(&sandwich(&self.v.t(), da, &self.v.t()));
        let inner = build(m.dim(), |i, j| {
            m[(i, j)].strong_mul(self.divided_differences[(i, j)])
        });
        symmetric(&sandwich(&self.v, &inner, &self.v))
    }
}

impl<T: Real, F: ScalarRule<1>> Rule1<Array2<T>> for MapEigenvalues<F> {
    type Output = Array2<T>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let at = Mapped::new(self, &a)?; }
        value: copy(&at.y),
        push: |da| at.derivative(da),
        pull: |dy, da| da.add(at.derivative(dy)),
    }

    fn describe_to_trace(&self, a: &Described<Array2<T>>) -> Option<Description> {
        let template = Some(Template::of_rule(self.0)).filter(Template::is_supported)?;
        Replay::<(Array2<T>,)>::new(KeptMap(Arc::new(template))).described(a)
    }
}

impl<T: Real> Rule1<Array2<T>> for KeptMap {
    type Output = Array2<T>;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let at = Mapped::new(self, &a)?; }
        value: copy(&at.y),
        push: |da| at.derivative(da),
        pull: |dy, da| da.add(at.derivative(dy)),
    }
}
