//! Tails, the edges of supports, and arguments of every size.

use autodiff_tape::{Var, try_value_and_gradient};
use chainrules_core::tangent::flatten;
use chainrules_core::{Dual, Error, Point};
use distributions::*;
use ndarray::{Array1, array};
use rand::distr::Distribution;

use crate::{assert_close, rng};

/// Checks the value, followed by the gradient.
#[track_caller]
pub(crate) fn expect<const N: usize>(
    point: [f64; N],
    f: impl FnOnce([Var<f64>; N]) -> Result<Var<f64>, Error>,
    want: &[f64],
) {
    let got = try_value_and_gradient(|x| f(std::array::from_fn(|i| x.at(i))), &point).unwrap();
    assert_close(&flatten(&got), want, 1e-10);
}

const INF: f64 = f64::INFINITY;

#[test]
fn tails_are_computed_on_the_log_scale() -> Result<(), Error> {
    let standard = Normal::new(0.0, 1.0)?;
    expect(
        [-40.0],
        |[x]| Ok(standard.logcdf(x)),
        &[-804.608442013754, 40.0249688472073],
    );
    expect(
        [40.0],
        |[x]| Ok(standard.logccdf(x)),
        &[-804.608442013754, -40.0249688472073],
    );
    assert_close(&[standard.logcdf(10.0)], &[-7.61985302416053e-24], 1e-10);
    let want = [
        -43.7491167668869,
        3.44790559525631,
        -std::f64::consts::LN_10,
        -190.0,
    ];
    expect(
        [1.0, 19.0, 0.9],
        |[a, b, x]| Ok(Beta::new(a, b)?.logccdf(x)),
        &want,
    );
    Ok(())
}

#[test]
fn truncation_is_right_far_out_and_with_an_infinite_bound() {
    let far = [-16.4354965194509, 0.475031152792736];
    expect(
        [0.0],
        |[m]| Ok(Normal::new(m, 1.0)?.truncated(40.0, 41.0)?.logpdf(40.5)),
        &far,
    );
    expect(
        [0.0],
        |[m]| Ok(TruncatedNormal::new(m, 1.0, 40.0, 41.0)?.logpdf(40.5)),
        &far,
    );
    let half = [-1.13035163835519, -0.197919685508409, -0.388020078622898];
    expect(
        [0.5, 2.0],
        |[m, s]| Ok(Normal::new(m, s)?.truncated(0.0, INF)?.logpdf(1.0)),
        &half,
    );
    expect(
        [0.5, 2.0],
        |[m, s]| Ok(TruncatedNormal::new(m, s, 0.0, INF)?.logpdf(1.0)),
        &half,
    );
}

#[test]
fn the_edge_of_a_support_has_the_limits_from_inside() {
    expect(
        [1.0, 8.0, 0.0],
        |[a, b, x]| Ok(Beta::new(a, b)?.logpdf(x)),
        &[8.0_f64.ln(), -INF, 0.125, -7.0],
    );
    expect([0.0], |[r]| Ok(Poisson::new(r)?.logpdf(0)), &[0.0, -1.0]);
    expect([0.0], |[r]| Ok(Poisson::new(r)?.logcdf(0)), &[0.0, -1.0]);
    expect([0.0], |[p]| Ok(Binomial::new(5, p)?.cdf(0)), &[1.0, -5.0]);
    expect(
        [1.0, 0.0],
        |p| Ok(Multinomial::new(2, &p)?.logpdf(&[2, 0])),
        &[0.0, 2.0, 0.0],
    );
    expect(
        [2.0, 0.0],
        |[s, x]| Ok(Exponential::new(s)?.logccdf(x)),
        &[0.0, 0.0, -0.5],
    );
    expect(
        [1.0, 3.0, 3.0],
        |[a, b, x]| Ok(Uniform::new(a, b)?.cdf(x)),
        &[1.0, 0.0, -0.5, 0.5],
    );
    expect(
        [1.0, 3.0, 0.0],
        |[a, b, p]| Uniform::new(a, b)?.quantile(p),
        &[1.0, 1.0, 0.0, 2.0],
    );
}

