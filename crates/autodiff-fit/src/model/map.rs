//! Constraints as maps between flat vectors, and the one that a support calls for.

use autodiff_tape::Var;
use chainrules_arrays::{flatten, vcat};
use chainrules_core::engine::known_form;
use chainrules_core::num_traits::Zero;
use chainrules_core::{At, Container, Dense, Error, Point, Shape, Vector};
use measure_base::Transform;
use measure_base::constraints::*;
use measure_base::engine::{Region, dim_of_shape};
use ndarray::{Array1, Dimension, s};

use super::family::Erased;
use crate::record::Site;

pub(crate) type Flattened = Var<Array1<f64>>;

/// The form of a scalar or of an array. Only a matrix or more is reshaped, since that takes an entry of the tape.
pub trait Rank: Container {
    #[track_caller]
    fn shaped(x: Flattened, shape: &Shape) -> At<Self, Var<f64>>;

    #[track_caller]
    fn flattened(x: At<Self, Var<f64>>) -> Flattened;
}

impl Rank for Point {
    fn shaped(x: Flattened, _: &Shape) -> Var<f64> {
        x.at(0)
    }

    fn flattened(x: Var<f64>) -> Flattened {
        Flattened::from_iter([x])
    }
}

impl<D: Dimension + 'static> Rank for Dense<D>
where
    Self: Container,
{
    fn shaped(x: Flattened, shape: &Shape) -> At<Self, Var<f64>> {
        match const { is_vector::<D>() } {
            true => known_form::<Self, _>(x),
            false => known_form::<Self, _>(x.reshape(dim_of_shape::<D>(shape))),
        }
    }

    fn flattened(x: At<Self, Var<f64>>) -> Flattened {
        match const { is_vector::<D>() } {
            true => known_form::<Vector, _>(x),
            false => flatten(x),
        }
    }
}

const fn is_vector<D: Dimension>() -> bool {
    matches!(D::NDIM, Some(1))
}

pub(super) trait Map {
    /// The number of coordinates.
    fn dim(&self) -> usize;

    /// The value, and the log-Jacobian.
    #[track_caller]
    fn forward(&self, u: Flattened) -> Result<(Flattened, Var<f64>), Error>;

    fn backward(&self, x: Flattened) -> Result<Flattened, Error>;

    fn is_ordering(&self) -> bool {
        false
    }
}

impl<T: Transform<Input: Rank, Output: Rank>> Map for T {
    fn dim(&self) -> usize {
        self.shapes().0.size()
    }

    fn forward(&self, u: Flattened) -> Result<(Flattened, Var<f64>), Error> {
        let (x, log_jacobian) = Transform::forward(self, T::Input::shaped(u, &self.shapes().0))?;
        Ok((T::Output::flattened(x), log_jacobian))
    }

    fn backward(&self, x: Flattened) -> Result<Flattened, Error> {
        Transform::backward::<Var<f64>>(self, T::Output::shaped(x, &self.shapes().1))
            .map(T::Input::flattened)
    }

    fn is_ordering(&self) -> bool {
        T::IS_ORDERING
    }
}

struct Identity(usize);

impl Map for Identity {
    fn dim(&self) -> usize {
        self.0
    }

    fn forward(&self, u: Flattened) -> Result<(Flattened, Var<f64>), Error> {
        Ok((u, Var::zero()))
    }

    fn backward(&self, x: Flattened) -> Result<Flattened, Error> {
        Ok(x)
    }
}

/// One map for each of `count` pieces.
struct Repeated {
    map: Box<dyn Map>,
    count: usize,
}

impl Repeated {
    #[track_caller]
    fn piece(&self, x: Flattened, index: usize) -> Flattened {
        let len = x.len() / self.count;
        x.slice(s![index * len..(index + 1) * len])
    }
}

impl Map for Repeated {
    fn dim(&self) -> usize {
        self.count * self.map.dim()
    }

    fn forward(&self, u: Flattened) -> Result<(Flattened, Var<f64>), Error> {
        let (mut pieces, mut total) = (Vec::new(), Var::zero());
        for index in 0..self.count {
            let (x, log_jacobian) = self.map.forward(self.piece(u, index))?;
            pieces.push(x);
            total += log_jacobian;
        }
        Ok((vcat(pieces), total))
    }

    fn backward(&self, x: Flattened) -> Result<Flattened, Error> {
        let pieces = (0..self.count).map(|index| self.map.backward(self.piece(x, index)));
        Ok(vcat(pieces.collect::<Result<Vec<_>, _>>()?))
    }
}

/// The map onto the support of a parameter's prior.
#[track_caller]
pub(super) fn onto_support(site: Site, prior: &dyn Erased) -> Result<Box<dyn Map>, Error> {
    let (len, family) = (site.shape.iter().product(), prior.name());
    let (map, each): (Box<dyn Map>, _) = match prior.region(site.shape) {
        Region::Discrete => {
            return Err(site.error(format_args!(
                "has a discrete prior, {family}, but a parameter must be continuous: sum over its values, as `Mixture` does"
            )));
        }
        Region::Other => {
            return Err(site.error(format_args!(
                "has a prior, {family}, whose support is that of no constraint: give it one with `param_in`"
            )));
        }
        _ if len == 0 => return Ok(Box::new(Identity(0))),
        Region::Bounded(pairs) => (between(&pairs, len)?, len),
        Region::Simplex(k) => (Box::new(Simplex(k)), k),
        Region::Covariance(k) => (Box::new(Covariance(k)), k * k),
        Region::Correlation(k) => (Box::new(Correlation(k)), k * k),
        Region::CorrelationCholesky(k) => (Box::new(CorrelationCholesky(k)), k * k),
    };
    Ok(match len / each {
        1 => map,
        count => Box::new(Repeated { map, count }),
    })
}

#[track_caller]
fn between(pairs: &[(Var<f64>, Var<f64>)], len: usize) -> Result<Box<dyn Map>, Error> {
    macro_rules! bounded {
        ($lower:expr, $upper:expr $(, $len:expr)?) => {
            match (
                pairs.iter().any(|(lower, _)| *lower != f64::NEG_INFINITY),
                pairs.iter().any(|(_, upper)| *upper != f64::INFINITY),
            ) {
                (false, false) => Box::new(Identity(len)),
                (true, false) => Box::new(Lower::new($lower)?$(.each($len)?)?),
                (false, true) => Box::new(Upper::new($upper)?$(.each($len)?)?),
                (true, true) => Box::new(Interval::new($lower, $upper)?$(.each($len)?)?),
            }
        };
    }
    let each = || pairs.iter().cycle().take(len);
    Ok(match *pairs {
        [(lower, upper)] if len == 1 => bounded!(lower, upper),
        [(lower, upper)] => bounded!(lower, upper, len),
        _ => bounded!(
            Flattened::from_iter(each().map(|pair| pair.0)),
            Flattened::from_iter(each().map(|pair| pair.1))
        ),
    })
}
