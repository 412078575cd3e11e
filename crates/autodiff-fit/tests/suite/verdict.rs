//! The table and the warnings.

use autodiff::fit::{Fit, Model, Sampler, Warning};
use autodiff::prelude::*;

use crate::{assert_fails, short};

macro_rules! assert_warns {
    ($fit:expr, $($pattern:pat),+) => {{
        let warnings = $fit.warnings();
        $(assert!(warnings.iter().any(|warning| matches!(warning, $pattern)), "{warnings:?}");)+
    }};
}

#[test]
fn a_centred_funnel_gets_its_warnings_and_the_other_form_none() -> Result<(), Error> {
    let funnel = |is_centred: bool| {
        Sampler::new()
            .seed(1)
            .chains(2)
            .warmup(300)
            .sample(move |m| {
                let scale = (m.param("v", Normal::new(0.0, 3.0)?)? / 2.0).exp();
                m.params(
                    "x",
                    9,
                    Normal::new(0.0, if is_centred { scale } else { Var::one() })?,
                )
                .map(drop)
            })
    };
    let fit = funnel(true)?;
    assert_warns!(
        fit,
        Warning::Divergences { .. },
        Warning::LowBfmi { .. },
        Warning::HighRHat { .. },
        Warning::LowEss { .. }
    );
    let text = fit.to_string();
    assert!(
        text.matches("\nwarning: ").count() == fit.warnings().len() && text.contains("non-centred"),
        "{text}"
    );
    assert_eq!(funnel(false)?.warnings(), []);
    Ok(())
}

#[test]
fn short_trajectories_and_short_chains_are_flagged() -> Result<(), Error> {
    let ridge = |m: &mut Model| {
        m.param(
            "x",
            MvNormal::new(&[0.0; 2], &array![[1.0, 0.999], [0.999, 1.0]])?,
        )
        .map(drop)
    };
    let fit = short().max_depth(2).sample(ridge)?;
    assert_warns!(fit, Warning::MaxDepth { count: 30.., .. });
    assert_warns!(short().draws(5).sample(ridge)?, Warning::NoDiagnostics);
    Ok(())
}

#[test]
fn a_density_that_is_written_by_hand_is_warned_of_an_unread_jacobian() -> Result<(), Error> {
    let is_warned = |is_constrained: bool, is_read: bool| {
        let draws = Nuts::new(2)
            .chains(1)
            .warmup(50)
            .draws(10)
            .sample(|theta| {
                let (mut p, mut other) = (
                    Unconstrained::new(theta.slice(s![..1])),
                    Unconstrained::new(theta.slice(s![1..])),
                );
                let (x, y) = (
                    if is_constrained {
                        p.positive()
                    } else {
                        p.real()
                    },
                    other.positive(),
                );
                let logp = -(x - 9.0).powi(2) - y + other.log_jacobian();
                Ok(if is_read {
                    logp + p.log_jacobian()
                } else {
                    logp
                })
            })?;
        let is_warned = draws.fit().warnings().contains(&Warning::UnreadJacobian);
        assert_eq!(is_warned, draws.to_string().contains("log_jacobian"));
        Ok::<_, Error>(is_warned)
    };
    assert_eq!(
        [
            is_warned(true, false)?,
            is_warned(true, true)?,
            is_warned(false, false)?
        ],
        [true, false, false]
    );
    Ok(())
}

fn with_many_scales() -> Result<Fit, Error> {
    short().sample(|m| {
        let x = m.params("x", 20, Normal::new(0.0, 1.0)?)?;
        m.keep("huge", 1e200 * x.at(0));
        m.keep("tiny", 1e-12 * x.at(0));
        m.keep("σ", 4000.0 + 0.01 * x.at(1));
        m.keep("constant", 2.5);
        Ok(())
    })
}

#[test]
fn the_table_is_aligned_abbreviated_and_can_be_filtered() -> Result<(), Error> {
    let fit = with_many_scales()?;
    let rows = |text: String| {
        Vec::from_iter(
            text.lines()
                .take_while(|line| !line.starts_with("chains"))
                .map(String::from),
        )
    };
    let names = |text| {
        Vec::from_iter(
            rows(text)
                .iter()
                .skip(1)
                .map(|row| row.split("  ").next().unwrap().to_owned()),
        )
        .join(";")
    };
    assert_eq!(
        names(fit.to_string()),
        "x[0];x[1];x[2];… 14 more of x;x[17];x[18];x[19];huge;tiny;σ;constant"
    );
    assert_eq!(names(fit.table(&["tiny", "x[11]"])?), "tiny;x[11]");
    let all = rows(format!("{fit:#}"));
    assert_eq!(
        all[0].split_whitespace().collect::<String>(),
        "meansd5%50%95%MCSEbulkESStailESSR-hat"
    );
    assert!(
        all.len() == 25
            && all
                .iter()
                .all(|row| row.chars().count() == all[0].len() && row.len() < 120),
        "{fit:#}"
    );

    // Each figure has the digits that its spread calls for.
    for (row, summary) in all[1..]
        .iter()
        .zip(fit.summary())
        .filter(|(_, summary)| summary.name != "huge")
    {
        let cells = Vec::from_iter(
            row.split_whitespace()
                .skip(1)
                .take(5)
                .map(|cell| cell.parse::<f64>().unwrap()),
        );
        let [low, median, high] = summary.quantiles;
        let gaps = aview1(&cells).to_owned() - array![summary.mean, summary.sd, low, median, high];
        assert!(
            gaps.iter().all(|gap| gap.abs() <= 0.005 * summary.sd),
            "{row}"
        );
    }
    assert!(
        fit.table(&["constant"])?
            .contains("warning: The effective sample size")
    );
    assert_fails(fit.table(&["y"]), &["no `y`"]);
    Ok(())
}
