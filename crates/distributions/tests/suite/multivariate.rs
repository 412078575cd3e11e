//! Distributions of vectors and matrices.

use autodiff_tape::try_value_and_gradient;
use chainrules_core::tangent::flatten;
use chainrules_core::{Dense, Error, Real};
use distributions::*;
use measure_base::{Measure, Unconstrained};
use ndarray::{Array, Array1, Array2, Array3, Axis, Dimension, array, stack};
use rand::distr::Distribution;

use crate::through::through;
use crate::{assert_close, rng};

fn scale() -> Array2<f64> {
    array![[2.0, 0.5, -0.25], [0.5, 1.0, 0.125], [-0.25, 0.125, 1.5]]
}

/// Each element's mean and variance over seeded draws is within five standard errors of the formulas'.
#[track_caller]
fn check_draws<D: Dimension + 'static>(
    d: &(impl Measure<Variate = Dense<D>, Scalar = f64> + Distribution<Array<f64, D>>),
    mean: Array<f64, D>,
    variance: Array<f64, D>,
) -> Vec<Array<f64, D>> {
    let draws = Vec::from_iter(d.sample_iter(rng()).take(4000));
    assert!(draws[..50].iter().all(|draw| d.insupport(draw)));
    for (i, (&mean, &variance)) in mean.iter().zip(&variance).enumerate() {
        let residuals =
            Array1::from_iter(draws.iter().map(|draw| draw.iter().nth(i).unwrap() - mean));
        assert_mean(&residuals, 0.0);
        assert_mean(&residuals.powi(2), variance);
    }
    draws
}

#[track_caller]
fn assert_mean(terms: &Array1<f64>, want: f64) {
    let (got, error) = (
        terms.mean().unwrap(),
        terms.std(1.0) / (terms.len() as f64).sqrt(),
    );
    assert!(
        (got - want).abs() <= 5.0 * error + 1e-12,
        "a mean is {got} ± {error}, not {want}"
    );
}

#[test]
fn draws_have_their_moments() -> Result<(), Error> {
    let (mu, alpha) = (array![0.5, -1.0, 0.25], array![0.4, 2.0, 3.5]);
    macro_rules! check {
        (vectors: $($vector:expr),*; others: $($other:expr),*) => {
            $(
                let d = $vector?;
                let (draws, mean) = (check_draws(&d, d.mean(), d.variance()), d.mean());
                assert_mean(&draws.iter().map(|x| (x[0] - mean[0]) * (x[2] - mean[2])).collect(), d.covariance()[(0, 2)]);
            )*
            $(
                let d = $other?;
                check_draws(&d, d.mean(), d.variance());
            )*
        };
    }
    check! {
        vectors: MvNormal::new(&mu, scale()), MvNormal::diagonal(&mu, &alpha), MvStudentT::new(9.0, &mu, scale()),
            Dirichlet::new(&alpha), Multinomial::new(12, &[0.2, 0.3, 0.5]), DirichletMultinomial::new(12, &alpha);
        others: MvLogNormal::new(&mu, scale() * 0.1), Wishart::new(4.5, scale()), Wishart::with_rank(2, scale()),
            LKJ::new(4, 0.7), LKJCholesky::new(4, 2.0), MatrixBeta::new(3, 4.5, 7.0),
            MatrixNormal::new(Array2::<f64>::ones((2, 3)), array![[2.0, 0.5], [0.5, 1.0]], scale())
    }
    let inverse = InverseWishart::new(14.0, scale())?;
    check_draws(&inverse, inverse.mean()?, inverse.variance()?);
    Ok(())
}

#[test]
fn a_wishart_has_its_summaries() -> Result<(), Error> {
    let d = Wishart::new(6.5, scale())?;
    let draws = check_draws(&d, d.mean(), d.variance());
    assert_mean(&-d.logpdf_each(&draws), d.entropy()?);
    assert_mean(
        &draws
            .iter()
            .map(|x| chainrules_linalg::det(x).ln())
            .collect(),
        d.mean_log_det(),
    );
    assert_mean(
        &draws
            .iter()
            .map(|x| (x - d.mean())[(0, 1)] * (x - d.mean())[(1, 2)])
            .collect(),
        d.covariance((0, 1), (1, 2)),
    );
    let inverse = InverseWishart::new(6.5, scale())?;
    let slopes = [
        try_value_and_gradient(|x| Ok(d.logpdf(x)), &d.mode()?)?.1,
        try_value_and_gradient(|x| Ok(inverse.logpdf(x)), &inverse.mode())?.1,
    ];
    assert_close(&flatten(&slopes), &[0.0; 18], 0.0);

    let singular = Wishart::with_rank(2, scale())?;
    assert!(
        singular.entropy().is_err()
            && singular.mode().is_err()
            && singular.mean_log_det() == f64::NEG_INFINITY
    );
    assert!(InverseWishart::new(4.0, scale())?.mean().is_err());
    Ok(())
}