#[test]
fn outside_the_support_there_is_no_gradient() {
    for x in [[0.5, 0.8], [-0.5, 1.5]] {
        expect(
            [2.0, 3.0, x[0], x[1]],
            |[a, b, x, y]| Ok(Dirichlet::new(&[a, b])?.logpdf(&[x, y])),
            &[-INF, 0.0, 0.0, 0.0, 0.0],
        );
    }
    for x in [0.0, -1.0] {
        expect(
            [0.0, 1.0, x],
            |[m, s, x]| Ok(LogNormal::new(m, s)?.logpdf(x)),
            &[-INF, 0.0, 0.0, 0.0],
        );
        expect(
            [2.0, 1.0, x],
            |[a, s, x]| Ok(Gamma::new(a, s)?.logpdf(x)),
            &[-INF, 0.0, 0.0, 0.0],
        );
        expect(
            [2.0, 1.0, x],
            |[s, m, x]| Ok(Exponential::new(s)?.affine(m, s)?.logpdf(x)),
            &[-INF, 0.0, 0.0, 0.0],
        );
        expect(
            [2.0, 1.0, x],
            |[m, l, x]| Ok(Normal::new(m, m)?.truncated(l, INF)?.logpdf(x)),
            &[-INF, 0.0, 0.0, 0.0],
        );
    }
    expect(
        [0.0, 1.0],
        |p| Ok(Categorical::new(&p)?.logpdf(0)),
        &[-INF, 0.0, 0.0],
    );
    expect([2.0], |[l]| Ok(Poisson::new(l)?.logpdf(1.5)), &[-INF, 0.0]);
}

#[test]
fn huge_terms_do_not_cancel() -> Result<(), Error> {
    expect(
        [3.0],
        |[m]| Ok(NegativeBinomial2Log::new(m.ln(), 1e15)?.logpdf(5)),
        &[-2.2944302994415, 0.666666666666665],
    );
    // At its mean, each of these is normal to twelve digits.
    let peak = |variance: f64| -0.5 * (std::f64::consts::TAU * variance).ln();
    let got = [
        Poisson::new(1e13)?.logpdf(1e13),
        Gamma::new(1e13, 1.0)?.logpdf(1e13),
        Binomial::new(4e13, 0.25)?.logpdf(1e13),
        Beta::new(1e13, 3e13)?.logpdf(0.25),
        NegativeBinomial::new(1e13, 0.5)?.logpdf(1e13),
        Skellam::new(5e12, 5e12)?.logpdf(0.0),
    ];
    assert_close(
        &got,
        &[1e13, 1e13, 0.75e13, 0.1875 / 4e13, 2e13, 1e13].map(peak),
        1e-11,
    );
    Ok(())
}

#[test]
fn a_symmetric_parameter_gets_a_symmetric_gradient() {
    let f = |s| Ok(MvNormal::new(&[0.0, 0.0], s)?.logpdf(&[1.0, 2.0]));
    let got = try_value_and_gradient(f, &array![[2.0, 1.0], [1.0, 2.0]]).unwrap();
    assert_close(
        &flatten(&got),
        &[
            -3.3871832107434,
            -2.0 / 6.0,
            1.0 / 6.0,
            1.0 / 6.0,
            1.0 / 6.0,
        ],
        1e-10,
    );
}

