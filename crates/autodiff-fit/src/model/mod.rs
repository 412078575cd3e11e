//! The statements of a model.

mod family;
mod given;
mod inspection;
mod map;
pub(crate) mod posterior;

use std::fmt;
use std::panic::Location;

use autodiff_tape::Var;
use chainrules_arrays::sum;
use chainrules_core::engine::pool::has_room;
use chainrules_core::num_traits::Float;
use chainrules_core::toolkit::dim_of;
use chainrules_core::{Argument, At, Container, Dense, Error, Shape, Term, tangent};
use measure_base::engine::{dim_of_shape, plain};
use measure_base::{Bound, Transform, lift};
use ndarray::{Array, DimAdd, Dimension, IntoDimension, IxDyn, s};
use rand::rngs::StdRng;

use crate::record::{CHANGING, Role, Site};
use family::Erased;
pub use family::{Family, Flat};
pub(crate) use given::Given;
use inspection::{Choice, Inspection};
pub(crate) use inspection::{LOG_LIKELIHOOD, Origin, Purpose};
use map::{Flattened, Map, Rank};

/// What a model makes its statements to. A model is a closure or a function that takes a `&mut Model`, and returns
/// `Result<(), Error>`.
///
/// **A model must be pure:** what it states may depend on its parameters and on data that do not change, but not on a
/// counter, a `Cell` or a generator of its own. It is called many times and from several threads, and with the feature
/// `compile` a program stands in for most of the calls. It must declare the same names and shapes each time.
///
/// A name that is used again, as in a loop, collects its values along a new first axis, or end to end if their shapes
/// differ. A parameter's name can be used again only by the same line.
pub struct Model<'a> {
    theta: Flattened,
    read: usize,
    log_density: Var<f64>,
    has_jacobian: bool,
    /// What is wanted, if it is not just the density.
    inspection: Option<Inspection<'a>>,
}

/// A number, an integer or a `bool`, or an array or a slice of those. The numbers are `f64`, plain or tracked.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number or an array of numbers",
    note = "floats are `f64`, and a `Vec` or a fixed array of integers needs a `&`"
)]
pub trait Values: Term<f64, Numbers: Bound<Var<f64>>> {}

impl<T: Term<f64, Numbers: Bound<Var<f64>>>> Values for T {}

type Batch<E, Event> = <<E as IntoDimension>::Dim as DimAdd<Event>>::Output;

