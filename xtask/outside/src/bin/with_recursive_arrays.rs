//! The gradient of a function of a ragged array, on dual numbers.

use ndarray::array;
use recursive_arrays::{Dual, Indexed, VectorOfArray};

fn main() {
    let [a, b, c] = Dual::variables([1.0, 2.0, 3.0]);
    let ragged = VectorOfArray::from(vec![array![a, b], array![c]]);
    assert_eq!(
        (&ragged * &ragged).series(0).sum().tangents(),
        [2.0, 0.0, 6.0]
    );
}
