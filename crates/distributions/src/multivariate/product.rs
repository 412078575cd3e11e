//! Arrays of independent distributions.

use chainrules_core::engine::assembled;
use chainrules_core::*;
use measure_base::{Measure, Product, power};
use ndarray::{Array, DimAdd, Dimension, IntoDimension};

use super::batch::Sealed;
use crate::{Moments, Multivariate};

/// The [`Product`] of an array or a `Vec` of distributions. For univariate ones of one family, array parameters
/// are much faster.
///
/// # Errors
/// If their samples differ in shape.
pub fn arraydist<M: Measure<Variate: Container>, E: Dimension>(
    distributions: impl Into<Array<M, E>>,
) -> Result<Product<M, E>, Error> {
    Product::new(distributions)
}

/// The [`Product`] of copies of one distribution. That is stored once, and gets the sum of the copies' cotangents.
///
/// ```
/// use distributions::{Exponential, Multivariate, filldist};
///
/// assert_eq!(filldist(Exponential::new(1.0)?, 3).logpdf(&[1.0, 2.0, 4.0]), -7.0);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Panics
/// If no array could hold a sample.
#[track_caller]
pub fn filldist<M: Measure<Variate: Container>, E: IntoDimension>(
    distribution: M,
    shape: E,
) -> Product<M, E::Dim> {
    power(distribution, shape)
}

impl<M, E> Sealed for Product<M, E> {}

impl<M, E, D> Multivariate for Product<M, E>
where
    M: Measure<Variate: Container>,
    E: Dimension + DimAdd<<M::Variate as Arranged>::Dim, Output = D>,
    D: Dimension + 'static,
{
    const NAME: &'static str = "Product";
}

impl<M, E, D> Moments for Product<M, E>
where
    M: Moments<Variate: Container>,
    E: Dimension + DimAdd<<M::Variate as Arranged>::Dim, Output = D>,
    D: Dimension + 'static,
{
    fn mean(&self) -> At<Dense<D>, M::Scalar> {
        let each = self.marginals().map(|marginal| to_scalars(marginal.mean()));
        assembled::<Dense<D>, M::Scalar>(self.join::<M::Scalar, D>(each))
    }

    fn variance(&self) -> At<Dense<D>, M::Scalar> {
        let each = self
            .marginals()
            .map(|marginal| to_scalars(marginal.variance()));
        assembled::<Dense<D>, M::Scalar>(self.join::<M::Scalar, D>(each))
    }
}
