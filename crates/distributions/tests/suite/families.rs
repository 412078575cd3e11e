//! Each univariate family against SciPy 1.17, whose answers scipy_table.py wrote down.

use std::collections::HashMap;

use chainrules_core::{Error, Point, Real};
use distributions::*;

use rand::distr::Distribution;

use crate::through::through;
use crate::{assert_close, rng};

const PROBABILITIES: [f64; 11] = [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98];

#[derive(serde::Deserialize)]
struct Entry {
    /// The quantiles at [`PROBABILITIES`].
    x: Vec<f64>,
    cdf: Vec<f64>,
    logpdf: Vec<f64>,
    moments: [Option<f64>; 2],
}

fn entry(name: &str) -> Entry {
    let mut table: HashMap<String, Entry> =
        serde_json::from_str(include_str!("scipy_table.json")).unwrap();
    table.remove(name).unwrap()
}

trait Plain: Univariate<Variate = Point, Scalar = f64> + Moments + Distribution<f64> {}
impl<D: Univariate<Variate = Point, Scalar = f64> + Moments + Distribution<f64>> Plain for D {}

fn check_values(
    d: &impl Plain,
    Entry {
        x,
        cdf,
        logpdf,
        moments,
    }: &Entry,
) {
    assert_close(&d.logpdf(x).to_vec(), logpdf, 1e-9);
    assert_close(
        &[d.loglikelihood(x), d.logdensityof(x[3])],
        &[logpdf.iter().sum(), logpdf[3]],
        1e-9,
    );
    assert_close(&d.cdf(x).to_vec(), cdf, 1e-7);
    assert_close(
        &(d.quantile(&PROBABILITIES).unwrap() + 10.0).to_vec(),
        &Vec::from_iter(x.iter().map(|x| x + 10.0)),
        1e-8,
    );
    for (got, want) in [d.mean(), d.variance()].into_iter().zip(moments) {
        match want {
            Some(want) => assert_close(&[got + 1.0], &[want + 1.0], 1e-7),
            None => assert!(!got.is_finite(), "a moment is {got}"),
        }
    }
    assert!(d.sample_iter(rng()).take(100).all(|draw| d.insupport(draw)));
    let (low, high) = d.support();
    assert_eq!(
        [d.quantile(0.0).unwrap(), d.quantile(1.0).unwrap()],
        [low, high]
    );
    assert_eq!(
        [
            d.cdf(low - 1.0),
            d.cdf(high),
            d.logpdf(low - 1.0),
            d.logpdf(high + 1.0)
        ],
        [0.0, 1.0, -f64::INFINITY, -f64::INFINITY]
    );
    assert!(
        d.insupport(x[5])
            && !d.insupport(low - 1.0)
            && d.logpdf(f64::NAN).is_nan()
            && d.logcdf(f64::NAN).is_nan()
    );
}

/// Every function at a point or a probability that is fixed, or moves with the last coordinate.
fn functions<S: Real<Base = f64>>(
    name: &str,
    d: impl Univariate<Variate = Point, Scalar = S> + Moments,
    x: [f64; 2],
    shift: S,
) -> Result<Vec<S>, Error> {
    let shift = if d.is_discrete() {
        S::zero()
    } else {
        shift * 0.01
    };
    let (low, high) = (shift + x[0], shift + x[1]);
    let mut all = vec![d.logpdf(low), d.logcdf(low), d.logccdf(high), d.cdf(high)];
    // Quadrature over quantiles that are themselves searched for is too slow in a debug build.
    if name != "truncated Gamma" {
        all.extend([d.mean(), d.variance()]);
    }
    if !d.is_discrete() {
        all.extend([d.quantile(shift + 0.15)?, d.quantile(shift + 0.85)?]);
    }
    Ok(all.into_iter().filter(|y| y.is_finite()).collect())
}

