//! Distributions of vectors with a parameter for each observation.

use std::fmt;

use chainrules_arrays::{index_axis, reshape, sum};
use chainrules_broadcast::broadcast_to;
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::{Level, assembled};
use chainrules_core::toolkit::dim_of;
use chainrules_core::*;
use measure_base::engine::Region;
use measure_base::{Mass, Measure, Product, Root, Transportable, lift};
use ndarray::{Array1, Array2, Axis, Dimension, Ix1};
use rand::Rng;
use rand::distr::Distribution;

use crate::family::{FINITE, Probability};
use crate::{Moments, Multivariate};

/// A family of vectors that can have a parameter for each row of a sample.
pub trait Rowwise: Multivariate<Variate = Vector> + Moments {
    /// Its other parameters.
    type Shared: Clone;

    /// The distribution of row `index`, whose parameter is `row`.
    fn of_row(shared: &Self::Shared, index: usize, row: At<Vector, Self::Scalar>) -> Self;

    /// The log densities of all rows together, unless some need their own distributions.
    #[track_caller]
    fn together<S: Real>(
        shared: &Self::Shared,
        rows: &At<Matrix, Self::Scalar>,
        x: &impl Argument<Form = Matrix>,
    ) -> Option<At<Vector, S>>;

    /// Their sum.
    #[track_caller]
    fn summed<S: Real>(
        shared: &Self::Shared,
        rows: &At<Matrix, Self::Scalar>,
        x: &impl Argument<Form = Matrix>,
    ) -> Option<S> {
        Some(sum(Self::together::<S>(shared, rows, x)?))
    }
}

/// Independent vectors of one family, each with its own row of a parameter. A sample is a matrix with a row for each.
///
/// ```
/// use distributions::MvNormal;
/// use ndarray::{Array2, array};
///
/// let means = array![[0.0, 1.0], [5.0, 5.0]];
/// let each = MvNormal::with_covariance(&means, Array2::<f64>::eye(2))?.logpdf(&array![[0.0, 1.0], [5.0, 7.0]]);
/// assert!(f64::abs(each[0] - each[1] - 2.0) < 1e-15);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Panics
/// Each method panics if a sample does not have the shape of that parameter.
#[derive(Clone)]
pub struct ByRow<D: Rowwise> {
    shared: D::Shared,
    rows: At<Matrix, D::Scalar>,
}

impl<D: Rowwise> ByRow<D> {
    pub(super) fn new(shared: D::Shared, rows: &impl Argument<Form = Matrix>) -> Self {
        Self {
            shared,
            rows: lift::<D::Scalar, _>(rows),
        }
    }

    /// The log density of each row of `x`. Outside the support it is −∞, with a zero gradient.
    #[track_caller]
    pub fn logpdf<X, N, S: Real>(&self, x: X) -> At<Vector, S>
    where
        X: Term<<D::Scalar as Level>::Base, Numbers = N>,
        N: Argument<Form = Matrix>,
        D::Scalar: Promote<N::Scalar, Output = S>,
    {
        self.terms::<S>(&X::numbers(x))
    }

    /// The sum of [`logpdf`](Self::logpdf).
    #[track_caller]
    pub fn loglikelihood<X, N, S: Real>(&self, x: X) -> S
    where
        X: Term<<D::Scalar as Level>::Base, Numbers = N>,
        N: Argument<Form = Matrix>,
        D::Scalar: Promote<N::Scalar, Output = S>,
    {
        self.total::<S>(&X::numbers(x))
    }

