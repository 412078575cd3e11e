//! Modes, and Laplace's approximation.

use autodiff::fit::{Flat, Jacobian, Model, Sampler, Statistic, Warning};
use autodiff::optimize::NotConverged;
use autodiff::prelude::*;

use crate::{assert_fails, assert_moments};

#[test]
fn the_jacobian_moves_the_mode_of_a_gamma() -> Result<(), Error> {
    let model = |m: &mut Model| m.param("x", Gamma::new(5.0, 2.0)?).map(drop);
    for (jacobian, want) in [(Jacobian::Without, 8.0), (Jacobian::With, 10.0)] {
        let fit = Sampler::new().mode(model, jacobian)?;
        assert!(
            fit.dim() == (1, 1)
                && (fit.get("x")?.sum() - want).abs() < 1e-8
                && fit.warnings().is_empty()
        );
        let top = Gamma::new(5.0, 2.0)?.logpdf(want) + if want == 10.0 { want.ln() } else { 0.0 };
        assert!((fit.statistic(Statistic::LogDensity).unwrap().sum() - top).abs() < 1e-12);
    }
    Ok(())
}

#[test]
fn laplace_is_exact_for_a_normal_in_any_units() -> Result<(), Error> {
    let (mean, covariance) = (array![300.0, -1e-3], array![[1e4, -0.09], [-0.09, 1e-6]]);
    let model = |m: &mut Model| {
        let x = m.param("x", MvNormal::new(&mean, &covariance)?)?;
        m.keep("residual", x.at(0) + 9e4 * x.at(1));
        Ok(())
    };
    let fit = Sampler::new().chains(1).laplace(model, Jacobian::With)?;
    assert_moments(&fit, "x[0]", 300.0, 100.0);
    assert_moments(&fit, "x[1]", -1e-3, 1e-3);
    assert_moments(&fit, "residual", 210.0, 1900.0_f64.sqrt());
    let [p, q] =
        [Statistic::LogDensity, Statistic::LogApproximation].map(|of| fit.statistic(of).unwrap());
    assert!((&p - &q).std(0.0) < 1e-6 && fit.warnings().is_empty());
    Ok(())
}

#[test]
fn a_poor_approximation_is_flagged() -> Result<(), Error> {
    let skewed = |m: &mut Model| m.params("x", 10, Gamma::new(0.3, 1.0)?).map(drop);
    let fit = Sampler::new().chains(1).laplace(skewed, Jacobian::With)?;
    assert!(matches!(
        fit.warnings()[..],
        [Warning::PoorApproximation { .. }]
    ));
    Ok(())
}

#[test]
fn no_maximum_is_an_error() {
    let rising = |m: &mut Model| {
        let x = m.param("x", Flat)?;
        m.add_term(x)
    };
    let outcome = Sampler::new().mode(rising, Jacobian::With);
    assert!(matches!(outcome, Err(Error::Other(error)) if error.is::<NotConverged>()));
    let ridge = |m: &mut Model| {
        let x = m.params("x", 2, Flat)?;
        m.observe("y", Normal::new(x.at(0) + 3.0 * x.at(1), 1.0)?, 0.7)
    };
    for seed in 0..10 {
        assert_fails(
            Sampler::new().seed(seed).laplace(ridge, Jacobian::With),
            &["does not fall in every direction"],
        );
    }
}

#[test]
fn the_neck_of_a_funnel_is_no_mode() {
    for (seed, jacobian) in (0..6).zip([Jacobian::With, Jacobian::Without].into_iter().cycle()) {
        let y = Array1::linspace(-0.5, 1.0, 8 + 10 * seed);
        let centred = |m: &mut Model| {
            let mu = m.param("mu", Normal::new(0.0, 5.0)?)?;
            let tau = m.param("tau", Exponential::new(5.0)?)?;
            let effect = m.params("effect", y.len(), Normal::new(mu, tau)?)?;
            m.observe("y", Normal::new(effect, 10.0)?, &y)
        };
        let outcome = Sampler::new().seed(seed as u64).mode(centred, jacobian);
        assert!(outcome.is_err(), "{}", outcome.unwrap());
    }
}

#[test]
fn a_mode_is_found_for_precise_data_far_from_the_origin() -> Result<(), Error> {
    let year = Array1::range(3952.0, 4014.0, 1.0);
    let y = -60.0 + 0.0175 * &year;
    let line = |m: &mut Model| {
        let (a, b) = (m.param("a", Flat)?, m.param("b", Flat)?);
        m.observe("y", Normal::new(a + b * &year, 1e-3)?, &y)
    };
    assert!(
        (Sampler::new()
            .mode(line, Jacobian::Without)?
            .get("a")?
            .sum()
            + 60.0)
            .abs()
            < 1e-7
    );
    Ok(())
}
