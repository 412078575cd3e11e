//! What a statement needs of its distribution.

use autodiff_tape::Var;
use chainrules_core::engine::Level;
use chainrules_core::{Argument, Arranged, Container, Matrix, Of, Point, Promote, tangent};
use distributions::__private::Rowwise;
use distributions::family::Law as _;
use distributions::{ByRow, Multivariate, Univariate};
use measure_base::Measure;
use measure_base::engine::{Region, dim_of_shape};
use ndarray::{Array1, Dimension, Ix0, Ix1, IxDyn, aview1};
use rand::distr::Distribution;
use rand::rngs::StdRng;

use super::map::Rank;

/// The prior with a constant density: on all real numbers, or within the constraint of
/// [`Model::param_in`](super::Model::param_in). It cannot be drawn from.
#[derive(Clone, Copy, Debug)]
pub struct Flat;

/// A distribution that a statement takes: a `Univariate` or a `Multivariate` one or a `ByRow` in double precision, [`Flat`], or a
/// reference to one of those. The compiler finds `Kind`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a distribution that a model can use",
    note = "a distribution's constructor needs a `?`, and its parameters are `f64` or tracked"
)]
pub trait Family<Kind>: Sealed<Kind> {
    /// The form of one draw.
    type Variate: Rank;

    /// The axes whose elements are not independent: none for a univariate distribution.
    type Event: Dimension;

    #[doc(hidden)]
    fn erased(&self) -> impl Erased;

    /// The log density of `x`, whose shape [fits](Erased::fits).
    #[doc(hidden)]
    #[track_caller]
    fn total<X: Argument<Form: Container>>(&self, x: &X, shape: &[usize]) -> Var<f64>;
}

/// Seals [`Family`]. A private result would not, since an impl could return [`Flat`].
pub trait Sealed<Kind> {}

impl<D: Univariate> Sealed<Elementwise> for D {}
impl<D: Multivariate> Sealed<Whole> for D {}
impl<D: Rowwise> Sealed<EachRow> for ByRow<D> {}
impl Sealed<Self> for Flat {}
impl<Kind, D: Sealed<Kind>> Sealed<Borrowed<Kind>> for &D {}

/// The rest, with which the code of a statement is compiled only once. `shape` is that of the statement's value.
pub trait Erased {
    fn name(&self) -> &'static str;

    /// The shape of one draw.
    fn shape(&self) -> IxDyn;

    fn event(&self) -> IxDyn {
        IxDyn(&[])
    }

    /// Whether each element, or each event, has one distribution, and each distribution has some.
    fn fits(&self, shape: &[usize]) -> bool {
        let own = self.shape();
        let mut pairs = own.slice().iter().rev().zip(shape.iter().rev());
        own.ndim() <= shape.len() && pairs.all(|(own, len)| own == len || *own == 1)
    }

    #[track_caller]
    fn region(&self, shape: &[usize]) -> Region<Var<f64>>;

    fn is_discrete(&self) -> bool {
        false
    }

    /// The ends of the support of one element.
    fn bounds(&self, _shape: &[usize], _position: usize) -> Option<(f64, f64)> {
        None
    }

    /// The log density of each event.
    fn terms(&self, shape: &[usize], x: &[f64]) -> Vec<f64>;

    fn draw(&self, shape: &[usize], rng: &mut StdRng) -> Option<Vec<f64>>;
}

pub struct Elementwise;
pub struct Whole;
pub struct EachRow;
pub struct Borrowed<Kind>(Kind);

struct OfNumbers<'a, D>(&'a D);
struct OfArrays<'a, D>(&'a D);
struct OfRows<'a, D: Rowwise>(&'a ByRow<D>);

impl<D> Family<Elementwise> for D
where
    D: Univariate<Variate: Rank, Scalar: Promote<Var<f64>, Output = Var<f64>>>,
{
    type Variate = D::Variate;
    type Event = Ix0;

    fn erased(&self) -> impl Erased {
        OfNumbers(self)
    }

    fn total<X: Argument<Form: Container>>(&self, x: &X, _: &[usize]) -> Var<f64> {
        self.summed_density::<X::Form, Var<f64>>(x)
    }
}

impl<D: Univariate> Erased for OfNumbers<'_, D> {
    fn name(&self) -> &'static str {
        D::NAME
    }

    fn shape(&self) -> IxDyn {
        self.0.dim().into_dyn()
    }

    fn region(&self, shape: &[usize]) -> Region<Var<f64>> {
        self.0.region(shape)
    }

    fn is_discrete(&self) -> bool {
        self.0.is_discrete()
    }

    fn bounds(&self, shape: &[usize], position: usize) -> Option<(f64, f64)> {
        Some(self.0.laws::<f64>(shape)(position).bounds())
    }

    fn terms(&self, shape: &[usize], x: &[f64]) -> Vec<f64> {
        let laws = self.0.laws::<f64>(shape);
        (0..x.len()).map(|i| laws(i).ln_pdf(x[i])).collect()
    }

    fn draw(&self, shape: &[usize], rng: &mut StdRng) -> Option<Vec<f64>> {
        let laws = (0..shape.iter().product()).map(self.0.laws::<f64>(shape));
        Some(laws.map(|law| law.variate(rng)).collect())
    }
}

