//! Each constraint against the determinant of its own Jacobian.

use autodiff_tape::{Var, gradient, pullback, value_and_gradient};
use chainrules_core::tangent::flatten;
use chainrules_core::*;
use chainrules_linalg::logabsdet;
use measure_base::constraints::*;
use measure_base::{Transform, Unconstrained};
use ndarray::{Array1, Array2, array};

use crate::assert_close;

/// `is_free` picks the scalars of an image that determine the others.
fn jacobian<T: Transform<Scalar = f64, Input = Vector>>(
    map: &T,
    u: &Array1<f64>,
    is_free: impl Fn(usize) -> bool,
) -> Array2<f64> {
    let (x, back) = pullback(
        |u: Var<Array1<f64>>| Array1::from(flatten(&to_scalars(map.apply(u).unwrap()))),
        u,
    );
    let rows = (0..x.len())
        .filter(|&i| is_free(i))
        .flat_map(|i| back.call(&Array2::eye(x.len()).row(i).to_owned()));
    let rows = Array1::from_iter(rows);
    rows.to_shape((rows.len() / u.len().max(1), u.len()))
        .unwrap()
        .to_owned()
}

fn coordinates(map: &impl Transform) -> Array1<f64> {
    Array1::from_shape_fn(map.shapes().0.size(), |i| (1.0 + 2.0 * i as f64).sin())
}

#[track_caller]
fn check<T: Transform<Scalar = f64, Input = Vector>>(
    map: T,
    is_free: impl Fn(usize) -> bool + Copy,
) {
    let (u, ln_volume) = (coordinates(&map), |u: &Array1<f64>| {
        logabsdet(jacobian(&map, u, is_free)).unwrap()
    });
    let (x, log_jacobian) = map.with_log_jacobian(&u).unwrap();
    let (back, inverse_log_jacobian) = map.inverse().with_log_jacobian(x).unwrap();
    assert_close(
        &[log_jacobian + 9.0, 9.0 - inverse_log_jacobian],
        &[ln_volume(&u) + 9.0; 2],
    );
    assert_close(&back.to_vec(), &u.to_vec());

    let round_trip = map.then(map.inverse()).unwrap();
    assert_close(
        &flatten(&jacobian(&round_trip, &u, |_| true)),
        &flatten(&Array2::<f64>::eye(u.len())),
    );
    for (i, slope) in gradient(|u| map.with_log_jacobian(u).unwrap().1, &u)
        .into_iter()
        .enumerate()
    {
        let step = Array2::<f64>::eye(u.len()).row(i).mapv(|unit| unit * 1e-5);
        assert!(
            (slope - (ln_volume(&(&u + &step)) - ln_volume(&(&u - &step))) / 2e-5).abs() < 1e-7
        );
    }
}

#[test]
fn log_jacobians_are_determinants_and_inverses_invert() -> Result<(), Error> {
    for k in [1, 2, 4] {
        let bounds = Array1::linspace(-2.0, 0.5, k);
        check(Lower::new(&bounds)?, |_| true);
        check(Upper::new(0.5)?.each(k)?, |_| true);
        check(Interval::new(&bounds, 3.0)?, |_| true);
        check(OffsetMultiplier::new(&bounds, -2.5)?, |_| true);
        check(EachRow(Simplex(k), 3), |i| i % k < k - 1);
        check(EachColumn(StickBreaking(k), 2), |i| i / 2 < k - 1);
        check(Ordered(k), |_| true);
        check(PositiveOrdered(k), |_| true);
        check(Simplex(k), |i| i < k - 1);
        check(StickBreaking(k), |i| i < k - 1);
        check(Covariance(k), |i| i / k >= i % k);
        check(CovarianceCholesky(k), |i| i / k >= i % k);
        check(Correlation(k), |i| i / k > i % k);
        check(CorrelationCholesky(k), |i| i / k > i % k);
    }
    Ok(())
}

#[test]
fn summing_to_zero_is_an_isometry() -> Result<(), Error> {
    let (map, u) = (SumToZero(4), coordinates(&SumToZero(4)));
    let ((x, log_jacobian), j) = (map.with_log_jacobian(&u)?, jacobian(&map, &u, |_| true));
    assert_close(
        &[x.sum(), log_jacobian, logabsdet(j.t().dot(&j))?],
        &[0.0; 3],
    );
    assert_close(&map.inverse().apply(&x)?.to_vec(), &u.to_vec());
    Ok(())
}