/// Calls everything, and names the distribution if an answer is out of its range. One may be NaN, where an
/// intermediate value is out of the range of floats.
fn exercise(
    d: Result<
        impl Univariate<Variate = Point, Scalar = f64> + Moments + Distribution<f64> + std::fmt::Debug,
        Error,
    >,
) -> Option<String> {
    let (d, x) = (d.ok()?, Array1::from(SIZES.to_vec()));
    let (quantiles, (low, high)) = (d.quantile(&[0.3, 0.9]).unwrap(), d.support());
    let slack = 1e-9 * (high - low).min(low.abs().max(high.abs()));
    let faults = [
        !d.logpdf(&x)[0].is_nan(),
        d.cdf(&x).iter().any(|p| *p < 0.0 || *p > 1.0 + 1e-9),
        [quantiles[0], quantiles[1], d.sample(&mut rng())]
            .iter()
            .any(|&x| x < low - slack || x > high + slack),
        d.variance() < 0.0,
    ];
    faults.contains(&true).then(|| format!("{d:?}: {faults:?}"))
}

const SIZES: [f64; 11] = [
    f64::NAN,
    -INF,
    -1e200,
    -0.0,
    0.0,
    5e-324,
    1e-200,
    1.0,
    1e200,
    f64::MAX,
    INF,
];

#[test]
fn arguments_of_every_size_get_an_answer() {
    let mut wrong = Vec::new();
    macro_rules! families {
        ($($($Family:ident)+: $arguments:tt;)*) => {
            for (a, b) in SIZES.into_iter().flat_map(|a| SIZES.map(|b| (a, b))) {
                $($(wrong.extend(families!(@ $Family a b $arguments));)+)*
            }
        };
        (@ $Family:ident $a:ident $b:ident (|$x:ident, $y:ident| $($argument:expr),*)) => {{
            let ($x, $y) = ($a, $b);
            exercise($Family::new($($argument),*))
        }};
    }
    families! {
        Bernoulli BernoulliLogit Chi ChiSquared Exponential Geometric HalfCauchy HalfNormal Poisson PoissonLog Rayleigh Semicircle: (|a, b| if b == 1.0 { a } else { f64::NAN });
        Arcsine Beta BetaPrime Binomial BinomialLogit Biweight Cauchy Cosine Epanechnikov Erlang FDist Frechet Gamma Gumbel
            InverseGamma InverseGaussian Kumaraswamy Laplace Levy LogNormal LogUniform Logistic LogitNormal NegativeBinomial
            NegativeBinomial2Log Normal NormalCanon Pareto Skellam SymTriangular Triweight Uniform VonMises Weibull: (|a, b| a, b);
        HalfStudentT NegativeBinomial2: (|a, b| a, b);
        BetaProportion: (|a, b| a.min(0.5), b);
        Hypergeometric: (|a, b| a, 5.0, b);
        ExGaussian GeneralizedExtremeValue GeneralizedPareto PGeneralizedGaussian SkewNormal: (|a, b| 0.0, a, b);
        BetaBinomial: (|a, b| 5.0, a, b);
        StudentT: (|a, b| a, 0.0, b);
        Triangular: (|a, b| 0.0, a, b);
        NormalInverseGaussian: (|a, b| 0.0, a, 0.5 * a, b);
        TruncatedNormal: (|a, b| 0.0, a, b, INF);
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// There the mass is as much a difference of lower tails as of upper ones.
#[test]
fn an_ordered_probit_has_its_curvature_midway_between_cutpoints() -> Result<(), Error> {
    let eta = Dual::new(Dual::new(0.0, [1.0]), [Dual::constant(1.0)]);
    let curvature = OrderedProbit::new(eta, &[-1.0, 1.0])?
        .logpdf(1.0)
        .tangents()[0]
        .tangents()[0];
    let standard = Normal::new(0.0_f64, 1.0)?;
    assert_close(
        &[curvature],
        &[-2.0 * f64::exp(standard.logpdf(1.0)) / (2.0 * standard.cdf(1.0) - 1.0)],
        1e-13,
    );
    assert_eq!(OrderedProbit::new(0.3, &[0.0; 0])?.logpdf(0.0), 0.0);
    Ok(())
}
