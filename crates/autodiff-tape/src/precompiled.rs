//! What nearly every model needs in `f64`, compiled once here and not in each user's crate.
//!
//! A crate links to the copy of an `#[inline(never)]` generic function that one of its dependencies has compiled. The code
//! around a rule's kernel is marked so, and depends only on the forms of the arguments.

use ndarray::{Array1, Array2, s};

use crate::{Var, gradient, gradient_into};

/// Nothing calls it.
pub fn common_operations(
    x: &Array1<f64>,
    a: &Array2<f64>,
    out: &mut [f64],
) -> (Array1<f64>, Array2<f64>) {
    let of_vector = |x: Var<Array1<f64>>| {
        let y = (x * x + x.at(0)).slice(s![1..2]) * Var::from_iter(x.to_vec());
        (x.at(0) + -y).sum() + chainrules_arrays::dot(x, x)
    };
    gradient_into(of_vector, x, out);
    gradient(
        |(x, a)| x.sum() + (a * a).reshape(a.dim()).at((0, 0)),
        (x, a),
    )
}
