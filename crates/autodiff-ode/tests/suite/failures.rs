//! What cannot be solved says why.

use autodiff::ode::{Method, Sensitivity};
use autodiff::prelude::*;

use crate::equations::robertson;
use crate::{METHODS, Vector, assert_near};

fn decay() -> Ode {
    Ode::new(|_, u, p| -p.at(0) * u)
}

#[track_caller]
fn assert_stops<T: std::fmt::Debug>(
    outcome: Result<T, Error>,
    times: std::ops::Range<f64>,
    cause: &str,
) {
    let error = outcome.unwrap_err();
    assert!(
        matches!(error, Error::Integration { time, .. } if times.contains(&time)),
        "{error}"
    );
    assert!(
        error.is_rejection() && error.to_string().contains(cause),
        "{error}"
    );
}

#[test]
fn a_solver_that_cannot_go_on_names_the_time_and_the_cause() {
    assert_stops(
        robertson()
            .max_steps(300)
            .solve(&[1.0, 0.0, 0.0], &[0.04, 1e4, 3e7], &[0.0, 1e5]),
        0.01..10.0,
        "stiff",
    );
    for method in METHODS {
        let solve = |ode: Ode| {
            ode.method(method)
                .rtol(1e-4)
                .solve(&[1.0], &[1.0], &[0.0, 3.0])
        };
        assert_stops(
            solve(Ode::new(|_, u, _| u * u)),
            0.99..1.01,
            "shrunk to nothing",
        );
        assert_stops(
            solve(Ode::new(|t, u, _| u * (2.0 - t).sqrt())),
            1.999..2.001,
            "NaN",
        );
        assert_stops(solve(Ode::new(|_, u, _| (-u).ln())), 0.0..1e-9, "NaN");
        assert_stops(
            solve(decay().jump_at([2.0], |_, u, _| u / 0.0)),
            2.0..2.001,
            "after an event",
        );
        assert_stops(
            solve(decay().stop_when(|t, _, _| (1.0 - t).sqrt() + 1.0)),
            1.0..3.0,
            "condition",
        );
    }
    for method in METHODS {
        let loose = Ode::new(|t, u, _| u * (2.0 - t).sqrt())
            .method(method)
            .rtol(0.1);
        assert_stops(
            loose.solve(&[1.0], &[1.0], &[0.0, 3.0]),
            1.999..2.001,
            "NaN",
        );
    }
    let singular = decay().mass(&array![[1.0, 1.0], [1.0, 1.0]]);
    assert_stops(
        singular.solve(&[1.0, 2.0], &[1.0], &[0.0, 1.0]),
        0.0..1e-9,
        "singular",
    );
    let impossible = Ode::new(|_, u, _| u * u + 1.0).mass(&array![[0.0]]);
    assert_stops(
        impossible.solve(&[0.3], &[1.0], &[0.0, 1.0]),
        0.0..1e-9,
        "constraints",
    );
}

#[test]
fn an_adjoint_that_cannot_go_on_is_an_error_too() {
    let ode = Ode::new(|t, _, p| [p.at(0) * (200.0 * t).sin()])
        .max_steps(50)
        .sensitivity(Sensitivity::Adjoint);
    let last = |p: Vector| Ok(ode.solve(&[0.0], p, &[0.0, 10.0])?.element(1, 0));
    assert!(try_evaluate(last, &array![0.0]).is_ok());
    assert_stops(try_gradient(last, &array![0.0]), 5.0..10.0, "`max_steps`");
}

#[test]
fn a_step_into_nan_is_taken_again_shorter() -> Result<(), Error> {
    for method in METHODS {
        let ode = Ode::new(|_, u, _| -u.sqrt().powi(2))
            .method(method)
            .atol(1e-6);
        assert_near(
            ode.solve(&[1.0], &[0.0], &[0.0, 20.0])?[1].to_vec(),
            [0.0],
            "the end",
        );
    }
    Ok(())
}

#[test]
fn an_error_or_a_panic_of_a_closure_comes_through() {
    for method in METHODS {
        let failing = Ode::new(|t, u, _| {
            if t < 1.0 {
                Ok(-u)
            } else {
                Err(Error::other("too late"))
            }
        })
        .method(method);
        assert_eq!(
            failing
                .solve(&[1.0], &[0.0], &[0.0, 2.0])
                .unwrap_err()
                .to_string(),
            "too late"
        );
        let rejecting =
            Ode::new(|t, u, _| Ok(u * Normal::new(0.0, 1.0 - t)?.mean())).method(method);
        assert!(
            rejecting
                .solve(&[1.0], &[0.0], &[0.0, 2.0])
                .unwrap_err()
                .to_string()
                .starts_with("Normal: sigma")
        );
    }
    let panicking = Ode::new(|t, u, _| if t < 1.0 { -u } else { panic!("a bug") });
    let mut model = Compiled::new(|p| Ok(panicking.solve(&[1.0], p, &[0.0, 2.0])?.element(1, 0)));
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        model.try_gradient_into(&[0.0], &mut [0.0])
    }))
    .unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"a bug"));
}

#[test]
fn bad_arguments_are_refused() {
    let message = |ode: Ode, first: &[f64], times: &[f64]| {
        ode.solve(first, &[1.0], times).unwrap_err().to_string()
    };
    let (first, times) = (&[1.0, 2.0], &[0.0, 1.0]);
    for (got, want) in [
        (
            message(decay(), first, &[0.0, 2.0, 1.0]),
            "times must be finite and ascending, but is 1.0 at index [2]",
        ),
        (
            message(decay(), first, &[0.0, f64::INFINITY]),
            "times must be finite",
        ),
        (message(decay(), first, &[f64::NAN]), "times must be finite"),
        (message(decay(), first, &[]), "the number of times"),
        (message(decay(), &[], times), "the number of states"),
        (
            message(decay(), &[1.0, f64::NAN], times),
            "the first state must be finite, but is NaN at index [1]",
        ),
        (
            message(decay().rtol(0.0), first, times),
            "rtol must be from",
        ),
        (
            message(decay().atol(-1.0), first, times),
            "atol must be positive",
        ),
        (
            message(decay().atol([1e-3; 3]), first, times),
            "atol and the state: the shapes [3] and [2]",
        ),
        (
            message(Ode::new(|_, u, _| [u.at(0)]), first, times),
            "the state and its rate: the shapes [2] and [1]",
        ),
        (
            message(decay().jump_at([0.5], |_, _, p| p), first, times),
            "a jump: the shapes [2] and [1]",
        ),
        (
            message(decay().jump_at([f64::NAN], |_, u, _| u), first, times),
            "the time of a jump must be finite",
        ),
        (
            message(decay().mass(&Array2::eye(3)), first, times),
            "the shapes [3, 3] and [2]",
        ),
        (
            message(
                decay().mass(&array![[1.0, f64::NAN], [0.0, 1.0]]),
                first,
                times,
            ),
            "is NaN at index [0, 1]",
        ),
        (
            message(
                decay().mass(&Array2::eye(2)).method(Method::Explicit),
                first,
                times,
            ),
            "needs `Method::Bdf`",
        ),
    ] {
        assert!(got.contains(want), "{got}");
    }
}

#[test]
fn a_second_derivative_is_refused() {
    let outcome = try_hessian(
        |p| Ok(decay().solve(&[1.0], p, &[0.0, 1.0])?.element(1, 0)),
        &array![0.5],
    );
    assert!(
        outcome
            .unwrap_err()
            .to_string()
            .contains("first derivatives only")
    );
}
