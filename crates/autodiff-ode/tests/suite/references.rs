//! Values and derivatives against closed forms, and against SciPy's Radau, which `reference.py` runs.

use autodiff::ode::{Method, Sensitivity};
use autodiff::prelude::*;
use serde_json::Value;

use crate::equations::*;
use crate::{METHODS, SENSITIVITIES, Vector, agrees, assert_near};

fn numbers(value: &Value) -> Array1<f64> {
    match value {
        Value::Array(members) => members.iter().flat_map(numbers).collect(),
        number => array![number.as_f64().unwrap()],
    }
}

/// Each component, over its greatest size, is a series. Its values and the gradient of a sum over it must be within 100 times `rtol`.
/// A slope counts for a change of a parameter by its size, or of a first state by 1.
#[track_caller]
fn matches_radau(name: &str, ode: Ode, methods: &[(Method, f64)]) {
    let tables: Value = serde_json::from_str(include_str!("reference.json")).unwrap();
    let [first, parameters, times, states, slopes] =
        ["first", "parameters", "times", "states", "slopes"].map(|key| numbers(&tables[name][key]));
    let (n, count) = (first.len(), times.len());
    let states = states.into_shape_with_order((count, n)).unwrap();
    let reach = Array1::from_iter(
        first
            .iter()
            .map(|u| u.max(1.0))
            .chain(parameters.iter().copied()),
    );
    let slopes = slopes
        .into_shape_with_order((count, n, reach.len()))
        .unwrap()
        * &reach;
    let sizes = states.abs().fold_axis(Axis(0), 0.0, |a, b| b.max(*a));
    for (&(method, rtol), sensitivity) in methods
        .iter()
        .flat_map(|method| SENSITIVITIES.map(|each| (method, each)))
    {
        let (ode, what) = (
            ode.clone()
                .rtol(rtol)
                .atol(&sizes * 1e-3 * rtol)
                .method(method)
                .sensitivity(sensitivity),
            format!("{method:?}, {sensitivity:?}"),
        );
        let (got, pullback) = try_pullback(
            |(first, parameters)| ode.solve(first, parameters, &times)?.to_dense(),
            (&first, &parameters),
        )
        .unwrap();
        let worst = ((got - &states).abs() / &sizes).fold(0.0, |a, b| b.max(a)) / rtol;
        assert!(
            worst <= 100.0,
            "{what}: a value is off by {worst} times the tolerance"
        );
        for i in [0, 1, n - 1].into_iter().take(n) {
            let (du, dp) = pullback
                .try_call(&Array2::from_shape_fn((count, n), |(_, j)| {
                    f64::from(j == i)
                }))
                .unwrap();
            let (got, want) = (
                Array1::from_iter(du.into_iter().chain(dp)) * &reach,
                slopes.index_axis(Axis(1), i),
            );
            let size = want.abs().fold(sizes[i], |a, b| b.max(a));
            let worst = (got - want.sum_axis(Axis(0)))
                .abs()
                .fold(0.0, |a, b| b.max(a))
                / (size * rtol);
            assert!(
                worst <= 100.0,
                "{what}: a slope of component {i} is off by {worst} times the tolerance"
            );
        }
    }
}

const STIFF: [(Method, f64); 3] = [
    (Method::Bdf, 1e-5),
    (Method::Bdf, 1e-8),
    (Method::Sdirk, 1e-5),
];

#[test]
fn of_lotka_and_volterra() {
    matches_radau(
        "lotka_volterra",
        lotka_volterra(),
        &[
            &STIFF[..],
            &[(Method::Explicit, 1e-5), (Method::Explicit, 1e-9)],
        ]
        .concat(),
    );
}

#[test]
fn of_robertson() {
    matches_radau("robertson", robertson(), &STIFF);
}

