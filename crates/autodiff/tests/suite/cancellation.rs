//! Distributions where their usual formulas cancel. The expected values are from mpmath.

use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

#[track_caller]
fn assert_digits(got: f64, want: f64, tolerance: f64) {
    assert!(
        (got - want).abs() <= tolerance * want.abs(),
        "{got:e} is not {want:e}"
    );
}

#[test]
fn a_quantile_beside_a_bound() -> Result<(), Error> {
    let near = |mu| Normal::new(mu, 1.0)?.truncated(0.0, 3.0)?.quantile(1e-17);
    let (x, slope) = try_value_and_gradient(near, &0.5)?;
    assert_digits(x, 1.9463796740e-17, 1e-10);
    assert_digits(
        slope,
        try_check_gradient(near, &0.5)?.finite_difference,
        1e-6,
    );
    assert_digits(
        Normal::new(0.0, 1e18)?.truncated(0.0, 1.0)?.quantile(0.7)?,
        0.7,
        1e-12,
    );
    Ok(())
}

#[test]
fn draws_from_a_sliver() -> Result<(), Error> {
    let (sliver, mut rng) = (
        Normal::new(0.5, 1.0)?.truncated(0.0, 1e-16)?,
        StdRng::seed_from_u64(0),
    );
    let draws = Array1::<f64>::from_shape_simple_fn(2000, || rng.sample(sliver) * 1e16);
    assert_digits(draws.mean().unwrap(), 0.5, 0.05);
    assert_digits(draws.var(0.0), 1.0 / 12.0, 0.1);
    Ok(())
}

#[test]
fn slopes_in_a_parameter_that_hardly_matters() -> Result<(), Error> {
    let slope = |f: fn(Var<f64>) -> Result<Var<f64>, Error>, want| {
        try_gradient(f, &1e-12).map(|got| assert_digits(got, want, 1e-9))
    };
    slope(
        |r| Ok(Exponential::with_rate(r)?.truncated(1.0, 2.0)?.logpdf(1.25)),
        0.25,
    )?;
    slope(
        |r| Ok(Exponential::with_rate(r)?.truncated(1.0, 2.0)?.cdf(1.5)),
        0.125,
    )?;
    slope(
        |r| {
            Exponential::with_rate(r)?
                .truncated(1.0, 2.0)?
                .quantile(0.5)
        },
        -0.125,
    )?;
    slope(
        |r| Ok(Gamma::with_rate(2.5, r)?.truncated(0.0, 2.0)?.logpdf(1.25)),
        0.178571428571247,
    )?;
    slope(
        |r| {
            Ok(Weibull::new(1.0, r.recip())?
                .truncated(1.0, 2.0)?
                .logpdf(1.25))
        },
        0.25,
    )?;
    slope(
        |r| {
            Ok(Normal::new(0.5, r.sqrt().recip())?
                .truncated(1.0, 2.0)?
                .logpdf(1.25))
        },
        0.260416666666582,
    )?;
    slope(
        |r| Ok(Pareto::new(r, 0.5)?.truncated(1.0, 2.0)?.logpdf(1.25)),
        0.123430038965723,
    )?;
    slope(
        |r| Ok(Poisson::new(r)?.truncated(1.0, f64::INFINITY)?.logpdf(1.0)),
        -0.5,
    )
}

#[test]
fn matrices_with_many_degrees_of_freedom() -> Result<(), Error> {
    let (df, scale, offset) = (
        2.0_f64.powi(40),
        array![[2.0, 0.5], [0.5, 1.0]],
        array![[1.0, -1.0], [-1.0, 2.0]] / 2.0_f64.powi(20),
    );
    assert_digits(
        Wishart::new(df, array![[1.0 / df]])?.logpdf(array![[1.0]]),
        12.597431488,
        1e-10,
    );

    let far = Wishart::new(df, array![[1.0 / df]])?.logpdf(array![[1e-20]]);
    assert_digits(
        far,
        12.597431488 + (0.5 * df - 1.0) * 1e-20_f64.ln() + 0.5 * df,
        1e-14,
    );

    let x = &scale + &offset;
    let (y, slope) = try_value_and_gradient(|n| Ok(Wishart::new(n, &scale / df)?.logpdf(&x)), &df)?;
    assert_digits(y, 34.6463837142232, 1e-10);
    assert_digits(slope, 1.63486920799833e-6, 1e-8);
    assert_digits(
        Wishart::new(df, &scale / df)?.entropy()?,
        -35.7994443715217,
        1e-12,
    );

    let (inverse, l) = (InverseWishart::new(df, &scale * df)?, cholesky(&x)?);
    assert_digits(inverse.logpdf(&x), 34.6463891860084, 1e-10);
    assert_digits(
        inverse.cholesky_logpdf(&l),
        34.6463891860084 + (4.0 * l[(0, 0)].powi(2) * l[(1, 1)]).ln(),
        1e-10,
    );
    assert_digits(
        MatrixBeta::new(2, df, 3.0 * df)?.logpdf((Array2::<f64>::eye(2) + offset) / 4.0),
        40.395940594234,
        1e-10,
    );
    Ok(())
}

#[test]
fn correlations_at_the_extremes() -> Result<(), Error> {
    let x = array![[1.0, 1e-6, -2e-6], [1e-6, 1.0, 3e-6], [-2e-6, 3e-6, 1.0]];
    let (y, slope) = try_value_and_gradient(|eta| Ok(LKJ::new(3, eta)?.logpdf(&x)), &1e11)?;
    assert_digits(y, 34.8755580056331, 1e-12);
    assert_digits(slope, 9.999879998895e-13, 1e-8);

    let mut p = Unconstrained::new(&[-5.0_f64, -12.0, -8.0]);
    assert!(!LKJ::new(3, 2.0)?.logpdf(p.correlation(3)).is_finite());
    let mut p = Unconstrained::new(&[-5.0, -12.0, -8.0]);
    assert_digits(
        LKJCholesky::new(3, 2.0)?.logpdf(p.correlation_cholesky(3)) + p.log_jacobian(),
        -107.91165026,
        1e-10,
    );
    Ok(())
}

#[test]
fn draws_with_tiny_shapes_stay_in_range() -> Result<(), Error> {
    let mut rng = StdRng::seed_from_u64(0);
    let (student, chi) = (StudentT::new(0.01, 0.0, 1.0)?, Chi::new(0.01)?);
    // About 8 and 6 are due.
    assert!(
        (0..10_000)
            .filter(|_| !f64::is_finite(rng.sample(student)))
            .count()
            < 25
    );
    assert!((0..10_000).filter(|_| rng.sample(chi) == 0.0).count() < 25);
    let median = student.quantile(0.75)?;
    assert_digits(
        (0..10_000).filter(|_| rng.sample(student) > median).count() as f64,
        2500.0,
        0.06,
    );
    Ok(())
}
