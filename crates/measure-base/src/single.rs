//! Measures and maps with no parameters in `f32`.

use chainrules_core::engine::{assembled, retype, retype_slice};
use chainrules_core::*;
use rand::Rng;
use rand::distr::Distribution;

use crate::cumulative::Seal;
use crate::probability::Position;
use crate::{Cumulative, Mass, Measure, Root, Transform, Transportable};

/// A measure or a map whose scalar is `f64`, for use with `f32`. It computes in double precision, and rounds its results.
///
/// What has parameters takes its precision from them. This is for the rest, such as [`StdNormal`](crate::StdNormal) and
/// [`Simplex`](crate::constraints::Simplex).
///
/// ```
/// use measure_base::{Measure, StdExponential, single_precision, weighted};
///
/// assert_eq!(weighted(0.5_f32, single_precision(StdExponential))?.logdensityof(2.0_f32), -1.5_f32);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
pub fn single_precision<M>(inner: M) -> SinglePrecision<M> {
    SinglePrecision(inner)
}

/// The measure or the map from [`single_precision`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SinglePrecision<M>(M);

fn widened<K: Form, S: Real>(x: &Of<K, S>) -> Of<K, S::Wide> {
    tangent::map(x, S::widen)
}

fn narrowed<K: Form, S: Real>(x: &Of<K, S::Wide>) -> Of<K, S> {
    tangent::map(x, S::narrow)
}

impl<M: Measure<Scalar = f64>> Measure for SinglePrecision<M> {
    type Scalar = f32;
    type Variate = M::Variate;
    type Base = Root<M::Variate>;

    fn base_measure(&self) -> Self::Base {
        Root::with_dof(self.0.shape(), self.0.dof())
    }

    fn link<S: Real>(&self, x: &Of<M::Variate, S>) -> S {
        S::narrow(self.0.chain::<S::Wide>(&widened::<M::Variate, S>(x)))
    }

    fn contains<S: Real>(&self, x: &Of<M::Variate, S>) -> bool {
        self.0.contains::<S::Wide>(&widened::<M::Variate, S>(x))
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        match self.0.mass() {
            Mass::Ln(ln) => Mass::Ln(S::from_constant(ln)),
            Mass::Finite => Mass::Finite,
            Mass::Unknown => Mass::Unknown,
        }
    }

    fn atoms<S: Real>(&self, x: &Of<M::Variate, S>, flags: &mut Vec<bool>) {
        self.0.atoms::<S::Wide>(&widened::<M::Variate, S>(x), flags);
    }
}

impl<M: Transportable<Scalar = f64>> Transportable for SinglePrecision<M> {
    fn origins(&self) -> usize {
        self.0.origins()
    }

    fn positions<S: Real>(
        &self,
        x: &Of<M::Variate, S>,
        out: &mut Vec<Position<S>>,
    ) -> Result<(), Error> {
        let mut own = Vec::new();
        (self.0).positions::<S::Wide>(&widened::<M::Variate, S>(x), &mut own)?;
        out.extend(own.into_iter().map(retype::<_, Position<S>>));
        Ok(())
    }

    fn variate_at<S: Real>(&self, positions: &[Position<S>]) -> Result<Of<M::Variate, S>, Error> {
        let x = self.0.variate_at::<S::Wide>(retype_slice(positions))?;
        Ok(narrowed::<M::Variate, S>(&x))
    }
}

impl<M: Cumulative<Scalar = f64>> Cumulative for SinglePrecision<M> {
    const SEAL: Seal = Seal;

    fn mass_up_to<S: Real>(&self, x: S) -> S {
        S::narrow(self.0.mass_up_to(x.widen()))
    }

    fn point_reaching<S: Real>(&self, mass: S) -> Result<S, Error> {
        self.0.point_reaching(mass.widen()).map(S::narrow)
    }

    fn ln_mass_within<S: Real>(&self, a: S, b: S) -> S {
        S::narrow(self.0.ln_mass_within(a.widen(), b.widen()))
    }
}

impl<M: Measure + Distribution<Of<M::Variate, f64>>> Distribution<Of<M::Variate, f32>>
    for SinglePrecision<M>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Of<M::Variate, f32> {
        narrowed::<M::Variate, f32>(&self.0.sample(rng))
    }
}

fn widened_whole<K: Form, S: Real>(x: At<K, S>) -> At<K, S::Wide> {
    assembled::<K, S::Wide>(widened::<K, S>(&S::unpack::<K>(x)))
}

fn narrowed_whole<K: Form, S: Real>(x: At<K, S::Wide>) -> At<K, S> {
    assembled::<K, S>(narrowed::<K, S>(&to_scalars(x)))
}

impl<M: Transform<Scalar = f64>> Transform for SinglePrecision<M> {
    type Scalar = f32;
    type Input = M::Input;
    type Output = M::Output;
    const IS_ORDERING: bool = M::IS_ORDERING;
    const IS_ONE_TO_ONE: bool = M::IS_ONE_TO_ONE;

    fn shapes(&self) -> (Shape, Shape) {
        self.0.shapes()
    }

    fn forward<S: Real>(&self, x: At<M::Input, S>) -> Result<(At<M::Output, S>, S), Error> {
        let (y, log_jacobian) = self.0.forward::<S::Wide>(widened_whole::<M::Input, S>(x))?;
        Ok((narrowed_whole::<M::Output, S>(y), S::narrow(log_jacobian)))
    }

    fn backward<S: Real>(&self, y: At<M::Output, S>) -> Result<At<M::Input, S>, Error> {
        let y = widened_whole::<M::Output, S>(y);
        self.0
            .backward::<S::Wide>(y)
            .map(narrowed_whole::<M::Input, S>)
    }
}
