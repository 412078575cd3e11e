//! Integrals against closed forms, and Fourier transforms in a model.

use std::f64::consts::PI;

use autodiff::fft::{fft, ifft, irfft, rfft};
use autodiff::quadrature::{Quadrature, integrate};

use super::*;

const INFINITY: f64 = f64::INFINITY;

/// The value, and the slope in the parameter.
fn of(
    f: fn(Var<f64>, Var<f64>) -> Var<f64>,
    [low, high]: [f64; 2],
    p: f64,
) -> Result<[f64; 2], Error> {
    try_value_and_gradient(|p| integrate(f, low, high, p), &p).map(Into::into)
}

#[test]
fn slopes_are_controlled_where_the_value_is_flat() -> Result<(), Error> {
    fn wavy<S: Real<Base = f64>>(p: S) -> Result<S, Error> {
        integrate(
            |x: S, p: S| (p * p + p).sin() * (x * 200.0).sin() + 1.0,
            S::zero(),
            S::one(),
            p,
        )
    }
    let want = (1.0 - 200.0_f64.cos()) / 200.0;
    assert_near(
        &[try_gradient(wavy, &0.0)?, try_derivative(wavy, 0.0)?],
        &[want; 2],
        1e-9,
    );
    assert_near(&try_hessian(wavy, &0.0)?, &[2.0 * want], 1e-9);
    assert_near(&[wavy(0.0)?], &[1.0], 1e-14);
    assert_near(
        &of(|x, p| p.sin() * (20.0 * x).sin(), [0.0, 1.0], 0.0)?,
        &[0.0, (1.0 - 20.0_f64.cos()) / 20.0],
        1e-9,
    );
    assert_fails(
        try_gradient(|p: Var<f64>| try_gradient(wavy, &p), &0.0),
        "reverse mode cannot",
    );
    Ok(())
}

#[test]
fn infinite_limits_and_singular_ends() -> Result<(), Error> {
    let root = PI.sqrt();
    assert_near(
        &of(|x, p| (-p * x * x).exp(), [-INFINITY, INFINITY], 4.0)?,
        &[root / 2.0, -root / 16.0],
        1e-9,
    );
    assert_near(
        &of(|x, p| (p * x).exp(), [0.0, -INFINITY], 2.0)?,
        &[-0.5, 0.25],
        1e-9,
    );
    assert_near(
        &of(|x, p| x.powf(-p), [1.0, INFINITY], 1.25)?,
        &[4.0, -16.0],
        1e-7,
    );
    assert_near(
        &of(|x, p| x.powf(-p), [1e20, INFINITY], 2.0)?[..1],
        &[1e-20],
        1e-8,
    );
    assert_near(
        &of(|x, p| x.powf(p), [0.0, 1.0], -0.75)?,
        &[4.0, -16.0],
        1e-7,
    );
    assert_near(
        &of(|x, p| p / (1.0 - x * x).sqrt(), [-1.0, 1.0], 2.0)?,
        &[2.0 * PI, PI],
        1e-9,
    );
    assert_near(
        &of(|x, p| (-(x - p).powi(2)).exp(), [-INFINITY, INFINITY], 40.0)?,
        &[root, 0.0],
        1e-8,
    );
    assert_eq!(of(|x, p| x * p, [INFINITY, INFINITY], 1.0)?, [0.0, 0.0]);
    Ok(())
}

#[test]
fn kinks_fixed_jumps_and_cancellation_are_borne() -> Result<(), Error> {
    assert_near(
        &of(|x, p| (x - p).abs(), [0.0, 1.0], 0.3)?,
        &[0.29, -0.4],
        1e-7,
    );
    assert_near(
        &of(|x, p| if x < 0.3 { p } else { p * p }, [0.0, 1.0], 2.0)?,
        &[3.4, 3.1],
        1e-7,
    );
    assert_near(
        &of(|x, p| (p * x.exp()).ln() - p.ln(), [0.0, 1.0], 0.7)?,
        &[0.5, 0.0],
        1e-12,
    );
    assert!(
        of(|x, p| p * x.sin(), [0.0, 2.0 * PI], 1.0)?
            .iter()
            .all(|x| x.abs() < 1e-14)
    );
    Ok(())
}

#[test]
fn what_cannot_be_integrated_is_an_error() {
    assert!(assert_fails(of(|x, p| p / x, [0.0, 1.0], 1.0), "diverges").is_rejection());
    assert_fails(of(|x, p| (p * x).sin(), [0.0, INFINITY], 1.0), "diverges");
    assert_fails(of(|x, p| (p - x).ln(), [0.0, 1.0], 0.5), "NaN");
    assert_fails(
        of(|x, p| x * p, [0.0, f64::NAN], 1.0),
        "high must be a number",
    );
    assert!(
        !assert_fails(
            of(|x, p| if x < p { x } else { x * 3.0 }, [0.0, 1.0], 0.3),
            "jumps at x = 3.0"
        )
        .is_rejection()
    );
    assert_fails(
        Quadrature::new()
            .rtol(-1.0)
            .integrate(|x: f64, p: f64| x * p, 0.0, 1.0, 1.0),
        "rtol must be",
    );
    assert_fails(
        integrate(
            |x: f64, s: f64| Ok(Normal::new(0.0, s)?.logpdf(x).exp()),
            0.0,
            1.0,
            -1.0,
        ),
        "sigma must be positive",
    );
}

#[test]
fn limits_and_bundled_parameters_compile() -> Result<(), Error> {
    let mass = |x: Vector| {
        let density = |t: Var<f64>, p: Var<(f64, f64)>| {
            Ok(Normal::new(p.split().0, p.split().1)?.logpdf(t).exp())
        };
        integrate(density, x.at(2), INFINITY, bundle((x.at(0), x.at(1).exp())))
    };
    let (got, x) = (try_value_and_gradient(mass, &waves(3))?, waves(3));
    let want = try_value_and_gradient(
        |x| Ok(Normal::new(x.at(0), x.at(1).exp())?.logccdf(x.at(2)).exp()),
        &x,
    )?;
    assert_near(
        got.1.iter().chain([&got.0]),
        want.1.iter().chain([&want.0]),
        1e-9,
    );
    differentiates_and_compiles(3, &mass);
    Ok(())
}

#[test]
fn transforms_and_complex_arithmetic_compile() {
    for n in [7, 70] {
        differentiates_and_compiles(2 * n, &|x| {
            let (a, b) = (x.slice(s![..n]), x.slice(s![n..]));
            let correlation = irfft(rfft(a, Axis(0)) * rfft(b, Axis(0)).conj(), n, Axis(0));
            let turned = ifft(
                fft(complex(a, b), Axis(0)) * complex(x.at(0), 1.0).exp(),
                Axis(0),
            );
            Ok(((correlation + turned.im()) * waves(n)).sum() + turned.abs().sum())
        });
    }
}
