//! The adapter for argmin.

use std::cell::Cell;

use autodiff::optimize::Objective;
use autodiff::optimize::argmin::core::{CostFunction, Gradient};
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
