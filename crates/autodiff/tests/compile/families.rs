//! The densities and tails of every family compile.

use autodiff::prelude::*;

use crate::{Matrix, Scalar, Vector, compare, compiles, points, weighed};

/// `a` is near 2.5, `b` near 1.5, `m` near 0 and `p` near 0.4. The observations are few, and then enough for a loop.
macro_rules! univariate {
    ($test:ident at $x:expr; |$a:ident, $b:ident, $m:ident, $p:ident| $($family:expr),* $(,)?) => {
        #[test]
        #[allow(unused_variables)]
        fn $test() {$(
            println!("{}", stringify!($family));
            for len in [3, 70] {
                let x = Array1::from_shape_fn(len, |i| $x[i % 3]);
                compiles(4, &|theta| {
                    let [$a, $b, $m, $p] = std::array::from_fn(|i| [2.5, 1.5, 0.0, 0.4][i] + 0.05 * theta.at(i));
                    let family = $family?;
                    let tails = family.logcdf(&x) + 0.5 * family.logccdf(&x) + family.cdf(&x);
                    Ok(family.loglikelihood(&x) + weighed(family.logpdf(&x) + tails) + family.logpdf(x[1]))
                });
            }
        )*}
    };
}

univariate! { on_the_line at [0.3, 0.5, 0.9]; |a, b, m, p|
    Arcsine::new(m, a), Beta::new(a, b), BetaPrime::new(a, b), Biweight::new(m, a), Cauchy::new(m, a), Chi::new(a),
    ChiSquared::new(a), Cosine::new(m, a), Epanechnikov::new(m, a), Erlang::new(3.0, b), Exponential::new(a),
    FDist::new(a, b), Frechet::new(a, b), Gamma::with_rate(a, b), GeneralizedExtremeValue::new(m, a, p),
    GeneralizedPareto::new(m, a, p), Gumbel::new(m, a), InverseGamma::new(a, b), InverseGaussian::new(a, b),
    Kumaraswamy::new(a, b), Laplace::new(m, a), Levy::new(m, a), LogNormal::new(m, a), LogUniform::new(p * 0.5, a),
    Logistic::new(m, a), LogitNormal::new(m, a), Normal::new(m, a), NormalCanon::new(m, a),
    NormalInverseGaussian::new(m, a, b, p), PGeneralizedGaussian::new(m, a, b), Pareto::new(a, p * 0.5), Rayleigh::new(a),
    Semicircle::new(a), SkewNormal::new(m, a, b), StudentT::new(a, m, b), SymTriangular::new(m, a), Triangular::new(m, a, p),
    Triweight::new(m, a), TruncatedNormal::new(m, b, -p, a), Uniform::new(m, a), VonMises::new(m, a), Weibull::new(a, b),
    BetaProportion::new(p, a), ExGaussian::new(m, a, b), HalfCauchy::new(a), HalfNormal::new(a), HalfStudentT::new(a, b),
}

univariate! { of_counts at [0.0, 1.0, 2.0]; |a, b, m, p|
    BetaBinomial::new(5.0, a, b), Binomial::new(5.0, p), BinomialLogit::new(5.0, m), Geometric::new(p),
    NegativeBinomial::new(a, p), NegativeBinomial2Log::new(m, a), Poisson::new(a), PoissonLog::new(m), Skellam::new(a, b),
    Categorical::new(Var::from_iter([a, b, m, p]).softmax()), CategoricalLogit::new(Var::from_iter([a, b, m, p])),
    OrderedLogistic::new(m, Var::from_iter([p, b, a])), PoissonBinomial::new(Var::from_iter([a, b, m, p]).logistic()),
    NegativeBinomial2::new(a, b), OrderedProbit::new(m, Var::from_iter([p, b, a])),
    Poisson::new(a)?.truncated(0.0, 4.0), Mixture::new(Var::from_iter([p, 1.0 - p]), [Poisson::new(a)?, Poisson::new(b)?]),
}

univariate! { of_trials at [0.0, 0.0, 0.0]; |a, b, m, p| Bernoulli::new(p), BernoulliLogit::new(m) }

