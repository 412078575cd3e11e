//! Why a point has no density.

use std::panic::Location;

use chainrules_core::Error;
use chainrules_core::engine::trace::is_in_library;

use crate::record::indexed;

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
    pub(crate) fn of(error: Error, violation: Option<&'static Location>) -> Result<Self, Error> {
        match error {
            Error::Other(error) => Ok(*error.downcast().map_err(Error::Other)?),
            Error::InvalidParameter {
                function,
                parameter,
                value,
                requirement,
            } => {
                let element = indexed(parameter, &error.element().unwrap_or_default());
                let fault = Self {
                    reason: format!("{function}: {parameter} must be {requirement}"),
                    detail: format!(
                        "{function}: {element} must be {requirement}, but is {value:?}"
                    ),
                };
                match violation {
                    Some(location) if !is_in_library(location) => Ok(fault.at(location)),
                    _ => Ok(fault),
                }
            }
            Error::Integration { cause, .. } => Ok(Self {
                reason: format!("Ode: {cause}"),
                detail: error.to_string(),
            }),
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
