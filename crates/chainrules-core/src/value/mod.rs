//! What can be differentiated: values, and their forms and shapes.

pub(crate) mod complex;
pub(crate) mod container;
pub(crate) mod differentiable;
pub(crate) mod form;
pub(crate) mod grid;
#[cfg(feature = "nalgebra")]
pub(crate) mod nalgebra;
pub(crate) mod product;
pub(crate) mod sequence;
pub(crate) mod shape;