univariate! { wrapped at [0.3, 0.5, 0.9]; |a, b, m, p|
    Cauchy::new(m, b)?.truncated(0.0, f64::INFINITY), Gamma::new(a, b)?.truncated(p * 0.5, a), Gamma::new(a, b)?.affine(m, p),
    Mixture::new(Var::from_iter([p, 1.0 - p]), [Normal::new(m, a)?, Normal::new(p, b)?]),
    Mixture::new(&[0.3, 0.7], (Weibull::new(a, b)?, StudentT::new(a, m, b)?)),
}

univariate! { with_atoms at [0.0, 1.0, 3.0]; |a, b, m, p|
    Normal::new(m, a)?.censored(0.0, 4.0), Poisson::new(a)?.hurdle(p), NegativeBinomial2Log::new(m, a)?.zero_inflated_logit(m),
    LogNormal::new(m, a)?.hurdle_logit(m), Weibull::new(a, b)?.zero_inflated(p), StudentT::new(a, m, b)?.interval_censored(4.0),
}

#[test]
fn censored_and_truncated_by_observation() {
    for len in [3, 70] {
        let k = Array1::from_shape_fn(len, |i| (i % 3) as f64);
        let (times, is_censored) = (&k + 0.5, k.mapv(|k| k == 1.0));
        let ends = Array1::from_shape_fn(len, |i| [0.5, f64::INFINITY, 3.0][i % 3]);
        compiles(len + 1, &|theta| {
            let (x, s) = (theta.slice(s![1..]), theta.at(0).exp());
            let weights = stack(Axis(1), (x, x * s)).softmax_axis(Axis(1));
            Ok(Weibull::new(s, x.exp())?
                .truncated(&k / 2.0, f64::INFINITY)?
                .right_censored(&is_censored)?
                .loglikelihood(&times)
                + Logistic::new(x, s)?
                    .left_censored(&is_censored)?
                    .loglikelihood(&times)
                + LogNormal::new(x, s)?
                    .interval_censored(&ends)?
                    .loglikelihood(&times)
                + PoissonLog::new(x)?.hurdle_logit(x * s)?.loglikelihood(&k)
                + NegativeBinomial2::new(x.exp(), s)?
                    .truncated(1.0, f64::INFINITY)?
                    .loglikelihood(&k + 1.0)
                + Mixture::by_row(weights, [Normal::new(x, s)?, Normal::new(-x, s)?])?
                    .loglikelihood(&k))
        });
    }
}

#[test]
fn with_a_parameter_per_observation() {
    for len in [3, 70] {
        let k = Array1::from_shape_fn(len, |i| (i % 3) as f64);
        compiles(len + 2, &|theta| {
            let (x, s, cutpoints) = (
                theta.slice(s![2..]),
                theta.at(0).exp(),
                theta.slice(s![..2]).exp().cumsum(),
            );
            let logits = stack(Axis(1), (x, x.sin(), x * s));
            Ok(Normal::new(x, x.exp())?.loglikelihood(&k)
                + StudentT::new(s, x, 2.0)?.loglikelihood(x.sin())
                + weighed(Gamma::new(x.exp(), s)?.logcdf(x.cosh()))
                + Normal::new(x, s)?
                    .truncated(-1.0, f64::INFINITY)?
                    .loglikelihood(&k)
                + Mixture::new(&[0.3, 0.7], [Normal::new(x, s)?, Normal::new(-x, s)?])?
                    .loglikelihood(&k)
                + NegativeBinomial2Log::new(x, s)?.loglikelihood(&k)
                + BinomialLogit::new(&k + 1.0, x)?.loglikelihood(&k)
                + OrderedLogistic::new(x, cutpoints)?.loglikelihood(&k)
                + OrderedProbit::new(x, cutpoints)?.loglikelihood(&k)
                + Hypergeometric::new(&k + 2.0, 5.0, 3.0)?.loglikelihood(&k)
                + CategoricalLogit::new(logits)?.loglikelihood(&k)
                + Categorical::new(logits.softmax_axis(Axis(1)))?.loglikelihood(&k)
                + Kolmogorov::new()?.loglikelihood(x.exp()))
        });
    }
}

