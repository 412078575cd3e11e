//! States and parameters that are not vectors.

use autodiff::prelude::*;

use crate::{METHODS, Vector, agrees, assert_near};

#[test]
fn a_state_may_be_a_matrix_and_the_parameters_a_tuple() {
    type Matrix = Var<Array2<f64>>;
    let ode = Ode::structured(|_, u: Matrix, (rate, a): (Var<f64>, Matrix)| rate * a.matmul(u));
    let matrix = |x: Vector| x.slice(s![1..]).reshape((2, 2));
    let solved = |ode: &Ode<Matrix, (Var<f64>, Matrix)>, x: Vector| {
        Ok(ode
            .solve(
                Array2::<f64>::eye(2),
                bundle((x.at(0), matrix(x))),
                &[0.0, 1.0],
            )?
            .member(1)
            .flatten())
    };
    agrees(
        (&ode, &METHODS[..2]),
        &[0.7, -0.3, 2.0, -1.0, -0.2],
        solved,
        |x| autodiff::linalg::expm(x.at(0) * matrix(x)).flatten(),
    );
}

#[derive(Differentiable)]
struct Spring {
    stiffness: f64,
    rest: Array1<f64>,
}

#[test]
fn a_state_may_be_a_partition_and_the_parameters_a_struct() -> Result<(), Error> {
    let ode = Ode::structured(
        |_, u: Var<ArrayPartition<(Array1<f64>, Array1<f64>)>>, spring: Var<Spring>| {
            let (x, v) = u.parts();
            array_partition((v, spring.stiffness() * (spring.rest() - x)))
        },
    );
    let first = ArrayPartition::new((array![1.0], array![0.0]));
    let position = |spring: Var<Spring>| {
        Ok(ode
            .clone()
            .rtol(1e-8)
            .solve(&first, spring, &[0.0, 1.0])?
            .member(1)
            .parts()
            .0
            .at(0))
    };
    // x = rest + (1 − rest) cos √k t.
    let (x, slopes) = try_value_and_gradient(
        position,
        &Spring {
            stiffness: 4.0,
            rest: array![0.25],
        },
    )?;
    let (sin, cos) = 2.0_f64.sin_cos();
    assert_near(
        [x, slopes.stiffness, slopes.rest[0]],
        [0.25 + 0.75 * cos, -0.75 * sin / 4.0, 1.0 - cos],
        "the spring",
    );
    Ok(())
}

#[test]
fn a_state_may_be_a_scalar_in_single_precision_and_have_no_parameters() -> Result<(), Error> {
    let growth = Ode::structured(|_, u: Var<f64>, _: Vector| u);
    let solution = growth.solve(1.0_f32, &[0.0_f32; 0], &[0.0_f32, 1.0])?;
    assert!((solution[1] - std::f32::consts::E).abs() < 1e-5);
    assert_eq!(
        growth.solve(2.0_f64, &[0.0; 0], &[7.0, 7.0])?.as_parts().0,
        [2.0, 2.0]
    );
    Ok(())
}
