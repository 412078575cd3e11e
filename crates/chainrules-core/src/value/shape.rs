//! The run-time shape of a value.

use std::fmt;

use ndarray::{Dimension, IxDyn};

/// The lengths and nesting of a value, as errors print them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// An array's axis lengths. A scalar has none.
    Axes(IxDyn),
    /// The shapes of the members of a tuple, struct or list.
    Parts(Vec<Shape>),
}

impl From<&[usize]> for Shape {
    fn from(axes: &[usize]) -> Self {
        Self::Axes(IxDyn(axes))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Axes(axes) => write!(f, "{:?}", axes.slice()),
            Self::Parts(parts) => {
                let parts: Vec<_> = parts.iter().map(Self::to_string).collect();
                write!(f, "({})", parts.join(", "))
            }
        }
    }
}