#[test]
fn regressions() {
    for rows in [5, 300] {
        let x = DesignMatrix::new(&Array2::from_shape_fn((rows, 3), |(i, j)| {
            ((3 * i + j) as f64).sin()
        }))
        .unwrap();
        let k = Array1::from_shape_fn(rows, |i| (i % 2) as f64);
        compiles(5, &|theta| {
            let (a, b, s) = (theta.at(0), theta.slice(s![2..]), theta.at(1).exp());
            Ok(NormalRegression::new(&x, a, b, s)?.loglikelihood(&k)
                + BernoulliLogitRegression::new(&x, a, b)?.loglikelihood(&k)
                + PoissonLogRegression::new(&x, a * &k, b)?.loglikelihood(&k)
                + NegativeBinomial2LogRegression::new(&x, a, b, s)?.loglikelihood(&k))
        });
    }
}

#[test]
fn of_vectors_and_matrices() {
    /// From a vector, a covariance, a number above the order, and rows of data.
    type Density = fn(Vector, Matrix, Scalar, &Array2<f64>) -> Result<Scalar, Error>;
    fn correlation(c: Matrix) -> Matrix {
        c / outer(c.diag().sqrt(), c.diag().sqrt())
    }
    let cases: [Density; 25] = [
        |v, c, _, y| Ok(MvNormal::with_covariance(v.sin() * y, c)?.loglikelihood(y)),
        |v, c, df, y| {
            Ok(weighed(MvNormal::with_precision(v + y, c)?.logpdf(y))
                + MvNormal::with_precision(df, c)?.logpdf(v))
        },
        |v, c, df, y| Ok(MvStudentT::with_scale(df, v * y, c)?.loglikelihood(y)),
        |v, c, _, y| {
            Ok(Dirichlet::by_row((v * y).exp())?
                .loglikelihood((c.diag() * y).softmax_axis(Axis(1))))
        },
        |v, _, _, y| {
            let (counts, logits) = (Array2::<f64>::ones(y.dim()), v * y);
            Ok(
                MultinomialLogit::by_row(v.len(), logits)?.loglikelihood(&counts)
                    + Multinomial::by_row(v.len(), logits.softmax_axis(Axis(1)))?
                        .loglikelihood(&counts)
                    + DirichletMultinomial::by_row(v.len(), logits.exp())?.loglikelihood(&counts)
                    + MultinomialLogit::new(v.len(), v)?.loglikelihood(&counts),
            )
        },
        |v, c, _, y| {
            let chain = HiddenMarkov::new(v.softmax(), c.softmax_axis(Axis(1)))?;
            Ok(chain.loglikelihood(v * y) + (chain.state_probabilities(v + y) * y).sum())
        },
        |v, c, df, y| {
            Ok(GpKernel::squared_exponential(df, c.diag())?
                .covariance(v + y)?
                .sin()
                .sum())
        },
        |v, c, df, y| {
            Ok(GpKernel::matern(1.5, df, v.at(0).exp())?
                .cross_covariance(c, y)?
                .sin()
                .sum()
                + GpKernel::periodic(df, 2.0, v.at(1).exp())?
                    .covariance(y.column(0))?
                    .sin()
                    .sum())
        },
        |v, c, _, y| Ok(MvNormal::new(v, c)?.loglikelihood(y)),
        |v, c, _, y| Ok(weighed(MvNormal::from_cholesky(v, cholesky(c)?)?.logpdf(y))),
        |v, c, _, y| {
            Ok(MvNormal::diagonal(v, c.diag())?.loglikelihood(y)
                + MvNormal::new(y.row(0), c)?.logpdf(v))
        },
        |v, _, _, y| Ok(MvNormal::new(y.row(0), Array2::<f64>::eye(v.len()))?.logpdf(v)),
        |v, c, _, y| {
            Ok(MvLogNormal::new(v, c)?.loglikelihood(y.exp())
                + MvLogNormal::new(v, c)?.logpdf(c.diag()))
        },
        |v, c, df, y| Ok(MvStudentT::new(df, v, c)?.loglikelihood(y)),
        |v, c, _, _| Ok(Dirichlet::new(c.diag())?.logpdf(v.softmax())),
        |v, _, _, _| {
            Ok(Multinomial::new(v.len(), v.softmax())?.logpdf(Array1::<f64>::ones(v.len())))
        },
        |v, _, _, _| {
            Ok(DirichletMultinomial::new(v.len(), v.exp())?.logpdf(Array1::<f64>::ones(v.len())))
        },
        |v, c, df, _| Ok(Wishart::new(df, c)?.logpdf(c + outer(v, v))),
        |v, c, df, _| Ok(InverseWishart::new(df, c + outer(v, v))?.logpdf(c)),
        |_, c, df, _| {
            Ok(InverseWishart::new(df, Array2::<f64>::eye(c.nrows()))?
                .cholesky_logpdf(cholesky(c)?))
        },
        |_, c, df, _| Ok(LKJ::new(c.nrows(), df)?.logpdf(correlation(c))),
        |_, c, df, _| Ok(LKJCholesky::new(c.nrows(), df)?.logpdf(cholesky(correlation(c))?)),
        |_, c, df, _| Ok(MatrixBeta::new(c.nrows(), df, df + 1.0)?.logpdf(c / trace(c))),
        |v, c, _, _| Ok(MatrixNormal::new(outer(v, v), c, c + outer(v, v))?.logpdf(c.sin())),
        |v, c, _, _| {
            Ok(Product::new(Vec::from_iter(
                v.iter().map(|mu| Normal::new(mu, 2.0).unwrap()),
            ))?
            .logpdf(c.diag()))
        },
    ];
    for (case, density) in cases.into_iter().enumerate() {
        for (order, rows) in [(2, 3), (4, 70), (18, 20)] {
            println!("case {case} of order {order}");
            let y = Array2::from_shape_fn((rows, order), |(i, j)| ((5 * i + j) as f64).sin());
            compiles(2 * order + 1, &|theta| {
                let (v, w) = (theta.slice(s![..order]), theta.slice(s![order..2 * order]));
                density(
                    v,
                    outer(w, w) + from_diag(w.exp()),
                    theta.at(2 * order).exp() + order as f64,
                    &y,
                )
            });
        }
    }
}

