//! Reading parameters off a vector.

use autodiff_tape::{gradient, pullback, value_and_gradient};
use chainrules_core::{At, Real, Vector};
use measure_base::*;
use ndarray::{Array1, array};

#[test]
fn the_log_jacobian_is_that_of_the_maps() {
    fn read<S: Real<Base = f64>>(theta: At<Vector, S>) -> (Vec<S>, [At<Vector, S>; 2], S) {
        let mut p = Unconstrained::new(theta);
        let (real, positive) = (p.real(), p.positive());
        let (inside, dependent) = (
            p.interval(-1.0, 3.0).unwrap(),
            p.interval(real, real + positive).unwrap(),
        );
        (
            vec![real, positive, inside, dependent],
            [p.vector(1), p.positive_vector(2)],
            p.log_jacobian(),
        )
    }
    let theta = array![0.3, -0.5, 1.2, -0.8, 0.1, 0.7, -2.0];
    let flat = |theta| {
        let (scalars, [a, b], _): (_, [autodiff_tape::Var<Array1<f64>>; 2], _) = read(theta);
        Array1::from([scalars, a.to_vec(), b.to_vec()].concat())
    };
    let (x, back) = pullback(flat, &theta);
    assert!(
        (x[2] - (-1.0 + 4.0 / (1.0 + (-1.2_f64).exp()))).abs() < 1e-15 && x[6] == (-2.0_f64).exp()
    );

    // Each parameter depends on earlier coordinates alone, so the Jacobian is triangular.
    let diagonal = (0..7).map(|i| back.call(&Array1::from_shape_fn(7, |j| f64::from(i == j)))[i]);
    assert!((diagonal.map(f64::ln).sum::<f64>() - read::<f64>(theta).2).abs() < 1e-14);
}

#[test]
fn an_interval_is_exact_in_its_tails() {
    let log_jacobian = |u| {
        let mut p = Unconstrained::new(u);
        p.interval(-1.0, 1.0).unwrap();
        p.log_jacobian()
    };
    let (y, slope) = value_and_gradient(log_jacobian, &array![80.0]);
    assert!((y - -79.3068528194401_f64).abs() < 1e-12 && slope[0] == -1.0);
    assert_eq!(gradient(log_jacobian, &array![0.0]), array![0.0]);

    let near_zero: f64 = Unconstrained::new(&[40.0]).interval(-1.0, 0.0).unwrap();
    assert!((near_zero / -(-40.0_f64).exp() - 1.0).abs() < 1e-15);
}

#[test]
fn an_empty_or_unbounded_interval_is_an_error() {
    for upper in [1.0, 0.0, f64::NEG_INFINITY, f64::NAN] {
        assert!(
            Unconstrained::new(&[0.0])
                .interval(1.0, upper)
                .unwrap_err()
                .to_string()
                .starts_with("Interval: ")
        );
    }
}

#[test]
#[should_panic(expected = "needs at least 4 coordinates, but the vector has 3")]
fn reading_past_the_end_panics() {
    let mut p = Unconstrained::new(&[0.0; 3]);
    p.real();
    p.vector(3);
}

#[test]
#[should_panic(expected = "read 1 of the vector's 3 coordinates")]
fn leaving_coordinates_unread_panics() {
    let mut p = Unconstrained::new(&[0.0; 3]);
    p.real();
    p.log_jacobian();
}

#[test]
fn bounds_may_be_tracked_or_differ_by_element() -> Result<(), chainrules_core::Error> {
    let f = |theta: autodiff_tape::Var<Array1<f64>>| {
        let mut p = Unconstrained::new(theta);
        let floor = p.real();
        let scalars = p.lower(floor)? + p.upper(floor)?;
        let vectors = p.lower_vector(floor, 2)?
            + p.upper_vector(&[1.0, 2.0], 2)?
            + p.interval_vector(floor, &[5.0, 7.0], 2)?;
        Ok(scalars + vectors.sum() + p.log_jacobian())
    };
    let mut theta = Array1::zeros(9);
    theta[0] = 3.0;
    let (y, slopes) = autodiff_tape::try_value_and_gradient(f, &theta)?;
    crate::assert_close(&[y, slopes[0]], &[24.0 + 0.5_f64.ln(), 5.0 - 0.5 - 0.25]);
    assert!(
        Unconstrained::new(&[0.0; 3])
            .lower_vector(&[0.0; 2], 3)
            .is_err()
            && Unconstrained::new(&[0.0]).upper(f64::NAN).is_err()
    );
    Ok(())
}

#[test]
fn an_infinite_bound_is_no_bound() -> Result<(), chainrules_core::Error> {
    use measure_base::Transform;
    let (infinity, e, theta) = (f64::INFINITY, 1.0_f64.exp(), [1.0; 5]);
    let mut p = Unconstrained::new(&theta);
    let x = [
        p.lower(-infinity)?,
        p.upper(infinity)?,
        p.interval(-infinity, infinity)?,
        p.interval(2.0, infinity)?,
        p.interval(-infinity, 2.0)?,
    ];
    crate::assert_close(&x, &[1.0, 1.0, 1.0, 2.0 + e, 2.0 - e]);
    assert_eq!(p.log_jacobian(), 2.0);
    assert!(Unconstrained::new(&theta).lower(infinity).is_err());

    let (lower, upper) = ([0.0, -infinity, 0.0], [4.0, infinity, infinity]);
    let mixed = measure_base::constraints::Interval::new(&lower, &upper)?;
    let u = [0.0, -3.0, 1.0].map(|u| chainrules_core::Dual::new(u, [1.0]));
    let x = mixed.apply(&u)?;
    crate::assert_close(
        &Vec::from_iter(x.iter().flat_map(|x| [x.value(), x.tangents()[0]])),
        &[2.0, 1.0, -3.0, 1.0, e, e],
    );
    crate::assert_close(
        &mixed.inverse().apply(&[2.0, -3.0, e])?.to_vec(),
        &[0.0, -3.0, 1.0],
    );
    Ok(())
}

#[test]
fn matrices_and_shifted_vectors_are_read_row_by_row() -> Result<(), chainrules_core::Error> {
    let theta = [
        0.0,
        0.0,
        0.0,
        0.0,
        1.0,
        -1.0,
        0.0,
        0.0,
        3.0,
        0.0,
        2.0_f64.ln(),
    ];
    let mut p = Unconstrained::new(&theta);
    assert_eq!(
        p.interval_matrix(&[0.0, 2.0], 4.0, 2, 2)?,
        array![[2.0, 3.0], [2.0, 3.0]]
    );
    assert_eq!(p.offset_multiplier(5.0, 2.0, 2)?, array![7.0, 3.0]);
    assert_eq!(p.simplex_rows(2, 2), array![[0.5, 0.5], [0.5, 0.5]]);
    assert_eq!(
        (p.unit_vector(1), p.simplex_rows(0, 3).dim()),
        (array![1.0], (0, 3))
    );
    assert_eq!(
        p.transformed(&constraints::Lower::new(1.0)?.each((2, 1))?)?,
        array![[2.0], [3.0]]
    );
    // The terms are −2, 2, −3 and 1 times ln 2, and −3²/2.
    crate::assert_close(&[p.log_jacobian()], &[-2.0 * 2.0_f64.ln() - 4.5]);
    let error = Unconstrained::new(&[0.0; 2])
        .offset_multiplier(0.0, &[1.0, 0.0], 2)
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "OffsetMultiplier: multiplier must be other than 0, but is 0.0 at index [1]"
    );
    Ok(())
}
