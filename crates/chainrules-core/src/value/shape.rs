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

impl Shape {
    /// The number of elements in all arrays.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        match self {
            Self::Axes(axes) => axes.size(),
            Self::Parts(parts) => parts.iter().map(Self::size).sum(),
        }
    }
}

/// The shape of a container. Unlike a [`Shape`], that of a plain array is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extent<D> {
    /// That of one array.
    Axes(D),
    /// That of a recursive array.
    Nested(Box<Shape>),
}

impl<D: Dimension> Extent<D> {
    /// The number of elements.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn size(&self) -> usize {
        match self {
            Self::Axes(dim) => dim.size(),
            Self::Nested(shape) => shape.size(),
        }
    }

    /// The axes of what is known to be one array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn dim(&self) -> D {
        match self {
            Self::Axes(dim) => dim.clone(),
            Self::Nested(_) => unreachable!("only a recursive array has a nested extent"),
        }
    }

    /// The same, as errors print it.
    pub fn to_shape(&self) -> Shape {
        match self {
            Self::Axes(dim) => dim.slice().into(),
            Self::Nested(shape) => Shape::clone(shape),
        }
    }
}
