//! The multivariate log-normal distribution.

use chainrules_arrays::reshape;
use chainrules_broadcast::engine::Operands;
use chainrules_core::*;
use measure_base::Transportable;
use measure_base::engine::Region;
use ndarray::{Array1, ArrayView1, Ix1};
use rand::Rng;

use super::batch::{ArrayLaw, multivariate, row_sums};
use super::factor::CholeskyFactor;
use super::normal::{MvNormal, constructors};
use crate::Moments;
use crate::family::Probability;

multivariate!(MvLogNormal of Ix1);
constructors!(MvLogNormal, MvLogNormal);

/// The distribution of positive vectors whose logarithms are [`MvNormal`]. The parameters are those of the
/// logarithms.
#[derive(Clone, PartialEq)]
pub struct MvLogNormal<S: Real>(MvNormal<S>);

impl<T: Real> ArrayLaw<Ix1> for MvLogNormal<T> {
    fn dim(&self) -> Ix1 {
        self.0.dim()
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::Bounded(vec![(S::zero(), S::infinity())])
    }

    fn admits(x: ArrayView1<f64>, _: usize) -> bool {
        x.iter().all(|&x| x > 0.0)
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let logs = (&reshape(ByRef(x), (count, self.dim()[0])),)
            .broadcast_as::<Matrix, S, _>(|(x,)| x.ln());
        let of_logs = self.0.ln_densities::<S>(&logs, count);
        (&of_logs, &row_sums::<S>(logs, 0.0))
            .broadcast_as::<Vector, S, _>(|(y, jacobian)| y - jacobian)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        self.0.draw(rng).exp()
    }
}

impl<S: Real> Moments for MvLogNormal<S> {
    fn mean(&self) -> At<Vector, S> {
        (&self.0.mean(), &self.0.variance())
            .broadcast_as::<Vector, S, _>(|(mu, variance)| (mu + variance * 0.5).exp())
    }

    fn variance(&self) -> At<Vector, S> {
        (&self.mean(), &self.0.variance())
            .broadcast_as::<Vector, S, _>(|(mean, variance)| mean * variance.exp_m1() * mean)
    }
}

impl<T: Real> Transportable for MvLogNormal<T> {
    fn origins(&self) -> usize {
        1 + self.0.origins()
    }

    fn positions<S: Real>(
        &self,
        x: &Array1<S>,
        out: &mut Vec<Probability<S::Wide>>,
    ) -> Result<(), Error> {
        self.0.positions::<S>(&x.mapv(S::ln), out)
    }

    fn variate_at<S: Real>(&self, positions: &[Probability<S::Wide>]) -> Result<Array1<S>, Error> {
        Ok(self.0.variate_at::<S>(positions)?.mapv_into(S::exp))
    }
}
