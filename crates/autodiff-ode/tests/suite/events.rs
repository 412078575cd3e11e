//! Jumps at known times, and events at roots.

use autodiff::ode::{Method, Sensitivity};
use autodiff::prelude::*;

use crate::{METHODS, Vector, agrees, assert_near};

fn ball() -> Ode {
    Ode::new(|_, u, p| [u.at(1), -p.at(0)])
}

fn bouncing() -> Ode {
    ball().reset_when(|_, u, _| u.at(0), |_, u, p| [u.at(0), -p.at(1) * u.at(1)])
}

#[test]
fn a_ball_bounces_three_times() {
    // The height, the gravity, the restitution, and the last time.
    let solved = |ode: &Ode, x: Vector| {
        Ok(ode
            .solve(
                &[x.at(0), Var::constant(0.0)],
                x.slice(s![1..3]),
                &[Var::constant(0.0), x.at(3)],
            )?
            .member(1))
    };
    agrees(
        (&bouncing(), &METHODS),
        &[5.0, 9.8, 0.8, 4.2],
        solved,
        |x| {
            let [height, g, e, end] = [0, 1, 2, 3].map(|i| x.at(i));
            let fall = (2.0 * height / g).sqrt();
            let (flight, speed) = (
                end - fall * (1.0 + 2.0 * e + 2.0 * e * e),
                g * fall * e.powi(3),
            );
            Var::from_iter([
                speed * flight - g * flight * flight / 2.0,
                speed - g * flight,
            ])
        },
    );
}

#[test]
fn a_stop_gives_its_time_and_its_state() {
    // The ball starts on the floor.
    let solved = |ode: &Ode, x: Vector| {
        let solution = ode.solve(
            &[Var::constant(0.0), x.at(0)],
            x.slice(s![1..]),
            &[0.0, 0.5, 9.0, 10.0],
        )?;
        Ok(vcat((solution.times(), solution.series(1))))
    };
    agrees(
        (&ball().stop_when(|_, u, _| u.at(0)), &METHODS),
        &[7.0, 9.8],
        solved,
        |x| {
            let (speed, g) = (x.at(0), x.at(1));
            Var::from_iter([
                Var::constant(0.0),
                Var::constant(0.5),
                2.0 * speed / g,
                speed,
                speed - 0.5 * g,
                -speed,
            ])
        },
    );
}

#[test]
fn repeated_doses_add_up_and_a_state_is_that_before_its_dose() {
    let (doses, times) = (
        [12.0, 0.0, -5.0, 24.0, 36.0],
        [0.0, 3.0, 12.0, 12.0, 30.0, 36.0],
    );
    let ode = Ode::new(|_, u, p| [-p.at(0) * u.at(0), p.at(0) * u.at(0) - p.at(1) * u.at(1)]);
    let ode = ode.jump_at(doses, |_, u, p| [u.at(0) + p.at(2), u.at(1)]);
    agrees(
        (&ode, &METHODS),
        &[1.2, 0.15, 2.0],
        |ode, p| Ok(ode.solve(&[0.0, 0.0], p, &times)?.series(1)),
        |p| {
            let (absorption, elimination, dose) = (p.at(0), p.at(1), p.at(2));
            let after = |s: f64| {
                dose * absorption / (absorption - elimination)
                    * ((-elimination * s).exp() - (-absorption * s).exp())
            };
            times
                .iter()
                .map(|&t| {
                    doses
                        .iter()
                        .filter(|&&at| (0.0..t).contains(&at))
                        .map(|at| after(t - at))
                        .sum::<Var<f64>>()
                })
                .collect()
        },
    );
}

#[test]
fn events_at_one_tracked_time_all_happen_once_and_in_order() {
    let is_due = |t: Var<f64>, _, p: Vector| p.at(1) - t;
    let ode = Ode::new(|_, u, p| -p.at(0) * u)
        .reset_when(is_due, |t, u, _| u + t)
        .reset_when(is_due, |_, u, _| 3.0 * u);
    agrees(
        (&ode, &METHODS),
        &[0.4, 0.7],
        |ode, p| Ok(ode.solve(&[1.0], p, &[0.0, 2.0])?.member(1)),
        |p| {
            let (rate, lag) = (p.at(0), p.at(1));
            Var::from_iter([3.0 * ((-rate * lag).exp() + lag) * (rate * (lag - 2.0)).exp()])
        },
    );
}

#[test]
fn a_rate_may_change_its_branch_at_a_known_time() {
    let ode = Ode::new(|t, u, p| {
        if t < 1.0 {
            p.at(1) - p.at(0) * u
        } else {
            -p.at(0) * u
        }
    })
    .jump_at([1.0], |_, u, _| u);
    agrees(
        (&ode, &METHODS),
        &[0.4, 3.0],
        |ode, p| Ok(ode.solve(&[0.0], p, &[0.0, 2.0])?.member(1)),
        |p| Var::from_iter([p.at(1) / p.at(0) * (1.0 - (-p.at(0)).exp()) * (-p.at(0)).exp()]),
    );
}

