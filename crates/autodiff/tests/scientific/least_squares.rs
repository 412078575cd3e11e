//! Nonlinear least squares against SciPy and closed forms.

use autodiff::least_squares::{Loss, NotConverged, NotIdentified};
use autodiff::linalg::lstsq;

use super::*;

/// a exp(−b t) less noisy data, in which the fourth is an outlier.
fn decay(p: Vector) -> Result<Vector, Error> {
    let t = Array1::linspace(0.0, 3.0, 20);
    let mut y = (&t * -0.8).exp() * 5.0 + waves(20) * 0.1;
    y[3] += 2.0;
    Ok(p.at(0) * (-p.at(1) * &t).exp() - y)
}

/// The references are from SciPy's `least_squares` and `curve_fit`, with tolerances of 10⁻¹⁵.
#[test]
fn fits_are_scipys() -> Result<(), Error> {
    let (start, plain) = (array![1.0, 3.0], LeastSquares::new);
    let cases = [
        (plain(), [5.35150324, 0.8097533728]),
        (
            plain().weights((0..20).map(|i| f64::from(i % 3))),
            [4.932610441, 0.7724475395],
        ),
        (plain().loss(Loss::Huber(0.1)), [5.06301745, 0.8019056758]),
        (plain().loss(Loss::Cauchy(0.1)), [5.065336311, 0.8000438514]),
        (plain().bounds([0.0, 0.0], [4.0, 5.0]), [4.0, 0.5906414269]),
        (
            plain().bounds([0.0, 1.5], [f64::INFINITY, 3.0]),
            [6.58587656, 1.5],
        ),
    ];
    for (options, want) in cases {
        assert_near(&options.fit(decay, &start)?.point, &want, 1e-8);
    }
    let fit = least_squares(decay, &start)?;
    assert_near(
        &fit.covariance,
        &[0.07978652739, 0.0131696435, 0.0131696435, 0.004707290382],
        1e-7,
    );
    let robust = plain().loss(Loss::Huber(0.1)).fit(decay, &start)?;
    assert!(
        robust.standard_errors[0] < 0.4 * fit.standard_errors[0]
            && (0.05..0.15).contains(&robust.residual_sd)
    );
    Ok(())
}

#[derive(Clone, Debug, Differentiable)]
struct Line {
    intercept: f64,
    slopes: Array1<f64>,
    #[no_tangent]
    name: &'static str,
}

#[test]
fn a_linear_model_has_its_closed_form_in_any_units() -> Result<(), Error> {
    let (x, y) = (
        waves(60).into_shape_with_order((30, 2)).unwrap(),
        waves(30).exp(),
    );
    let design = hcat((Array2::<f64>::ones((30, 1)), &x));
    let want = lstsq(&design, &y)?;
    let errors = (inv(design.t().dot(&design))?.diag().to_owned()
        * (design.dot(&want) - &y).pow2().sum()
        / 27.0)
        .sqrt();
    for unit in [1.0, 1e-170, 1e170] {
        let start = Line {
            intercept: 0.0,
            slopes: array![0.0, 0.0],
            name: "kept",
        };
        let fit = least_squares(
            |line| Ok((x.matmul(line.slopes()) + line.intercept() - &y) * unit),
            &start,
        )?;
        assert_near(
            [&fit.point.intercept].into_iter().chain(&fit.point.slopes),
            &want,
            1e-12,
        );
        assert_near(
            [&fit.standard_errors.intercept]
                .into_iter()
                .chain(&fit.standard_errors.slopes),
            &errors,
            1e-12,
        );
        assert_eq!(fit.point.name, "kept");
    }
    Ok(())
}

