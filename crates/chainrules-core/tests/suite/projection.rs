//! Projection onto a primal's tangent space.

use chainrules_core::ndarray::array;
use chainrules_core::num_complex::Complex;
use chainrules_core::*;

#[test]
fn a_number_takes_its_primals_kind_and_precision() -> Result<(), Error> {
    let z = Complex::new(0.1_f64, 2.0);
    assert_eq!(
        (project(&0.0_f32, z)?, project(&0.0_f64, z)?),
        (0.1_f32, 0.1)
    );
    assert_eq!(
        project(&Complex::new(0.0_f32, 0.0), 0.1_f64)?,
        Complex::new(0.1_f32, 0.0)
    );
    assert_eq!(
        (project(&3_usize, 1.0_f64)?, project(&true, z)?),
        (NoTangent, NoTangent)
    );
    Ok(())
}

#[test]
fn containers_project_by_member() -> Result<(), Error> {
    let primal = (vec![0.0_f32], array![[0.0_f64], [0.0]], 1_i32);
    let projected = project(
        &primal,
        (
            vec![Complex::new(1.0_f64, 2.0)],
            array![3.0_f32, 4.0],
            5.0_f64,
        ),
    )?;
    assert_eq!(projected, (vec![1.0], array![[3.0], [4.0]], NoTangent));
    Ok(())
}

#[test]
fn another_shape_is_an_error() {
    let error = project(&array![[0.0_f64, 0.0]], array![[1.0_f64], [2.0]]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "project: the shapes [1, 2] and [2, 1] do not match"
    );
    assert!(project(&vec![0.0_f64], vec![1.0_f64, 2.0]).is_err());
}

#[test]
fn zeros_pass_through_and_a_thunk_stays_lazy() -> Result<(), Error> {
    let missing = NotImplemented::new("missing");
    assert_eq!(
        (project(&0.0, ZeroTangent)?, project(&0.0, missing)?),
        (ZeroTangent, missing)
    );
    let _not_run = project(&0.0_f32, Thunk(|| -> f64 { panic!("the thunk ran") }))?;
    assert_eq!(project(&0.0_f32, Thunk(|| 0.1_f64))?.unthunk()?, 0.1_f32);
    Ok(())
}
