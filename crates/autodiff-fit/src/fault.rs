//! Why a point has no density.

use chainrules_core::Error;
use chainrules_core::engine::trace::is_in_library;
use measure_base::engine::{Violation, dim_of_shape};
use ndarray::{Dimension, IxDyn};

use crate::record::{index_of, indexed};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Fault {
    /// With no element and no value, so that rejections can be counted by it.
    pub(crate) reason: String,
    pub(crate) detail: String,
}

impl Fault {
    pub(crate) fn new(reason: &str) -> Self {
        Self {
            reason: reason.into(),
            detail: reason.into(),
        }
    }

    pub(crate) fn at(self, place: impl std::fmt::Display) -> Self {
        Self {
            reason: format!("{place}: {}", self.reason),
            detail: format!("{place}: {}", self.detail),
        }
    }

    /// The fault that `error` tells of. An error that is no rejection comes back.
    pub(crate) fn of(error: Error, violation: Option<Violation>) -> Result<Self, Error> {
        match error {
            Error::Other(error) => Ok(*error.downcast().map_err(Error::Other)?),
            Error::InvalidParameter {
                function,
                parameter,
                value,
                requirement,
            } => {
                let violation = violation.filter(|found| !is_in_library(found.location));
                let index = match violation.as_ref().and_then(|found| found.element.as_ref()) {
                    Some((shape, i)) => index_of(dim_of_shape::<IxDyn>(shape).slice(), *i),
                    None => Vec::new(),
                };
                let element = indexed(parameter, &index);
                let fault = Self {
                    reason: format!("{function}: {parameter} must be {requirement}"),
                    detail: format!(
                        "{function}: {element} must be {requirement}, but is {value:?}"
                    ),
                };
                Ok(match violation {
                    Some(found) => fault.at(found.location),
                    None => fault,
                })
            }
            error if error.is_rejection() => Ok(Self::new(&error.to_string())),
            error => Err(error),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}
