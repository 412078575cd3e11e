//! The three containers, plain and tracked.

mod containers;
mod errata;
mod flattened;
mod rules;
#[cfg(feature = "serde")]
mod stored;

use ndarray::Array1;
use recursive_arrays::VectorOfArray;

type Vectors = VectorOfArray<Array1<f64>>;

/// A list of vectors, each given as a list.
macro_rules! vectors {
    ($([$($x:expr),*]),*) => { $crate::Vectors::from(vec![$(ndarray::Array1::from(vec![$(f64::from($x)),*])),*]) };
}
use vectors;