#[test]
fn as_measures() {
    use autodiff::measures::{Lebesgue, Measure, StdExponential, StdNormal, power};
    compiles(3, &|x| {
        Ok(power(StdNormal, 3).logdensityof(x)
            + StdExponential.logdensityof(x.at(0).exp())
            + Lebesgue::REALS.logdensityof(x.at(1))
            + Gamma::new(x.at(1).exp(), 2.0)?.logdensityof(x.at(2).exp()))
    });
}

#[test]
fn invalid_parameters_and_points_outside_a_support_get_the_tapes_answers() {
    for len in [1, 21, 70] {
        let y = Array1::linspace(0.1, 0.9, len);
        let cases: [&dyn Fn(Vector) -> Result<Scalar, Error>; 8] = [
            &|x| Ok(Normal::new(x.at(0), x.at(1))?.loglikelihood(&y)),
            &|x| {
                y.iter()
                    .map(|&y| Ok(Gamma::new(x.at(0), x.at(1))?.logpdf(y)))
                    .sum()
            },
            &|x| Ok(Uniform::new(0.0, x.at(1))?.loglikelihood(x.at(0) * &y)),
            &|x| Ok(LogNormal::new(0.0, 1.0)?.loglikelihood(x.at(0) * &y + x.at(1))),
            &|x| {
                Ok(Normal::new(0.0, 1.0)?
                    .truncated(-x.at(0), x.at(1))?
                    .loglikelihood(&y))
            },
            &|x| Ok(Dirichlet::new(&array![2.0, 3.0])?.logpdf(x / 2.0)),
            &|x| Ok(MvNormal::new(x, from_diag(x))?.logpdf(x * x)),
            &|x| {
                Ok(
                    Mixture::new(x / 2.0, [Normal::new(0.0, 1.0)?, Normal::new(1.0, 1.0)?])?
                        .loglikelihood(&y),
                )
            },
        ];
        let values = [
            1.0,
            0.5,
            1.5,
            2.0,
            0.0,
            -1.0,
            1e-310,
            f64::INFINITY,
            f64::NAN,
        ];
        let grid = Vec::from_iter(values.iter().flat_map(|&a| values.map(|b| vec![a, b])));
        for model in cases {
            assert!(compare(model, &grid).by_program > 0);
        }
    }
    // So does a point at which nothing can be traced.
    assert_eq!(
        compare(
            &|x| Ok(Normal::new(0.0, -x.at(0).exp())?.logpdf(1.0)),
            &points(1, 1.0)
        )
        .by_program,
        0
    );
}