    #[track_caller]
    fn check_shape(&self, x: &impl Argument<Form = Matrix>) {
        let (want, got) = (dim_of(&self.rows), dim_of(x));
        assert!(
            want == got,
            "{}",
            Error::shape_mismatch(D::NAME, want.slice(), got.slice())
        );
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn terms<S: Real>(&self, x: &impl Argument<Form = Matrix>) -> At<Vector, S> {
        self.check_shape(x);
        D::together::<S>(&self.shared, &self.rows, x).unwrap_or_else(|| {
            let term = |(i, row): (usize, D)| {
                row.summed_log_density::<S>(&index_axis(ByRef(x), Axis(0), i), 1)
            };
            assembled::<Vector, S>(Array1::from_iter(self.each().enumerate().map(term)))
        })
    }

    #[track_caller]
    fn total<S: Real>(&self, x: &impl Argument<Form = Matrix>) -> S {
        self.check_shape(x);
        match D::summed::<S>(&self.shared, &self.rows, x) {
            Some(total) => total,
            None => sum(self.terms::<S>(x)),
        }
    }

    fn each(&self) -> impl Iterator<Item = D> {
        (0..dim_of(&self.rows)[0])
            .map(|i| D::of_row(&self.shared, i, index_axis(ByRef(&self.rows), Axis(0), i)))
    }

    fn product(&self) -> Product<D> {
        Product::new(Vec::from_iter(self.each())).expect("the rows have one length")
    }

    /// `x` in the shape of a sample, which a product of no rows does not know.
    fn shaped<S: Real>(&self, x: impl Argument<Scalar = S>) -> At<Matrix, S> {
        reshape(x, dim_of(&self.rows))
    }
}

impl<D: Rowwise> Measure for ByRow<D> {
    type Scalar = D::Scalar;
    type Variate = Matrix;
    type Base = Root<Matrix>;

    fn base_measure(&self) -> Root<Matrix> {
        let each = self.each().next().map_or(Some(0), |row| row.dof());
        Root::with_dof(self.shape(), each.map(|each| each * dim_of(&self.rows)[0]))
    }

    fn shape(&self) -> Shape {
        dim_of(&self.rows).slice().into()
    }

    fn link<S: Real>(&self, x: &Array2<S>) -> S {
        self.total(x)
    }

    fn contains<S: Real>(&self, x: &Array2<S>) -> bool {
        self.product().contains::<S>(x)
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        Mass::Ln(S::zero())
    }

    fn atoms<S: Real>(&self, x: &Array2<S>, flags: &mut Vec<bool>) {
        self.product().atoms::<S>(x, flags);
    }

    fn region<S: Real>(&self, shape: &[usize]) -> Region<S> {
        self.each()
            .next()
            .map_or_else(Region::reals, |row| row.region(shape))
    }

    fn summed_log_density<S: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> S {
        match count {
            1 => self.total(&self.shaped(ByRef(x))),
            _ => sum(self.log_densities::<S>(x, count)),
        }
    }
}

impl<D: Rowwise> Moments for ByRow<D> {
    fn mean(&self) -> At<Matrix, D::Scalar> {
        self.shaped(self.product().mean())
    }

    fn variance(&self) -> At<Matrix, D::Scalar> {
        self.shaped(self.product().variance())
    }
}

impl<D: Rowwise + Transportable> Transportable for ByRow<D> {
    fn origins(&self) -> usize {
        self.product().origins()
    }

    fn positions<S: Real>(
        &self,
        x: &Array2<S>,
        out: &mut Vec<Probability<S::Wide>>,
    ) -> Result<(), Error> {
        self.product().positions::<S>(x, out)
    }

    fn variate_at<S: Real>(&self, positions: &[Probability<S::Wide>]) -> Result<Array2<S>, Error> {
        Ok(to_scalars(
            self.shaped(self.product().variate_at::<S>(positions)?),
        ))
    }
}

impl<P: Primitive, D: Rowwise<Scalar: Level<Base = P>> + Distribution<Array1<P>>>
    Distribution<Array2<P>> for ByRow<D>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Array2<P> {
        toolkit::into_array(
            dim_of(&self.rows),
            self.each().flat_map(|row| row.sample(rng)).collect(),
        )
    }
}

impl<D: Rowwise> fmt::Debug for ByRow<D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ByRow")
            .field("family", &D::NAME)
            .field("shape", &dim_of(&self.rows).slice())
            .finish_non_exhaustive()
    }
}

mod sealed {
    pub trait Sealed {}
}

