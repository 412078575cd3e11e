//! Parameters and variates of each kind, and regressions.

use autodiff_tape::{Var, gradient, try_value_and_gradient, value_and_gradient};
use chainrules_core::Error;
use chainrules_core::tangent::flatten;
use distributions::*;
use ndarray::{Array1, Array2, array};

fn message<D: std::fmt::Debug>(result: Result<D, Error>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn an_invalid_parameter_is_named() {
    assert_eq!(
        message(Normal::new(f64::NAN, 1.0)),
        "Normal: mu must be finite, but is NaN"
    );
    assert_eq!(
        message(Cauchy::new(0.0, 0.0)),
        "Cauchy: sigma must be positive and finite, but is 0.0"
    );
    assert_eq!(
        message(StudentT::new(-1.0, 0.0, 1.0)),
        "StudentT: df must be positive and finite, but is -1.0"
    );
    assert_eq!(
        message(BernoulliLogit::new(f64::NAN)),
        "BernoulliLogit: logit_p must be a number, but is NaN"
    );
    assert_eq!(
        message(Normal::new(&[0.0; 2], &[1.0; 3])),
        "Normal: the shapes [2] and [3] do not match"
    );
}

#[test]
fn every_element_of_a_parameter_is_checked() {
    for set in chainrules_math::InstructionSet::available() {
        for position in 0..41 {
            for invalid in [0.0, -1.0, f64::INFINITY, f64::NAN] {
                let mut sigma = Array1::ones(41);
                assert!(set.run(|| Normal::new(0.0, &sigma)).is_ok());
                sigma[position] = invalid;
                assert!(
                    message(set.run(|| Normal::new(0.0, &sigma)))
                        .ends_with(&format!("but is {invalid:?} at index [{position}]"))
                );
            }
        }
    }
}

#[test]
fn logpdf_gives_one_value_per_sample() -> Result<(), Error> {
    let (mu, y) = (array![[0.0_f64], [1.0]], array![0.5, -1.0, 2.0]);
    let normal = Normal::new(&mu, 2.0_f64)?;
    let each: Array2<f64> = normal.logpdf(&y);
    for ((i, j), got) in each.indexed_iter() {
        assert!((got - Normal::new(mu[[i, 0]], 2.0)?.logpdf(y[j])).abs() < 1e-15);
    }
    assert!(each.dim() == (2, 3) && (each.sum() - normal.loglikelihood(&y)).abs() < 1e-14);
    Ok(())
}

#[test]
fn outside_the_support_the_density_is_minus_infinity_with_no_slope() {
    let bernoulli = |logit| {
        BernoulliLogit::new(logit)
            .unwrap()
            .loglikelihood(&[0.5, 1.0])
    };
    assert_eq!(
        value_and_gradient(bernoulli, &array![0.0, 0.0]),
        (f64::NEG_INFINITY, array![0.0, 0.5])
    );
    let normal = |(mu, sigma)| Normal::new(mu, sigma).unwrap().logpdf(f64::INFINITY);
    assert_eq!(
        value_and_gradient(normal, (&0.0, &1.0)),
        (f64::NEG_INFINITY, (0.0, 0.0))
    );
}

#[test]
fn a_nan_sample_is_not_taken_for_an_impossible_one() -> Result<(), Error> {
    assert!(
        Normal::new(0.0_f64, 1.0)?
            .loglikelihood(&[f64::NAN])
            .is_nan()
    );
    assert!(
        BernoulliLogit::new(0.0_f64)?
            .loglikelihood(&[f64::NAN])
            .is_nan()
    );
    assert!(
        gradient(
            |mu| Cauchy::new(mu, 1.0).unwrap().loglikelihood(&[f64::NAN]),
            &0.0_f64
        )
        .is_nan()
    );
    Ok(())
}

#[test]
fn a_regression_equals_its_plain_spelling() {
    for set in chainrules_math::InstructionSet::available() {
        for (rows, columns) in (0..70).map(|rows| (rows, rows % 4)) {
            let matrix =
                Array2::from_shape_fn((rows, columns), |(i, j)| ((3 * i + j) as f64).sin());
            let (x, y) = (
                DesignMatrix::new(&matrix).unwrap(),
                Array1::from_shape_fn(rows, |i| f64::from(i % 3 == 0)),
            );
            let point = (0.3, Array1::linspace(-1.0, 0.5, columns), 1.7);
            let fused = |p: Var<(f64, Array1<f64>, f64)>| {
                let (a, b, sigma) = p.split();
                Ok(NormalRegression::new(&x, a, b, sigma)?.loglikelihood(&y)
                    + BernoulliLogitRegression::new(&x, a, b)?.loglikelihood(&y))
            };
            let plain = |p: Var<(f64, Array1<f64>, f64)>| {
                let (a, b, sigma) = p.split();
                let eta = Var::from_iter(matrix.outer_iter().map(|row| a + (row * b).sum()));
                Ok(Normal::new(eta, sigma)?.loglikelihood(&y)
                    + BernoulliLogit::new(eta)?.loglikelihood(&y))
            };
            let got = flatten(&set.run(|| try_value_and_gradient(fused, &point)).unwrap());
            let want = flatten(&try_value_and_gradient(plain, &point).unwrap());
            assert!(
                got.iter()
                    .zip(&want)
                    .all(|(got, want)| (got - want).abs() < 1e-12),
                "{got:?} is not {want:?}"
            );
        }
    }
}

#[test]
fn a_regression_checks_its_matrix_and_parameters() {
    assert_eq!(
        message(DesignMatrix::new(&array![[f64::NAN]])),
        "DesignMatrix: x must be finite, but is NaN"
    );
    let x = DesignMatrix::new(&Array2::<f64>::ones((3, 2))).unwrap();
    assert_eq!(
        message(NormalRegression::new(&x, 0.0, &[1.0], 1.0)),
        "NormalRegression: the shapes [3, 2] and [1] do not match"
    );
    assert_eq!(
        message(NormalRegression::new(&x, &[0.0; 2], &[1.0; 2], 1.0)),
        "NormalRegression: the shapes [3, 2] and [2] do not match"
    );
    assert!(
        message(BernoulliLogitRegression::new(&x, 0.0, &[1.0, f64::NAN]))
            .contains("coefficients must be finite")
    );
}

#[test]
fn count_regressions_equal_their_plain_spelling() -> Result<(), Error> {
    let matrix = Array2::from_shape_fn((37, 2), |(i, j)| ((3 * i + j) as f64).sin());
    let (x, k) = (
        DesignMatrix::new(&matrix)?,
        Vec::from_iter((0..37_u32).map(|i| i * i % 11)),
    );
    let point = (&0.3, &array![-1.0, 0.5], &1.7);
    let fused = |(a, b, phi)| {
        Ok(PoissonLogRegression::new(&x, a, b)?.loglikelihood(&k)
            + NegativeBinomial2LogRegression::new(&x, a, b, phi)?.loglikelihood(&k))
    };
    let plain = |(a, b, phi): (Var<f64>, Var<Array1<f64>>, Var<f64>)| {
        let eta = a + chainrules_linalg::Matmul::matmul(&matrix, b);
        Ok(PoissonLog::new(eta)?.loglikelihood(&k)
            + NegativeBinomial2Log::new(eta, phi)?.loglikelihood(&k))
    };
    crate::assert_close(
        &flatten(&try_value_and_gradient(fused, point)?),
        &flatten(&try_value_and_gradient(plain, point)?),
        1e-12,
    );
    Ok(())
}
