//! The image of a measure under a map.

use std::marker::PhantomData;

use chainrules_core::engine::assembled;
use chainrules_core::*;
use rand::Rng;
use rand::distr::Distribution;

use crate::measure::{atoms_of, variate};
use crate::probability::Position;
use crate::requirement::require_shape;
use crate::variates::plain;
use crate::{Mass, Measure, Root, Transform, Transportable};

/// The measure of `map` of a variate of `origin`. Its density has the log-Jacobian, except at an atom. For a
/// map with no inverse, rand's `Distribution::map` gives the draws.
///
/// ```
/// use measure_base::{Measure, StdNormal, constraints::Lower, pushfwd};
///
/// let log_normal = pushfwd(Lower::new(0.0)?, StdNormal)?;
/// assert_eq!(log_normal.logdensityof(2.0), StdNormal.logdensityof(2.0_f64.ln()) - 2.0_f64.ln());
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// If the map takes another shape than that of the variates, or takes many points to one.
///
/// # Panics
/// The density panics at a variate that is an atom in only some coordinates, and a draw does if it is outside
/// the map's domain.
pub fn pushfwd<F, M, S>(map: F, origin: M) -> Result<Pushforward<F, M, S>, Error>
where
    F: Transform<Scalar: Promote<M::Scalar, Output = S>>,
    M: Measure<Variate = F::Input>,
{
    require_shape("pushfwd", map.shapes().0, origin.shape())?;
    if !F::IS_ONE_TO_ONE {
        return Err(Error::IncompatibleMeasures {
            function: "pushfwd",
            reason: "the map takes many points to one, so its image has no density by a Jacobian",
        });
    }
    Ok(Pushforward {
        map,
        origin,
        scalar: PhantomData,
    })
}

/// The measure from [`pushfwd`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pushforward<F, M, S> {
    pub(crate) map: F,
    pub(crate) origin: M,
    scalar: PhantomData<S>,
}

impl<F: Transform, M: Measure<Variate = F::Input>, T: Real> Pushforward<F, M, T> {
    /// The image of the origin's root, against which the density has no log-Jacobian. Its own density is that term.
    pub fn root_measure(&self) -> Pushforward<F, Root<F::Input>, F::Scalar> {
        Pushforward {
            map: self.map.clone(),
            origin: Root::with_dof(self.origin.shape(), self.origin.dof()),
            scalar: PhantomData,
        }
    }

    /// The log density against [`root_measure`](Self::root_measure), which is the origin's at the point whose image is `y`.
    ///
    /// # Panics
    /// If `y` has the wrong shape.
    #[track_caller]
    pub fn logdensity_without_jacobian<Y, S: Real>(&self, y: Y) -> S
    where
        Y: Argument<Form = F::Output>,
        T: Promote<Y::Scalar, Output = S>,
    {
        let y = variate::<Y, S>("logdensity_without_jacobian", self, &y);
        match self.preimage::<S>(&y) {
            Ok(x) => self.origin.log_density::<S>(&x),
            Err(_) => self.log_density::<S>(&y),
        }
    }

    fn preimage<S: Real>(&self, y: &Of<F::Output, S>) -> Result<Of<F::Input, S>, Error> {
        self.map
            .backward::<S>(assembled::<F::Output, S>(y.clone()))
            .map(S::unpack::<F::Input>)
    }

    /// The number of coordinates in which the origin is continuous at `x`.
    fn free_at<S: Real>(&self, x: &Of<F::Input, S>) -> usize {
        atoms_of::<M, S>(&self.origin, x)
            .iter()
            .filter(|&&is_atom| !is_atom)
            .count()
    }
}

impl<F: Transform, M: Measure<Variate = F::Input>, T: Real> Measure for Pushforward<F, M, T> {
    type Scalar = T;
    type Variate = F::Output;
    type Base = Root<F::Output>;

    fn base_measure(&self) -> Root<F::Output> {
        Root::with_dof(self.map.shapes().1, self.origin.dof())
    }

    fn link<S: Real>(&self, y: &Of<F::Output, S>) -> S {
        let density = || {
            let x = self.preimage::<S>(y)?;
            let (at_origin, free) = (self.origin.log_density::<S>(&x), self.free_at::<S>(&x));
            if free == 0 || at_origin == S::neg_infinity() {
                return Ok::<S, Error>(at_origin);
            }
            assert!(
                self.origin.dof().is_some() || free == tangent::len(&x),
                "pushfwd: there is no density where only some coordinates are discrete"
            );
            Ok(at_origin - self.map.forward::<S>(assembled::<F::Input, S>(x))?.1)
        };
        density().unwrap_or(S::neg_infinity())
    }

    fn contains<S: Real>(&self, y: &Of<F::Output, S>) -> bool {
        self.preimage::<S>(y)
            .is_ok_and(|x| self.origin.contains::<S>(&x))
    }

    fn mass_at<S: Real>(&self) -> Mass<S> {
        self.origin.mass_at()
    }

    fn atoms<S: Real>(&self, y: &Of<F::Output, S>, flags: &mut Vec<bool>) {
        let free = self.preimage::<S>(y).map_or(0, |x| self.free_at::<S>(&x));
        Root::<F::Output>::lebesgue(self.shape(), free).atoms::<S>(y, flags);
    }
}

impl<F: Transform, M: Transportable<Variate = F::Input>, T: Real> Transportable
    for Pushforward<F, M, T>
{
    fn origins(&self) -> usize {
        1 + self.origin.origins()
    }

    fn positions<S: Real>(
        &self,
        y: &Of<F::Output, S>,
        out: &mut Vec<Position<S>>,
    ) -> Result<(), Error> {
        self.origin.positions::<S>(&self.preimage::<S>(y)?, out)
    }

    fn variate_at<S: Real>(&self, positions: &[Position<S>]) -> Result<Of<F::Output, S>, Error> {
        let x = assembled::<F::Input, S>(self.origin.variate_at::<S>(positions)?);
        self.map.image::<S>(x).map(S::unpack::<F::Output>)
    }
}

impl<F: Transform, M: Distribution<Of<F::Input, f64>>, T: Real> Distribution<Of<F::Output, f64>>
    for Pushforward<F, M, T>
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Of<F::Output, f64> {
        let x = tangent::map(&self.origin.sample(rng), T::from_constant);
        match self.map.image::<T>(assembled::<F::Input, T>(x)) {
            Ok(y) => plain(&y),
            Err(error) => panic!("pushfwd: a draw is outside the domain of the map: {error}"),
        }
    }
}