#[test]
fn exact_fits_rejections_and_closures_that_cannot_be_traced() -> Result<(), Error> {
    let valley = |x: Vector| {
        Ok(Var::from_iter([
            10.0 * (x.at(1) - x.at(0).powi(2)),
            1.0 - x.at(0),
        ]))
    };
    let fit = least_squares(valley, &array![-1.2, 1.0])?;
    assert!(fit.cost < 1e-25 && fit.residual_sd.is_nan());
    let logarithm =
        |x: Vector| Ok(Normal::new(0.0, x)?.logpdf(0.0) - 5.0 * hook(x.at(0), |d| d).powi(0));
    assert_near(
        &least_squares(logarithm, &array![30.0])?.point,
        &[(-5.0_f64).exp() / std::f64::consts::TAU.sqrt()],
        1e-12,
    );
    Ok(())
}

#[test]
fn a_differential_equation_is_fitted_through_its_noise() -> Result<(), Error> {
    let (ode, t) = (
        Ode::new(|_, u, p| -p.at(0) * u),
        Array1::linspace(0.0, 3.0, 20),
    );
    let y = -try_evaluate(decay, &array![0.0, 0.0])?;
    let fit = least_squares(
        |p: Vector| Ok(ode.solve(p.slice(s![..1]), p.slice(s![1..]), &t)?.series(0) - &y),
        &array![1.0, 3.0],
    )?;
    assert_near(
        &fit.point,
        &least_squares(decay, &array![1.0, 3.0])?.point,
        1e-5,
    );
    Ok(())
}

#[test]
fn a_fit_that_is_no_minimum_or_not_identified_is_an_error() -> Result<(), Error> {
    let start = array![1.0, 3.0, 2.0];
    let product = |p: Vector| decay(Var::from_iter([p.at(0) * p.at(2), p.at(1)]));
    let Error::Other(error) =
        assert_fails(least_squares(product, &start), "[0, 2] are not identified")
    else {
        panic!()
    };
    assert_near(
        &error.downcast_ref::<NotIdentified>().unwrap().scalars[1..2],
        &[0.8097533728],
        1e-7,
    );
    let fixed = LeastSquares::new()
        .bounds([-9.0, -9.0, 2.0], [9.0, 9.0, 2.0])
        .fit(product, &start)?;
    assert!(fixed.standard_errors[2].is_nan() && fixed.standard_errors[0] > 0.0);
    assert_fails(least_squares(decay, &start), "[2] are not identified");

    let Error::Other(error) = assert_fails(
        LeastSquares::new().max_iterations(2).fit(decay, &start),
        "taken 2 steps",
    ) else {
        panic!()
    };
    assert!(error.is::<NotConverged>());
    let unbounded: [fn(Vector) -> Result<Vector, Error>; 3] = [
        |x| Ok(x.recip() + 1.0e-3 * x.recip().signum()),
        |x| Ok((x - 1.0).abs() + 1.0),
        |x| Ok((-x).exp()),
    ];
    for residuals in unbounded {
        assert_fails(least_squares(residuals, &array![3.3]), "least_squares");
    }
    Ok(())
}

#[test]
fn bad_options_are_named() {
    let (fit, plain) = (
        |options: LeastSquares| options.fit(decay, &array![1.0, 3.0]),
        LeastSquares::new,
    );
    assert_fails(
        fit(plain().weights([1.0])),
        "weights must have 20 elements, but has 1",
    );
    assert_fails(
        fit(plain().weights(waves(20))),
        "weights must be finite and not negative",
    );
    assert_fails(
        fit(plain().bounds([0.0, 0.0], [1.0, 2.0])),
        "within the bounds, but is 3.0 at index [1]",
    );
    assert_fails(
        fit(plain().bounds([0.0, 4.0], [1.0, 2.0])),
        "the upper bound must be",
    );
    assert_fails(fit(plain().loss(Loss::Huber(0.0))), "the scale of the loss");
    assert_fails(
        least_squares(|x: Vector| Ok(x.ln()), &array![1.0, -1.0]),
        "the residuals must be finite, but is NaN at index [1]",
    );
    assert_fails(
        least_squares(|x: Vector| Ok(x.sqrt() - 1.0), &array![1.0, 0.0]),
        "the Jacobian must be finite, but is inf at index [1, 1]",
    );
}
