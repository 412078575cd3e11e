//! The same closure for the prior, for predictions and for log likelihoods.

use autodiff::fit::{Flat, Model, Sampler, Warning};
use autodiff::measures::constraints::{EachRow, Lower, Ordered, Simplex, SumToZero, UnitVector};
use autodiff::prelude::*;
use autodiff::rand::RngExt;

use crate::{Y, assert_fails, assert_moments, conjugate, short};

#[test]
fn prior_and_posterior_predictions_have_their_closed_forms() -> Result<(), Error> {
    let model = |m: &mut Model| conjugate(m, &Y);
    let prior = Sampler::new().prior(model)?;
    assert_moments(&prior, "mu", 0.0, 1.0);
    assert_moments(&prior, "y[3]", 0.0, 2.0_f64.sqrt());
    assert_eq!(prior.warnings(), []);

    let fit = Sampler::new().chains(2).warmup(200).sample(model)?;
    let replicated = fit.predict(model, 0)?;
    assert_moments(&replicated, "y[0]", 2.4, 1.2_f64.sqrt());
    assert!(replicated.get("mu")? == fit.get("mu")? && replicated == fit.predict(model, 0)?);
    assert_ne!(replicated, fit.predict(model, 1)?);

    let unseen = fit.predict(|m| conjugate(m, &[f64::NAN; 7]), 0)?;
    assert_moments(&unseen, "y[6]", 2.4, 1.2_f64.sqrt());
    Ok(())
}

#[test]
fn a_prediction_needs_the_parameters_of_the_fit() -> Result<(), Error> {
    let groups =
        |count: usize| move |m: &mut Model| m.params("z", count, Normal::new(0.0, 1.0)?).map(drop);
    let fit = short().sample(groups(3))?;
    assert_fails(fit.predict(groups(4), 0), &["`z`", "[4]", "[3]"]);
    assert_fails(fit.predict(groups(2), 0), &["`z`", "2 elements", "[3]"]);
    assert_fails(
        fit.predict(|m| conjugate(m, &Y), 0),
        &["`mu` is not in the fit"],
    );
    assert_fails(fit.log_likelihood(groups(3)), &["observes nothing"]);
    Ok(())
}

#[test]
fn log_likelihoods_are_pointwise_and_in_the_order_of_the_statements() -> Result<(), Error> {
    let (pairs, covariance) = (
        array![[0.5, 1.0], [2.0, -1.0]],
        array![[2.0, 0.5], [0.5, 1.0]],
    );
    let model = |m: &mut Model| {
        let mu = m.param("mu", Normal::new(0.0, 1.0)?)?;
        m.observe("counts", PoissonLog::new(mu)?, &[0, 3, 1])?;
        m.observe("pairs", MvNormal::new(&[mu, mu], &covariance)?, &pairs)?;
        m.observe("flag", BernoulliLogit::new(mu)?, true)
    };
    let fit = short().sample(model)?.log_likelihood(model)?;
    assert_eq!(
        (fit.names(), fit.warnings().contains(&Warning::IgnoredTerms)),
        (vec!["mu", "log_lik"], false)
    );
    let mu = fit.get("mu")?[[1, 7]];
    let mut want = PoissonLog::new(mu)?.logpdf(&[0.0, 3.0, 1.0]).to_vec();
    want.extend(MvNormal::new(&[mu, mu], &covariance)?.logpdf(&pairs));
    want.push(BernoulliLogit::new(mu)?.logpdf(true));
    assert!(
        (aview1(&want).to_owned() - fit.get("log_lik")?.slice(s![1, 7, ..]))
            .iter()
            .all(|gap| gap.abs() < 1e-13)
    );
    assert_eq!(fit.predict(model, 0)?.get("pairs")?.shape(), [2, 50, 2, 2]);
    Ok(())
}

#[test]
fn generated_quantities_are_seeded_and_leave_the_chains_alone() -> Result<(), Error> {
    let model = |m: &mut Model| {
        let p = m.param("p", Beta::new(3.0, 1.0)?)?;
        m.generate("wins", |rng| Ok(rng.sample(Binomial::new(10, p)?)))?;
        m.generate("dice", |rng| {
            Ok(array![rng.random_range(1..=6), rng.random_range(1..=6)])
        })?;
        m.generate("is_high", |_| Ok(p > 0.5))
    };
    let sampler = Sampler::new().chains(2).warmup(200);
    let fit = sampler.sample(model)?;
    assert_eq!(fit, sampler.sample(model)?);
    assert_eq!(
        fit.get("p")?,
        sampler
            .sample(|m| m.param("p", Beta::new(3.0, 1.0)?).map(drop))?
            .get("p")?
    );
    assert_moments(&fit, "wins", 7.5, 5.25_f64.sqrt());
    assert_moments(&fit, "dice[1]", 3.5, (35.0_f64 / 12.0).sqrt());
    assert_eq!(
        fit.get("is_high")?,
        fit.get("p")?.mapv(|p| f64::from(p > 0.5))
    );
    Ok(())
}

