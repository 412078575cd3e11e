//! A failure says where it is.

use autodiff::fit::{Flat, Model, Sampler};
use autodiff::prelude::*;

use crate::{assert_fails, short};

/// The place of the statement that is this many lines below.
#[track_caller]
fn below(lines: u32) -> String {
    format!(
        "failures.rs:{}:",
        std::panic::Location::caller().line() + lines
    )
}

#[test]
fn nan_in_the_response_or_in_a_predictor() {
    let line = below(4);
    let fit = |x: [f64; 3], y: [f64; 3]| {
        short().sample(|m| {
            let slope = m.param("slope", Normal::new(0.0, 1.0)?)?;
            m.observe("y", Normal::new(slope * aview1(&x), 1.0)?, y)
        })
    };
    let (good, bad) = ([1.0; 3], [1.0, 1.0, f64::NAN]);
    assert_fails(fit(good, bad), &[&line, "`y[2]` is NaN"]);
    assert_fails(
        fit(bad, good),
        &[
            &line,
            "Normal: mu[2] must be finite, but is NaN",
            "after the statement `slope`",
        ],
    );
}

#[test]
fn a_zero_in_lognormal_data() {
    let line = below(4);
    let outcome = short().sample(|m| {
        let mu = m.param("mu", Normal::new(0.0, 1.0)?)?;
        for y in [2.0, 0.0, 1.0] {
            m.observe("wage", LogNormal::new(mu, 1.0)?, y)?;
        }
        Ok(())
    });
    assert_fails(outcome, &[&line, "`wage[1]` is 0.0", "LogNormal"]);
}

#[test]
fn categories_that_count_from_one() {
    let line = below(3);
    let outcome = short().sample(|m| {
        let p = m.param("p", Dirichlet::new(&[1.0; 3])?)?;
        m.observe("choice", Categorical::new(p)?, &[1, 2, 3, 1])
    });
    assert_fails(
        outcome,
        &[
            &line,
            "`choice[2]` is 3.0",
            "from 0 to 2",
            "categories count from 0",
        ],
    );
}

#[test]
fn a_support_that_misses_the_starting_box() -> Result<(), Error> {
    let line = below(3);
    let model = |m: &mut Model| {
        let top = m.param("top", Exponential::new(100.0)?)?;
        m.observe("y", Uniform::new(0.0, top)?, [0.01, 50.0])
    };
    assert_fails(
        short().sample(model),
        &[
            &line,
            "`y[1]` is 50.0",
            "support runs from 0.0 to",
            "Sampler::init",
        ],
    );

    let fit = short().init("top", 60.0).sample(model)?;
    let [rejection] = fit.rejections() else {
        panic!("{:?}", fit.rejections())
    };
    assert!(
        rejection.reason.contains(&line)
            && rejection.reason.contains("`y`")
            && rejection.in_warmup > 0
    );
    assert!((1..=fit.divergences()).contains(&rejection.count));
    assert!(
        fit.to_string()
            .contains(&format!("rejected: {} × ", rejection.count))
    );
    Ok(())
}

#[test]
fn rejections_are_counted_by_reason() -> Result<(), Error> {
    let fit = Sampler::new()
        .chains(1)
        .warmup(100)
        .draws(200)
        .sample(|m| {
            let x = m.params("x", 2, Normal::new(0.0, 1.0)?)?;
            Normal::new(0.0, x.at(0) + 1.0)?;
            m.add_term(0.01 * (x.at(1) + 1.0).ln())
        })?;
    let count = |part| {
        fit.rejections()
            .iter()
            .find(|found| found.reason.contains(part))
            .unwrap()
            .count
    };
    assert_eq!(fit.rejections().len(), 2);
    assert!(count("sigma must be positive") > 0 && count("add_term") > 0);
    Ok(())
}

#[test]
fn samples_terms_slopes_and_flat_directions_are_named() {
    let sample = short().sample(|m| {
        let alpha = m.params("alpha", 2, Exponential::new(1.0)?)?;
        m.observe(
            "shares",
            Dirichlet::new(alpha)?,
            &array![[0.5, 0.5], [0.5, 0.7]],
        )
    });
    assert_fails(sample, &["`shares[1]` is [0.5, 0.7]", "Dirichlet"]);
    let term = short().sample(|m| {
        let x = m.params("x", 2, Flat)?;
        m.add_term((x + array![9.0, -9.0]).ln())
    });
    assert_fails(term, &["failures.rs", "term[1] is NaN"]);
    let slope = short().sample(|m| {
        m.param("first", Normal::new(0.0, 1.0)?)?;
        let x = m.params("x", 2, Normal::new(0.0, 1.0)?)?;
        m.add_term((x.at(1) - ignore_derivatives(x.at(1))).sqrt())
    });
    assert_fails(slope, &["the slope in `x[1]`", "failures.rs", "inf"]);
    let unused = short().sample(|m| m.param("unused", Flat).map(drop));
    assert_fails(unused, &["flat in `unused`", "improper"]);
}

#[test]
fn any_other_error_ends_the_run_as_it_is() {
    let outcome = short().sample(|m| match m.param("x", Normal::new(0.0, 3.0)?)? > 2.5 {
        true => Err(Error::other("far out")),
        false => Ok(()),
    });
    assert_eq!(outcome.unwrap_err().to_string(), "far out");
}
