//! From a log density that is written by hand to draws.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use autodiff::prelude::*;

fn short(dim: usize) -> Nuts<'static> {
    Nuts::new(dim).chains(2).warmup(150).draws(50)
}

fn standard_normal(theta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
    Ok(Normal::new(0.0, 1.0)?.loglikelihood(theta))
}

#[test]
fn constrained_draws_have_the_known_moments() -> Result<(), Error> {
    let draws = Nuts::new(3).chains(2).sample(|theta| {
        let mut p = Unconstrained::new(theta);
        let (mean, scale, _uniform) = (p.real(), p.positive(), p.interval(2.0, 5.0)?);
        Ok(Normal::new(10.0, 3.0)?.logpdf(mean) - scale / 2.0 + p.log_jacobian())
    })?;
    assert_eq!(
        (draws.names().join(" "), draws.values().dim()),
        ("p0 p1 p2".into(), (2, 1000, 3))
    );
    for (got, (mean, sd)) in
        draws
            .summary()
            .iter()
            .zip([(10.0, 3.0), (2.0, 2.0), (3.5, 0.75_f64.sqrt())])
    {
        assert!(
            (got.mean - mean).abs() < 0.15 * sd && (got.sd / sd - 1.0).abs() < 0.15,
            "{got:?}"
        );
        assert!(got.r_hat < 1.02 && got.ess > 300.0, "{got:?}");
    }
    Ok(())
}

#[test]
fn reported_quantities_are_named_by_element() -> Result<(), Error> {
    let draws = short(2).sample(|theta| {
        report("x", theta);
        report("twice", theta * array![[2.0]]);
        standard_normal(theta)
    })?;
    assert_eq!(
        draws.names(),
        ["x[0]", "x[1]", "twice[0, 0]", "twice[0, 1]"]
    );
    assert_eq!(
        draws.get("twice[0, 1]").unwrap(),
        2.0 * &draws.get("x[1]").unwrap()
    );
    assert!(draws.to_string().contains("R-hat") && draws.get("y").is_none());
    assert_eq!(short(1).sample(standard_normal)?.names(), ["theta[0]"]);
    Ok(())
}

#[test]
fn a_seed_fixes_the_draws_and_chains_differ() -> Result<(), Error> {
    let run = |seed| short(1).seed(seed).sample(standard_normal);
    let draws = run(1)?;
    assert!(draws == run(1)? && draws != run(2)?);
    assert_ne!(
        draws.values().index_axis(Axis(0), 0),
        draws.values().index_axis(Axis(0), 1)
    );
    Ok(())
}

#[test]
fn an_invalid_parameter_is_a_divergence() -> Result<(), Error> {
    let draws = short(1).sample(|theta| {
        Normal::new(0.0, theta.at(0))?;
        standard_normal(theta)
    })?;
    assert!(draws.divergences() > 0 && draws.values().iter().all(|&sigma| sigma > 0.0));
    Ok(())
}

#[test]
fn progress_counts_every_iteration() -> Result<(), Error> {
    let most = AtomicUsize::new(0);
    let progress = |done, total| assert!(most.fetch_max(done, Relaxed) < total && total == 400);
    short(1).progress(&progress).sample(standard_normal)?;
    assert_eq!(most.into_inner(), 400);
    Ok(())
}

#[test]
fn failures_name_their_cause() {
    let message =
        |nuts: Nuts, model: fn(Var<Array1<f64>>) -> _| nuts.sample(model).unwrap_err().to_string();
    assert!(message(short(1).chains(0), standard_normal).contains("chains must be at least 1"));
    assert!(message(short(1).target_accept(1.0), standard_normal).contains("target_accept"));
    assert!(message(short(2), |x| Ok(-x.at(0).powi(2))).contains("flat in coordinate 1"));
    assert!(
        message(short(1), |x| Ok(Normal::new(x.at(0), -1.0)?.logpdf(0.0)))
            .contains("sigma must be positive")
    );

    let far_out = |x: Var<Array1<f64>>| {
        if x.at(0) > 2.0 {
            Err(Error::other("far out"))
        } else {
            standard_normal(x)
        }
    };
    assert_eq!(message(short(1), far_out), "far out");

    let changing = |x: Var<Array1<f64>>| {
        report(if x.at(0) > 0.0 { "above" } else { "below" }, x);
        standard_normal(x)
    };
    assert!(message(short(1), changing).contains("same names"));
}

#[test]
#[should_panic(expected = "out of bounds")]
fn a_panic_in_a_chain_reaches_the_caller() {
    _ = short(1).sample(|x| Ok(x.at(1)));
}

#[test]
fn a_proper_density_may_be_flat_in_places() -> Result<(), Error> {
    let median = |t: Var<Array1<f64>>| {
        Ok(Laplace::new(t.at(0), 1.0)?.loglikelihood(&array![-0.9, -0.5, 0.6, 1.1]))
    };
    for seed in 0..5 {
        assert!((short(1).seed(seed).sample(median)?.summary()[0].mean - 0.06).abs() < 0.4);
    }
    let boxed =
        |t: Var<Array1<f64>>| Ok(Uniform::new(-3.0, 3.0)?.logpdf(t.at(0)) - t.at(1).powi(2));
    let uniform = &Nuts::new(2).chains(2).warmup(300).sample(boxed)?.summary()[0];
    assert!(
        uniform.mean.abs() < 0.5 && (uniform.sd - 3.0_f64.sqrt()).abs() < 0.25,
        "{uniform:?}"
    );
    Ok(())
}

#[test]
fn absurd_settings_are_refused() {
    for (nuts, name) in [
        (short(1 << 50), "dim"),
        (short(1).chains(1 << 40), "chains"),
        (short(1).draws(1 << 50), "draws"),
        (short(1).warmup(usize::MAX), "warmup"),
    ] {
        assert!(
            nuts.sample(standard_normal)
                .unwrap_err()
                .to_string()
                .contains(name)
        );
    }
}

#[test]
fn the_search_for_a_nan_sees_the_chains() {
    let (draws, found) = find_non_finite(|| short(1).sample(|x| Ok((x.at(0) - 10.0).sqrt())));
    assert!(draws.is_err() && found.value.is_some_and(|origin| origin.name() == "sqrt"));
}
