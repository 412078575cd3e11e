//! A gradient with respect to a derived struct, on the tape.

use autodiff::prelude::*;

#[derive(Differentiable)]
struct Fit {
    beta: Array1<f64>,
    sigma: f64,
}

fn main() -> Result<(), Error> {
    let (x, y) = (
        array![[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]],
        array![1.0, 3.0, 5.0],
    );
    let fit = Fit {
        beta: array![1.0, 1.0],
        sigma: 1.0,
    };
    let d = try_gradient(
        |fit| Ok(Normal::new(x.matmul(fit.beta()), fit.sigma())?.loglikelihood(&y)),
        &fit,
    )?;
    assert_eq!((d.beta, d.sigma), (array![3.0, 5.0], 2.0));
    Ok(())
}
