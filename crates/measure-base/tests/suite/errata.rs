//! The rules of the vector functions and guards, and faults of the Julia originals with the right values.

use autodiff_tape::{try_value_and_gradient, value_and_gradient};
use chainrules_core::num_complex::Complex;
use chainrules_core::tangent::flatten;
use chainrules_core::*;
use chainrules_test::test_rule;
use measure_base::*;
use ndarray::{Array1, array};

use crate::assert_close;

#[test]
fn the_vector_functions_have_their_values_and_rules() -> Result<(), Error> {
    let v = array![1.0, 2.0, 4.0];
    assert_eq!(
        [push_front(&v, 9.0), push_back(&v, 9.0)],
        [array![9.0, 1.0, 2.0, 4.0], array![1.0, 2.0, 4.0, 9.0]]
    );
    assert_eq!(
        [drop_front(&v), drop_back(&v), drop_back(&[0.0; 0])],
        [array![2.0, 4.0], array![1.0, 2.0], array![]]
    );
    assert_eq!(
        [rev_cumsum(&v), exp_cumsum_log(&v)?],
        [array![7.0, 6.0, 4.0], array![1.0, 2.0, 8.0]]
    );
    assert_eq!(
        exp_cumsum_log(&[-1.0]).unwrap_err().to_string(),
        "exp_cumsum_log: x must be at least 0, but is -1.0"
    );
    for len in [0, 1, 4] {
        let v = Array1::linspace(0.5, 2.0, len);
        test_rule(PushFront, (&v, &0.3));
        test_rule(PushBack, (&v, &0.3));
        test_rule(
            PushBack,
            (&v.mapv(|x| Complex::new(x, -x)), &Complex::new(0.3, 0.4)),
        );
        test_rule(DropFront, (&v,));
        test_rule(DropBack, (&v,));
        test_rule(RevCumsum, (&v,));
        test_rule(ExpCumsumLog, (&v,));
        test_rule(CheckedArg(power(StdNormal, len)), (&v,));
        test_rule(RequireInsupport(power(StdNormal, len)), (&v,));
    }
    test_rule(CheckSupport(true), (&0.3,));
    Ok(())
}

#[test]
fn m1_the_support_check_scales_its_cotangent_and_heeds_its_condition() -> Result<(), Error> {
    assert_eq!(rrule(CheckSupport(true), (&2.0,))?.1.call(&-3.0), (-3.0,));
    assert_eq!(
        value_and_gradient(|r| check_support(false, r), &2.0),
        (f64::NEG_INFINITY, 0.0)
    );
    assert_eq!(
        value_and_gradient(|x| 3.0 * StdExponential.logdensityof(x), &2.0),
        (-6.0, -3.0)
    );
    Ok(())
}

#[test]
fn m2_m4_the_guards_take_tracked_values_and_add_nothing_to_a_gradient() -> Result<(), Error> {
    assert_eq!(
        rrule(RequireInsupport(StdUniform), (&0.5,))?.1.call(&[]),
        (0.0,)
    );
    let guarded = |(x, ln_weight)| {
        let measure = weighted(ln_weight, StdUniform)?;
        require_insupport(&measure, x)?;
        assert_eq!(
            (check_dof(&measure, &StdNormal)?, origin_depth(&measure)),
            (1, 1)
        );
        Ok(checked_arg(&measure, x)? * 2.0)
    };
    assert_eq!(
        try_value_and_gradient(guarded, (&0.5, &1.0))?,
        (1.0, (2.0, 0.0))
    );
    assert!(matches!(
        try_value_and_gradient(guarded, (&1.5, &1.0)),
        Err(Error::OutsideSupport { .. })
    ));
    assert!(
        check_dof(&power(StdNormal, 2), &StdNormal)
            .unwrap_err()
            .to_string()
            .ends_with("the target has 2, and the source has 1")
    );
    Ok(())
}

#[test]
fn m3_the_running_product_does_not_divide() -> Result<(), Error> {
    assert_eq!(
        rrule(ExpCumsumLog, (&array![2.0, 0.0, 3.0],))?
            .1
            .call(&Array1::ones(3))
            .0,
        array![1.0, 8.0, 0.0]
    );
    assert_eq!(
        rrule(ExpCumsumLog, (&array![1e-200, 1e-200],))?
            .1
            .call(&array![0.0, 1.0])
            .0,
        array![1e-200, 1e-200]
    );
    Ok(())
}

#[test]
fn m5_a_real_element_of_a_complex_vector_gets_a_real_cotangent() -> Result<(), Error> {
    let (y, back) = rrule(PushFront, (&array![Complex::new(1.0, 1.0)], &2.0))?;
    assert_eq!(y, array![Complex::new(2.0, 0.0), Complex::new(1.0, 1.0)]);
    assert_eq!(
        back.call(&array![Complex::i(), Complex::ZERO]),
        (array![Complex::ZERO], 0.0)
    );
    Ok(())
}

#[test]
fn m6_a_checked_argument_is_itself() -> Result<(), Error> {
    assert_eq!(checked_arg(&Counting::INTEGERS.base_measure(), 3.0)?, 3.0);
    assert!(checked_arg(&StdUniform, 3.0).is_ok() && checked_arg(&Dirac(2.0), 3.0).is_err());
    Ok(())
}

#[test]
fn x1_x2_no_link_is_counted_twice() {
    let sum = superpose(StdUniform, StdExponential);
    assert_eq!(
        (
            sum.logdensityof(2.0),
            sum.logdensity_def(2.0) + sum.base_measure().logdensityof(2.0)
        ),
        (-2.0, -2.0)
    );
    let far = restrict(|x| x > 0.5, StdExponential);
    assert_eq!(
        [
            far.logdensityof(1.0),
            far.logdensity_def(1.0),
            far.logdensityof(0.25)
        ],
        [-1.0, 0.0, f64::NEG_INFINITY]
    );
}

#[test]
fn x3_a_transport_goes_through_the_nearer_tail() -> Result<(), Error> {
    let transport = transport_to(StdExponential, StdNormal)?;
    assert_close(
        &[transport.apply(9.0)?, transport.apply(-10.0)?],
        &[43.62814911333, 7.61985302416053e-24],
    );
    assert_close(
        &flatten(&try_value_and_gradient(|z| transport.apply(z), &10.0)?),
        &[53.2312851505125, 10.0980932339625],
    );
    assert_close(
        &[
            transport.inverse().apply(804.608442013754)?,
            transport.inverse().apply(7.61985302416053e-24)?,
        ],
        &[40.0, -10.0],
    );
    Ok(())
}

#[test]
fn x4_a_weight_is_no_jacobian() -> Result<(), Error> {
    let (y, log_jacobian) =
        transport_to(StdNormal, weighted(2.0_f64.ln(), StdNormal)?)?.with_log_jacobian(0.3)?;
    assert_close(&[y, log_jacobian], &[0.3, 0.0]);
    Ok(())
}
