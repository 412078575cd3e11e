//! An equation inside a compiled model.

use std::cell::Cell;

use autodiff::fit::{Model, Sampler};
use autodiff::prelude::*;

use crate::{METHODS, SENSITIVITIES, Vector, agrees, assert_near};

#[test]
fn a_model_with_an_equation_compiles() -> Result<(), Error> {
    for sensitivity in SENSITIVITIES {
        let calls = Cell::new(0);
        let mut model = Compiled::new(|x| {
            calls.set(calls.get() + 1);
            let ode = Ode::new(|_, u, p| -p.at(0) * u)
                .rtol(1e-8)
                .sensitivity(sensitivity);
            let solution = ode
                .solve(x.slice(s![..1]), x.slice(s![1..]), &[0.0, 1.0, 2.0])?
                .named(["u"])?;
            Ok(solution.series(0).at(1)
                + solution.to_dense()?.sum()
                + solution.select_members(2..).states().member(0).sum())
        });
        for i in 1..12 {
            let (rate, mut slopes) = (0.1 * f64::from(i), [0.0; 2]);
            model.try_gradient_into(&[3.0, rate], &mut slopes)?;
            let decay = (-rate).exp();
            assert_near(
                slopes,
                [
                    1.0 + 2.0 * decay + 2.0 * decay * decay,
                    -6.0 * decay - 12.0 * decay * decay,
                ],
                "slopes",
            );
        }
        assert!(calls.get() <= 6, "{}", model.plan());
    }
    Ok(())
}

#[test]
fn closures_of_one_type_keep_their_own_data() -> Result<(), Error> {
    for rate in [0.5, 2.0, 0.5] {
        let matrix = Array2::<f64>::eye(20) * (1.0 / rate);
        for ode in [
            Ode::new(move |_, u, _| -rate * u),
            Ode::new(move |_, u, p| solve(&matrix * p.at(0), -u)),
        ] {
            assert_near(
                [ode.solve(&[1.0; 20], &[1.0], &[0.0, 2.0])?[1][7]],
                [(-2.0 * rate).exp()],
                "the end",
            );
        }
    }
    Ok(())
}

#[test]
fn a_closure_that_cannot_be_traced_runs_on_the_tape() {
    let ode = Ode::new(|_, u, p| if p.value()[0] > 0.0 { -p.at(0) * u } else { u });
    let solved = |ode: &Ode, p: Vector| {
        Ok(ode
            .solve(&[1.0; 40], p, &[0.0, 0.2])?
            .member(1)
            .slice(s![..1]))
    };
    agrees((&ode, &METHODS[..2]), &[0.5], solved, |p| (-0.2 * p).exp());
}

#[test]
fn a_sampler_repeats_itself_and_rejects_the_points_at_which_the_solution_runs_off()
-> Result<(), Error> {
    let model = |m: &mut Model| {
        let rate = m.param("rate", Normal::new(0.0, 2.0)?)?;
        let solution = Ode::new(|_, u, p| p.at(0) * u * u)
            .rtol(1e-3)
            .max_steps(40)
            .solve(&[1.0], &[rate], &[0.0, 1.0])?;
        m.observe("y", Normal::new(solution.element(1, 0).ln(), 3.0)?, 0.0)?;
        m.keep("end", solution.element(1, 0));
        Ok(())
    };
    let sampler = Sampler::new().chains(2).warmup(30).draws(20);
    let fit = sampler.sample(model)?;
    assert_eq!(fit, sampler.sample(model)?);
    let (rates, ends) = (fit.get("rate")?, fit.get("end")?);
    assert!(
        rates.std(0.0) > 0.3
            && rates
                .iter()
                .zip(ends)
                .all(|(rate, end)| *rate < 1.0 && (end * (1.0 - rate) - 1.0).abs() < 0.1)
    );
    Ok(())
}