#[test]
fn a_unit_vector_has_a_standard_normal_for_its_coordinates() -> Result<(), Error> {
    let (x, term) = UnitVector(2).with_log_jacobian(&[3.0, -4.0])?;
    assert_close(&flatten(&(x.clone(), term)), &[0.6, -0.8, -12.5]);
    assert_close(
        &flatten(&jacobian(&UnitVector(2), &array![3.0, -4.0], |_| true)),
        &[0.128, 0.096, 0.096, 0.072],
    );
    assert_eq!(UnitVector(2).inverse().apply(&x)?, x);
    assert!(UnitVector(2).inverse().apply(&[1.0, 1.0]).is_err());
    Ok(())
}

#[test]
fn the_maps_order_their_coordinates_as_stan_does() -> Result<(), Error> {
    let w = 0.5_f64.sqrt();
    assert_close(
        &Simplex(2).apply(&[1.0])?.to_vec(),
        &[(2.0 * w).logistic(), (-2.0 * w).logistic()],
    );
    assert_eq!(
        CovarianceCholesky(2).apply(&[0.0, 3.0, 0.0])?,
        array![[1.0, 0.0], [3.0, 1.0]]
    );
    let third = [0.0, 0.0, 0.5_f64.atanh(), 0.0, 0.0, 0.0];
    assert_close(
        &[
            CorrelationCholesky(4).apply(&third)?[(2, 1)],
            Correlation(4).apply(&third)?[(3, 0)],
        ],
        &[0.5; 2],
    );
    assert_close(
        &StickBreaking(3).apply(&[0.0; 2])?.to_vec(),
        &[1.0 / 3.0; 3],
    );
    Ok(())
}

#[test]
fn far_out_nothing_is_clipped() -> Result<(), Error> {
    let x = StickBreaking(3).apply(&[40.0, 40.0])?;
    assert_close(
        &x.to_vec(),
        &[1.0, 8.49670851058318e-18, 3.60970277569083e-35],
    );
    assert_close(&StickBreaking(3).inverse().apply(&x)?.to_vec(), &[40.0; 2]);
    let log_jacobian = |u| {
        let mut p = Unconstrained::new(u);
        p.stick_breaking(3);
        p.log_jacobian()
    };
    assert_close(
        &flatten(&value_and_gradient(log_jacobian, &array![40.0, 40.0])),
        &[-118.61370563888, -2.0, -1.0],
    );
    let (l, log_jacobian) = CorrelationCholesky(2).with_log_jacobian(&[300.0])?;
    assert_close(
        &[CorrelationCholesky(2).inverse().apply(&l)?[0], log_jacobian],
        &[300.0, 4.0_f64.ln() - 600.0],
    );
    assert_close(
        &[Simplex(2).with_log_jacobian(&[2000.0])?.1],
        &[2.0_f64.sqrt().ln() - 2000.0 * 2.0_f64.sqrt()],
    );
    Ok(())
}

#[test]
fn a_value_that_breaks_its_constraint_has_no_coordinates() -> Result<(), Error> {
    let (lopsided, indefinite) = (
        array![[1.0, 0.5], [0.25, 1.0]],
        array![[1.0, 2.0], [2.0, 1.0]],
    );
    let errors = [
        Lower::new(1.0)?.inverse().apply(0.5).err(),
        Upper::new(1.0)?.inverse().apply(f64::NAN).err(),
        Interval::new(0.0, 1.0)?.inverse().apply(1.5).err(),
        PositiveOrdered(2).inverse().apply(&[-1.0, 1.0]).err(),
        SumToZero(2).inverse().apply(&[1.0, -0.5]).err(),
        Simplex(2).inverse().apply(&[0.5, 0.6]).err(),
        StickBreaking(2).inverse().apply(&[-0.5, 1.5]).err(),
        Covariance(2).inverse().apply(&lopsided).err(),
        Covariance(2).inverse().apply(&indefinite).err(),
        CovarianceCholesky(2).inverse().apply(&lopsided).err(),
        Correlation(2)
            .inverse()
            .apply(Array2::<f64>::eye(2) * 2.0)
            .err(),
        CorrelationCholesky(2)
            .inverse()
            .apply(&array![[1.0, 0.0], [0.5, 0.5]])
            .err(),
    ];
    assert!(
        errors
            .iter()
            .all(|error| matches!(error, Some(Error::OutsideSupport { .. }))),
        "{errors:?}"
    );
    assert!(
        matches!(
            Simplex(3).apply(&[0.0; 3]),
            Err(Error::ShapeMismatch { .. })
        ) && Ordered(2).then(Ordered(3)).is_err()
    );
    Ok(())
}