impl<D> Family<Whole> for D
where
    D: Multivariate<Variate: Rank, Scalar: Level<Base = f64>> + Distribution<Of<D::Variate, f64>>,
{
    type Variate = D::Variate;
    type Event = <D::Variate as Arranged>::Dim;

    fn erased(&self) -> impl Erased {
        OfArrays(self)
    }

    fn total<X: Argument<Form: Container>>(&self, x: &X, shape: &[usize]) -> Var<f64> {
        self.summed_log_density(x, OfArrays(self).count(shape))
    }
}

impl<D: Multivariate> OfArrays<'_, D> {
    fn count(&self, shape: &[usize]) -> usize {
        let event: IxDyn = dim_of_shape(&self.0.shape());
        shape[..shape.len() - event.ndim()].iter().product()
    }
}

impl<D: Multivariate + Distribution<Of<D::Variate, f64>>> Erased for OfArrays<'_, D> {
    fn name(&self) -> &'static str {
        D::NAME
    }

    fn shape(&self) -> IxDyn {
        dim_of_shape(&self.0.shape())
    }

    fn event(&self) -> IxDyn {
        self.shape()
    }

    fn fits(&self, shape: &[usize]) -> bool {
        shape.ends_with(self.shape().slice())
    }

    fn region(&self, shape: &[usize]) -> Region<Var<f64>> {
        self.0.region(shape)
    }

    fn terms(&self, shape: &[usize], x: &[f64]) -> Vec<f64> {
        let terms = (self.0).log_densities::<Var<f64>>(&aview1(x), self.count(shape));
        terms.value().to_vec()
    }

    fn draw(&self, shape: &[usize], rng: &mut StdRng) -> Option<Vec<f64>> {
        let draws = (0..self.count(shape)).map(|_| self.0.sample(rng));
        Some(draws.flat_map(|x| tangent::flatten(&x)).collect())
    }
}

impl<D> Family<EachRow> for ByRow<D>
where
    D: Rowwise<Scalar: Level<Base = f64>> + Distribution<Array1<f64>>,
{
    type Variate = Matrix;
    type Event = Ix1;

    fn erased(&self) -> impl Erased {
        OfRows(self)
    }

    fn total<X: Argument<Form: Container>>(&self, x: &X, _: &[usize]) -> Var<f64> {
        self.summed_log_density(x, 1)
    }
}

impl<D: Rowwise<Scalar: Level<Base = f64>> + Distribution<Array1<f64>>> Erased for OfRows<'_, D> {
    fn name(&self) -> &'static str {
        D::NAME
    }

    fn shape(&self) -> IxDyn {
        dim_of_shape(&self.0.shape())
    }

    fn event(&self) -> IxDyn {
        IxDyn(&self.shape().slice()[1..])
    }

    fn fits(&self, shape: &[usize]) -> bool {
        shape == self.shape().slice()
    }

    fn region(&self, shape: &[usize]) -> Region<Var<f64>> {
        self.0.region(shape)
    }

    fn terms(&self, shape: &[usize], x: &[f64]) -> Vec<f64> {
        let x = chainrules_arrays::reshape(x, (shape[0], shape[1]));
        self.0.terms::<Var<f64>>(&x).value().to_vec()
    }

    fn draw(&self, _: &[usize], rng: &mut StdRng) -> Option<Vec<f64>> {
        Some(tangent::flatten(&self.0.sample(rng)))
    }
}

impl Family<Self> for Flat {
    type Variate = Point;
    type Event = Ix0;

    fn erased(&self) -> impl Erased {
        Self
    }

    fn total<X: Argument<Form: Container>>(&self, _: &X, _: &[usize]) -> Var<f64> {
        Var::constant(0.0)
    }
}

impl Erased for Flat {
    fn name(&self) -> &'static str {
        "Flat"
    }

    fn shape(&self) -> IxDyn {
        IxDyn(&[])
    }

    fn region(&self, _: &[usize]) -> Region<Var<f64>> {
        Region::reals()
    }

    fn terms(&self, _: &[usize], x: &[f64]) -> Vec<f64> {
        vec![0.0; x.len()]
    }

    fn draw(&self, _: &[usize], _: &mut StdRng) -> Option<Vec<f64>> {
        None
    }
}

impl<Kind, D: Family<Kind>> Family<Borrowed<Kind>> for &D {
    type Variate = D::Variate;
    type Event = D::Event;

    fn erased(&self) -> impl Erased {
        D::erased(self)
    }

    fn total<X: Argument<Form: Container>>(&self, x: &X, shape: &[usize]) -> Var<f64> {
        D::total(self, x, shape)
    }
}
