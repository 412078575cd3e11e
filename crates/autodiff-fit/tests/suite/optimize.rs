//! `minimize`, and the adapter for argmin.

use std::cell::Cell;

use autodiff::optimize::argmin::core::{CostFunction, Gradient};
use autodiff::optimize::{NotConverged, Objective, minimize, minimize_within};
use autodiff::prelude::*;

#[derive(Differentiable)]
struct Fit {
    slopes: Array1<f64>,
    sigma: f64,
    #[no_tangent]
    name: &'static str,
}

#[test]
fn cost_and_gradient_at_one_point_take_one_evaluation() {
    let calls = Cell::new(0);
    let cost = |fit: Var<Fit>| {
        calls.set(calls.get() + 1);
        Normal::new(0.0, fit.sigma())?;
        Ok(fit.slopes().powi(2).sum() * fit.sigma())
    };
    let objective = Objective::new(
        cost,
        Fit {
            slopes: array![1.0, 2.0],
            sigma: 3.0,
            name: "line",
        },
    );
    let (problem, start) = (&objective, objective.start());
    assert_eq!(
        (
            problem.cost(&start).unwrap(),
            problem.gradient(&start).unwrap(),
            calls.get()
        ),
        (15.0, vec![6.0, 12.0, 5.0], 1)
    );
    assert_eq!(
        (problem.gradient(&vec![0.0, 1.0, 1.0]).unwrap(), calls.get()),
        (vec![0.0, 2.0, 1.0], 2)
    );

    let error = problem.cost(&vec![0.0, 1.0, -1.0]).unwrap_err();
    assert!(matches!(
        error.downcast_ref(),
        Some(Error::InvalidParameter { .. })
    ));
    assert!(
        problem
            .cost(&vec![0.0])
            .unwrap_err()
            .to_string()
            .contains("([2], []) and [1]")
    );
    assert_eq!(problem.cost(&start).unwrap(), 15.0);

    let Fit {
        slopes,
        sigma,
        name,
    } = objective.into_point(&[4.0, 5.0, 6.0]).unwrap();
    assert_eq!((slopes, sigma, name), (array![4.0, 5.0], 6.0, "line"));
}

type Loss<'a> = &'a dyn Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error>;

#[track_caller]
fn assert_finds(f: Loss, start: &[f64], want: &[f64], tolerance: f64) {
    let got = minimize(f, aview1(start).to_owned()).unwrap();
    let is_close = |(got, want): (&f64, &f64)| {
        (got - want).abs() <= tolerance * if *want == 0.0 { 1.0 } else { want.abs() }
    };
    assert!(got.point.iter().zip(want).all(is_close), "{got:?}");
}

fn rosenbrock(x: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
    Ok((1..x.len())
        .map(|i| (x.at(i) - x.at(i - 1).powi(2)).powi(2) * 100.0 + (x.at(i - 1) - 1.0).powi(2))
        .sum())
}

#[test]
fn a_likelihood_from_far_away() {
    for (center, spread) in [(50.0, 10.0), (1e6, 1e3), (1e-6, 1e-7), (-3e3, 1e-2)] {
        let y = Array1::from_shape_fn(30, |i| center + spread * (1.7 * i as f64).sin());
        let (mean, sd) = (y.mean().unwrap(), y.std(0.0));
        assert_finds(
            &|x| Ok(-Normal::new(x.at(0), x.at(1).exp())?.loglikelihood(&y)),
            &[0.0, 0.0],
            &[mean, sd.ln()],
            1e-7,
        );
        assert_finds(
            &|x| Ok(-Normal::new(x.at(0), x.at(1))?.loglikelihood(&y)),
            &[0.0, 1.0],
            &[mean, sd],
            1e-7,
        );
    }
}

#[test]
fn the_scale_of_the_function_does_not_matter() {
    for (scale, offset) in [(1.0, 0.0), (1e-30, 0.0), (1e30, 0.0), (1.0, 1e12)] {
        assert_finds(
            &|x| Ok(rosenbrock(x)? * scale + offset),
            &[-1.2, 1.0],
            &[1.0, 1.0],
            1e-8,
        );
    }
    assert_finds(&rosenbrock, &[0.0; 20], &[1.0; 20], 1e-8);
    assert_finds(&|x| Ok(x.powi(4).sum()), &[1.0, -2.0], &[0.0, 0.0], 1e-6);
    assert_finds(&|x| Ok(x.at(0).cosh()), &[3.0, 7.0], &[0.0, 7.0], 1e-8);
    let years = Array1::range(1990.0, 2020.0, 1.0);
    assert_finds(
        &|x| {
            Ok((x.at(0) + x.at(1) * &years - (&years * 0.5 - 700.0))
                .powi(2)
                .sum())
        },
        &[0.0, 0.0],
        &[-700.0, 0.5],
        1e-6,
    );
    assert!(
        (minimize(|x| Ok((x - 3.0_f32).cosh()), 0.0_f32)
            .unwrap()
            .point
            - 3.0)
            .abs()
            < 1e-4
    );
}

#[test]
fn what_did_not_converge_is_an_error() {
    let message = |f: Loss| minimize(f, array![2.0, 0.3]).unwrap_err().to_string();
    assert!(message(&|x| Ok(x.sum())).contains("falls without end"));
    assert!(message(&|x| Ok(x.sum() * f64::NAN)).contains("not finite at the start"));
    assert!(
        message(&|x| Ok(Normal::new(0.0, x.at(0))?.variance() + x.at(0)))
            .contains("sigma must be positive")
    );
    assert!(
        message(&|x| Ok(x.powi(2).sum() + ignore_derivatives(x.at(0)) * -10.0))
            .contains("did not converge")
    );
    assert_eq!(
        message(&|x| if x.at(0) < 1.5 {
            Err(Error::other("mine"))
        } else {
            Ok(x.powi(2).sum())
        }),
        "mine"
    );

    let Err(Error::Other(error)) = minimize_within(3, rosenbrock, array![-1.2, 1.0]) else {
        panic!("three iterations are too few");
    };
    assert!(
        error.to_string().contains("after 3 iterations")
            && error.downcast_ref::<NotConverged>().unwrap().value < 24.0
    );
}
