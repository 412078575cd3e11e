//! The sampler's settings and statistics.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use autodiff::fit::{Fit, Flat, Metric, Model, Sampler, Statistic, Warning};
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{Y, assert_fails, assert_moments, conjugate, short};

fn model(m: &mut Model) -> Result<(), Error> {
    conjugate(m, &Y)
}

#[test]
fn a_conjugate_posterior_is_found_with_no_warning() -> Result<(), Error> {
    let fit = Sampler::new().seed(1).sample(model)?;
    assert_moments(&fit, "mu", 2.4, 0.2_f64.sqrt());
    assert_eq!(
        (fit.dim(), fit.warnings(), fit.rejections()),
        ((4, 1000), vec![], &[][..])
    );
    Ok(())
}

#[test]
fn a_seed_fixes_the_fit() -> Result<(), Error> {
    let fit = |seed| short().seed(seed).sample(model);
    assert!(fit(1)? == fit(1)? && fit(1)? != fit(2)?);
    Ok(())
}

#[test]
fn the_statistics_describe_each_draw() -> Result<(), Error> {
    let fit = short().sample(model)?;
    let of = |statistic| fit.statistic(statistic).unwrap();
    for ((chain, draw), &logp) in of(Statistic::LogDensity).indexed_iter() {
        let (mu, at) = (fit.get("mu")?[[chain, draw]], |statistic| {
            of(statistic)[(chain, draw)]
        });
        assert!(
            (Normal::new(0.0, 1.0)?.logpdf(mu) + Normal::new(mu, 1.0)?.loglikelihood(&Y) - logp)
                .abs()
                < 1e-12
        );
        assert!(at(Statistic::Energy) >= -logp && at(Statistic::StepSize) > 0.0);
        let least = at(Statistic::Depth).exp2() - 1.0;
        assert!((least..=2.0 * least + 1.0).contains(&at(Statistic::Steps)));
        assert!(
            (0.0..=1.0).contains(&at(Statistic::Acceptance)) && at(Statistic::Divergent) == 0.0
        );
    }
    Ok(())
}

#[test]
fn thinning_keeps_every_third_draw_and_counts_all_steps() -> Result<(), Error> {
    let (all, thinned) = (
        short().draws(60).sample(model)?,
        short().draws(20).thin(3).sample(model)?,
    );
    assert_eq!(
        all.get("mu")?.slice(s![.., 2..;3]).into_dyn(),
        thinned.get("mu")?
    );
    let steps = |fit: &Fit| fit.statistic(Statistic::Steps).unwrap().sum();
    assert_eq!(steps(&all), steps(&thinned));
    Ok(())
}

#[test]
fn chains_start_from_named_values_or_within_a_radius() -> Result<(), Error> {
    let model = |m: &mut Model| {
        m.param("scale", Exponential::new(1.0)?)?;
        m.params("given", 2, Normal::new(0.0, 1.0)?)?;
        m.params("filled", 2, Beta::new(2.0, 3.0)?)?;
        m.params("free", 20, Normal::new(0.0, 1.0)?).map(drop)
    };
    let sampler = short()
        .init("scale", 3.0)
        .init("given", [5.0, 6.0])
        .init("filled", 0.5);
    let start = sampler.init_radius(0.1).density(model)?.starting_point(0)?;
    assert!((start[0].exp() - 3.0).abs() < 1e-14 && start[1..5] == [5.0, 6.0, 0.0, 0.0]);
    assert!((0.05..0.1).contains(&aview1(&start[5..]).abs().fold(0.0, |top, &x| x.max(top))));

    assert_fails(
        short().init("scael", 1.0).sample(model),
        &["`scael`", "not a parameter"],
    );
    assert_fails(
        short().init("scale", -1.0).sample(model),
        &["starting value of `scale`", "constraint"],
    );
    assert_fails(
        short().init("given", [1.0]).sample(model),
        &["`given`", "[2]", "[1]"],
    );
    assert_fails(
        short().init("given", [1.0; 3]).sample(model),
        &["`given`", "2 elements", "[3]"],
    );
    Ok(())
}