#[test]
fn of_robertson_with_a_constraint() {
    let ode = Ode::new(|_, u, p| {
        let (a, b, c) = (
            p.at(0) * u.at(0),
            p.at(1) * u.at(1) * u.at(2),
            p.at(2) * u.at(1).powi(2),
        );
        [b - a, a - b - c, u.sum() - 1.0]
    });
    let (ode, times) = (
        ode.mass(&Array2::from_diag(&array![1.0, 1.0, 0.0]))
            .atol([1e-10, 1e-14, 1e-10]),
        [0.0, 0.4, 40.0, 4e3],
    );
    let (x, free) = (
        [0.04, 1e4, 3e7].map(f64::ln),
        robertson().method(Method::Bdf).rtol(1e-10).atol(1e-16),
    );
    let last =
        |ode: &Ode, first: &[f64], x: Vector| Ok(ode.solve(first, x.exp(), &times)?.member(3));
    agrees(
        (&ode, &METHODS[1..]),
        &x,
        |ode, x| last(ode, &[1.0, 0.0, 0.5], x),
        |x| last(&free, &[1.0, 0.0, 0.0], x).unwrap(),
    );
}

#[test]
fn of_hires() {
    matches_radau("hires", hires(), &STIFF);
}

#[test]
fn of_van_der_pol() {
    let ode = Ode::new(|_, u, p| {
        [
            u.at(1),
            p.at(0) * (1.0 - u.at(0).powi(2)) * u.at(1) - u.at(0),
        ]
    });
    matches_radau("van_der_pol", ode, &STIFF);
}

/// x is the first state, a matrix and three times.
const LINEAR: [f64; 9] = [1.0, -0.5, -0.3, 2.0, -1.0, -0.2, 0.25, 1.0, 3.0];

fn linear(ode: &Ode, x: Vector) -> Result<Vector, Error> {
    Ok(ode
        .solve(x.slice(s![..2]), x.slice(s![2..6]), x.slice(s![6..]))?
        .to_dense()?
        .flatten())
}

fn exponential(a: Var<Array2<f64>>, x: Vector) -> Vector {
    vcat(
        [6, 7, 8].map(|i| autodiff::linalg::expm(a * (x.at(i) - x.at(6))).matmul(x.slice(s![..2]))),
    )
}

#[test]
fn of_a_linear_system_in_its_state_its_matrix_and_its_times() {
    let ode = Ode::new(|_, u, p| p.reshape((2, 2)).matmul(u));
    agrees((&ode, &METHODS), &LINEAR, linear, |x| {
        exponential(x.slice(s![2..6]).reshape((2, 2)), x)
    });
    let mass = array![[2.0, 1.0], [-0.5, 1.0]];
    agrees((&ode.mass(&mass), &METHODS[1..]), &LINEAR, linear, |x| {
        exponential(solve(&mass, x.slice(s![2..6]).reshape((2, 2))).unwrap(), x)
    });
}

#[test]
fn of_a_constraint_that_moves_with_time_and_a_parameter() {
    // (u + v)' = −a (u + v), and v = sin bt.
    let ode = Ode::new(|t, u, p| [-p.at(0) * u.sum(), u.at(1) - (p.at(1) * t).sin()])
        .mass(&array![[1.0, 1.0], [0.0, 0.0]]);
    let ode = ode.jump_at([1.0], |_, u, p| [u.at(0), u.at(1) + p.at(0)]);
    let solved = |ode: &Ode, x: Vector| {
        Ok(ode
            .solve(x.slice(s![..2]), x.slice(s![2..4]), x.slice(s![4..]))?
            .to_dense()?
            .flatten())
    };
    agrees(
        (&ode, &METHODS[1..]),
        &[1.0, 0.3, 0.7, 1.3, 0.2, 2.0],
        solved,
        |x| {
            let [a, b, start, end] = [2, 3, 4, 5].map(|i| x.at(i));
            let first = x.at(0) + x.at(1);
            let last = first * (a * (start - end)).exp() + a * (a * (1.0 - end)).exp();
            Var::from_iter([
                first - (b * start).sin(),
                (b * start).sin(),
                last - (b * end).sin(),
                (b * end).sin(),
            ])
        },
    );
}