/// The form of a mean: a scalar for all elements, a vector, or a matrix with a row per observation.
#[diagnostic::on_unimplemented(
    message = "a mean is a scalar, a vector, or a matrix with a row per observation"
)]
pub trait Means: Container + sealed::Sealed {
    /// `D` itself, or for a matrix a [`ByRow`] of it.
    type Placed<D: Rowwise>;

    /// `at` gives the distribution with a vector for its mean, which is also what the rows share.
    #[doc(hidden)]
    #[track_caller]
    fn placed<D: Rowwise<Shared = D>>(
        mu: &impl Argument<Form = Self>,
        order: usize,
        at: impl FnOnce(At<Vector, D::Scalar>) -> D,
    ) -> Self::Placed<D>;
}

impl sealed::Sealed for Point {}
impl sealed::Sealed for Vector {}
impl sealed::Sealed for Matrix {}

impl Means for Point {
    type Placed<D: Rowwise> = D;

    fn placed<D: Rowwise>(
        mu: &impl Argument<Form = Self>,
        order: usize,
        at: impl FnOnce(At<Vector, D::Scalar>) -> D,
    ) -> D {
        at(lift::<D::Scalar, _>(&broadcast_to(ByRef(mu), Ix1(order))))
    }
}

impl Means for Vector {
    type Placed<D: Rowwise> = D;

    fn placed<D: Rowwise>(
        mu: &impl Argument<Form = Self>,
        _: usize,
        at: impl FnOnce(At<Vector, D::Scalar>) -> D,
    ) -> D {
        at(lift::<D::Scalar, _>(mu))
    }
}

impl Means for Matrix {
    type Placed<D: Rowwise> = ByRow<D>;

    fn placed<D: Rowwise<Shared = D>>(
        mu: &impl Argument<Form = Self>,
        order: usize,
        at: impl FnOnce(At<Vector, D::Scalar>) -> D,
    ) -> ByRow<D> {
        let centered = Point::placed::<D>(&<D::Scalar as Level>::Base::default(), order, at);
        ByRow::new(centered, mu)
    }
}

/// The distribution `at` the mean `mu`, whose matrix has this order.
#[track_caller]
pub(super) fn located<D: Rowwise<Shared = D>, M: Argument<Form: Means>>(
    function: &'static str,
    (mu, order): (&M, usize),
    at: impl FnOnce(At<Vector, D::Scalar>) -> D,
) -> Result<<M::Form as Means>::Placed<D>, Error> {
    match FINITE.check(function, "mu", mu)?.slice() {
        shape @ [.., len] if *len != order => {
            Err(Error::shape_mismatch(function, shape, &[order; 2][..]))
        }
        _ => Ok(M::Form::placed::<D>(mu, order, at)),
    }
}

/// Implements `Rowwise` for a family whose rows differ by their field `mu`, so that their residuals share a distribution.
macro_rules! by_location {
    ($Family:ident) => {
        impl<T: Real> super::by_row::Rowwise for $Family<T> {
            type Shared = Self;

            fn of_row(centered: &Self, _: usize, mu: At<Vector, T>) -> Self {
                Self {
                    mu,
                    ..centered.clone()
                }
            }

            fn together<S: Real>(
                centered: &Self,
                means: &At<Matrix, T>,
                x: &impl Argument<Form = Matrix>,
            ) -> Option<At<Vector, S>> {
                let residuals = super::by_row::residuals::<S>(means, x);
                Some(centered.log_densities::<S>(&residuals, toolkit::dim_of(x)[0]))
            }

            fn summed<S: Real>(
                centered: &Self,
                means: &At<Matrix, T>,
                x: &impl Argument<Form = Matrix>,
            ) -> Option<S> {
                let residuals = super::by_row::residuals::<S>(means, x);
                Some(centered.summed_log_density(&residuals, toolkit::dim_of(x)[0]))
            }
        }
    };
}
pub(super) use by_location;

#[track_caller]
pub(super) fn residuals<S: Real>(
    means: &impl Argument<Form: Container>,
    x: &impl Argument<Form: Container>,
) -> At<Matrix, S> {
    (means, x).broadcast_as::<Matrix, S, _>(|(mean, x)| x - mean)
}