#[test]
fn a_branch_on_the_time_is_right_after_the_solution_has_sped_up() {
    // The state starts to grow only when the clock in its second component has reached 18, and is harvested from 20 to 22.
    let ode = Ode::new(|t, u, p| {
        let rate = if t > 20.0 && t < 22.0 {
            Var::constant(-1.0)
        } else {
            p.at(0) * (u.at(1) - 18.0).max(Var::constant(0.0)).powi(2)
        };
        [rate * u.at(0), Var::constant(1.0)]
    });
    let solved = |ode: &Ode, p: Vector| {
        Ok(ode
            .solve(&[1.0, 10.0], p, &[10.0, 21.0])?
            .member(1)
            .slice(s![..1])
            .ln())
    };
    let infusion = Ode::new(|t, u, p| {
        if t > 30.0 && t < 60.0 {
            p.at(1) - p.at(0) * u
        } else {
            -p.at(0) * u
        }
    })
    .jump_at([30.0], |_, u, _| u);
    agrees((&ode, &METHODS[..2]), &[1.5], solved, |p| {
        8.0 / 3.0 * p - 1.0
    });
    agrees(
        (&infusion, &METHODS),
        &[0.8, 3.0],
        |ode, p| Ok(ode.solve(&[0.0], p, &[0.0, 61.0])?.member(1)),
        |p| {
            Var::from_iter([p.at(1) / p.at(0) * (1.0 - (-30.0 * p.at(0)).exp()) * (-p.at(0)).exp()])
        },
    );
}

#[test]
fn interpolation_has_the_solvers_accuracy_and_its_events() {
    let ode = Ode::new(|_, u, p| -p.at(0) * u).jump_at([1.0, 3.0], |_, u, _| u + 1.0);
    let solved = |ode: &Ode, x: Vector| {
        let solution = ode.solve(x.slice(s![..1]), x.slice(s![1..2]), &[0.0, 1.0, 5.0])?;
        Ok(vcat((
            solution.interpolate(x.at(2))?,
            solution.interpolate(1.0)?,
            solution.interpolate(5.0)?,
        )))
    };
    agrees((&ode, &METHODS), &[2.0, 0.6, 3.5], solved, |x| {
        let decay = |s: Var<f64>| (-x.at(1) * s).exp();
        let late = |t: Var<f64>| x.at(0) * decay(t) + decay(t - 1.0) + decay(t - 3.0);
        Var::from_iter([
            late(x.at(2)),
            x.at(0) * (-x.at(1)).exp(),
            late(Var::constant(5.0)),
        ])
    });
}

#[test]
fn a_solution_that_is_stored_or_changed_interpolates_along_lines() -> Result<(), Error> {
    let solution: DiffEqArray<Array1<f64>> = ball()
        .solve(&[0.0, 0.0], &[-2.0], &[0.0, 2.0])?
        .with_names(["x", "v"])?;
    let stored: DiffEqArray<Array1<f64>> =
        serde_json::from_str(&serde_json::to_string(&solution).unwrap()).unwrap();
    assert_eq!(stored, solution);
    let mut longer = solution.clone();
    longer.push(3.0, array![0.0, 0.0])?;
    let heights = [
        solution.clone(),
        stored,
        longer,
        solution.with_parameters(array![5.0]),
    ]
    .map(|each| each.interpolate(1.0).unwrap()[0]);
    assert_near(heights, [1.0, 2.0, 2.0, 2.0], "heights");
    Ok(())
}

#[test]
fn bounces_that_never_end_are_an_error_and_not_a_fall_through_the_floor() {
    for method in METHODS {
        let outcome =
            bouncing()
                .method(method)
                .max_steps(1000)
                .solve(&[5.0, 0.0], &[10.0, 0.5], &[0.0, 4.0]);
        assert!(
            matches!(outcome, Err(Error::Integration { time, .. }) if (time - 3.0).abs() < 1e-2),
            "{method:?}: {outcome:?}"
        );
    }
}

#[test]
fn a_rate_that_jumps_at_a_moving_place_has_no_gradient_without_an_event() -> Result<(), Error> {
    type Rate = fn(Var<f64>, Var<f64>, Var<f64>) -> Var<f64>;
    let slope = |rate: Rate, method, sensitivity| {
        let ode = Ode::new(move |t, u, p| [rate(t, u.at(0), p.at(0))])
            .method(method)
            .sensitivity(sensitivity);
        try_gradient(
            |p| Ok(ode.solve(&[1.0], p, &[0.0, 3.0])?.series(0).at(1)),
            &array![0.7],
        )
        .map(|slopes| slopes[0])
    };
    let moving: [Rate; 2] = [
        |t, u, p| if t > p { -u } else { u * 0.1 },
        |_, u, p| if u > 2.0 { p * 0.9 } else { p },
    ];
    for method in [Method::Explicit, Method::Bdf, Method::Sdirk] {
        for (rate, sensitivity) in moving
            .into_iter()
            .zip([Sensitivity::Forward, Sensitivity::Adjoint])
        {
            let error = slope(rate, method, sensitivity).unwrap_err();
            assert!(
                error.to_string().contains("needs an event") && !error.is_rejection(),
                "{error}"
            );
        }
        let fixed = slope(
            |t, _, p| if t > 1.0 { p } else { -p },
            method,
            Sensitivity::Forward,
        )?;
        let kinked = slope(|t, _, p| (t - p).abs(), method, Sensitivity::Forward)?;
        assert!(
            (fixed - 1.0).abs() < 1e-3 && (kinked + 1.6).abs() < 1e-3,
            "{fixed} {kinked}"
        );
    }
    Ok(())
}