macro_rules! families {
    ($($test:ident $name:literal ($($p:ident = $value:expr),*) $distribution:expr;)*) => {$(
        #[test]
        fn $test() -> Result<(), Error> {
            fn all<S: Real<Base = f64>>(point: &[S]) -> Result<Vec<S>, Error> {
                let &[$($p,)* shift] = point else { unreachable!() };
                thread_local!(static X: [f64; 2] = [2, 8].map(|i| entry($name).x[i]));
                // The shift gives the distribution its scalar, even if it has no parameters.
                functions::<S>($name, $distribution?.affine(S::zero(), S::one())?, X.with(|x| *x), shift)
            }
            let ([$($p),*], entry): ([f64; _], _) = ([$($value),*], entry($name));
            let plain = $distribution?;
            check_values(&plain, &entry);

            family::check(|[$($p),*]| $distribution, [$($p),*])?;
            through!(all).check($name, &[$($p,)* 0.0]);
            Ok(())
        }
    )*};
}

families! {
    normal "Normal" (m = 0.5, s = 1.7) Normal::new(m, s);
    normal_canon "NormalCanon" (m = 0.5, s = 1.7) NormalCanon::new(m, s);
    log_normal "LogNormal" (m = 0.5, s = 0.4) LogNormal::new(m, s);
    logit_normal "LogitNormal" (m = 0.5, s = 1.7) LogitNormal::new(m, s);
    truncated_normal "TruncatedNormal" (m = 0.5, s = 1.7, a = -1.0, b = 3.0) TruncatedNormal::new(m, s, a, b);
    skew_normal "SkewNormal" (m = 0.5, s = 1.7, a = -3.0) SkewNormal::new(m, s, a);
    student_t "StudentT" (n = 9.5, m = 0.5, s = 1.7) StudentT::new(n, m, s);
    cauchy "Cauchy" (m = 0.5, s = 1.7) Cauchy::new(m, s);
    laplace "Laplace" (m = 0.5, s = 1.7) Laplace::new(m, s);
    logistic "Logistic" (m = 0.5, s = 1.7) Logistic::new(m, s);
    p_generalized_gaussian "PGeneralizedGaussian" (m = 0.5, s = 1.7, p = 2.6) PGeneralizedGaussian::new(m, s, p);
    gumbel "Gumbel" (m = 0.5, s = 1.7) Gumbel::new(m, s);
    generalized_extreme_value "GeneralizedExtremeValue" (m = 0.5, s = 1.7, k = -0.2) GeneralizedExtremeValue::new(m, s, k);
    generalized_pareto "GeneralizedPareto" (m = 0.5, s = 1.7, k = 0.1) GeneralizedPareto::new(m, s, k);
    weibull "Weibull" (a = 1.6, s = 1.7) Weibull::new(a, s);
    frechet "Frechet" (a = 9.5, s = 1.7) Frechet::new(a, s);
    rayleigh "Rayleigh" (s = 1.7) Rayleigh::new(s);
    pareto "Pareto" (a = 9.5, s = 1.7) Pareto::new(a, s);
    exponential "Exponential" (s = 1.7) Exponential::new(s);
    gamma "Gamma" (a = 0.8, s = 1.7) Gamma::new(a, s);
    erlang "Erlang" (s = 1.7) Erlang::new(3_usize, s);
    chi "Chi" (n = 2.6) Chi::new(n);
    chi_squared "ChiSquared" (n = 2.6) ChiSquared::new(n);
    inverse_gamma "InverseGamma" (a = 9.5, s = 1.7) InverseGamma::new(a, s);
    levy "Levy" (m = 0.5, s = 1.7) Levy::new(m, s);
    inverse_gaussian "InverseGaussian" (m = 0.5, l = 1.7) InverseGaussian::new(m, l);
    normal_inverse_gaussian "NormalInverseGaussian" (m = 0.5, a = 2.6, b = -0.8, d = 1.7) NormalInverseGaussian::new(m, a, b, d);
    kolmogorov "Kolmogorov" () Kolmogorov::new();
    beta "Beta" (a = 0.8, b = 2.6) Beta::new(a, b);
    beta_prime "BetaPrime" (a = 2.6, b = 9.5) BetaPrime::new(a, b);
    f "FDist" (a = 2.6, b = 19.0) FDist::new(a, b);
    arcsine "Arcsine" (a = 0.5, b = 1.7) Arcsine::new(a, b);
    kumaraswamy "Kumaraswamy" (a = 1.7, b = 2.6) Kumaraswamy::new(a, b);
    uniform "Uniform" (a = 0.5, b = 1.7) Uniform::new(a, b);
    log_uniform "LogUniform" (a = 0.5, b = 1.7) LogUniform::new(a, b);
    triangular "Triangular" (a = 0.5, b = 1.7, c = 0.8) Triangular::new(a, b, c);
    sym_triangular "SymTriangular" (m = 0.5, s = 1.7) SymTriangular::new(m, s);
    semicircle "Semicircle" (r = 1.7) Semicircle::new(r);
    epanechnikov "Epanechnikov" (m = 0.5, s = 1.7) Epanechnikov::new(m, s);
    biweight "Biweight" (m = 0.5, s = 1.7) Biweight::new(m, s);
    triweight "Triweight" (m = 0.5, s = 1.7) Triweight::new(m, s);
    cosine "Cosine" (m = 0.5, s = 1.7) Cosine::new(m, s);
    von_mises "VonMises" (m = 0.5, k = 1.7) VonMises::new(m, k);
    bernoulli "Bernoulli" (p = 0.35) Bernoulli::new(p);
    bernoulli_logit "BernoulliLogit" (l = 0.5) BernoulliLogit::new(l);
    binomial "Binomial" (p = 0.35) Binomial::new(40_usize, p);
    binomial_logit "BinomialLogit" (l = 0.5) BinomialLogit::new(40_usize, l);
    beta_binomial "BetaBinomial" (a = 0.8, b = 2.6) BetaBinomial::new(40_usize, a, b);
    poisson "Poisson" (l = 9.5) Poisson::new(l);
    poisson_log "PoissonLog" (l = 2.6) PoissonLog::new(l);
    skellam "Skellam" (a = 2.6, b = 9.5) Skellam::new(a, b);
    geometric "Geometric" (p = 0.15) Geometric::new(p);
    negative_binomial "NegativeBinomial" (r = 2.6, p = 0.35) NegativeBinomial::new(r, p);
    negative_binomial_2_log "NegativeBinomial2Log" (e = 1.7, phi = 2.6) NegativeBinomial2Log::new(e, phi);
    categorical "Categorical" (a = 0.35, b = 0.4) Categorical::new(ndarray::array![a, b, -a - b + 1.0]);
    categorical_logit "CategoricalLogit" (a = 0.5, b = -0.2, c = 1.7) CategoricalLogit::new(ndarray::array![a, b, c]);
    ordered_logistic "OrderedLogistic" (e = 0.5, a = -0.2, b = 1.7) OrderedLogistic::new(e, ndarray::array![a, b]);
    poisson_binomial "PoissonBinomial" (a = 0.35, b = 0.8, c = 0.5) PoissonBinomial::new(ndarray::array![a, b, c]);
    half_normal "HalfNormal" (s = 1.7) HalfNormal::new(s);
    half_cauchy "HalfCauchy" (s = 1.7) HalfCauchy::new(s);
    half_student_t "HalfStudentT" (n = 9.5, s = 1.7) HalfStudentT::new(n, s);
    ex_gaussian "ExGaussian" (m = 0.5, s = 1.7, t = 2.6) ExGaussian::new(m, s, t);
    beta_proportion "BetaProportion" (m = 0.35, k = 9.5) BetaProportion::new(m, k);
    negative_binomial_2 "NegativeBinomial2" (m = 9.5, phi = 2.6) NegativeBinomial2::new(m, phi);
    ordered_probit "OrderedProbit" (e = 0.5, a = -0.2, b = 1.7) OrderedProbit::new(e, ndarray::array![a, b]);
    hypergeometric "Hypergeometric" () Hypergeometric::new(30.0, 20.0, 25.0);
    truncated_gamma "truncated Gamma" (a = 2.6, s = 1.7, l = 0.5, u = 9.5) Gamma::new(a, s)?.truncated(l, u);
    truncated_cauchy "truncated Cauchy" (m = 0.5, s = 1.7, l = 2.6, u = 9.5) Cauchy::new(m, s)?.truncated(l, u);
    truncated_poisson "truncated Poisson" (l = 9.5) Poisson::new(l)?.truncated(l * 0.0 + 6.5, l * 0.0 + f64::INFINITY);
    affine_beta "affine Beta" (a = 0.8, b = 2.6, m = 0.5, s = -1.7) Beta::new(a, b)?.affine(m, s);
    affine_binomial "affine Binomial" (p = 0.35) Binomial::new(40_usize, p)?.affine(p * 0.0 + 3.0, p * 0.0 - 1.0);
    mixed_continuous "mixed continuous" (w = 0.35, m = 0.5, s = 1.7, g = 2.6, t = 0.5)
        Mixture::new(ndarray::array![w, -w + 1.0], (Normal::new(m, s)?, Gumbel::new(g, t)?));
    mixed_discrete "mixed discrete" (w = 0.35, a = 2.6, b = 14.0)
        Mixture::new(ndarray::array![w, -w + 1.0], [Poisson::new(a)?, Poisson::new(b)?]);
}

