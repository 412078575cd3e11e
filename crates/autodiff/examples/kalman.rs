//! A state-space model, fitted by maximising its Kalman filter likelihood, with standard errors from the Hessian.
//!
//! The state follows xₜ = φ xₜ₋₁ + σ εₜ, and is observed as yₜ = xₜ + τ ηₜ.

use std::error::Error as AnyError;

use autodiff::optimize::minimize;
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

const NAMES: [&str; 3] = ["phi", "sigma", "tau"];
const TRUTH: [f64; 3] = [0.9, 0.5, 0.8];

fn parameters<T: Real>(theta: &[T]) -> [T; 3] {
    [theta[0].tanh(), theta[1].exp(), theta[2].exp()]
}

/// The negative log likelihood.
fn loss<T: Real<Base = f64>>(theta: Var<Array1<T>>, y: &[f64]) -> Result<Var<T>, Error> {
    let [phi, sigma, tau] = parameters(&theta.to_vec());
    let (process, noise) = (sigma * sigma, tau * tau);
    let stationary = [Var::zero(), process / (1.0 - phi * phi)];
    let predicted = scan(
        stationary,
        [phi, process, noise],
        &y[..y.len() - 1],
        |[mean, variance], [phi, process, noise], &y| {
            let gain = variance / (variance + noise);
            [
                phi * (mean + gain * (y - mean)),
                phi * phi * gain * noise + process,
            ]
        },
    );
    Ok(-Normal::new(predicted.column(0), (predicted.column(1) + noise).sqrt())?.loglikelihood(y))
}

fn simulate(len: usize) -> Result<Vec<f64>, Error> {
    let ([phi, sigma, tau], mut rng, mut x) = (TRUTH, StdRng::seed_from_u64(1), 0.0);
    let (process, noise) = (Normal::new(0.0, sigma)?, Normal::new(0.0, tau)?);
    let observe = |_| {
        x = phi * x + rng.sample(process);
        x + rng.sample(noise)
    };
    Ok((0..len).map(observe).collect())
}

/// The estimates, and their standard errors by the delta method.
fn fit(y: &[f64]) -> Result<([f64; 3], Array1<f64>), Box<dyn AnyError>> {
    let best = minimize(|theta| loss(theta, y), array![0.5, 0.0, 0.0])?.point;
    let information = try_hessian(|theta| loss(theta, y), &best)?;
    let jacobian = jacobian_forward(|theta| parameters(&theta.to_vec()), &best);
    let covariance = jacobian.dot(&solve(&information, jacobian.t())?);
    Ok((parameters(&best.to_vec()), covariance.diag().sqrt()))
}

fn main() -> Result<(), Box<dyn AnyError>> {
    let (estimates, errors) = fit(&simulate(2000)?)?;
    for i in 0..3 {
        println!(
            "{:5} = {:.3} ± {:.3} (true {})",
            NAMES[i], estimates[i], errors[i], TRUTH[i]
        );
    }
    Ok(())
}

#[test]
fn the_truth_is_within_three_standard_errors() -> Result<(), Box<dyn AnyError>> {
    let (estimates, errors) = fit(&simulate(2000)?)?;
    assert!(
        (0..3).all(|i| (estimates[i] - TRUTH[i]).abs() < 3.0 * errors[i] && errors[i] < 0.05),
        "{estimates:?} ± {errors}"
    );
    Ok(())
}

#[test]
fn the_filter_gives_the_joint_normal_density() -> Result<(), Error> {
    let (theta, y) = (array![0.7, -0.4, 0.2], simulate(6)?);
    let [phi, sigma, tau] = parameters(&theta.to_vec());
    let entry = |(i, j): (usize, usize)| {
        sigma * sigma / (1.0 - phi * phi) * phi.powi(i.abs_diff(j) as i32)
            + f64::from(i == j) * tau * tau
    };
    let joint = MvNormal::new(
        Array1::<f64>::zeros(6),
        Array2::from_shape_fn((6, 6), entry),
    )?
    .logpdf(&y);
    assert!((try_value_and_gradient(|theta| loss(theta, &y), &theta)?.0 + joint).abs() < 1e-12);
    Ok(())
}
