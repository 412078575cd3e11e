//! Products of measures of one type.

use chainrules_arrays::{reshape, sum_axis};
use chainrules_core::engine::assembled;
use chainrules_core::toolkit::{checked_size, into_array};
use chainrules_core::*;
use ndarray::{Array, Array1, Axis, DimAdd, Dimension, IntoDimension, Ix1, IxDyn};
use rand::Rng;
use rand::distr::Distribution;

use crate::measure::each;
use crate::probability::Position;
use crate::region::Region;
use crate::transport::next_variate;
use crate::variates::dim_of_shape;
use crate::{Mass, Measure, Transportable};

/// Independent measures in an arrangement of dimension `E`. A variate has the axes of the arrangement, and
/// then those of a marginal's variate.
#[derive(Clone, Debug, PartialEq)]
pub struct Product<M, E = Ix1> {
    /// One that is shared by all places, or one for each.
    marginals: Vec<M>,
    places: E,
    marginal_shape: Shape,
}

/// The product of copies of `marginal`, in an arrangement of this shape. The marginal is stored once, and its
/// parameters get the sum of the copies' cotangents.
///
/// ```
/// use measure_base::{Measure, StdExponential, power};
///
/// assert_eq!(power(StdExponential, 3).logdensityof(&[1.0, 2.0, 4.0]), -7.0);
/// ```
///
/// # Panics
/// If no array could hold a variate.
#[track_caller]
pub fn power<M: Measure, E: IntoDimension>(marginal: M, shape: E) -> Product<M, E::Dim> {
    let (places, marginal_shape) = (shape.into_dimension(), marginal.shape());
    checked_size(&[checked_size(places.slice()), marginal_shape.size()]);
    Product {
        marginals: vec![marginal],
        places,
        marginal_shape,
    }
}

impl<M: Measure<Variate: Container>, E: Dimension> Product<M, E> {
    /// The product of an array or a `Vec` of measures.
    ///
    /// # Errors
    /// If their variates differ in shape.
    pub fn new(marginals: impl Into<Array<M, E>>) -> Result<Self, Error> {
        let marginals = marginals.into();
        let no_axes = || IxDyn::zeros(DimOf::<M>::NDIM.unwrap_or(0)).slice().into();
        let marginal_shape = marginals.first().map_or_else(no_axes, M::shape);
        let mut shapes = marginals.iter().map(M::shape);
        if let Some(other) = shapes.find(|shape| *shape != marginal_shape) {
            return Err(Error::shape_mismatch("Product", marginal_shape, other));
        }
        Ok(Self {
            places: marginals.raw_dim(),
            marginals: marginals.into_iter().collect(),
            marginal_shape,
        })
    }

    /// The marginal at each place, in logical order.
    pub fn marginals(&self) -> impl Iterator<Item = &M> {
        self.marginals.iter().cycle().take(self.places.size())
    }

    fn pieces<S: Real>(&self, x: &impl Argument) -> impl Iterator<Item = (&M, Of<M::Variate, S>)> {
        let pieces = each::<M::Variate, _, S>(x, self.places.size(), &self.marginal_shape);
        self.marginals().zip(pieces)
    }

    fn axes(&self) -> Shape {
        let own = dim_of_shape::<IxDyn>(&self.marginal_shape);
        [self.places.slice(), own.slice()].concat()[..].into()
    }

    /// The variate that has this piece at each place.
    #[doc(hidden)]
    pub fn join<T: Real, D: Dimension + 'static>(
        &self,
        pieces: impl IntoIterator<Item = Of<M::Variate, T>>,
    ) -> Array<T, D> {
        let scalars = pieces.into_iter().flat_map(|x| tangent::flatten(&x));
        into_array(dim_of_shape(&self.axes()), scalars.collect())
    }
}

type DimOf<M> = <<M as Measure>::Variate as Arranged>::Dim;