#[test]
fn the_types_of_statrs_convert() -> Result<(), Error> {
    use statrs::distribution::{self as theirs, ContinuousCDF, DiscreteCDF};
    macro_rules! agree {
        ($x:literal: $($Theirs:ident($($argument:expr),*) $Ours:ty;)*) => {$(
            let source = theirs::$Theirs::new($($argument),*).unwrap();
            assert_close(&[<$Ours>::try_from(source.clone())?.cdf($x)], &[source.cdf($x)], 1e-9);
        )*};
    }
    agree! { 0.9_f64:
        Beta(2.0, 3.0) Beta<_, _>; Cauchy(0.5, 2.0) Cauchy<_, _>; Chi(3) Chi<_>; ChiSquared(2.5) ChiSquared<_>;
        Erlang(3, 2.0) Erlang<_, _>; Exp(2.0) Exponential<_>; FisherSnedecor(2.0, 5.0) FDist<_, _>; Gamma(2.5, 3.0) Gamma<_, _>;
        Gumbel(0.5, 2.0) Gumbel<_, _>; InverseGamma(2.5, 3.0) InverseGamma<_, _>; Laplace(0.5, 2.0) Laplace<_, _>;
        Levy(0.5, 2.0) Levy<_, _>; LogNormal(0.5, 2.0) LogNormal<_, _>; Normal(0.5, 2.0) Normal<_, _>; Pareto(0.5, 2.0) Pareto<_, _>;
        StudentsT(0.5, 2.0, 3.0) StudentT<_, _, _>; Triangular(0.0, 3.0, 1.0) Triangular<_, _, _>; Uniform(0.5, 2.0) Uniform<_, _>;
        Weibull(0.5, 2.0) Weibull<_, _>;
    }
    agree! { 2_u64:
        Binomial(0.3, 7) Binomial<_, _>; Categorical(&[1.0, 2.0, 3.0, 4.0]) Categorical<_>; Geometric(0.3) Affine<_, _, _>;
        NegativeBinomial(2.5, 0.3) NegativeBinomial<_, _>; Poisson(2.5) Poisson<_>;
    }
    agree! { 0_u64: Bernoulli(0.3) Bernoulli<_>; }
    assert!(Normal::try_from(theirs::Normal::new(0.0, f64::INFINITY).unwrap()).is_err());
    Ok(())
}
