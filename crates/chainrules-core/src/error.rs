//! The one error type of every crate.

use std::convert::Infallible;

use crate::{NotImplemented, Shape, place};

/// A failure that depends on values. A programmer's mistake panics instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range. A sampler treats this as a rejected point. [`Error::element`] says where in an array.
    #[error("{function}: {parameter} must be {requirement}, but is {value:?}{}", at_index(.requirement))]
    InvalidParameter {
        /// The distribution or function that was called.
        function: &'static str,
        /// The parameter's name.
        parameter: &'static str,
        /// The offending value, or the first such element.
        value: f64,
        /// What the parameter has to be.
        requirement: &'static str,
    },

    /// Two shapes that have to fit together do not.
    #[error("{function}: the shapes {left} and {right} do not match")]
    ShapeMismatch {
        /// The distribution or function that was called.
        function: &'static str,
        /// One of the shapes.
        left: Box<Shape>,
        /// The other.
        right: Box<Shape>,
    },

    /// Members of different shapes cannot be one dense array.
    #[error("the array is ragged: member {member} has the shape {shape}, but member 0 has {first}")]
    Ragged {
        /// The first member that differs.
        member: usize,
        /// Its shape.
        shape: Box<Shape>,
        /// The shape of member 0.
        first: Box<Shape>,
    },

    /// A matrix cannot be factorised. A sampler treats this as a rejected point.
    #[error("{function}: {cause}")]
    Factorization {
        /// The function that was called.
        function: &'static str,
        /// What is wrong with the matrix.
        cause: Breakdown,
    },

    /// A point is outside a measure's support or a transform's domain. A sampler treats this as a rejected
    /// point.
    #[error("{function}: the point is outside the support")]
    OutsideSupport {
        /// The function that was called.
        function: &'static str,
    },

    /// Two measures differ in their number of free real coordinates. A discrete one has `None`.
    #[error("the degrees of freedom do not match: the target has {}, and the source has {}", count(*.to), count(*.from))]
    DegreesOfFreedom {
        /// Those of the target.
        to: Option<usize>,
        /// Those of the source.
        from: Option<usize>,
    },

    /// Two measures do not fit together.
    #[error("{function}: {reason}")]
    IncompatibleMeasures {
        /// The function that was called.
        function: &'static str,
        /// What is wrong.
        reason: &'static str,
    },

    /// The solver of a differential equation cannot go on. A sampler treats this as a rejected point.
    #[error("Ode: the solver stopped at t = {time:?}: {cause}")]
    Integration {
        /// The time that it reached.
        time: f64,
        /// Why it stopped.
        cause: &'static str,
    },

    /// An integral cannot be found to its tolerance. A sampler treats this as a rejected point.
    #[error("integrate: near x = {point:?}, {cause}")]
    Quadrature {
        /// Where the trouble is.
        point: f64,
        /// What it is.
        cause: &'static str,
    },

    /// A derivative was needed that its rule does not supply.
    #[error(transparent)]
    NotImplemented(NotImplemented),

    /// An error from the user's own code.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl From<NotImplemented> for Error {
    fn from(missing: NotImplemented) -> Self {
        missing
            .as_integration()
            .unwrap_or(Self::NotImplemented(missing))
    }
}

fn at_index(requirement: &str) -> String {
    place::index_of(requirement).map_or(String::new(), |index| format!(" at index {index:?}"))
}

fn count(dof: Option<usize>) -> String {
    dof.map_or("none".into(), |dof| dof.to_string())
}

/// Why a factorisation failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Breakdown {
    /// An element is infinite or NaN.
    #[error("the matrix has an element that is infinite or NaN")]
    NotFinite,

    /// Elimination met a pivot of exactly zero.
    #[error("the matrix is singular: pivot {pivot} is zero")]
    Singular {
        /// Its position on the diagonal.
        pivot: usize,
    },

    /// The Cholesky factorisation met a pivot that is not positive.
    #[error("the matrix is not positive definite: pivot {pivot} is not positive")]
    NotPositiveDefinite {
        /// Its position on the diagonal.
        pivot: usize,
    },

    /// An iteration reached its cap.
    #[error("the iteration did not converge")]
    NoConvergence,

    /// The columns depend on each other, or would after a change in the elements' last digits.
    #[error("the matrix is singular, or within rounding of that")]
    RankDeficient,
}

impl Error {
    /// Wraps an error or a message from the user's own code.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }

    /// Whether this only says that a point has no density, so that a sampler rejects it and goes on.
    pub fn is_rejection(&self) -> bool {
        matches!(
            self,
            Self::InvalidParameter { .. }
                | Self::Factorization { .. }
                | Self::OutsideSupport { .. }
                | Self::Integration { .. }
                | Self::Quadrature { .. }
        )
    }

    /// The index of the invalid element, if this is about a parameter that is an array on the host.
    pub fn element(&self) -> Option<Vec<usize>> {
        match self {
            Self::InvalidParameter { requirement, .. } => place::index_of(requirement),
            _ => None,
        }
    }

    /// The same error, about the element that has this position in the logical order of `shape`.
    #[doc(hidden)]
    #[cold]
    pub fn at_element(mut self, shape: &[usize], mut position: usize) -> Self {
        if let (Self::InvalidParameter { requirement, .. }, [_, ..]) = (&mut self, shape) {
            let mut index = shape.to_vec();
            for i in index.iter_mut().rev() {
                (*i, position) = (position % *i, position / *i);
            }
            *requirement = place::marked(requirement, index);
        }
        self
    }

    /// The error for two shapes that `function` cannot combine.
    pub fn shape_mismatch(
        function: &'static str,
        left: impl Into<Shape>,
        right: impl Into<Shape>,
    ) -> Self {
        Self::ShapeMismatch {
            function,
            left: Box::new(left.into()),
            right: Box::new(right.into()),
        }
    }
}

impl From<Infallible> for Error {
    fn from(never: Infallible) -> Self {
        match never {}
    }
}