#[test]
fn the_check_values_of_the_wishart_densities_hold() -> Result<(), Error> {
    let (s, x) = (
        array![[2.0, 0.5], [0.5, 1.0]],
        array![[3.0, 1.0], [1.0, 2.0]],
    );
    let wishart = try_value_and_gradient(|df| Ok(Wishart::new(df, &s)?.logpdf(&x)), &4.0)?;
    let inverse = try_value_and_gradient(|df| Ok(InverseWishart::new(df, &s)?.logpdf(&x)), &4.0)?;
    assert_close(
        &flatten(&(wishart, inverse)),
        &[
            -5.252969761469,
            -0.397873272849,
            -8.337972545178,
            -1.447695397348,
        ],
        1e-11,
    );
    Ok(())
}

#[test]
fn the_rules_are_right_through_the_constraints() {
    fn f<S: Real<Base = f64>>(theta: &[S]) -> Result<Vec<S>, Error> {
        let mut p = Unconstrained::new(theta);
        let (a, b, l, r, lr) = (
            p.covariance(2),
            p.covariance(2),
            p.covariance_cholesky(2),
            p.correlation(3),
            p.correlation_cholesky(3),
        );
        let (mu, x, share, df, m) = (
            p.vector(2),
            p.positive_vector(2),
            p.simplex(2),
            p.lower(1.0)?,
            p.matrix(2, 2),
        );
        let (z, [a, b, l, m]) = (p.vector(2), [a, b, l, m].map(chainrules_core::to_scalars));
        let [z, mu, x, share] = [z, mu, x, share].map(chainrules_core::to_scalars);
        let singular = Array2::from_shape_fn((2, 2), |(i, j)| z[i] * z[j]);
        Ok(vec![
            MvNormal::new(&mu, &a)?.loglikelihood(&m),
            MvNormal::from_cholesky(&mu, &l)?.logpdf(&x),
            MvNormal::diagonal(&mu, df)?.logpdf(&x),
            MvLogNormal::diagonal(&mu, &share)?.logpdf(&x),
            MvLogNormal::new(&mu, &a)?.logpdf(&x),
            MvStudentT::new(df, &mu, &a)?.loglikelihood(&m),
            Dirichlet::new(&x)?.logpdf(&share),
            Dirichlet::new(x.mapv(|x| x * 1e4))?.logpdf(&share) * 1e-4,
            Multinomial::new(5, &share)?.logpdf(&[2, 3]),
            DirichletMultinomial::new(5, &x)?.loglikelihood(&array![[0, 5], [2, 3]]),
            Wishart::new(df, &a)?.logpdf(&b),
            Wishart::with_rank(1, &a)?.logpdf(&singular),
            InverseWishart::new(df, &a)?.logpdf(&b),
            LKJ::new(3, df)?.logpdf(r),
            LKJCholesky::new(3, df)?.logpdf(lr),
            MatrixNormal::new(&m, &a, &b)?.logpdf(&l),
            MatrixBeta::new(2, df, x[0] + 1.0)?.logpdf(a.mapv(|a| a * 0.1)),
            p.log_jacobian(),
        ])
    }
    through!(f).check(
        "multivariate",
        &Vec::from_iter((1..=27).map(|i| 0.5 * f64::from(i).sin())),
    );
}

#[test]
fn a_batch_gives_each_sample_its_own_density() -> Result<(), Error> {
    let (good, bad) = (scale() * 2.0, -scale());
    let batch = stack![
        Axis(0),
        scale(),
        bad,
        good,
        Array2::from_elem((3, 3), f64::NAN)
    ];
    let d = Wishart::new(4.5, scale())?;
    let want = [d.logpdf(scale()), f64::NEG_INFINITY, d.logpdf(&good)];
    assert!(d.logpdf(&batch).to_vec()[..3] == want && d.logpdf(&batch)[3].is_nan());
    assert_eq!(
        d.logpdf_each(&array![[scale(), bad, good.clone()]]),
        array![want]
    );
    assert_eq!(
        (
            d.logpdf(&Array3::<f64>::zeros((0, 3, 3))).len(),
            d.logpdf_each(&Vec::<Array2<f64>>::new()).len()
        ),
        (0, 0)
    );

    // A sample outside the support leaves the gradients of the others as they are.
    let rows = |s, x| Ok(MvLogNormal::new(&[0.0; 3], s)?.logpdf(x));
    let mixed = try_value_and_gradient(
        |(s, x)| rows(s, x).map(|y| y.at(1)),
        (&scale(), &array![[-1.0, 1.0, 1.0], [1.0, 2.0, 3.0]]),
    )?;
    let alone = try_value_and_gradient(
        |(s, x)| rows(s, x).map(|y| y.at(0)),
        (&scale(), &array![[1.0, 2.0, 3.0]]),
    )?;
    assert_eq!(
        (
            mixed.0,
            &mixed.1.0,
            mixed.1.1.row(1),
            mixed.1.1.row(0).sum()
        ),
        (alone.0, &alone.1.0, alone.1.1.row(0), 0.0)
    );
    Ok(())
}

