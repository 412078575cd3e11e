//! Variational inference for the rate of Poisson counts, with reparameterised gamma draws.
//!
//! The prior is gamma, so the posterior is too, and the best approximation is that posterior itself.

use autodiff::prelude::*;
use autodiff::rand::{SeedableRng, rngs::StdRng};

const COUNTS: [u32; 8] = [3, 7, 4, 2, 6, 5, 9, 4];

/// The shape and the rate of the prior.
const PRIOR: (f64, f64) = (2.0, 0.5);

const STEPS: u32 = 1500;
const DRAWS: usize = 4;

/// The shape and the rate, from the logarithms of the shape and the mean.
fn shape_and_rate<S: Real>(ln_shape: S, ln_mean: S) -> (S, S) {
    (ln_shape.exp(), (ln_shape - ln_mean).exp())
}

/// An estimate of the evidence lower bound, which is differentiable through its draws.
fn elbo(ln_shape: Var<f64>, ln_mean: Var<f64>, rng: &mut StdRng) -> Result<Var<f64>, Error> {
    let (shape, rate) = shape_and_rate(ln_shape, ln_mean);
    let lambda = filldist(Gamma::with_rate(shape, rate)?, DRAWS).rsample(rng)?;
    let joint = Gamma::with_rate(PRIOR.0, PRIOR.1)?.loglikelihood(lambda)
        + Poisson::new(lambda.insert_axis(Axis(1)))?.loglikelihood(&COUNTS);
    // The score of the approximation has mean 0, and without it the noise vanishes at the optimum.
    let approximation = Gamma::with_rate(shape.value(), rate.value())?;
    Ok((joint - approximation.loglikelihood(lambda)) / DRAWS as f64)
}

/// Ascends the natural gradient, with steps of a bounded size.
fn fit() -> Result<(f64, f64), Error> {
    let (mut rng, mut ln_shape, mut ln_mean) = (StdRng::seed_from_u64(1), 0.0, 0.0);
    for _ in 0..STEPS {
        let (dshape, dmean): (f64, f64) =
            try_gradient(|(a, b)| elbo(a, b, &mut rng), (&ln_shape, &ln_mean))?;
        ln_mean += (0.02 * dmean / f64::exp(ln_shape)).clamp(-0.1, 0.1);
        ln_shape += (0.04 * dshape).clamp(-0.1, 0.1);
    }
    Ok(shape_and_rate(ln_shape, ln_mean))
}

fn conjugate_posterior() -> (f64, f64) {
    (
        PRIOR.0 + f64::from(COUNTS.iter().sum::<u32>()),
        PRIOR.1 + COUNTS.len() as f64,
    )
}

fn main() -> Result<(), Error> {
    for (name, (shape, rate)) in [("fitted", fit()?), ("exact", conjugate_posterior())] {
        println!("{name:>6}: Gamma with shape {shape:.4} and rate {rate:.4}");
    }
    Ok(())
}

#[test]
fn the_fit_is_the_conjugate_posterior() {
    let (got, want) = (fit().unwrap(), conjugate_posterior());
    assert!(
        (got.0 / want.0 - 1.0).abs() < 1e-6 && (got.1 / want.1 - 1.0).abs() < 1e-6,
        "{got:?}"
    );
}