#[test]
fn a_rejected_generated_quantity_does_not_end_the_run() -> Result<(), Error> {
    let fit = short().sample(|m| {
        let rate = m.param("rate", Normal::new(1.5, 1.0)?)?;
        m.generate("count", |rng| Ok(rng.sample(Poisson::new(rate)?)))
    })?;
    let missing = fit
        .get("count")?
        .iter()
        .filter(|count| count.is_nan())
        .count();
    assert!(
        missing > 0
            && missing == fit.rejections()[0].count
            && fit.rejections()[0].reason.contains("`count`")
    );
    assert!(
        matches!(fit.warnings().last(), Some(Warning::NotFinite { name, .. }) if name == "count")
    );
    Ok(())
}

#[test]
fn prior_draws_keep_to_explicit_constraints() -> Result<(), Error> {
    let fit = Sampler::new().chains(1).prior(|m| {
        m.param_in("half", Lower::new(0.0)?, Normal::new(0.0, 1.0)?)?;
        m.param_in("sorted", Ordered(15), Uniform::new(0.0, 1.0)?)
            .map(drop)
    })?;
    let square = std::f64::consts::FRAC_2_PI;
    assert_moments(&fit, "half", square.sqrt(), (1.0 - square).sqrt());
    assert_moments(&fit, "sorted[7]", 0.5, (0.25_f64 / 17.0).sqrt());
    Ok(())
}

#[test]
fn what_cannot_be_drawn_says_so() -> Result<(), Error> {
    assert_fails(
        short().prior(|m| m.param("a", Flat).map(drop)),
        &["`a` is `Flat`"],
    );
    let thin = short().prior(|m| {
        m.param_in("a", SumToZero(2), Normal::new(0.0, 1.0)?)
            .map(drop)
    });
    assert_fails(thin, &["in a row", "`a` is not inside its constraint"]);
    let with_term = short().prior(|m| {
        let x = m.param("x", Normal::new(0.0, 1.0)?)?;
        m.add_term(-x * x)
    })?;
    assert_eq!(with_term.warnings(), [Warning::IgnoredTerms]);
    Ok(())
}

#[test]
fn rows_have_their_own_parameters_in_priors_and_in_observations() -> Result<(), Error> {
    let (concentrations, counts) = (array![[1.0, 3.0], [4.0, 2.0]], array![[5, 1], [0, 4]]);
    let model = |m: &mut Model| {
        let p = m.param("p", Dirichlet::by_row(&concentrations)?)?;
        m.observe("counts", Multinomial::by_row(&[6, 4], p)?, &counts)
    };
    // The first shares are Beta(6, 4) and Beta(4, 6).
    let fit = Sampler::new().chains(2).warmup(200).sample(model)?;
    let sd = (0.24_f64 / 11.0).sqrt();
    assert_moments(&fit, "p[0, 0]", 0.6, sd);
    assert_moments(&fit, "p[1, 0]", 0.4, sd);
    assert_moments(
        &fit.predict(model, 0)?,
        "counts[1, 0]",
        1.6,
        (4.0 * 0.24 * 14.0 / 11.0_f64).sqrt(),
    );
    assert_eq!(
        fit.log_likelihood(model)?.get("log_lik")?.shape(),
        [2, 1000, 2]
    );
    Ok(())
}

#[test]
fn censored_times_inform_a_rate_and_are_predicted_whole() -> Result<(), Error> {
    let model = |m: &mut Model| {
        let rate = m.param("rate", Gamma::with_rate(10.0, 2.0)?)?;
        m.observe(
            "times",
            Exponential::with_rate(rate)?.right_censored(&[false, true, false])?,
            [1.0, 0.5, 2.5],
        )
    };
    // Two events in a total time of 4 give Gamma(12, 6), and times that are Lomax(12, 6).
    let fit = Sampler::new().chains(2).warmup(200).sample(model)?;
    assert_moments(&fit, "rate", 2.0, 12.0_f64.sqrt() / 6.0);
    assert_moments(
        &fit.predict(model, 0)?,
        "times[1]",
        6.0 / 11.0,
        6.0 / 11.0 * 1.2_f64.sqrt(),
    );
    Ok(())
}

#[test]
fn the_zeros_of_a_hurdle_inform_its_probability_alone() -> Result<(), Error> {
    let model = |m: &mut Model| {
        let p = m.param("p", Beta::new(1.0, 1.0)?)?;
        m.observe("y", Poisson::new(1e-9)?.hurdle(p)?, &[0, 0, 1, 0])
    };
    let fit = Sampler::new().chains(2).warmup(200).sample(model)?;
    assert_moments(&fit, "p", 4.0 / 6.0, (8.0 / 252.0_f64).sqrt());
    assert_moments(
        &fit.predict(model, 0)?,
        "y[0]",
        1.0 / 3.0,
        2.0_f64.sqrt() / 3.0,
    );
    Ok(())
}

#[test]
fn flat_priors_on_spheres_and_on_rows_of_shares_are_uniform() -> Result<(), Error> {
    let fit = Sampler::new().chains(2).warmup(200).sample(|m| {
        m.param_in("direction", UnitVector(5), Flat)?;
        m.param_in("shares", EachRow(Simplex(3), 2), Flat).map(drop)
    })?;
    assert_moments(&fit, "direction[1]", 0.0, 0.2_f64.sqrt());
    assert_moments(&fit, "shares[1, 2]", 1.0 / 3.0, 18.0_f64.sqrt().recip());
    Ok(())
}