#[test]
fn absurd_settings_are_refused() {
    for (sampler, name) in [
        (short().chains(0), "chains"),
        (short().thin(0), "thin"),
        (short().thin(usize::MAX), "thin"),
        (short().draws(1 << 50), "draws"),
        (short().max_depth(99), "max_depth"),
        (short().target_accept(f64::NAN), "target_accept"),
        (short().init_radius(-1.0), "init_radius"),
    ] {
        assert_fails(sampler.sample(model), &["Sampler", name]);
    }
}

#[test]
fn a_stop_flag_gives_the_draws_so_far() -> Result<(), Error> {
    let (flag, seen) = (AtomicBool::new(false), AtomicUsize::new(0));
    let sampler = short().chains(1).stop_flag(&flag);
    let fit = sampler.sample(|m| {
        m.generate("count", |_| {
            flag.store(seen.fetch_add(1, Relaxed) == 29, Relaxed);
            Ok(0)
        })?;
        model(m)
    })?;
    let whole = short().chains(1).sample(model)?;
    assert_eq!(
        fit.get("mu")?,
        whole.get("mu")?.slice(s![.., ..30]).into_dyn()
    );
    assert!(matches!(
        fit.warnings()[0],
        Warning::Unfinished {
            draws: 30,
            planned: 50,
            ..
        }
    ));

    let empty = sampler.sample(model)?;
    assert!(empty.dim() == (0, 0) && empty.to_string().contains("did not finish"));
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_chain_has_the_stack_of_the_main_thread() -> Result<(), Error> {
    let limit = rlimit::Resource::STACK.get_soft().map_err(Error::other)?;
    fn descend(kibibytes: u64) -> u8 {
        let frame = [1; 1 << 10];
        std::hint::black_box(&frame)[0]
            & if kibibytes > 0 {
                descend(kibibytes - 1)
            } else {
                1
            }
    }
    let fit = short().draws(1).sample(|m| {
        m.generate("deep", |_| Ok(descend(limit.min(8 << 20) >> 11)))?;
        model(m)
    })?;
    assert_eq!(fit.get("deep")?.sum(), 2.0);
    Ok(())
}

/// A regression on 62 years from 3952, whose intercept and slope have a correlation of −0.99999. Only the steps after warm-up
/// are counted.
#[test]
fn the_low_rank_metric_needs_a_tenth_of_the_gradients_for_an_uncentred_predictor()
-> Result<(), Error> {
    let (year, mut rng) = (Array1::range(3952.0, 4014.0, 1.0), StdRng::seed_from_u64(0));
    let y = rng.sample(Normal::new(&(-60.0 + 0.0175 * &year), 1.1)?);
    let cost = |metric| {
        let fit = Sampler::new()
            .chains(1)
            .warmup(200)
            .draws(150)
            .metric(metric)
            .sample(|m| {
                let (a, b) = (m.param("a", Flat)?, m.param("b", Flat)?);
                let sigma = m.param("sigma", Exponential::new(1.0)?)?;
                m.observe("y", Normal::new(a + b * &year, sigma)?, &y)
            })?;
        let least = fit
            .summary()
            .iter()
            .map(|row| row.ess)
            .fold(f64::MAX, f64::min);
        Ok::<_, Error>(fit.statistic(Statistic::Steps).unwrap().sum() / least)
    };
    let (diagonal, low_rank) = (cost(Metric::Diagonal)?, cost(Metric::LowRank)?);
    assert!(10.0 * low_rank < diagonal, "{low_rank} against {diagonal}");
    Ok(())
}

#[test]
fn another_sampler_gets_a_density_and_its_draws_become_a_fit() -> Result<(), Error> {
    let mut density =
        Sampler::new().density(|m| m.param("rate", Gamma::new(4.0, 0.5)?).map(drop))?;
    let (mut rng, mut slope) = (StdRng::seed_from_u64(0), [0.0]);
    let mut here = density.starting_point(0)?[0];
    let draws = Array3::from_shape_simple_fn((2, 3000, 1), || {
        let there = here + rng.random_range(-1.5..1.5);
        let [old, new] =
            [here, there].map(|u| density.try_gradient_into(&[u], &mut slope).unwrap());
        here = if rng.random::<f64>().ln() < new - old {
            there
        } else {
            here
        };
        here
    });
    assert_moments(&density.fit(&draws, 0)?, "rate", 2.0, 1.0);
    assert_fails(
        density.fit(&Array3::zeros((1, 5, 2)), 0),
        &["[1, 5, 2]", "[1, 5, 1]"],
    );
    Ok(())
}