impl<M, E, D> Measure for Product<M, E>
where
    M: Measure<Variate: Container>,
    E: Dimension + DimAdd<DimOf<M>, Output = D>,
    D: Dimension + 'static,
{
    type Scalar = M::Scalar;
    type Variate = Dense<D>;
    type Base = Product<M::Base, E>;

    fn base_measure(&self) -> Self::Base {
        Product {
            marginals: self.marginals.iter().map(M::base_measure).collect(),
            places: self.places.clone(),
            marginal_shape: self.marginal_shape.clone(),
        }
    }

    fn link<S: Real>(&self, x: &Array<S, D>) -> S {
        self.pieces::<S>(x)
            .map(|(marginal, x)| marginal.link::<S>(&x))
            .sum()
    }

    fn contains<S: Real>(&self, x: &Array<S, D>) -> bool {
        self.pieces::<S>(x)
            .all(|(marginal, x)| marginal.contains::<S>(&x))
    }

    fn shape(&self) -> Shape {
        self.axes()
    }

    fn dof(&self) -> Option<usize> {
        match &self.marginals[..] {
            [shared] if self.places.size() > 0 => Some(shared.dof()? * self.places.size()),
            _ => self.marginals().map(M::dof).sum(),
        }
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        self.marginals()
            .map(M::mass_at)
            .fold(Mass::Ln(S::zero()), Mass::times)
    }

    fn chain<S: Real>(&self, x: &Array<S, D>) -> S {
        self.summed_log_density(x, 1)
    }

    fn atoms<S: Real>(&self, x: &Array<S, D>, flags: &mut Vec<bool>) {
        self.pieces::<S>(x)
            .for_each(|(marginal, x)| marginal.atoms::<S>(&x, flags));
    }

    fn region<S: Real>(&self, _: &[usize]) -> Region<S> {
        let own = dim_of_shape::<IxDyn>(&self.marginal_shape);
        let parts = self.marginals.iter().map(|part| part.region(own.slice()));
        Region::join(own.size(), parts)
    }

    fn log_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let places = self.places.size();
        let terms = match &self.marginals[..] {
            [shared] => shared.log_densities::<S>(x, count * places),
            marginals => {
                let pieces = each::<M::Variate, _, S>(x, count * places, &self.marginal_shape);
                let pairs = marginals.iter().cycle().zip(&pieces);
                let terms = pairs.map(|(marginal, x)| marginal.log_density::<S>(x));
                assembled::<Vector, S>(Array1::from_iter(terms))
            }
        };
        sum_axis(reshape(terms, (count, places)), Axis(1))
    }

    fn summed_log_density<S: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> S {
        match &self.marginals[..] {
            [shared] => shared.summed_log_density(x, count * self.places.size()),
            _ => chainrules_arrays::sum(self.log_densities::<S>(x, count)),
        }
    }
}

impl<M, E, D> Transportable for Product<M, E>
where
    M: Transportable<Variate: Container>,
    E: Dimension + DimAdd<DimOf<M>, Output = D>,
    D: Dimension + 'static,
{
    fn origins(&self) -> usize {
        1 + self.marginals.iter().map(M::origins).max().unwrap_or(0)
    }

    fn positions<S: Real>(&self, x: &Array<S, D>, out: &mut Vec<Position<S>>) -> Result<(), Error> {
        self.pieces::<S>(x)
            .try_for_each(|(marginal, x)| marginal.positions::<S>(&x, out))
    }

    fn variate_at<S: Real>(&self, mut positions: &[Position<S>]) -> Result<Array<S, D>, Error> {
        let pieces = self
            .marginals()
            .map(|marginal| next_variate::<M, S>(marginal, &mut positions));
        Ok(self.join::<S, D>(pieces.collect::<Result<Vec<_>, _>>()?))
    }
}

impl<M, E, D> Distribution<Array<f64, D>> for Product<M, E>
where
    M: Measure<Variate: Container> + Distribution<Of<M::Variate, f64>>,
    E: Dimension + DimAdd<DimOf<M>, Output = D>,
    D: Dimension + 'static,
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Array<f64, D> {
        self.join::<f64, D>(self.marginals().map(|marginal| marginal.sample(rng)))
    }
}