#[test]
fn a_derivative_is_under_error_control_where_the_state_does_not_move() {
    let ode = Ode::new(|t, _, p| [p.at(0).sin() * (20.0 * t).sin()]);
    let solved = |ode: &Ode, p: Vector| Ok(ode.solve(&[0.0], p, &[0.0, 1.0])?.member(1));
    agrees((&ode, &METHODS), &[0.0], solved, |p| {
        p.sin() * (1.0 - 20.0_f64.cos()) / 20.0
    });
}

#[test]
fn dual_numbers_get_the_same_derivatives() -> Result<(), Error> {
    for sensitivity in SENSITIVITIES {
        let ode = Ode::new(|_, u, p| -p.at(0) * u)
            .rtol(1e-8)
            .sensitivity(sensitivity);
        let [first, rate, end] = [
            (3.0, [1.0, 0.0, 0.0]),
            (0.5, [0.0, 1.0, 0.0]),
            (2.0, [0.0, 0.0, 1.0]),
        ]
        .map(|(x, dx)| Dual::new(x, dx));
        let last = ode.solve(&[first], &[rate], &[Dual::new(0.0, [0.0; 3]), end])?[1][0];
        assert_near(
            last.tangents(),
            [1.0, -6.0, -1.5].map(|x| x / 1.0_f64.exp()),
            "tangents",
        );
    }
    Ok(())
}

#[test]
fn a_large_system_forms_no_dense_matrix() -> Result<(), Error> {
    let ((ode, first), parameters) = (brusselator(32), array![3.4, 1.0, 0.1]);
    let ode = ode.method(Method::Bdf).rtol(1e-3);
    let mean =
        |ode: &Ode, p: Vector| Ok(ode.solve(&first, p, &[0.0, 0.01])?.member(1).powi(2).mean());
    // faer reserves a large buffer for its first product on a thread.
    let ones = Array2::<f64>::ones((100, 100));
    assert_eq!(ones.matmul(&ones)[(0, 0)], 100.0);
    let mut slopes = Vec::new();
    for sensitivity in [Sensitivity::Forward, Sensitivity::Adjoint] {
        let memory = allocation_counter::measure(|| {
            slopes.push(try_gradient(
                |p| mean(&ode.clone().sensitivity(sensitivity), p),
                &parameters,
            ))
        });
        assert!(memory.bytes_max < 2048 * 2048 * 8 / 2, "{memory:?}");
    }
    let [forward, adjoint] = [slopes.remove(0)?, slopes.remove(0)?];
    assert!(
        (&forward - &adjoint)
            .iter()
            .zip(&forward)
            .all(|(gap, slope)| gap.abs() < 0.02 * slope.abs()),
        "{forward} and {adjoint}"
    );
    Ok(())
}

#[test]
fn a_pattern_follows_the_branches_of_the_equation() {
    // The constraint ties each of the second half to another of the first after t = 1.
    const N: usize = 20;
    let ode = Ode::new(|t, u, p| {
        let (free, shift) = (u.slice(s![..N]), usize::from(t > 1.0));
        vcat((
            -p.at(0) * free,
            u.slice(s![N..])
                - free.select(Axis(0), &Vec::from_iter((0..N).map(|i| (i + shift) % N))),
        ))
    });
    let ode = ode.mass(&Array2::from_diag(&Array1::from_shape_fn(2 * N, |i| {
        f64::from(i < N)
    })));
    let (first, ode) = (
        Array1::from_shape_fn(2 * N, |i| f64::from(i < N)),
        ode.jump_at([1.5], |_, u, _| u * Array1::linspace(1.0, 40.0, 2 * N)),
    );
    let solved = |ode: &Ode, p: Vector| {
        Ok(ode
            .solve(&first, p, &[0.0, 2.0])?
            .member(1)
            .slice(s![N..=N]))
    };
    agrees((&ode, &[Method::Bdf]), &[0.5], solved, |p| {
        2.0 * (-2.0 * p).exp()
    });
}
