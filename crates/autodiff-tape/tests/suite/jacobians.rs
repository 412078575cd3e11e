//! Forward derivatives, Jacobians and Hessians, against closed forms.

use crate::prelude::*;
use chainrules_math::InstructionSet;

use crate::{assert_close, assert_panics_here};

#[derive(Differentiable)]
struct Line<T: Real> {
    slopes: Array1<T>,
    intercept: T,
}

#[test]
fn both_jacobians_are_right_around_the_batch_width() {
    for n in [0, 1, 7, 8, 9, 17] {
        let x = Array1::from_shape_fn(n, |i| 0.3 + i as f64);
        let want = Array2::from_shape_fn((n, n), |(i, j)| {
            x[i].sin() + if i == j { x[i].cos() * x.sum() } else { 0.0 }
        });
        assert_close(
            &jacobian_forward(|x| x.mapv(|element| element.sin() * x.sum()), &x),
            &want,
        );
        assert_close(&jacobian_reverse(|x| x.sin() * x.sum(), &x), &want);
    }
    assert_eq!(
        jacobian_reverse(|x| x.slice(s![..0]), &array![1.0, 2.0]).dim(),
        (0, 2)
    );
    let transposed = array![[1.0, 2.0], [3.0, 4.0]].reversed_axes();
    assert_eq!(
        jacobian_forward(|x| x.reversed_axes(), &transposed),
        jacobian_reverse(|x| x.t(), &transposed)
    );
}

#[test]
fn structs_go_in_and_come_out() {
    let line = Line {
        slopes: array![2.0, 3.0],
        intercept: 5.0,
    };
    let direction = LineTangent {
        slopes: array![1.0, 0.0],
        intercept: 1.0,
    };
    assert_eq!(
        pushforward(|line| line.slopes.sum() * line.intercept, &line, &direction),
        (25.0, 10.0)
    );
    assert_eq!(
        jacobian_forward(|line| line.slopes[1] * line.intercept, &line),
        array![[0.0, 5.0, 3.0]]
    );
    assert_eq!(
        derivative(
            |t| LineTangent {
                slopes: array![t, t * t],
                intercept: -t
            },
            3.0
        ),
        LineTangent {
            slopes: array![1.0, 6.0],
            intercept: -1.0
        }
    );

    let f = |line: Var<Line<Dual<f64>>>| line.slopes().powi(3).sum() * line.intercept();
    assert_eq!(
        hvp(f, &line, &direction),
        LineTangent {
            slopes: array![72.0, 27.0],
            intercept: 12.0
        }
    );
    assert_eq!(
        hessian_diagonal(f, &line),
        LineTangent {
            slopes: array![60.0, 90.0],
            intercept: 0.0
        }
    );
}

#[test]
fn a_direction_of_another_shape_is_refused() {
    let (x, direction) = (array![1.0, 2.0], array![1.0]);
    assert_panics_here(&["hvp", "[2]", "[1]"], || hvp(|x| x.sum(), &x, &direction));
    assert_panics_here(&["pushforward", "[2]", "[1]"], || {
        pushforward(|x| x.sum(), &x, &direction)
    });
}

#[test]
fn zero_wins_in_every_direction_of_a_batch() {
    let jacobian = jacobian_forward(
        |[a, b]| [a.sqrt() + b, a.sqrt() * 0.0, b * f64::INFINITY],
        &[0.0_f64, 1.0],
    );
    assert_eq!(
        jacobian,
        array![[f64::INFINITY, 1.0], [0.0, 0.0], [0.0, f64::INFINITY]]
    );
}

#[test]
fn vectorised_second_derivatives_match_those_of_scalars() {
    fn term<T: Real<Base = f64>>(a: T, x: T) -> T {
        (a * x).softplus() / (x + 3.0) - (x * x + a).ln_gamma() + a.gamma_p(x.exp())
    }
    for set in InstructionSet::available() {
        for n in [1, 7, 8, 19] {
            let (point, direction) = (
                (1.3, Array1::linspace(-1.0, 2.0, n)),
                (0.7, Array1::linspace(1.0, 2.0, n)),
            );
            let scalars = |p: Var<(Dual<f64>, Array1<Dual<f64>>)>| {
                p.split()
                    .1
                    .to_vec()
                    .into_iter()
                    .map(|x| term(p.split().0, x))
                    .sum()
            };
            let fused = |p: Var<(Dual<f64>, Array1<Dual<f64>>)>| {
                let (a, x) = p.split();
                broadcast_sum((a, x), |(a, x)| (a * x).softplus() / (x + 3.0))
                    - (x * x + a).ln_gamma().sum()
                    + a.gamma_p(x.exp()).sum()
            };
            assert_close(
                &set.run(|| hvp(fused, &point, &direction)),
                &hvp(scalars, &point, &direction),
            );
        }
        // The root's slope at 0 is infinite, and its tangent there is zero.
        let product = set.run(|| hvp(|x| x.sqrt().sum(), &array![0.0, 4.0], &array![0.0, 32.0]));
        assert_eq!(product, array![0.0, -1.0]);
    }
}

#[test]
fn every_forward_differentiation_refuses_an_unlifted_outer_value() {
    let confused = &["same scalar type", "Dual::constant"];
    assert_panics_here(confused, || {
        jacobian_forward(|x| x * jacobian_forward(|y| x * y, &1.0)[[0, 0]], &1.0)
    });
    assert_panics_here(confused, || {
        derivative(|x| x * pushforward(|y| x * y, &1.0, &1.0).1, 1.0)
    });
    assert_panics_here(confused, || {
        broadcast_dual((&array![2.0],), |(x,)| x * derivative(|y| x * y, 1.0))
    });
    assert_panics_here(&["scan", "captures"], || {
        derivative(
            |c| c * scan([1.0], [0.0; 0], 0..2, |[x], [], _| [x * c])[[2, 0]],
            2.0,
        )
    });
}

#[test]
fn fourth_derivatives_mix_the_modes() {
    fn first<T: Real>(x: T) -> T {
        gradient(|x| x.sin(), &x)
    }
    fn third<T: Real>(x: T) -> T {
        gradient(|x| derivative(first, x), &x)
    }
    assert_close(&derivative(third, 0.7), &0.7_f64.sin());
    assert_close(&gradient(third, &0.7), &0.7_f64.sin());
}