impl Model<'_> {
    /// A parameter in the shape of one draw from its prior. The prior's support is its constraint.
    ///
    /// # Errors
    /// If the prior is discrete, or no constraint has its support.
    #[track_caller]
    pub fn param<Kind, P: Family<Kind>>(
        &mut self,
        name: &str,
        prior: P,
    ) -> Result<At<P::Variate, Var<f64>>, Error> {
        let shape = prior.erased().shape();
        self.parameter::<P::Variate, _>(name, shape, None, &prior)
    }

    /// An array of independent parameters. A univariate prior broadcasts to `shape`, and a multivariate one adds its own
    /// axes after those.
    ///
    /// # Errors
    /// As [`param`](Self::param) has, and if the prior does not broadcast to `shape`.
    #[track_caller]
    pub fn params<Kind, P: Family<Kind>, E>(
        &mut self,
        name: &str,
        shape: E,
        prior: P,
    ) -> Result<Var<Array<f64, Batch<E, P::Event>>>, Error>
    where
        E: IntoDimension<Dim: DimAdd<P::Event, Output: 'static>>,
    {
        let (batch, event) = (shape.into_dimension(), prior.erased().event());
        let shape = IxDyn(&[batch.slice(), event.slice()].concat());
        self.parameter::<Dense<Batch<E, P::Event>>, _>(name, shape, None, &prior)
    }

    /// A parameter under one of the [`constraints`](measure_base::constraints), or any other `Transform`. As in Stan, the
    /// prior is not normalised again for the constraint.
    ///
    /// # Errors
    /// If the prior does not fit the shape of the constraint.
    #[track_caller]
    pub fn param_in<Kind, T>(
        &mut self,
        name: &str,
        constraint: T,
        prior: impl Family<Kind>,
    ) -> Result<At<T::Output, Var<f64>>, Error>
    where
        T: Transform<Input: Rank, Output: Rank, Scalar: Bound<Var<f64>>>,
    {
        let shape = dim_of_shape(&constraint.shapes().1);
        self.parameter::<T::Output, _>(name, shape, Some(&constraint), &prior)
    }

    /// States that the data `y` were drawn from `distribution`. They are numbers, integers or `bool`s, alone or in an array.
    ///
    /// # Errors
    /// Unless a univariate distribution broadcasts to the shape of `y`, or that shape ends in a multivariate one's.
    #[track_caller]
    pub fn observe<Kind>(
        &mut self,
        name: &str,
        distribution: impl Family<Kind>,
        y: impl Values,
    ) -> Result<(), Error> {
        let (y, law) = (Term::numbers(y), distribution.erased());
        let shape = dim_of(&y);
        let site = site(name, shape.slice());
        require_fit(site, &law)?;
        if let Some(inspection) = &mut self.inspection {
            inspection.observe(site, &law, &|| values(&y))?;
        }
        self.score(site, &distribution, &y)
    }

    /// Adds a bare term to the log density, or the sum of an array of them. It has no part in predictions, in pointwise
    /// log likelihoods, or in draws from the prior.
    ///
    /// # Errors
    /// Only to say which term is not finite, when a fit asks why a point has no density.
    #[track_caller]
    pub fn add_term(&mut self, term: impl Bound<Var<f64>>) -> Result<(), Error> {
        if let Some(inspection) = &mut self.inspection {
            inspection.add_term(site("term", dim_of(&term).slice()), &values(&term))?;
        }
        self.log_density += lift::<Var<f64>, _>(&sum(term));
        Ok(())
    }

    /// Names a scalar or an array that the fit should hold, and gives it back.
    #[track_caller]
    pub fn keep<X: Bound<Var<f64>>>(&mut self, name: &str, x: X) -> X {
        if let Some(inspection) = &mut self.inspection {
            inspection.record(site(name, dim_of(&x).slice()), Role::Kept, values(&x));
        }
        x
    }

    /// Names a quantity that is computed only for the fit's draws, and can use random numbers, which follow from the fit's
    /// seed. It may consist of integers or `bool`s. Inside, tracked values can be read with `value`.
    ///
    /// # Errors
    /// That of `quantity`. But after the first draw, a rejection is counted, and leaves NaN.
    #[track_caller]
    pub fn generate<X: Values>(
        &mut self,
        name: &str,
        quantity: impl FnOnce(&mut StdRng) -> Result<X, Error>,
    ) -> Result<(), Error> {
        let Some(inspection) = &mut self.inspection else {
            return Ok(());
        };
        inspection.generate(site(name, &[0]), |rng| {
            let x = Term::numbers(quantity(rng)?);
            Ok((dim_of(&x).into_dyn(), values(&x)))
        })
    }

    #[track_caller]
    fn parameter<K: Rank, Kind>(
        &mut self,
        name: &str,
        shape: IxDyn,
        constraint: Option<&dyn Map>,
        prior: &impl Family<Kind>,
    ) -> Result<At<K, Var<f64>>, Error> {
        let site = site(name, shape.slice());
        let x = self.flattened(site, constraint, &prior.erased())?;
        let x = K::shaped(x, &Shape::from(site.shape));
        self.score(site, prior, &x)?;
        Ok(x)
    }

    /// The value of a parameter.
    #[track_caller]
    fn flattened(
        &mut self,
        site: Site,
        constraint: Option<&dyn Map>,
        prior: &dyn Erased,
    ) -> Result<Flattened, Error> {
        require_fit(site, prior)?;
        if self.inspection.is_some() {
            require_room(site)?;
        }
        let implied;
        let map = match constraint {
            Some(map) => map,
            None => {
                implied = map::onto_support(site, prior)?;
                &*implied
            }
        };
        let choice = match &mut self.inspection {
            Some(inspection) => inspection.choose(site, (map, constraint.is_some()), prior)?,
            None => Choice::Next,
        };
        let x = match choice {
            Choice::Value(x) => x,
            Choice::Coordinates(u) => self.constrain(map, u)?,
            Choice::Next => {
                let next = self.read..self.read + map.dim();
                if next.end > self.theta.len() {
                    return Err(Error::other(CHANGING));
                }
                self.read = next.end;
                self.constrain(map, self.theta.slice(s![next]))?
            }
        };
        if let Some(inspection) = &mut self.inspection {
            inspection.record(site, Role::Parameter(map.dim()), values(&x));
        }
        Ok(x)
    }

    #[track_caller]
    fn constrain(&mut self, map: &dyn Map, u: Flattened) -> Result<Flattened, Error> {
        let (x, log_jacobian) = map.forward(u)?;
        if self.has_jacobian {
            self.log_density += log_jacobian;
        }
        Ok(x)
    }

    /// Adds the log density of a parameter or an observation, if that is wanted.
    #[track_caller]
    fn score<Kind>(
        &mut self,
        site: Site,
        law: &impl Family<Kind>,
        x: &impl Argument<Form: Container>,
    ) -> Result<(), Error> {
        if self.inspection.as_ref().is_some_and(|to| !to.checks()) {
            return Ok(());
        }
        let term = law.total(x, site.shape);
        self.log_density += term;
        match &self.inspection {
            Some(inspection) if !term.is_finite() => {
                Err(inspection.blame(site, &law.erased(), &values(x)))
            }
            _ => Ok(()),
        }
    }
}

#[track_caller]
fn site<'a>(name: &'a str, shape: &'a [usize]) -> Site<'a> {
    Site {
        name,
        shape,
        location: Location::caller(),
    }
}

pub(crate) fn values(x: &impl Argument) -> Vec<f64> {
    tangent::flatten(&plain(x))
}

fn require_fit(site: Site, law: &dyn Erased) -> Result<(), Error> {
    if law.fits(site.shape) {
        return Ok(());
    }
    Err(site.error(format_args!(
        "has the shape {:?}, which its {} of the shape {:?} does not fit",
        site.shape,
        law.name(),
        law.shape().slice()
    )))
}

fn require_room(site: Site) -> Result<(), Error> {
    let len = site.shape.iter().copied().fold(1, usize::saturating_mul);
    match has_room::<f64>(len) {
        true => Ok(()),
        false => Err(site.error(format_args!(
            "has the shape {:?}, for which there is no memory",
            site.shape
        ))),
    }
}

impl fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").finish_non_exhaustive()
    }
}