#[test]
#[should_panic(expected = "MvNormal: the shapes [3] and [4, 2] do not match")]
fn a_batch_of_the_wrong_width_panics() {
    MvNormal::new(&[0.0; 3], scale())
        .unwrap()
        .logpdf(&Array2::<f64>::zeros((4, 2)));
}

#[test]
fn an_invalid_parameter_is_named() {
    let (mu, lopsided, indefinite) = (
        array![0.0, 0.0],
        array![[1.0, 0.5], [0.25, 1.0]],
        array![[1.0, 2.0], [2.0, 1.0]],
    );
    for (error, words) in [
        (
            MvNormal::new(&mu, &lopsided).err(),
            "MvNormal: cov must be symmetric",
        ),
        (
            MvNormal::new(&mu, &indefinite).err(),
            "MvNormal: cov must be positive definite",
        ),
        (
            MvNormal::new(&mu, scale()).err(),
            "MvNormal: the shapes [2] and [3, 3] do not match",
        ),
        (
            MvNormal::new(&mu, &lopsided * f64::NAN).err(),
            "MvNormal: cov must be finite, but is NaN",
        ),
        (
            MvNormal::new(&mu, Array2::<f64>::ones((2, 3))).err(),
            "the shapes [2, 3] and [2, 2]",
        ),
        (
            MvLogNormal::from_cholesky(&mu, &lopsided).err(),
            "MvLogNormal: chol must be 0 above its diagonal, but is 0.5",
        ),
        (
            MvNormal::diagonal(&mu, &[1.0; 3]).err(),
            "the shapes [2] and [3]",
        ),
        (
            Wishart::new(1.5, scale()).err(),
            "Wishart: df must be whole, or above",
        ),
        (
            Wishart::new(f64::NAN, scale()).err(),
            "Wishart: df must be positive and finite, but is NaN",
        ),
        (
            InverseWishart::new(2.0, scale()).err(),
            "InverseWishart: df must be finite, and above",
        ),
        (
            Dirichlet::new(&[1.0, 0.0]).err(),
            "Dirichlet: alpha must be positive and finite, but is 0.0",
        ),
        (
            Multinomial::new(3, &[0.5, 0.25]).err(),
            "Multinomial: the sum of p must be 1, but is 0.75",
        ),
        (LKJ::new(3, -1.0).err(), "LKJ: eta must be positive"),
        (MatrixBeta::new(3, 5.0, 2.0).err(), "MatrixBeta: n2 must be"),
        (
            MatrixNormal::new(&lopsided, scale(), scale()).err(),
            "the shapes [2, 2] and [3, 3]",
        ),
    ] {
        assert!(
            error.is_some_and(|error| error.to_string().contains(words)),
            "{words}"
        );
    }
}

#[test]
fn the_density_of_a_factor_is_that_of_its_matrix_times_the_jacobian() -> Result<(), Error> {
    use autodiff_tape::{Var, try_value_and_gradient};
    use chainrules_core::tangent::flatten;
    use measure_base::Unconstrained;

    let point = (&4.5, &array![0.2, -0.4, 0.1], &array![0.3, 0.8, -0.5]);
    let density = |of_factor: bool| {
        let f = |(df, scale, u): (Var<f64>, Var<_>, Var<_>)| {
            let (prior, mut p) = (
                InverseWishart::new(df, Unconstrained::new(scale).covariance(2))?,
                Unconstrained::new(u),
            );
            let y = if of_factor {
                prior.cholesky_logpdf(p.covariance_cholesky(2))
            } else {
                prior.logpdf(p.covariance(2))
            };
            Ok(y + p.log_jacobian())
        };
        try_value_and_gradient(f, point).map(|result| flatten(&result))
    };
    let (got, want) = (density(true)?, density(false)?);
    assert!(
        got.iter()
            .zip(&want)
            .all(|(a, b)| (a - b).abs() < 1e-12 * b.abs()),
        "{got:?} is not {want:?}"
    );
    let prior = InverseWishart::new(3.0, array![[1.0, 0.0], [0.0, 1.0]])?;
    assert_eq!(
        prior.cholesky_logpdf(array![[1.0, 0.5], [0.0, 1.0]]),
        f64::NEG_INFINITY
    );
    Ok(())
}

#[test]
fn student_t_from_a_cholesky_factor() -> Result<(), Error> {
    let (mu, l, x) = (
        array![0.5, -1.0],
        array![[2.0, 0.0], [0.5, 1.5]],
        array![1.0, 2.0],
    );
    let whole = MvStudentT::new(4.0, &mu, l.dot(&l.t()))?.logpdf(&x);
    assert_close(
        &[MvStudentT::from_cholesky(4.0, &mu, &l)?.logpdf(&x)],
        &[whole],
        1e-14,
    );
    assert!(MvStudentT::from_cholesky(4.0, &mu, l.t()).is_err());
    Ok(())
}
